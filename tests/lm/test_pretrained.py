import json
import shutil
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import example, given
from hypothesis import strategies as st
from wordsprobability import get_surprisal_per_word
from wordsprobability.models import bow_lm

import gardenpath
from gardenpath.errors import InputError
from gardenpath.lm.pretrained import TREE_READERS, Pretrained
from gardenpath.lm.tokens import as_typed
from gardenpath.priming.simulation import simulate
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest, Step
from tests.lm.plain_priming import plainly_primed
from tests.lm.tiny import save_random_model, surprisal

GPT2, PYTHIA, SMOL = "openai-community/gpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"
SENTENCES = [
    "The horse raced past the barn fell.",
    "The horse raced past, and Zbigniew didn't.",
    "The horse",
    '"Wait," she said.',
]


def plain_model(folder):
    """In float32, transformers' own rounding moves Pythia's values by more than the tests allow."""
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64)


def plain_sums(model, tokenizer, sentence):
    """By transformers alone, a word at a time."""
    words = [
        tokenizer.encode(" " * bool(i) + word, add_special_tokens=False) for i, word in enumerate(sentence.split())
    ]
    ids = torch.tensor([tokenizer.bos_token_id, *(token for word in words for token in word)])
    values = torch.nn.functional.cross_entropy(model(ids[None]).logits[0, :-1], ids[1:], reduction="none")
    return [part.sum().item() for part in values.split(list(map(len, words)))]


@pytest.fixture(scope="module", params=[GPT2, PYTHIA, SMOL])
def folder(request, pretrained):
    return pretrained(request.param)


@pytest.fixture(scope="module")
def model(folder):
    return Pretrained.load(folder, torch.device("cpu"))


def small_model(kind, pretrained, folder, **changes):
    """Random weights, with GPT-2's tokenizer."""
    save_random_model(kind, transformers.AutoTokenizer.from_pretrained(pretrained(GPT2)), folder, **changes)
    return Pretrained.load(folder, torch.device("cpu"))


def test_the_plain_sum_is_that_of_transformers(folder, model):
    plain = plain_model(folder)
    for sentence, values in zip(SENTENCES, surprisal(model, SENTENCES, space_correction=False), strict=True):
        np.testing.assert_allclose(values, plain_sums(plain, model.tokenizer, sentence), atol=1e-3)


def test_the_batch_and_its_order_change_nothing(model):
    for sentence, values in zip(SENTENCES[::-1], surprisal(model, SENTENCES[::-1]), strict=True):
        np.testing.assert_allclose(values, surprisal(model, [sentence])[0], atol=1e-3)


@given(st.lists(st.text('a"“’-é\u0301😀中<|>.\u200b\x00', min_size=1, max_size=6), max_size=6))
@example(["<|endoftext|>", "a<|endoftext|>", "<|im_start|>", "cafe\u0301"])
def test_each_word_gets_exactly_its_own_tokens(model, words):
    found = model.encode([words])
    encoded = [found.tokens[start:stop].tolist() for start, stop in pairwise(found.offsets)]
    for index, (word, own) in enumerate(zip(words, encoded, strict=True)):
        spelled = model.tokenizer.backend_tokenizer.decode(own, skip_special_tokens=False)
        # SmolLM2 has no token for some control characters.
        assert spelled.replace("\0", "") == (" " * bool(index) + as_typed(word)).replace("\0", "")
        assert not set(own) & set(model.tokenizer.all_special_ids)


def test_an_editors_typography_changes_no_value(model):
    typed, edited = surprisal(model, ['"It isn\'t a café," he said.', "“It isn’t\u00a0a cafe\u0301,” he said."])
    np.testing.assert_array_equal(edited, typed)


@pytest.mark.parametrize("kind", [*TREE_READERS, "bloom", "gemma2", "mistral"])
def test_every_kind_of_model_gives_the_values_of_transformers(pretrained, tmp_path, kind):
    changes = {"gemma2": {"final_logit_softcapping": 2.0, "head_dim": 8}, "mistral": {"sliding_window": 3}}
    model, plain = small_model(kind, pretrained, tmp_path, **changes.get(kind, {})), plain_model(tmp_path)
    for sentence, values in zip(SENTENCES, surprisal(model, SENTENCES, space_correction=False), strict=True):
        np.testing.assert_allclose(values, plain_sums(plain, model.tokenizer, sentence), atol=1e-3)


def mended_masks(self, original=bow_lm.BaseBOWModel._initialise_vocab_masks):
    """wordsprobability counts the end token twice for a first word, and misses Pythia's tokens for runs of spaces."""
    original(self)
    self.vocab_masks["mid"] -= self.vocab_masks["eos"]
    self.vocab_masks["bow"][[index for token, index in self.tokenizer.get_vocab().items() if token[0] == " "]] = 1


