"""Paper B's discriminative feature transform, x = o + M·h."""
