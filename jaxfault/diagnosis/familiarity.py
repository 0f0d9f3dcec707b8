"""Whether a signal is like anything seen in training: in the shape of its spectrum, and in its level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import solve_triangular

from jaxfault.diagnosis import features
from jaxfault.diagnosis.features import WINDOW

LEVEL_MARGIN = 2.5  # How far outside its class's range, as a factor, a level is flagged.
NEAREST_MARGIN = 5  # And how far above the most similar recording's, since a class may span many speeds.
LEVEL_BLOCK = 2**20

# What a spectrum may differ by, beyond the scatter between the windows of one recording.
BAND_VARIANCE = 0.3  # Of any band's log power: about 2.4 dB.
SLIP = 0.015  # Of the speed, which sags with load.
TAKES = 0.25  # The weight of the differences between neighbouring recordings of a class.
# The squared distance allowed: a part for a new recording, and a part that averaging over windows shrinks.
DRIFT, SCATTER = 0.16, 0.22
PRIOR_WINDOWS = 8  # How many recorded windows the scatter of white noise counts for.
ENOUGH_RECORDINGS = 20  # Of a class, to measure the distance that 95% of its recordings stay within.
ROWS_AT_ONCE = 256

type Spectra = Float[np.ndarray, "signals bands"]


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Each training recording's fine spectrum, and a metric in which ordinary variation is small."""

    references: Spectra
    windows: Float[np.ndarray, " signals"]  # How many windows each reference is the mean of.
    levels: Float[np.ndarray, " signals"]
    whitening: Float[np.ndarray, "bands bands"]
    allowance: Float[np.ndarray, " 2"]  # DRIFT and SCATTER, as they were when the model was fitted.
    class_levels: Float[np.ndarray, "classes 3"]  # The lowest, median and highest RMS.

    @classmethod
    def fit(cls, signals: Sequence[np.ndarray], labels: Int[np.ndarray, " signals"]) -> Self:
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        spectra, scatter, freedom = _spectra_and_scatter(signals)
        slopes = SLIP * np.gradient(spectra, axis=1) / np.gradient(np.log(features.fine_centres(WINDOW)))
        covariance = scatter + np.diag(np.diag(scatter) + BAND_VARIANCE) + slopes.T @ slopes / len(slopes)
        allowance = np.array([DRIFT, SCATTER]) * (1 + 12 / freedom)  # Few windows show only part of the scatter.
        rms = levels(signals)
        ranges = np.stack([np.quantile(rms[rows], [0, 0.5, 1]) for rows in members])
        model = cls(spectra, _windows(signals), rms, _whitening(covariance), allowance, ranges)

        if repeated := [rows for rows in members if len(rows) > 1]:
            steps = np.concatenate([spectra[rows] - spectra[rows[model._neighbours(rows)[0]]] for rows in repeated])
            model = replace(model, whitening=_whitening(covariance + TAKES * steps.T @ steps / len(steps)))
        if plentiful := [rows for rows in members if len(rows) >= ENOUGH_RECORDINGS]:
            usual = np.quantile(np.concatenate([model._neighbours(rows)[1] for rows in plentiful]), 0.95)
            model = replace(model, allowance=allowance * max(1, usual**2))
        return model

    def nearest(self, signals: Sequence[np.ndarray]) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """Each signal's nearest reference, and its novelty: the distance to that, over the distance allowed."""
        return self._nearest(features.of_signals([features.fine_spectrum], signals, WINDOW), _windows(signals))

    def level(self, rms: float, label: int, nearest: int) -> tuple[float, bool]:
        """`rms` over its class's typical level, and whether it is far outside what training saw."""
        lowest, typical, highest = self.class_levels[label]
        if not lowest / LEVEL_MARGIN <= rms <= highest * LEVEL_MARGIN:
            return float(rms / typical), True
        louder = float(rms / self.levels[nearest])
        return (louder, True) if louder > NEAREST_MARGIN else (float(rms / typical), False)

    def _neighbours(self, rows: Int[np.ndarray, " rows"]) -> tuple[np.ndarray, np.ndarray]:
        """For each of these references, the nearest other one among them and the distance to it."""
        among = replace(self, references=self.references[rows], windows=self.windows[rows])
        return among._nearest(among.references, among.windows, rank=1)

    def _nearest(self, spectra: Spectra, windows: np.ndarray, *, rank: int = 0) -> tuple[np.ndarray, np.ndarray]:
        references, (drift, scatter) = self.references @ self.whitening, self.allowance
        places, distances = [], []
        for start in range(0, len(spectra), ROWS_AT_ONCE):
            points = spectra[start : start + ROWS_AT_ONCE] @ self.whitening
            squares = (points**2).sum(1, keepdims=True) - 2 * points @ references.T + (references**2).sum(1)
            squares /= drift + scatter * (1 / windows[start : start + ROWS_AT_ONCE, None] + 1 / self.windows)
            places.append(np.argpartition(squares, rank, axis=1)[:, rank].copy())
            distances.append(squares[np.arange(len(squares)), places[-1]])
        return np.concatenate(places), np.sqrt(np.maximum(np.concatenate(distances), 0))


def levels(signals: Sequence[np.ndarray]) -> Float[np.ndarray, " signals"]:
    """Each signal's RMS about its mean, a block at a time so that an hour's recording isn't copied."""
    blocks = (np.array_split(signal, -(-len(signal) // LEVEL_BLOCK)) for signal in signals)
    return np.sqrt([np.mean([block.var(dtype=np.float64) for block in own]) + 1e-100 for own in blocks])


def _spectra_and_scatter(signals: Sequence[np.ndarray]) -> tuple[Spectra, Float[np.ndarray, "bands bands"], int]:
    """Each signal's mean spectrum, the covariance of windows about it, and the degrees of freedom in that."""
    means, scatter, freedom = [], PRIOR_WINDOWS * _scatter_of_noise(), PRIOR_WINDOWS
    for described in features.by_signal([features.fine_spectrum], signals, WINDOW):
        spectra = np.array(list(described), float)
        means.append(spectra.mean(0))
        if len(spectra) > 1:
            spectra -= means[-1]
            scatter += spectra.T @ spectra
            freedom += len(spectra) - 1
    return np.array(means), scatter / freedom, freedom


@cache
def _scatter_of_noise() -> Float[np.ndarray, "bands bands"]:
    """How a random signal's spectrum scatters, which is all that recordings of one window let us assume."""
    noise = np.random.default_rng(0).standard_normal((512, WINDOW))
    return np.cov(np.stack(list(features.of_windows([features.fine_spectrum], noise, WINDOW))).T)


def _whitening(covariance: Float[np.ndarray, "bands bands"]) -> Float[np.ndarray, "bands bands"]:
    """Scaled so that a squared distance is a mean over bands."""
    bands = len(covariance)
    inverse_root = solve_triangular(np.linalg.cholesky(covariance), np.eye(bands), lower=True)
    return (inverse_root.T / np.sqrt(bands)).astype(np.float32)


def _windows(signals: Sequence[np.ndarray]) -> Float[np.ndarray, " signals"]:
    return np.array([len(signal) / WINDOW for signal in signals])
