"""Reminders that their senders pay for. The actor needs no money of its own.

blocktimer run examples/reminder.toml
"""

import json

import pvm_host

MAX_TEXT_BYTES = 280
# A sender pays for a fire that this actor shapes, so ask for no more than it needs.
GAS_LIMIT = 60_000


def remind(payload):
    """{"after": blocks, "text": text}. Returns the timer's id, which `forget` takes."""
    request, sender = json.loads(payload), pvm_host.context()["sender"]
    if len(request["text"].encode()) > MAX_TEXT_BYTES:
        raise ValueError(f"a reminder has at most {MAX_TEXT_BYTES} bytes")
    note = json.dumps({"to": "0x" + sender.hex(), "text": request["text"]}).encode()
    due = pvm_host.block_height() + request["after"]
    timer_id = pvm_host.schedule_timer_ex(due, note, fee_payer=sender, gas_limit=GAS_LIMIT)
    pvm_host.set_state(_sender_key(timer_id), sender)
    return timer_id


def forget(timer_id):
    # The actor owns every timer here, so the chain would let it cancel anyone's.
    if pvm_host.get_state(_sender_key(timer_id)) != pvm_host.context()["sender"]:
        raise PermissionError("only the sender of a waiting reminder may cancel it")
    pvm_host.delete_state(_sender_key(timer_id))
    pvm_host.cancel_timer(timer_id)


def handle_timer(note):
    pvm_host.delete_state(_sender_key(pvm_host.trigger()["timer_id"]))
    pvm_host.emit_event("Reminder", note)


def _sender_key(timer_id):
    return b"sender/" + timer_id
