import json
import os
import ssl
import subprocess
import urllib.request
from contextlib import contextmanager

import grpc
import pytest

import gardenpath
from gardenpath.errors import ForbiddenError, UnavailableError
from gardenpath.rpc.client import open_channel
from tests.cluster.conftest import ROOT
from tests.rpc.guards import assert_every_method_refuses, assert_health_is_open, refusals
from tests.support import COMMAND, simulated_sentences, wait_until


def container_patch(**fields):
    pod = {"template": {"spec": {"containers": [{"name": "main", **fields}]}}}
    return "-p", json.dumps({"spec": {"jobTemplate": {"spec": pod}}})


@contextmanager
def training(tmp_path, name):
    """A long sweep, which is cancelled afterwards."""
    (tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(20_000)))
    arguments = ["train", tmp_path / "corpus.txt", "--architecture", "gru", "--batch", "1", "--name", name]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as client:
        try:
            yield lambda: gardenpath.status().query(f"name == {name!r}")
        finally:
            gardenpath.cancel(name)
        assert "cancelled" in client.stderr.read()


def explained(status, words):
    wait_until(lambda: status()["reason"].str.contains(words).any(), pause=1)


def test_every_method_needs_a_token_and_health_does_not(cluster, remote, monkeypatch):
    with open_channel(f"https://{remote}", os.environ) as channel:
        # The proxy learns of a pod through DNS, some time after it is ready.
        wait_until(lambda: all(code != grpc.StatusCode.UNAVAILABLE for _, code in refusals(channel)), pause=1)
        assert_every_method_refuses(channel)
        assert_health_is_open(channel)
    page = urllib.request.urlopen(f"https://{remote}/", context=ssl.create_default_context(cafile=cluster.authority))
    assert b"Word surprisal" in page.read()
    monkeypatch.setenv("GARDENPATH_TOKEN", cluster.tokens["tool"])
    with pytest.raises(ForbiddenError, match="scoring only"):
        gardenpath.ls()
    with pytest.raises(ForbiddenError, match="has not allowed"):
        gardenpath.score("A test.", "/etc")
    monkeypatch.delenv("GARDENPATH_CA")
    with pytest.raises(UnavailableError):
        gardenpath.ls()


def test_gpu_pods_run_only_where_a_gpu_is_free_and_cancel_removes_the_job(root, cluster, remote, tmp_path):
    offers = {
        node["metadata"]["name"]: int(node["status"]["allocatable"].get("nvidia.com/gpu", 0))
        for node in root.get("nodes")
    }

    def pods(status):
        return cluster.get("pods", f"job-name=sweep-{status()['id'].item()}")

    with cluster.sweeps_patched("--patch-file", ROOT / "k8s/overlays/gpu/sweep.yaml"):
        too_many = {"limits": {"nvidia.com/gpu": max(offers.values()) + 1}}
        with cluster.sweeps_patched(*container_patch(resources=too_many)), training(tmp_path, "greedy") as status:
            explained(status, "no GPU is free")
            assert "nodeName" not in pods(status)[0]["spec"]
        assert not pods(status)
        assert f"sweep-{status()['id'].item()}" not in [job["metadata"]["name"] for job in cluster.get("jobs")]
        if not any(offers.values()):
            pytest.skip("no node offers a GPU")
        # A test cluster's GPUs may be no more than a number for the scheduler.
        lenient = container_patch(env=[{"name": "GARDENPATH_REQUIRE_GPU", "value": "0"}])
        with cluster.sweeps_patched(*lenient), training(tmp_path, "modest") as status:
            wait_until(lambda: (status()["done"] > 0).any(), pause=1)
            assert offers[pods(status)[0]["spec"]["nodeName"]]
        hidden = container_patch(env=[{"name": "CUDA_VISIBLE_DEVICES", "value": ""}])
        with cluster.sweeps_patched(*hidden), pytest.raises(gardenpath.GardenpathError, match="torch can use no GPU"):
            gardenpath.train(tmp_path / "corpus.txt", "srn")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"image": "localhost/no-such-image", "imagePullPolicy": "Never"}, "no-such-image was not found"),
        ({"resources": {"requests": {"memory": "60Mi"}, "limits": {"memory": "60Mi"}}}, "ran out of memory"),
    ],
    ids=["image", "memory"],
)
def test_status_explains_a_fault(cluster, remote, tmp_path, fields, reason):
    with cluster.sweeps_patched(*container_patch(**fields)), training(tmp_path, reason[:3]) as status:
        explained(status, reason)


def test_status_explains_a_full_quota(root, cluster, remote, tmp_path):
    root.kubectl("-n", cluster.namespace, "create", "quota", "full", "--hard=pods=1")
    try:
        wait_until(lambda: cluster.get("quota")[0]["status"].get("used"))
        with training(tmp_path, "rationed") as status:
            explained(status, "quota is used up")
    finally:
        root.kubectl("-n", cluster.namespace, "delete", "quota", "full")


def test_a_sweep_that_diverges_fails_at_once_with_the_cause(remote, tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(simulated_sentences(500)))
    with pytest.raises(gardenpath.GardenpathError, match="srn, seed 1, diverged"):
        gardenpath.train(tmp_path / "corpus.txt", "srn", learning_rate=1e7, batch=5, embedding=8, recurrent=8, tanh=8)
