"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import gardenpath
from gardenpath.errors import GardenpathError

SHUTDOWN_SECONDS = 10

app = typer.Typer(
    help="Test language models against people.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Table = Annotated[str, Argument(help="CSV, TSV, Excel or Parquet.")]
Formula = Annotated[str, Option(help="In lme4's notation.")]
Model = Annotated[str, Option(help="A checkpoint's name, as ls prints it, or its file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
SumCoding = Annotated[bool, Option("--sum-coding", help="Code categorical predictors with contr.sum.")]
Standardize = Annotated[bool, Option("--standardize", help="z-score numeric predictors.")]


@app.command()
def demo(
    out: Annotated[Path, Option(help="The folder for the report.")] = Path("out/demo"),
    effect: Annotated[float | None, Option(help="The simulated slope per nat, in place of -0.3.")] = None,
) -> None:
    """Run a small study on simulated data, offline."""
    print(gardenpath.demo(out) if effect is None else gardenpath.demo(out, effect=effect))


@app.command()
def run(
    study: Annotated[Path, Argument(help="The study file.")],
    out: Annotated[Path | None, Option(help="The folder for the report; out/NAME if left out.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the study and list what remains.")] = False,
) -> None:
    """Run a study, or what is left of it."""
    from gardenpath.cli.output import print_tsv

    if dry_run:
        print_tsv([gardenpath.plan(study)])
    else:
        print(gardenpath.run(study, out))


@app.command()
def train(
    corpus: Annotated[list[str], Argument(help="Text files with one sentence a line, or data sets.")],
    architecture: Annotated[str, Option(help="gru, lstm, srn or transformer.")],
    stimuli: Annotated[Path | None, Option(help="Sentences whose words join the vocabulary.")] = None,
    seeds: Annotated[int | None, Option(help="How many networks to train; 1 if left out.")] = None,
    sentences: Annotated[str | None, Option(help="How many sentences to train on; all if left out.")] = None,
    batch: Annotated[int | None, Option(help="Sentences in a step; 100 if left out.")] = None,
    precision: Annotated[str | None, Option(help="float32.")] = None,
    name: Annotated[str | None, Option(help="The first part of the checkpoints' names.")] = None,
) -> None:
    """Train networks, and print their checkpoints' names."""
    chosen = {"seeds": seeds, "sentences": sentences, "batch": batch, "precision": precision}
    print(*gardenpath.train(corpus, architecture, stimuli=stimuli or (), name=name, **chosen)["name"], sep="\n")


@app.command()
def score(
    file: Annotated[Path, Argument(help="One sentence a line (- for standard input), or a table.")],
    model: Model,
    column: Annotated[str | None, Option(help="The table's column of sentences.")] = None,
    unit: Literal["nats", "bits"] = "nats",
) -> None:
    """Print each word's surprisal."""
    from gardenpath.api.scoring import score_in_parts
    from gardenpath.cli.output import print_tsv

    print_tsv(score_in_parts(file, model, column=column, unit=unit))


@app.command()
def fit(
    table: Table,
    formula: Formula,
    reml: Annotated[bool, Option("--reml", help="Use REML in place of maximum likelihood.")] = False,
    sum_coding: SumCoding = False,
    standardize: Standardize = False,
    as_json: AsJson = False,
) -> None:
    """Fit a linear mixed-effects model."""
    from gardenpath.cli.output import print_json

    result = gardenpath.fit(table, formula, reml=reml, sum_coding=sum_coding, standardize=standardize)
    print_json(result.to_dict()) if as_json else print(result)


@app.command()
def compare(
    table: Table,
    baseline: Formula,
    formula: Formula,
    sum_coding: SumCoding = False,
    standardize: Standardize = False,
    as_json: AsJson = False,
) -> None:
    """Test a model against a baseline by their likelihood ratio."""
    from gardenpath.cli.output import print_json

    result = gardenpath.compare(table, baseline, formula, sum_coding=sum_coding, standardize=standardize)
    print_json(result.to_dict()) if as_json else print(result)


@app.command()
def ls(prefix: Annotated[str, Argument(help="List only the names that start with this.")] = "") -> None:
    """List your checkpoints and tables."""
    for name in gardenpath.ls(prefix)["name"]:
        print(name)


@app.command()
def get(name: str, out: Annotated[Path | None, Option(help="The file or folder to write to.")] = None) -> None:
    """Save a stored checkpoint or table as a file."""
    print(gardenpath.get(name, out))


@app.command()
def status() -> None:
    """List your sweeps, and how far each has come."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.status()])


@app.command()
def cancel(sweep: Annotated[str, Argument(help="Its name or id, as status prints them.")]) -> None:
    """Stop a sweep. Running it again carries on."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.cancel(sweep)])


@app.command()
def serve(
    services: Annotated[list[str] | None, Argument(help="trainer, scorer or stats; all if left out.")] = None,
    listen: Annotated[str, Option(help="HOST:PORT. Port 0 takes any free one.")] = "127.0.0.1:50051",
) -> None:
    """Run a gRPC server until it is told to stop. Prints its address once it is ready."""
    from gardenpath.rpc.server import SERVICES, serving
    from gardenpath.store.store import Store

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    token = os.environ.get("GARDENPATH_TOKEN", "").strip()
    with serving(services or SERVICES, listen, Store(os.environ), token, SHUTDOWN_SECONDS) as address:
        print(address, flush=True)
        while not stop.wait(0.2):  # Python runs a signal's handler only when this thread wakes.
            pass


def main() -> None:
    # gRPC's own log repeats, in its terms, what the errors below say in the user's.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app(prog_name="gardenpath")
    except GardenpathError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'cannot write'}: {error.strerror or error}")
