"""What the results of `audit` and `compare` share: the verdict, the gate and page one."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairgaze.auditing.gate import measure_names
from fairgaze.auditing.report.front import Front
from fairgaze.auditing.report.summary import summary
from fairgaze.core.errors import InputError
from fairgaze.io.output import refuse_overwriting, result_folder
from fairgaze.io.tables.write import write_table
from fairgaze.pages.page import render, write_page
from fairgaze.pages.terminal import as_text
from fairgaze.stats.verdicts import Verdict

if TYPE_CHECKING:
    from rich.console import RenderableType


class Judged:
    """A result that prints as its report's first page, and shows itself so in a notebook.

    Attributes:
        spread: For each measure and attribute, the two groups furthest apart, with the verdict.
        findings: The result in plain sentences, the headline first.
        notes: What to know before quoting it, such as rows that matched nothing.
    """

    def __init__(self, front: Front, inputs: Sequence[Path]) -> None:
        self._front, self._inputs = front, inputs
        self.spread = front.evidence.spread
        self.findings = [front.headline, *front.details, *front.known]
        self.notes = list(front.notes)

    @property
    def verdict(self) -> Verdict:
        """`gap`, wrong at most 5% of the time however much was compared; `equivalent`; or `inconclusive`."""
        return self._front.evidence.verdict

    @property
    def equivalent(self) -> bool:
        """Whether all groups are shown to be within the margin of each other. Too little data gives False."""
        return self.verdict == "equivalent"

    @property
    def passed(self) -> bool:
        """Whether each gate that the call asked for passed; if not, the command exits with 1."""
        return all(gate.passed for gate in self._front.gates if gate.is_asked)

    def gate_failures(self, stages: str | Sequence[str] | None = None) -> list[str]:
        """Why the equivalence gate fails, on these stages and mistakes or else on the call's; empty if it passes."""
        return self._front.evidence.failures(measure_names(stages, self._front.wordings) or self._front.gate_measures)

    def _write(self, folder: Path, job: str, tables: Mapping[str, pd.DataFrame], page: str) -> Path:
        check_output(folder, self._inputs)
        with result_folder(folder, job, self._inputs) as new:
            for name, table in tables.items():
                write_table(table, new / f"{name}.csv")
            write_page(page, new / "report.html")
        return folder / "report.html"

    def __rich__(self) -> "RenderableType":
        return summary(self._front)

    def __repr__(self) -> str:
        return as_text(summary(self._front))

    def _repr_html_(self) -> str:
        return render("auditing/report/templates/notebook.html", front=self._front)


def check_output(folder: Path, inputs: Iterable[Path], tables: Iterable[str] = ()) -> None:
    """Before long work: refuse a folder that can't take the files, or where one of them would replace an input."""
    for place in (folder / "details", folder, *folder.parents):
        if place.exists() and not place.is_dir():
            raise InputError(f"{place}: this is a file, and the results need a folder there")
    names = ("report.html", *(f"{name}.csv" for name in ("groups", "gaps", "spread", *tables)))
    refuse_overwriting([folder / name for name in names], inputs)
