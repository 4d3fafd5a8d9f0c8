"""The rules a second time, as plainly as they can be put: lists, full sorts, and a copy for each rollback.

Nothing here imports the engine, except its Keccak function and, as data, its price lists and presets.
"""
