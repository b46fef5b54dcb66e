"""What all runs so far say about every setting, tried or not: a Gaussian process.

With 5% noise, one run cannot tell settings 3% apart. But options mostly act independently, so
each run tells something of every setting that shares a value with it. How far options interact,
the noise and the drift over time are whichever of a few levels explain the runs best.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A setting: for each option, the index of its value. Neighbouring values are taken to be alike.
Choice = tuple[int, ...]
Array = NDArray[np.float64]

# Variances, as shares of that between settings.
_INTERACTIONS = (0.02, 0.2)
_NOISES = (0.003, 0.015, 0.06, 0.25)
_DRIFTS = (0.0, 0.05)
_DRIFT_RUNS = 10


class Surface:
    def __init__(self, sizes: Sequence[int], runs: Sequence[Choice], scores: Sequence[float]):
        """`sizes` are the options' numbers of values. The runs are in the order of time."""
        self._spans = np.maximum(np.array(sizes) - 1, 1)
        self._runs = runs
        centred = np.array(scores) - np.mean(scores)
        order = np.arange(len(runs))
        drift = np.exp(-np.abs(order[:, None] - order) / _DRIFT_RUNS)
        fits = []
        for interaction in _INTERACTIONS:
            alike = self._likeness(runs, runs, interaction)
            for noise, drifting in itertools.product(_NOISES, _DRIFTS):
                inverse = np.linalg.inv(alike + noise * np.eye(len(runs)) + drifting * drift)
                scale = max(float(centred @ inverse @ centred) / len(runs), 1e-12)
                surprise = len(runs) * math.log(scale) - np.linalg.slogdet(inverse)[1]
                fits.append((surprise, interaction, scale, inverse))
        _, self._interaction, self._scale, self._inverse = min(fits, key=lambda fit: fit[0])
        self._weights = self._inverse @ centred

    def _likeness(self, some: Sequence[Choice], others: Sequence[Choice], joint: float) -> Array:
        """A level that all share, each option by itself, and all options together."""
        each = np.exp(-np.abs(np.array(some)[:, None] - np.array(others)) / self._spans)
        return np.asarray(1 + (1 - joint) * each.mean(axis=2) + joint * each.prod(axis=2))

    def best_first(self, choices: Sequence[Choice], optimism: float = 0) -> list[Choice]:
        """By their expected scores, plus `optimism` standard errors."""
        alike = self._likeness(choices, self._runs, self._interaction)
        unknown = np.maximum(2 - (alike @ self._inverse * alike).sum(axis=1), 0)
        hope = alike @ self._weights + optimism * np.sqrt(self._scale * unknown)
        return [choices[i] for i in np.argsort(-hope, kind="stable")]

    def lead(self, one: Choice, other: Choice) -> tuple[float, float]:
        """By how much `one` is expected to score higher, and the standard error of that."""
        first, second = self._likeness([one, other], self._runs, self._interaction)
        apart = first - second
        prior = 4 - 2 * self._likeness([one], [other], self._interaction)[0, 0]
        unknown = max(float(prior - apart @ self._inverse @ apart), 0)
        return float(apart @ self._weights), math.sqrt(self._scale * unknown)
