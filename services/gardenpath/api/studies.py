"""`run`, `plan` and `demo`."""

import tempfile
from pathlib import Path

import pandas as pd

from gardenpath.api.arguments import File
from gardenpath.report.page import write_report
from gardenpath.rpc.client import connect
from gardenpath.simulation.inputs import EFFECT, write_inputs
from gardenpath.study.file import StudyFile
from gardenpath.study.runner import Runner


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
        return Runner(services, file).plan()


def demo(out: File = "out/demo", *, effect: float = EFFECT) -> Path:
    """Runs a study on simulated data, in which the N400 changes by `effect` for each nat of surprisal."""
    return run(write_inputs(Path(out, "inputs"), effect), out)
