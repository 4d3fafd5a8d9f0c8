"""The parameter `guest` on chains that have no sandbox."""

import pytest

from blocktimer import Chain, InvalidInput, Reverted

SOME_GUEST = "ab" * 32


def refusal(chain, **changes):
    with pytest.raises(Reverted) as caught:
        chain.governance.update_config(**changes)
    assert caught.value.code == "ERR_INVALID_PARAM"
    return str(caught.value).removeprefix("InvalidInput: ")


@pytest.mark.parametrize(
    "changes",
    [{"guest": SOME_GUEST}, {"guest": None}, {"guest": 5}, {"guest": SOME_GUEST, "protocol_version": 2}],
)
def test_protocol_1_refuses_the_name_and_points_to_the_upgrade(changes):
    assert "the parameter guest needs protocol 2" in refusal(Chain(protocol_version=1), **changes)


def test_only_protocol_2_suggests_the_name():
    assert "'guest'" not in refusal(Chain(protocol_version=1), guests=1)
    assert "did you mean 'guest'?" in refusal(Chain(), guests=1)
    with pytest.raises(InvalidInput, match="guest needs protocol 2"):
        Chain(protocol_version=1, guest=None)


def test_an_in_process_chain_neither_starts_with_a_guest_nor_gets_one():
    with pytest.raises(InvalidInput, match='only the executor "sandbox" has a guest'):
        Chain(guest=SOME_GUEST)
    assert "keeps its executor for life" in refusal(Chain(), guest=SOME_GUEST)
    assert Chain(guest=None).state_root == Chain().state_root


@pytest.mark.parametrize("guest", ["", "ab" * 31, "ab" * 33, "../" + "a" * 61, 7, ["ab" * 32]])
def test_a_guest_is_named_by_a_whole_hash(guest):
    assert "64 hexadecimal digits" in refusal(Chain(), guest=guest)
