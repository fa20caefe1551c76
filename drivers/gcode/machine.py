"""The limits and geometry of one printer."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

CLEARANCE_MM = 0.5  # between the printing height, which wet ink reaches, and a travelling tip
MIN_MOVE_STEPS = 6  # Marlin holds a shorter move back and adds it to the next
MIN_STEPS_S = 32  # AVR boards run a slower move at this rate

_ROUNDING_MM = 1e-6
_MAX_TILT = 0.05
_MAX_ZEROING_ERROR_MM = 0.1
_MIN_ZEROING_SPREAD_MM = 2.0
_POSITIVE = (
    "syringe_bore_mm",
    "e_steps_per_mm",
    "max_plunger_mm_s",
    "prime_mm_s",
    "travel_speed_mm_s",
    "z_speed_mm_s",
    "max_speed_mm_s",
    "acceleration_mm_s2",
)


class LimitError(ValueError):
    """The request would take the printer past a limit. Nothing has been sent."""


@dataclass(frozen=True)
class Machine:
    travel_mm: tuple[float, float, float, float]  # x0, y0, x1, y1
    print_z_mm: float
    travel_z_mm: float
    min_z_mm: float  # holds for the Z that is sent, after the bed plane has been added
    syringe_bore_mm: float
    e_steps_per_mm: float = 1600.0
    avr_steps_per_mm: float = 0.0  # of X and Y; 0 where MIN_STEPS_S is not known to matter
    max_plunger_mm_s: float = 1.0
    prime_mm_s: float = 0.5
    travel_speed_mm_s: float = 60.0
    z_speed_mm_s: float = 5.0
    max_speed_mm_s: float = 200.0
    acceleration_mm_s2: float = 500.0
    max_z_mm: float = 200.0
    bed_plane: tuple[float, float, float] = (0.0, 0.0, 0.0)  # adds a*x + b*y + c to Z

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not np.isfinite(value).all():
                raise LimitError(f"{field.name} must be finite, not {value}.")
            if field.name in _POSITIVE and value <= 0:
                raise LimitError(f"{field.name} must be above 0, not {value:g}.")
        x0, y0, x1, y1 = self.travel_mm
        if x0 >= x1 or y0 >= y1:
            raise LimitError("travel_mm must be x0, y0, x1, y1 with x0 below x1 and y0 below y1.")
        self.check_clearance(0.0)

    @property
    def ul_per_mm(self) -> float:
        return math.pi * self.syringe_bore_mm**2 / 4

    @property
    def step_ul(self) -> float:
        return self.ul_per_mm / self.e_steps_per_mm

    @property
    def plunger_only_mm_s(self) -> float:
        """The speed at which primes and retracts really run."""
        return max(min(self.prime_mm_s, self.max_plunger_mm_s), MIN_STEPS_S / self.e_steps_per_mm)

    @property
    def safe_z_mm(self) -> float:
        """The travel height over the bed's highest corner, which clears the ink wherever the tip is."""
        x0, y0, x1, y1 = self.travel_mm
        return self.travel_z_mm + max(self.bed_z_mm(x, y) for x in (x0, x1) for y in (y0, y1))

    def bed_z_mm(self, x: float, y: float) -> float:
        a, b, c = self.bed_plane
        return a * x + b * y + c

    def check_clearance(self, lift_mm: float) -> None:
        needed_mm = self.print_z_mm + lift_mm + CLEARANCE_MM
        if self.travel_z_mm < needed_mm - _ROUNDING_MM:
            raise LimitError(
                f"At travel_z_mm = {self.travel_z_mm:g} the tip would drag through wet ink. "
                f"Raise it to at least {needed_mm:g}."
            )

    def check_axis(self, axis: str, value_mm: float) -> None:
        x0, y0, x1, y1 = self.travel_mm
        low, high = {"X": (x0, x1), "Y": (y0, y1), "Z": (self.min_z_mm, self.max_z_mm)}[axis]
        if low - _ROUNDING_MM <= value_mm <= high + _ROUNDING_MM:
            return
        if axis == "Z" and value_mm < low:
            raise LimitError(f"Z = {value_mm:g} mm is below the lowest Z, {low:g} mm.")
        raise LimitError(f"{axis} = {value_mm:g} mm is outside the travel limits, {low:g} to {high:g} mm.")

    def check_point(self, x: float, y: float, z: float) -> None:
        for axis, value_mm in zip("XYZ", (x, y, z), strict=True):
            self.check_axis(axis, value_mm)


def fit_bed_plane(points_xyz: ArrayLike) -> tuple[float, float, float]:
    """The plane z = a*x + b*y + c through the places where the tip touched the bed."""
    points = np.asarray(points_xyz, dtype=float)
    if points.ndim != 2 or points.shape[1] != 3 or len(points) < 3 or not np.isfinite(points).all():
        raise LimitError("The bed plane needs 3 or more points, each with a finite x, y and z.")
    centre = points.mean(axis=0)
    xy, z = (points - centre)[:, :2], (points - centre)[:, 2]
    along_mm, across_mm = np.linalg.svd(xy, compute_uv=False) / math.sqrt(len(points))
    if across_mm < max(_MIN_ZEROING_SPREAD_MM, 0.05 * along_mm):
        raise LimitError("The points lie on one line or too close together. Spread them over the bed.")
    slopes = np.linalg.lstsq(xy, z)[0]
    # Refitting spreads one bad point's error over all of them, so judge what is left in total.
    error_mm = float(np.linalg.norm(xy @ slopes - z))
    if error_mm > _MAX_ZEROING_ERROR_MM:
        raise LimitError(
            f"The points miss a common plane by {error_mm:.2f} mm. Zero them again, or flatten the substrate."
        )
    if (tilt := math.hypot(*slopes)) > _MAX_TILT:
        raise LimitError(f"The points give a slope of {tilt:.0%}. Zero them again, or level the bed.")
    return float(slopes[0]), float(slopes[1]), float(centre[2] - centre[:2] @ slopes)
