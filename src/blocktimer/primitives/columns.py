"""Aligned columns of plain text."""

from collections.abc import Container, Sequence

from rich.cells import cell_len

GAP = "  "


def aligned(
    lines: Sequence[Sequence[str]], *, right: Container[int] = (), width: int | None = None, names: int = 1
) -> str:
    """Columns that do not fit in `width` go into a table below, which repeats the first `names` columns."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, cell: str) -> str:
        fill = " " * (widths[place] - cell_len(cell))
        return fill + cell if place in right else cell + fill

    parts: list[list[int]] = [[]]
    for place, needed in enumerate(widths):
        if width and place > names and sum(widths[taken] + len(GAP) for taken in parts[-1]) + needed > width:
            parts.append(list(range(names)))
        parts[-1].append(place)
    return "\n\n".join(
        "\n".join(GAP.join(padded(place, line[place]) for place in part).rstrip() for line in lines)
        for part in parts
    )
