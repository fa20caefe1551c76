"""Prints and measures plates of test lines with no database, through the real driver and camera code."""

import numpy as np

from drivers.sim import Paste, SimRig, steady_regime
from optimizer.printing import Floats
from service.explore.lag import Lag
from service.explore.lines import PrintedPlate, judge
from service.explore.plates import lay_out
from service.explore.space import SPEED, STANDOFF, Space
from service.explore.window import Line, Regime
from service.lab.bed import find_origin
from service.lab.job import bounds_of, printed_actions
from service.lab.requests import Ranges
from service.settings import PrinterSettings
from service.study.lab import SimulatedLab
from vision import Track, score

LINE_MM = Ranges().line_mm


class PlatePrinter:
    """Each plate goes on a cleared bed, at a random place. The syringe is refilled when it is low."""

    def __init__(self, settings: PrinterSettings, paste: Paste, space: Space) -> None:
        self.lab, self.space = SimulatedLab(settings, paste), space
        self.plates: list[PrintedPlate] = []
        self.lines: list[Line] = []
        self._lag, self._rng = Lag(), np.random.default_rng(settings.sim.seed)

    @property
    def rig(self) -> SimRig:
        return self.lab.rig

    def print(self, tests: Floats, line_mm: float = LINE_MM) -> Track:
        lab, printer, profile = self.lab, self.lab.printer, self.lab.printer.profile
        plate = lay_out(self.space, tests, line_mm, self._lag, profile)
        self.rig.clear_bed()
        origin_mm = find_origin(plate.job.footprint_mm, profile.area_mm, [], self._rng)
        assert origin_mm
        program, track = plate.job.program(plate.actions, origin_mm), plate.job.track(origin_mm)
        if program.peak_ul > 0.9 * lab.left_ul:
            lab.refill()
        lab.left_ul -= program.ink_ul
        viewpoints = profile.viewpoints(bounds_of(track))
        empty = printer.photograph(viewpoints)
        printer.run(program)
        scoring = score(printer.views(printer.photograph(viewpoints, empty), empty), track)
        printer.take_log()
        number = len(self.plates) + 1
        self.plates.append(
            PrintedPlate(number, plate.settings, plate.job.path, printed_actions(program), scoring)
        )
        self.lines, self._lag = judge(self.space, self.plates)
        return track


def true_regimes(paste: Paste, space: Space, settings: Floats) -> np.ndarray:
    """Each as its place in `Regime`."""
    rows = zip(space.area_mm2(settings), settings[:, STANDOFF], settings[:, SPEED], strict=True)
    return np.array([[*Regime].index(Regime(steady_regime(paste, *row))) for row in rows])
