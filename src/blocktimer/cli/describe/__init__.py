"""Events and what they are about, in words."""

from collections.abc import Callable

Label = Callable[[bytes], str]
"""Gives an address or a timer id its name, or its first digits."""
