"""Requests and transactions that the node cannot serve say why, and harm no others."""

import pytest

from blocktimer import COIN, InvalidTransaction
from blocktimer.ledger.transactions import Call, Transfer, encode_transaction
from blocktimer.node import Key, admission
from blocktimer.node.mempool import Mempool
from blocktimer.node.producer import Producer
from tests.node.support import NOTES, run_node

PAYEE = b"\x01" * 20


def submission(transaction):
    return {"transaction": encode_transaction(transaction).hex()}


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("/events?nmae=TimerFired", "did you mean 'name'"),
        ("/events/stream?from=1", "'from'"),
        ("/timers?limit=5&actor=0x01", "'actor'"),
        (f"/actor/{PAYEE.hex()}/forecast?horizn=5", "did you mean 'horizon'"),
        ("/block/newest", "'latest'"),
    ],
)
def test_a_misspelt_request_is_refused_with_a_hint(node, path, hint):
    response = node.http.get(path)
    assert response.status_code == 400
    assert hint in response.json()["message"]


@pytest.mark.parametrize("path", ["/", "/health", "/metrics", "/dashboard/main.js"])
def test_a_route_without_parameters_ignores_a_query(node, path):
    assert node.http.get(f"{path}?v=2").status_code == 200


def test_the_wrong_method_names_the_right_one(node):
    response = node.http.get("/submit")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert response.json()["message"].endswith("use POST")


def test_what_needs_another_sdk_or_release_is_a_409_and_the_node_goes_on():
    with run_node() as node:
        client, http = node.client, node.http
        actor = client.deploy("import cowboy_sdk\n" + NOTES)
        client.governance.update_config(sdk_version="9.9.9")
        call = client.draft(Call(actor, "size", b"", 0))
        answers = [
            http.post("/actor/read", json={"actor": actor.hex(), "handler": "size"}),
            http.post("/actor/profile", json={"actor": actor.hex(), "handler": "size"}),
            http.post("/estimate_gas", json=submission(call)),
        ]
        with pytest.raises(InvalidTransaction, match=r"dropped.*install that version"):
            client.wait(client.submit(call))
        client.governance.update_config(protocol_version=client.params.protocol_version + 1)
        answers.append(http.get("/chain-info"))
    assert {(one.status_code, one.json()["code"]) for one in answers} == {(409, "ERR_INCOMPATIBLE")}


def test_the_mempool_the_estimate_and_the_block_agree_on_the_least_fee_of_a_large_transaction(node):
    client, poor = node.client, Key.dev("poor")
    client.faucet(poor.address, COIN)
    large = client.draft(Call(PAYEE, "any", bytes(1 << 20), 0), sender=poor)
    for route in ("/submit", "/estimate_gas"):
        assert "the least fee" in node.http.post(route, json=submission(large)).json()["message"]
    client.faucet(poor.address, 100 * COIN)
    estimate = node.http.post("/estimate_gas", json=submission(large)).json()
    receipt = client.wait(client.submit(large))
    assert receipt.fee == estimate["fee"] > COIN


def test_a_block_that_comes_while_a_batch_is_checked_is_not_missed(node, monkeypatch):
    mempool, paid = Mempool(node.core), node.client.draft(Transfer(PAYEE, 1))
    assert mempool.submit_all([paid]) == [None]
    monkeypatch.setattr(admission, "check_low_s", lambda _: Producer(node.core, mempool).make_block())
    (refusal,) = mempool.submit_all([paid])
    assert "used up" in str(refusal)


def test_transactions_sent_in_place_of_dropped_ones_outlive_the_block_that_dropped_those(node, monkeypatch):
    client, payer, mempool = node.client, Key.dev("payer"), Mempool(node.core)
    client.faucet(payer.address, COIN)

    def draft(nonce, amount):
        return client.draft(Transfer(PAYEE, amount), sender=payer, nonce=nonce)

    def drop_and_replace(*arguments):
        monkeypatch.undo()
        mempool.drop(*arguments)
        mempool.submit_all(replacements)

    all_but_the_fee = COIN - 6 * COIN // 100
    replacements = [draft(1, 7), draft(2, 7)]
    assert not any(mempool.submit_all([draft(0, all_but_the_fee), draft(1, 1), draft(2, 1)]))
    monkeypatch.setattr(mempool, "drop", drop_and_replace)
    Producer(node.core, mempool).make_block()
    assert list(mempool.in_order()) == replacements
