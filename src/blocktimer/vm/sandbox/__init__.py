"""The executor for strangers: CPython inside one WebAssembly module that counts its own fuel.

`builder` makes the guest, `guest` is the Python that runs inside it, and the rest is the host's side.
"""
