"""A causal model in Hugging Face's format. Only safetensors are read, and no code that comes with a model is run."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.pytorch_utils import Conv1D

from gardenpath.errors import InputError
from gardenpath.lm.model import Word, Words
from gardenpath.lm.products import linear, on_device
from gardenpath.lm.tokens import as_typed
from gardenpath.lm.tree import Tree

TREE_READERS = ("gpt2", "gpt_neox", "llama", "olmo", "olmo2", "phi")
"""These take any attention mask and positions, and end in a plain linear layer. Others get padded batches."""
MAX_WINDOW = 4096
_TRAILING_PUNCTUATION = re.compile(r"(?<=\w)\W+$")


@dataclass(frozen=True)
class Pretrained:
    model: Any
    tokenizer: Any
    start: int
    window: int
    boundaries: Tensor

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Pretrained":
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            _check_causal(json.loads((folder / "config.json").read_bytes()))
            if not any(folder.glob("*.safetensors")):
                raise InputError("it has no safetensors weights; other formats can run code, and are not read")
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True, **safely)
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True, **safely
            )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"it cannot be loaded: {str(error).partition(chr(10))[0]}") from error
        model, report = loaded
        if report["missing_keys"]:
            raise InputError(f"its weights lack {min(report['missing_keys'])}, which would be left random")
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if start is None or not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError("it needs a tokenizer in `tokenizer.json`, with a start or an end token")
        _speed_up(model)
        if model.config.model_type == "gpt_neox":
            _steady(model)
        window = min(getattr(model.config, "max_position_embeddings", 0) or MAX_WINDOW, MAX_WINDOW)
        boundaries = _boundaries(tokenizer, len(model.get_output_embeddings().weight))
        return cls(model.to(device), tokenizer, start, window, boundaries.to(device))

    @property
    def types(self) -> int:
        return len(self.boundaries)

    @property
    def batch_nodes(self) -> int:
        """Attention over a tree takes time with the square of its nodes."""
        return (384 if self._reads_trees else 128) * (1 if self.boundaries.is_cpu else 4)

    @property
    def _reads_trees(self) -> bool:
        return self.model.config.model_type in TREE_READERS

    def encode(self, texts: Sequence[Sequence[str]]) -> Words:
        texts = [list(map(as_typed, text)) for text in texts]
        encodings = self.tokenizer.backend_tokenizer.encode_batch(list(map(" ".join, texts)), add_special_tokens=False)
        return Words.of(chain.from_iterable(map(self._words, texts, encodings)))

    def _words(self, words: list[str], encoding: Any) -> Iterator[Word]:
        # A word reaches from the space before it to its own last character.
        ends = list(accumulate((len(word) + 1 for word in words), initial=-1))[1:]
        spans: list[list[tuple[int, int]]] = [[] for _ in words]
        for token, (start, stop) in zip(encoding.ids, encoding.offsets, strict=True):
            index = min(bisect_right(ends, start), len(words) - 1)
            if stop > ends[index] + 1:
                raise InputError(f"one of the model's tokens spans {words[index]!r} and the next word")
            spans[index].append((token, start))
        unknown = self.tokenizer.unk_token_id
        for word, end, own in zip(words, ends, spans, strict=True):
            tokens = [token for token, _ in own]
            trailing = _TRAILING_PUNCTUATION.search(word)
            punctuation = sum(start >= end - len(trailing[0]) for _, start in own) if trailing else 0
            yield ([], 0) if unknown in tokens else (tokens, punctuation)

    def spell(self, token: int) -> str:
        return str(self.tokenizer.decode([token]))

    def features(self, tree: Tree) -> Tensor:
        def tensor(array: Any) -> Tensor:
            return on_device(array, self.boundaries.device)

        if not self._reads_trees:
            logits: Tensor = self.model(tensor(tree.tokens[tree.paths]), use_cache=False).logits
            return logits.flatten(0, 1)[tensor(tree.places)]
        branches = len(tree.tokens) > len(tree.levels)
        mask = torch.where(tensor(tree.ancestry()), 0, -torch.inf)[None, None] if branches else None
        states: Tensor = self.model.base_model(
            tensor(tree.tokens)[None], attention_mask=mask, position_ids=tensor(tree.depths)[None], use_cache=False
        ).last_hidden_state
        return states[0]

    def logits(self, features: Tensor) -> Tensor:
        return self.model.get_output_embeddings()(features) if self._reads_trees else features


def _check_causal(config: dict[str, Any]) -> None:
    kind = config.get("model_type")
    if kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.get("is_decoder"):
        raise InputError(
            "it is a masked model, which also sees the words that follow. Surprisal needs a causal one, such as GPT-2"
        )
    if kind not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or config.get("is_encoder_decoder"):
        raise InputError(f"its type, {kind}, is not a causal language model that transformers itself has the code for")


def _boundaries(tokenizer: Any, types: int) -> Tensor:
    # A token is decoded after another, since some tokenizers drop the space at the start of a text.
    backend = tokenizer.backend_tokenizer
    before = backend.encode("a", add_special_tokens=False).ids
    texts = backend.decode_batch([[*before, token] for token in range(min(types, len(tokenizer)))])
    skipped = len(backend.decode(before))
    firsts = [text[skipped : skipped + 1] for text in texts]
    kinds = {first: (first == " ", False, bool(re.fullmatch(r"[^\w\s\ufffd]", first))) for first in set(firsts)}
    boundaries = torch.zeros(types, 3)
    boundaries[: len(firsts)] = torch.tensor([kinds[first] for first in firsts])
    if tokenizer.eos_token_id is not None:
        boundaries[tokenizer.eos_token_id, 1] = 1
    return boundaries


class _Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs.flatten(0, -2), self.weight, self.bias).view(*inputs.shape[:-1], -1)


def _speed_up(model: nn.Module) -> None:
    """Swaps layers for faster ones that compute the same."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, _Linear(layer.weight, layer.bias))
            elif type(layer) is Conv1D:
                setattr(parent, name, _Linear(nn.Parameter(layer.weight.detach().T.contiguous()), layer.bias))
            elif type(layer) is NewGELUActivation:
                setattr(parent, name, nn.GELU("tanh"))


def _steady(model: Any) -> None:
    """Pythia's attention scores pass a million and its logits a thousand, where float32 loses the third decimal."""
    transformers.AttentionInterface.register("in_float64", _attention_in_float64)
    model.config._attn_implementation = "in_float64"
    if not model.config.tie_word_embeddings:
        weight = model.get_output_embeddings().weight.detach()
        weight -= weight.mean(0)  # The softmax ignores what all logits share.


def _attention_in_float64(
    module: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    inputs = (tensor if tensor is None else tensor.double() for tensor in (queries, keys, values, mask))
    attended = functional.scaled_dot_product_attention(*inputs, is_causal=mask is None, scale=scaling)  # type: ignore[arg-type,misc]
    return attended.float().transpose(1, 2), None
