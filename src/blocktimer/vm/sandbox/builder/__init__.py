"""Makes the guest, the same bytes on every machine. All of it is consensus code.

`parts` finds CPython's libraries, `link` joins and instruments them, and `assemble` boots the interpreter
and keeps its memory.
"""
