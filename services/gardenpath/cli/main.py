"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import gardenpath
from gardenpath.errors import GardenpathError
from gardenpath.shutdown import skip_last_collection

app = typer.Typer(
    help="Test language models against people.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Table = Annotated[str, Argument(help="CSV, TSV, Excel or Parquet.")]
Formula = Annotated[str, Option(help="In lme4's notation.")]
Model = Annotated[str, Option(help="A Hugging Face name, a model folder, or a checkpoint's name or file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
SpaceCorrection = Annotated[bool, Option(help="Count the end of a word in its probability.")]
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
def init(study: Annotated[Path, Argument(help="The file to write.")] = Path("study.yaml")) -> None:
    """Write a commented study file to start from."""
    print(gardenpath.init(study))


@app.command()
def run(
    study: Annotated[Path, Argument(help="The study file.")],
    out: Annotated[Path | None, Option(help="The folder for the report; out/NAME if left out.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the study and list what remains.")] = False,
    detach: Annotated[bool, Option("--detach", help="Leave it running on the server. Run again to attach.")] = False,
) -> None:
    """Run a study, or what is left of it."""
    from gardenpath.cli.output import print_tsv

    if dry_run:
        print_tsv([gardenpath.plan(study)])
    elif detach:
        print(gardenpath.detach(study))
    else:
        print(gardenpath.run(study, out))


@app.command()
def train(
    corpus: Annotated[list[str], Argument(help="Text files or data sets.")],
    architecture: Annotated[str, Option(help="gru, lstm, srn or transformer.")],
    stimuli: Annotated[Path | None, Option(help="Sentences whose words join the vocabulary.")] = None,
    seeds: Annotated[int | None, Option(help="How many networks to train; 1 if left out.")] = None,
    sentences: Annotated[str | None, Option(help="How many sentences to train on; all if left out.")] = None,
    batch: Annotated[int | None, Option(help="Sentences in a step; 100 if left out.")] = None,
    precision: Annotated[str | None, Option(help="float32 or bfloat16.")] = None,
    name: Annotated[str | None, Option(help="The first part of the checkpoints' names.")] = None,
) -> None:
    """Train networks, and print their checkpoints' names."""
    chosen = {"seeds": seeds, "sentences": sentences, "batch": batch, "precision": precision}
    print(*gardenpath.train(corpus, architecture, stimuli=stimuli or (), name=name, **chosen)["name"], sep="\n")


@app.command()
def score(
    file: Annotated[Path, Argument(help="One sentence a line (- for standard input), or a table.")],
    model: Model,
    column: Annotated[str | None, Option(help="The table's column of text: sentence, or with --group word.")] = None,
    group: Annotated[list[str] | None, Option(help="For one word a row: a column that says which text.")] = None,
    position: Annotated[str | None, Option(help="With --group: the column that numbers the words.")] = None,
    regions: Annotated[str | None, Option(help="A mark between regions, such as |. Prints their sums.")] = None,
    context: Annotated[str, Option(help="Text that precedes every sentence, and is not scored.")] = "",
    context_column: Annotated[str | None, Option(help="The table's column of such text.")] = None,
    unit: Literal["nats", "bits"] = "nats",
    space_correction: SpaceCorrection = True,
    leading_space: Annotated[bool, Option("--leading-space", help="Put a space before the first word.")] = False,
    punctuation: Annotated[bool, Option(help="Count trailing punctuation as part of its word.")] = True,
    least_context: Annotated[int | None, Option(help="Tokens of context past the window; half if left out.")] = None,
    entropy: Annotated[bool, Option("--entropy", help="Add the token's entropy, its reduction and rank.")] = False,
    top: Annotated[int, Option(help="Add this many of the likeliest tokens.")] = 0,
) -> None:
    """Print each word's surprisal."""
    options = {name: value for name, value in locals().items() if name not in ("file", "model") and value is not None}
    from gardenpath.cli.output import print_tsv

    print_tsv(gardenpath.score_in_parts(file, model, **options))


@app.command()
def prime(
    items: Annotated[str, Argument(help="A table with item, condition, sentence, critical and perhaps language.")],
    model: Model,
    rate: Annotated[float | None, Option(help="The learning rate; 0.2 if left out.")] = None,
    loss: Annotated[str | None, Option(help="mean or sum; mean if left out.")] = None,
    clip: Annotated[float | None, Option(help="The largest norm of a gradient.")] = None,
    space_correction: SpaceCorrection = True,
) -> None:
    """Print each critical word's surprisal after each prime."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.prime(items, model, rate=rate, loss=loss, clip=clip, space_correction=space_correction)])


@app.command()
def suite(
    suites: Annotated[list[Path], Argument(help="SyntaxGym's JSON files.")],
    model: Model,
    space_correction: SpaceCorrection = True,
) -> None:
    """Print a model's accuracy on syntactic test suites."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.suite(suites, model, space_correction=space_correction)])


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
    """List your sweeps and detached studies, and how far each has come."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.status()])


@app.command()
def cancel(sweep: Annotated[str, Argument(help="Its name or id, as status prints them.")]) -> None:
    """Stop a sweep or a detached study. Running it again carries on."""
    from gardenpath.cli.output import print_tsv

    print_tsv([gardenpath.cancel(sweep)])


@app.command()
def rm(name: Annotated[str, Argument(help="A name, or its first parts, such as a study's name.")]) -> None:
    """Remove your names for checkpoints and tables, and print them."""
    print(*gardenpath.rm(name)["name"], sep="\n")


@app.command()
def serve(
    services: Annotated[list[str] | None, Argument(help="trainer, scorer, priming or stats; all if left out.")] = None,
    listen: Annotated[str, Option(help="HOST:PORT. Port 0 takes any free one.")] = "127.0.0.1:50051",
    http: Annotated[str | None, Option(help="HOST:PORT for the scorer's JSON call and page.")] = None,
    metrics: Annotated[str | None, Option(help="HOST:PORT for Prometheus.")] = None,
) -> None:
    """Run a server until it is told to stop. Prints its addresses once it is ready."""
    from gardenpath.cli.serve import serve_until_stopped

    serve_until_stopped(services, listen, http, metrics)


@app.command()
def gc(dry_run: Annotated[bool, Option("--dry-run/--delete", help="Only list, or delete too.")] = True) -> None:
    """For a store's operator: list or delete what no name points at. Stop all services and jobs first."""
    from gardenpath.store.garbage import garbage
    from gardenpath.store.store import Store

    objects = Store(os.environ).objects
    for key in (keys := garbage(objects)):
        print(key)
        if not dry_run:
            objects.delete(key)
    print(f"{len(keys):,} objects {'would go with --delete' if dry_run else 'deleted'}.", file=sys.stderr)


def main() -> None:
    skip_last_collection()
    # gRPC's own log repeats, in its terms, what the errors below say in the user's.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app(prog_name="gardenpath")
    except GardenpathError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or 'cannot write'}: {error.strerror or error}")
