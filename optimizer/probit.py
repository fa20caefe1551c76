"""Where a threshold lies, from which side of it each trial fell: a Bayesian probit model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, ndtr

from optimizer.printing import Floats

_ROUNDS = 60
_DAMPING = 0.3  # all trials are updated at once, and neighbours would overshoot together


@dataclass(frozen=True)
class Probit:
    """A trial falls above if `height - terms @ weights`, plus a noise of sd `blur`, is positive."""

    weights: Floats  # (k,) the posterior's mean
    covariance: Floats
    blur: float
    log_evidence: float

    @classmethod
    def fit(
        cls, height: Floats, terms: Floats, above: np.ndarray, prior_sd: Floats, blur: float, mistaken: float
    ) -> Probit:
        """By expectation propagation (Rasmussen and Williams, section 3.6), from a prior with mean 0.

        A share `mistaken` of the trials is reported on the wrong side, however far off the threshold is.
        """
        scaled, side = terms * prior_sd, np.where(above, 1, -1)
        site_precision, site_shift = np.zeros((2, len(height)))
        for _ in range(_ROUNDS):
            precision = np.eye(len(prior_sd)) + (scaled.T * site_precision) @ scaled
            covariance = np.linalg.inv(precision)
            weights = covariance @ (site_shift @ scaled)
            mean, variance = scaled @ weights, ((scaled @ covariance) * scaled).sum(axis=1)
            # The threshold at each trial, as all the others see it.
            cavity_variance = 1 / (1 / variance - site_precision)
            cavity_mean = cavity_variance * (mean / variance - site_shift)

            sd = np.sqrt(cavity_variance + blur**2)
            z = side * (height - cavity_mean) / sd
            chance = mistaken + (1 - 2 * mistaken) * ndtr(z)
            pull = (1 - 2 * mistaken) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / chance
            # A likely mistake would add variance, and a few of them could leave the posterior improper.
            curvature = np.maximum(pull * (z + pull), 0) / sd**2
            wanted = curvature / (1 - cavity_variance * curvature)
            shift = wanted * cavity_mean - side * pull / sd * (1 + cavity_variance * wanted)
            site_precision += _DAMPING * (wanted - site_precision)
            site_shift += _DAMPING * (shift - site_shift)

        sites = np.log(cavity_variance / variance) + cavity_mean**2 / cavity_variance - mean**2 / variance
        whole = weights @ precision @ weights - np.linalg.slogdet(precision)[1]
        log_evidence = np.log(chance).sum() + (whole + sites.sum()) / 2
        return cls(prior_sd * weights, covariance * np.outer(prior_sd, prior_sd), blur, float(log_evidence))

    def chance_above(self, height: Floats, terms: Floats) -> Floats:
        return ndtr((height - terms @ self.weights) / np.sqrt(self._variance(terms) + self.blur**2))

    def blur_nats(self, height: Floats, terms: Floats) -> Floats:
        """The entropy of a trial that would remain if the threshold were known."""
        # With the entropy of a probit taken as a bell curve, its mean is a Gaussian integral.
        bell = np.pi * np.log(2) / 2 * self.blur**2
        total = self._variance(terms) + bell
        return np.log(2) * np.sqrt(bell / total) * np.exp(-((height - terms @ self.weights) ** 2) / 2 / total)

    def _variance(self, terms: Floats) -> Floats:
        return ((terms @ self.covariance) * terms).sum(axis=1)


def entropy_nats(chance: Floats) -> Floats:
    chance = chance.clip(0, 1)
    return entr(chance) + entr(1 - chance)
