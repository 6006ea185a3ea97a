"""The diagonal Gaussian mixture: posteriors, statistics and EM."""
