"""`print`, `breakpoint()` and coverage, in a showing: a run of a handler whose effects are thrown away.

The run that counts comes after it and has none of them, so nothing that they do can reach a result.
"""
