"""Tells a material that has changed from a print that went wrong."""

import numpy as np

from optimizer.flow import parameters as p
from optimizer.flow.fitting import Fit
from optimizer.printing import Floats

BETTER = 0.6  # a change is believed if forgetting the older prints leaves this part of the error
CLEAR_CHANGE = 1.5  # of the delay, as a factor
CLEAN = 2.0  # a print without a mishap is fitted to within this many times the usual error


def changed_in_two_prints(fit: Fit, fill: float) -> Fit | None:
    """A fit to the two newest prints, if that explains both much better."""
    recent = Fit(fit.samples[-2:], fit.prior_mean, fill).run(fit.parameters, search=True)
    return recent if (recent.misses() < BETTER * fit.misses()[-2:]).all() else None


def changed_in_one_print(fit: Fit, before: Floats, fill: float) -> Fit | None:
    """A fit to the newest print, if it is a clean print of a paste with clearly another delay.

    A bubble or a wild measurement is not clean, and a photo at the wrong scale changes only the gain.
    """
    alone = Fit(fit.samples[-1:], before, fill).run(fit.parameters, search=True)
    miss, misses = alone.misses()[0], fit.misses()
    factor = _delay_s(alone.parameters) / _delay_s(before)
    clean = miss < min(CLEAN * np.median(misses[:-1]), BETTER * misses[-1])
    return alone if clean and max(factor, 1 / factor) > CLEAR_CHANGE else None


def _delay_s(parameters: Floats) -> float:
    return float(np.exp(parameters[[p.LAG, p.SECOND_LAG]]).sum() + parameters[p.DEAD_TIME])
