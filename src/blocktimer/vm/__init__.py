"""Loading, metering and running actors."""

from blocktimer.vm.executor import PythonExecutor
from blocktimer.vm.profile import HandlerProfile, Profile
from blocktimer.vm.program import Program
from blocktimer.vm.protocol import MAX_CALL_DEPTH, MAX_SOURCE_BYTES, Code, Context, Executor, Host, Value

__all__ = [
    "MAX_CALL_DEPTH",
    "MAX_SOURCE_BYTES",
    "Code",
    "Context",
    "Executor",
    "HandlerProfile",
    "Host",
    "Profile",
    "Program",
    "PythonExecutor",
    "Value",
]
