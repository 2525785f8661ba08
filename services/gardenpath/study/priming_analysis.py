"""The priming study of one family of models: the paper's analysis, and the controls."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.rpc.client import Services, if_found
from gardenpath.study.calls import for_each
from gardenpath.study.contrasts import Contrasted
from gardenpath.study.items import Items
from gardenpath.study.means import crossed_fit, means, usable_groups
from gardenpath.study.models import Model
from gardenpath.study.priming import blocks, call_all, effects_table, sides
from gardenpath.v1.priming_pb2 import PrimeRequest, Step
from gardenpath.v1.stats_pb2 import ModelFit
from gardenpath.v1.study_pb2 import PrimingDesign

LEAST_ITEMS = 8
_EXPOSURES = (1, 2, 5, 10, 20, 40, 80, 160)
_RELATIONS = {-0.5: "within", 0.5: "between"}
_PRIMES = {-0.5: "ambiguous", 0.5: "unambiguous"}


@dataclass(frozen=True)
class PrimingResult:
    family: str
    networks: int
    effects: pd.DataFrame
    fits: dict[str, ModelFit]
    means: dict[str, pd.DataFrame]
    """By analysis: `unprimed`, `conditions`, `change`, `controls`, and if asked for `rates` and `cumulative`."""


class PrimingAnalysis:
    def __init__(self, services: Services, design: PrimingDesign, contrasted: Contrasted) -> None:
        self._services, self._design, self._contrasted = services, design, contrasted
        self._items = contrasted.items
        if self._items.rows["item"].nunique() < LEAST_ITEMS or not design.step.rate:
            raise InputError(f"a priming study needs at least {LEAST_ITEMS} items, and a rate above 0")
        self._overlap = self._items.overlap(design.function_words)

    def count(self, model: Model) -> tuple[int, int]:
        """How many of a model's blocks are stored, and how many there are."""
        jobs = [*(self._job(model, *variant) for variant in self._variants()), *self._cumulative_jobs(model).values()]
        requests = [settings.changed(request, stored_only=True) for job in jobs for request in job]
        prime = self._services.priming.Prime
        stored = (if_found(partial(prime, request)) is not None for request in requests if model.reference)
        return sum(stored), len(requests)

    def run(self, models: Sequence[Model]) -> PrimingResult:
        design, mean = self._design, partial(means, self._services)
        effects = self._effects(models, design.step, self._items)
        labelled = _labelled(effects)
        priming = _priming(effects)
        within = priming[priming["relation"] == "within"]
        controls = [
            priming.assign(primes="all"),
            within.assign(primes=np.where(within["shared_words"], "with shared words", "without shared words")),
        ]
        if design.scrambled:
            controls.append(
                _priming(self._effects(models, design.step, self._items.scrambled())).assign(primes="scrambled")
            )
        changes = (
            labelled.assign(target=target, change=effects[target] - effects[f"unprimed_{target}"])
            for target in _PRIMES.values()
        )
        found = {
            "unprimed": self._contrasted.run(models).means.drop(columns="family"),
            "conditions": mean(labelled, "effect", ["relation", "prime"]),
            "change": pd.concat(mean(rows, "change", ["target", "relation", "prime"]) for rows in changes),
            "controls": pd.concat(mean(rows, "priming", ["primes", "relation"]) for rows in controls),
        }
        if design.rates:
            found["rates"] = pd.concat(self._rates(models))
        if design.cumulative:
            found["cumulative"] = mean(self._cumulative(models), "effect", ["relation", "prime", "exposures"])
        return PrimingResult(models[0].family, len(models), effects, self._fits(effects), found)

    def _swept_steps(self) -> list[Step]:
        step = self._design.step
        return [
            settings.changed(step, rate=rate, loss=loss)
            for loss in (Step.MEAN, Step.SUM)
            for rate in self._design.rates
        ]

    def _variants(self) -> Iterator[tuple[Step, Items]]:
        steps = {
            settings.fingerprint(settings.resolved(step)): step for step in [self._design.step, *self._swept_steps()]
        }
        yield from ((step, self._items) for step in steps.values())
        if self._design.scrambled:
            yield self._design.step, self._items.scrambled()

    def _job(self, model: Model, step: Step, primes: Items) -> list[PrimeRequest]:
        return blocks(settings.changed(self._contrasted.request(model), step=step), primes.fragments())

    def _effects(self, models: Sequence[Model], step: Step, primes: Items) -> pd.DataFrame:
        description = f"Priming at {step.rate:g}, {Step.Loss.Name(step.loss).lower()} loss"
        jobs = [self._job(model, step, primes) for model in models]
        answers = call_all(self._services, description, self._items.source, jobs)
        tables = [effects_table(self._items, self._design.contrast, values, self._overlap) for values in answers]
        joined = pd.concat(tables, keys=[model.name for model in models], names=["network"])
        return joined.reset_index("network").astype({"network": "category"}).reset_index(drop=True)

    def _rates(self, models: Sequence[Model]) -> Iterator[pd.DataFrame]:
        for step in self._swept_steps():
            priming = _priming(self._effects(models, step, self._items))
            described = priming.assign(loss=Step.Loss.Name(step.loss).lower(), rate=step.rate)
            yield means(self._services, described, "priming", ["loss", "rate", "relation"])

    def _fits(self, effects: pd.DataFrame) -> dict[str, ModelFit]:
        languages = effects["target_language"].cat.categories
        terms, groups = "ambiguity * relation" if len(languages) > 1 else "ambiguity", usable_groups(effects)
        models = {"all effects": (effects, groups)}
        models["target items alone"] = effects, [group for group in groups if group != "prime_item"]
        if len(languages) > 1:
            models |= {f"{name} targets": (effects[effects["target_language"] == name], groups) for name in languages}
        fits = for_each(
            "Fitting the priming models",
            lambda model: crossed_fit(self._services, model[0], "effect", terms, model[1]),
            list(models.values()),
        )
        return dict(zip(models, fits, strict=True))

    def _halves(self) -> tuple[list[str], Items]:
        """The items to adapt to, and the others."""
        rows = self._items.rows
        adapting = rows["item"].unique()[::2].tolist()
        return adapting, replace(self._items, rows=rows[~rows["item"].isin(adapting)])

    def _cumulative_jobs(self, model: Model) -> dict[tuple[str, str], list[PrimeRequest]]:
        """For each kind and language of prime. Each network meets the items in an order of its own."""
        if not self._design.cumulative:
            return {}
        design, (order, targets) = self._design, self._halves()
        random.Random(model.checkpoint.seed if model.checkpoint else 0).shuffle(order)
        request = settings.changed(
            self._contrasted.request(model), step=design.step, cumulative=True, targets=targets.fragments()
        )
        jobs = {}
        for (condition, language), rows in self._items.rows.groupby(["condition", "language"]):
            primes = replace(self._items, rows=rows.set_index("item").loc[order].reset_index())
            kind = "ambiguous" if condition == design.contrast.ambiguous else "unambiguous"
            jobs[kind, str(language)] = blocks(request, primes.fragments())
        return jobs

    def _cumulative(self, models: Sequence[Model]) -> pd.DataFrame:
        adapting, targets = self._halves()
        jobs = {(model.name, *key): job for model in models for key, job in self._cumulative_jobs(model).items()}
        answers = call_all(self._services, "Adapting without a reset", self._items.source, list(jobs.values()))
        first, second = sides(targets.rows, self._design.contrast)
        rows = targets.rows.iloc[first]
        return pd.concat(
            pd.DataFrame({"target_item": rows["item"], "effect": values[count, first] - values[count, second]}).assign(
                network=network,
                prime=prime,
                exposures=count,
                relation=np.where(rows["language"] == language, "within", "between"),
            )
            for (network, prime, language), values in zip(jobs, answers, strict=True)
            for count in {0, *(count for count in _EXPOSURES if count < len(adapting)), len(adapting)}
        )


def _labelled(effects: pd.DataFrame) -> pd.DataFrame:
    labels = {"prime": effects["ambiguity"].astype("category").map(_PRIMES)}
    return effects.assign(relation=effects["relation"].astype("category").map(_RELATIONS), **labels)


def _priming(effects: pd.DataFrame) -> pd.DataFrame:
    """The garden path after an unambiguous prime minus that after its ambiguous partner."""
    keys = ["network", "prime_item", "prime_language", "target_item", "target_language"]
    ambiguous, unambiguous = (rows.sort_values(keys) for _, rows in effects.groupby("ambiguity"))
    return _labelled(unambiguous).assign(priming=unambiguous["effect"].to_numpy() - ambiguous["effect"].to_numpy())
