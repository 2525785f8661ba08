import re
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gardenpath
from gardenpath.errors import InputError
from gardenpath.inputs.datasets import locate_one
from gardenpath.inputs.table import Table
from gardenpath.simulation.grammar import DUTCH, ENGLISH
from gardenpath.simulation.inputs import simulated_items
from gardenpath.study.items import Items
from gardenpath.trainer.loop import FREQUENCY_SENTENCES
from tests.support import command, simulated_sentences

ITEMS = simulated_items(8)
MODEL = "two/lstm/seed-1/1800"
STUDY = """\
name: two
simulated: true
corpus: {sources: [{file: en.txt, language: en}, {file: nl.txt, language: nl}], held_out: 50}
networks: [{architecture: lstm, embedding: 16, recurrent: 16, tanh: 16}]
training: {seeds: 3, sentences: 1800, optimizer: adamw, learning_rate: 0.02, batch: 16}
priming: {contrast: &path {items: items.csv, ambiguous: no comma, unambiguous: comma}, rates: [0.02, 0.2]}
contrasts: [*path]
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priming")
    for name, lexicon in (("en", ENGLISH), ("nl", DUTCH)):
        (folder / f"{name}.txt").write_text("\n".join(simulated_sentences(1100, lexicon)))
    ITEMS.sample(frac=1, random_state=1).to_csv(folder / "items.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)
    assert gardenpath.plan(folder / "study.yaml").iloc[-1].tolist() == ["blocks of primes", 0, 3 * (4 + 1 + 4)]
    gardenpath.run(folder / "study.yaml", folder)
    assert not gardenpath.plan(folder / "study.yaml")["remaining"].any()
    return folder


def test_the_command_gives_the_studys_effects_and_the_scorers_unprimed_values(finished):
    table = pd.read_csv(StringIO(command("prime", finished / "items.csv", "--model", MODEL).stdout), sep="\t")
    keys = [f"{side}_{key}" for side in ("prime", "target") for key in ("item", "condition", "language")]
    assert (table.columns.tolist(), len(table)) == ([*keys, "surprisal", "unprimed"], 32 * 28)
    scored = gardenpath.score(ITEMS, MODEL).query("word_id == critical").add_prefix("target_")
    joined = table.merge(scored, on=keys[3:])
    np.testing.assert_allclose(joined["unprimed"], joined["target_surprisal"], atol=1e-4)

    keys.remove("target_condition")
    wide = table.pivot(index=keys, columns="target_condition", values="surprisal")
    effects = pd.read_csv(finished / "priming.csv").query("network == 'lstm/seed-1/1800'").set_index(keys).sort_index()
    np.testing.assert_allclose(effects["effect"], wide["no comma"] - wide["comma"], atol=1e-5)


def test_the_means_and_the_model_follow_from_the_effects(finished):
    effects = pd.read_csv(finished / "priming.csv")
    assert len(effects) == 3 * 32 * 14
    effects["within"] = effects["prime_language"] == effects["target_language"]
    cells = effects.groupby(["within", "prime_condition"])["effect"].mean()
    priming = cells[:, "comma"] - cells[:, "no comma"]
    means = pd.read_csv(finished / "priming-means.csv")
    shown = means.query("analysis == 'conditions'").set_index(["relation", "prime"])["mean"]
    assert shown["within", "unambiguous"] == pytest.approx(cells[True, "comma"], abs=1e-5)
    assert shown["between", "ambiguous"] == pytest.approx(cells[False, "no comma"], abs=1e-5)
    for chosen in ("primes == 'all'", "rate == 0.2 and loss == 'mean'"):
        np.testing.assert_allclose(means.query(chosen)["mean"].sort_values(), priming.sort_values(), atol=1e-5)
    fit = pd.read_csv(finished / "priming-fits.csv").query("model == 'all effects'").set_index("name")["estimate"]
    assert fit["ambiguity"] == pytest.approx(priming.mean(), abs=2e-3)
    assert fit["ambiguity:relation"] == pytest.approx(priming[False] - priming[True], abs=2e-3)


def test_an_interval_is_no_narrower_than_the_networks_alone_allow(finished):
    by_network = pd.read_csv(finished / "contrasts.csv").groupby("network")["effect"].mean()
    mean = pd.read_csv(finished / "priming-means.csv").query("analysis == 'unprimed'").iloc[0]
    assert mean["mean"] == pytest.approx(by_network.mean(), abs=1e-5)
    assert mean["high"] - mean["mean"] >= 1.96 * stats.sem(by_network)


def test_one_existing_model_and_one_language_need_no_training(finished, tmp_path):
    ITEMS.query("language == 'en'").drop(columns="language").to_csv(tmp_path / "items.csv")
    (tmp_path / "study.yaml").write_text(f"name: one\nmodels: [{MODEL}]\n" + STUDY[STUDY.index("priming:") :])
    assert "speak for it alone" in gardenpath.run(tmp_path / "study.yaml", tmp_path).read_text()
    effects = pd.read_csv(tmp_path / "contrasts.csv")["effect"]
    mean = pd.read_csv(tmp_path / "priming-means.csv").iloc[0]
    assert mean["p"] == pytest.approx(stats.ttest_1samp(effects, 0).pvalue)
    assert set(pd.read_csv(tmp_path / "priming-fits.csv")["name"]) == {"(Intercept)", "ambiguity"}


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (ITEMS.drop(index=[5, 30]), r"lacks item 2 \(comma, en\), item 8 \(no comma, nl\)"),
        (pd.concat([ITEMS, ITEMS[4:5]]), r"row 33: item 2 \(no comma, en\) is there twice"),
        (ITEMS.assign(critical=ITEMS["critical"].mask(ITEMS.index == 9, 10)), "critical word differs .* in item 3"),
        (ITEMS.assign(critical=12), "item 1 has 11 words, and no word number 12"),
        (
            ITEMS.replace({"sentence": {ITEMS["sentence"][4]: "Wizard" + ITEMS["sentence"][4][3:]}}),
            "'Wizard' in item 2",
        ),
    ],
    ids=["unbalanced", "twice", "critical", "short", "unknown"],
)
def test_a_faulty_design_is_refused_with_its_items_named(finished, items, message):
    with pytest.raises(InputError, match=message):
        gardenpath.prime(items, MODEL)


def test_the_shipped_items_keep_the_frame_and_scramble_alike_in_both_conditions(tmp_path):
    table = pd.read_csv(locate_one("dataset:np-s-coordination", tmp_path))
    frames = {
        "en": r"The \w+ \w+ the \w+,? and the \w+ \w+ the \w+\.",
        "nl": r"De \w+ \w+ de \w+,? en de \w+ \w+ de \w+\.",
    }
    assert all(re.fullmatch(frames[row.language], row.sentence) for row in table.itertuples())
    assert (table["sentence"].nunique(), set(table["origin"])) == (480, {"model-written"})
    items = Items.of(Table.of(table))
    plain, scrambled = (one.rows["words"] for one in (items, items.scrambled()))
    assert (plain.map(sorted) == scrambled.map(sorted)).all()
    assert not (plain == scrambled).any()
    assert scrambled.map(" ".join)[1::2].str.replace(",", "").tolist() == scrambled.map(" ".join)[::2].tolist()
    # Items 1 and 9 have the king and the queen, and item 2 has only the frame in common with them.
    assert items.overlap([])[0, [32, 34, 4]].tolist() == [True, False, False]


def test_the_methods_count_the_sentences_that_the_trainer_takes_frequencies_from(finished):
    assert f"a run's first {FREQUENCY_SENTENCES:,} sentences" in (finished / "report.html").read_text()
