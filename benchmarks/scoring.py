"""GPT-2 beside minicons, and under load: `pip install minicons; python -m benchmarks.scoring`.

Ours is timed through gRPC, with the model loaded. minicons gets its best batch size, and sorted input.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, alone, heading, row, timed
from gardenpath.inputs.suite import read_suite
from gardenpath.rpc.client import connect
from gardenpath.v1.scorer_pb2 import ScoreRequest, Scoring
from tests.support import server_process

MODEL = "openai-community/gpt2"


def texts():
    words = pd.read_csv(DATA / "frank2015/data_EEG.csv", sep="\t", keep_default_na=False).drop_duplicates("item")
    eeg = words.sort_values("item").groupby("sent_nr")["word"].agg(" ".join).tolist()
    items = [item for path in sorted(DATA.glob("syntaxgym/*.json")) for item in read_suite(path).items]
    suites = [" ".join(filter(None, regions.values())) for item in items for regions in item.values()]
    # minicons cannot go past the window, so the story is in parts that fit it.
    return {"EEG sentences": eeg, "SyntaxGym": suites, "A story in 3 parts": [" ".join(eeg[i::3]) for i in range(3)]}


def theirs(jobs):
    from minicons.scorer import IncrementalLMScorer

    scorer, results = IncrementalLMScorer(MODEL, "cpu"), {}

    def run(sentences, size, correction=True):
        ordered = sorted(sentences, key=len)
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        options = {"surprisal": True, "bos_token": True, "bow_correction": correction}
        scored = [tokens for batch in batches for tokens in scorer.token_score(batch, **options)]
        return dict(zip(ordered, (sum(value for _, value in tokens) for tokens in scored), strict=True))

    for name, sentences in jobs.items():
        sample = sentences[:: 1 + len(sentences) // 250]
        sizes = (1, 3) if len(sentences) < 8 else (8, 16, 32, 64)
        size = min(sizes, key={size: timed(partial(run, sample, size))[0] for size in sizes}.get)
        plain = run(sentences[:2], 1, correction=False)
        results[name] = size, timed(partial(run, sentences, size), 2)[0], plain
    return results


def under_load(scorer, sentences, clients):
    def call(sentence):
        start = time.perf_counter()
        scorer.Score(ScoreRequest(model=MODEL, sentences=[sentence]))
        return time.perf_counter() - start

    with ThreadPoolExecutor(clients) as pool:
        seconds, latencies = timed(lambda: list(pool.map(call, sentences)))
    return len(sentences) / seconds, *np.percentile(latencies, [50, 99])


def main():
    jobs = texts()
    peer = alone(theirs, jobs)
    with (
        server_process("scorer", environment={"GARDENPATH_MODELS": MODEL}, quiet=True) as (address, _),
        connect({"GARDENPATH_ENDPOINT": address}) as services,
    ):
        heading("Text", "Words", "Ours (s)", "minicons (s)", "Its batch", "Ratio")
        offline = {}
        for name, sentences in jobs.items():
            size, their_seconds, plain = peer[name]
            request = ScoreRequest(model=MODEL, sentences=plain, scoring=Scoring(space_correction=False))
            sums = [sum(sentence.surprisal) for sentence in services.scorer.Score(request).sentences]
            np.testing.assert_allclose(sums, list(plain.values()), rtol=1e-4)
            request = ScoreRequest(model=MODEL, sentences=sentences)
            seconds = timed(partial(services.scorer.Score, request), 2)[0]
            offline[name] = len(sentences) / seconds
            words = sum(len(sentence.split()) for sentence in sentences)
            row(name, f"{words:,}", f"{seconds:.2f}", f"{their_seconds:.2f}", size, f"{their_seconds / seconds:.1f}")
        print()
        heading("Clients", "Sentences a second", "Of offline", "Median (ms)", "99th percentile (ms)")
        for clients, repeats in ((1, 1), (32, 5)):
            rate, median, worst = under_load(services.scorer, jobs["EEG sentences"] * repeats, clients)
            row(
                clients,
                f"{rate:.0f}",
                f"{rate / offline['EEG sentences']:.0%}",
                f"{1000 * median:.0f}",
                f"{1000 * worst:.0f}",
            )


if __name__ == "__main__":
    main()
