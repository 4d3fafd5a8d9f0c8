"""What a cron expression means, what is refused, and what a search costs."""

from datetime import UTC, datetime, timedelta
from itertools import count, islice
from random import Random

import pytest
from cronsim import CronSim

from blocktimer import Chain, InvalidInput
from blocktimer.timers.cron_expression import first_match, last_match, match_after, normalised
from tests.support import TICKER, Puppet, at, do, reverts

START_MS = at("2026-01-01 00:00")


@pytest.mark.parametrize(
    "written", ["0 9 * jan,jul mon-fri", " 0\t9  *  Jan, Jul  Mon - Fri\r\n", "0 9 * JAN ,JUL MON-FRI"]
)
def test_letter_case_and_spacing_do_not_matter(written):
    assert normalised(written) == "0 9 * JAN,JUL MON-FRI"


@pytest.mark.parametrize(
    ("expression", "first"),
    [
        ("0 0 L 2 *", "2026-02-28 00:00"),
        ("0 0 LW 1 *", "2026-01-30 00:00"),
        ("30 8 * * 5L", "2026-01-30 08:30"),
        ("0 0 * * mon#2", "2026-01-12 00:00"),
        ("0 0 13 * fri", "2026-01-02 00:00"),
        ("0 0 * * 7", "2026-01-04 00:00"),
        ("*/60 */24 * * *", "2026-01-02 00:00"),
    ],
)
def test_the_first_match(expression, first):
    assert first_match(normalised(expression), START_MS) == at(first)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "has 0 fields, not 5"),
        ("@daily", "has 1 field, not 5.*'0 9 \\* \\* 1-5'"),
        ("0 0 9 * * *", "has 6 fields"),
        ("60 * * * *", "bad minute field, '60'; use \\* or 0 to 59"),
        ("0 24 * * *", "bad hour field"),
        ("0 0 0 * *", "bad day-of-month field"),
        ("0 0 ? * MON", "bad day-of-month field"),
        ("0 0 * JANUARY *", "bad month field"),
        ("0 0 * * FRI-MON", "as in MON-FRI or SAT,SUN"),
        ("0 0 * * 1/2/3", "bad day-of-week field"),
        ("0 0 * * 1L/2", "bad day-of-week field"),
        ("0 */25 * * *", "wider than its hour field.*every_ms=90_000_000"),
        ("0 0 * */13 *", "wider than its month field"),
        ("0 9 * * 1\u20135", "not ASCII"),
        ("\u0663 * * * *", "not ASCII"),
        ("1," * 64 + "1 * * * *", "over 128 characters"),
        ("0 0 */31,L * 2#4", "L or # beside a step"),
        ("0 0 30 2 *", "never matches"),
        ("0 0 31 2,4 */2", "never matches"),
    ],
)
def test_a_wrong_expression_is_refused_with_the_field_and_a_remedy(expression, message):
    with pytest.raises(InvalidInput, match=message):
        first_match(normalised(expression), START_MS)


def test_any_text_gives_a_slot_or_a_refusal():
    random, slots = Random(1), 0
    pieces = ["*", "*", "*", "1", "5", "31", "L", "LW", "MON", "FEB", "_", "-", "/", ",", "#", "\0"]
    for _ in range(4_000):
        fields = ["".join(random.choices(pieces, k=random.choice([1, 2, 3, 5]))) for _ in range(2)]
        places = random.sample(range(5), 2)
        text = " ".join(fields[places.index(place)] if place in places else "*" for place in range(5))
        try:
            slots += first_match(normalised(text), START_MS) > START_MS
        except InvalidInput as refusal:
            assert str(refusal).startswith("the cron expression")  # noqa: PT017 (either outcome is right)
    assert slots > 20


def test_both_searches_agree_with_walking_the_minutes():
    random = Random(2)
    for _ in range(40):
        minutes, hours, days = ({*random.sample(range(most), 3)} for most in (60, 24, 7))
        expression = " ".join(
            [*(",".join(map(str, field)) for field in (minutes, hours)), "* *", ",".join(map(str, days))]
        )
        start = datetime(2027, 12, 25, tzinfo=UTC) + timedelta(minutes=random.randrange(10_000))
        walk = (start + timedelta(minutes=step) for step in count(1))
        matching = (
            one
            for one in walk
            if one.minute in minutes and one.hour in hours and one.isoweekday() % 7 in days
        )
        first, second = (int(one.timestamp()) * 1_000 for one in islice(matching, 2))
        assert [match_after(expression, moment) for moment in (first - 1, first, first + 999)] == [
            first,
            second,
            second,
        ]
        assert [last_match(expression, first, moment) for moment in (second - 1, second, second + 999)] == [
            first,
            second,
            second,
        ]


def test_a_search_is_paid_for_by_its_length_and_stops_with_the_gas():
    chain = Chain()
    ticker, puppet = chain.deploy(TICKER), Puppet(chain)

    def cycles(**plan):
        chain.set_timer(ticker, "tick", **plan)
        return chain._ledger.builder.receipts[-1].cycles_used

    plain = cycles(every_ms=60_000)
    assert cycles(cron="* * * * *") - plain == 4_000 + 40
    assert cycles(cron="0 0 29 2 *") - plain > 4_000 + 40 * 80
    with reverts("ERR_OUT_OF_GAS"):
        puppet.run(do.set_timer("run", cron="0 0 29 2 */7"), gas_limit=15_000)
    chain.advance(61)
    by_period, by_expression = (fire.cycles_used for fire in reversed(chain.events("TimerFired")))
    assert by_expression - by_period == 2_000


@pytest.fixture
def days_searched(monkeypatch):
    days, match_day = [], CronSim.match_day
    monkeypatch.setattr(CronSim, "match_day", lambda search, day: days.append(day) or match_day(search, day))
    return days


def test_moving_a_cron_timer_pays_for_the_search_that_its_run_will_make(days_searched):
    timer = (chain := Chain()).set_timer(chain.deploy(TICKER), "tick", cron="0 0 29 2 */7")
    days_searched.clear()
    paid = chain.update_timer(timer, at_ms=0).cycles_used
    assert paid == 5_200 + 2_000 + 40 * len(set(days_searched)) > 14_000


def test_dropping_runs_searches_no_more_days_than_the_removal_budget_pays_for(days_searched):
    puppet = Puppet(chain := Chain(gc_cycles_per_block=12_000))
    for _ in range(12):
        puppet.set_timer(cron="0 0 29 2 */7", at_ms=chain.time_ms + 1_500, grace_ms=0)
    days_searched.clear()
    chain.advance(2)
    assert len(chain.events("TimerSkipped")) == 3
    assert len(days_searched) < 12 * 64
    chain.advance(3)
    assert len(chain.events("TimerSkipped")) == 12
