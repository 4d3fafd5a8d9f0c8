"""Jobs and tokens through the API and the client."""

import re
from contextlib import closing

import pytest

from blocktimer import Chain, NotFound, Reverted
from blocktimer.devchain import drafting
from blocktimer.ledger import transactions as tx
from blocktimer.node import Client
from blocktimer.node.api import common
from blocktimer.primitives import cbor
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.errors import Unauthorized
from tests.node.support import MEMBER, all_pages, run_node

ASKER = """
def ask(request):
    return pvm_host.submit_job(request)

def _heard(message):
    pvm_host.set_state(b"heard", message)
"""
MOST = 2**128 - 1


def ask(client, actor, *args, **kwargs):
    payload = {"args": args, "kwargs": kwargs}
    request = {"kind": "runner_job", "job_type": "http", "reply_handler": "_heard", "payload": payload}
    return client.call(actor, "ask", cbor.encode(request)).output


def test_jobs_and_tokens_read_as_on_the_chain_in_the_folder(tmp_path):
    args = [b"\xff", "0xff", 2**200, -(2**20_000), 0.1, 1.0, True, None, {b"k": [b""], "0x6b": "é"}]
    with run_node(tmp_path / "data") as node:
        client = node.client
        first, second, alice = client.deploy(ASKER), client.deploy(ASKER), client.account("alice")
        odd, ended = ask(client, first, *args, body=b"\0"), ask(client, second)
        ask(client, second, "u")
        client.reply(ended, b"\1", sender=alice)
        gold = client.token_create("Gold", "Au", 18, 10**30 - 1, sender=alice, metadata_uri="x:y")
        lead = client.token_create("Lead", "Pb", max_supply=10**30)
        client.token_mint(lead, alice, 2**64 + 1)
        client.token_approve(gold, first, MOST, sender=alice)
        client.token_approve(lead, client.token(lead).creator, 9, sender=alice)
        client.token_transfer_from(lead, alice, second, 2)
        client.token_transfer(gold, first, 2**70 + 1, sender=alice)
        client.token_burn(gold, 1, sender=alice)

        def read_all(chain):
            return {
                "jobs": (chain.jobs(), chain.jobs(second), chain.jobs(alice), chain.job(ended)),
                "job": chain.job(odd.hex()),
                "tokens": (chain.tokens(), chain.token(gold), chain.token(bytes(32))),
                "amounts": (
                    chain.token_total_supply(gold),
                    chain.token_balance_of(gold, first),
                    chain.token_balance_of(gold, second),
                    chain.token_allowance(gold, alice, first),
                ),
                "held": [chain.token_balances(who) for who in (alice, second, bytes(20))],
                "events": [chain.events(actor=who) for who in (alice, first, second)],
            }

        served = read_all(client)
        shown = node.http.get(f"/job/{odd.hex()}").json()
    with Chain.open(tmp_path / "data", readonly=True) as chain:
        assert served == read_all(chain)
        chain.verify()
    assert (served["job"].args, served["job"].kwargs) == (args, {"body": b"\0"})
    assert list(map(type, served["job"].args)) == list(map(type, args))
    assert served["amounts"] == (10**30 - 2, 2**70 + 1, 0, MOST)
    assert served["held"][1:] == [{lead: 2}, {}]
    assert shown["args"][:8] == ["0xff", "0xff", 2**200, hex(-(2**20_000)), 0.1, 1.0, True, None]
    assert (shown["kind"], shown["kwargs"]) == ("http", {"body": "0x00"})


def test_a_mistyped_token_does_not_pass_for_an_empty_balance(client):
    nobody = bytes(20)
    for read, more in (("total_supply", 0), ("balance_of", 1), ("allowance", 2)):
        with pytest.raises(NotFound, match="there is no token"):
            getattr(client, f"token_{read}")(bytes(32), *[nobody] * more)


def test_a_page_of_jobs_ends_at_its_count_or_its_bytes_and_goes_on_past_an_ended_job(node, monkeypatch):
    client, http = node.client, node.http
    actor = client.deploy(ASKER)
    ids = [to_hex(ask(client, actor, "x" * 1_000)) for _ in range(5)]
    monkeypatch.setattr(common, "MAX_PAGE_BYTES", 5_000)
    pages = all_pages(http, "/jobs", actor=to_hex(actor))
    assert [[job["id"] for job in page] for page in pages] == [ids[:2], ids[2:4], ids[4:]]

    cursor = http.get("/jobs", params={"limit": 1}).json()["next"]
    client.fail(ids[0])
    assert [job["id"] for job in http.get("/jobs", params={"cursor": cursor}).json()["items"]] == ids[1:3]


