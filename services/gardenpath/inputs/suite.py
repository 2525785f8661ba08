"""A test suite in SyntaxGym's JSON format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gardenpath.errors import InputError
from gardenpath.inputs.predictions import Prediction, parse_prediction
from gardenpath.inputs.text import read_text

type Item = dict[str, dict[int, str]]
"""The text of each region, by condition and then by number, in order."""


@dataclass(frozen=True)
class Suite:
    name: str
    predictions: list[Prediction]
    items: list[Item]


def read_suite(path: Path) -> Suite:
    try:
        suite = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply") from error
    try:
        return _suite(suite, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: not a SyntaxGym suite: the key {error} is missing") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: not a SyntaxGym suite: a value has the wrong type ({error})") from error


def _suite(suite: Any, stem: str) -> Suite:
    meta = suite.get("meta", {})
    if meta.get("metric", "sum") not in ("sum", "all", ["sum"]):
        raise InputError(f"the metric {meta['metric']!r} is not supported; a region gets the sum of its words")
    predictions = [parse_prediction(one if isinstance(one, str) else one["formula"]) for one in suite["predictions"]]
    if not predictions or not suite["items"]:
        raise InputError("a suite needs predictions and items")
    items = []
    for number, given in enumerate(suite["items"], start=1):
        item = {condition["condition_name"]: _regions(condition["regions"]) for condition in given["conditions"]}
        for region in (region for prediction in predictions for region in prediction.regions):
            if region.condition not in item or region.number not in (None, *item[region.condition]):
                name = given.get("item_number", number)
                raise InputError(
                    f"item {name} has no region {region.number or '*'} in a condition {region.condition!r}"
                )
        items.append(item)
    return Suite(str(meta.get("name") or stem), predictions, items)


def _regions(regions: Any) -> dict[int, str]:
    return dict(sorted((int(region["region_number"]), " ".join(region["content"].split())) for region in regions))
