"""From vectors to a score for each language."""
