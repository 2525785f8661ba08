import hashlib
import re
import subprocess
import time

import pandas as pd

import gardenpath
from gardenpath.simulation.inputs import EFFECT, write_inputs
from gardenpath.store.records import read_record
from gardenpath.store.store import Store
from tests.support import COMMAND, STUDY, simulated_sentences, wait_until, write_study

SWEEP_PODS = "gardenpath/role=sweep"


def embedded(study, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("GARDENPATH_ENDPOINT")
        # As in the pods.
        patch.setenv("OMP_NUM_THREADS", "1")
        subprocess.run([*COMMAND, "run", study, "--out", out], check=True)


def assert_same_tables(first, second):
    tables = [path.name for path in first.glob("*.csv")]
    assert "fits.csv" in tables
    for table in tables:
        pd.testing.assert_frame_equal(pd.read_csv(first / table), pd.read_csv(second / table), rtol=1e-6, atol=1e-8)


def calls_by_pod(cluster, service, method):
    pods = [pod["metadata"]["name"] for pod in cluster.get("pods", f"app=gardenpath-{service}")]
    return [cluster.kubectl("logs", pod).count(f"/{method}") for pod in pods]


def test_the_detached_demo_gives_the_embedded_numbers(cluster, remote, tmp_path, monkeypatch):
    study = write_inputs(tmp_path / "inputs", EFFECT)
    gardenpath.detach(study)
    wait_until(lambda: gardenpath.status().query("kind == 'study'")["state"].item() != "running", 900, pause=3)
    assert gardenpath.status().query("name == 'demo'")["state"].tolist() == ["done", "done"]
    sweep = gardenpath.status().query("name == 'demo' and kind == 'sweep'")["id"].item()
    assert len(cluster.get("pods", f"job-name=sweep-{sweep}")) == 10
    assert not gardenpath.plan(study)["remaining"].any()
    gardenpath.run(study, tmp_path / "cluster")
    embedded(study, tmp_path / "laptop", monkeypatch)
    assert_same_tables(tmp_path / "laptop", tmp_path / "cluster")
    # One client has one connection, and still both replicas get its calls.
    assert min(calls_by_pod(cluster, "stats", "FitSurprisal")) > 20


def test_a_study_survives_the_loss_of_every_pod(cluster, remote, tmp_path, monkeypatch):
    text = STUDY.replace("small", "fragile").replace("batch: 32", "batch: 1").replace("seeds: 2", "seeds: 1")
    study = write_study(tmp_path, text, sentences=20_000)

    def done():
        return gardenpath.status().query("name == 'fragile'")["done"].sum()

    with subprocess.Popen([*COMMAND, "run", study, "--out", tmp_path / "cluster"]) as run:
        wait_until(lambda: done() > 0.05, 300, pause=1)
        training = [pod for pod in cluster.get("pods", SWEEP_PODS) if pod["status"]["phase"] == "Running"]
        cluster.kubectl("delete", "pod", training[0]["metadata"]["name"])
        for name in ("trainer", "scorer", "priming", "stats", "minio"):
            assert run.poll() is None
            cluster.kubectl("delete", "pod", "-l", f"app=gardenpath-{name}", "--grace-period=1")
    assert run.returncode == 0
    embedded(study, tmp_path / "laptop", monkeypatch)
    assert_same_tables(tmp_path / "laptop", tmp_path / "cluster")

    keys = {name: cluster.secret("gardenpath-store", name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    with cluster.forwarded("service/gardenpath-minio", 9000) as address:
        objects = Store(keys | {"AWS_ENDPOINT_URL": f"http://{address}", "GARDENPATH_STORE": "s3://gardenpath"}).objects
        blobs = {hashlib.sha256(objects.read(key)).hexdigest(): key for key in objects.keys("blobs/")}
        assert all(key.endswith(digest) for digest, key in blobs.items())
        manifests = [read_record(objects, key) for key in objects.keys("results/")]
    assert {digest for manifest in manifests for digest in manifest["blobs"].values()} <= blobs.keys()
    logs = "".join(cluster.kubectl("logs", pod["metadata"]["name"], "-c", "main") for pod in cluster.get("pods"))
    assert not re.search("|".join([*keys.values(), *cluster.tokens.values()]), f"{logs}{manifests}")


def test_two_clients_at_once_train_a_study_once_and_another_user_has_their_own(cluster, remote, tmp_path, monkeypatch):
    study = write_study(tmp_path, STUDY.replace("small", "twice"), sentences=900)
    before = {pod["metadata"]["uid"] for pod in cluster.get("pods", SWEEP_PODS)}
    runs = [subprocess.Popen([*COMMAND, "run", study, "--out", tmp_path / name]) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert len({pod["metadata"]["uid"] for pod in cluster.get("pods", SWEEP_PODS)} - before) == 4
    assert_same_tables(tmp_path / "a", tmp_path / "b")

    name = "twice/gru/seed-1/100"
    adas = gardenpath.get(name, tmp_path / "adas.safetensors").read_bytes()
    with monkeypatch.context() as patch:
        patch.setenv("GARDENPATH_TOKEN", cluster.tokens["bob"])
        assert gardenpath.ls().empty
        gardenpath.train(tmp_path / "corpus.txt", "gru", name="twice", sentences=100, embedding=8, recurrent=8, tanh=8)
        assert gardenpath.get(name, tmp_path / "bobs.safetensors").read_bytes() != adas
    assert gardenpath.get(name, tmp_path / "again.safetensors").read_bytes() == adas


def test_a_large_sweep_can_be_planned_and_listed(cluster, remote, tmp_path):
    seeds = 1000
    text = (
        STUDY.replace("small", "large").replace("seeds: 2", f"seeds: {seeds}, sentences: 20").replace("100, 300", "10")
    )
    study = write_study(tmp_path, re.sub(".*transformer.*\n", "", text))
    (tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(100)))

    def shown(what, call):
        start = time.monotonic()
        answer = call()
        print(f"\n{what}: {time.monotonic() - start:.1f} s")
        return answer

    assert shown("Planning", lambda: gardenpath.plan(study))["remaining"][0] == 2 * seeds
    sizes = {"embedding": 4, "recurrent": 4, "tanh": 4, "sentences": 20, "checkpoints": [10]}
    patch = '{"spec": {"jobTemplate": {"metadata": {"annotations": {"gardenpath/runs-per-pod": "500"}}}}}'
    with cluster.sweeps_patched("-p", patch):
        gardenpath.train(tmp_path / "corpus.txt", "gru", name="large", seeds=seeds, **sizes)
    assert len(shown("Listing", lambda: gardenpath.ls("large/"))) == 2 * seeds
    assert shown("Status", gardenpath.status).query("name == 'large'")["state"].tolist() == ["done"]
