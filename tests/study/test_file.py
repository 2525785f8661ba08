from pathlib import Path

import pytest

from gardenpath.errors import InputError
from gardenpath.study.file import StudyFile
from tests.support import STUDY


def read(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    return StudyFile(tmp_path / "study.yaml").study


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("studies/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_studies_are_valid(path):
    assert StudyFile(path).study.name == path.stem


def test_the_schema_decides_each_values_type(tmp_path):
    study = read(
        tmp_path,
        """
        name: 2024
        corpus: {sources: {file: a.txt, language: no}, drop-repeats: Yes}
        networks: [&small {Architecture: GRU, embedding: 8, tanh: 8}, {<<: *small, architecture: lstm, tanh: 0}]
        training: {learning_rate: 1e-3, checkpoints: [1K, 10_000, 1e5, 6.47M]}
        models:
        """,
    )
    assert (study.name, study.corpus.sources[0].language, study.corpus.drop_repeats) == ("2024", "no", True)
    assert (study.training.learning_rate, study.training.checkpoints) == (0.001, [1000, 10_000, 100_000, 6_470_000])
    assert [(network.embedding, network.tanh) for network in study.networks] == [(8, 8), (8, 0)]


@pytest.mark.parametrize(
    ("typed", "slip", "message"),
    [
        ("seeds:", "seed:", "line 9: training.seed: there is no such key; did you mean 'seeds'"),
        (": gru", ": gur", r"line 7: networks\[0\].architecture: 'gur' .* did you mean 'gru'"),
        ("batch: 32", "batch: 0", "line 9: training.batch: must be at least 1"),
        ("batch: 32", "batch: 10.000", "whole number"),
        ("held_out: 50", "held_out: 1,000", "line 5: .*no mark between thousands"),
        ("    direction: negative\n", "", r"line 11: measures\[0\].direction: this is required"),
        ("simulated: true", "name: other", "line 2: name: this is already set on line 1"),
        ("  held_out", "\theld_out", "line 5: not valid YAML"),
        ("corpus.txt}", "corpus.txt, digest: abc}", "no such key"),
        ("name: small", "name: " + "[" * 5000, "nested too deeply|not valid YAML"),
    ],
    ids=range(10),
)
def test_a_slip_is_reported_with_its_line_key_and_nearest_choice(tmp_path, typed, slip, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, STUDY.replace(typed, slip))
