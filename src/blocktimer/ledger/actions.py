"""What each kind of transaction does."""

from typing import assert_never

from blocktimer.fees import allowances
from blocktimer.fees.meter import Meter
from blocktimer.ledger import config, governance, replies, sizing, validators
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.compiled import Payment
from blocktimer.ledger.host import Execution
from blocktimer.ledger.runtime import Runtime
from blocktimer.ledger.token_calls import TokenCalls
from blocktimer.primitives.address import ADDRESS_BYTES, Address, parse_address, short, to_hex
from blocktimer.primitives.checks import MAX_AMOUNT, byte_string, name_text, whole_number
from blocktimer.primitives.codec import u64
from blocktimer.primitives.errors import InvalidActor, Unauthorized, suggest
from blocktimer.primitives.events import ActorDeployed
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.hashing import keccak256
from blocktimer.rules.params import needs_upgrade
from blocktimer.rules.versions import Rules
from blocktimer.timers.options import payload_cost
from blocktimer.timers.requests import Caller
from blocktimer.vm.actor.imports import why_not
from blocktimer.vm.actor.pvm_host import ADDED_LATER
from blocktimer.vm.protocol import Code

TimerAction = (
    tx.SetTimeout
    | tx.SetStateWatch
    | tx.SetTimer
    | tx.UpdateTimer
    | tx.ExtendTimer
    | tx.CancelTimer
    | tx.PauseTimer
    | tx.ResumeTimer
    | tx.Sponsor
    | tx.RevokeSponsor
)
TokenAction = tx.CreateToken | tx.TransferToken | tx.ApproveToken | tx.MintToken | tx.BurnToken


def perform(runtime: Runtime, transaction: tx.Transaction, tx_hash: bytes, meter: Meter) -> Outcome:
    """May raise `Rejected` or `OutOfGas`. The caller rolls back a failure."""
    block, sender, action = runtime.block, transaction.sender, transaction.action
    accounts = block.till.accounts
    usual = block.rules.costs.timer_request if isinstance(action, TimerAction) else 0
    meter.charge(block.rules.costs.of(type(action).__name__, usual))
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
            meter.charge(sizing.of_governing(block, action))
            config.queue_change(block, action.changes_json, action.at_height)
        case tx.CancelChange():
            governance.require_governor(block, sender)
            meter.charge(sizing.of_governing(block, action))
            config.cancel_change(block, sender, action.change_id)
        case tx.SetValidator():
            governance.require_governor(block, sender)
            validators.change(block, action, meter)
        case tx.AddSchedule():
            meter.charge(sizing.of_governing(block, action), sum(len(msg.encode()) for _, msg in action.msgs))
            governance.add_schedule(block, sender, action)
        case tx.UpdateSchedule():
            meter.charge(
                sizing.of_governing(block, action), sum(len(msg.encode()) for _, msg in action.msgs or ())
            )
            governance.update_schedule(block, sender, action)
        case tx.RemoveSchedule():
            governance.remove_schedule(block, sender, action.name)
        case tx.ReplyToJob() | tx.FailJob():
            return replies.answer(runtime, sender, action, tx_hash, meter)
        case tx.CreateToken() | tx.TransferToken() | tx.ApproveToken() | tx.MintToken() | tx.BurnToken():
            return Outcome(_request_token(TokenCalls(block, sender, meter), action))
        case _:
            return Outcome(_request_timer(runtime, sender, action, meter))
    return Outcome()


def _request_token(calls: TokenCalls, action: TokenAction) -> bytes | None:
    match action:
        case tx.CreateToken(name, symbol, decimals, initial_supply, max_supply, metadata_uri):
            return calls.token_create(name, symbol, decimals, initial_supply, max_supply, None, metadata_uri)
        case tx.TransferToken(token_id, to, amount, None):
            calls.token_transfer(token_id, to, amount)
        case tx.TransferToken(token_id, to, amount, owner):
            calls.token_transfer_from(token_id, owner, to, amount)
        case tx.ApproveToken(token_id, spender, amount):
            calls.token_approve(token_id, spender, amount)
        case tx.MintToken(token_id, to, amount):
            calls.token_mint(token_id, to, amount)
        case tx.BurnToken(token_id, amount):
            calls.token_burn(token_id, amount)
    return None


