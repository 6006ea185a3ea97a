"""Measuring scores or a model against the true languages."""
