"""`prime`."""

from pathlib import Path

import pandas as pd

from gardenpath.api.arguments import TableLike, as_table, set_fields
from gardenpath.rpc.client import connect
from gardenpath.study.items import COLUMNS, Items
from gardenpath.study.models import model_reference
from gardenpath.study.priming import blocks, call_all, surprisal_table
from gardenpath.v1.priming_pb2 import PrimeRequest, Step
from gardenpath.v1.scorer_pb2 import Scoring


def prime(
    items: TableLike,
    model: str,
    *,
    rate: float | None = None,
    loss: str | None = None,
    clip: float | None = None,
    space_correction: bool = True,
) -> pd.DataFrame:
    """Each sentence primes those of all other items: the critical word's `surprisal` after it, and `unprimed`.

    The rate is 0.2 and the loss is `mean` unless given. There is no clipping unless `clip` is.
    """
    design, step = Items.of(as_table(items, COLUMNS)), Step()
    set_fields({"rate": rate, "loss": loss, "clip": clip}, [step])
    with connect() as services:
        request = PrimeRequest(
            model=model_reference(services, model, Path()),
            targets=design.fragments(),
            step=step,
            scoring=Scoring(space_correction=space_correction),
        )
        (values,) = call_all(services, "Priming", design.source, [blocks(request, design.fragments())])
    return surprisal_table(design, values)
