"""Training and using the feature transforms of paper B."""
