"""The two entry points that not everyone may call. The chain guards them, so that no executor has to."""

from blocktimer.primitives.errors import Rejected
from blocktimer.rules import refusals
from blocktimer.timers.routing import DEFAULT_HANDLER
from blocktimer.vm.protocol import Code, Context


def refusal(code: Code, handler: str | None, context: Context) -> Rejected | None:
    """Why this sender may not run this handler, if it may not."""
    if handler is not None and handler == code.constructor and not context.creating:
        return refusals.constructor_again(handler) if _is_guarded(code, context) else None
    if handler != DEFAULT_HANDLER or context.sender == context.actor or not _is_guarded(code, context):
        return None
    # An actor that checks its senders itself is charged for that, and words its own refusal.
    is_private = handler in code.self_only_handlers and not getattr(code, "checks_senders", False)
    return refusals.strangers_timer(context.sender) if is_private else None


def _is_guarded(code: Code, context: Context) -> bool:
    """Protocol 1 left both guards to each executor. Code that states `checks_senders` hands them over."""
    return context.rules.guards_every_executor or hasattr(code, "checks_senders")
