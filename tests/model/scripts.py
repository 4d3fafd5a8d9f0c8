"""The actors of the comparison. A payload is a JSON list of steps, so every cycle is known in advance.

The same interpreter talks to the engine's host and to the model's. It holds none of the chain's rules.
"""

import json
import re
from collections import namedtuple
from zlib import crc32

import cbor2

Frame = namedtuple("Frame", "height time_ms sender trigger refusal")
SLOTS = 4
RUNNERS = (2).to_bytes(20)
RESUME = "resume "
"""The handler for a job's end has its steps in its name, after this."""
TERMS_READ = ("status", "kind", "retry_count", "pause_cause", "paused_until")
PLAN_READ = ("slot", "previous_slot", "runs", "failures")


class Raised(Exception):
    pass


def address(number):
    return bytes([number]) * 20


def encode(steps):
    return json.dumps(steps, separators=(",", ":")).encode()


def resolve(options, height, time_ms, sender):
    """A script's options hold heights and times as offsets, addresses as numbers and payloads as steps."""
    resolved = dict(options)
    for name, value in options.items():
        if name in ("expires_at", "due_height", "height"):
            resolved[name] = max(0, height + value)
        elif name == "at_ms":
            resolved[name] = time_ms + value
        elif name in ("fee_payer", "bid_agent"):
            resolved[name] = sender if value == "sender" else address(value)
        elif name == "payload":
            resolved[name] = encode(value)
    return resolved


def resolve_token_terms(terms):
    """They hold a token's id in hexadecimal, and addresses as numbers."""
    readers = {"token": bytes.fromhex, "to": address, "owner": address, "spender": address}
    return {name: readers[name](value) if name in readers else value for name, value in terms.items()}


def run(handler, payload, host, frame):
    if handler == "get_gas_bid":
        return bid(json.loads(payload), host)
    host.emit_event("sender", frame.sender[:1])
    if trigger := frame.trigger:
        matched = [(actor[0], key) for actor, key in trigger.matched_keys]
        host.emit_event(
            "trigger", b"%d %d %d %a" % (trigger.due_height, trigger.fire_seq, trigger.deliver_seq, matched)
        )
        if trigger.slot is not None:
            host.emit_event("slot", b"%a %a %a" % (trigger.kind, trigger.slot, trigger.previous_slot))
    if handler.startswith(RESUME):
        # Both sides know only the number at the end of a job's id.
        host.emit_event("heard", b"%d" % crc32(re.sub(rb"0x[0-9a-f]{48}", b"", payload)))
        payload = handler.removeprefix(RESUME)
    script = Script(host, frame, json.loads(payload))
    for name, *arguments in script.steps:
        try:
            getattr(script, name.rstrip("!"))(*arguments)
        except frame.refusal:
            if name.endswith("!"):
                raise
            host.emit_event("refused", name.encode())
    return b""


def bid(context, host):
    """An answer that depends on every field of the context."""
    noise = crc32(repr(sorted(context.items())).encode())
    host.charge_gas(noise % 2_500)
    max_fee = context["basefee_lane_timer"] * (noise % 23) // 5
    if noise % 17 == 0:
        raise Raised
    if noise % 17 == 1:
        host.set_state(b"a", b"an agent may not write")
    return encode({"max_fee_per_cycle": max_fee, "tip_per_cycle": -1 if noise % 17 == 2 else noise % 301})


