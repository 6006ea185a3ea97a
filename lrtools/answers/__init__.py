"""A trained model, from a stream of samples to an answer."""
