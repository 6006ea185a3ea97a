"""The memory and time that training a classifier takes, and so which solver is the quickest."""

from typing import NamedTuple

from lrtools.scores.blocks import BAND_ROWS, BLOCK_ROWS
from lrtools.scores.gaussian import SCATTER_ROWS
from lrtools.scores.hinge.working_set import MAX_ROWS
from lrtools.scores.nap import BASIS_BLOCKS, SPARE_DIRECTIONS
from lrtools.settings.classifier import ClassifierSettings, GaussianSettings, SvmSettings

MAX_GRAM_BYTES = 1e9  # Unless the user asks for that solver

# Rough seconds of one core
_OPERATION = 1 / 8e10  # Of a matrix product
_READ = 1e-9  # To read and centre one value
_VISIT, _VISIT_PER_PROBLEM = 1.5e-5, 3e-7  # The ascent's own work on one vector
_LIBLINEAR_VALUE = 2e-8  # For each problem
# Typical numbers of passes
_STORED_PASSES, _STREAMED_PASSES, _NAP_PASSES = 20, 14, 15


class Needs(NamedTuple):
    memory: float  # Bytes
    seconds: float  # Of CPU time


def _gaussian_needs(count: int, dimension: int, num_languages: int, num_sets: int) -> Needs:
    side = min(count, dimension)
    rows_held = min(count, 2 * (BAND_ROWS if count < dimension else SCATTER_ROWS))
    memory = 16 * side**2 + 4 * rows_held * dimension + 64 * num_languages * dimension
    seconds = count * dimension * (side * _OPERATION + 4 * _READ) + 2 * side**3 * _OPERATION
    return Needs(memory, num_sets * seconds)


def _solver_needs(solver: str, count: int, dimension: int, num_problems: int) -> Needs:
    values, weights = count * dimension, 4 * num_problems * dimension
    if solver == "liblinear":
        return Needs(40 * values + 2 * weights, num_problems * values * _LIBLINEAR_VALUE)
    # The coefficients and scores, twice over; and one working set, should it be needed
    memory = 16 * count * num_problems + 2 * weights + 12 * min(count, MAX_ROWS) ** 2
    one_pass = count * (_VISIT + num_problems * _VISIT_PER_PROBLEM)
    if solver == "gram":
        memory += 4 * count**2 + 4 * min(count, BAND_ROWS + BAND_ROWS // 2) * dimension
        one_pass += count**2 * (2 * num_problems * _OPERATION + _READ)
        products = values * ((count + 2 * num_problems) * _OPERATION + 4 * _READ)
        return Needs(memory, products + _STORED_PASSES * one_pass)
    memory += 8 * min(count, BLOCK_ROWS) * dimension
    one_pass += values * ((BLOCK_ROWS + 4 * num_problems) * _OPERATION + _READ)
    return Needs(memory, _STREAMED_PASSES * one_pass)


def choose_solver(count: int, dimension: int, num_problems: int, asked: str = "auto") -> str:
    """The choice rests on the sizes alone, so that every machine gives the same classifier."""
    if asked != "auto":
        return asked
    choices = ["gram", "blocks"] if 4 * count**2 <= MAX_GRAM_BYTES else ["blocks"]
    return min(
        choices, key=lambda name: _solver_needs(name, count, dimension, num_problems).seconds
    )


def _svm_needs(
    count: int, dimension: int, num_languages: int, num_sets: int, settings: SvmSettings
) -> Needs:
    num_problems = num_languages * (1 if settings.nap else num_sets)
    solver = choose_solver(count, dimension, num_problems, settings.solver)
    needs = _solver_needs(solver, count, dimension, num_problems)
    if not settings.nap:
        return needs
    width = min(settings.nap + SPARE_DIRECTIONS, dimension)
    basis_bytes = 4 * (3 * BASIS_BLOCKS * width + 2 * BLOCK_ROWS) * dimension
    search = _NAP_PASSES * count * dimension * (4 * width * _OPERATION + 2 * _READ)
    return Needs(max(needs.memory, basis_bytes), num_sets * (needs.seconds + search))


def training_needs(
    count: int, dimension: int, num_languages: int, num_sets: int, settings: ClassifierSettings
) -> Needs:
    """For one classifier on each of `num_sets` training sets, beside the vectors on disk."""
    if isinstance(settings, GaussianSettings):
        return _gaussian_needs(count, dimension, num_languages, num_sets)
    return _svm_needs(count, dimension, num_languages, num_sets, settings)
