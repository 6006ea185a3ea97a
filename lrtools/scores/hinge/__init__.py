"""The solvers of hinge-loss SVMs: many on the same vectors, one language against the rest."""
