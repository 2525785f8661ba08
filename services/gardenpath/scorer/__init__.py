"""Word surprisal."""
