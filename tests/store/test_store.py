"""One suite for a folder and for two S3 servers."""

import hashlib
import json
import random
import secrets
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from gardenpath.errors import DamagedError, GardenpathError, InputError, NotFoundError, UnavailableError
from gardenpath.store.garbage import garbage
from gardenpath.store.results import Recipe
from gardenpath.store.s3 import PART_BYTES
from gardenpath.store.store import Store
from gardenpath.v1.scorer_pb2 import SurprisalTable
from tests.support import free_port

RECIPE = Recipe("table", 1, {"a": 1, "b": 2.5}, {"input": "0" * 64})


@pytest.fixture(params=["folder", "minio", "seaweed"])
def store(request, store):
    if request.param == "folder":
        return store
    server = request.getfixturevalue(f"{request.param}_server")
    return Store(server | {"GARDENPATH_STORE": f"s3://tests/{secrets.token_hex(4)}/nested"})


def blob_key(digest):
    return f"blobs/{digest[:2]}/{digest}"


@pytest.mark.parametrize("size", [0, 10, 2 * PART_BYTES + 1])
def test_a_blob_is_named_by_its_sha256_and_comes_back_whole(store, size):
    data = random.Random(size).randbytes(size)
    digest = store.blobs.add(data)
    assert digest == hashlib.sha256(data).hexdigest()
    assert store.blobs.read(digest) == data
    with store.blobs.as_file(digest) as path:
        assert path.read_bytes() == data


def test_a_missing_blob_is_not_found(store):
    assert "a" * 64 not in store.blobs
    with pytest.raises(NotFoundError):
        store.blobs.read("a" * 64)
    with pytest.raises(NotFoundError), store.blobs.as_file("a" * 64):
        pass


def test_a_truncated_blob_is_refused(store):
    digest = store.blobs.add(b"the whole of it")
    store.objects.write(blob_key(digest), BytesIO(b"the whole"))
    with pytest.raises(DamagedError, match=digest):
        store.blobs.read(digest)
    with pytest.raises(DamagedError), store.blobs.as_file(digest):
        pass


def test_a_path_is_not_a_digest(store):
    with pytest.raises(InputError, match="not a SHA-256"):
        store.blobs.read("../../names")


def test_a_result_is_computed_once_and_again_only_if_its_blob_is_lost(store):
    calls = []

    def compute():
        calls.append(store.blobs.add(b"table"))
        return SurprisalTable(digest=calls[-1]), {"table": calls[-1]}

    first, second = (store.results.once(RECIPE, SurprisalTable, compute) for _ in range(2))
    assert (first, len(calls)) == (second, 1)
    store.objects.delete(blob_key(first.digest))
    assert store.results.once(RECIPE, SurprisalTable, compute) == first
    assert len(calls) == 2


def test_a_manifest_says_its_format_and_what_made_it(store):
    store.results.save(RECIPE, SurprisalTable(), {}, device="cpu")
    (key,) = store.objects.keys("results/")
    manifest = json.loads(store.objects.read(key))
    assert (manifest["format"], manifest["settings"]) == (1, RECIPE.settings)
    assert {"versions", "time", "device"} <= manifest["provenance"].keys()
    changed = store.objects.read(key).replace(b"cpu", b"gpu")
    for content, message in ((b'{"format": 2}', "newer gardenpath"), (b'{"form', "damaged"), (changed, "damaged")):
        store.objects.write(key, BytesIO(content))
        with pytest.raises(GardenpathError, match=message):
            store.results.find(RECIPE.key)


def test_racing_writers_leave_one_whole_object(store):
    versions = [bytes([number]) * 300_000 for number in range(8)]

    def write_then_read(data):
        store.objects.write("runs/contested", BytesIO(data))
        return store.objects.read("runs/contested")

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_then_read, versions * 3)) <= set(versions)


def test_names_stay_text_and_belong_to_their_user(store):
    names = ["a", "A", "a/b", "../../x", "a.table", "100%25 é?#+", "日本語"]
    for number, name in enumerate(names):
        store.names("ada").point(name, "table", str(number))
    assert sorted(store.names("ada")) == sorted((name, "table") for name in names)
    assert [store.names("ada").resolve(name)[1] for name in names] == list("0123456")
    assert list(store.names("ad")) == []
    with pytest.raises(NotFoundError, match="did you mean 'a/b'"):
        store.names("ada").resolve("a/bb")


def test_garbage_is_what_no_name_points_at(store):
    shared, own, loose = (store.blobs.add(data) for data in (b"shared", b"own", b"loose"))
    recipes = [Recipe("table", number, {}, {}) for number in (1, 2)]
    store.results.save(recipes[0], SurprisalTable(), {"table": shared})
    store.results.save(recipes[1], SurprisalTable(), {"table": shared, "more": own})
    for user, recipe in zip(("ada", "bob"), recipes, strict=True):
        store.names(user).point("same", "table", recipe.key)
    assert garbage(store.objects) == [blob_key(loose)]
    store.names("bob").remove("same", "table")
    for key in garbage(store.objects):
        store.objects.delete(key)
    assert list(store.objects.keys("blobs/")) == [blob_key(shared)]
    assert store.named_blob("ada", "same") == ("table", shared)


def test_a_listing_goes_past_the_first_page(store):
    keys = {f"many/{number}" for number in range(1050)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: store.objects.write(key, BytesIO(b"")), keys))
    assert set(store.objects.keys("many/")) == keys


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "not-the-secret"}, "refused"),
        ({"GARDENPATH_STORE": "s3://no-such-bucket"}, "NoSuchBucket"),
        ({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}, "cannot be reached"),
    ],
    ids=["key", "bucket", "server"],
)
def test_a_bucket_that_cannot_be_used_says_why(s3_environment, change, message):
    with pytest.raises(UnavailableError, match=message):
        Store(s3_environment | change).blobs.add(b"x")
