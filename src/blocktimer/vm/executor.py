"""The Python executor: it guards against mistakes, and is not a sandbox for hostile code."""

from functools import lru_cache

from blocktimer.fees.meter import Meter, OutOfGas
from blocktimer.primitives.execution import Outcome
from blocktimer.vm import costs, sdk
from blocktimer.vm.dispatch import missing, refusal, run_handler
from blocktimer.vm.failures import describe
from blocktimer.vm.frame import Frame, reserve_stack, running
from blocktimer.vm.instance import Instance
from blocktimer.vm.profile import Profile, Recorder
from blocktimer.vm.program import Program
from blocktimer.vm.protocol import Context, Host

_NO_OUTPUT = Outcome()
_prepare = lru_cache(maxsize=128)(Program)


class PythonExecutor:
    fingerprint = costs.FINGERPRINT

    def __init__(self, *, profile: Profile | None = None) -> None:
        self.profile = profile

    @property
    def sdk_version(self) -> str | None:
        return sdk.version()

    def prepare(self, source: str, filename: str = "actor.py") -> Program:
        reserve_stack()
        return _prepare(source, filename)

    def invoke(
        self, code: Program, handler: str | None, payload: bytes, context: Context, host: Host, limits: Meter
    ) -> Outcome:
        if handler is not None and (failure := refusal(code, handler, context)):
            return Outcome(None, failure)
        if (caller := running.frame) is None:
            reserve_stack()
        frame = Frame(
            context, host, limits, costs.MAX_FUNCTION_DEPTH if caller is None else caller.depth_left
        )
        recorder = None if self.profile is None else Recorder(limits)
        running.frame = frame
        try:
            if not code.uses_sdk:
                return _run(frame, code, handler, payload, recorder)
            limits.cycles_left -= costs.SDK_FRAME
            with sdk.SdkFrame(context):
                return _run(frame, code, handler, payload, recorder)
        finally:
            running.frame = caller
            if recorder is not None and self.profile is not None:
                recorder.move_to(0)
                self.profile.record(code.source, handler, recorder.cycles_by_line)


def _run(
    frame: Frame, program: Program, handler: str | None, payload: bytes, recorder: Recorder | None
) -> Outcome:
    meter = frame.meter
    try:
        instance = program.idle.pop() if recorder is None else Instance(program)
    except IndexError:
        instance = Instance(program)
    frame.instance = instance
    instance.builtins["$frame"], instance.builtins["$meter"] = frame, meter
    try:
        if instance.snapshot is None:
            _load(frame, program, recorder)
        else:
            # The same price as running the body again, so that no receipt shows a warm cache.
            meter.cycles_left -= instance.load_cycles
        if meter.cycles_left < 0:
            raise OutOfGas
        if (
            handler is not None
            and handler not in program.layout.takes_payload
            and (failure := missing(instance, handler))
        ):
            return Outcome(None, failure)
        output = run_handler(frame, program.layout, handler, payload)
        if meter.cycles_left < 0:
            raise OutOfGas
        return _NO_OUTPUT if output is None else Outcome(output)
    except BaseException as error:
        if recorder is not None:
            # Making the message may run the actor's code, which is free and so is not recorded.
            instance.builtins["$recorder"] = Recorder(meter)
        return Outcome(None, describe(error, frame, program.source))
    finally:
        _release(instance)


def _load(frame: Frame, program: Program, recorder: Recorder | None) -> None:
    if program.uses_sdk:
        sdk.register_source(program.source)
    if recorder is None:
        frame.instance.load(frame, program.bytecode, for_reuse=program.may_be_reused)
    else:
        frame.instance.builtins["$recorder"] = recorder
        frame.instance.load(frame, program.profiled_bytecode, for_reuse=False)
        recorder.move_to(0)


def _release(instance: Instance) -> None:
    # With no meter in reach, actor code that ran between frames would fail and not bill anyone.
    instance.builtins["$frame"] = instance.builtins["$meter"] = None
    if instance.snapshot is not None and instance.snapshot.holds():
        instance.program.idle.append(instance)
