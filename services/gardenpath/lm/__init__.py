"""Language models: tokens, architectures and checkpoints."""
