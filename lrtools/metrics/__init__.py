"""Error rates and costs."""
