"""An Excel workbook's cells as the text that Excel shows."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from fairgaze.core.errors import InputError

NumberedRows = Iterator[tuple[int, list[str]]]
_FORMULA, _NO_RESULT = "f", "n"


@contextmanager
def visible_sheets(path: Path) -> Iterator[dict[str, NumberedRows]]:
    with ExitStack() as files, warnings.catch_warnings(action="ignore"):  # about styles, which are not read

        @cache
        def book(*, results: bool) -> Any:
            return load_workbook(files.enter_context(path.open("rb")), read_only=True, data_only=results)

        try:
            sheets = [sheet for sheet in book(results=False).worksheets if sheet.sheet_state == "visible"]
            yield {sheet.title: _rows(sheet, lambda: book(results=True)) for sheet in sheets}
        except (KeyError, SyntaxError) as error:
            raise InputError(f"{path}: damaged or not an Excel workbook: {error}") from error


def _rows(sheet: Any, results_book: Callable[[], Any]) -> NumberedRows:
    """A formula gives its saved result. One with none, which a script wrote, is its own text and not an empty cell."""
    results = None
    for number, cells in _numbered(sheet):
        if any(cell.data_type == _FORMULA for cell in cells):
            results = results or _numbered(results_book()[sheet.title])
            saved = next(row for at, row in results if at == number)
            cells = [
                cell if result.value is None and result.data_type == _NO_RESULT else result
                for cell, result in zip(cells, saved, strict=True)
            ]
        yield number, list(map(_shown, cells))


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state a wrong size, and the rows past it would be lost
    return enumerate(sheet.iter_rows(), 1)


def _shown(cell: Any) -> str:
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:  # subject 7, shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)
