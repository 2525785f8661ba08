"""Runs operations as Kubernetes Jobs, made from the templates in two suspended CronJobs."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import kubernetes
import urllib3

from gardenpath.errors import GardenpathError, UnavailableError
from gardenpath.settings import fingerprint
from gardenpath.store.operations import Operation
from gardenpath.trainer.scheduler import MODULES, Activity, check_room

USER_LABEL = "gardenpath/user"
_IMAGE_FAULTS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
type Json = dict[str, Any]


class Jobs:
    def __init__(self, namespace: str) -> None:
        kubernetes.config.load_incluster_config()
        self._namespace = namespace
        self._batch, self._core = kubernetes.client.BatchV1Api(), kubernetes.client.CoreV1Api()

    def start(self, operation: Operation, runs: int) -> None:
        if job := self._job(operation):
            if not _ending(job):
                return
            # With its uid, so as never to delete the Job that another replica has just made in its place.
            self._delete(operation, {"preconditions": {"uid": job["metadata"]["uid"]}})
        labels = {USER_LABEL: fingerprint(operation.user)[:16]}
        others = self._call(self._batch.list_namespaced_job, label_selector=f"{USER_LABEL}={labels[USER_LABEL]}")
        check_room(sum(not _ending(other) for other in others["items"]))
        template = self._call(self._batch.read_namespaced_cron_job, name=f"gardenpath-{operation.kind}")
        if not template:
            raise GardenpathError(f"the namespace has no CronJob gardenpath-{operation.kind} to make Jobs from")
        operation.record()
        self._call(self._batch.create_namespaced_job, body=job_for(template, operation, runs, labels))

    def activity(self, operation: Operation) -> Activity:
        job = self._job(operation)
        ending = _ending(job) if job else None
        if not job or (ending and ending["type"] == "Complete"):
            return Activity(running=False)
        pods = self._pods(operation)
        if ending:
            return Activity(running=False, reason=next(_failures(pods), ending.get("message", "the Job failed")))
        if job["spec"].get("suspend"):
            return Activity(running=True, reason="waiting its turn in the cluster's queue")
        reason = next(_waits(pods), "")
        if not reason and not job["status"].get("active"):
            selector = f"involvedObject.uid={job['metadata']['uid']},reason=FailedCreate"
            events = self._call(self._core.list_namespaced_event, field_selector=selector)["items"]
            reason = _refusal(events[-1]["message"]) if events else ""
        return Activity(running=True, reason=reason or next((f"trying again: {why}" for why in _failures(pods)), ""))

    def cancel(self, operation: Operation) -> None:
        self._delete(operation, {})
        # Workers save their state as they stop, and a new Job should find it.
        deadline = time.monotonic() + 120
        while self._pods(operation) and time.monotonic() < deadline:
            time.sleep(0.5)

    def trial(self, operation: Operation) -> None:
        """This pod's processor says nothing of the training nodes."""

    def close(self) -> None:
        """Jobs outlive the trainer."""

    def _job(self, operation: Operation) -> Json:
        return self._call(self._batch.read_namespaced_job, name=_name(operation))

    def _pods(self, operation: Operation) -> list[Json]:
        return list(self._call(self._core.list_namespaced_pod, label_selector=f"job-name={_name(operation)}")["items"])

    def _delete(self, operation: Operation, options: Json) -> None:
        # Through the API, a Job's pods are by default left running.
        body = {"propagationPolicy": "Background", **options}
        self._call(self._batch.delete_namespaced_job, name=_name(operation), body=body)

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Json:
        """Empty if the object is not there, or if another replica was first."""
        try:
            answer = method(namespace=self._namespace, _request_timeout=20, **arguments)
        except kubernetes.client.ApiException as error:
            if error.status in (404, 409):
                return {}
            if error.status == 429 or error.status >= 500:
                raise UnavailableError(f"Kubernetes is unavailable: {error.reason}") from error
            raise GardenpathError(f"Kubernetes refused: {json.loads(error.body or '{}').get('message')}") from error
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(f"Kubernetes cannot be reached: {type(error).__name__}") from error
        return dict(self._core.api_client.sanitize_for_serialization(answer))


def job_for(cron_job: Json, operation: Operation, runs: int, labels: dict[str, str]) -> Json:
    template = cron_job["spec"]["jobTemplate"]
    spec, metadata = template["spec"], template.get("metadata", {})
    in_a_pod = int(metadata.get("annotations", {}).get("gardenpath/runs-per-pod", 1))
    spec["completions"] = -(-runs // in_a_pod)
    spec["parallelism"] = min(spec.get("parallelism", 1), spec["completions"])
    container = spec["template"]["spec"]["containers"][0]
    # Kubernetes expands $(NAME) in a command, and reads $$ as a plain $.
    user = operation.user.replace("$", "$$")
    container["command"] = ["python", "-m", MODULES[operation.kind], user, operation.id, str(in_a_pod)]
    metadata |= {"name": _name(operation), "labels": metadata.get("labels", {}) | labels}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def _name(operation: Operation) -> str:
    return f"{operation.kind}-{operation.id}"


def _ending(job: Json) -> Json | None:
    conditions = job.get("status", {}).get("conditions", [])
    return next((one for one in conditions if one["type"] in ("Complete", "Failed") and one["status"] == "True"), None)


def _states(pods: list[Json], state: str) -> Iterator[Json]:
    containers = (container for pod in pods for container in pod["status"].get("containerStatuses", []))
    return (container["state"][state] for container in containers if state in container["state"])


def _waits(pods: list[Json]) -> Iterator[str]:
    for waiting in _states(pods, "waiting"):
        if waiting.get("reason") in _IMAGE_FAULTS:
            yield f"the image {pods[0]['spec']['containers'][0]['image']} was not found; tell the operator"
        elif waiting.get("reason") == "CreateContainerConfigError":
            yield f"a pod cannot start ({waiting.get('message')}); tell the operator"
    for condition in (condition for pod in pods for condition in pod["status"].get("conditions", [])):
        if condition.get("reason") == "Unschedulable":
            lacks = {"nvidia.com/gpu": "GPU", "Insufficient memory": "memory", "Insufficient cpu": "processor"}
            lacking = next((name for sign, name in lacks.items() if sign in condition["message"]), None)
            yield f"waiting: no {lacking} is free" if lacking else f"waiting for a node: {condition['message']}"


def _failures(pods: list[Json]) -> Iterator[str]:
    for ended in _states(pods, "terminated"):
        if ended.get("reason") == "OOMKilled":
            yield "a pod ran out of memory; lower the batch or the networks' sizes, or ask the operator for more"
        elif ended["exitCode"] == 1:
            yield (ended.get("message") or "a pod crashed").strip().rpartition("\n")[2]


def _refusal(message: str) -> str:
    return (
        "waiting: the namespace's quota is used up" if "exceeded quota" in message else f"no pod can start: {message}"
    )
