"""Every command timed as a whole process beside its peer. Run `python -m benchmarks --help`."""
