"""Text from users: given one kind of line end, and shown without its control characters."""


def normalise(text: str) -> str:
    """Drop a byte order mark and make every line end in a bare newline."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str, *, keep_newlines: bool = False) -> str:
    """Escape whatever a terminal would act on instead of showing."""
    return "".join(
        char if char.isprintable() or (keep_newlines and char == "\n") else ascii(char)[1:-1] for char in text
    )
