"""What the page shows of time, plans, pauses, bookings and allowances."""

import pytest
from playwright.sync_api import expect

from blocktimer.node import Key
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.money import COIN, format_coins

pytestmark = pytest.mark.xdist_group("dashboard")

TICKER = "def tick():\n    pass"
SMALL = {"gas_limit": 50_000, "cell_limit": 100}


def test_a_clock_timers_page_follows_its_dates_and_its_pause(tab, node):
    timer_id = node.set_timer(node.deploy(TICKER), "tick", cron="0 9 * * 1-5", times=3)
    tab.open(f"timer/{to_hex(timer_id)}")
    expect(tab.page.locator("#time")).to_have_text("2026-01-01 00:00:32 UTC")
    dates = "".join(f"2026-01-0{day} 09:00:00 UTC" for day in (1, 2, 5))
    expect(tab.card("Plan")).to_contain_text(f"Repeats0 9 * * 1-5Next runs{dates}Runs so far0 of 3")
    expect(tab.card("Plan")).to_contain_text("Grace30 days")

    node.pause_timer(timer_id)
    until = node.timer(timer_id).paused_until
    expect(tab.card("Plan")).to_contain_text(f"By its owner, who may resume it until block {until:,}.")
    expect(tab.card("Plan")).to_contain_text("Next runsnone")
    tab.expects_refusals = True  # The cancel may come between two of the page's requests.
    node.cancel_timer(timer_id)
    expect(tab.card("Plan")).to_be_hidden()


def test_a_booking_shows_on_its_page_and_counts_in_the_overview(tab, node):
    actor = node.deploy(TICKER)
    timer_id = node.set_timer(actor, "tick", height=57, booked=True, **SMALL)
    node.set_timer(actor, "tick", at_ms=node.time_ms + 25_000, **SMALL)
    tab.open(f"timer/{to_hex(timer_id)}")
    held = format_coins(node.timer(timer_id).deposit)
    expect(tab.card("Plan")).to_contain_text(f"Bookedfor block 57, with {held} coins held")

    node.advance_to(56)
    tab.open()
    assert tab.read_plot("Coming timers", "Home")[:3] == [
        "Block 57",
        "1 timer due",
        "1 by the clock, if blocks keep their pace",
    ]
    assert tab.read_plot("Coming timers")[-1] == "1 run booked, beside the lane"
    node.advance()
    expect(tab.tile("Fired")).to_have_text(str(len(node.events("TimerFired"))))
    assert tab.read_plot("Backlog", "End")[-1] == "Fired: 2"


def test_the_runway_says_when_it_is_an_allowance_that_runs_out(tab, node):
    actor, alice = node.deploy(TICKER), node.account("alice")
    node.sponsor(Key.dev().address, COIN, sender=alice)
    node.set_timer(actor, "tick", every=5, fee_payer=alice, **SMALL)
    short = node.forecast(actor).shortfall
    tab.open(f"actor/{to_hex(actor)}")
    expect(tab.card("Runway")).to_contain_text(
        f"will allow {format_coins(short.available)} coins. {short.remedy}"
    )


def test_an_actors_page_has_its_allowances_and_what_became_of_its_plans(tab, node):
    actor, alice, poor = node.deploy(TICKER), node.account("alice"), node.account("poor", COIN)
    node.sponsor(actor, 5 * COIN, per_blocks=100, sender=alice)
    node.set_timer(actor, "tick", every=2, sender=poor)
    start = node.time_ms + 60_000
    node.set_timer(actor, "tick", at_ms=start, every_ms=3_600_000, grace_ms=1_000)
    node.set_timer(actor, "tick", at_ms=start, grace_ms=1_000)
    node.warp(minutes=90)
    node.advance(3)

    tab.page.set_viewport_size({"width": 320, "height": 640})
    tab.open(f"actor/{to_hex(actor)}")
    expect(tab.card("Allowances")).to_contain_text("5 each 100 blocks5134 (in 94 blocks)none")
    expect(tab.card("Live timers").locator("tbody tr")).to_contain_text(
        ["scheduled2026-01-01 02:01:35 UTCevery 1 hour", "pausedonce resumedevery 2 blocks"]
    )
    changes = tab.card("Recent changes")
    expect(changes).to_contain_text("2 slots from 2026-01-01 00:01:35 UTC, past the grace.")
    expect(changes).to_contain_text("Its payer could not cover a run. Anyone may resume it")
    expect(changes).to_contain_text("allows 5 coins each 100 blocks to")
    expect(tab.card("Ended without a fire")).to_contain_text("Not fired by 2026-01-01 00:01:36 UTC.")
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 320
