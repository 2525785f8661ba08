"""The scorer for those without gRPC: JSON over HTTP, and a page."""
