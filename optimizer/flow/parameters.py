"""The flow model's parameters, with their weak priors and their bounds.

Pressure is 1 where the paste leaves at the model's reference flow, and 0 where it stops flowing.
"""

from typing import NamedTuple

import numpy as np


class Parameter(NamedTuple):
    name: str
    mean: float
    sd: float
    low: float
    high: float


def _logarithm(name: str, median: float, log_sd: float, low: float, high: float) -> Parameter:
    return Parameter(f"log_{name}", np.log(median), log_sd, np.log(low), np.log(high))


PARAMETERS = (
    _logarithm("lag_s", 0.7, 1.2, 0.02, 20),  # of a small change about the reference flow
    _logarithm("exponent", 1.5, 0.45, 0.7, 5),  # flow grows as this power of pressure
    Parameter("dead_time_s", 0.1, 0.25, 0, 2),
    _logarithm("gain", 1, 0.25, 0.35, 3),  # bead seen per volume pushed
    _logarithm("creep", 0.12, 1.2, 0.002, 4),  # slow storage, as a multiple of the quick one
    _logarithm("creep_s", 3, 1.0, 0.25, 40),
    _logarithm("second_lag_s", 0.02, 1.5, 0.002, 2),  # in series, after the tip
    _logarithm("slack", 0.3, 1.2, 0.005, 8),  # how far below 0 an unloaded syringe's pressure is
    _logarithm("suck_back", 0.3, 1.5, 0.001, 100),  # how freely suction beyond that draws the paste back
    Parameter("refill", 0.8, 0.4, 0, 1),  # the part of what was drawn back that must be pushed out again
    _logarithm("rest_s", 12, 1.5, 0.5, 300),  # between prints
    Parameter("corner_time", 1, 0.6, 0, 4),  # scales the time that `motion` loses at corners
    Parameter("corner_gain_mm", 0, 0.1, -0.5, 0.5),  # length of bead that a right angle adds
    Parameter("start_gain_mm", 0, 0.15, -0.6, 0.6),  # and likewise a stroke's two ends
    Parameter("end_gain_mm", 0, 0.15, -0.6, 0.6),
    Parameter("settle_s", 0.01, 0.02, 0, 0.3),  # a dwell lasts this much longer, as the queue fills again
    Parameter("spread", 0, 0.08, -0.5, 0.5),  # wide beads look wider than their area says
    # The part of what leaves while priming, retracting and lifted that shows in the nearest segments.
    Parameter("start_blob", 0.6, 0.35, 0, 2),
    Parameter("end_blob", 0.6, 0.35, 0, 2),
    Parameter("ooze", 0.1, 0.3, 0, 1.5),
    Parameter("fill_exponent", 0.7, 0.6, -1, 3),  # see `fill_term`
    # A print starts at this pressure, plus this part of what the print before it left.
    Parameter("start_bias", 0, 0.05, -8, 1),
    Parameter("start_carry", 1, 0.2, 0, 1.2),
)
NAMES, PRIOR_MEAN, PRIOR_SD, LOW, HIGH = (np.array(column) for column in zip(*PARAMETERS, strict=True))
COUNT = len(PARAMETERS)
(
    LAG,
    EXPONENT,
    DEAD_TIME,
    GAIN,
    CREEP,
    CREEP_TIME,
    SECOND_LAG,
    SLACK,
    SUCK_BACK,
    REFILL,
    REST,
    CORNER_TIME,
    CORNER_GAIN,
    START_GAIN,
    END_GAIN,
    SETTLE,
    SPREAD,
    START_BLOB,
    END_BLOB,
    OOZE,
    FILL_EXPONENT,
    START_BIAS,
    START_CARRY,
    START,  # one print's values are the parameters followed by its starting pressure
) = range(COUNT + 1)
SIMULATED = np.array([*range(FILL_EXPONENT), START])  # the values that the dynamics read

# How far the logarithms of lag and gain move: from print to print for good, and at a refill.
LAG_WALK, LAG_REFILL = 0.02, 0.4
GAIN_WALK, GAIN_REFILL = 0.003, 0.015


def fill_term(fill: float, reference_fill: float) -> float:
    """Times `fill_exponent`, the change in log lag: less paste is less to compress."""
    return float(np.log((np.clip(fill, 0, 1) + 0.5) / (np.clip(reference_fill, 0, 1) + 0.5)))
