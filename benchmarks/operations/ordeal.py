"""One endless campaign, whose processes are killed and whose database is taken away at random moments."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from random import Random
from typing import Any

import psutil

from benchmarks.operations.site import Site, is_gone
from benchmarks.operations.verdict import Scores, Verdict, judge, scores_of
from benchmarks.operations.witness import DRAWING, Witness
from service.storage.database import UNAVAILABLE
from service.storage.states import CampaignState
from tests.support.labs import campaign_row, episode_rows, printer_row, settled, until

PRINTER = "bench"
VICTIMS = {"worker": 3, "server": 1, "both": 1}  # and their weights
_WATCH_S = 0.7  # longer than an idle worker sleeps
_PATIENCE_S = 600
_COMPLAINT = "The database is unavailable"  # a full disk may take several prints to be felt


class Ordeal:
    def __init__(self, site: Site, witness: Witness, seed: int) -> None:
        self.site, self.witness, self.random = site, witness, Random(seed)
        self.phases = Counter[str]()  # in which the kills landed
        self.unconfirmed_moves = 0
        self._seen: Scores = {}
        site.start_server()
        self._campaign = site.queue(PRINTER, episodes=100_000)
        self._episode_s = 0.0
        self._print_on()

    def crash(self, victim: str, again: bool = False) -> None:
        """Kills at a random moment, watches the printer until it is held, and confirms.

        With `again`, a second kill lands while the lab is recovering from the first.
        """
        self._wait_a_random_while()
        self._seen |= scores_of(self.site.lab)
        opening = self._kill(victim)
        if again:
            self._until(self.site.worker)
            time.sleep(self.random.uniform(0, 3))
            self._kill(self.pick_victim(), "recovering")
        self._confirm_when_held(opening)

    def outage(self, fault: AbstractContextManager[object], kill: bool = False) -> None:
        """The database is down or full for a while. With `kill`, the worker dies meanwhile."""
        self._wait_a_random_while()
        self._seen |= scores_of(self.site.lab)
        complaints = self.site.logs().count(_COMPLAINT)
        with fault:
            self._until(lambda: self.site.logs().count(_COMPLAINT) > complaints)
            self._until_still()
            opening = self._kill("worker", "in an outage") if kill else None
        if opening is not None:
            self._confirm_when_held(opening)
        self._print_on()

    def pick_victim(self) -> str:
        return self.random.choices(list(VICTIMS), list(VICTIMS.values()))[0]

    def verdict(self) -> Verdict:
        self._print_on()
        self.site.post(f"/campaigns/{self._campaign}/pause")
        settled(self.site.lab, self._campaign)
        return judge(self.site.lab, self.witness.strokes(), self._seen)

    def _wait_a_random_while(self) -> None:
        """Counted from the confirmation, from the next ink or from the next score."""
        chance = self.random.random()
        if chance < 0.4:
            # The printer is instant, so by chance alone few faults would land while ink flows.
            since = time.monotonic()
            self._until(lambda: self.witness.first_heard(DRAWING, since), every_s=0.002)
            time.sleep(self.random.uniform(0, 0.1 * self._episode_s))
            return
        if chance < 0.7:
            self._await_score()
        time.sleep(self.random.uniform(0, self._episode_s))

    def _kill(self, victim: str, phase: str | None = None) -> int:
        """Gives how often the port had been opened by the processes that are now gone."""
        site = self.site
        worker: psutil.Process = self._until(site.worker)
        if victim != "server":
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        if victim != "worker":
            site.server.kill()
            site.server.wait()
        self.phases[phase or self._phase()] += 1
        self._until(lambda: is_gone(worker))  # one that has lost its server parks the tip first
        opening = self.witness.openings
        if victim != "worker":
            site.start_server(wait=False)
        self._killed_at = time.time()
        return opening

    def _phase(self) -> str:
        episodes = episode_rows(self.site.lab, self._campaign)
        return {"printing": "printing", "printed": "measuring"}.get(episodes[-1].state, "between prints")

    def _confirm_when_held(self, opening: int) -> None:
        lab = self.site.lab

        def held() -> bool:
            printer = printer_row(lab, PRINTER)
            back = printer.worker_id and printer.heartbeat_at.timestamp() > self._killed_at
            return bool(back and campaign_row(lab, self._campaign).state == CampaignState.WAITING)

        self._until(lambda: self.witness.moves_since(opening) or held())
        self._until(self.site.answers)
        time.sleep(_WATCH_S)
        self.unconfirmed_moves += len(self.witness.moves_since(opening))
        self.site.post(f"/printers/{PRINTER}/confirm")

    def _print_on(self) -> None:
        """Waits for two more scored prints, which also times one."""
        self._await_score()
        began = time.monotonic()
        self._await_score()
        self._episode_s = min(time.monotonic() - began, 2.0)

    def _await_score(self) -> None:
        (before,) = self._until(lambda: [len(scores_of(self.site.lab))])
        self._until(lambda: len(scores_of(self.site.lab)) > before)

    def _until_still(self) -> None:
        def still() -> bool:
            moves = len(self.witness.moves_since(0))
            time.sleep(1 + 2 * self._episode_s)
            return len(self.witness.moves_since(0)) == moves

        self._until(still)

    def _until(self, condition: Callable[..., object], every_s: float = 0.1) -> Any:
        def patiently() -> object:
            with suppress(*UNAVAILABLE):
                return condition()
            return None

        return until(patiently, _PATIENCE_S, every_s)


@contextmanager
def ordeal(folder: Path, seed: int, **top: str | None) -> Iterator[Ordeal]:
    # The bed is so large that it never fills, and every print of the run can be told by its place.
    with Witness(bed_mm=700) as witness, Site(folder, {PRINTER: witness.settings()}, **top) as site:
        try:
            yield Ordeal(site, witness, seed)
        except AssertionError as error:
            printer = printer_row(site.lab, PRINTER)
            raise AssertionError(
                f"The lab is stuck. {printer.hold_message}\n{site.logs()[-3000:]}"
            ) from error
