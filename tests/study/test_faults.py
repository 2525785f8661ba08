"""Each fault ends in a clear message, and the next run gives what an undisturbed one gives."""

import os
import resource
import shutil
import subprocess

import pytest

import gardenpath
from tests.support import COMMAND, STUDY, command, write_study

ONE_NETWORK = "\n".join(line for line in STUDY.splitlines() if "transformer" not in line).replace(
    "seeds: 2", "seeds: 1"
)
KILL_AT_A_WRITE = """
import os, signal, sys

def kill(event, arguments):
    # The bytes are on disk by now, and their name is not.
    if event == "os.rename" and f"/store/{os.environ['VICTIM']}/" in str(arguments[1]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
"""


def tables(folder):
    return {name: (folder / name).read_bytes() for name in ("fits.csv", "surprisal.csv", "held-out.csv")}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """A folder with a study, its store and its results."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GARDENPATH_STORE", str(folder / "store"))
        gardenpath.run(write_study(folder, ONE_NETWORK), folder / "out")
    return folder


def assert_recovers(undisturbed, out):
    gardenpath.run(undisturbed / "study.yaml", out)
    assert tables(out) == tables(undisturbed / "out")


def test_a_kill_in_the_middle_of_a_write_loses_nothing(undisturbed, store, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(KILL_AT_A_WRITE)
    for victim in ("blobs", "results", "operations", "names"):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "VICTIM": victim}
        killed = command("run", undisturbed / "study.yaml", "--out", tmp_path / "out", env=environment)
        assert killed.returncode == -9 or "signal 9" in killed.stderr
    assert_recovers(undisturbed, tmp_path / "out")
    assert list(tmp_path.rglob("*.partial"))
    assert command("gc", "--delete").returncode == 0
    assert not list(tmp_path.rglob("*.partial"))


def test_a_disk_that_takes_no_more_ends_in_a_message(undisturbed, store, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    full = command("run", undisturbed / "study.yaml", "--out", tmp_path / "out", preexec_fn=limit)
    assert full.returncode == 1
    assert "File too large" in full.stderr.splitlines()[-1]
    assert "Traceback" not in full.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert_recovers(undisturbed, tmp_path / "out")


@pytest.mark.parametrize("folder", ["blobs", "results", "names", "operations"])
def test_damaged_objects_are_named_until_they_are_deleted(undisturbed, store, tmp_path, folder):
    shutil.copytree(undisturbed / "store", tmp_path / "store", dirs_exist_ok=True)
    damaged = sorted(path for path in (tmp_path / "store" / folder).rglob("*") if path.is_file())[:3]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:-9])
    for _ in damaged:
        try:
            gardenpath.run(undisturbed / "study.yaml", tmp_path / "out")
            break
        except gardenpath.GardenpathError as error:
            (named,) = (path for path in damaged if f"{path} is damaged" in str(error))
            named.unlink()
    assert_recovers(undisturbed, tmp_path / "out")


def test_two_runs_at_once_share_a_folder_store(undisturbed, store, tmp_path):
    runs = [subprocess.Popen([*COMMAND, "run", undisturbed / "study.yaml", "--out", tmp_path / name]) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert tables(tmp_path / "a") == tables(tmp_path / "b") == tables(undisturbed / "out")
