"""History keeps what fires return, outside every hash."""

from msgspec.structs import replace

from blocktimer import Chain

CLOCK = "def tick(payload):\n    return b'%d' % pvm_host.block_height()"


def ticking(chain):
    chain.set_timer(chain.deploy(CLOCK), "tick", height=2, every=2)
    chain.advance_to(10)
    return chain


def outputs(chain):
    return [int(one.output) for one in chain.outputs()]


def test_no_hash_covers_an_output():
    block = ticking(Chain()).block(2)
    assert block.body.outputs
    assert replace(block.body, outputs=[]).receipts_hash() == block.header.receipts_hash


def test_outputs_are_stored_verified_undone_and_pruned_with_their_blocks(tmp_path):
    ticking(Chain.open(tmp_path / "chain")).close()
    with Chain.open(tmp_path / "chain", keep_blocks=5) as chain:
        assert outputs(chain) == [2, 4, 6, 8, 10]
        chain.verify()
        chain.rollback(3)
        assert outputs(chain) == [2, 4, 6]
        chain.advance_to(14)
        assert outputs(chain) == [10, 12, 14]
        chain.verify()
