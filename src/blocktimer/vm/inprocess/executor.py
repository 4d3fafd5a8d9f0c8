"""The Python executor: it guards against mistakes, and is not a sandbox for hostile code."""

from collections.abc import Callable
from functools import lru_cache

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.primitives.errors import InvalidActor, suggest
from blocktimer.primitives.execution import Outcome
from blocktimer.primitives.libraries import require_pinned
from blocktimer.rules import refusals
from blocktimer.vm.actor.dispatch import handlers_if_missing, run_handler
from blocktimer.vm.actor.syntax.source import BadSource
from blocktimer.vm.inprocess import costs, saving, sdk
from blocktimer.vm.inprocess.bridge import TOOLS
from blocktimer.vm.inprocess.failures import describe
from blocktimer.vm.inprocess.frame import MeteredFrame, running
from blocktimer.vm.inprocess.instance import Instance
from blocktimer.vm.inprocess.profile import Profile, Recorder
from blocktimer.vm.inprocess.program import Program
from blocktimer.vm.inprocess.runtime.builtins import IDLE_BREAKPOINT
from blocktimer.vm.protocol import Context, Host
from blocktimer.vm.recursion import reserve_stack

_NO_OUTPUT = Outcome()
_prepare = lru_cache(maxsize=128)(Program)


class PythonExecutor:
    fingerprint = costs.FINGERPRINT
    _new_frame: Callable[..., MeteredFrame] = MeteredFrame

    def __init__(self, *, profile: Profile | None = None) -> None:
        require_pinned("cbor2")
        self.profile = profile

    @property
    def sdk_version(self) -> str | None:
        return sdk.version()

    def recording(self, profile: Profile) -> "PythonExecutor":
        """A twin that gives the same results, and notes where the cycles go."""
        return PythonExecutor(profile=profile)

    def prepare(self, source: str, filename: str = "actor.py") -> Program:
        reserve_stack()
        try:
            return _prepare(source, filename)
        except BadSource as problem:
            raise InvalidActor(str(problem)) from None

    @property
    def code_format(self) -> bytes:
        return saving.code_format()

    def save(self, code: Program) -> bytes:
        return saving.dump(code.compiled)

    def restore(self, saved: bytes, source: str, filename: str) -> Program:
        return Program(source, filename, saving.load(saved))

    def invoke(
        self, code: Program, handler: str | None, payload: bytes, context: Context, host: Host, limits: Meter
    ) -> Outcome:
        if (caller := running.frame) is None:
            reserve_stack()
        frame = self._new_frame(
            context, host, TOOLS, limits, costs.MAX_FUNCTION_DEPTH if caller is None else caller.depth_left
        )
        recorder = None if self.profile is None else Recorder(limits)
        running.frame = frame
        try:
            if not code.uses_sdk:
                return _run(frame, code, None, handler, payload, recorder)
            limits.cycles_left -= costs.SDK_FRAME
            with sdk.SdkFrame(frame) as copy:
                return _run(frame, code, copy, handler, payload, recorder)
        finally:
            running.frame = caller
            if recorder is not None and self.profile is not None:
                recorder.move_to(0)
                self.profile.record(code.source, handler, recorder.cycles_by_line)


def _run(
    frame: MeteredFrame,
    program: Program,
    copy: sdk.SdkCopy | None,
    handler: str | None,
    payload: bytes,
    recorder: Recorder | None,
) -> Outcome:
    meter = frame.meter
    idle = program.idle[copy, frame.rules.version, frame.rules.costs]
    try:
        instance = idle.pop() if recorder is None and frame.onlooker is None else Instance(program, copy)
    except IndexError:
        instance = Instance(program, copy)
    instance.builtins["$frame"], instance.builtins["$meter"] = frame, meter
    try:
        if instance.snapshot is None:
            _load(frame, instance, recorder)
        else:
            # The same price as running the body again, so that no receipt shows a warm cache.
            meter.cycles_left -= instance.load_cycles
            if copy is not None:
                copy.guard.start(frame, instance.steps_left)
        if meter.cycles_left < 0:
            raise OutOfGas
        if (
            handler is not None
            and handler not in program.layout.takes_payload
            and (names := handlers_if_missing(instance.module, handler, frame.context)) is not None
        ):
            meter.cycles_left = max(0, meter.cycles_left - frame.rules.costs.refusal)
            return Outcome(
                None, refusals.no_such_handler(program.source.filename, handler, suggest(handler, names))
            )
        output = run_handler(frame, instance.module, handler, payload)
        if meter.cycles_left < 0:
            raise OutOfGas
        return _NO_OUTPUT if output is None else Outcome(output)
    except BaseException as error:
        if copy is not None:
            # The message is made on a meter of its own, which is not paid for.
            copy.guard.start(frame, max(0, copy.guard.balance()), earning=False)
        if recorder is not None:
            # Making the message may run the actor's code, which is free and so is not recorded.
            instance.builtins["$recorder"] = Recorder(meter)
        return Outcome(None, describe(error, frame, program.source))
    finally:
        _release(frame, instance, idle)


def _load(frame: MeteredFrame, instance: Instance, recorder: Recorder | None) -> None:
    program = instance.program
    if program.uses_sdk:
        for file in program.source.files:
            sdk.register_source(file)
    if frame.rules.has_breakpoint:
        instance.builtins["breakpoint"] = IDLE_BREAKPOINT
    if frame.onlooker is not None:
        frame.onlooker.load(frame, instance)
    elif recorder is None:
        instance.load(frame, program.bytecode, for_reuse=program.may_be_reused)
    else:
        instance.builtins["$recorder"] = recorder
        instance.load(frame, program.profiled_bytecode, for_reuse=False)
        recorder.move_to(0)


def _release(frame: MeteredFrame, instance: Instance, idle: list[Instance]) -> None:
    # With no meter in reach, actor code that ran between frames would fail and not bill anyone.
    instance.builtins["$frame"] = instance.builtins["$meter"] = None
    if instance.snapshot is not None and not frame.changed_module and instance.snapshot.holds():
        idle.append(instance)
