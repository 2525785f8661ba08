"""`train`, `status` and `cancel`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath import settings
from gardenpath.api.arguments import File, Sentences, plain_sentences, sentence_table
from gardenpath.errors import InputError, NotFoundError, nearest
from gardenpath.rpc.client import connect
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
    _distribute({"architecture": architecture, **chosen}, [plan, network, rules])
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
    """Your sweeps, with their state and the share of their training that is done."""
    with connect() as services:
        return _described(list(services.trainer.ListSweeps(ListSweepsRequest())))


def cancel(sweep: str) -> pd.DataFrame:
    """Stops the running sweeps that have this id or name. What they have done is kept."""
    with connect() as services:
        running = [one for one in services.trainer.ListSweeps(ListSweepsRequest()) if one.state == SweepStatus.RUNNING]
        if not (matches := [one for one in running if sweep in (one.id, one.name)]):
            raise NotFoundError(
                f"no running sweep is called {sweep!r}; {nearest(sweep, (one.name for one in running))}"
            )
        return _described([services.trainer.CancelSweep(SweepId(id=one.id)) for one in matches])


def _described(sweeps: list[SweepStatus]) -> pd.DataFrame:
    rows = [
        (
            one.id,
            one.name,
            SweepStatus.State.Name(one.state).lower(),
            one.sentences_done / one.sentences,
            one.reason,
        )
        for one in sweeps
    ]
    return pd.DataFrame(rows, columns=["id", "name", "state", "done", "reason"])


def _distribute(chosen: dict[str, Any], messages: list[Any]) -> None:
    """Gives each setting to the first message that has it."""
    owners = {field.name: message for message in reversed(messages) for field in message.DESCRIPTOR.fields}
    for key, value in chosen.items():
        if key not in owners:
            raise InputError(f"there is no setting {key!r}; {nearest(key, owners)}")
        field = owners[key].DESCRIPTOR.fields_by_name[key]
        if value is not None:
            values = value if field.is_repeated else [value]
            parsed = [settings.from_text(field, str(one), key) for one in values]
            owners[key].MergeFrom(type(owners[key])(**{key: parsed if field.is_repeated else parsed[0]}))
    for message in messages:
        settings.check(message)
