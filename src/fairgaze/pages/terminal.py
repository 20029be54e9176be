"""Tables and sentences for the terminal, in which users' text is never markup or a control sequence."""

import io
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from fairgaze.io.tables.text import printable


def plain(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style=style)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], numeric: Collection[int] = ()) -> Table:
    """`numeric` holds the positions of the columns that are aligned right."""
    result = Table(title=plain(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    result.collapse_padding = True
    for position, name in enumerate(header):
        result.add_column(plain(name), justify="right" if position in numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return result


def as_text(renderable: RenderableType, width: int = 100) -> str:
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in text.getvalue().rstrip().split("\n"))
