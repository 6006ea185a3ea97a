"""Running arrays of jobs, here or on a cluster, and skipping those that are up to date."""
