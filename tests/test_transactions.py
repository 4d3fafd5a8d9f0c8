"""One transaction has one encoding, and so one hash."""

import msgspec
import pytest

from blocktimer import InvalidTransaction
from blocktimer.ledger import transactions as tx

ADDRESS = b"\x77" * 20


def transaction(action, **fields):
    return tx.Transaction(
        chain_id=1, sender=ADDRESS, nonce=0, cycle_limit=5_000, cell_limit=0, action=action, **fields
    )


@pytest.mark.parametrize(
    ("plain", "spelt_out"),
    [
        (tx.Call(ADDRESS, "run"), tx.Call(ADDRESS, "run", bytes(bytearray(b"k")) * 0)),
        (tx.Deploy("pass"), tx.Deploy("pass", filename="ACTOR.PY".lower())),
        (tx.AddSchedule("a", 1, ()), tx.AddSchedule("a", 1, (), "END".lower())),
        (tx.SetTimeout(ADDRESS, 5), tx.SetTimeout(ADDRESS, 5, options=tx.TimerOptions())),
    ],
    ids=["payload", "filename", "stage", "options"],
)
def test_a_copy_of_a_default_encodes_as_the_default(plain, spelt_out):
    encoded = tx.encode_transaction(transaction(spelt_out, signature=b"k" * 0))
    assert encoded == tx.encode_transaction(transaction(plain))
    assert tx.decode_transaction(encoded).hash == transaction(plain).hash


def test_bytes_that_spell_out_a_default_are_not_canonical():
    fields = msgspec.msgpack.decode(tx.encode_transaction(transaction(tx.Call(ADDRESS, "run"))))
    fields["action"]["payload"] = b""
    with pytest.raises(InvalidTransaction, match="canonical"):
        tx.decode_transaction(msgspec.msgpack.encode(fields))


def test_no_signed_record_has_so_many_fields_that_its_header_grows():
    records = [kind for kind in vars(tx).values() if isinstance(kind, type) and issubclass(kind, tx._Signed)]
    assert 12 <= max(len(kind.__struct_fields__) for kind in records) <= 15
