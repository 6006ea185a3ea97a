"""Labelled corpora in the layouts that people have, and how to divide them fairly."""
