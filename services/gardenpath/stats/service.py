"""The Stats API."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import grpc
import numpy as np
import pandas as pd
from google.protobuf.message import Message
from threadpoolctl import threadpool_limits

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.inputs.formula import Formula, is_surprisal, parse_formula
from gardenpath.parquet import from_parquet, to_parquet
from gardenpath.stats import surprisal
from gardenpath.stats.comparison import check_nested, likelihood_ratio
from gardenpath.stats.design import Design, build_design
from gardenpath.stats.held_out import compare_gains, held_out_log_likelihood
from gardenpath.stats.mixed import MixedModel, t_test
from gardenpath.stats.shape import fit_shape
from gardenpath.stats.variables import Variables
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.v1 import stats_pb2 as pb
from gardenpath.v1 import stats_pb2_grpc

METHOD = 2


class StatsService(stats_pb2_grpc.StatsServicer):
    def __init__(self, store: Store) -> None:
        self._store = store
        # A study sends the same readings with each of its checkpoints.
        self._readings = lru_cache(2)(lambda digest: self._table(digest, (*surprisal.PLACE, "word")))
        self._baseline_lock = threading.Lock()

    def Fit(self, request: pb.FitRequest, context: grpc.ServicerContext) -> pb.ModelFit:
        def compute() -> tuple[pb.ModelFit, dict[str, str]]:
            formula = parse_formula(request.regression.formula)
            variables = _variables(self._table(request.table), [formula], request.regression)
            model = _fitted(build_design(formula, variables), request.regression)
            modes = self._store.blobs.add(to_parquet(model.modes()))
            return settings.changed(_summary(model, variables), modes=modes), {"modes": modes}

        recipe = Recipe("fit", METHOD, settings.resolved(request.regression), {"table": request.table})
        return self._store.results.once(recipe, pb.ModelFit, compute)

    def Compare(self, request: pb.CompareRequest, context: grpc.ServicerContext) -> pb.Comparison:
        def compute() -> pb.Comparison:
            formulas = [parse_formula(request.baseline), _tested_formula(request.regression)]
            variables = _variables(self._table(request.table), formulas, request.regression)
            designs = [build_design(formula, variables) for formula in formulas]
            check_nested(*designs)
            return likelihood_ratio(*(_summary(_fitted(design, request.regression), variables) for design in designs))

        chosen = settings.resolved(request, without=("table",))
        return self._once(Recipe("comparison", METHOD, chosen, {"table": request.table}), pb.Comparison, compute)

    def Mean(self, request: pb.MeanRequest, context: grpc.ServicerContext) -> pb.Coefficient:
        if len(set(request.values)) < 2:
            raise InputError("a mean's interval needs two different values")
        values = np.array(request.values)
        return t_test("mean", values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1)

    def Predict(self, request: pb.PredictRequest, context: grpc.ServicerContext) -> pb.Predictions:
        regression = request.fit.regression
        formula = parse_formula(regression.formula)
        new = self._table(request.table, tuple(formula.explanatory_columns))[formula.explanatory_columns]
        variables = _variables(self._table(request.fit.table), [formula], regression, new)
        design = build_design(formula, variables)
        fitted, unseen = np.split(np.arange(len(design.fixed)), [variables.fitted])
        predictions = np.full(len(new), np.nan)
        predictions[variables.new_rows] = _fitted(design.rows(fitted), regression).predict(design.rows(unseen))[0]
        return pb.Predictions(table=self._store.blobs.add(to_parquet(pd.DataFrame({"prediction": predictions}))))

    def FitSurprisal(self, request: pb.SurprisalRequest, context: grpc.ServicerContext) -> pb.SurprisalFit:
        def compute() -> pb.SurprisalFit:
            rows, design = self._surprisal_design(request)
            model = _fitted(design, request.regression)
            comparison = likelihood_ratio(self.FitBaseline(request, context), model.summary())
            return surprisal.summarize(model, comparison, rows, request.regression.standardize)

        return self._once(_recipe("surprisal fit", request), pb.SurprisalFit, compute, request.stored_only)

    def FitBaseline(self, request: pb.SurprisalRequest, context: grpc.ServicerContext) -> pb.ModelFit:
        def compute() -> pb.ModelFit:
            return _fitted(self._baseline_design(request), request.regression).summary()

        with self._baseline_lock:
            return self._once(_recipe("baseline", settings.changed(request, surprisal=None)), pb.ModelFit, compute)

    def CrossValidate(self, request: pb.CrossValidateRequest, context: grpc.ServicerContext) -> pb.HeldOutGain:
        sentences = np.unique(self._readings(request.fit.readings)["sentence_id"], return_inverse=True)[1]

        def held_out(design: Design) -> pb.HeldOutGain:
            sums, converged = held_out_log_likelihood(design, sentences, request.folds)
            return pb.HeldOutGain(gains=sums, rows=np.bincount(sentences), converged=converged)

        def compute() -> pb.HeldOutGain:
            model = held_out(self._surprisal_design(request.fit)[1])
            recipe = _recipe("held-out baseline", settings.changed(request.fit, surprisal=None), folds=request.folds)
            with self._baseline_lock:
                baseline = self._once(recipe, pb.HeldOutGain, lambda: held_out(self._baseline_design(request.fit)))
            gains = np.subtract(model.gains, baseline.gains)
            return pb.HeldOutGain(gains=gains, rows=model.rows, converged=model.converged and baseline.converged)

        recipe = _recipe("held-out gain", request.fit, folds=request.folds)
        return self._once(recipe, pb.HeldOutGain, compute, request.fit.stored_only)

    def CompareGains(self, request: pb.CompareGainsRequest, context: grpc.ServicerContext) -> pb.GainDifference:
        return compare_gains(request.first, request.second)

    def FitShape(self, request: pb.SurprisalRequest, context: grpc.ServicerContext) -> pb.Shape:
        def compute() -> pb.Shape:
            rows, design = self._surprisal_design(request)
            return fit_shape(design, rows["surp"].to_numpy())

        return self._once(_recipe("shape", request), pb.Shape, compute, request.stored_only)

    def FitCurves(self, request: pb.CurvesRequest, context: grpc.ServicerContext) -> pb.Curves:
        def compute() -> pb.Curves:
            from gardenpath.stats.curves import fit_curves  # pyGAM takes a second to load.

            return fit_curves(request.points)

        points = settings.fingerprint(settings.resolved(request))
        return self._once(Recipe("curves", METHOD, {}, {"points": points}), pb.Curves, compute)

    def _table(self, digest: str, columns: tuple[str, ...] = ()) -> pd.DataFrame:
        return from_parquet(self._store.blobs.read(digest), columns)

    def _surprisal_design(self, request: pb.SurprisalRequest) -> tuple[pd.DataFrame, Design]:
        formula = _tested_formula(request.regression)
        scores = self._table(request.surprisal, (*surprisal.PLACE, "word", "surprisal"))
        rows = surprisal.with_surprisal(self._readings(request.readings), scores, formula.columns)
        return rows, _whole_design(rows, formula, request.regression)

    def _baseline_design(self, request: pb.SurprisalRequest) -> Design:
        formula = _tested_formula(request.regression)
        surprisal.check_has_surprisal(formula)
        return _whole_design(self._readings(request.readings), formula.without(is_surprisal), request.regression)

    def _once[M: Message](
        self, recipe: Recipe, kind: type[M], compute: Callable[[], M], stored_only: bool = False
    ) -> M:
        return self._store.results.once(recipe, kind, lambda: (compute(), {}), stored_only=stored_only)


def _recipe(kind: str, request: pb.SurprisalRequest, **more: object) -> Recipe:
    inputs = {"readings": request.readings, "surprisal": request.surprisal}
    return Recipe(kind, METHOD, settings.resolved(request.regression) | more, inputs)


def _tested_formula(regression: pb.Regression) -> Formula:
    if regression.reml:
        raise InputError("models with different fixed effects cannot be compared by REML")
    return parse_formula(regression.formula)


def _variables(
    table: pd.DataFrame, formulas: list[Formula], regression: pb.Regression, new: pd.DataFrame | None = None
) -> Variables:
    return Variables(table, formulas, standardize=regression.standardize, sum_coding=regression.sum_coding, new=new)


def _whole_design(rows: pd.DataFrame, formula: Formula, regression: pb.Regression) -> Design:
    variables = _variables(rows, [formula], regression)
    if variables.dropped:
        raise InputError(f"the readings must be complete, but some rows have {', '.join(variables.dropped)}")
    return build_design(formula, variables)


def _fitted(design: Design, regression: pb.Regression) -> MixedModel:
    return MixedModel(design, reml=regression.reml, engine=regression.engine)


def _summary(model: MixedModel, variables: Variables) -> pb.ModelFit:
    dropped = [pb.DroppedRows(reason=reason, rows=rows) for reason, rows in variables.dropped.items()]
    return settings.changed(model.summary(), dropped=dropped)


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    stats_pb2_grpc.add_StatsServicer_to_server(StatsService(store), server)
    # Fits run side by side. With one thread each they do not fight, and give the same bits anywhere.
    with threadpool_limits(1, user_api="blas"):
        yield
