"""Tells people, through Apprise, when a printer needs them or a campaign ends."""

import logging
import threading

from sqlalchemy import update
lazy import apprise

from service.errors import InputError
from service.lab.events import events_of
from service.lab.lab import Lab
from service.storage.tables import EventRow, PrinterRow

_TITLES = {
    "printer.held": "{printer} waits for an operator",
    "campaign.completed": "Campaign {campaign} on {printer} is complete",
    "campaign.failed": "Campaign {campaign} on {printer} failed",
    "schedule.skipped": "A scheduled run on {printer} was skipped",
}

log = logging.getLogger(__name__)


class Notifier:
    """It follows the printer's events from its own thread, so a slow or broken service delays no print."""

    def __init__(self, lab: Lab, printer: str) -> None:
        self._lab, self._printer = lab, printer
        self._sending = threading.Lock()
        # Its log lines can hold the addresses, which are secrets.
        logging.getLogger("apprise").disabled = True
        self._apprise = apprise.Apprise()
        for number, address in enumerate(lab.settings.notify, 1):
            if not self._apprise.add(address.get_secret_value()):
                raise InputError(f"notify: address {number} is not one that Apprise knows.")

    def send_news(self) -> None:
        with self._sending:
            with self._lab.db.read() as session:
                after = session.get_one(PrinterRow, self._printer).notified_event_id
                news = events_of(self._printer).where(EventRow.id > after, EventRow.kind.in_(_TITLES))
                events = session.scalars(news.order_by(EventRow.id.desc()).limit(10)).all()
            for event in reversed(events):
                title = _TITLES[event.kind].format(printer=self._printer, campaign=event.campaign_id)
                if not self._apprise.notify(event.detail["message"], title, body_format="text"):
                    log.warning("A notification could not be sent: %s", title)
                with self._lab.db.write() as session:
                    session.execute(
                        update(PrinterRow).filter_by(name=self._printer).values(notified_event_id=event.id)
                    )
