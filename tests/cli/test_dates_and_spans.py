import re
from datetime import UTC, date, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktimer import InvalidInput
from blocktimer.files.times import Span, Time, When, parse_span, parse_time, parse_when, plain_cron
from blocktimer.primitives.times import LAST_TIME_MS, format_span, format_time

HOUR = 3_600_000
MIDNIGHT = 1_798_761_600_000  # The start of 2027.
NINE = MIDNIGHT + 9 * HOUR


@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-01T09:00:00Z",
        "2027-01-01t09:00z",
        "2027-01-01 09:00 UTC",
        "2027-01-01 9:00:00.000 gmt",
        "20270101T090000Z",
        "2027/1/1 10:00+01:00",
        "2027-01-01 14:30 +0530",
        "2027-01-01T04:00-05",
        "2026-12-31 23:00 UTC\u221210",
        "1 January 2027 09:00 UTC",
        "1st of January 2027 at 9 a.m. UTC",
        "Jan 1, 2027, 9:00\u202fAM UTC",
        "January 1,2027 1:00 pm GMT+4",
        "01-Jan-2027 09:00 UTC",
        "Fri, 01 Jan 2027 09:00:00 GMT",
        "Fri Jan  1 09:00:00 UTC 2027",
        "09:00 UTC on Friday, 1 January 2027",
        " 2027\u201101\u201101\u00a009:00\u00a0UTC\u200b\t",
        "'2027-01-01 09:00 UTC'",
        datetime(2027, 1, 1, 9, tzinfo=UTC),
    ],
)
def test_one_moment_may_be_written_in_many_ways(typed):
    assert (parse_time(typed, "it"), type(parse_when(typed, "it"))) == (NINE, Time)


@pytest.mark.parametrize(
    "typed", ["2027-01-31", "31 Jan 2027 UTC", "31/01/2027", "1/31/2027", "31.01.2027", date(2027, 1, 31)]
)
def test_a_day_alone_is_its_midnight_in_utc(typed):
    assert parse_when(typed, "it") == MIDNIGHT + 30 * 24 * HOUR


@given(st.integers(0, LAST_TIME_MS))
def test_every_time_and_span_reads_back_as_it_is_printed(ms):
    assert parse_time(format_time(ms), "it") == parse_span(format_span(ms), "it") == ms


@pytest.mark.parametrize(
    ("typed", "cause", "remedy", "meant"),
    [
        ("2027-01-01 09:00", "no time zone", r"write (\S+) for UTC", NINE),
        (datetime(2027, 1, 1, 9), "no time zone", r"as in (\S+)", NINE - HOUR),
        ("1 Jan 2027 9am CST", "zone CST", r"write (\S+) for UTC", NINE),
        ("2027-01-01 09:00 Europe/Paris", "zone EUROPE/PARIS", r"as in (\S+)", NINE - HOUR),
        ("01/02/2027", "the day or the month first", r"the day as (\S+)", MIDNIGHT + 24 * HOUR),
        (NINE // 1_000, "looks like seconds", r"milliseconds, (\d+)", NINE),
        (str(NINE // 1_000), "looks like seconds", r"'(.*)'", NINE),
    ],
)
def test_a_doubtful_date_is_refused_with_a_remedy_that_works(typed, cause, remedy, meant):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        parse_time(typed, "it")
    assert parse_time(re.search(remedy, str(refusal.value))[1], "it") == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("", "tomorrow", "2027", "January 2027", "1/1/27", "2027-02-30", "1969-12-31", time(9), True),
        *("2027-01-01 25:00Z", "2027-01-01 09:00+25:00", "2027-01-01 09:00+01:75", "2027-01-01+02:00"),
        *("Monday 1 January 2027", "2027-01-01 09:00 UTC or so", "9999-12-31 23:00-05:00", "9" * 100_000),
    ],
    ids=lambda typed: str(typed)[:30],
)
def test_what_is_no_date_is_refused(typed):
    with pytest.raises(InvalidInput, match=r"^the end"):
        parse_time(typed, "the end")


@pytest.mark.parametrize(
    "typed",
    [
        "1h30m",
        "90 Minutes",
        "1.5h",
        "1 hour, 30 min",
        "1 hr and 1,800 s",
        "PT1H30M",
        "+1H\u00a030M",
        "in 90m",
    ],
)
def test_one_span_may_be_written_in_many_ways(typed):
    assert (parse_span(typed, "it"), type(parse_when(typed, "it"))) == (1.5 * HOUR, Span)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        *((typed, "months or years") for typed in ("1 month", "4y", "1y 6mo", "P1M")),
        *((typed, "must be a span") for typed in ("-1h", "1,5h", "1:30", "1h30", "3 fortnights", "h")),
        ("1M", "minutes or months"),
        ("1.461 days", "ambiguous"),
        (30, "needs a unit"),
        ("0.1ms", "finer than a millisecond"),
        ("9999999 weeks", "past the year 9999"),
    ],
)
def test_a_doubtful_span_is_refused(typed, message):
    with pytest.raises(InvalidInput, match=message):
        parse_span(typed, "it")


def test_a_bare_number_is_blocks_unless_the_name_says_ms():
    assert [(type(read := parse_when(typed, "at")), read) for typed in (1000, "1,000", "1e3")] == [
        (When, 1000)
    ] * 3
    assert parse_span("5,000", "block_time_ms") == 5_000


def test_a_cron_expression_loses_what_pasting_and_shells_add():
    assert plain_cron(" '0\u00a09 *\t* 1\u20135'\r\n") == "0 9 * * 1-5"