class Script:
    """One method for each kind of step. A step whose name ends in "!" does not catch a refusal."""

    def __init__(self, host, frame, steps):
        self.host, self.frame, self.steps = host, frame, steps

    def burn(self, cycles):
        self.host.charge_gas(cycles)

    def fail(self, period):
        if self.frame.height % period != 1:
            raise Raised

    def write(self, key, value):
        if value is None:
            self.host.delete_state(key.encode())
        else:
            self.host.set_state(key.encode(), b"%d" % (self.frame.height if value == "height" else value))

    def fill(self, size):
        self.host.set_state(b"b", bytes(size))

    def spend(self, to, percent):
        self.host.transfer_balance(address(to), self.host.balance(None) * percent // 100)

    def send(self, target, steps):
        self.host.send_message(address(target), encode(steps))

    def job(self, steps, options):
        request = cbor2.dumps(
            {
                "kind": options.get("kind", "runner_job"),
                "job_type": "http",
                "reply_handler": RESUME + encode(steps).decode(),
                "cid": b"%d" % self.frame.height,
                "payload": {
                    "args": [bytes(options.get("size", 0))],
                    "kwargs": {"timeout_blocks": options.get("wait")},
                },
            }
        )
        if options.get("as_message"):
            self.host.send_message(RUNNERS, request)
        else:
            self._tell("job", int.from_bytes(self.host.submit_job(request)[-8:]))

    def token(self, call, terms):
        terms = resolve_token_terms(terms)
        token = [terms.pop("token")] if "token" in terms else []
        self._tell(call, getattr(self.host, call)(*token, **terms))

    def own(self, slot, delay, steps, options):
        self._keep(
            slot, self.host.schedule_timer(self.frame.height + delay, encode(steps), **self._resolve(options))
        )

    def again(self, slot, delay, options):
        self.own(slot, delay, self.steps, options)

    def timeout(self, slot, target, delay, steps, options):
        due = max(0, self.frame.height + delay)
        self._keep(slot, self.host.set_timeout(address(target), due, encode(steps), **self._resolve(options)))

    def watch(self, slot, target, keys, steps, options):
        pairs = [[address(actor), prefix.encode()] for actor, prefix in keys]
        self._keep(
            slot, self.host.set_state_watch(address(target), pairs, encode(steps), **self._resolve(options))
        )

    def cancel(self, slot):
        self.host.emit_event("cancelled", bytes([self.host.cancel_timer(self._timer(slot))]))

    def update(self, slot, changes):
        self.host.update_timer(self._timer(slot), **self._resolve(changes))

    def extend(self, slot, blocks):
        self.host.extend_timer(self._timer(slot), self.frame.height + blocks)

    def plan(self, slot, target, steps, options):
        options = self._resolve(options)
        target, height = target and address(target), options.pop("height", None)
        self._keep(slot, self.host.set_timer("run", encode(steps), target, height, **options))

    def pause(self, slot):
        self._tell("paused", self.host.pause_timer(self._timer(slot)))

    def resume(self, slot):
        self._tell("resumed", self.host.resume_timer(self._timer(slot)))

    def look(self, slot):
        terms = dict(self.host.timer(self._timer(slot)) or ())
        names = TERMS_READ + PLAN_READ * ("missed" in terms and terms["missed"] is not None)
        self._tell("timer", terms and [terms[name] for name in names])

    def preview(self, slot, count):
        timer_id = self._timer(slot)
        # The price of a cron timer's preview depends on how the engine searches, so the audit reads those.
        if not dict(self.host.timer(timer_id) or ()).get("cron"):
            self._tell("next runs", self.host.next_runs(timer_id, count))

    def quote(self, delay, gas_limit):
        quote = dict(self.host.quote(max(0, self.frame.height + delay), gas_limit, None))
        self._tell("quote", [quote[name] for name in ("room", "premium", "deposit", "first_with_room")])

    def sponsor(self, owner, terms):
        self.host.sponsor(address(owner), **self._resolve(terms))

    def revoke(self, owner):
        self._tell("revoked", self.host.revoke_sponsor(address(owner)))

    def allowance(self, sponsor):
        terms = dict(self.host.allowance(address(sponsor), None) or ())
        self._tell("allowance", [value for _, value in sorted(terms.items())])

    def unschedule(self, name):
        self.host.remove_schedule(name)

    def _tell(self, label, answer):
        self.host.emit_event(label, b"%a" % (answer,))

    def _resolve(self, options):
        return resolve(options, self.frame.height, self.frame.time_ms, self.frame.sender)

    def _keep(self, slot, timer_id):
        self.host.set_state(b"id%d" % slot, timer_id)

    def _timer(self, slot):
        """The id kept in a slot, or that of the running timer."""
        if slot == "running":
            return self.frame.trigger.timer_id if self.frame.trigger else bytes(32)
        return self.host.get_state(b"id%d" % slot) or bytes(32)
