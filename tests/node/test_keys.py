import pytest

from blocktimer import InvalidInput
from blocktimer.node import Key


def test_a_key_file_is_private_and_is_never_replaced(tmp_path):
    path, key = tmp_path / "a.key", Key.generate()
    key.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InvalidInput, match="never replaced"):
        Key.generate().save(path)
    assert Key.load(path).address == key.address


def test_a_key_has_the_address_that_ethereum_gives_it():
    assert Key((1).to_bytes(32)).address.hex() == "7e5f4552091a69125d5dfcb7b8c2659029395bdf"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    key = Key.dev()
    (tmp_path / "a.key").write_bytes(f" {key.secret.hex().upper()}\r\n\r\n".encode(encoding))
    assert Key.load(tmp_path / "a.key").address == key.address


def test_no_error_or_repr_shows_a_key(tmp_path):
    secret = Key.dev().secret.hex()
    shown = [repr(Key.dev())]
    for number, text in enumerate([secret[:-1], f"{secret} # mine", "ff" * 32, "00" * 32]):
        (path := tmp_path / f"{number}.key").write_text(text)
        with pytest.raises(InvalidInput) as error:
            Key.load(path)
        shown.append(str(error.value))
    for pasted in (secret, f"0x{secret[:-1]}"):
        with pytest.raises(InvalidInput, match="looks like a key") as error:
            Key.load(pasted)
        shown.append(str(error.value))
    assert not any(secret[:16] in text for text in shown)
