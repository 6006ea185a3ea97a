"""One language's training: the SVM and a gradient step on M, in turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from lrtools.scores import svm
from lrtools.scores.blocks import Vectors
from lrtools.scores.hinge.problem import Problems
from lrtools.scores.linear import LinearClassifier
from lrtools.scores.needs import choose_solver
from lrtools.settings.classifier import TransformSettings
from lrtools.settings.pooling import SupervectorSettings
from lrtools.transform.gradient import Differentiator, descent_direction, typical_deviations
from lrtools.transform.model import FeatureTransform
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.supervector import MapAdapter

Speech = tuple[np.ndarray, np.ndarray]  # An utterance's frames and its h

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_HALVINGS = 6


class Host(Protocol):
    """How the caller spreads work over cores, and where it keeps the supervectors."""

    def map_each(
        self, function: Callable[[Item], Result], items: Iterable[Item], size: Callable[[Item], int]
    ) -> Iterator[Result]: ...

    def map_in_batches(
        self,
        function: Callable[[list[Item]], Result],
        items: Iterable[Item],
        size: Callable[[Item], int],
    ) -> Iterator[Result]: ...

    def store(self, vectors: Iterable[np.ndarray]) -> AbstractContextManager[Vectors]: ...


@dataclass(frozen=True)
class Iteration:
    """The state of one language's training after a step."""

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


def _frame_bytes(speech: Speech) -> int:
    return speech[0].nbytes


class Trainer:
    """`read` streams the training utterances anew at each call, in the order of `labels`."""

    def __init__(
        self,
        ubm: Gmm,
        settings: TransformSettings,
        languages: Sequence[str],
        labels: np.ndarray,
        read: Callable[[], Iterable[Speech]],
        host: Host,
    ) -> None:
        self.ubm, self.settings = ubm, settings
        self.read, self.host = read, host
        self.languages, self.labels = languages, labels
        self.aligner = Aligner(ubm)
        self.adapter = MapAdapter(ubm, SupervectorSettings(relevance=settings.relevance))
        self.deviations = typical_deviations(ubm)

    def _supervector(self, transform: FeatureTransform, speech: Speech) -> np.ndarray:
        stats, _ = self.aligner.accumulate(transform.apply(*speech), second_order=False)
        return self.adapter(stats)

    def scores(self, states: Sequence[Iteration], utterances: Iterable[Speech]) -> np.ndarray:
        """Utterances x states, for states that share one transform. No frames score zero."""

        def of_one(speech: Speech) -> list[float]:
            frames, _ = speech
            if not len(frames):
                return [0.0] * len(states)
            vectors = self._supervector(states[0].transform, speech)[None]
            return [state.classifier.score(vectors).item() for state in states]

        return np.array(list(self.host.map_each(of_one, utterances, _frame_bytes)))

    def _solve(
        self, transform: FeatureTransform, languages: Sequence[str], cost: float | None
    ) -> tuple[list[Iteration], float]:
        """The languages' SVMs on one set of supervectors, with no penalty yet; and Σ|φ|²."""
        targets = np.array([self.languages.index(name) for name in languages])
        made = self.host.map_each(partial(self._supervector, transform), self.read(), _frame_bytes)
        with self.host.store(made) as vectors:
            count, dimension = vectors.shape
            centred, mean_square = svm.normalise(vectors)
            cost = float(np.float32(cost or 1 / mean_square))  # As the solver holds it
            problems = Problems(self.labels, targets, np.full((count, 1), cost, np.float32))
            solver = choose_solver(count, dimension, len(targets))
            svms = svm.solve_duals(centred, problems, mean_square, solver)
        normals, biases = svm.undo_normalising(centred, svms.weights, svms.biases)
        solved = []
        for row, language in enumerate(languages):
            classifier = LinearClassifier((language,), normals[[row]], biases[[row]])
            coefficients, objective = svms.coefficients[row], svms.dual_objective(row)
            solved.append(Iteration(transform, classifier, coefficients, cost, objective))
        squared_mean = float(np.sum(centred.mean.astype(np.float64) ** 2))
        return solved, count * (mean_square + squared_mean)

    def _penalised(self, state: Iteration, squared_lengths: float) -> Iteration:
        matrix_weight, vector_weight = state.penalty_weights
        squared_shifts = float(np.sum((state.transform.shifts / self.deviations) ** 2))
        penalty = 0.5 * (matrix_weight * squared_shifts + vector_weight * squared_lengths)
        return replace(state, objective=state.objective + penalty)

    def start(self) -> list[Iteration]:
        """M = 0 for every language: the base system, solved in the same passes."""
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
        # Only the support vectors have a gradient, unless the supervectors are penalised.
        visited = ((speech, alpha) for speech, alpha in pairs if alpha or vector_weight)
        decay = matrix_weight * state.transform.shifts / self.deviations**2
        total = np.hstack([decay, np.abs(decay)])
        for part in self.host.map_in_batches(of_batch, visited, lambda pair: _frame_bytes(pair[0])):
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
            tried = self._penalised(tried, squared_lengths)
            if tried.objective < state.objective:
                return tried
            size /= 2
        return replace(state, step_size=size)
