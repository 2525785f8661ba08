"""A study on simulated text and simulated readers, which needs no network."""
