"""Runs one campaign in this process, with a progress bar, for the commands that need no server."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from service.cli.options import TERMINAL, say
from service.errors import ConflictError
from service.lab import queue
from service.lab.campaigns import checked_prints, create_campaign
from service.lab.events import events_of
from service.lab.lab import Lab
from service.lab.requests import CampaignRequest
from service.lab.stops import emergency_stop
from service.storage.database import UNAVAILABLE, get
from service.storage.states import UNFINISHED, CampaignState
from service.storage.tables import CampaignRow, EventRow, PrinterRow
from service.worker.hosts import worker_thread
from service.worker.worker import Worker


class HeldError(ConflictError):
    pass


class Bench:
    """A printer that this process has to itself."""

    def __init__(self, lab: Lab, printer: str) -> None:
        self._lab, self._printer = lab, printer
        self._campaign_id: int | None = None
        self._interrupts = 0
        self.check_worker: Callable[[], None] = lambda: None

    def takes(self, campaign: CampaignRow) -> bool:
        return campaign.id == self._campaign_id

    def run(self, request: CampaignRequest, *, wait: bool = False, resume: bool = False) -> CampaignRow:
        """Returns once the campaign has ended or, unless told to `wait`, needs an operator."""
        with self._lab.db.read() as session:
            row = session.get_one(PrinterRow, self._printer)
            left_over = [old for old in queue.queue_of(session, self._printer) if old.created_by == TERMINAL]
        if row.hold and not wait:
            raise HeldError(
                f"{self._printer} waits for an operator: {row.hold_message} Use `beadloop confirm`."
            )
        if resume and not left_over:
            raise ConflictError(f"No earlier run on {self._printer} is unfinished.")
        if resume and (kind := left_over[-1].kind) != request.kind:
            raise ConflictError(
                f"The unfinished run is of the kind {kind!r}. Resume it with the command that began it."
            )
        campaign = left_over.pop() if resume else create_campaign(self._lab, request, TERMINAL)
        with self._lab.db.write() as session:
            for old in left_over:
                queue.interrupt(session, old.id, CampaignState.ABORTED, TERMINAL)
            if campaign.state == CampaignState.PAUSED:
                queue.resume(session, campaign.id, TERMINAL)
        with self._catching_interrupts():
            self._campaign_id = campaign.id
            return self._follow(campaign, wait)

    def _follow(self, campaign: CampaignRow, wait: bool) -> CampaignRow:
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
        after, aborting = 0, False
        with Progress(*columns, console=Console(stderr=True)) as progress:
            task = progress.add_task("", total=campaign.request["episodes"])
            while True:
                self.check_worker()
                try:
                    if self._interrupts and not aborting and campaign.state in UNFINISHED:
                        with suppress(ConflictError), self._lab.db.write() as session:
                            queue.interrupt(session, campaign.id, CampaignState.ABORTED, TERMINAL)
                        aborting = True
                    with self._lab.db.read() as session:
                        campaign = get(session, CampaignRow, campaign.id)
                        news = events_of(campaign_id=campaign.id).where(EventRow.id > after)
                        events = session.scalars(news.order_by(EventRow.id)).all()
                except UNAVAILABLE:
                    if self._interrupts:
                        raise
                    events = []
                for event in events:
                    after = event.id
                    if line := _line_for(event, campaign):
                        progress.console.print(line, markup=False, highlight=False, soft_wrap=True)
                progress.update(task, completed=campaign.episodes_done, description=campaign.state)
                if campaign.state not in UNFINISHED or (campaign.state == CampaignState.WAITING and not wait):
                    return campaign
                time.sleep(0.05)

    @contextmanager
    def _catching_interrupts(self) -> Iterator[None]:
        def interrupted(number: int, _frame: object) -> None:
            self._interrupts += 1
            if self._interrupts == 1:
                say("Relieving the pressure and parking. Ctrl-C again is an emergency stop.")
            elif number == signal.SIGINT:
                Thread(target=emergency_stop, args=(self._lab, self._printer, TERMINAL)).start()

        before = {number: signal.signal(number, interrupted) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextmanager
def bench(lab: Lab, first: CampaignRequest) -> Iterator[Bench]:
    """Checks the first request, and only then takes the printer and opens its port."""
    with lab.db.read() as session:
        checked_prints(lab, session, first)
    if lab.settings.printer(first.printer).simulated:
        say(f"Printer {first.printer} is simulated.")
    place = Bench(lab, first.printer)
    with worker_thread(Worker(lab, first.printer, place.takes)) as place.check_worker:
        yield place


def _line_for(event: EventRow, campaign: CampaignRow) -> str | None:
    detail = event.detail
    if event.kind == "episode.scored" and campaign.kind == "explore":
        return f"Episode {detail['number']}: test lines measured"
    if event.kind == "episode.scored":
        return f"Episode {detail['number']}: RMS width error {1000 * detail['error_mm']:.0f} µm"
    if event.kind in ("episode.interrupted", "episode.unscored"):
        return f"Episode {detail['number']}: {event.kind.removeprefix('episode.')}"
    if event.kind == "campaign.waiting":
        return f"Waiting: {detail['message']} Use `beadloop confirm`; `--resume` then goes on with this run."
    if event.kind in ("campaign.completed", "campaign.failed", "campaign.aborted"):
        return (
            f"Campaign {event.campaign_id} {event.kind.removeprefix('campaign.')}. {detail['message'] or ''}"
        )
    return None
