"""A simulated printer that clears its own bed and refills its own syringe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drivers.sim import Paste, SimRig
from optimizer.printing import Actions, Floats, Observation, Plunger
from service.errors import InputError
from service.lab.bed import cell_at, check_fits, find_origin
from service.lab.job import Job, bounds_of, plunger_of, printed_actions
from service.lab.planners import observe
from service.printer.hardware import SimulatedHardware, rig_settings
from service.printer.printer import Printer
from service.printer.profile import Profile
from service.settings import Point, PrinterSettings, Rectangle
from service.shapes import Shape, segment
from vision import score

RESERVE = 0.03  # of the syringe, which is never used
UNEVENNESS_MM = 0.02  # of the bed, up or down, and corrected by nothing
PX_PER_MM = 20
FRAME_MARGIN_MM = 16  # room for the registration's search, on both sides together
FRAME_PX = ((320, 320), (1920, 1080))  # least and most


def study_printer(
    shapes: Sequence[Shape], e_steps_per_mm: float = 1600, seed: int = 0, syringe_ml: float = 10
) -> PrinterSettings:
    """The default simulated printer, with a frame just large enough, since pixels are most of the cost."""
    needed_px = PX_PER_MM * (np.max([shape.size_mm for shape in shapes], axis=0) + FRAME_MARGIN_MM)
    size_px = np.clip(16 * np.ceil(needed_px / 16), *FRAME_PX).astype(int).tolist()
    camera = {"px_per_mm": PX_PER_MM, "size_px": size_px}
    syringe = {"e_steps_per_mm": e_steps_per_mm, "syringe_ml": syringe_ml}
    return PrinterSettings.model_validate({"port": "sim", **syringe, "camera": camera, "sim": {"seed": seed}})


def check_shape(shape: Shape) -> Shape:
    """Refuses, before any trial has run, a shape that the study's printer cannot hold."""
    profile = Profile(study_printer([shape]))
    check_fits(Job(segment(shape), profile).footprint_mm, profile.area_mm)
    return shape


class SimulatedLab:
    """Call `prepare` and then `print`, once for each episode."""

    job: Job
    origin_mm: Point

    def __init__(self, settings: PrinterSettings, paste: Paste) -> None:
        self.rig = SimRig(replace(rig_settings(settings), paste=paste, unevenness_mm=UNEVENNESS_MM))
        self.printer = Printer(SimulatedHardware(settings, self.rig))
        self.printer.connect()
        self.printer.home()
        self.load = 0
        self.left_ul = self._capacity_ul = 1000 * settings.syringe_ml
        self._cells: list[Rectangle] = []
        self._rng = np.random.default_rng(settings.sim.seed)

    @property
    def plunger(self) -> Plunger:
        return plunger_of(self.printer.profile.machine, self.left_ul / self._capacity_ul, self.load)

    def prepare(self, shape: Shape) -> None:
        """Takes a free cell at random, and photographs it empty."""
        profile = self.printer.profile
        self.job = Job(segment(shape), profile)
        check_fits(self.job.footprint_mm, profile.area_mm)
        while not (origin_mm := find_origin(self.job.footprint_mm, profile.area_mm, self._cells, self._rng)):
            self.rig.clear_bed()
            self._cells = []
        self.origin_mm = origin_mm
        self._cells.append(cell_at(self.job.footprint_mm, origin_mm))
        self._viewpoints = profile.viewpoints(bounds_of(self.job.track(origin_mm)))
        self._empty = self.printer.photograph(self._viewpoints)

    def has_ink_for(self, actions: Actions) -> bool:
        needed_ul = self.job.program(actions, self.origin_mm).peak_ul + RESERVE * self._capacity_ul
        if needed_ul > self._capacity_ul:
            raise InputError("One print of this shape needs more ink than the simulated syringe holds.")
        return needed_ul <= self.left_ul

    def refill(self) -> None:
        self.rig.refill()
        self.load, self.left_ul = self.load + 1, self._capacity_ul

    def print(self, actions: Actions) -> tuple[Observation, Floats]:
        """What the camera measured, and the true widths, which no planner may see."""
        plunger, track = self.plunger, self.job.track(self.origin_mm)
        program = self.job.program(actions, self.origin_mm, self.left_ul)
        self.printer.run(program)
        self.left_ul -= program.ink_ul
        photos = self.printer.photograph(self._viewpoints, self._empty)
        scoring = score(self.printer.views(photos, self._empty), track)
        self.printer.take_log()
        observation = observe(self.job.path, plunger, printed_actions(program), scoring)
        return observation, self.rig.true_widths(track.start_mm, track.end_mm)
