"""A study, step by step. Every step is looked up in the store first, so running again resumes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import grpc
import pandas as pd

from gardenpath.errors import ForbiddenError, InputError, NotFoundError, some
from gardenpath.parquet import from_parquet, to_parquet
from gardenpath.rpc.client import Services, if_found
from gardenpath.rpc.status import from_status
from gardenpath.store.names import check_name
from gardenpath.study.analysis import Analysis, MeasureResult
from gardenpath.study.brought import load_surprisal
from gardenpath.study.calls import CALLS_AT_ONCE, for_each
from gardenpath.study.contrasts import Contrasted, ContrastResult
from gardenpath.study.file import StudyFile
from gardenpath.study.models import Model, model_reference
from gardenpath.study.priming_analysis import PrimingAnalysis, PrimingResult
from gardenpath.study.progress import say
from gardenpath.study.readings import load_readings
from gardenpath.study.training import prepare_corpus, train
from gardenpath.study.words import Stimuli
from gardenpath.v1.scorer_pb2 import ScoreTableRequest, SurprisalTable
from gardenpath.v1.trainer_pb2 import PreparedCorpus, Sweep, SweepStatus, Trial


@dataclass(frozen=True)
class StudyResult:
    file: StudyFile
    corpus: PreparedCorpus | None
    models: list[Model]
    surprisal: dict[str, pd.DataFrame]
    measures: list[MeasureResult]
    contrasts: list[ContrastResult]
    priming: list[PrimingResult]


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

        self._contrasts: list[Contrasted] = []
        for index, contrast in enumerate(study.contrasts):
            with self._at(f"contrasts[{index}]"):
                self._contrasts.append(Contrasted(services, contrast, file.folder, study.scoring))
        with_items, self._priming = list(self._contrasts), None
        if study.HasField("priming"):
            with self._at("priming"):
                with_items.append(Contrasted(services, study.priming.contrast, file.folder, study.scoring))
                self._priming = PrimingAnalysis(services, study.priming, with_items[-1])

        self._existing: list[Model] = []
        self._surprisal: dict[str, str] = {}
        for index, name in enumerate(study.models):
            with self._at(f"models[{index}]"):
                model = Model(name, model_reference(services, name, file.folder))
                scored = self._score(model)
                self._add_existing(replace(model, pinned=scored.model), scored.digest)
                for contrasted in with_items:
                    contrasted.unprimed([model])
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
                items = [text for one in with_items for text in one.items.rows["sentence"]]
                self._corpus = prepare_corpus(services, study.corpus, file.folder, [*stimuli.sentences, *items])
            self._sweep = Sweep(
                name=study.name, corpus=self._corpus.key, networks=study.networks, training=study.training
            )
            with self._at(""):
                self._planned = services.trainer.PlanSweep(self._sweep)

    def plan(self) -> pd.DataFrame:
        """How much of each step is stored, and how much remains."""
        trained = _trained(self._planned)
        stored = [model for model in trained if model.reference]
        steps = [("checkpoints", len(stored), len(trained))]
        if self._analyses:
            found = for_each("Looking", lambda model: if_found(partial(self._score, model, stored_only=True)), stored)
            tables = [*self._surprisal.values(), *(table.digest for table in found if table is not None)]
            models = len(trained) + len(self._existing)
            steps.append(("surprisal tables", len(tables), models))
            for measure, analysis in zip(self._study.measures, self._analyses, strict=True):
                steps.append((f"fits of {measure.name}", sum(for_each("Looking", analysis.is_stored, tables)), models))
        if self._priming:
            counts = for_each("Looking", self._priming.count, _final([*trained, *self._existing]))
            steps.append(("blocks of primes", sum(count[0] for count in counts), sum(count[1] for count in counts)))
        rows = [(step, cached, total - cached) for step, cached, total in steps]
        return pd.DataFrame(rows, columns=["step", "cached", "remaining"])

    def training_seconds(self) -> float | None:
        """An estimate from a short trial, where one can be made."""
        trial = self._services.trainer.TrySweep(self._sweep) if self._corpus else Trial()
        return trial.seconds or None

    def run(self) -> StudyResult:
        trained = self._train() if self._corpus else []
        if self._analyses:
            for model, table in zip(trained, for_each("Scoring", self._score, trained), strict=True):
                self._surprisal[model.name] = table.digest
        models = [*trained, *self._existing]
        measures, contrasts, priming = [], [], []
        for index, analysis in enumerate(self._analyses):
            with self._at(f"measures[{index}]"):
                measures.append(analysis.run(models, self._surprisal))
        final = _final(models)
        for index, contrasted in enumerate(self._contrasts):
            with self._at(f"contrasts[{index}]"):
                contrasts.append(contrasted.run(final))
        if self._priming:
            with self._at("priming"):
                for family in dict.fromkeys(model.family for model in final):
                    priming.append(self._priming.run([model for model in final if model.family == family]))
        return StudyResult(self._file, self._corpus, models, self._surprisal_tables(), measures, contrasts, priming)

    def _train(self) -> list[Model]:
        """Scores and fits each checkpoint as it appears. That only fills the store: `run` asks again, and reports."""
        pool, begun = ThreadPoolExecutor(CALLS_AT_ONCE if self._services.remote else 1), set()

        def analyse(model: Model) -> None:
            if self._analyses:
                surprisal = self._score(model).digest
                for analysis in self._analyses:
                    analysis.fit(surprisal)

        def on_status(status: SweepStatus) -> None:
            for model in _trained(status):
                if status.state == SweepStatus.RUNNING and model.reference and model.name not in begun:
                    begun.add(model.name)
                    pool.submit(analyse, model)

        try:
            return _trained(train(self._services, self._sweep, on_status))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _check_outline(self) -> None:
        study = self._study
        with self._at("name"):
            check_name(study.name)
        with self._at(""):
            if not (study.networks or study.models or study.surprisal):
                raise InputError("a study needs `networks` to train, existing `models`, or `surprisal`")
            if bool(study.networks) != study.HasField("corpus"):
                raise InputError("`networks` and `corpus` need each other")
            if not (study.measures or study.contrasts or study.HasField("priming")):
                raise InputError("a study needs `measures`, `contrasts` or `priming` to test its models with")
            if (study.contrasts or study.HasField("priming")) and not (study.networks or study.models):
                raise InputError("`contrasts` and `priming` need `networks` or `models`")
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
            model=model.reference,
            sentences=self._sentences,
            name=name,
            stored_only=stored_only,
            scoring=self._study.scoring,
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
                if isinstance(failure := from_status(error), InputError | NotFoundError | ForbiddenError):
                    raise InputError(str(failure)) from None
                raise


def _trained(status: SweepStatus) -> list[Model]:
    last = max((checkpoint.sentences for checkpoint in status.checkpoints), default=0)
    return [Model.trained(checkpoint, last) for checkpoint in status.checkpoints]


def _final(models: list[Model]) -> list[Model]:
    """The last checkpoints and the existing models, but not surprisal from elsewhere."""
    return [model for model in models if model.final and (model.reference or model.checkpoint)]
