from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import pytest
from pydantic import ValidationError

from service.lab.timetable import ScheduleRequest

CAMPAIGN = {"printer": "sim", "shape_id": 1, "material": "gel", "episodes": 1}


def timetable(**fields):
    return ScheduleRequest(**{"name": "n", "campaign": CAMPAIGN, "time_zone": "Europe/Zurich"} | fields)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


# In 2027 Zurich goes from 02:00 to 03:00 on 28 March, and from 03:00 to 02:00 on 31 October, at 01:00 UTC.
@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 18 * * *", "2027-03-27 00:00", ["2027-03-27 17:00", "2027-03-28 16:00"]),
        ("0 18 * * *", "2027-10-30 00:00", ["2027-10-30 16:00", "2027-10-31 17:00"]),
        ("30 2 * * *", "2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-29 00:30"]),
        ("15,30 2,3 * * *", "2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-28 01:15"]),
        ("30 2 * * *", "2027-10-30 12:00", ["2027-10-31 00:30", "2027-11-01 01:30"]),
        ("30 2 * * *", "2027-10-31 01:10", ["2027-11-01 01:30"]),
        ("30 * * * *", "2027-10-31 00:00", ["2027-10-31 00:30", "2027-10-31 01:30", "2027-10-31 02:30"]),
        ("0 9 * * mon-fri", "2027-01-08 09:00", ["2027-01-11 08:00"]),
        ("0 0 29 2 *", "2027-01-01 00:00", ["2028-02-28 23:00", "2032-02-28 23:00"]),
    ],
)
def test_runs_follow_the_local_clock(cron, after, expected):
    runs = timetable(cron=cron).runs_after(utc(after))
    assert list(islice(runs, len(expected))) == [*map(utc, expected)]


@pytest.mark.parametrize(
    "zone", ["America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]
)
@pytest.mark.parametrize("cron", ["0 0 * * *", "30 1 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_run_comes_once_on_each_day_of_a_year(zone, cron):
    request, runs = timetable(cron=cron, time_zone=zone), [utc("2027-01-01 12:00")]
    for _ in range(366):
        runs.append(next(request.runs_after(runs[-1] + timedelta(seconds=0.4))))
    days = [run.astimezone(request.zone).date() for run in runs[1:]]
    assert {later - earlier for earlier, later in pairwise(days)} == {timedelta(days=1)}


@pytest.mark.parametrize(
    ("at", "expected"),
    [("2027-07-01T18:00", "2027-07-01 16:00"), ("2027-10-31T02:30+01:00", "2027-10-31 01:30")],
)
def test_a_single_run_is_on_the_zones_clock_unless_it_has_an_offset(at, expected):
    assert list(timetable(at=at).runs_after(utc("2027-01-01 00:00"))) == [utc(expected)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "either at or cron"),
        ({"at": "2027-07-01T18:00", "cron": "0 0 * * *"}, "either at or cron"),
        ({"at": "2027-03-28T02:30"}, "skip that time"),
        ({"at": "2027-10-31T02:30"}, "twice"),
        ({"at": "0001-01-01T00:00"}, "year"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 0 30 2 *"}, "bad day-of-month"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 0 * * *", "time_zone": "Europe"}, "not a time zone"),
        ({"cron": "0 0 * * *", "campaign": CAMPAIGN | {"deadline": "2030-01-01T00:00Z"}}, "max_hours"),
    ],
)
def test_a_bad_timetable_is_refused_with_its_cause(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        timetable(**fields)