def test_tokens_and_holdings_come_in_pages(node):
    alice = node.client.account("alice")
    ids = sorted(to_hex(node.client.token_create("T", "T", 0, 5, sender=alice)) for _ in range(3))
    assert [token["id"] for (token,) in all_pages(node.http, "/tokens", limit=1)] == ids
    held = all_pages(node.http, f"/account/{to_hex(alice)}/tokens", limit=1)
    assert [(one["token"]["id"], one["amount"]) for (one,) in held] == [(token, 5) for token in ids]


def test_a_search_and_a_stream_by_account_find_the_other_party(client):
    actor, runner, payee = client.deploy(ASKER), client.account("runner"), bytes([7]) * 20
    client.fail(ask(client, actor), "no", sender=runner)
    token = client.token_create("T", "T", 0, 5)
    client.token_approve(token, payee, 1)
    client.token_transfer(token, payee, 1)
    for account, names in ((runner, ["JobFailed"]), (payee, ["TokenApproval", "TokenTransfer"])):
        found = client.events(actor=account)
        assert [event.name for event in found] == names
        assert list(client.stream(actor=account, from_height=0, to_height=client.height)) == found


def test_incoming_jobs_are_the_open_ones_and_then_the_new_ones_also_after_a_revert(client):
    actor, other = client.deploy(ASKER), client.deploy(ASKER + "# Another.")
    first, taken = ask(client, actor), ask(client, actor)
    mark = client.snapshot()
    undone = ask(client, actor)
    with closing(client.incoming_jobs(actor)) as incoming:
        assert next(incoming).id == first
        client.reply(taken, 1)
        assert next(incoming).id == undone
        client.revert(mark)
        assert ask(client, actor) == undone
        assert next(incoming).id == undone
        ask(client, other)
        client.fail(ask(client, actor))
        last = ask(client, actor)
        assert next(incoming).id == last


def test_a_clients_cell_limit_bounds_what_an_answer_pays_for(node):
    job = ask(node.client, node.client.deploy(ASKER))
    with Client(node.url, cell_limit=1_000) as thrifty:
        with pytest.raises(Reverted, match="cell") as refusal:
            thrifty.reply(job, "x" * 900)
        assert refusal.value.receipt.cells_used <= 1_000
        assert thrifty.reply(job, "x").ok


def test_each_new_transaction_can_be_estimated_and_awaited_and_reads_back(node):
    client, http, actor = node.client, node.http, node.client.deploy(ASKER)
    token = client.token_create("T", "T", 0, 2**90)
    for action, names in (
        (drafting.reply(ask(client, actor), {"n": 2**70}), ["JobAnswered"]),
        (drafting.fail(ask(client, actor), "é"), ["JobFailed"]),
        (tx.CreateToken("Gold", "Au", 18, 10**30, 10**30), ["TokenCreated", "TokenMint"]),
        (tx.TransferToken(token, actor, 2**80 + 1), ["TokenTransfer"]),
        (tx.ApproveToken(token, actor, MOST), ["TokenApproval"]),
        (tx.MintToken(token, actor, 1), ["TokenMint"]),
        (tx.BurnToken(token, 1), ["TokenBurn"]),
    ):
        body = {"transaction": tx.encode_transaction(signed := client.draft(action)).hex()}
        estimate, receipt = (http.post(path, json=body).json() for path in ("/estimate_gas", "/submit_wait"))
        assert estimate == receipt
        assert [event["name"] for event in receipt["events"]] == names
        assert client.block(receipt["height"]).body.transactions == [signed]


def test_a_live_chain_without_runners_warns_and_takes_no_answer(live):
    with Client(live.url, MEMBER) as client:
        job = ask(client, actor := client.deploy(ASKER))
        warning = client.warnings(actor)[0]
        assert (warning.code, warning.timer_id) == ("no_runners", b"")
        with pytest.raises(Unauthorized, match="ask governance to add it"):
            client.reply(job, 1)


def test_metrics_count_jobs_and_the_open_ones_outlast_a_restart_and_follow_a_revert(tmp_path):
    def scraped(node):
        lines = node.http.get("/metrics").text.splitlines()
        found = (re.fullmatch(r'blocktimer_jobs_(?:ended_total.*")?(\w+)(?:"})? (\d+)\.0', x) for x in lines)
        return {match[1]: int(match[2]) for match in found if match}

    with run_node(tmp_path / "data") as node:
        client, actor = node.client, node.client.deploy(ASKER)
        jobs = [ask(client, actor) for _ in range(7)]
        ask(client, actor, timeout_blocks=1)
        client.reply(jobs[0], 1)
        client.fail(jobs[1])
        client.fail(jobs[2])
        assert scraped(node) == {"open": 4, "answered": 1, "failed": 2, "timed_out": 1}
    with run_node(tmp_path / "data") as node:
        mark = node.client.snapshot()
        ask(node.client, actor)
        node.client.revert(mark)
        assert scraped(node) == {"open": 4, "answered": 0, "failed": 0, "timed_out": 0}
