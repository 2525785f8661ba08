"""Mixed models, curves and tests."""
