import json
import os
import shutil
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import gardenpath
from gardenpath.errors import DeniedError, ForbiddenError, InputError, NotFoundError, UnavailableError
from gardenpath.models import Models
from gardenpath.rpc.client import connect
from gardenpath.rpc.retries import FIRST_CONTACT_SECONDS
from gardenpath.rpc.server import serving
from gardenpath.rpc.tokens import read_users
from gardenpath.v1.scorer_pb2 import ScoreRequest
from gardenpath.v1.stats_pb2 import FitRequest
from tests.rpc.guards import assert_every_method_refuses, assert_health_is_open
from tests.support import free_port, server_process, wait_until


@pytest.fixture(scope="module")
def address():
    with server_process(environment={"GARDENPATH_TOKEN": "right"}) as (address, _):
        yield address


def test_every_method_needs_a_token_and_health_does_not(address):
    with grpc.insecure_channel(address) as channel:
        assert_every_method_refuses(channel)
        assert_health_is_open(channel)


def test_reflection_describes_the_services():
    with server_process("stats") as (address, _), grpc.insecure_channel(address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert {"gardenpath.v1.Stats", "gardenpath.v1.Store"} <= set(database.get_services())
        assert (
            "Fit" in descriptor_pool.DescriptorPool(database).FindServiceByName("gardenpath.v1.Stats").methods_by_name
        )


def test_a_blob_larger_than_a_message_goes_both_ways(address):
    data = os.urandom(70 << 20)
    with connect({"GARDENPATH_ENDPOINT": address, "GARDENPATH_TOKEN": "right"}) as services:
        assert services.download(services.upload(data)) == data


def test_a_servers_error_is_raised_as_itself(address):
    environment = {"GARDENPATH_ENDPOINT": address}
    with pytest.raises(DeniedError, match="GARDENPATH_TOKEN"), connect(environment) as services:
        services.upload(b"x")
    with (
        pytest.raises(InputError, match="table: this is required"),
        connect(environment | {"GARDENPATH_TOKEN": "right"}) as services,
    ):
        services.stats.Fit(FitRequest())


def test_an_unreachable_endpoint_is_named():
    endpoint = f"127.0.0.1:{free_port()}"
    with pytest.raises(UnavailableError, match=endpoint), connect({"GARDENPATH_ENDPOINT": endpoint}) as services:
        services.upload(b"x")


def test_a_server_takes_neither_a_used_port_nor_an_open_address_without_a_token(store, address):
    with pytest.raises(UnavailableError, match="port taken"), serving([], address, store, []):
        pass
    with pytest.raises(InputError, match="TOKEN"), serving([], "0.0.0.0:0", store, []):
        pass


def test_named_tokens_keep_users_apart_and_no_log_or_metric_shows_one(store, tmp_path, monkeypatch, capfd):
    tokens = {name: name * 6 for name in ("ada", "bob", "tool")}
    (tmp_path / "tokens").write_text("# Users\n\nada {ada}\r\nbob\t{bob}\ntool {tool} score\n".format(**tokens))
    store.names("ada").point("study/one", "table", "0" * 64)
    environment = {"GARDENPATH_TOKENS": str(tmp_path / "tokens")}
    with server_process("stats", "--metrics", "127.0.0.1:0", environment=environment) as (addresses, _):
        address, metrics = addresses.split()
        monkeypatch.setenv("GARDENPATH_ENDPOINT", address)
        for name, names in (("ada", ["study/one"]), ("bob", [])):
            monkeypatch.setenv("GARDENPATH_TOKEN", tokens[name])
            assert gardenpath.ls()["name"].tolist() == names
        with pytest.raises(NotFoundError):
            gardenpath.rm("study")
        monkeypatch.setenv("GARDENPATH_TOKEN", tokens["tool"])
        with pytest.raises(ForbiddenError, match="scoring only"):
            gardenpath.ls()
        counted = urllib.request.urlopen(metrics).read().decode()
    assert 'gardenpath_call_seconds_count{code="OK",method="/gardenpath.v1.Store/List"} 2' in counted
    log = capfd.readouterr().err
    calls = [(line["user"], line["code"]) for line in map(json.loads, log.splitlines())]
    assert calls == [("ada", "OK"), ("bob", "OK"), ("bob", "NOT_FOUND"), ("tool", "PERMISSION_DENIED")]
    assert not any(token in log + counted for token in tokens.values())


@pytest.mark.parametrize("line", ["ada short", f"ada {'x' * 16} scor", f"a {'x' * 16}\nb {'x' * 16} score", "# None"])
def test_a_doubtful_file_of_tokens_is_refused_without_showing_one(tmp_path, line):
    (tmp_path / "tokens").write_text(line)
    with pytest.raises(InputError, match="tokens") as refusal:
        read_users({"GARDENPATH_TOKENS": str(tmp_path / "tokens")})
    assert "xxx" not in str(refusal.value)


def test_tls_needs_the_servers_certificate_to_be_trusted(require, tmp_path):
    require(shutil.which("openssl"), "needs openssl")
    subprocess.run(["deploy/make-secrets", tmp_path / "new"], check=True)
    files = {"GARDENPATH_TLS_KEY": "proxy.pem", "GARDENPATH_TLS_CERTIFICATE": "ca.pem"}
    with server_process("stats", environment={key: str(tmp_path / "new" / file) for key, file in files.items()}) as (
        address,
        _,
    ):
        environment = {"GARDENPATH_ENDPOINT": f"https://{address}"}
        with connect(environment | {"GARDENPATH_CA": str(tmp_path / "new/ca.pem")}) as services:
            assert services.download(services.upload(b"x")) == b"x"
        with pytest.raises(UnavailableError), connect(environment) as services:
            services.upload(b"x")


def test_a_client_waits_out_a_restart(store):
    address = f"127.0.0.1:{free_port()}"
    with connect({"GARDENPATH_ENDPOINT": address}) as services, ThreadPoolExecutor(1) as pool:
        with serving([], address, store, []):
            digest = services.upload(b"x")
        waiting = pool.submit(services.download, digest)
        time.sleep(FIRST_CONTACT_SECONDS + 1)
        with serving([], address, store, []):
            assert waiting.result() == b"x"


def test_a_call_that_a_stopping_server_cuts_off_logs_no_fault(store, checkpoint_file, monkeypatch, caplog):
    loading, stopped, load = threading.Event(), threading.Event(), Models._load

    def slow_load(*arguments):
        loading.set()
        stopped.wait()
        return load(*arguments)

    monkeypatch.setattr(Models, "_load", slow_load)
    with ThreadPoolExecutor(1) as pool, caplog.at_level("INFO"):
        with connect() as services:
            request = ScoreRequest(model=f"sha256:{services.upload(Path(checkpoint_file))}", sentences=["the king"])
            pool.submit(services.scorer.Score, request)
            loading.wait()
        caplog.clear()
        stopped.set()
        wait_until(lambda: caplog.records)
    assert not any(record.exc_info for record in caplog.records)


def test_a_thread_that_outlives_its_connection_starts_no_service(store):
    with connect() as services:
        pass
    with pytest.raises(UnavailableError, match="closed"):
        services.upload(b"late")
