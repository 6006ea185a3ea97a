"""From samples to frames of cepstra and shifted deltas."""
