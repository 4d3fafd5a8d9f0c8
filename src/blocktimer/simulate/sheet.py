"""A table as spreadsheets and people save it: any common separator, titles above the header, blank rows."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise
from pathlib import Path

from blocktimer.primitives.errors import InvalidInput, suggest
from blocktimer.primitives.text import read_text

MAX_SHEET_BYTES = 128 * 1024 * 1024
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 100
_WORKBOOK_STARTS = ("PK\x03\x04", "\xd0\xcf\x11\xe0")


class Sheet:
    """`names` maps each accepted heading, in the form of `heading_key`, to its column."""

    def __init__(self, path: Path, names: Mapping[str, str], needed: str) -> None:
        self._path, self._text = path, read_text(path, max_bytes=MAX_SHEET_BYTES, fallback_encoding="cp1252")
        if self._text.startswith(_WORKBOOK_STARTS):
            raise InvalidInput(f"{path}: this is a workbook or an archive; save the sheet as CSV")
        self._separator, self._header_row, self._header = self._find_header(names, needed)
        self.columns: dict[str, int] = {}
        self.ignored: list[str] = []
        for place, heading in enumerate(self._header):
            if (column := names.get(heading_key(heading))) is None:
                self.ignored += [heading] if heading else []
            elif self.columns.setdefault(column, place) != place:
                raise InvalidInput(
                    f"{path}: row {self._header_row}: columns {self._header[self.columns[column]]!r} and "
                    f"{heading!r} both give {column}; keep one"
                )

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, as a spreadsheet shows it, and its filled cells by column."""
        for row, cells in self._records(self._separator, strict=True):
            if row <= self._header_row or cells == self._header or _is_blank_or_comment(cells):
                continue
            if len(cells) > len(self._header):
                self._check_overflow(row, cells)
            placed = self.columns.items()
            yield (
                row,
                {column: cells[place] for column, place in placed if place < len(cells) and cells[place]},
            )

    def mistake(self, row: int, column: str, message: str) -> InvalidInput:
        return InvalidInput(
            f"{self._path}: row {row}, column {self._header[self.columns[column]]!r}: {message}"
        )

    def _check_overflow(self, row: int, cells: list[str]) -> None:
        # An unquoted 1,000 shifts the cells after it, which shows only as one too many, perhaps an empty one.
        may_be_split = self._separator == "," and any(
            re.fullmatch(r"\d{1,3},\d{3}", f"{left},{right}") for left, right in pairwise(cells)
        )
        if may_be_split or any(cells[len(self._header) :]):
            raise InvalidInput(
                f"{self._path}: row {row}, column {len(cells)}: the header has {len(self._header)} columns; "
                f"put quotes around a cell that holds {self._separator!r}, or remove the extra cell"
            )

    def _find_header(self, names: Mapping[str, str], needed: str) -> tuple[str, int, list[str]]:
        found: list[tuple[int, int, str, list[str]]] = []
        seen: set[str] = set()
        for separator in _SEPARATORS:
            for row, cells in islice(self._records(separator, strict=False), _MAX_TITLE_ROWS):
                seen.update(keys := [heading_key(cell) for cell in cells])
                if needed in (columns := {names[key] for key in keys if key in names}):
                    found.append((len(columns), -row, separator, cells))
        if not found:
            near = suggest(needed, (key for key in seen if re.fullmatch(r"[a-z_]{1,40}", key)))
            hint = near.replace("did you mean", "is it").rstrip("?") + "? " if "did you mean" in near else ""
            raise InvalidInput(f"{self._path}: no column is headed {needed}; {hint}add or rename the header")
        # The row that names the most columns wins, so a title that holds one of the words is passed over.
        _, row, separator, cells = max(found, key=lambda one: (one[0], one[1], len(one[3])))
        return separator, -row, cells

    def _records(self, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text), delimiter=separator, skipinitialspace=True)
        row = 0
        try:
            for row, cells in enumerate(reader, 1):
                if strict and row > self._header_row and self._swallows_rows(cells):
                    raise csv.Error("a quote is never closed")
                yield row, [cell.strip().strip("\ufeff\u200b\x1a") for cell in cells]
        except csv.Error as error:
            if strict:
                at = row if "never closed" in str(error) else row + 1
                raise InvalidInput(f"{self._path}: row {at}: {error}; check its quotes") from None

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a cell holds whole rows, as it does after a stray quote."""
        least = len(self._header) - 1
        return any(
            "\n" in cell
            and any(line.count(self._separator) >= least for line in cell.split("\n")[1:] if line)
            for cell in cells
        )


def heading_key(heading: str) -> str:
    """ "Gas Limit", "gas-limit" and "gasLimit (cycles)" all give "gas_limit"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200].partition("(")[0])
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def _is_blank_or_comment(cells: list[str]) -> bool:
    return not any(cells) or (cells[0].startswith("#") and not any(cell[:1].isdigit() for cell in cells[1:]))
