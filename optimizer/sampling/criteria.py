"""What a run at each candidate is worth, for one output."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dger
from scipy.spatial import KDTree
from scipy.special import ndtr


@dataclass
class Belief:
    """A Gaussian over a set of points, in standard deviations of the output, with higher being better."""

    mean: np.ndarray
    covariance: np.ndarray  # of the function, over trees as well as within them
    noise: np.ndarray
    best: float

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.covariance.diagonal(), 1e-30)

    def fill(self, point: int) -> None:
        """As if the point had given its fitted value: the mean stays, and the variance around it falls."""
        column = self.covariance[point] / np.sqrt(self.variance[point] + self.noise[point])
        self.covariance = dger(-1.0, column, column, a=self.covariance.T, overwrite_a=True).T
        self.best = max(self.best, self.mean[point])

    def disregard(self, points: np.ndarray) -> None:
        """From now on, learning about these points is worth nothing."""
        self.covariance[points] = self.covariance[:, points] = 0


def alm(belief: Belief, reference: slice) -> np.ndarray:
    """MacKay: the spread of the function. Noise is left out, since no run can lower it."""
    return np.sqrt(belief.variance)


def alc(belief: Belief, reference: slice) -> np.ndarray:
    """Cohn: the mean fall in variance over the reference points."""
    across = belief.covariance[reference]
    return np.einsum("ij,ij->j", across, across) / len(across) / (belief.variance + belief.noise)


def expected_improvement(belief: Belief, reference: slice) -> np.ndarray:
    sd = np.sqrt(belief.variance)
    z = (belief.mean - belief.best) / sd
    return sd * (z * ndtr(z) + np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi))


CRITERIA = {"alm": alm, "alc": alc, "ei": expected_improvement}


def success_weight(points: np.ndarray, worked: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """1 beside a run that worked, and 0 wherever a failed run is nearer.

    Nothing is learned where runs fail, so the variance there stays the highest, and any weight above 0
    would win in the end. A chance failure's shadow shrinks as runs around it succeed.
    """
    successes = KDTree(worked)
    failed = failed[successes.query(failed)[0] > 0]
    if not len(failed):
        return np.ones(len(points))
    to_failure = np.maximum(KDTree(failed).query(points)[0], 1e-12)
    return np.maximum(1 - (successes.query(points)[0] / to_failure) ** 2, 0)
