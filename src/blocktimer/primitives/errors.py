"""The three kinds of failure.

A bad request raises a `Rejected` with a stable code and changes nothing. A failing handler is
a `Failure` value in a receipt or an event. A broken invariant stops the engine.
"""

from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace

from blocktimer.primitives.suggesting import suggest as suggest
from blocktimer.primitives.text import shortened

_LONGEST_TRACEBACK = 16_384
"""In bytes, through all callers. A receipt stores it, and nobody pays for that."""


class BlocktimerError(Exception):
    """Base of every error that has a message meant for the user."""

    code: str = "ERR_BLOCKTIMER"


class Failure(Struct, frozen=True):
    """Why an execution failed. Only the code is hashed, but a calling actor can read some of the text."""

    code: str
    message: str
    traceback: str = ""
    first_wording: str = ""
    """The message as protocol 1 shows it to a calling actor, where that differs."""
    own_words: str = ""
    """What the actor itself said in raising, which is all the text that protocol 2 shows a caller."""

    def __str__(self) -> str:
        return f"{self.code}: {self.message}\n{self.traceback}".rstrip()

    def under(self, traceback: str) -> "Failure":
        """This failure as it leaves a caller, whose traceback goes first."""
        joined = "\n".join(part for part in (traceback, self.traceback) if part)
        return replace(self, traceback=shortened(joined, _LONGEST_TRACEBACK))


class Rejected(BlocktimerError):
    """A request that the protocol refuses."""

    host_code: ClassVar[int] = 2
    """The number that an actor sees as `pvm_host.HostError.code`."""

    first_wording = own_words = ""
    """As in `Failure`."""

    def first_worded(self, sentence: str) -> Self:
        self.first_wording = sentence
        return self

    def as_failure(self, traceback: str = "") -> Failure:
        kind = type(self).__name__
        first_wording = self.first_wording and f"{kind}: {self.first_wording}"
        return Failure(self.code, f"{kind}: {self}", traceback, first_wording)


class InvalidInput(Rejected, ValueError):
    code = "ERR_INVALID_PARAM"


class UnsupportedTimerType(InvalidInput):
    code = "ERR_UNSUPPORTED_TIMER_TYPE"


class TimerRejectedBelowBasefee(InvalidInput):
    code = "ERR_BELOW_BASEFEE"


class InvalidActor(InvalidInput):
    """Source that cannot be deployed: bad syntax, a forbidden import or construct."""

    code = "ERR_INVALID_ACTOR"


class InvalidTransaction(Rejected):
    """A transaction that no block may include, so it is not charged."""

    code = "ERR_INVALID_TRANSACTION"


class NotFound(Rejected, LookupError):
    code = "ERR_NOT_FOUND"
    host_code = 3


class TargetNotFound(NotFound):
    code = "ERR_TARGET_NOT_FOUND"


class TimerNotFound(NotFound):
    code = "ERR_TIMER_NOT_FOUND"


class JobNotFound(NotFound):
    code = "ERR_JOB_NOT_FOUND"


class Unauthorized(Rejected):
    code = "ERR_UNAUTHORIZED"
    host_code = 5


class ReadOnly(Unauthorized):
    code = "ERR_READ_ONLY"


class Unsupported(Rejected):
    code = "ERR_UNSUPPORTED"
    host_code = 5


class InsufficientFunds(Rejected):
    code = "ERR_INSUFFICIENT_FUNDS"


class QuotaExceeded(Rejected):
    code = "ERR_QUOTA_EXCEEDED"
    host_code = 8


class CallsTooDeep(QuotaExceeded):
    host_code = Unauthorized.host_code


class HeightFull(QuotaExceeded):
    code = "ERR_HEIGHT_FULL"


class PremiumTooHigh(Rejected):
    code = "ERR_PREMIUM_TOO_HIGH"


class CallFailed(Rejected):
    """A called actor failed. Its changes are rolled back, and the caller may go on."""

    host_code = 6

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.code, self.first_wording, self.own_words = failure.code, failure.first_wording, failure.own_words

    def as_failure(self, traceback: str = "") -> Failure:
        return self.failure.under(traceback)


# Codes of failures that are not refusals.
OUT_OF_GAS = "ERR_OUT_OF_GAS"
OUT_OF_CELLS = "ERR_OUT_OF_CELLS"
HANDLER_RAISED = "ERR_HANDLER_RAISED"
NO_SUCH_HANDLER = "ERR_NO_SUCH_HANDLER"


class StorageError(BlocktimerError):
    """A data folder is locked, full, damaged or of a newer format."""

    code = "ERR_STORAGE"


class DamagedRecord(StorageError):
    def __init__(self, cause: object) -> None:
        super().__init__(cause)
        self.cause = str(cause)

    def __str__(self) -> str:
        return f"a stored record is damaged ({self.cause}); restore the data from a backup or an export"


class Incompatible(BlocktimerError):
    """This installation would compute other blocks than the chain's own, so it stops instead."""

    code = "ERR_INCOMPATIBLE"


class InvalidProof(BlocktimerError):
    code = "ERR_INVALID_PROOF"


class InvalidBlock(BlocktimerError):
    """A block differs from what its inputs compute."""

    code = "ERR_INVALID_BLOCK"


class OutOfOrder(BlocktimerError):
    """Whoever drives the ledger took a block's steps in the wrong order. Nothing changed."""

    code = "ERR_OUT_OF_ORDER"


class BrokenInvariant(BaseException):
    """A fault in the engine. Not an `Exception`, so that nothing turns it into a receipt."""


def invariant(holds: bool, what: str) -> None:
    """An assertion that survives `python -O`."""
    if not holds:
        raise BrokenInvariant(what)
