"""From scores to log-likelihoods and detection ratios."""
