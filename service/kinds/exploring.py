"""Prints plates of test lines, each where the map of the printable window is least sure."""

from dataclasses import asdict

import numpy as np
from sqlalchemy.orm import Session

from service.errors import InputError
from service.explore.lag import Lag
from service.explore.limits import space_for
from service.explore.plates import lay_out
from service.explore.redrawing import survey_there
from service.explore.results import plates_of
from service.explore.space import Space
from service.explore.window import Survey
from service.kinds.kind import Trial, Turn
from service.lab.bed import find_origin
from service.lab.job import Job
from service.lab.queue import locked_campaign
from service.lab.requests import CampaignRequest, Ranges
from service.printer.profile import Profile
from service.storage.states import Role
from service.storage.tables import Json

_SYRINGE_SHARE = 0.75  # for a plate's test lines; the rest is for its purge, control line and primes


class Exploring:
    def jobs(self, session: Session, request: CampaignRequest, profile: Profile) -> list[Job]:
        """One plate that runs evenly from the lowest flow to the highest."""
        space, ranges = space_for(request, profile), request.explore or Ranges()
        _check_largest_plate(space, ranges, profile)
        unit = np.full((ranges.lines, 3), 0.5)
        unit[:, 1] = np.linspace(0, 1, ranges.lines)
        return [lay_out(space, space.at(unit), ranges.line_mm, Lag(), profile).job]

    def next_trial(self, turn: Turn) -> Trial:
        space, ranges = space_for(turn.request, turn.profile), turn.request.explore or Ranges()
        found = _think(turn, space, ranges.lines, turn.request.episodes - turn.campaign.episodes_done)
        if found.window:  # so that it can be watched, and outlives an abort
            with turn.lab.db.write() as session:
                locked_campaign(session, turn.campaign.id)[1].result = found.window.model_dump(mode="json")
        plate = lay_out(space, found.next_settings, ranges.line_mm, found.lag, turn.profile)
        detail = {"settings": plate.settings.tolist(), "space": asdict(space)}
        return Trial(plate.job, Role.EXPLORE, actions=plate.actions, detail=detail)

    def conclude(self, turn: Turn) -> Json | None:
        window = _think(turn, space_for(turn.request, turn.profile), count=0, plates_left=0).window
        return window.model_dump(mode="json") if window else None


def _check_largest_plate(space: Space, ranges: Ranges, profile: Profile) -> None:
    """Any plate may turn out to be all wide lines, and must not end the campaign half-way."""
    widest = space.corners[[space.ideal_width_mm(space.corners).argmax()] * ranges.lines]
    job = lay_out(space, widest, ranges.line_mm, Lag(), profile).job
    x0, y0, x1, y1 = job.footprint_mm
    if find_origin(job.footprint_mm, profile.area_mm, []) is None:
        width_mm, height_mm = np.subtract(profile.area_mm[2:], profile.area_mm[:2]).clip(0)
        raise InputError(
            f"{ranges.lines} lines at the highest flow need {x1 - x0:.0f} x {y1 - y0:.0f} mm, and the "
            f"print area that the camera can see is {width_mm:.0f} x {height_mm:.0f} mm. "
            "Ask for fewer or shorter lines."
        )
    profile.viewpoints(job.segments.bounds_mm)  # refuses a plate that takes too many photos
    needed_ul = ranges.lines * ranges.line_mm * space.area_mm2(space.corners).max()
    if needed_ul > _SYRINGE_SHARE * 1000 * profile.settings.syringe_ml:
        raise InputError(
            f"{ranges.lines} lines at the highest flow need {needed_ul / 1000:.2f} ml, too much for a "
            f"syringe of {profile.settings.syringe_ml:g} ml. Ask for fewer or shorter lines."
        )


def _think(turn: Turn, space: Space, count: int, plates_left: int) -> Survey:
    with turn.lab.db.read() as session:
        plates = plates_of(session, turn.campaign.id)
    found: Survey = turn.think(survey_there, space, plates, turn.campaign.seed, count, plates_left)
    return found
