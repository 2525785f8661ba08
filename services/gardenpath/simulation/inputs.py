"""Writes the demo's inputs: text and items from the grammar, and readers whose N400 follows its true surprisal."""

import random
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from gardenpath.simulation.grammar import ENGLISH, LEXICONS, Sentence

EFFECT = -0.3
"""Microvolts per nat."""
CORPUS_SENTENCES = 8000
STIMULI = 100
READERS = 20
ITEMS = 16


def write_inputs(folder: Path, effect: float) -> Path:
    """Returns the study file."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    for language, lexicon in LEXICONS.items():
        lines = [f"{Sentence(lexicon, chance)}\n" for _ in range(CORPUS_SENTENCES)]
        (folder / f"simulated-{language}.txt").write_text("".join(lines))
    simulated_items(ITEMS).to_csv(folder / "simulated-items.csv", index=False)
    simulated_readers(effect, seed=2).to_csv(folder / "simulated-n400.csv", index=False)
    study = resources.files(__package__).joinpath("study.yaml").read_text()
    (folder / "study.yaml").write_text(study.replace("EFFECT", f"{effect:g}"))
    return folder / "study.yaml"


def simulated_readers(effect: float, seed: int) -> pd.DataFrame:
    chance, noise = random.Random(seed), np.random.RandomState(seed)
    sentences = {str(sentence): sentence for sentence in (Sentence(ENGLISH, chance) for _ in range(STIMULI))}
    words = pd.DataFrame(
        [
            (sentence_id, word_id, word, surprisal)
            for sentence_id, sentence in enumerate(sentences.values(), start=1)
            for word_id, (word, surprisal) in enumerate(zip(sentence.words, sentence.surprisal, strict=True), start=1)
        ],
        columns=["sentence_id", "word_id", "word", "true_surprisal"],
    )
    by_item = 0.1 * words["word"].str.strip(".,").str.len() + noise.normal(0, 0.5, len(words))
    readers = []
    for subject in range(1, READERS + 1):
        slope, level = effect * noise.normal(1, 0.2), noise.normal(0, 1)
        n400 = level + slope * words["true_surprisal"] + by_item + noise.normal(0, 3, len(words))
        readers.append(words.assign(subject=subject, N400=n400.round(4)))
    return pd.concat(readers, ignore_index=True)


def simulated_items(count: int) -> pd.DataFrame:
    """NP/S coordinations, the same in both languages."""
    chance, rows = random.Random(3), []
    for item in range(1, count + 1):
        nouns, verbs = chance.sample(range(len(ENGLISH.nouns)), 4), chance.sample(range(len(ENGLISH.verbs)), 2)
        for language, lexicon in LEXICONS.items():
            a, b, c, d = (f"{lexicon.the} {lexicon.nouns[noun]}" for noun in nouns)
            first, second = (lexicon.verbs[verb] for verb in verbs)
            for condition, comma in (("no comma", ""), ("comma", ",")):
                sentence = f"{a} {first} {b}{comma} {lexicon.conjunction} {c} {second} {d}.".capitalize()
                rows.append((item, condition, language, sentence, 9))
    return pd.DataFrame(rows, columns=["item", "condition", "language", "sentence", "critical"])
