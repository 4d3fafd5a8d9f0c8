"""The one door for a chain that embeds the timer engine, or that drives the ledger from its own consensus."""

from blocktimer.cron import schedules
from blocktimer.cron.stage import run_stage
from blocktimer.fees import allowances
from blocktimer.fees.accounts import Accounts
from blocktimer.fees.block import OpenBlock
from blocktimer.fees.market import Prices, next_prices, starting_prices
from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.fees.settlement import Till
from blocktimer.ledger import transactions
from blocktimer.ledger.folder import open_ledger
from blocktimer.ledger.genesis import GenesisValidator
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.rulings import Rulings
from blocktimer.ledger.signing import is_signed_by_sender
from blocktimer.ledger.transactions import Deploy, Transaction
from blocktimer.ledger.validators import updates_in as validator_updates
from blocktimer.ledger.validity import BlockFull
from blocktimer.primitives.errors import Failure, OutOfOrder
from blocktimer.primitives.execution import Outcome, Trigger
from blocktimer.rules.versions import NEWEST, Rules, rules_for
from blocktimer.state import LmdbStore, MemoryStore, State, verify_proof
from blocktimer.timers.engine import TimerEngine, TimerPhase
from blocktimer.timers.requests import Caller, TimerRequests
from blocktimer.timers.runner import Runner
from blocktimer.timers.watch_hits import note_change
from blocktimer.vm import PythonExecutor
from blocktimer.vm.protocol import Code, Context, Executor, Host, SavesCode

__all__ = [
    "NEWEST",
    "Accounts",
    "BlockFull",
    "Caller",
    "Code",
    "Context",
    "Deploy",
    "Executor",
    "Failure",
    "GenesisValidator",
    "Host",
    "Ledger",
    "LmdbStore",
    "MemoryStore",
    "Meter",
    "OpenBlock",
    "OutOfGas",
    "OutOfOrder",
    "Outcome",
    "Prices",
    "PythonExecutor",
    "Rules",
    "Rulings",
    "Runner",
    "SavesCode",
    "State",
    "Till",
    "TimerEngine",
    "TimerPhase",
    "TimerRequests",
    "Transaction",
    "Trigger",
    "allowances",
    "is_signed_by_sender",
    "next_prices",
    "note_change",
    "open_ledger",
    "rules_for",
    "run_stage",
    "schedules",
    "starting_prices",
    "transactions",
    "validator_updates",
    "verify_proof",
]
