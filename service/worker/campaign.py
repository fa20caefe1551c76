"""Takes a campaign one step further: an episode, a pause or its end."""

from datetime import timedelta

from service.kinds import KINDS, Turn
from service.kinds.check import check_trial
from service.lab.campaigns import checked_prints, request_of
from service.lab.events import WORKER
from service.lab.holds import hold, open_episodes
from service.lab.queue import move
from service.lab.standoffs import at_standoff
from service.lab.stopping import Ending, ending
from service.storage.states import CampaignState, EpisodeState, Hold
from service.storage.tables import CampaignRow, Json, PrinterRow, now
from service.worker.episode import finish_episode, run_episode
from service.worker.signals import CampaignOver, NeedsOperator
from service.worker.station import Station
from service.worker.supplies import load_material

_CLOG_PRINTS = 2


def advance(station: Station, campaign: CampaignRow) -> None:
    if campaign.state == CampaignState.QUEUED:
        _start(station, campaign)
    elif campaign.requested:
        _carry_out_request(station, campaign)
    else:
        request = request_of(campaign)
        profile = at_standoff(station.printer.profile, request.standoff_mm)
        station.use_setup(profile.settings)
        turn = Turn(
            station.lab,
            campaign,
            request,
            profile,
            station.thinker.think,
            lambda: station.learner.knowledge(campaign.material, request.planner).model_id,
        )
        with station.working_on(campaign.id):
            try:
                _take_turn(station, turn)
            except CampaignOver as over:
                park(station)
                end(station, campaign.id, over.ending, KINDS[campaign.kind].conclude(turn))


def park(station: Station) -> None:
    if station.printer.homed and not station.printer.parked:
        station.printer.park()


def end(station: Station, campaign_id: int, how: Ending, result: Json | None = None) -> None:
    with station.change() as (session, row):
        campaign = session.get_one(CampaignRow, campaign_id)
        if campaign.state == CampaignState.RUNNING:
            campaign.result = result or campaign.result  # an exploration keeps its map so far
            move(session, campaign, how.state, WORKER, how.reason, how.message)
            if how.state == CampaignState.FAILED:
                message = f"Campaign {campaign_id} failed. {how.message} Confirm to go on with the queue."
                hold(session, row, Hold.CAMPAIGN_FAILED, message)


def _start(station: Station, queued: CampaignRow) -> None:
    with station.change() as (session, row):
        campaign = session.get_one(CampaignRow, queued.id)
        if campaign.state != CampaignState.QUEUED:
            return
        if station.printer.zeroing and station.printer.homed:
            message = (
                "A campaign came due during a zeroing. Finish or cancel it, remove the gauge, then confirm."
            )
            hold(session, row, Hold.ZEROING, message)
        if row.hold:
            move(session, campaign, CampaignState.WAITING, WORKER, row.hold, row.hold_message)
            return
        move(session, campaign, CampaignState.RUNNING, WORKER)
    station.printer.homed = False  # an idle printer may have been pushed by hand, or have let its motors go
    station.connect()
    station.look()
    with station.lab.db.read() as session:
        # Settings, firmware and calibration may all have changed since it was queued.
        checked_prints(station.lab, session, request_of(campaign))


def _carry_out_request(station: Station, asked: CampaignRow) -> None:
    park(station)
    with station.change() as (session, _):
        campaign = session.get_one(CampaignRow, asked.id)
        if campaign.requested:
            move(session, campaign, campaign.requested, WORKER, "operator")


def _take_turn(station: Station, turn: Turn) -> None:
    campaign = turn.campaign
    with station.lab.db.read() as session:
        unmeasured = open_episodes(session, station.name, EpisodeState.PRINTED)
        how = ending(session, campaign, turn.request)
        flowed_at = session.get_one(PrinterRow, station.name).flowed_at
    if unmeasured:
        finish_episode(station, unmeasured[0].id)
        return
    if campaign.empty_in_a_row >= _CLOG_PRINTS:
        message = f"{_CLOG_PRINTS} prints in a row laid almost no ink. Clear the tip, purge, then confirm."
        raise NeedsOperator(Hold.CLOG, message)
    if how:
        raise CampaignOver(how)
    load_material(station, campaign)
    trial = KINDS[campaign.kind].next_trial(turn)
    if flowed_at and now() - flowed_at > timedelta(minutes=station.settings.long_idle_minutes):
        trial = check_trial(trial.job.segments, turn.profile)
    run_episode(station, turn, trial)
