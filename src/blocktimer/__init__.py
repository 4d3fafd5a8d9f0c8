"""A deterministic timer and scheduling engine for chains."""

from blocktimer.cron.schedules import Schedule
from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import Reverted
from blocktimer.devchain.snapshots import Snapshot
from blocktimer.insight.timers import TimerInfo, TimerProof
from blocktimer.ledger.blocks import Block, Notice, Receipt
from blocktimer.ledger.genesis import Genesis, GenesisActor, GenesisSchedule
from blocktimer.primitives.address import Address, TimerId
from blocktimer.primitives.errors import (
    BlocktimerError,
    Incompatible,
    InvalidBlock,
    InvalidInput,
    InvalidProof,
    InvalidTransaction,
    NotFound,
    Rejected,
    StorageError,
)
from blocktimer.primitives.events import Event
from blocktimer.primitives.money import COIN
from blocktimer.primitives.params import Params
from blocktimer.timers.routing import envelope

__all__ = [
    "COIN",
    "Address",
    "Block",
    "BlocktimerError",
    "Chain",
    "Event",
    "Genesis",
    "GenesisActor",
    "GenesisSchedule",
    "Incompatible",
    "InvalidBlock",
    "InvalidInput",
    "InvalidProof",
    "InvalidTransaction",
    "NotFound",
    "Notice",
    "Params",
    "Receipt",
    "Rejected",
    "Reverted",
    "Schedule",
    "Snapshot",
    "StorageError",
    "TimerId",
    "TimerInfo",
    "TimerProof",
    "envelope",
]
