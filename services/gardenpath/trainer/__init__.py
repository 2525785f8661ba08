"""Corpus preparation, training and sweeps."""
