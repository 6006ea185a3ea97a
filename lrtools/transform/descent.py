"""One language's training: the exact SVM and a gradient step on M, in turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lrtools.runtime.processes import map_each, map_in_batches
from lrtools.scores import svm
from lrtools.scores.linear import LinearClassifier, centre, stack_vectors
from lrtools.settings.classifier import TransformSettings
from lrtools.settings.pooling import SupervectorSettings
from lrtools.transform.gradient import Differentiator, descent_direction, typical_deviations
from lrtools.transform.model import FeatureTransform
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.supervector import MapAdapter

Speech = tuple[np.ndarray, np.ndarray]  # An utterance's frames and its h

MAX_HALVINGS = 6


@dataclass(frozen=True)
class Iteration:
    """Where one language stands."""

    transform: FeatureTransform
    classifier: LinearClassifier
    coefficients: np.ndarray  # α·y
    cost: float
    objective: float  # J of eq 8, plus the penalties
    penalty_weights: tuple[float, float] = (0.0, 0.0)  # Of ½|M/σ|² and of ½Σ|φ|²
    step_size: float | None = None  # 1/E; found at the first step

    @property
    def normal(self) -> np.ndarray:
        return self.classifier.weights[0]

    @property
    def margin(self) -> float:
        return 1 / max(float(np.linalg.norm(self.normal.astype(np.float64))), 1e-30)


class Trainer:
    """`read` streams the training utterances anew at each call, in the order of `labels`."""

    def __init__(
        self,
        ubm: Gmm,
        settings: TransformSettings,
        languages: Sequence[str],
        labels: np.ndarray,
        read: Callable[[], Iterable[Speech]],
    ) -> None:
        self.ubm, self.settings, self.read = ubm, settings, read
        self.languages, self.labels = languages, labels
        self.aligner = Aligner(ubm)
        self.adapter = MapAdapter(ubm, SupervectorSettings(relevance=settings.relevance))
        self.deviations = typical_deviations(ubm)

    def supervectors(
        self, transform: FeatureTransform, speech: Iterable[Speech]
    ) -> Iterator[np.ndarray]:
        def of_one(one: Speech) -> np.ndarray:
            return self.adapter(self.aligner.accumulate(transform.apply(*one), False)[0])

        return map_each(of_one, speech, lambda one: one[0].nbytes)

    def _solve(
        self, transform: FeatureTransform, languages: Sequence[str], cost: float | None
    ) -> tuple[list[Iteration], float]:
        """The languages' SVMs on one set of supervectors, with no penalty yet; and Σ|φ|²."""
        vectors = stack_vectors(self.supervectors(transform, self.read()), len(self.labels))
        squared_lengths = float(np.einsum("ud,ud->u", vectors, vectors).sum(dtype=np.float64))
        mean = centre(vectors)
        cost = cost or svm.default_cost(vectors)
        svm.load_solver_meanwhile()
        targets = self.labels == np.array([[self.languages.index(name)] for name in languages])
        coefficients, biases = svm.solve_duals(svm.gram_matrix(vectors), targets, cost)
        normals = coefficients.astype(np.float32) @ vectors
        solved = []
        for row, language in enumerate(languages):
            dual, exact = coefficients[row], normals[row].astype(np.float64)
            classifier = LinearClassifier((language,), normals[[row]], biases[[row]] - exact @ mean)
            objective = float(np.abs(dual).sum() - 0.5 * exact @ exact)
            solved.append(Iteration(transform, classifier, dual, cost, objective))
        return solved, squared_lengths

    def _penalised(self, state: Iteration, squared_lengths: float) -> Iteration:
        norms = float(np.sum((state.transform.shifts / self.deviations) ** 2)), squared_lengths
        penalty = 0.5 * float(np.dot(state.penalty_weights, norms))
        return replace(state, objective=state.objective + penalty)

    def start(self) -> list[Iteration]:
        """M = 0 for every language: the base system, from one shared Gram matrix."""
        settings = self.settings
        shape = (2 * settings.context + 1) * self.ubm.num_components, self.ubm.dimension
        zero = FeatureTransform(np.zeros(shape, np.float32), settings.context, settings.threshold)
        solved, squared_lengths = self._solve(zero, self.languages, settings.cost)
        started = []
        for state in solved:  # Penalties are in units of this |v|², so they suit any cost.
            unit = state.margin**-2
            weights = (
                settings.matrix_penalty * unit / self.ubm.means.size,
                settings.vector_penalty * unit / squared_lengths,
            )
            weighted = replace(state, penalty_weights=weights)
            started.append(self._penalised(weighted, squared_lengths))
        return started

    def gradient(self, state: Iteration) -> tuple[np.ndarray, np.ndarray]:
        """The objective's gradient p − n with respect to Mᵀ, and p + n."""
        differentiate = Differentiator(self.aligner, self.adapter)
        matrix_weight, vector_weight = state.penalty_weights

        def of_batch(batch: list[tuple[Speech, float]]) -> np.ndarray:
            total = np.zeros((len(state.transform.shifts), 2 * self.ubm.dimension))
            for speech, coefficient in batch:
                pull = -coefficient * state.normal
                total += differentiate(state.transform, *speech, pull, vector_weight)
            return total

        pairs = zip(self.read(), state.coefficients.tolist(), strict=True)
        visited = (pair for pair in pairs if pair[1] or vector_weight)  # The support vectors
        decay = matrix_weight * state.transform.shifts / self.deviations**2
        total = np.hstack([decay, np.abs(decay)])
        for part in map_in_batches(of_batch, visited, lambda pair: pair[0][0].nbytes):
            total += part
        return total[:, : self.ubm.dimension], total[:, self.ubm.dimension :]

    def step(self, state: Iteration) -> Iteration:
        """The next iteration; this one again, should no step lower the objective."""
        gradient, magnitude = self.gradient(state)
        direction = descent_direction(gradient, magnitude, self.ubm)
        fall = -float(np.sum(gradient * direction))
        if not fall > 0:
            return state
        # To first order, the first step lowers J by a set share of |v|².
        size = state.step_size or self.settings.first_step * state.margin**-2 / fall
        languages = state.classifier.languages
        for _ in range(MAX_HALVINGS + 1):
            shifts = (state.transform.shifts + size * direction).astype(np.float32)
            transform = replace(state.transform, shifts=shifts)
            (tried,), squared_lengths = self._solve(transform, languages, state.cost)
            tried = replace(tried, penalty_weights=state.penalty_weights, step_size=size)
            if (tried := self._penalised(tried, squared_lengths)).objective < state.objective:
                return tried
            size /= 2
        return replace(state, step_size=size)
