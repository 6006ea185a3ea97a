"""Training linear classifiers on any rows of one matrix of vectors, as cross-validation needs."""

import logging
from functools import cached_property

import numpy as np

from lrtools.runtime.memory import fits_in_memory, require_memory
from lrtools.scores import svm
from lrtools.scores.gaussian import fit_gaussians
from lrtools.scores.linear import LinearClassifier, centre
from lrtools.settings.classifier import GaussianSettings, SvmSettings

log = logging.getLogger(__name__)

MANY_VECTORS = 4000
VECTORS_A_DIMENSION = 4

ClassifierSettings = SvmSettings | GaussianSettings


def _memory_needs(count: int, dimension: int, settings: ClassifierSettings) -> dict[str, int]:
    gram_copies = 4 if isinstance(settings, SvmSettings) and settings.nap else 1
    return {
        "gram": 4 * count * dimension + gram_copies * 8 * count**2,
        "liblinear": 24 * count * dimension,
        "gaussian": 12 * count * dimension + 24 * min(count, dimension) ** 2,
    }


def choose_solver(count: int, dimension: int, settings: ClassifierSettings) -> str:
    """The solver for so many vectors; refuses a job that memory cannot hold."""
    needs = _memory_needs(count, dimension, settings)
    if isinstance(settings, GaussianSettings):
        choices = ["gaussian"]
    elif settings.nap or settings.solver != "auto":
        choices = ["gram" if settings.nap else settings.solver]
    elif count >= max(MANY_VECTORS, VECTORS_A_DIMENSION * dimension):
        choices = ["liblinear", "gram"]
    else:
        choices = ["gram", "liblinear"]
    least = min(needs[solver] for solver in choices)
    require_memory(least, f"{count} vectors of {dimension} values")
    return next(solver for solver in choices if fits_in_memory(needs[solver]))


class ClassifierTrainer:
    """Takes the vectors over, and centres and scales them in place."""

    def __init__(
        self,
        vectors: np.ndarray,
        languages: tuple[str, ...],
        labels: np.ndarray,
        settings: ClassifierSettings,
    ) -> None:
        self.vectors = vectors
        self.languages = languages
        self.labels = labels
        self.settings = settings
        self.solver = choose_solver(len(vectors), vectors.shape[1], settings)
        self._mean, self._unit = centre(vectors), np.float32(1)
        if isinstance(settings, SvmSettings):
            if settings.standardise:
                deviations = np.sqrt(np.einsum("ud,ud->d", vectors, vectors) / len(vectors))
                self._unit = np.maximum(deviations, 1e-4 * deviations.max() + 1e-30)
                vectors /= self._unit
            self.cost = settings.cost or settings.relative_cost * svm.default_cost(vectors)

    @cached_property
    def _gram(self) -> np.ndarray:
        svm.load_solver_meanwhile()
        return svm.gram_matrix(self.vectors)

    def _turn_to_gram(self, settings: SvmSettings) -> bool:
        """For when LIBLINEAR gives up, as it does at a high cost."""
        need = _memory_needs(len(self.vectors), self.vectors.shape[1], settings)["gram"]
        if settings.solver == "auto" and fits_in_memory(need):
            log.info("LIBLINEAR did not converge, so the gram solver takes over")
            self.solver = "gram"
        else:
            log.warning("LIBLINEAR did not converge; lower the cost, or use --solver gram")
        return self.solver == "gram"

    def _solve(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        settings, labels, num_languages = self.settings, self.labels[rows], len(self.languages)
        if isinstance(settings, GaussianSettings):
            return fit_gaussians(self.vectors[rows], labels, num_languages, settings.shrinkage)
        targets = labels == np.arange(num_languages)[:, None]
        if self.solver == "liblinear":
            weights, biases, converged = svm.solve_with_liblinear(
                self.vectors[rows], targets, self.cost, settings.seed
            )
            if converged or not self._turn_to_gram(settings):
                return weights, biases
        gram = self._gram if isinstance(rows, slice) else self._gram[np.ix_(rows, rows)]
        coefficients = np.zeros((len(targets), len(self.vectors)), np.float32)
        if settings.nap:
            solution = svm.solve_duals_without_nuisance(gram, targets, self.cost, settings.nap)
        else:
            solution = svm.solve_duals(gram, targets, self.cost)
        coefficients[:, rows], biases = solution
        return coefficients @ self.vectors, biases  # Paper B eq 6

    def fit(self, rows: np.ndarray | slice = slice(None)) -> LinearClassifier:
        """A classifier for vectors as they were given."""
        weights, biases = self._solve(rows)
        weights = (weights / self._unit).astype(np.float32)
        biases = biases - weights @ self._mean.astype(np.float64)
        return LinearClassifier(self.languages, weights, biases)

    def held_out_scores(self, folds: np.ndarray) -> np.ndarray:
        """Each vector's scores from a classifier that saw none of its fold."""
        scores = np.zeros((len(folds), len(self.languages)))
        for fold in np.unique(folds):
            unseen = folds == fold
            weights, biases = self._solve(np.flatnonzero(~unseen))
            scores[unseen] = self.vectors[unseen] @ weights.astype(np.float32).T + biases
        return scores
