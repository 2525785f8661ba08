"""gardenpath, deployed in a namespace of its own by a user who is the admin of that namespace alone."""

import base64
import json
import os
import secrets
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from gardenpath.errors import UnavailableError
from gardenpath.rpc.client import connect
from gardenpath.v1.store_pb2 import ListRequest
from gardenpath.v1.trainer_pb2 import ListSweepsRequest
from tests.support import free_port, wait_until

ROOT = Path(__file__).parents[2]


class Cluster:
    def __init__(self, kubeconfig):
        self.environment = os.environ | {"KUBECONFIG": str(kubeconfig)}

    def kubectl(self, *arguments):
        return subprocess.check_output(["kubectl", *map(str, arguments)], env=self.environment, text=True)

    def get(self, kind, selector=""):
        return json.loads(self.kubectl("get", kind, "-l", selector, "-o", "json"))["items"]

    def secret(self, name, key):
        return base64.b64decode(json.loads(self.kubectl("get", "secret", name, "-o", "json"))["data"][key]).decode()

    @contextmanager
    def forwarded(self, target, port):
        local = free_port()
        command = ["kubectl", "port-forward", target, f"{local}:{port}"]
        with subprocess.Popen(
            command, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as forward:
            try:
                wait_until(lambda: listens(local))
                yield f"localhost:{local}"
            finally:
                forward.terminate()

    @contextmanager
    def sweeps_patched(self, *patch):
        before = json.dumps([{"op": "replace", "path": "/spec", "value": self.get("cronjob")[1]["spec"]}])
        self.kubectl("patch", "cronjob/gardenpath-sweep", *patch)
        try:
            yield
        finally:
            self.kubectl("patch", "cronjob/gardenpath-sweep", "--type=json", "-p", before)


def listens(port):
    """Without connecting, since port-forward ends when a connection is reset."""
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return True
    return False


@pytest.fixture(scope="session")
def root(request):
    """With the rights of the kubeconfig that was given."""
    return Cluster(request.config.getoption("--kubeconfig"))


@pytest.fixture(scope="session")
def cluster(root, tmp_path_factory):
    namespace, folder = f"gardenpath-test-{secrets.token_hex(3)}", tmp_path_factory.mktemp("cluster")
    root.kubectl("create", "namespace", namespace)
    try:
        root.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
        root.kubectl("-n", namespace, "create", "rolebinding", "owner", "--clusterrole=admin", "--user=owner")
        config = json.loads(root.kubectl("config", "view", "--raw", "--minify", "--flatten", "-o", "json"))
        config["contexts"][0]["context"]["namespace"] = namespace
        config["users"][0]["user"]["as"] = "owner"
        (folder / "kubeconfig").write_text(json.dumps(config))
        cluster = Cluster(folder / "kubeconfig")
        cluster.namespace = namespace
        cluster.tokens = {name: secrets.token_hex(16) for name in ("ada", "bob", "tool")}
        tokens = "".join(f"{name} {token}{' score' * (name == 'tool')}\n" for name, token in cluster.tokens.items())
        cluster.kubectl("create", "secret", "generic", "gardenpath-tokens", f"--from-literal=tokens={tokens}")
        subprocess.run([ROOT / "k8s/deploy", ROOT / "k8s/overlays/trial"], env=cluster.environment, check=True)
        cluster.authority = folder / "ca.pem"
        cluster.authority.write_text(cluster.secret("gardenpath-tls", "ca.pem"))
        yield cluster
    finally:
        root.kubectl("delete", "namespace", namespace, "--wait=false")


@pytest.fixture
def remote(cluster, monkeypatch):
    """Points the API and the commands at the cluster, as Ada. They get no kubeconfig and no S3 keys."""
    with cluster.forwarded("service/gardenpath", 8443) as address:
        monkeypatch.setenv("GARDENPATH_ENDPOINT", f"https://{address}")
        monkeypatch.setenv("GARDENPATH_CA", str(cluster.authority))
        monkeypatch.setenv("GARDENPATH_TOKEN", cluster.tokens["ada"])
        wait_until(answers)
        yield address


def answers():
    with suppress(UnavailableError), connect() as services:
        list(services.store.List(ListRequest()))
        list(services.trainer.ListSweeps(ListSweepsRequest()))
        return True
    return False