def _request_timer(runtime: Runtime, sender: Address, action: TimerAction, meter: Meter) -> bytes | None:
    block, requests, caller = runtime.block, runtime.timer_requests, Caller(sender, tx_sender=sender)
    payload = getattr(action.changes if isinstance(action, tx.UpdateTimer) else action, "payload", None)
    cycles, cells = payload_cost(block, payload, is_routed=not isinstance(action, tx.SetTimer))
    meter.charge(cycles, cells)
    if isinstance(action, tx.ExtendTimer | tx.CancelTimer) and action.by_governance:
        governance.require_governor(block, sender)
    match action:
        case tx.SetTimeout(target, due_height, payload, options):
            return requests.set_timeout(caller, target, due_height, payload, tx.stated(options))
        case tx.SetStateWatch(target, watch_keys, payload, options):
            meter.charge(sizing.of_watching(block, watch_keys))
            return requests.set_state_watch(caller, target, watch_keys, payload, tx.stated(options))
        case tx.SetTimer(target, handler, plan, payload, options):
            return requests.set_timer(
                caller, target, handler, payload, tx.stated(plan, options), meter.charge
            )
        case tx.UpdateTimer(timer_id, changes, plan):
            meter.charge(sizing.of_updating(block, timer_id, changes.payload))
            requests.update_timer(sender, timer_id, tx.stated(changes, plan), meter.charge)
        case tx.ExtendTimer(timer_id, expires_at, by_governance):
            requests.extend_timer(sender, timer_id, expires_at, by_governance=by_governance)
        case tx.CancelTimer(timer_id, target, by_governance):
            meter.charge(sizing.of_cancelling(block, timer_id))
            return bytes([requests.cancel_timer(sender, timer_id, target, by_governance=by_governance)])
        case tx.PauseTimer(timer_id):
            return bytes([requests.pause_timer(sender, timer_id)])
        case tx.ResumeTimer(timer_id):
            return bytes([requests.resume_timer(caller, timer_id, meter.charge)])
        case tx.Sponsor(owner, limit, per_blocks, expires_at):
            meter.charge(0, allowances.GRANT_CELLS)
            allowances.grant(block, sender, owner, limit, per_blocks, expires_at)
        case tx.RevokeSponsor(owner):
            return bytes([allowances.revoke(block, sender, owner)])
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
    meter.charge(sizing.of_tokens(runtime.block, source))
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
    _check_needs_nothing_later(code, filename, runtime.block.rules)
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


def _check_needs_nothing_later(code: Code, filename: str, rules: Rules) -> None:
    """An executor prepares source without knowing the version, and an older one has to go on refusing."""
    if getattr(code, "is_folder", False) and not rules.deploys_folders:
        raise InvalidActor(f"{filename}: {needs_upgrade('an actor of several files')}")
    if (modules := getattr(code, "later_modules", {})) and (lacked := modules.keys() & rules.lacks_modules):
        line, name = min((modules[name], name) for name in lacked)
        raise InvalidActor(f"{filename}:{line}: {why_not(name, suggest)}. {needs_upgrade('Importing it')}")
    if (line := getattr(code, "breakpoint_line", None)) and not rules.has_breakpoint:
        raise InvalidActor(f"{filename}:{line}: {needs_upgrade('breakpoint()')}")
    if later := rules.lacks & ADDED_LATER & getattr(code, "imported_calls", frozenset()):
        raise InvalidActor(f"{filename}: {needs_upgrade(f'importing {min(later)} from pvm_host')}")
