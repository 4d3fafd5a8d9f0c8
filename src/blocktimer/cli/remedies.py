"""Advice that a receipt cannot give, as its text is part of the chain."""

import re

from blocktimer.rules.params import Params
from blocktimer.rules.refusals import out_of_gas

_FLAGS = {
    r"every, every_ms or cron": "--every or --cron",
    r"every_ms=([0-9_]+)": r"--every \1ms",
    r"(every|grace)_ms": r"--\1 SPAN",
    r"at_ms": "--at",
    r"due_height": "--height",
    r"booked=True": "--booked",
    r"(gas|cell|max|retry|fee)_(limit|premium|failures|after|payer)": r"--\1-\2",
}


def with_flags(error: str) -> str:
    """A refusal of a timer, with its options named as a command takes them."""
    for option, flag in _FLAGS.items():
        error = re.sub(rf"\b{option}\b", flag, error)
    return error


def for_new_chain(error: str, params: Params) -> str:
    options = " ".join(f"--set {setting}" for setting in _more_cycles(params))
    return _past_tx_cycles(error, params, f"start a new chain with more, as in {options}")


def for_running_chain(error: str, params: Params) -> str:
    command = " ".join(["blocktimer gov update-config", *_more_cycles(params)])
    return _past_tx_cycles(error, params, f"have a governor allow more, as in `{command}`")


def _past_tx_cycles(error: str, params: Params, remedy: str) -> str:
    """A failure says to raise gas_limit, which cannot go above tx_cycles."""
    message = out_of_gas(params.tx_cycles, "").message
    cause = message.partition(";")[0]
    return error.replace(message, f"{cause}, the most that a transaction may use; do less, or {remedy}")


def _more_cycles(params: Params) -> list[str]:
    cycles = 2 * params.tx_cycles
    return [f"tx_cycles={cycles}", *([f"block_cycles={cycles}"] if cycles > params.block_cycles else [])]
