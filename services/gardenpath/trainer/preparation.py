"""Turns text into a corpus. The text is read once, and its tokens wait on disk for the vocabulary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gardenpath.errors import InputError
from gardenpath.lm.sentences import Integers, Sentences, offsets_of, ranges
from gardenpath.lm.tokens import BOUNDARIES, Vocabulary, is_word, tokenize
from gardenpath.trainer.corpus import EncodedCorpus, shuffled
from gardenpath.trainer.markup import NO_WORD
from gardenpath.v1.trainer_pb2 import Corpus, PreparedCorpus

type Mask = NDArray[np.bool_]
_NEWLINE = 0
_SENTENCES_AT_ONCE = 200_000


class Preparation:
    """Call `add` with each block of text, then `finish`."""

    def __init__(self, rules: Corpus, stimuli: Sequence[str], spool: IO[bytes]) -> None:
        self._rules = rules
        self._spool = spool
        # Every distinct token gets a provisional id on first sight.
        self._ids: defaultdict[str, int] = defaultdict(count(_NEWLINE + 1).__next__, {"\n": _NEWLINE})
        self._stimuli = self._encode("".join(" ".join(sentence.split()) + "\n" for sentence in stimuli))
        self._lengths: list[Integers] = []
        self._languages: list[str] = []
        self._summary = PreparedCorpus()

    def add(self, lines: str, language: str) -> None:
        sentences = self._encode(lines)
        self._spool.write(sentences.tokens.tobytes())
        self._lengths.append(np.diff(sentences.offsets).astype(np.int32))
        self._languages.append(language)

    def finish(self) -> tuple[EncodedCorpus, PreparedCorpus]:
        """Applies the rules, and counts what each one drops."""
        if not sum(map(len, self._lengths)):
            raise InputError("the corpus has no text")
        names, codes = np.unique(self._languages, return_inverse=True)
        language = np.repeat(codes.astype(np.int16), list(map(len, self._lengths)))
        lengths = np.concatenate(self._lengths)
        offsets = offsets_of(lengths)
        kept = np.ones(len(lengths), bool)
        self._summary.sentences_read = len(kept)

        too_long, is_stimulus, hashes = self._examine(offsets)
        if self._rules.drop_repeats:
            self._drop(kept, ~_chosen(np.unique(hashes, return_index=True)[1], len(kept)), "repeats")
        vocabulary, final_ids = self._choose_vocabulary(offsets, kept, language)
        if NO_WORD in self._ids:
            marked = [_sums(part.tokens == self._ids[NO_WORD], part) > 0 for _, part in self._spooled(offsets)]
            self._drop(kept, np.concatenate(marked), "a tag such as <unk>, or a lost character")
        unknown = [_sums(final_ids[part.tokens] < 0, part) > 0 for _, part in self._spooled(offsets)]
        self._drop(kept, np.concatenate(unknown), "a word outside the vocabulary")
        self._drop(kept, too_long, f"more than {self._rules.max_words} words")
        self._drop(kept, is_stimulus, "stimulus sentences")
        training, held_out = self._split(kept, language, names.tolist())

        tokens = np.empty(lengths[kept].sum(dtype=np.int64), np.min_scalar_type(len(vocabulary)))
        counts, filled = np.zeros(len(vocabulary), np.int64), 0
        for span, part in self._spooled(offsets):
            ids = final_ids[part.tokens]
            chosen = ids[np.repeat(kept[span], lengths[span])]
            tokens[filled : filled + len(chosen)] = chosen
            filled += len(chosen)
            counts += np.bincount(ids[np.repeat(training[span], lengths[span])], minlength=len(counts))
        self._summary.sentences, self._summary.tokens = int(training.sum()), int(counts.sum())
        self._summary.types = len(vocabulary)
        for token in np.unique(final_ids[self._stimuli.tokens]):
            self._summary.stimulus_counts[vocabulary.tokens[token]] = counts[token]

        sentences = Sentences(tokens, offsets_of(lengths[kept]))
        held_out_indices: dict[str, Integers] = {name: np.flatnonzero(mask[kept]) for name, mask in held_out.items()}
        return EncodedCorpus(vocabulary, sentences, np.flatnonzero(training[kept]), held_out_indices), self._summary

    def _encode(self, lines: str) -> Sentences:
        # Words repeat, and looking one up is much faster than splitting it into tokens.
        text = pa.array(["\n " + lines.replace("\n", " \n ")])
        encoded = pc.split_pattern(text, " ").flatten().dictionary_encode()
        words, distinct = encoded.indices.to_numpy()[1:], encoded.dictionary.to_pylist()
        # The newline itself, and then each distinct word with a newline after it.
        spelled = np.fromiter(map(self._ids.__getitem__, tokenize("\n".join([*distinct, ""]))), np.int32)
        stops = np.flatnonzero(spelled == _NEWLINE)[1:]
        starts = np.concatenate([[0], stops[:-1] + 1])
        ids = spelled[ranges(starts[words], (stops - starts)[words])]
        ends = np.flatnonzero(ids == _NEWLINE)
        # Empty lines repeat an offset.
        return Sentences(ids[ids != _NEWLINE], np.unique(np.concatenate([[0], ends - np.arange(len(ends))])))

    def _spooled(self, offsets: Integers) -> Iterator[tuple[slice, Sentences]]:
        self._spool.seek(0)
        for start in range(0, len(offsets) - 1, _SENTENCES_AT_ONCE):
            span = slice(start, start + _SENTENCES_AT_ONCE)
            within = offsets[start : span.stop + 1] - offsets[start]
            yield span, Sentences(np.frombuffer(self._spool.read(4 * int(within[-1])), np.int32), within)

    def _examine(self, offsets: Integers) -> tuple[Mask, Mask, NDArray[np.uint64]]:
        """Which sentences are too long, which are stimuli but for punctuation, and a hash of each."""
        word = np.fromiter(map(is_word, self._ids), bool)
        stimuli = _hashes(self._stimuli, word[self._stimuli.tokens])
        too_long, is_stimulus, hashes = [], [], []
        for _, part in self._spooled(offsets):
            too_long.append(_sums(word[part.tokens], part) > self._rules.max_words)
            is_stimulus.append(np.isin(_hashes(part, word[part.tokens]), stimuli))
            hashes.append(_hashes(part, np.ones(len(part.tokens), bool)))
        return np.concatenate(too_long), np.concatenate(is_stimulus), np.concatenate(hashes)

    def _choose_vocabulary(self, offsets: Integers, kept: Mask, language: Integers) -> tuple[Vocabulary, Integers]:
        """The vocabulary, and each provisional id's place in it, or -1."""
        sizes = np.bincount(language[kept], minlength=language.max() + 1).clip(1)
        weights = sizes.min() / sizes if self._rules.balance else np.ones(len(sizes))
        counts = np.zeros(len(self._ids))
        for span, part in self._spooled(offsets):
            by_token = np.repeat(kept[span] * weights[language[span]], np.diff(part.offsets))
            counts += np.bincount(part.tokens, by_token, len(counts))
        counts[self._ids.get(NO_WORD, _NEWLINE)] = 0
        # Ties go by spelling, so that the order of the sources does not choose between them.
        tokens = list(self._ids)
        least = np.sort(counts)[-min(self._rules.vocabulary, int(np.count_nonzero(counts)))]
        candidates: list[int] = np.flatnonzero(counts >= least).tolist()
        ranked = sorted(candidates, key=lambda token: (-float(counts[token]), tokens[token]))
        frequent = ranked[: self._rules.vocabulary]
        added = sorted(set(self._stimuli.tokens.tolist()).difference(frequent), key=tokens.__getitem__)
        final_ids = np.full(len(tokens), -1, np.int32)
        final_ids[frequent + added] = len(BOUNDARIES) + np.arange(len(frequent) + len(added))
        return Vocabulary([*BOUNDARIES, *(tokens[token] for token in frequent + added)]), final_ids

    def _split(self, kept: Mask, language: Integers, names: list[str]) -> tuple[Mask, dict[str, Mask]]:
        """Balances the languages, and parts the training sentences from those held out."""
        pools = {name: shuffled(np.flatnonzero(kept & (language == code)), 0) for code, name in enumerate(names)}
        name, smallest = min(pools.items(), key=lambda entry: len(entry[1]))
        if len(smallest) < 10:
            reasons = ", ".join(f"{dropped.rule}: {dropped.sentences:,}" for dropped in self._summary.dropped)
            raise InputError(
                f"the corpus keeps only {len(smallest)} sentences{name and f' in {name}'}, and needs 10. "
                f"It must have one sentence a line, or else `layout: running`. Dropped were {reasons}"
            )
        if self._rules.balance and len(pools) > 1:
            pools = {name: pool[: len(smallest)] for name, pool in pools.items()}
            self._drop(kept, ~_chosen(np.concatenate(list(pools.values())), len(kept)), "balancing the languages")
        training, held_out = kept.copy(), {}
        for name, pool in pools.items():
            size = min(self._rules.held_out, len(pool) // 10)
            held_out[name] = _chosen(pool[:size], len(kept))
            self._summary.sentences_by_language[name] = len(pool) - size
        self._drop(training, np.logical_or.reduce(list(held_out.values())), "held out")
        return training, held_out

    def _drop(self, kept: Mask, unwanted: Mask, rule: str) -> None:
        self._summary.dropped.add(rule=rule, sentences=int((kept & unwanted).sum()))
        kept &= ~unwanted


def _chosen(indices: Integers, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def _sums(by_token: Mask, sentences: Sentences) -> Integers:
    return np.add.reduceat(by_token, sentences.offsets[:-1], dtype=np.int64)


def _hashes(sentences: Sentences, counted: Mask) -> NDArray[np.uint64]:
    """A 64-bit hash of the counted tokens of each sentence, in their order."""
    starts = sentences.offsets[:-1]
    before: Integers = np.cumsum(counted) - counted
    position: Integers = before - np.repeat(before[starts], np.diff(sentences.offsets))
    mixed = (position.astype(np.uint64) << np.uint64(32)) | sentences.tokens.astype(np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return np.add.reduceat(mixed * counted, starts)
