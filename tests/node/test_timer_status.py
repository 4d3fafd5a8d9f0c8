"""A live timer says where it stands, and a client works that out for a node that does not say."""

from blocktimer import TimerInfo
from blocktimer.node.wire import from_plain
from tests.node.support import NOTES, run_node


def test_each_status_reaches_a_client_from_a_new_node_and_from_an_older_one():
    with run_node(params={"lane_cycles": 550_000}) as node:
        client = node.client
        actor = client.deploy(NOTES)
        client.set_state_watch(actor, b"never")
        for height in (10, 10, 11, 20):
            client.set_timeout(actor, height)
        client.advance_to(10)
        timers, answers = client.timers(), node.http.get("/timers").json()["items"]

    expected = [(10, "waiting"), (11, "scheduled"), (20, "scheduled"), (0, "watching")]
    assert [(timer.height, timer.status) for timer in timers] == expected
    assert [(answer["height"], answer.pop("status")) for answer in answers] == expected
    assert [from_plain(TimerInfo, answer, "the answer") for answer in answers] == timers
