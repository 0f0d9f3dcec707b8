"""A linear discriminant in which every class is a path: its mean features at each of several speeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.linalg import solve
from scipy.special import logsumexp

KNOTS = 9  # Speeds along each path.
SMOOTHING = 0.25  # Octaves over which windows are averaged into a knot.
SPEED_TEMPERATURE = 4.0  # Neighbouring speeds share a verdict, since none is matched exactly.
TEMPERATURE = 6.0  # Features are more correlated than the shrunk covariance admits.


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Gaussians at every knot, with one covariance. `means` and `weights` apply to standardised features."""

    centre: Float[np.ndarray, " features"]
    scale: Float[np.ndarray, " features"]
    means: Float[np.ndarray, "classes knots features"]
    weights: Float[np.ndarray, "classes knots features"]

    @classmethod
    def fit(
        cls,
        classes: Iterable[tuple[Float[np.ndarray, "windows features"], Float[np.ndarray, " windows"]]],
        *,
        groups: Sequence[slice],
        shrinkage: float,
    ) -> Self:
        """Learn from each class's features and their speeds in octaves. Classes count equally, whatever their size.

        Features of different `groups` are taken as independent, which few samples estimate better than their
        correlation. `shrinkage` is added to the diagonal of each group's correlation matrix.
        """
        paths, scatters = [], [np.zeros((group.stop - group.start,) * 2) for group in groups]
        for features, speeds in classes:
            knots = np.linspace(speeds.min(), speeds.max(), KNOTS)
            nearness = np.exp(-0.5 * ((knots[:, None] - speeds) / SMOOTHING) ** 2)
            path = nearness / nearness.sum(1, keepdims=True) @ features
            between = np.stack([np.interp(speeds, knots, unit) for unit in np.eye(KNOTS)], 1)
            residuals = (features - between @ path).astype(np.float32)
            for scatter, group in zip(scatters, groups, strict=True):
                scatter += residuals[:, group].T @ residuals[:, group] / len(residuals)
            paths.append(path)

        centre = np.mean(paths, (0, 1))
        scale = np.sqrt(np.concatenate([np.diag(scatter) for scatter in scatters]) / len(paths) + 1e-6)
        means = ((np.stack(paths) - centre) / scale).reshape(-1, len(scale))
        weights = np.empty_like(means)
        for scatter, group in zip(scatters, groups, strict=True):
            correlation = scatter / len(paths) / np.outer(scale[group], scale[group])
            shrunk = correlation + shrinkage * np.eye(len(correlation))
            weights[:, group] = solve(shrunk, means[:, group].T, assume_a="pos").T
        return cls(
            centre, scale, *(each.reshape(len(paths), KNOTS, -1).astype(np.float32) for each in (means, weights))
        )

    def logits(self, features: Float[np.ndarray, "signals features"]) -> Float[np.ndarray, "signals classes"]:
        """Each class's evidence at whichever speeds fit it, discounted by how far the signal is from every knot."""
        standard = (features - self.centre) / self.scale
        evidence = np.tensordot(standard, self.weights, (1, 2)) - (self.means * self.weights).sum(-1) / 2
        gaps = (self.means**2).sum(-1) - 2 * np.tensordot(standard, self.means, (1, 2))
        misfit = ((standard**2).sum(1) + gaps.min((1, 2))) / standard.shape[1]
        best = SPEED_TEMPERATURE * logsumexp(evidence / SPEED_TEMPERATURE, axis=2)
        return best / (TEMPERATURE * np.maximum(misfit, 0.1)[:, None])
