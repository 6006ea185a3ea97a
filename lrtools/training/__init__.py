"""`lrtools train`: it plans the work, and then drives the stages from a corpus to a model."""
