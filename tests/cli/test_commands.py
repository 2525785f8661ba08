import json
import math
import subprocess
import sys
from io import StringIO

import pandas as pd
import pytest

from tests.support import COMMAND, command, write_study

FORMULA = "N400 ~ true_surprisal + (1 | subject)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("commands")).parent
    (folder / "stimuli.txt").write_text('None sees "the" wizard.\n')
    return folder


@pytest.fixture(scope="module")
def model(folder):
    options = ["--architecture", "gru", "--stimuli", folder / "stimuli.txt", "--sentences", 100, "--batch", 50]
    (name,) = command("train", folder / "corpus.txt", *options).stdout.split()
    return name


def tsv(text):
    return pd.read_csv(StringIO(text), sep="\t", quoting=3, keep_default_na=False, na_values={"surprisal": "NA"})


def test_score_prints_the_words_as_they_came_and_names_the_unknown(model):
    text = 'None sees "the" wizard.\n\nThe dragon sees.\n'
    nats, bits = (command("score", "-", "--model", model, "--unit", unit, input=text) for unit in ("nats", "bits"))
    table = tsv(nats.stdout)
    assert table.columns.tolist() == ["sentence_id", "word_id", "word", "surprisal"]
    assert table["word"].tolist() == text.split()
    assert table["sentence_id"].tolist() == [1, 1, 1, 1, 2, 2, 2]
    assert table["surprisal"].isna().tolist() == [False] * 5 + [True] * 2
    assert "dragon" in nats.stderr
    assert tsv(bits.stdout)["surprisal"][0] == pytest.approx(table["surprisal"][0] / math.log(2), abs=1e-5)


def test_a_listed_checkpoint_can_be_saved_and_scored_from_its_file(model, folder):
    assert model in command("ls").stdout.splitlines()
    saved = command("get", model, cwd=folder).stdout.strip()
    (folder / "items.csv").write_text("Item;Sentence\n07;The king sees.\n")
    by_name, by_file = (command("score", "items.csv", "--model", one, cwd=folder).stdout for one in (model, saved))
    assert by_name == by_file
    assert by_name.splitlines()[2].split("\t")[4:] == ["07", "The king sees."]
    assert "exists" in command("get", model, cwd=folder).stderr


def test_a_closed_pipe_ends_quietly(model, folder):
    arguments = [*COMMAND, "score", folder / "corpus.txt", "--model", model]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as scoring:
        scoring.stdout.close()
        assert scoring.stderr.read() == b""


def test_fit_and_compare_print_json(folder):
    fit = json.loads(command("fit", folder / "readers.csv", "--formula", FORMULA, "--json").stdout)
    assert (fit["converged"], fit["singular"], fit["loglik"]) == (True, False, -fit["deviance"] / 2)
    assert fit["coefficients"].keys() == {"(Intercept)", "true_surprisal"}
    assert fit["coefficients"]["true_surprisal"].keys() >= {"estimate", "se", "z", "p"}
    options = ["--baseline", "N400 ~ (1 | subject)", "--formula", FORMULA, "--json"]
    test = json.loads(command("compare", folder / "readers.csv", *options).stdout)
    assert (test["df"], test["n"]) == (1, fit["n"])
    assert test["chi2"] == pytest.approx(test["baseline"]["deviance"] - fit["deviance"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "none.csv", "--formula", FORMULA], "none.csv: No such file"),
        (["fit", "readers.csv", "--formula", "N40 ~ (1 | subject)"], "did you mean 'N400'"),
        (["train", "corpus.txt", "--architecture", "lsmt"], "did you mean 'lstm'"),
        (["cancel", "nothing"], "no running sweep"),
        (["serve", "stat"], "did you mean 'stats'"),
    ],
)
def test_an_error_is_one_line_without_a_traceback(folder, arguments, message):
    result = command(*arguments, cwd=folder)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_fitting_loads_no_torch(folder):
    code = f"import sys, gardenpath; gardenpath.fit('readers.csv', {FORMULA!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=folder).returncode == 0
