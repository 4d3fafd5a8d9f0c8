"""The steps that make, move and count tokens."""

from collections.abc import Callable

from blocktimer.cli.amounts import EXPECTED, format_amount, parse_amount, telling_units
from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.steps import Bound, bind
from blocktimer.devchain.chain import Chain
from blocktimer.files.numbers import scaled
from blocktimer.insight.tokens import require
from blocktimer.ledger.token_calls import MAX_DECIMALS
from blocktimer.primitives.address import Address
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput


def learn_tokens(chain: Chain, names: Names) -> None:
    """Name the tokens that actors have made by now. Only the state counts, so a resumed run agrees."""
    made = chain.tokens() if names.expected_tokens else []
    for name, (actor, symbol) in names.expected_tokens.items():
        names.tokens.pop(name, None)
        found = [t.id for t in made if (t.creator, t.symbol) == (names.actors.get(actor), symbol)]
        if len(found) == 1:
            names.tokens[name] = found[0]


@bind.register
def _create(step: steps.TokenCreate, names: Names) -> Bound:
    decimals = whole_number(step.decimals, "decimals", most=MAX_DECIMALS)
    supply = parse_amount(step.initial_supply, decimals, "initial_supply")
    most = None if step.max_supply is None else parse_amount(step.max_supply, decimals, "max_supply")

    def run(chain: Chain, sender: Address | None) -> None:
        with telling_units(decimals):
            names.tokens[step.name] = chain.token_create(
                step.name, step.symbol, decimals, supply, most, metadata_uri=step.metadata_uri, sender=sender
            )

    return Bound(f"create token {step.name}", run)


@bind.register
def _transfer(step: steps.TokenTransfer, names: Names) -> Bound:
    text, to = f"transfer {step.token} to {step.to}", names.address(step.to)
    if step.owner is None:
        return _with_amount(step, names, text, Chain.token_transfer, to)
    return _with_amount(step, names, text, Chain.token_transfer_from, names.address(step.owner), to)


@bind.register
def _approve(step: steps.TokenApprove, names: Names) -> Bound:
    text = f"approve {step.spender} for {step.token}"
    return _with_amount(step, names, text, Chain.token_approve, names.address(step.spender))


@bind.register
def _mint(step: steps.TokenMint, names: Names) -> Bound:
    return _with_amount(
        step, names, f"mint {step.token} for {step.to}", Chain.token_mint, names.address(step.to)
    )


@bind.register
def _burn(step: steps.TokenBurn, names: Names) -> Bound:
    return _with_amount(step, names, f"burn {step.token}", Chain.token_burn)


def _with_amount(
    step: steps.TokenAmount, names: Names, text: str, method: Callable[..., object], *parties: Address
) -> Bound:
    token_id = names.token(step.token)
    _check_number(step.amount, "amount")

    def run(chain: Chain, sender: Address | None) -> None:
        decimals = require(chain._ledger, token_id).decimals
        with telling_units(decimals):
            method(chain, token_id, *parties, parse_amount(step.amount, decimals), sender=sender)

    return Bound(text, run)


@bind.register
def _balance_of(step: steps.TokenBalanceOf, names: Names) -> Bound:
    token_id, owner = names.token(step.token), names.address(step.owner)
    if step.returns is not None:
        _check_number(step.returns, "returns")

    def run(chain: Chain, _: Address | None) -> bytes:
        token, held = require(chain._ledger, token_id), chain.token_balance_of(token_id, owner)
        wanted = held if step.returns is None else parse_amount(step.returns, token.decimals, "returns")
        if held != wanted:
            should, has = format_amount(wanted, token), format_amount(held, token)
            raise InvalidInput(f"{step.owner} should have {should}, but has {has}")
        return format_amount(held, token).encode()

    return Bound(f"count {step.owner}'s {step.token}", run)


def _check_number(value: object, what: str) -> None:
    """Before the run, a token's decimals are not known."""
    if scaled(value, what, 10**MAX_DECIMALS, EXPECTED) is None:
        raise InvalidInput(f"{what} is finer than any token's smallest unit; give fewer decimal places")
