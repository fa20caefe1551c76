"""Ranges that were accepted must never fail half-way through a campaign."""

import numpy as np

from service.errors import InputError
from service.explore.lag import Lag
from service.explore.limits import space_for
from service.explore.plates import lay_out
from service.kinds.exploring import Exploring
from service.lab.bed import find_origin
from service.lab.requests import ExplorationRequest
from service.printer.profile import Profile
from service.settings import PrinterSettings
from vision import check_resolution


def random_case(rng):
    def draw(low, high, count=None):
        return np.exp(rng.uniform(np.log(low), np.log(high), count)).round(3).tolist()

    standoff_mm = draw(0.15, 1.2)
    printer = {
        "port": "sim",
        "standoff_mm": standoff_mm,
        "print_z_mm": standoff_mm + 1,
        "travel_z_mm": 4,
        "min_z_mm": 1 + standoff_mm * draw(0.05, 0.9),
        "syringe_bore_mm": draw(4, 25),
        "syringe_ml": draw(1, 30),
        "max_plunger_mm_s": draw(0.05, 3),
        "camera": {"px_per_mm": draw(12, 60)},
    }
    ends = {"speed_mm_s": (1, 50), "flow": (0.3, 4), "standoff_mm": (0.1, 2)}
    ranges = {name: sorted(draw(*span, 2)) for name, span in ends.items() if rng.random() < 0.4}
    request = ExplorationRequest(
        printer="sim", material="any", episodes=1, width_mm=draw(0.5, 2.5), explore=ranges | {"lines": 3}
    )
    return request, Profile(PrinterSettings.model_validate(printer))


def test_every_corner_of_accepted_ranges_is_within_the_printers_limits():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(60):
        request, profile = random_case(rng)
        try:
            Exploring().jobs(None, request, profile)
        except InputError:
            continue
        accepted += 1
        space = space_for(request, profile)
        for corner in space.corners:
            plate = lay_out(space, np.array([corner] * 3), 50, Lag(rng.choice([0.2, 80])), profile)
            origin_mm = find_origin(plate.job.footprint_mm, profile.area_mm, [])
            plate.job.program(plate.actions, origin_mm, 1000 * profile.settings.syringe_ml)
            check_resolution(profile.camera, plate.job.segments.target_mm.min())
    assert accepted >= 25


def test_ranges_that_are_left_out_are_cut_to_the_printer():
    settings = PrinterSettings.model_validate({"port": "sim", "min_z_mm": 0.3, "max_plunger_mm_s": 0.2})
    space = space_for(ExplorationRequest(printer="sim", material="any", episodes=1), Profile(settings))
    assert space.standoff_mm == (0.3, 1)
    assert 0.199 < space.flow_ul_s(space.corners).max() / (np.pi * 6**2) <= 0.2
