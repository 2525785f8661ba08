"""Prime, score, reset."""
