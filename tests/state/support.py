from hypothesis import strategies as st

from blocktimer.state import prefix_end

EVERYTHING = (b"", prefix_end(b""))

# Few distinct bytes, so that keys collide, share prefixes and are prefixes of each other.
bounds = st.lists(st.sampled_from(b"\x00\x01ab\xff"), max_size=3).map(bytes)
keys = bounds.filter(bool)
values = st.binary(max_size=2)
runs = st.builds(
    lambda stem, count, step: [stem + bytes([number * step % 256]) for number in range(count)],
    bounds,
    st.sampled_from([1, 5, 16, 31, 32, 33, 70]),
    st.sampled_from([1, 17]),
)


def commit(state, writes=(), history=()):
    for key, value in dict(writes).items():
        state.set(key, value)
    staged = state.stage()
    state.commit(staged, dict(history))
    return staged


def within(contents, start, end):
    return sorted(item for item in contents.items() if start <= item[0] < end)


def updated(contents, writes):
    return {key: value for key, value in {**contents, **writes}.items() if value is not None}
