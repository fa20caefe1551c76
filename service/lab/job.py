"""One print, told to each package in its own terms: planner, driver and vision."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from drivers.gcode import Bead, Machine, Program, compile_print, travel_seconds
from optimizer.printing import Actions, Floats, Path, Plunger, Purge, bead_area_mm2
from service.printer.profile import Profile
from service.settings import Point, Rectangle
from service.shapes import Segments
from vision import Track

_PURGE_LENGTH_MM = 15.0
_PURGE_GAP_MM = 4.0  # of bare bed to the shape: further than registration searches
_PURGE_PRIME_S = 0.5  # its prime and retract, in seconds of its own flow
_MAX_PRIME_MM = 1.0  # of plunger travel


@dataclass(frozen=True)
class Job:
    """A shape's segments and the purge line below them, in the shape's coordinates."""

    segments: Segments
    profile: Profile
    lift_mm: Floats | None = None  # (S,) added to each stroke's standoff

    @cached_property
    def _strokes(self) -> list[slice]:
        edges = [0, *(np.flatnonzero(np.diff(self.segments.stroke)) + 1), len(self.segments)]
        return [slice(first, end) for first, end in pairwise(edges)]

    @cached_property
    def _purge_line_mm(self) -> Floats:
        left, bottom, right, _ = self.segments.bounds_mm
        y = bottom - _PURGE_GAP_MM - self.segments.target_mm.max()
        # It ends as near to the shape's start as it can without widening the cell.
        end_x = np.clip(self.segments.start_mm[0, 0], left, max(left, right - _PURGE_LENGTH_MM))
        return np.array([[end_x + _PURGE_LENGTH_MM, y], [end_x, y]])

    @cached_property
    def footprint_mm(self) -> Rectangle:
        """The cell that the print needs, margins included."""
        points = np.vstack([np.reshape(self.segments.bounds_mm, (2, 2)), self._purge_line_mm])
        margin = self.profile.settings.cell_margin_mm + self.segments.target_mm.max() / 2
        (x0, y0), (x1, y1) = (points.min(axis=0) - margin).tolist(), (points.max(axis=0) + margin).tolist()
        return x0, y0, x1, y1

    @cached_property
    def path(self) -> Path:
        segments, machine, standoff_mm = (
            self.segments,
            self.profile.machine,
            self.profile.settings.standoff_mm,
        )
        area_mm2 = float(bead_area_mm2(np.array(np.median(segments.target_mm)), standoff_mm))
        # The middling width at the middling speed may be more flow than any one segment has.
        speed_mm_s = min(float(np.median(segments.speed_mm_s)), plunger_of(machine).max_rate_ul_s / area_mm2)
        flow_ul_s = area_mm2 * speed_mm_s
        duration_s = _PURGE_LENGTH_MM / speed_mm_s
        prime_ul = min(flow_ul_s * _PURGE_PRIME_S, _MAX_PRIME_MM * machine.ul_per_mm)
        leaves = [self._purge_line_mm[1], *(segments.end_mm[stroke][-1] for stroke in self._strokes[:-1])]
        arrives = [segments.start_mm[stroke][0] for stroke in self._strokes]
        return Path(
            length_mm=segments.length_mm,
            speed_mm_s=segments.speed_mm_s,
            target_mm=segments.target_mm,
            turn_rad=segments.turn_rad,
            stroke=segments.stroke,
            travel_s=np.array([travel_seconds(machine, *hop) for hop in zip(leaves, arrives, strict=True)]),
            standoff_mm=standoff_mm,
            acceleration_mm_s2=machine.acceleration_mm_s2,
            purge=Purge(prime_ul, flow_ul_s * duration_s, duration_s, prime_ul),
        )

    def program(
        self, actions: Actions, origin_mm: Point, ink_left_ul: float = np.inf, dry: bool = False
    ) -> Program:
        """The checked G-code, with `origin_mm` added to the shape's coordinates."""
        segments, purge = self.segments, self.path.purge
        beads = [
            Bead(
                points_mm=self._purge_line_mm + origin_mm,
                speed_mm_s=np.array([_PURGE_LENGTH_MM / purge.duration_s]),
                volume_ul=np.array([purge.volume_ul]),
                prime_ul=purge.prime_ul,
                dwell_s=0.0,
                retract_ul=purge.retract_ul,
            )
        ]
        beads += [
            Bead(
                points_mm=np.vstack([segments.start_mm[stroke][:1], segments.end_mm[stroke]]) + origin_mm,
                speed_mm_s=segments.speed_mm_s[stroke],
                volume_ul=actions.volume_ul[stroke],
                prime_ul=float(actions.prime_ul[index]),
                dwell_s=float(actions.dwell_s[index]),
                retract_ul=float(actions.retract_ul[index]),
                lift_mm=0.0 if self.lift_mm is None else float(self.lift_mm[index]),
            )
            for index, stroke in enumerate(self._strokes)
        ]
        return compile_print(beads, self.profile.machine, ink_left_ul, dry)

    def track(self, origin_mm: Point) -> Track:
        return track_of(self.segments.shifted(origin_mm))


def track_of(segments: Segments) -> Track:
    return Track(segments.start_mm, segments.end_mm, segments.target_mm, segments.stroke)


def bounds_of(track: Track) -> Rectangle:
    points = np.vstack([track.start_mm, track.end_mm])
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return x0, y0, x1, y1


def plunger_of(machine: Machine, fill: float = 1.0, load: int = 0) -> Plunger:
    return Plunger(
        max_rate_ul_s=machine.max_plunger_mm_s * machine.ul_per_mm,
        prime_rate_ul_s=machine.prime_mm_s * machine.ul_per_mm,
        max_prime_ul=_MAX_PRIME_MM * machine.ul_per_mm,
        step_ul=machine.step_ul,
        fill=fill,
        load=load,
    )


def printed_actions(program: Program) -> Actions:
    """The actions of a job's program as the motor makes them, in whole steps."""
    strokes = program.beads[1:]
    return Actions(
        volume_ul=np.concatenate([bead.volume_ul for bead in strokes]),
        prime_ul=np.array([bead.prime_ul for bead in strokes]),
        dwell_s=np.array([bead.dwell_s for bead in strokes]),
        retract_ul=np.array([bead.retract_ul for bead in strokes]),
    )
