"""The texts of a table's column, or the lines of a list: one for each row, empty ones included."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from nce.embed._messages import Failure, cause, tell

_UNSPLIT = "\x1f"  # as the delimiter of one column, whose texts may hold any of the others
_DELIMITERS = "\t;,|"
_LAST_HEADER = 50  # how many records may come before the header
_TITLE_LINES = 3  # as many lines like a table's rows are not a title


class _Record(NamedTuple):
    line: int
    cells: list[str]
    is_quoted: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def is_blank(self) -> bool:
        return len(self.cells) < 2 and not self.filled and not self.is_quoted


class _Header(NamedTuple):
    record: _Record
    delimiter: str
    alike: int  # how many lines directly above it have the shape of its rows


def _read_lines(path: Path, encoding: str) -> list[str]:
    try:
        data = path.read_bytes()
        text = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(encoding)
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            where = f", line {len((error.object[: error.start] + b'.').splitlines())}"
        raise Failure(
            f"{path}{where}: this is not {encoding} text. "
            "Give its --encoding, such as cp1252 or utf-16, or save it as CSV in UTF-8"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise Failure(f"cannot read {path}: {cause(error)}") from error
    return io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()


def _rows(records: list[_Record], is_one_column: bool) -> list[_Record]:
    """The rules are those of libnce-io, so that the table's other columns can serve `nce`."""
    while records and not records[-1].filled and not records[-1].is_quoted:
        records.pop()
    is_double_spaced = len(records) > 4 and all(
        record.is_blank == bool(index % 2) for index, record in enumerate(records)
    )
    if is_one_column and not is_double_spaced:
        return records
    return [record for record in records if not record.is_blank]


class _Table:
    def __init__(self, path: Path, lines: list[str]) -> None:
        self.path, self.lines = path, lines
        csv.field_size_limit(2**31 - 1)
        self.tops = {mark: self._top(mark) for mark in _DELIMITERS}

    def _top(self, delimiter: str) -> list[_Record]:
        return list(islice(self._records(1, delimiter, strict=False), _LAST_HEADER))

    def _records(
        self, first: int, delimiter: str, *, strict: bool = True, quote: str | None = '"'
    ) -> Iterator[_Record]:
        lines = islice(self.lines, first - 1, None)
        reader = csv.reader(
            lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict
        )
        line = first
        try:
            for cells in reader:
                yield _Record(line, cells, self.lines[line - 1].strip() == '""')
                line = first + reader.line_num
        except csv.Error as error:
            raise Failure(
                f"{self.path}, line {line}: a quote does not close at the end of its cell. "
                'Put the whole cell in quotes, and write a quote inside it as ""'
            ) from error

    def columns(self) -> str:
        """Those of the first line that is as wide as most are, for a message."""

        def likeliest(records: list[_Record]) -> tuple[tuple[bool, int, int], list[str]]:
            rows = [record for record in records if record.filled]
            widths = [len(row.cells) for row in rows]
            width = max(widths, key=widths.count)
            alike = [row for row in rows if len(row.cells) == width]
            header = next((row for row in alike if len(row.filled) > 1), alike[0])
            return (width > 1, len(alike), width), header.filled

        tops = [top for top in self.tops.values() if any(record.filled for record in top)]
        names = max(map(likeliest, tops))[1] if tops else []
        return ", ".join(f"'{name[:60]}'" for name in names) or "none"

    def _headers(self, column: str) -> Iterator[_Header]:
        """The lines that hold the name, but for rows of data that have it as a value."""
        for delimiter, top in self.tops.items():
            for index, record in enumerate(top):
                if column.casefold() not in map(str.casefold, record.filled):
                    continue
                width = len(record.cells)
                shaped = (
                    len(above.cells) == width and len(above.filled) >= min(2, width)
                    for above in reversed(top[:index])
                )
                alike = len(list(takewhile(bool, shaped)))
                if not alike or alike < _TITLE_LINES and not any(map(str.isdigit, record.filled)):
                    yield _Header(record, delimiter if width > 1 else _UNSPLIT, alike)

    def _body(self, header: _Header, quote: str | None = '"') -> list[_Record]:
        line, names = header.record.line, header.record.cells
        records = list(self._records(line, header.delimiter, quote=quote))
        rows = _rows(records, len(names) == 1)[1:]
        named = max(place for place, name in enumerate(names, 1) if name.strip())
        # A separator may end every row, but in one row alone it means that cells have shifted.
        has_trailing = all(len(row.cells) > len(names) for row in rows if row.filled)
        for row in rows:
            extra = row.cells[len(names) :]
            if row.filled and (len(row.cells) < named or any(extra) or extra and not has_trailing):
                raise Failure(
                    f"{self.path}, line {row.line}: the header in line {line} has {len(names)} "
                    f"cells, but this row has {len(row.cells)}. "
                    "A text that holds the delimiter or a line break needs quotes"
                )
        return rows

    def _find(self, column: str) -> tuple[_Header, list[_Record]]:
        found = sorted(self._headers(column), key=lambda h: (h.record.line, -len(h.record.cells)))
        if not found:
            raise Failure(f"{self.path} has no column '{column}'. It has: {self.columns()}")
        first = found[0]
        if not any(first.record.cells[1:]):  # this may be a title that is the column's name too
            for other in found:
                is_near = other.record.line <= first.record.line + _TITLE_LINES
                with suppress(Failure):
                    if is_near and len(other.record.filled) > 1 and (rows := self._body(other)):
                        return other, rows
        try:
            return first, self._body(first)
        except Failure:
            if first.delimiter == "\t" and '"' not in self.lines[first.record.line - 1]:
                with suppress(Failure):  # many programs write tabs with no quoting at all
                    return first, self._body(first, quote=None)
            raise

    def texts(self, column: str) -> list[str]:
        header, rows = self._find(column)
        names, line = [name.strip() for name in header.record.cells], header.record.line
        places = [place for place, name in enumerate(names) if name == column] or [
            place for place, name in enumerate(names) if name.casefold() == column.casefold()
        ]
        if len(places) > 1:
            raise Failure(f"{self.path}, line {line}: {len(places)} columns are named '{column}'")
        if header.alike:
            tell("warning", f"{self.path}: line {line} is taken as the header, below a title")
        return [row.cells[places[0]] if row.filled else "" for row in rows]


def read_texts(path: Path, column: str | None, encoding: str) -> list[str]:
    """An empty text is exactly ''. Only a .txt file needs no column."""
    lines = _read_lines(path, encoding)
    if not any(line.strip() for line in lines):
        raise Failure(f"{path} is empty")
    if column:
        texts = _Table(path, lines).texts(column)
    elif path.name.lower().endswith((".txt", ".txt.gz")):
        records = [_Record(number, [line]) for number, line in enumerate(lines, 1)]
        texts = [row.cells[0] for row in _rows(records, is_one_column=True)]
    else:
        columns = _Table(path, lines).columns()
        raise Failure(f"give --column NAME, the column of {path} with the texts. It has: {columns}")
    texts = [text.strip() for text in texts]
    if not any(texts):
        raise Failure(f"the column '{column}' of {path} holds no text")
    return texts
