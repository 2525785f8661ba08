"""What can be checked of the deployment without a cluster. `make test-cluster` does the rest."""

import json
import os
import shutil
import subprocess
from itertools import compress
from pathlib import Path

import pytest
import yaml

from gardenpath.store.operations import HOPELESS, Operation
from gardenpath.store.process import INTERRUPTED
from gardenpath.trainer.jobs import job_for
from gardenpath.v1.trainer_pb2 import Sweep

ROOT = Path(__file__).parents[1]


@pytest.fixture
def build(require, tmp_path):
    require(shutil.which("kubectl"), "needs kubectl: conda install -c conda-forge kubernetes-client")

    def build(overlay, *components):
        shutil.copytree(ROOT / "k8s", tmp_path / "k8s")
        parts = {
            "resources": [f"k8s/overlays/{overlay}"],
            "components": [f"k8s/components/{one}" for one in components],
        }
        (tmp_path / "kustomization.yaml").write_text(json.dumps(parts))
        text = subprocess.check_output(["kubectl", "kustomize", tmp_path], env=os.environ | {"KUBECONFIG": os.devnull})
        return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text)}

    return build


def pods(objects):
    specs = [one["spec"] for (kind, _), one in objects.items() if kind in ("Deployment", "CronJob")]
    return [spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"] for spec in specs]


@pytest.mark.parametrize("overlay", ["trial", "gpu", "own-s3"])
def test_every_pod_is_confined_and_no_overlay_holds_a_secret(build, overlay):
    objects = build(overlay, "ingress")
    assert not {kind for kind, _ in objects} & {"Secret", "ClusterRole", "ClusterRoleBinding", "Namespace"}
    assert any("minio" in name for _, name in objects) == (overlay != "own-s3")
    assert len(pods(objects)) >= 7
    for pod in pods(objects):
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod.get("automountServiceAccountToken") is False or pod["serviceAccountName"] == "gardenpath-trainer"
        for container in pod["containers"] + pod.get("initContainers", []):
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["resources"]["limits"].keys() >= {"cpu", "memory"}


def test_a_gpu_sweep_is_an_indexed_job_in_the_queue(build, store):
    template = build("gpu", "kueue")["CronJob", "gardenpath-sweep"]
    job = job_for(template, Operation.of(store, "$(ada)", Sweep(name="one")), 13, {"own": "label"})
    spec, pod = job["spec"], job["spec"]["template"]["spec"]
    assert (spec["completionMode"], spec["completions"], spec["parallelism"], spec["suspend"]) == (
        "Indexed",
        3,
        3,
        True,
    )
    assert job["metadata"]["labels"].keys() >= {"own", "kueue.x-k8s.io/queue-name"}
    assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert pod["containers"][0]["command"][3::2] == ["$$(ada)", "6"]
    codes = [rule["onExitCodes"]["values"] for rule in spec["podFailurePolicy"]["rules"][:2]]
    assert codes == [[HOPELESS], [INTERRUPTED]]


def test_just_the_pods_that_hold_a_gpu_require_it_and_they_keep_their_threads(build):
    containers = [container for pod in pods(build("gpu")) for container in pod["containers"]]
    names = [{variable["name"] for variable in container.get("env", [])} for container in containers]
    has_gpu = ["nvidia.com/gpu" in container["resources"]["limits"] for container in containers]
    assert ["GARDENPATH_REQUIRE_GPU" in own for own in names] == has_gpu
    assert ["OMP_NUM_THREADS" in own for own in compress(names, has_gpu)] == [True, True]


def test_the_compose_file_is_valid_and_publishes_only_the_proxy(require, tmp_path):
    require(shutil.which("docker-compose"), "needs docker-compose: conda install -c conda-forge docker-compose")
    shutil.copy(ROOT / "deploy/compose.yaml", tmp_path)
    subprocess.run([ROOT / "deploy/make-secrets", tmp_path / "secrets"], check=True)
    services = json.loads(subprocess.check_output(["docker-compose", "config", "--format", "json"], cwd=tmp_path))[
        "services"
    ]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
