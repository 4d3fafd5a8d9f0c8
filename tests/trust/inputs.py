"""Strategies for input that is nearly right, which reaches deeper into a parser than noise does."""

import types
import typing

import msgspec
import pytest
from hypothesis import strategies as st

# The executor raises the recursion limit, and Hypothesis remarks on it after every example.
QUIET_ABOUT_RECURSION = pytest.mark.filterwarnings("ignore:The recursion limit will not be reset")

EDGES = [-(2**64), -1, 0, 1, 2, 3, 20_000, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 2**128 - 1, 2**128, 10**500]
numbers = st.sampled_from(EDGES) | st.integers(0, 100)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**130), 2**130)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@st.composite
def mangled(draw, originals):
    """One of `originals` with up to three stretches replaced, inserted or cut."""
    data = draw(originals)
    for _ in range(draw(st.integers(0, 3))):
        at, cut = draw(st.integers(0, len(data))), draw(st.sampled_from((0, 1, 1, 2, len(data))))
        data = data[:at] + draw(st.binary(max_size=2)) + data[at + cut :]
    return data


def values_of(shape, leaves):
    """Any value of a record's declared type. `leaves` gives the strategy for each plain type."""
    parts = typing.get_args(shape)
    if isinstance(shape, types.UnionType):
        return st.one_of([values_of(part, leaves) for part in parts])
    if typing.get_origin(shape) is tuple:
        if parts[-1] is Ellipsis:
            return st.lists(values_of(parts[0], leaves), max_size=2).map(tuple)
        return st.tuples(*[values_of(part, leaves) for part in parts])
    if issubclass(shape, msgspec.Struct):
        fields = {field.name: values_of(field.type, leaves) for field in msgspec.structs.fields(shape)}
        required = {
            field.name: fields.pop(field.name) for field in msgspec.structs.fields(shape) if field.required
        }
        return st.fixed_dictionaries(required, optional=fields).map(lambda values: shape(**values))
    return leaves[shape] if shape in leaves else st.from_type(shape)


@st.composite
def with_a_part_replaced(draw, document, replacements):
    """A copy of a JSON document in which one value, at any depth, is another."""
    if not isinstance(document, dict | list) or not document or draw(st.integers(0, 5)) == 5:
        return draw(replacements)
    place, changed = (
        draw(st.sampled_from(list(document if isinstance(document, dict) else range(len(document))))),
        document.copy(),
    )
    changed[place] = draw(with_a_part_replaced(document[place], replacements))
    return changed
