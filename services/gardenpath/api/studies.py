"""`run`, `plan`, `detach`, `init` and `demo`."""

import tempfile
from datetime import timedelta
from importlib import resources
from pathlib import Path

import pandas as pd

from gardenpath.api.arguments import File
from gardenpath.errors import InputError
from gardenpath.report.page import write_report
from gardenpath.rpc.client import connect
from gardenpath.simulation.inputs import EFFECT, write_inputs
from gardenpath.study.bundle import pack
from gardenpath.study.file import StudyFile
from gardenpath.study.progress import say
from gardenpath.study.runner import Runner
from gardenpath.v1.trainer_pb2 import DetachedStudy


def run(study: File, out: File | None = None) -> Path:
    """Runs a study, or what is left of it, and returns the report's path. `out` defaults to `out/NAME`."""
    file = StudyFile(Path(study))
    with connect() as services:
        runner = Runner(services, file)
        folder = Path(out) if out else Path("out", file.study.name.replace("/", "-").replace(".", "-"))
        # A folder that cannot be written should show now, not after the training.
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        result = runner.run()
    return write_report(result, folder)


def plan(study: File) -> pd.DataFrame:
    """Checks a study and its data, and counts what is cached and what remains. Trains nothing."""
    file = StudyFile(Path(study))
    with connect() as services:
        runner = Runner(services, file)
        steps = runner.plan()
        if seconds := runner.training_seconds():
            steps.attrs["training_seconds"] = seconds
            say(f"A short trial suggests about {timedelta(seconds=round(seconds))} for the training that remains.")
    return steps


def detach(study: File) -> str:
    """Checks a study, leaves it running on the server, and returns its id. `run` attaches, and writes the report."""
    file = StudyFile(Path(study))
    with connect() as services:
        if not services.remote:
            raise InputError("a detached study runs on a server; set GARDENPATH_ENDPOINT")
        Runner(services, file)
        return services.trainer.StartStudy(DetachedStudy(name=file.study.name, study=pack(services, file))).id


def init(study: File = "study.yaml") -> Path:
    """Writes a commented study file to start from."""
    if Path(study).exists():
        raise InputError(f"{study} exists; name another file")
    Path(study).write_bytes(resources.files("gardenpath.study").joinpath("template.yaml").read_bytes())
    return Path(study)


def demo(out: File = "out/demo", *, effect: float = EFFECT) -> Path:
    """Runs a study on simulated data, in which the N400 changes by `effect` for each nat of surprisal."""
    return run(write_inputs(Path(out, "inputs"), effect), out)
