"""Any bytes are a job's request, or `InvalidInput`. The verdict is consensus, so it is checked."""

from contextlib import suppress

import cbor2

from blocktimer.ledger.jobs import read_request
from blocktimer.primitives import cbor
from blocktimer.primitives.errors import InvalidInput
from tests.fuzz.values import changed

NAMES = (
    "kind",
    "job_type",
    "reply_handler",
    "cid",
    "payload",
    "task_index",
    "args",
    "kwargs",
    "timeout_blocks",
)
LEAST = {"kind": "runner_job", "job_type": "http", "reply_handler": "handle_timer"}
REQUEST = cbor.encode(LEAST)
SAMPLES = (
    None, True, 0, -1, 2**63, 2**64, -(2**64) - 1, 2**4_000, 1.0, "", "1", "YQ==", "é" * 33, "a" * 257,
    b"", b"a", bytes(65), [], [1], [["a", 1]], {}, {"a": 1}, {b"a": 1}, {1: 1}, {None: 1}, {(): 1}, {1.5: 1},
    cbor2.undefined, cbor2.CBORSimpleValue(9), cbor2.CBORTag(2, "a"), cbor2.CBORTag(258, []), float("nan"),
)  # fmt: skip


def seeds():
    whole = LEAST | {
        "cid": bytes(32),
        "task_index": 1,
        "payload": {"args": ["url", 2**70], "kwargs": {"timeout_blocks": 2}},
    }
    return [REQUEST, cbor.encode(whole)]


def each_sample_in_each_place():
    for sample in SAMPLES:
        yield cbor2.dumps(sample)
        for name in NAMES:
            yield cbor2.dumps(LEAST | {name: sample})
            yield cbor2.dumps(LEAST | {"payload": {name: sample}})
        if isinstance(sample, dict):
            yield cbor2.dumps(LEAST | sample)


def reshape(data, random):
    with suppress(InvalidInput):
        return cbor.encode(changed(cbor.decode(data), random, NAMES))


def is_request(data):
    """The rule once more, without msgspec."""
    try:
        request = cbor.decode(data)
    except InvalidInput:
        return False
    return (
        has_text_keys(request)
        and request.get("kind") == "runner_job"
        and is_name(request.get("job_type"), 64)
        and is_name(request.get("reply_handler"), 256)
        and type(cid := request.get("cid", b"")) is bytes
        and len(cid) <= 64
        and type(request.get("task_index")) in (int, type(None))
        and has_text_keys(payload := request.get("payload", {}))
        and type(payload.get("args", [])) is list
        and has_text_keys(payload.get("kwargs", {}))
    )


def has_text_keys(value):
    return type(value) is dict and all(type(key) is str for key in value)


def is_name(value, most):
    return type(value) is str and 1 <= len(value.encode()) <= most


def check(data):
    """Gives what came of it."""
    try:
        read_request(data)
    except InvalidInput:
        assert not is_request(data)
        return "refused"
    assert is_request(data)
    return "read"
