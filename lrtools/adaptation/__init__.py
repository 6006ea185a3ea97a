"""Fitting a finished model to a few more clips, without its training audio."""
