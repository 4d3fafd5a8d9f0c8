"""A table as spreadsheets and people save it: any common separator, titles above the header, blank rows."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import islice, pairwise
from pathlib import Path

from blocktimer.files.text import read_text
from blocktimer.files.windows_1252 import WINDOWS_1252
from blocktimer.primitives.errors import InvalidInput

MAX_SHEET_BYTES = 128 * 1024 * 1024
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 100
_TOTAL_LABELS = frozenset({"total", "totals", "grand total", "sum"})
_WORKBOOK_STARTS = ("PK\x03\x04", "\xd0\xcf\x11\xe0")


class Sheet:
    """`names` maps each accepted heading, in the form of `heading_key`, to its column."""

    def __init__(self, path: Path, names: Mapping[str, str], needed: str) -> None:
        self._path = path
        self._text = read_text(path, max_bytes=MAX_SHEET_BYTES, encodings=("utf-8", WINDOWS_1252))
        if self._text.startswith(_WORKBOOK_STARTS):
            raise InvalidInput(f"{path}: this is a workbook or an archive; save the sheet as CSV")
        self._separator, self._header_row, self._header = self._find_header(names, needed)
        self.columns: dict[str, int] = {}
        self.ignored: list[str] = []
        self.total_row: int | None = None
        """Known once `rows` has run out."""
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
        for row, cells in self._data_rows():
            if len(cells) > len(self._header):
                self._check_overflow(row, cells)
            placed = self.columns.items()
            yield (
                row,
                {column: cells[place] for column, place in placed if place < len(cells) and cells[place]},
            )

    def _data_rows(self) -> Iterator[tuple[int, list[str]]]:
        """A last row that is the only one labelled as a total is left out: its sums would pass for data."""
        held, totals_seen = None, 0
        for row, cells in self._records(self._separator, strict=True):
            if row > self._header_row and cells != self._header and not _is_blank_or_comment(cells):
                if held:
                    yield held
                held, totals_seen = (row, cells), totals_seen + _is_total(cells)
        if held and totals_seen == 1 and _is_total(held[1]):
            self.total_row = held[0]
        elif held:
            yield held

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
            near = get_close_matches(needed, sorted(seen)[:10_000], n=1)
            hint = f"is it {near[0]!r}? Rename it" if near else "add a header row that names one"
            raise InvalidInput(f"{self._path}: no column is headed {needed}; {hint}")
        # The row that names the most columns wins, so a title that holds one of the words is passed over.
        _, row, separator, cells = max(found, key=lambda one: (one[0], one[1], len(one[3])))
        return separator, -row, cells

    def _records(self, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text), delimiter=separator, skipinitialspace=True)
        row = 0
        try:
            for row, cells in enumerate(reader, 1):
                if strict and row > self._header_row and self._swallows_rows(cells):
                    raise InvalidInput(
                        f"{self._path}: row {row}: a quote is never closed; close or remove it"
                    )
                yield row, [cell.strip().strip("\ufeff\u200b\x1a") for cell in cells]
        except csv.Error as error:
            if strict:
                raise InvalidInput(f"{self._path}: row {row + 1}: {error}; check its quotes") from None

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a cell holds whole rows, as it does after a stray quote."""
        least = len(self._header) - 1
        return any(
            "\n" in cell
            and any(line.count(self._separator) >= least for line in cell.split("\n")[1:] if line)
            for cell in cells
        )


def heading_key(heading: str) -> str:
    """`Gas Limit`, `gas-limit` and `gasLimit (cycles)` all give `gas_limit`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200].partition("(")[0])
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def _is_total(cells: list[str]) -> bool:
    return next(filter(None, cells)).lower().rstrip(":") in _TOTAL_LABELS


def _is_blank_or_comment(cells: list[str]) -> bool:
    return not any(cells) or (cells[0].startswith("#") and not any(cell[:1].isdigit() for cell in cells[1:]))
