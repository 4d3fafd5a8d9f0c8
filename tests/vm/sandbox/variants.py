"""Other guests, for tests of a chain that moves from one to the next."""

from msgspec.structs import replace

from blocktimer.vm.sandbox import guest_file, guests


def other_guest(**changed_terms):
    """The file of a guest that differs only in its terms, and so needs no compiling."""
    current = guests.read(guests.CURRENT)
    return guest_file.pack(replace(current, terms=replace(current.terms, **changed_terms)))[1]
