"""`train`, `status` and `cancel`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath import settings
from gardenpath.api.arguments import File, Sentences, plain_sentences, sentence_table, set_fields
from gardenpath.errors import NotFoundError, nearest
from gardenpath.rpc.client import Services, connect
from gardenpath.study import training
from gardenpath.study.progress import say
from gardenpath.v1.trainer_pb2 import (
    Corpus,
    ListSweepsRequest,
    Network,
    Source,
    Sweep,
    SweepId,
    SweepStatus,
    Training,
)


def train(
    corpus: File | Sequence[File],
    architecture: str,
    *,
    stimuli: Sentences = (),
    name: str | None = None,
    **chosen: Any,
) -> pd.DataFrame:
    """Trains a network, and returns its checkpoints.

    Other keywords are the settings of a study file's `corpus`, `networks` and `training`, such as `seeds=5`.
    """
    files = [str(file) for file in corpus] if isinstance(corpus, list | tuple) else [str(corpus)]
    rules, network, plan = Corpus(sources=[Source(file=file) for file in files]), Network(), Training()
    set_fields({"architecture": architecture, **chosen}, [plan, network, rules])
    table = sentence_table(stimuli, None)
    sentences = list(table.text("sentence") if table else plain_sentences(stimuli))
    with connect() as services:
        prepared = training.prepare_corpus(services, rules, Path(), sentences)
        say(f"The corpus keeps {prepared.sentences:,} of {prepared.sentences_read:,} sentences.")
        # Other settings get another name, so that no name comes to mean another network by surprise.
        recipe = [prepared.key, settings.resolved(network), settings.resolved(plan, without=("seeds",))]
        stem = re.sub(r"\W+", "-", Path(files[0]).name.partition(".")[0])[:18].strip("-") or "corpus"
        name = name or f"{stem}-{settings.fingerprint(recipe)[:6]}"
        done = training.train(services, Sweep(name=name, corpus=prepared.key, networks=[network], training=plan))
    fields = ("name", "network", "seed", "sentences", "perplexity")
    return pd.DataFrame([{field: getattr(one, field) for field in fields} for one in done.checkpoints])


def status() -> pd.DataFrame:
    """Your sweeps and detached studies: their state, the share of a sweep that is done, and why one waits or failed."""
    with connect() as services:
        return _described(_listed(services))


def cancel(name: str) -> pd.DataFrame:
    """Stops the running sweeps and detached studies that have this name or id. What they have done is kept."""
    with connect() as services:
        running = [one for one in _listed(services) if one.state == SweepStatus.RUNNING]
        if not (matches := [one for one in running if name in (one.id, one.name)]):
            raise NotFoundError(f"no running sweep is called {name!r}; {nearest(name, (one.name for one in running))}")
        # A study goes first, or it could start its sweep anew; and it may have started one meanwhile.
        stopped = [services.trainer.CancelSweep(SweepId(id=one.id)) for one in matches if one.kind == "study"]
        names = {name, *(one.name for one in stopped)}
        for one in _listed(services):
            if one.state == SweepStatus.RUNNING and (one.id == name or one.name in names):
                stopped.append(services.trainer.CancelSweep(SweepId(id=one.id)))
        return _described(stopped)


def _listed(services: Services) -> list[SweepStatus]:
    return services.persist(lambda: list(services.trainer.ListSweeps(ListSweepsRequest())))


def _described(sweeps: list[SweepStatus]) -> pd.DataFrame:
    def row(one: SweepStatus) -> tuple[object, ...]:
        done = one.sentences_done / one.sentences if one.sentences else float("nan")
        return one.id, one.kind, one.name, SweepStatus.State.Name(one.state).lower(), done, one.reason

    return pd.DataFrame(map(row, sweeps), columns=["id", "kind", "name", "state", "done", "reason"])
