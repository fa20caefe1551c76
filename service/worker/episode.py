"""One episode: one print, from its plan to its lesson."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drivers.gcode import Program
from drivers.link import LinkError
from optimizer.printing import Plan
from service.errors import Interrupted
from service.kinds import Trial, Turn
from service.lab.bed import cell_at
from service.lab.episodes import add_photo, photos_of
from service.lab.holds import close_episodes
from service.lab.job import bounds_of, plunger_of, printed_actions
from service.lab.lab import SOFTWARE_VERSION
from service.lab.learner import Knowledge
from service.lab.outcomes import Outcome
from service.lab.printers import claim_cell, current_load, usable_ul
from service.lab.queue import announce_episode
from service.lab.records import PrintRecord
from service.lab.stopping import over_budget
from service.printer.printer import Photo
from service.settings import Point
from service.storage.database import MAX_ID, put_blob, read_blob
from service.storage.states import CampaignState, EpisodeState, Role
from service.storage.tables import CampaignRow, EpisodeRow, LoadRow
from service.worker.signals import CampaignOver
from service.worker.station import Station
from service.worker.supplies import enough_ink, free_place, load_material
from vision import Track, decode_photo, score

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Planned:
    trial: Trial
    seed: int
    origin_mm: Point
    load: LoadRow
    knowledge: Knowledge
    program: Program
    record: PrintRecord


def run_episode(station: Station, turn: Turn, trial: Trial) -> None:
    printer, campaign = station.printer, turn.campaign
    rng = np.random.default_rng([campaign.seed, campaign.episodes_begun])
    origin_mm, bed = free_place(station, trial.job.footprint_mm, rng if trial.scatter else None)
    track = trial.job.track(origin_mm)
    station.get_ready()
    # The photo comes before the plan because the last print's fit is still running.
    empty = printer.photograph(printer.profile.viewpoints(bounds_of(track)))
    station.photo_bytes = sum(len(photo.data) for photo in empty)
    planned = _plan(station, turn, trial, origin_mm, seed=int(rng.integers(MAX_ID)))
    if trial.role == Role.LEARN and trial.planner != "nominal":
        station.thinker.preload("botorch")
    station.run_hook(station.settings.wipe_gcode)
    episode = _claim(station, turn, planned, bed, empty)
    outcome = _print(station, episode, planned.program)
    _measure(station, outcome, track, empty)
    if trial.role == Role.LEARN:
        station.learner.start_fit(campaign.material, trial.planner)


def finish_episode(station: Station, episode_id: int) -> None:
    """Photographs and scores a print that a fault or a crash left unmeasured."""
    with station.lab.db.read() as session:
        episode = session.get_one(EpisodeRow, episode_id)
        track = PrintRecord.from_data(episode.record).track
        stored = [(read_blob(session, row.blob), row) for row in photos_of(session, episode, empty=True)]
    empty = [Photo(data, decode_photo(data), (row.anchor_x_mm, row.anchor_y_mm)) for data, row in stored]
    station.get_ready()
    outcome = Outcome(episode_id=episode_id, gcode=episode.gcode, completed=True)
    if episode.calibration_id == station.calibration_id:
        _measure(station, outcome, track, empty)
    else:
        with station.change() as (session, _):
            close_episodes(
                session,
                station.name,
                EpisodeState.PRINTED,
                "The printer was calibrated before it was photographed.",
            )


def _plan(station: Station, turn: Turn, trial: Trial, origin_mm: Point, seed: int) -> _Planned:
    job, campaign = trial.job, turn.campaign
    load = load_material(station, campaign)
    plunger = plunger_of(job.profile.machine, load.left_ul / (1000 * station.settings.syringe_ml), load.id)
    knowledge = (
        Knowledge(trial.model_id)
        if trial.model_id
        else station.learner.knowledge(campaign.material, trial.planner)
    )
    plan = (
        Plan(trial.actions)
        if trial.actions
        else station.learner.plan(trial.planner, knowledge.model_id, job.path, plunger, seed)
    )
    program = job.program(plan.actions, origin_mm)
    if ending := over_budget(campaign, turn.request, program.ink_ul):
        raise CampaignOver(ending)
    if not enough_ink(station, load, program):
        return _plan(station, turn, trial, origin_mm, seed)
    actions, camera = printed_actions(program), station.printer.profile.camera
    record = PrintRecord(
        job.track(origin_mm), camera, job.path, plunger, actions, plan.forecast, trial.detail
    )
    return _Planned(trial, seed, origin_mm, load, knowledge, program, record)


def _claim(station: Station, turn: Turn, planned: _Planned, bed: int, empty: Sequence[Photo]) -> EpisodeRow:
    """Commits the intent to print, with its cell and its ink, if all is still as it was planned for."""
    trial, program = planned.trial, planned.program
    station.check_in()
    with station.change() as (session, row):
        campaign, load = session.get_one(CampaignRow, turn.campaign.id), current_load(session, station.name)
        if (campaign.state, campaign.requested, row.hold, row.bed, load.id) != (
            CampaignState.RUNNING,
            None,
            None,
            bed,
            planned.load.id,
        ):
            raise Interrupted
        if program.peak_ul > usable_ul(load.left_ul, station.settings):  # the wipe may have taken the rest
            raise Interrupted
        load.used_ul += program.ink_ul
        campaign.ink_ul += program.ink_ul
        campaign.episodes_begun += 1
        episode = EpisodeRow(
            campaign_id=campaign.id,
            number=campaign.episodes_begun,
            state=EpisodeState.PRINTING,
            role=trial.role,
            material=campaign.material,
            shape_id=trial.shape_id,
            setup_id=station.setup.id,
            load_id=load.id,
            calibration_id=station.calibration_id,
            model_id=planned.knowledge.model_id,
            fit_error=planned.knowledge.fit_error,
            cell_id=claim_cell(session, row, cell_at(trial.job.footprint_mm, planned.origin_mm)).id,
            software_version=SOFTWARE_VERSION,
            planner=trial.planner,
            seed=planned.seed,
            origin_x_mm=planned.origin_mm[0],
            origin_y_mm=planned.origin_mm[1],
            ink_ul=program.ink_ul,
            gcode=put_blob(session, program.text.encode()),
            record=planned.record.to_data(),
        )
        session.add(episode)
        session.flush()
        for photo in empty:
            add_photo(session, episode, photo.data, photo.anchor_mm, empty=True)
        announce_episode(session, episode)
    return episode


def _print(station: Station, episode: EpisodeRow, program: Program) -> Outcome:
    printer = station.printer
    outcome = Outcome(episode_id=episode.id, gcode=episode.gcode, note="The print was cut short on request.")
    printer.take_log()
    station.pushed_at = time.monotonic()
    try:
        report = printer.run(program, station.must_stop)
        if not report.completed:
            printer.park(retract_ul=max(bead.retract_ul for bead in program.beads))
            raise Interrupted
        outcome.completed, outcome.stalled, outcome.note = True, report.stalled, None
    except LinkError as error:
        outcome.note = str(error)
        raise
    finally:
        outcome.serial_log = printer.take_log()
        station.spool.store(outcome)
    return outcome


def _measure(station: Station, outcome: Outcome, track: Track, empty: Sequence[Photo]) -> None:
    printer = station.printer
    photos = printer.photograph([printer.profile.viewpoint(photo.anchor_mm) for photo in empty], empty)
    outcome.photos = [(photo.anchor_mm, photo.data) for photo in photos]
    try:
        outcome.scoring = score(printer.views(photos, empty), track)
    except Exception as error:  # the photos must be kept, so that it can be scored again
        log.exception("Episode %d could not be scored", outcome.episode_id)
        outcome.note = f"Scoring failed: {error}"
    station.spool.store(outcome)
