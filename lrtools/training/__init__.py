"""`lrtools train`: from a corpus to a calibrated model."""
