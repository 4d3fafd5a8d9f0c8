"""Blocks of one token call, or of one token transaction."""

from collections.abc import Callable
from functools import partial

from benchmarks.measure import Timing
from benchmarks.worst_block.actors import stranger
from benchmarks.worst_block.calls import steps
from benchmarks.worst_block.rig import SIGNER, Kind, Rig
from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.ledger import transactions as tx
from blocktimer.rules.params import BASE_CYCLES

_SUPPLY = 10**20
_CREATE = f"pvm_host.token_create('Token', 'T', 0, {_SUPPLY})"
_STRANGER = "(n + 999).to_bytes(20, 'big')"


def _with_one_token(step: str) -> Kind:
    body = f"def init():\n    pvm_host.set_state(b't', {_CREATE})"
    return steps(step, body=body, given="token = pvm_host.get_state(b't')")


def _with_token(step: str) -> Kind:
    """Each step has a token of its own, so that every key that it changes is one more to commit."""
    before = f"token = {_CREATE}\npvm_host.token_approve(token, me, 9)\npvm_host.set_state(b'%d' % n, token)"
    return steps(f"token = pvm_host.get_state(b'%d' % n)\n{step}", before=before)


def _transactions(
    action: Callable[[bytes, int], tx.Action], rig: Rig, *, on_allowance: bool = False
) -> Timing:
    """Each has a token of its own."""
    chain, tokens = rig.start(), list[bytes]()
    for _ in range(chain.params.block_cycles // BASE_CYCLES):
        tokens.append(chain.token_create("T", "T", 0, _SUPPLY, sender=None if on_allowance else SIGNER))
        if on_allowance:
            chain.token_approve(tokens[-1], SIGNER, 9)
    return rig.block_of(lambda number: action(tokens[number], number))


def _creations(rig: Rig) -> Timing:
    rig.start()
    return rig.block_of(lambda _: tx.CreateToken("Token", "T", 0, _SUPPLY))


KINDS: dict[str, Kind] = {
    "token_create": steps(_CREATE),
    "token_mint": _with_token(f"pvm_host.token_mint(token, {_STRANGER}, 1)"),
    "token_burn": _with_token("pvm_host.token_burn(token, 1)"),
    "token_transfer": _with_token(f"pvm_host.token_transfer(token, {_STRANGER}, 1)"),
    "token_transfer, of one token": _with_one_token(f"pvm_host.token_transfer(token, {_STRANGER}, 1)"),
    "token_transfer_from": _with_token(f"pvm_host.token_transfer_from(token, me, {_STRANGER}, 1)"),
    "token_approve": _with_one_token(f"pvm_host.token_approve(token, {_STRANGER}, 1)"),
    "token_total_supply": _with_one_token("pvm_host.token_total_supply(token)"),
    "token_balance_of": _with_one_token(f"pvm_host.token_balance_of(token, {_STRANGER})"),
    "token_allowance": _with_one_token(f"pvm_host.token_allowance(token, me, {_STRANGER})"),
    "CreateToken": _creations,
    "MintToken": partial(_transactions, lambda token, n: tx.MintToken(token, stranger(n), 1)),
    "BurnToken": partial(_transactions, lambda token, _: tx.BurnToken(token, 1)),
    "TransferToken": partial(_transactions, lambda token, n: tx.TransferToken(token, stranger(n), 1)),
    "TransferToken, on an allowance": partial(
        _transactions,
        lambda token, n: tx.TransferToken(token, stranger(n), 1, DEFAULT_SENDER),
        on_allowance=True,
    ),
    "ApproveToken": partial(_transactions, lambda token, n: tx.ApproveToken(token, stranger(n), 1)),
}
