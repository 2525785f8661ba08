import os
import secrets
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import hypothesis
import pytest
from minio import Minio
from threadpoolctl import threadpool_limits

from gardenpath.store.store import Store
from tests.support import free_port

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis.settings.load_profile("seeded")

DATA = Path(os.environ.get("GARDENPATH_DATA") or Path(__file__).parents[2] / "shared/data").resolve()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the tests that lack a tool or data.")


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
def minio_server(require, tmp_path_factory):
    """The environment that reaches a MinIO server of this test run's own."""
    require(shutil.which("minio"), "needs `minio` on the PATH: conda install -c conda-forge minio-server")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    user, password = secrets.token_hex(8), secrets.token_hex(16)
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    server = subprocess.Popen(
        ["minio", "server", "--quiet", "--address", address, folder / "data"],
        env={"PATH": os.environ["PATH"], "HOME": str(folder), **settings},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(300):
            try:
                urllib.request.urlopen(f"http://{address}/minio/health/cluster").close()
                break
            except OSError:
                time.sleep(0.1)
        Minio(address, user, password, secure=False).make_bucket("tests")
        yield {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password}
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def s3_environment(minio_server):
    return minio_server | {"GARDENPATH_STORE": f"s3://tests/{secrets.token_hex(4)}/nested"}
