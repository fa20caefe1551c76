"""What a schedule asks for, and the moments that this comes to."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from service.lab.requests import CampaignRequest, Name, Request, example

_time_zones = cache(available_timezones)


class ScheduleRequest(Request):
    model_config = example(
        name="weekday evenings",
        cron="0 18 * * MON-FRI",
        time_zone="Europe/Zurich",
        max_hours=14,
        campaign={"printer": "sim", "shape_id": 1, "material": "caulk", "episodes": 20},
    )

    name: Name
    campaign: CampaignRequest
    time_zone: Name
    """An IANA name, such as `Europe/Zurich` or `UTC`."""
    at: datetime | None = None
    """For a single run: the time on the clock in `time_zone`, unless it has an offset."""
    cron: Name | None = None
    """For repeated runs: minute, hour, day of month, month and day of week."""
    max_hours: float | None = Field(default=None, gt=0, le=10_000)
    """Each run's deadline, counted from the time for which it was set."""
    grace_minutes: float = Field(default=60, ge=1, le=100_000)
    """A run counts as missed if no server was up this long after its time."""
    if_missed: Literal["skip", "run"] = "skip"
    """`run` starts one run as soon as a server is back, however many were missed."""
    if_overlapping: Literal["skip", "queue"] = "skip"
    """While this schedule's last run is unfinished. `queue` lets one more wait behind it."""

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        # `localtime` would mean something else on each host.
        if name not in _time_zones() or name == "localtime":
            raise ValueError("this is not a time zone such as Europe/Zurich or UTC")
        return name

    @field_validator("cron")
    @classmethod
    def _valid_cron(cls, expression: str | None) -> str | None:
        if expression is None:
            return None
        if len(expression.split()) != 5:
            raise ValueError("give five fields: minute, hour, day of month, month and day of week")
        try:
            CronSim(expression, datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f"{error}".lower()) from None
        return expression

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if (self.at is None) == (self.cron is None):
            raise ValueError("give either at or cron")
        if self.campaign.deadline:
            raise ValueError("give max_hours in place of the campaign's deadline")
        if self.at and not 2000 <= self.at.year < 2990:
            raise ValueError("at: the year must be from 2000 to 2989")
        if self.at and self.at.tzinfo is None:
            before, after = (self.at.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
            if before != after:
                how = "show that time twice" if before < after else "skip that time"
                raise ValueError(f"at: the clocks in {self.time_zone} {how}; add an offset such as +01:00")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def description(self) -> str:
        if self.cron:
            return f"{CronSim(self.cron, datetime.now(UTC)).explain()} ({self.time_zone})"
        once = next(self.runs_after(datetime.min.replace(tzinfo=UTC)))
        return f"Once, on {self.on_the_clock(once)} ({self.time_zone})"

    def on_the_clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d at %H:%M}"

    def runs_after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC and in order. As in Debian's cron, a time of day that the clocks skip comes when they
        jump, and one that they repeat comes the first time only."""
        if self.at:
            runs: Iterator[datetime] = iter(
                [self.at if self.at.tzinfo else self.at.replace(tzinfo=self.zone)]
            )
        else:
            runs = CronSim(str(self.cron), moment.astimezone(self.zone))
        # Asked within a repeated hour, CronSim first gives times from its earlier pass.
        for run in runs:
            if run.astimezone(UTC) > moment:
                moment = run.astimezone(UTC)
                yield moment
