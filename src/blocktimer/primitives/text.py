"""Text from users: given one kind of line end, and shown without its control characters."""


def normalise(text: str) -> str:
    """Drop a byte order mark and make every line end in a bare newline."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def shortened(text: str, most_bytes: int) -> str:
    """Without its middle lines, if it is longer than that in UTF-8."""
    if len(data := text.encode(errors="backslashreplace")) <= most_bytes:
        return text
    start, end = data[: most_bytes // 2].rpartition(b"\n")[0], data[-most_bytes // 2 :].partition(b"\n")[2]
    return b"\n  ...\n".join((start, end)).decode()


def printable(text: str, *, keep_newlines: bool = False) -> str:
    """Escape whatever a terminal would act on instead of showing."""
    return "".join(
        char if char.isprintable() or (keep_newlines and char == "\n") else ascii(char)[1:-1] for char in text
    )
