"""Writes a study's folder."""

import base64
import re
from dataclasses import dataclass
from datetime import date
from importlib import metadata
from io import BytesIO
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd

from gardenpath import settings
from gardenpath.inputs.datasets import credit
from gardenpath.inputs.formula import is_surprisal
from gardenpath.report.figures import STYLE, Drawing, learning_curves, measure_figures, palette
from gardenpath.report.findings import all_findings, p_text
from gardenpath.report.priming_figures import priming_figures
from gardenpath.report.tables import joined_table, study_tables, write_csv
from gardenpath.store.folder import replacing
from gardenpath.study.runner import StudyResult


@dataclass(frozen=True)
class Picture:
    caption: str
    png: str


def write_report(result: StudyResult, out: Path) -> Path:
    study = result.file.study
    folder = _Folder(out, study.simulated)
    colours = palette(result.models)
    measures = []
    with matplotlib.rc_context(STYLE):
        for measure, slug in zip(result.measures, _slugs([measure.name for measure in study.measures]), strict=True):
            folder.table(f"data-{slug}", joined_table(result, measure))
            pictures = [folder.figure(drawing, f"{slug}-") for drawing in measure_figures(measure, colours)]
            measures.append({"result": measure, "pictures": pictures})
        learning = folder.figure(learning_curves(result.models, colours), "") if result.corpus else None
        priming = []
        for one, slug in zip(result.priming, _slugs([one.family for one in result.priming]), strict=True):
            pictures = [folder.figure(drawing, f"priming-{slug}-") for drawing in priming_figures(one)]
            priming.append({"result": one, "pictures": pictures})
    for name, table in study_tables(result):
        folder.table(name, table)

    files = [part.file for parts in (study.corpus.sources, study.measures, study.surprisal) for part in parts]
    files += [contrast.items for contrast in (*study.contrasts, study.priming.contrast)]
    page = (
        _templates()
        .get_template("report.html")
        .render(
            result=result,
            study=study,
            measures=measures,
            priming=priming,
            findings_by_heading=list(all_findings(result)),
            learning=learning,
            checkpoints=[model.checkpoint for model in result.models if model.checkpoint],
            credits={file: credit(file) for file in files if credit(file)},
            version=metadata.version("gardenpath"),
            today=date.today(),
        )
    )
    with replacing(out / "report.html") as file:
        file.write(page.encode())
    return out / "report.html"


@dataclass(frozen=True)
class _Folder:
    """Marks all that is written for a simulated study as simulated."""

    path: Path
    simulated: bool

    def table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(table.assign(simulated=True) if self.simulated else table, self.path / f"{name}.csv")

    def figure(self, drawing: Drawing, prefix: str) -> Picture:
        if self.simulated:
            drawing.figure.suptitle("Simulated data", x=0.99, ha="right", color="#8a5a00", fontsize=9)
        for kind in ("pdf", "png"):
            buffer = BytesIO()
            drawing.figure.savefig(buffer, format=kind, dpi=200)
            with replacing(self.path / "figures" / f"{prefix}{drawing.name}.{kind}") as file:
                file.write(buffer.getvalue())
        return Picture(drawing.caption, base64.b64encode(buffer.getvalue()).decode())


def _slugs(names: list[str]) -> list[str]:
    slugs = [re.sub(r"\W+", "-", name.lower())[:40].strip("-") for name in names]
    distinct = all(slugs) and len(set(slugs)) == len(slugs)
    return slugs if distinct else [f"{number}{slug}" for number, slug in enumerate(slugs, start=1)]


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("gardenpath.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,}".format, "p": p_text, "resolved": settings.resolved}
    templates.tests["surprisal"] = is_surprisal
    return templates
