"""A study, step by step. Every step is looked up in the store first, so running again resumes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import grpc
import pandas as pd

from gardenpath.errors import InputError, NotFoundError, some
from gardenpath.rpc.client import Services, if_found
from gardenpath.rpc.status import from_status
from gardenpath.store.names import check_name
from gardenpath.store.parquet import from_parquet, to_parquet
from gardenpath.study.analysis import Analysis, MeasureResult
from gardenpath.study.brought import load_surprisal
from gardenpath.study.calls import for_each
from gardenpath.study.file import StudyFile
from gardenpath.study.models import Model, model_reference
from gardenpath.study.progress import say
from gardenpath.study.readings import load_readings
from gardenpath.study.training import prepare_corpus, train
from gardenpath.study.words import Stimuli
from gardenpath.v1.scorer_pb2 import ScoreTableRequest, SurprisalTable
from gardenpath.v1.trainer_pb2 import PreparedCorpus, Sweep, SweepStatus


@dataclass(frozen=True)
class StudyResult:
    file: StudyFile
    corpus: PreparedCorpus | None
    models: list[Model]
    surprisal: dict[str, pd.DataFrame]
    measures: list[MeasureResult]


class Runner:
    def __init__(self, services: Services, file: StudyFile) -> None:
        """Does all that comes before training, and with that checks the whole study."""
        self._services, self._file = services, file
        study = self._study = file.study
        self._check_outline()
        stimuli = Stimuli()
        readings = []
        for index, measure in enumerate(study.measures):
            with self._at(f"measures[{index}]"):
                readings.append(load_readings(measure, file.folder, stimuli))
        self._sentences = services.upload(to_parquet(pd.DataFrame({"sentence": stimuli.sentences})))

        self._existing: list[Model] = []
        self._surprisal: dict[str, str] = {}
        for index, name in enumerate(study.models):
            with self._at(f"models[{index}]"):
                model = Model(name, model_reference(services, name, file.folder))
                self._add_existing(model, self._score(model).digest)
        for index, brought in enumerate(study.surprisal):
            with self._at(f"surprisal[{index}]"):
                for name, table in load_surprisal(brought, file.folder, readings, stimuli).items():
                    self._add_existing(Model(name), services.upload(to_parquet(table)))

        self._analyses = []
        existing = self._surprisal_tables()
        for index, measure_readings in enumerate(readings):
            with self._at(f"measures[{index}]"):
                self._analyses.append(Analysis(services, measure_readings, existing))

        self._corpus: PreparedCorpus | None = None
        self._planned = SweepStatus()
        if study.networks:
            with self._at("corpus"):
                self._corpus = prepare_corpus(services, study.corpus, file.folder, stimuli.sentences)
            self._sweep = Sweep(
                name=study.name, corpus=self._corpus.key, networks=study.networks, training=study.training
            )
            with self._at(""):
                self._planned = services.trainer.PlanSweep(self._sweep)

    def plan(self) -> pd.DataFrame:
        """How much of each step is stored, and how much remains."""
        trained = _trained(self._planned)
        stored = [model for model in trained if model.reference]
        found = [if_found(partial(self._score, model, stored_only=True)) for model in stored]
        tables = [*self._surprisal.values(), *(table.digest for table in found if table is not None)]
        models = len(trained) + len(self._existing)
        steps = [("checkpoints", len(stored), len(trained)), ("surprisal tables", len(tables), models)]
        for measure, analysis in zip(self._study.measures, self._analyses, strict=True):
            steps.append((f"fits of {measure.name}", sum(map(analysis.is_stored, tables)), models))
        rows = [(step, cached, total - cached) for step, cached, total in steps]
        return pd.DataFrame(rows, columns=["step", "cached", "remaining"])

    def run(self) -> StudyResult:
        trained = _trained(train(self._services, self._sweep)) if self._corpus else []
        for model, table in zip(trained, for_each("Scoring", self._score, trained), strict=True):
            self._surprisal[model.name] = table.digest
        models = [*trained, *self._existing]
        measures = []
        for index, analysis in enumerate(self._analyses):
            with self._at(f"measures[{index}]"):
                measures.append(analysis.run(models, self._surprisal))
        return StudyResult(self._file, self._corpus, models, self._surprisal_tables(), measures)

    def _check_outline(self) -> None:
        study = self._study
        with self._at("name"):
            check_name(study.name)
        with self._at(""):
            if not (study.networks or study.models or study.surprisal):
                raise InputError("a study needs `networks` to train, existing `models`, or `surprisal`")
            if bool(study.networks) != study.HasField("corpus"):
                raise InputError("`networks` and `corpus` need each other")
            if not study.measures:
                raise InputError("a study needs `measures` to test its models against")
        names = [measure.name.casefold() for measure in study.measures]
        for index, measure in enumerate(study.measures):
            with self._at(f"measures[{index}]"):
                if names.index(names[index]) < index:
                    raise InputError(f"two measures are called {measure.name!r}")
                if measure.folds == 1:
                    raise InputError("`folds` must be 0, or at least 2")

    def _add_existing(self, model: Model, surprisal: str) -> None:
        if model.name in self._surprisal:
            raise InputError(f"two models are called {model.name!r}")
        self._existing.append(model)
        self._surprisal[model.name] = surprisal

    def _score(self, model: Model, *, stored_only: bool = False) -> SurprisalTable:
        name = f"{self._study.name}/surprisal/{model.name}" if model.checkpoint and not stored_only else None
        request = ScoreTableRequest(
            model=model.reference, sentences=self._sentences, name=name, stored_only=stored_only
        )
        table = self._services.scorer.ScoreTable(request)
        if table.unknown_words:
            say(f"{model.name} does not know {some(table.unknown_words)}; their sentences lose rows from there on")
        return table

    def _surprisal_tables(self) -> dict[str, pd.DataFrame]:
        return {name: from_parquet(self._services.download(digest)) for name, digest in self._surprisal.items()}

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        """A server's complaint, too, gets the place in the study file that it concerns."""
        with self._file.at(key):
            try:
                yield
            except grpc.RpcError as error:
                if isinstance(failure := from_status(error), InputError | NotFoundError):
                    raise InputError(str(failure)) from None
                raise


def _trained(status: SweepStatus) -> list[Model]:
    last = max((checkpoint.sentences for checkpoint in status.checkpoints), default=0)
    return [Model.trained(checkpoint, last) for checkpoint in status.checkpoints]
