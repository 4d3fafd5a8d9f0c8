"""Running actors: the seam to an executor, the executors, and what an actor meets in each."""

from blocktimer.vm.inprocess.executor import PythonExecutor
from blocktimer.vm.inprocess.profile import HandlerProfile, Profile
from blocktimer.vm.inprocess.program import Program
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
