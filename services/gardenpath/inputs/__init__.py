"""Users' files and formulas, and named data sets."""
