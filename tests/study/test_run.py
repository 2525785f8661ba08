import os
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import gardenpath
from gardenpath.errors import GardenpathError, InputError
from gardenpath.rpc.client import connect
from gardenpath.rpc.server import SERVICES
from gardenpath.simulation.inputs import EFFECT
from gardenpath.store.records import read_record, write_record
from gardenpath.store.store import Store
from gardenpath.v1.trainer_pb2 import DetachedStudy, SweepId
from tests.support import STUDY, free_port, server_process, wait_until, write_study

TABLES = ["fits.csv", "surprisal.csv", "held-out.csv", "data-n400.csv"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    gardenpath.run(write_study(folder), folder / "out")
    return folder


def test_separate_servers_over_minio_give_the_embedded_tables(finished, s3_environment, tmp_path, monkeypatch):
    environment = s3_environment | {"GARDENPATH_TOKEN": "secret", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    with ExitStack() as stack:
        addresses = {name: stack.enter_context(server_process(name, environment=environment))[0] for name in SERVICES}
        monkeypatch.setenv("GARDENPATH_ENDPOINT", ",".join(map("=".join, addresses.items())))
        monkeypatch.setenv("GARDENPATH_TOKEN", "secret")
        monkeypatch.setenv("GARDENPATH_STORE", str(tmp_path / "unused"))
        gardenpath.run(finished / "study.yaml", tmp_path)
    assert not (tmp_path / "unused").exists()
    for table in TABLES:
        assert (tmp_path / table).read_bytes() == (finished / "out" / table).read_bytes()


def test_a_detached_study_needs_no_client_and_no_local_file(finished, tmp_path, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    for name, value in {"ENDPOINT": address, "TOKEN": "secret", "STORE": str(tmp_path / "store")}.items():
        monkeypatch.setenv(f"GARDENPATH_{name}", value)
    with server_process(listen=address):
        gardenpath.detach(write_study(tmp_path))
        (tmp_path / "corpus.txt").unlink()
        wait_until(lambda: "running" not in gardenpath.status()["state"].tolist(), pause=0.5)
        assert gardenpath.status().set_index("kind")["state"].to_dict() == {"study": "done", "sweep": "done"}
        assert not gardenpath.plan(finished / "study.yaml")["remaining"].any()
        with connect() as services:
            request = DetachedStudy(name="paths", study=services.upload(STUDY.encode()))
            *_, status = services.trainer.WatchSweep(SweepId(id=services.trainer.StartStudy(request).id))
    assert "takes only uploaded files" in status.reason


def test_the_joined_data_gives_the_studys_fit_again(finished):
    rows = pd.read_csv(finished / "out/data-n400.csv").query("included")
    fit = pd.read_csv(finished / "out/fits.csv").iloc[-1]
    baseline = "N400 ~ nr_char + (1 | subject) + (1 | item)"
    again = gardenpath.compare(rows, baseline, f"{baseline} + `{fit['model']}`")
    assert (again.chi2, again.model.n) == (pytest.approx(fit["chi2"], abs=1e-3), fit["n"])
    assert again.model.coefficients["estimate"].iloc[-1] == pytest.approx(fit["per_nat"], rel=1e-4)
    assert fit["quality"] == pytest.approx(-rows[fit["model"]].mean())
    given = pd.read_csv(finished / "readers.csv").loc[rows.index]
    assert rows["true_surprisal"].tolist() == pytest.approx(given["true_surprisal"].tolist())
    assert rows["sentence_id_input"].tolist() == given["sentence_id"].tolist()


def test_the_report_is_one_page_and_claims_no_difference_from_two_seeds(finished):
    page = (finished / "out/report.html").read_text()
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "no difference is claimed" in page
    figures = {path.name for path in (finished / "out/figures").iterdir()}
    assert figures >= {f"n400-{name}.{kind}" for name in ("fit", "curves", "difference") for kind in ("pdf", "png")}


def test_the_report_names_the_devices_that_trained(finished, tmp_path):
    [device] = re.findall(r"Training ran on one type of device: (.+)\.", (finished / "out/report.html").read_text())
    store = Store(os.environ)
    _, key = store.names("default").resolve("small/gru/seed-1/100")
    manifest = read_record(store.objects, place := f"results/{key[:2]}/{key}.json")
    manifest["summary"]["device"] = "Other GPU"
    write_record(store.objects, place, manifest)
    page = gardenpath.run(finished / "study.yaml", tmp_path).read_text()
    assert f"more than one device ({device}: 11; Other GPU: 1)" in page


def test_a_dry_run_counts_what_is_cached_and_trains_nothing(finished):
    (finished / "more.yaml").write_text(STUDY.replace("seeds: 2", "seeds: 3"))
    for _ in range(2):
        plan = gardenpath.plan(finished / "more.yaml")
        assert plan[["cached", "remaining"]].to_numpy().tolist() == [[12, 6]] * 3
    assert plan.attrs["training_seconds"] > 0


def test_a_dry_run_whose_trial_diverges_gives_the_cause(store, tmp_path):
    study = write_study(tmp_path, re.sub(r"learning_rate: [\d.]+", "learning_rate: 100000", STUDY))
    with pytest.raises(GardenpathError, match=r"failed: gru, seed 1, diverged after .* from 100000$"):
        gardenpath.plan(study)


@pytest.mark.parametrize(
    ("typed", "slip", "message"),
    [
        ("+ nr_char", "+ Nr_chars", r"line 11: measures\[0\]: .*no column 'Nr_chars'"),
        ("N400 ~", "log(N400) ~", r"readers.csv: line \d+: log\(N400\) is undefined"),
        ("surp +", "true_surprisal +", "needs `surp`"),
        ("(1 | item)", "(1 | item)\n    engine: statsmodels", "one grouping factor"),
        ("corpus.txt", "corpos.txt", "line 3: corpus: .*did you mean 'corpus.txt'"),
        ("[100, 300]", "[100, 30000]", "training ends after"),
        ("heads: 2", "heads: 5", "5 heads do not divide"),
        ("simulated: true", "models: [a/gru/seed-1/5]", r"line 2: models\[0\]: the store has no checkpoint named 'a/"),
    ],
    ids=range(8),
)
def test_a_slip_shows_before_any_training(store, tmp_path, typed, slip, message):
    with pytest.raises(InputError, match=message):
        gardenpath.run(write_study(tmp_path, STUDY.replace(typed, slip)), tmp_path / "out")
    assert gardenpath.status().empty


def test_existing_models_and_brought_surprisal_are_points_and_markup_stays_text(finished, tmp_path):
    name, model = "=<b>$x^$</b>", pd.read_csv(finished / "out/fits.csv").iloc[-1]
    pd.read_csv(finished / "readers.csv").rename(columns={"true_surprisal": name}).to_csv(finished / "own.csv")
    (finished / "existing.yaml").write_text(
        f"name: <script>\nmodels: [small/{model['model']}]\n"
        f"surprisal: [{{file: own.csv, models: ['{name}'], unit: nats}}]\n" + STUDY[STUDY.index("measures:") :]
    )
    page = gardenpath.run(finished / "existing.yaml", tmp_path).read_text()
    assert "<b>" not in page
    assert "<script>" not in page
    fits = pd.read_csv(tmp_path / "fits.csv")
    assert fits["model"].tolist() == [f"small/{model['model']}", f"'{name}"]
    assert fits["chi2"][0] == model["chi2"]
    assert not (tmp_path / "figures/n400-curves.png").exists()


@pytest.mark.parametrize("effect", [EFFECT, 0])
def test_the_demo_recovers_its_effect_and_invents_none(tmp_path, effect):
    page = gardenpath.demo(tmp_path, effect=effect).read_text()
    fits = pd.read_csv(tmp_path / "fits.csv")
    final = fits[fits["sentences"] == fits["sentences"].max()]
    assert len(final) == 10
    assert np.all((final["per_nat_low"] < effect) & (effect < final["per_nat_high"]))
    assert np.all((final["p"] < 0.05) == (effect != 0))
    assert page.count("predicts N400 in the expected direction" if effect else "no reliable effect on N400") == 2
    assert "Simulated data" in page
    assert fits["simulated"].all()


def test_the_published_surprisal_matches_or_betters_lme4(data, tmp_path):
    gardenpath.run("studies/published-lstm.yaml", tmp_path)
    fits = pd.read_csv(tmp_path / "fits.csv").query("measure == 'N400'").set_index("model")
    reference = pd.read_csv(data / "frank2015/lme4-reference.tsv", sep="\t", index_col=0)
    assert fits.index.tolist() == reference.index[1:].tolist()
    assert fits["converged"].all()
    assert (fits["baseline_deviance"] - reference["deviance"]["none"]).between(-0.1, 0.01).all()
    reference = reference.loc[fits.index]
    assert (fits["deviance"] - reference["deviance"]).between(-0.1, 0.01).all()
    np.testing.assert_allclose(fits[["quality", "estimate"]], reference[["quality", "b"]], atol=6e-4)
    assert (np.sign(fits["fit"]) == -np.sign(reference["b"])).all()
