"""What the host and the guest say to each other. Both import this, and old guests rely on its numbers.

A message is a tuple in marshal's format 2, and begins with one of these numbers.
"""

FINGERPRINT = "sandbox/1"
"""Names this way of talking and of charging. All else that a guest does is in its hash."""
FORMAT = 2

# The host begins a step.
PREPARE = 0
"""(text): check and compile a source."""
LOAD = 1
"""(bytecode): run an actor's body."""
CALL = 2
"""(handler, payload, context): run a handler of the actor that is loaded."""
WHERE = 3
"""(): after a trap, give the actor's lines that were running."""

# The guest ends it.
DONE = 0
"""(result)"""
BAD_SOURCE = 1
"""(message, without the file's name)"""
RAISED = 2
"""(whether the SDK refused the sender, message, own words, places)"""
REFUSED = 3
"""(which of the frame's refusals, places)"""
NO_HANDLER = 4
"""(the handlers that there are)"""

# During a step the guest asks (call, arguments, options). A call is a place in `Terms.calls`, or one of:
CONTEXT = -1
"""(): a body has no context until it asks."""
REFUSE = -2
"""(code, message): make a refusal, as the chain would."""

# The host answers.
ANSWER = 0
"""(result)"""
REFUSAL = 1
"""(its number in this frame, text, `HostError.code`, `HostError.reason`)"""
