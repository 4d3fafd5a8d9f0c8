"""Commands that list the jobs which wait for a runner, and answer one by hand."""

from typing import Annotated

import typer
from msgspec.structs import asdict

from blocktimer.cli.addresses import find_job_id
from blocktimer.cli.commands.client import GasLimit, KeyOption, Url, account_or_none, connect, send
from blocktimer.cli.commands.listing import ActorOption, show_list
from blocktimer.cli.describe.jobs import arguments_of
from blocktimer.cli.options import DataOption, JsonOption, NodeOption, open_reader
from blocktimer.cli.results import RESULT_HELP, parse_result
from blocktimer.devchain import drafting
from blocktimer.insight.decoding import with_long_numbers_in_hex
from blocktimer.insight.jobs import Job
from blocktimer.ledger.replies import GAVE_UP
from blocktimer.node.hosts import DEFAULT_URL
from blocktimer.primitives.address import short

JobArgument = Annotated[str, typer.Argument(help="The job's id, or its first digits.")]


def register(app: typer.Typer) -> None:
    for command in (jobs, reply, fail):
        app.command()(command)


def jobs(
    data: DataOption = None, node: NodeOption = None, actor: ActorOption = None, as_json: JsonOption = False
) -> None:
    """List the jobs that wait for a runner, oldest first."""
    with open_reader(data, node) as chain:
        found: list[Job] = chain.jobs(account_or_none(chain, actor, "--actor"))
    rows = [
        (short(job.id), short(job.actor), job.requested_at, job.expires_at, job.kind, arguments_of(job))
        for job in ([] if as_json else found)
    ]
    plain = [with_long_numbers_in_hex(asdict(job)) for job in (found if as_json else [])]
    show_list(plain, ("id", "actor", "asked", "expires", "kind", "arguments"), rows, "No open jobs.", as_json)


def reply(
    job: JobArgument,
    result: Annotated[str, typer.Argument(help=RESULT_HELP)],
    gas_limit: GasLimit = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Answer a job with a result, as a runner does."""
    value = parse_result(result)
    send(drafting.reply(_job_on(node, job), value), node, key, as_json, gas_limit, lambda _: "Answered")


def fail(
    job: JobArgument,
    reason: Annotated[str, typer.Argument(help="For people, who see it in the event.")] = GAVE_UP,
    gas_limit: GasLimit = None,
    key: KeyOption = None,
    node: Url = DEFAULT_URL,
    as_json: JsonOption = False,
) -> None:
    """Give a job up, as a runner does."""
    send(drafting.fail(_job_on(node, job), reason), node, key, as_json, gas_limit, lambda _: "Given up")


def _job_on(url: str, text: str) -> bytes:
    with connect(url) as client:
        return find_job_id(client, text)
