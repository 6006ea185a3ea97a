"""Whole jobs: each joins file formats to the mathematics."""