@pytest.mark.parametrize(("name", "theirs"), [(GPT2, "gpt2-small"), (PYTHIA, "pythia-70m")])
def test_the_correction_is_that_of_wordsprobability(pretrained, name, theirs):
    pretrained(name)
    ours = gardenpath.score(SENTENCES, name)
    # It would compute in the float16 that Pythia is stored in, and reads a layer by its name in older transformers.
    with pytest.MonkeyPatch.context() as patch:
        neox = transformers.GPTNeoXForCausalLM
        patch.setattr(neox, "from_pretrained", partial(neox.from_pretrained, dtype=torch.float64))
        patch.setattr(bow_lm.PythiaBaseModel, "_get_n_logits", lambda self: self.model.config.vocab_size)
        patch.setattr(bow_lm.BaseBOWModel, "_initialise_vocab_masks", mended_masks)
        # Its own check of the loss compares float64 with float32.
        patch.setattr(torch, "isclose", lambda first, second: abs(first - second) < 1e-3)
        expected = get_surprisal_per_word("\n".join(SENTENCES), theirs)["surprisal"].astype(float)
    np.testing.assert_allclose(ours["surprisal"], expected, atol=1e-3)
    assert ours.attrs["model"] == f"{name}@{pretrained(name).name}"


def test_the_plain_sum_is_the_published_one(data, pretrained):
    pretrained(GPT2)
    published = pd.read_csv(data / "sap/items_ClassicGP.gpt2.csv", keep_default_na=False)
    rows = published[["item", "condition", "word", "word_pos"]].sample(frac=1, random_state=0)
    options = {"space_correction": False, "leading_space": True}
    ours = gardenpath.score(rows, GPT2, group=["item", "condition"], position="word_pos", **options)
    np.testing.assert_allclose(ours["surprisal"].sort_index(), published["sum_surprisal"], atol=1e-3)


def test_a_long_text_slides_through_the_window(pretrained, tmp_path):
    model = replace(small_model("gpt2", pretrained, tmp_path), window=8)
    words = [*"abcdefghijklmnopqrstuvw"]
    plain, ids = plain_model(tmp_path), model.tokenizer.encode(" ".join(words))
    for least in (None, 1, 7):
        (values,) = surprisal(model, [" ".join(words)], space_correction=False, least_context=least)
        for place, value in enumerate(values):
            contexts = [ids[place - size : place] for size in range(least or 4, 8)] if place >= 8 else [ids[:place]]
            options = [
                -plain(torch.tensor([[model.start, *own]])).logits[0, -1].log_softmax(0)[ids[place]].item()
                for own in contexts
            ]
            assert min(abs(value - option) for option in options) < 1e-4
        assert np.isfinite(surprisal(model, [" ".join(words)], least_context=least)).all()


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama", "bloom", GPT2])
def test_priming_equals_plain_autograd(pretrained, tmp_path, kind):
    folder = pretrained(kind) if kind == GPT2 else tmp_path
    model = Pretrained.load(folder, torch.device("cpu")) if kind == GPT2 else small_model(kind, pretrained, folder)
    fragments, step = [Fragment(text=text) for text in SENTENCES[:2]], Step(rate=0.002 if kind == GPT2 else 0.2)
    ours = simulate(
        model, PrimeRequest(targets=fragments, primes=fragments, step=step, scoring={"space_correction": False})
    )
    tolerance = 1e-3 if kind == GPT2 else 1e-4  # In float32, GPT-2's primed values are off by up to 4e-4.
    for text, values in zip(SENTENCES, ours[1:], strict=False):
        ids = [model.start, *model.tokenizer.encode(text)]
        primed = plainly_primed(plain_model(folder), ids, step, lambda model, ids: model(ids).logits)
        expected = [plain_sums(primed, model.tokenizer, target.text)[-1] for target in fragments]
        np.testing.assert_allclose(values, expected, atol=tolerance, rtol=1e-5)
        assert np.abs(values - ours[0]).max() > 100 * tolerance


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "masked model, which also sees the words that follow"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "is not a causal language model that"),
        ({"n_layer": 3}, "would be left random"),
        (None, "no safetensors"),
    ],
    ids=["masked", "own code", "incomplete", "pickled"],
)
def test_a_model_that_would_mislead_or_run_code_is_refused(pretrained, tmp_path, change, message):
    small_model("gpt2", pretrained, tmp_path)
    if change:
        (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | change))
    else:
        shutil.move(tmp_path / "model.safetensors", tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=message):
        gardenpath.score("A test.", str(tmp_path))
