"""What each kind of transaction does."""

from typing import assert_never

from msgspec.structs import asdict

from blocktimer.fees.meter import Meter
from blocktimer.ledger import config, governance
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.compiled import Payment
from blocktimer.ledger.host import Execution
from blocktimer.ledger.runtime import Runtime
from blocktimer.primitives.address import ADDRESS_BYTES, Address, parse_address, short, to_hex
from blocktimer.primitives.checks import MAX_AMOUNT, byte_string, name_text, whole_number
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import InvalidActor, Unauthorized
from blocktimer.primitives.events import ActorDeployed
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.hashing import keccak256
from blocktimer.timers.options import payload_cost
from blocktimer.timers.requests import Caller

TimerAction = tx.SetTimeout | tx.SetStateWatch | tx.UpdateTimer | tx.ExtendTimer | tx.CancelTimer


def perform(runtime: Runtime, transaction: tx.Transaction, tx_hash: bytes, meter: Meter) -> Outcome:
    """May raise `Rejected` or `OutOfGas`. The caller rolls back a failure."""
    block, sender, action = runtime.block, transaction.sender, transaction.action
    accounts = block.till.accounts
    if isinstance(action, tx.Deploy | tx.Call):
        meter.charge(0, len(byte_string(action.payload, "the payload", most=block.params.max_payload_bytes)))
    match action:
        case tx.Call():
            actor, handler = (
                parse_address(action.actor, "the actor"),
                name_text(action.handler, "the handler"),
            )
            accounts.transfer(sender, actor, action.value)
            return runtime.execute(
                Execution(tx_hash, sender), actor, handler, action.payload, sender, meter, value=action.value
            )
        case tx.Deploy():
            return _deploy(runtime, Execution(tx_hash, sender), transaction, action, meter)
        case tx.Transfer():
            accounts.transfer(sender, parse_address(action.to, "the recipient"), action.value)
        case tx.Mint():
            accounts.mint(
                parse_address(action.to, "the recipient"),
                whole_number(action.amount, "the amount", most=MAX_AMOUNT),
            )
        case tx.UpdateConfig():
            governance.require_governor(block, sender)
            config.queue_change(block, action.changes_json, action.at_height)
        case tx.AddSchedule():
            meter.charge(0, sum(len(msg.encode()) for _, msg in action.msgs))
            governance.add_schedule(block, sender, action)
        case tx.UpdateSchedule():
            meter.charge(0, sum(len(msg.encode()) for _, msg in action.msgs or ()))
            governance.update_schedule(block, sender, action)
        case tx.RemoveSchedule():
            governance.remove_schedule(block, sender, action.name)
        case _:
            return Outcome(_request_timer(runtime, sender, action, meter))
    return Outcome()


def _request_timer(runtime: Runtime, sender: Address, action: TimerAction, meter: Meter) -> bytes | None:
    requests, caller = runtime.timer_requests, Caller(sender, tx_sender=sender)
    payload = getattr(action.changes if isinstance(action, tx.UpdateTimer) else action, "payload", None)
    cycles, cells = payload_cost(runtime.block, payload)
    meter.charge(runtime.block.rules.costs.timer_request + cycles, cells)
    if isinstance(action, tx.ExtendTimer | tx.CancelTimer) and action.by_governance:
        governance.require_governor(runtime.block, sender)
    match action:
        case tx.SetTimeout():
            return requests.set_timeout(
                caller, action.target, action.due_height, action.payload, asdict(action.options)
            )
        case tx.SetStateWatch():
            return requests.set_state_watch(
                caller, action.target, action.watch_keys, action.payload, asdict(action.options)
            )
        case tx.UpdateTimer():
            requests.update_timer(sender, action.timer_id, asdict(action.changes))
        case tx.ExtendTimer():
            requests.extend_timer(
                sender, action.timer_id, action.expires_at, by_governance=action.by_governance
            )
        case tx.CancelTimer():
            return bytes(
                [
                    requests.cancel_timer(
                        sender, action.timer_id, action.target, by_governance=action.by_governance
                    )
                ]
            )
        case _:
            assert_never(action)
    return None


def _deploy(
    runtime: Runtime, execution: Execution, transaction: tx.Transaction, action: tx.Deploy, meter: Meter
) -> Outcome:
    sender, deployers = transaction.sender, runtime.block.params.deployers
    if deployers is not None and to_hex(sender) not in deployers:
        raise Unauthorized(
            f"{short(sender)} may not deploy on this chain; ask governance to add it to deployers"
        )
    source, rules = action.source.encode(), runtime.block.rules
    if len(source) > (most := rules.limits.source_bytes):
        raise InvalidActor(
            f"the source has {len(source):,} bytes, and the limit is {most:,}; split the actor"
        )
    prepaid = rules.costs.deploy_per_source_byte * len(source)
    meter.charge(rules.costs.deploy + prepaid)
    address = keccak256(b"actor" + sender + u64(transaction.nonce) + keccak256(source))[-ADDRESS_BYTES:]
    runtime.block.till.accounts.transfer(sender, address, action.value)
    outcome = create_actor(runtime, execution, address, sender, action, meter, Payment(meter, prepaid))
    return outcome if outcome.failure else Outcome(address)


def create_actor(
    runtime: Runtime,
    execution: Execution,
    address: Address,
    deployer: Address,
    action: tx.Deploy,
    meter: Meter,
    payment: Payment | None = None,
) -> Outcome:
    """Place an actor and run its constructor. Only a genesis has no `payment` for compiling it."""
    filename = name_text(action.filename, "the file name")
    code = runtime.actors.place(address, deployer, action.source, filename, payment)
    runtime.block.events.append(ActorDeployed(runtime.block.height, address, deployer))
    return runtime.execute(
        execution,
        address,
        code.constructor,
        action.payload,
        deployer,
        meter,
        value=action.value,
        creating=True,
    )
