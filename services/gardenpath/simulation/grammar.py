"""A small grammar, in English and Dutch, in which the true surprisal of every word is known."""

import math
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Lexicon:
    the: str
    conjunction: str
    nouns: list[str]
    verbs: list[str]
    adjectives: list[str]
    prepositions: list[str]


ENGLISH = Lexicon(
    "the",
    "and",
    "king queen farmer doctor teacher baker sailor painter judge nurse soldier singer dog cat fox bear".split(),
    "sees helps follows greets calls warns finds hears thanks visits".split(),
    "old young tall tired clever friendly".split(),
    "near behind beside without".split(),
)
DUTCH = Lexicon(
    "de",
    "en",
    "koning koningin boer dokter leraar bakker zeeman schilder rechter zuster soldaat zanger hond kat vos beer".split(),
    "ziet helpt volgt groet roept waarschuwt vindt hoort bedankt bezoekt".split(),
    "oude jonge lange moede slimme aardige".split(),
    "bij achter naast zonder".split(),
)
LEXICONS = {"en": ENGLISH, "nl": DUTCH}


class Sentence:
    """A random sentence. Each choice decides exactly one token, so its probability is that token's."""

    def __init__(self, lexicon: Lexicon, chance: random.Random) -> None:
        self.words: list[str] = []
        self.surprisal: list[float] = []
        self._lexicon, self._chance, self._topic = lexicon, chance, 0
        self._clause()
        while (link := self._link()) != ".":
            if link == ",":
                self._choose({lexicon.conjunction: 1})
                self._clause()
            else:
                self._noun_phrase()
            # Without a comma, "and the queen" is now and then the subject of a new clause: the garden path.
            if link == lexicon.conjunction and self._choose({".": 0.85} | self._ranked(lexicon.verbs, 0.15)) != ".":
                self._noun_phrase()
                self._choose({".": 1})
            if self.words[-1].endswith("."):
                break
        self.words[0] = self.words[0].capitalize()

    def __str__(self) -> str:
        return " ".join(self.words)

    def _link(self) -> str:
        lexicon = self._lexicon
        return self._choose(
            {".": 0.35, ",": 0.12, lexicon.conjunction: 0.28} | self._ranked(lexicon.prepositions, 0.25)
        )

    def _clause(self) -> None:
        self._noun_phrase()
        self._content(self._ranked(self._lexicon.verbs, 1))
        self._noun_phrase()

    def _noun_phrase(self) -> None:
        lexicon = self._lexicon
        self._choose({lexicon.the: 1})
        if (
            self._content(self._ranked(lexicon.nouns, 0.75) | self._ranked(lexicon.adjectives, 0.25))
            not in lexicon.nouns
        ):
            self._content(self._ranked(lexicon.nouns, 1))

    def _ranked(self, words: list[str], share: float) -> dict[str, float]:
        """Zipf's law, in an order that the last content word sets, so that context matters beyond frequency."""
        weights = [(1 + (rank + self._topic) % len(words)) ** -1.5 for rank in range(len(words))]
        return {word: share * weight / sum(weights) for word, weight in zip(words, weights, strict=True)}

    def _content(self, options: dict[str, float]) -> str:
        word = self._choose(options)
        self._topic = 3 * list(options).index(word) + len(word)
        return word

    def _choose(self, options: dict[str, float]) -> str:
        (token,) = self._chance.choices(list(options), list(options.values()))
        if token.isalpha():
            self.words.append("")
            self.surprisal.append(0)
        self.words[-1] += token
        self.surprisal[-1] -= math.log(options[token])
        return token
