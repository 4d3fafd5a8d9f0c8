"""`answer_jobs`, and the example oracle that it drives."""

import json
from pathlib import Path

import cbor2
import pytest

from blocktimer import NO_ANSWER, Chain, JobFailure, Reverted
from tests.engine.test_jobs import BY_HAND, heard, request

EXAMPLES = Path(__file__).parents[2] / "examples"


def endings(chain):
    return [
        (e.height, e.name) for e in chain.events() if e.name in ("JobAnswered", "JobFailed", "JobTimedOut")
    ]


def test_the_oracle_survives_lost_jobs_and_wakes_a_watcher_that_pays_in_tokens(executor):
    chain = Chain(executor=executor)
    poller = chain.deploy(EXAMPLES / "poller.py", "https://prices.example/eth")
    insurer, alice = chain.deploy(EXAMPLES / "insurer.py", poller), chain.account("alice")
    chain.call(insurer, "insure", json.dumps({"holder": alice.hex(), "floor": 80, "payout": 500}))
    chain.answer_jobs(iter([{"price": 100}, JobFailure("HTTP 503"), NO_ANSWER, {"price": 70}]))
    chain.advance_to(41)
    (token,) = chain.tokens()
    assert (cbor2.loads(chain.query(poller, "price")), chain.token_balance_of(token, alice)) == (100, 0)
    chain.advance_to(50)
    assert endings(chain) == [
        (12, "JobAnswered"),
        (22, "JobFailed"),
        (40, "JobTimedOut"),
        (42, "JobAnswered"),
    ]
    assert [event.code for event in chain.events("JobTimedOut")] == [""]
    assert (chain.token_balances(alice), chain.token_balance_of(token, insurer)) == ({token.id: 500}, 999_500)
    assert chain.storage(poller, "__continuation_count") == bytes(4)
    assert all(fire.ok for fire in chain.events("TimerFired"))
    assert chain.warnings() == []
    assert chain.verify().height == 50


def test_a_month_of_polling_runs_in_one_advance():
    chain = Chain()
    actor = chain.deploy(BY_HAND)
    chain.set_timer(actor, "ask", request(), every_ms=6 * 3_600_000)
    chain.answer_jobs(lambda job: job.requested_at)
    chain.advance(days=30, seconds=2)
    assert [message["result"] for message in heard(chain)] == [1 + 21_600 * n for n in range(1, 121)]
    assert len(list(chain._ledger.history.heights(1))) == 1 + 2 * 120


def test_stepping_gives_the_same_chain_as_advancing():
    chains = Chain(), Chain()
    for chain in chains:
        chain.set_timer(chain.deploy(BY_HAND), "ask", request(timeout_blocks=4), every=2)
        chain.answer_jobs(lambda job: NO_ANSWER if job.requested_at % 3 else 1, delay=3)
    chains[0].advance_to(30)
    for _ in range(30):
        chains[1].step()
    assert chains[0].state_root == chains[1].state_root
    assert endings(chains[0])[:3] == [(6, "JobAnswered"), (9, "JobTimedOut"), (11, "JobTimedOut")]
    assert endings(chains[0]) == endings(chains[1])


def test_the_latest_answer_that_fits_wins_and_serves_jobs_that_are_open_already():
    chain = Chain()
    first, second = chain.deploy(BY_HAND), chain.deploy(BY_HAND)
    for actor in (first, second):
        chain.call(actor, "ask", request())
    chain.advance(20)
    chain.answer_jobs("any")
    chain.answer_jobs(["the", "second"], actor=second)
    chain.answer_jobs("no job is of this kind", kind="llm")
    chain.advance()
    assert [message["result"] for message in heard(chain)] == ["any", ["the", "second"]]


def test_a_job_is_asked_about_once_and_again_after_a_revert():
    chain, asked = Chain(), []
    chain.call(chain.deploy(BY_HAND), "ask", request())
    chain.answer_jobs(lambda job: asked.append(job.id) or NO_ANSWER)
    mark = chain.snapshot()
    chain.advance(5)
    chain.advance(5)
    assert len(asked) == 1
    chain.revert(mark)
    chain.advance(5)
    assert len(asked) == 2


def test_answers_that_do_not_fit_wait_for_the_next_block():
    chain = Chain(tx_cycles=200_000, block_cycles=210_000)
    actor = chain.deploy(BY_HAND)
    for _ in range(5):
        chain.call(actor, "ask", request())
    chain.advance()
    chain.answer_jobs(1)
    start = chain.height
    chain.advance()
    assert (chain.height, len(chain.jobs())) == (start + 1, 3)
    chain.advance(2)
    assert chain.jobs() == []


@pytest.mark.parametrize("check", [True, False])
def test_an_answer_that_the_actor_fails_on_is_sent_once(check):
    chain = Chain(job_timeout_blocks=5)
    chain.call(chain.deploy(BY_HAND), "ask", request("_broken"))
    chain.answer_jobs(1, check=check)
    if check:
        with pytest.raises(Reverted, match=r"(?s)cannot hear.*canned answer"):
            chain.advance(10)
    chain.advance_to(10)
    assert [receipt.code for receipt in chain.block(2).body.receipts] == ["ERR_HANDLER_RAISED"]
    assert (chain.block(3), endings(chain)) == (None, [(6, "JobTimedOut")])


def test_a_forecast_says_that_no_job_is_answered_and_accounts_for_the_timeouts():
    chain = Chain()
    poller = chain.deploy(Path(__file__).parents[2] / "examples/poller.py", "url")
    chain.advance(11)
    ahead = chain.forecast(poller, horizon=35)
    assert (ahead.fire_count, ahead.job_count) == (3, 4)
    assert ahead.balance - ahead.final_balance == ahead.total_fees + ahead.total_timeout_fees
    assert "No runner answers its 4 jobs" in str(ahead)
