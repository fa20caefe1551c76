"""The materials that the simulated syringe can hold."""

import colorsys
import math
from dataclasses import dataclass

import numpy as np

from drivers.sim.ranges import require_ranges

LONGEST_DEAD_TIME_S = 1.0


@dataclass(frozen=True)
class Paste:
    """A paste as it behaves at the reference: a 1 mm bead at 10 mm/s and 0.4 mm standoff, from a full
    10 ml syringe of 12 mm bore."""

    name: str
    lag_s: float  # time constant of the flow after a small change of plunger speed
    flow_index: float = 0.6  # Herschel-Bulkley n; 1 is a Bingham paste, less is shear thinning
    yield_share: float = 0.15  # of the reference pressure, below which nothing flows
    dead_time_s: float = 0.06
    air_share: float = 0.15  # of the compliance, from trapped air
    creep_share: float = 0.1  # slow compliance, on top of the instant one
    creep_time_s: float = 5.0
    noise: float = 0.01  # relative standard deviation of the flow
    noise_time_s: float = 0.3
    drift: float = 0.05  # relative standard deviation of the viscosity, over tens of minutes
    bubbles_per_ml: float = 0.5
    drop_ul: float = 0.2  # the most ooze that hangs under the tip; more curls up its side
    break_ratio: float = 0.4  # bead area over that of a circle as wide as the gap, where it breaks up
    plough_ratio: float = 9.0  # bead area over the gap squared, where the tip ploughs
    colour: tuple[int, int, int] = (236, 234, 226)  # red, green, blue
    opacity: float = 1.0

    def __post_init__(self) -> None:
        require_ranges(
            self,
            lag_s=(0.01, 100),
            flow_index=(0.1, 2),
            yield_share=(0, 0.9),
            dead_time_s=(0, LONGEST_DEAD_TIME_S),
            air_share=(0, 0.9),
            creep_share=(0, 0.5),
            creep_time_s=(0.1, 1e4),
            noise=(0, 0.2),
            noise_time_s=(0.01, 1e4),
            drift=(0, 1),
            bubbles_per_ml=(0, 1e3),
            drop_ul=(0, 100),
            break_ratio=(0, 10),
            plough_ratio=(1, 1e6),
            colour=(0, 255),
            opacity=(0, 1),
        )


# fmt: off
PASTES = {
    paste.name: paste
    for paste in (
        Paste("syrup", 0.15, 0.95, 0.01, 0.02, 0.05, 0.03, 2.0, break_ratio=0.30, colour=(238, 178, 70)),
        Paste("lotion", 0.3, 0.70, 0.08, 0.04, 0.10, 0.06, 3.0, break_ratio=0.35, colour=(246, 186, 200)),
        Paste("gel", 0.5, 0.50, 0.12, 0.05, 0.10, 0.12, 4.0, break_ratio=0.35, colour=(120, 205, 240)),
        Paste("caulk", 0.8, 0.60, 0.15, 0.08, 0.15, 0.10, 5.0, break_ratio=0.40, colour=(236, 234, 226)),
        Paste("icing", 1.3, 0.55, 0.20, 0.10, 0.30, 0.12, 6.0, break_ratio=0.45, colour=(160, 226, 150)),
        Paste("clay", 2.0, 0.50, 0.30, 0.12, 0.20, 0.15, 8.0, break_ratio=0.50, colour=(222, 152, 112)),
        Paste("putty", 3.0, 0.65, 0.25, 0.16, 0.20, 0.20, 10.0, break_ratio=0.50, colour=(200, 192, 232)),
    )
}
# fmt: on


def random_paste(rng: np.random.Generator) -> Paste:
    """A draw from the pastes that planners are judged on. Changing it changes every published figure."""

    def log_uniform(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    lag_s = log_uniform(0.15, 3.0)
    red, green, blue = colorsys.hsv_to_rgb(rng.uniform(), rng.uniform(0, 0.55), rng.uniform(0.8, 0.96))
    return Paste(
        name=f"random-{rng.integers(16**6):06x}",
        lag_s=lag_s,
        flow_index=rng.uniform(0.4, 1.0),
        yield_share=rng.uniform(0, 0.35),
        dead_time_s=rng.uniform(0.03, 0.14) * math.sqrt(lag_s),
        air_share=rng.uniform(0, 0.35),
        creep_share=rng.uniform(0, 0.25),
        creep_time_s=log_uniform(2, 15),
        noise=log_uniform(0.006, 0.016),
        noise_time_s=log_uniform(0.15, 0.6),
        drift=rng.uniform(0.02, 0.08),
        bubbles_per_ml=rng.uniform(0, 1),
        drop_ul=rng.uniform(0.1, 0.3),
        break_ratio=rng.uniform(0.25, 0.55),
        plough_ratio=rng.uniform(8, 11),
        colour=(round(255 * red), round(255 * green), round(255 * blue)),
    )
