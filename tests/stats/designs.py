"""Seeded, simulated reading data."""

import numpy as np
import pandas as pd

from gardenpath.inputs.formula import parse_formula
from gardenpath.stats.design import build_design
from gardenpath.stats.variables import Variables


def simulated(seed, subjects=18, items=24, slope_spread=0.5):
    """Unbalanced: some subjects and items lose most of their rows."""
    random = np.random.RandomState(seed)
    subject, item = (grid.ravel() for grid in np.indices((subjects, items)))
    size = len(subject)
    rows = pd.DataFrame(
        {
            "subject": subject + 1,
            "item": [f"i{number}" for number in item],
            "lab": subject % 6,
            "block": random.randint(4, size=size),
            "x": random.normal(size=size),
            "z": random.lognormal(size=size),
            "form": random.choice(["active", "cleft", "passive"], size),
            "late": random.rand(size) < 0.4,
        }
    )
    level = random.normal(size=subjects)
    slope = 0.4 + slope_spread * (0.5 * level + random.normal(size=subjects))
    by_item = random.normal(0, 0.7, items)[item] + slope_spread * random.normal(size=items)[item] * rows["z"] / 3
    nested = random.normal(0, 0.6, (subjects, 4))[subject, rows["block"]] + random.normal(0, 1.5, 6)[rows["lab"]]
    rows["y"] = 12 + level[subject] + slope[subject] * rows["x"] + by_item + nested + random.normal(size=size)
    rows["y"] += 0.3 * (rows["form"] == "cleft")
    kept = random.rand(size) < random.uniform(0.3, 1, subjects)[subject] * random.uniform(0.6, 1, items)[item]
    return rows[kept].reset_index(drop=True)


def design_of(rows, text):
    formula = parse_formula(text)
    return build_design(formula, Variables(rows, [formula]))
