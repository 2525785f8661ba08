import os
import secrets
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import hypothesis
import pytest
import urllib3
from minio import Minio
from minio.error import MinioException
from threadpoolctl import threadpool_limits

from gardenpath.errors import GardenpathError
from gardenpath.inputs.hub import pin
from gardenpath.store.store import Store
from tests.lm.tiny import tiny_checkpoint
from tests.support import free_port, wait_until

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.settings.load_profile("seeded")

DATA = Path(os.environ.get("GARDENPATH_DATA") or Path(__file__).parents[2] / "shared/data").resolve()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the tests that lack a tool or data.")
    parser.addoption("--kubeconfig", help="The cluster for tests/cluster.")


@pytest.fixture(scope="session")
def require(request):
    def require(present, how_to_get_it):
        if not present:
            (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(how_to_get_it)

    return require


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's store, server, keys or cache."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1, user_api="blas"):
        for name in [name for name in os.environ if name.startswith(("GARDENPATH_", "AWS_", "KUBE"))]:
            patch.delenv(name)
        patch.setenv("GARDENPATH_STORE", str(tmp_path_factory.mktemp("store")))
        patch.setenv("GARDENPATH_DATA", str(DATA))
        patch.setattr("platformdirs.user_cache_path", lambda _: tmp_path_factory.getbasetemp() / "cache")
        yield


@pytest.fixture
def store(tmp_path, monkeypatch):
    """An empty store, which the API and commands use too."""
    monkeypatch.setenv("GARDENPATH_STORE", str(tmp_path / "store"))
    return Store(os.environ)


@pytest.fixture(scope="session")
def data(require):
    require((DATA / "frank2015").is_dir(), "needs the published data; see docs/development.md")
    return DATA


@pytest.fixture(scope="session")
def r(require):
    check = ["Rscript", "-e", "library(lmerTest); library(jsonlite)"]
    present = shutil.which("Rscript") and subprocess.run(check, capture_output=True).returncode == 0
    require(present, "needs R with lmerTest: apt-get install r-cran-lmertest r-cran-jsonlite")


@pytest.fixture(scope="session")
def pretrained(require):
    """Finds a model's folder by its name, downloading it once."""

    def folder(name):
        with suppress(GardenpathError):
            return pin(name)[1]
        return require(False, f"needs {name} from the Hugging Face hub")

    return folder


@pytest.fixture(scope="session")
def checkpoint_file(tmp_path_factory):
    """An untrained GRU that knows the words of `tests.lm.tiny`."""
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    path.write_bytes(tiny_checkpoint("GRU").to_bytes())
    return str(path)


@pytest.fixture(scope="session")
def seaweed_server(require, tmp_path_factory):
    """Another S3 server than MinIO."""
    require(shutil.which("weed"), "needs `weed` on the PATH: conda install -c conda-forge seaweedfs")
    folder, user, password = tmp_path_factory.mktemp("seaweed"), secrets.token_hex(8), secrets.token_hex(16)
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = {name: free_port() for name in names}
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0", "-volume.max=20"]
    options += [
        "-master.volumeSizeLimitMB=100",
        "-volume.minFreeSpace=0",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    keys = {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password}
    command = ["weed", "server", "-s3", f"-dir={folder}", *options]
    with s3_server(command, keys, folder, f"127.0.0.1:{ports['s3.port']}", user, password) as environment:
        yield environment


@contextmanager
def s3_server(command, settings, folder, address, user, password):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **settings}
    with subprocess.Popen(
        command, env=environment, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            client = Minio(address, user, password, secure=False, http_client=urllib3.PoolManager(retries=False))

            def has_bucket():
                with suppress(MinioException, urllib3.exceptions.HTTPError):
                    return client.bucket_exists("tests") or client.make_bucket("tests")

            wait_until(has_bucket)
            yield {
                "AWS_ENDPOINT_URL": f"http://{address}",
                "AWS_ACCESS_KEY_ID": user,
                "AWS_SECRET_ACCESS_KEY": password,
            }
        finally:
            server.kill()


@pytest.fixture(scope="session")
def minio_server(require, tmp_path_factory):
    """The environment that reaches a MinIO server of this test run's own."""
    require(shutil.which("minio"), "needs `minio` on the PATH: conda install -c conda-forge minio-server")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    user, password = secrets.token_hex(8), secrets.token_hex(16)
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = ["minio", "server", "--quiet", "--address", address, folder / "data"]
    with s3_server(command, settings, folder, address, user, password) as environment:
        yield environment


@pytest.fixture
def s3_environment(minio_server):
    return minio_server | {"GARDENPATH_STORE": f"s3://tests/{secrets.token_hex(4)}/nested"}
