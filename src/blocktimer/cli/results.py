"""A job's result as JSON or TOML states it. Neither has bytes, so {"$hex": "00ff"} stands for those."""

from blocktimer.cli.options import parse_hex
from blocktimer.primitives.errors import InvalidInput
from blocktimer.primitives.jsontext import parse_json

_BYTES = "$hex"
RESULT_HELP = 'JSON, so text goes in double quotes. Anywhere in it, {"$hex": "00ff"} is those bytes.'


def parse_result(text: str) -> object:
    try:
        value = parse_json(text.encode(errors="surrogateescape"))
    except InvalidInput as error:
        raise InvalidInput(
            f"""the result is {error}; write it as in '{{"price": 70}}', or '"some text"'"""
        ) from None
    return with_bytes(value)


def with_bytes(value: object) -> object:
    if isinstance(value, list):
        return [with_bytes(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _BYTES not in value:
        return {key: with_bytes(item) for key, item in value.items()}
    if len(value) > 1 or not isinstance(digits := value[_BYTES], str):
        raise InvalidInput(
            f"{_BYTES} stands for bytes; give it hexadecimal digits in quotes, and no other key"
        )
    return parse_hex(digits, f"leave {_BYTES} out") if digits else b""
