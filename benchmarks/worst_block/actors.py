"""The sources that several kinds of work share."""

from textwrap import indent

IDLE = (
    "def go(payload):\n    pass\n\ndef handle_timer():\n    pass\n\ndef handle_message(payload):\n    pass\n"
)
FAR = 10**6
"""A height that no benchmark reaches."""
DENSE_CRON = "*," * 59 + "* * * * *"
RARE_CRON = "0 0 * 2 1#5"
"""The fifth Monday of February, which comes once in 28 years."""

_FUNCTION = """
def _total_{number}(rows, least):
    total = 0
    for row in rows:
        if row["value"] > least and row["kind"] != {number}:
            total += row["value"] * 3 // (least + 1) - len(row)
    return f"{{total}}:{{least}}"
"""
_STEPS = """
{body}

def prepare(payload):
    _run(payload, True)

def go(payload):
    _run(payload, False)

def _run(payload, preparing):
    first, count = map(int, payload.split())
    me, now = pvm_host.self_address(), pvm_host.block_height()
    {given}
    if preparing:
        for n in range(first, first + count):
{before}
    else:
        for n in range(first, first + count):
{step}

def nothing(payload):
    pass

def handle_timer():
    pass

def handle_message(payload):
    pass
"""


def stranger(number: int) -> bytes:
    return (number + 999).to_bytes(20)


def tipping(tip: str) -> str:
    """The options that state a tip under any policy."""
    return f"bid_fp=({tip}) << 96, max_priority_fee_per_cycle={tip}"


def functions(size: int, salt: int = 0) -> str:
    """About `size` bytes of ordinary code, which differs for each `salt`."""
    return "".join(_FUNCTION.format(number=salt * 1_000 + n) for n in range(size // len(_FUNCTION)))


def stepping(step: str, *, before: str = "pass", given: str = "pass", body: str = "") -> str:
    """An actor whose `go` runs `step`, and whose `prepare` runs `before`, for each `n` of a range."""
    return _STEPS.format(body=body, given=given, before=indent(before, " " * 12), step=indent(step, " " * 12))


def table(rows: int, times: int = 1) -> str:
    return f"""
from cowboy_sdk import actor, public

@actor
class Table:
    @public
    def init(self, payload):
        self.storage["rows"] = [{{"id": number, "who": "abc"}} for number in range({rows})]

    @public
    def read(self, payload):
        return b"%d" % len(self.storage["rows"])

    @public
    def index(self, payload):
        return b"%d" % sum(self.storage["rows"][-1]["id"] for _ in range({times}))

    @public
    def write(self, payload):
        rows = self.storage["rows"]
        for _ in range({times}):
            self.storage["rows"] = rows
"""
