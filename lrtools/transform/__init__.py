"""The discriminative feature transform of Alberti and Bacchiani (2011), x = o + M·h."""
