"""The result of `fairgaze.audit`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairgaze.auditing.gate import gate_failures
from fairgaze.auditing.report.content import Content
from fairgaze.auditing.report.summary import summary
from fairgaze.auditing.tables.analysis import Tables
from fairgaze.core.errors import InputError
from fairgaze.io.output import refuse_overwriting, result_folder
from fairgaze.io.tables.write import relative_paths, write_table
from fairgaze.pages.page import render, write_page
from fairgaze.pages.terminal import as_text
from fairgaze.scoring.stages import CAUSES, STAGES

if TYPE_CHECKING:
    from rich.console import RenderableType

_NAMES = ["method", "stage", "attribute", "group"]
_GROUP_COLUMNS = [*_NAMES, "n", "correct", "accuracy", "ci_low", "ci_high"]
_GAP_COLUMNS = [*_NAMES, "reference", "gap", "ci_low", "ci_high", "p_value", "verdict"]
_DETAILS = (*(name for name in Tables._fields if name not in ("groups", "gaps", "spread")), "factors")


class Audit:
    """What an audit found. It prints as a summary, and shows itself in a notebook.

    Attributes:
        groups: Each group's accuracy, by method, stage and attribute.
        gaps: The reference's accuracy less each other group's, with the verdict.
        totals: Each method's accuracy at each stage, on everyone.
        faces: Each labelled face, scored; one row for each method.
        tables: Every further analysis that applies, by name, as saved in `details/`.
        findings: The result in plain sentences.
        notes: What to know before quoting it, such as rows that matched nothing.
        unreadable: The cause for each picture that could not be read. Its faces count as missed.
    """

    def __init__(
        self, content: Content, faces: pd.DataFrame, *, paths: pd.Series, inputs: list[Path], unreadable: dict[str, str]
    ) -> None:
        self._content, self._paths, self._inputs = content, paths, inputs
        tables = content.analysis.tables
        self.groups = tables.groups[_GROUP_COLUMNS]
        self.gaps = tables.gaps[_GAP_COLUMNS]
        self.spread = tables.spread
        self.totals = tables.totals
        self.faces = faces
        named = tables._asdict() | (content.section.tables if content.section else {})
        self.tables = {name: named[name].reset_index(drop=True) for name in _DETAILS if len(named.get(name, ()))}
        self.findings = list(content.findings.sentences)
        self.notes = list(content.all_notes)
        self.unreadable = unreadable

    @property
    def equivalent(self) -> bool:
        """Whether every group is shown to be within the margin at every stage. Too little data gives False."""
        return not self.gate_failures()

    def gate_failures(self, stages: str | Sequence[str] | None = None) -> list[str]:
        """Each comparison at these stages (by default all) that is not `equivalent` or could not be made."""
        named = [stages] if isinstance(stages, str) else stages
        return gate_failures(self.groups, self.gaps, self._content.analysis.labelled_stages, named)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, faces.csv, groups.csv, gaps.csv and details/, and return the report's path."""
        folder = Path(folder)
        check_output(folder, self._inputs)
        page = render("auditing/report/templates/report.html", content=self._content, STAGES=STAGES, CAUSES=CAUSES)
        images = _relative(self._paths, folder / "faces.csv")
        for_each_method = pd.concat([images] * (len(self.faces) // len(images)), ignore_index=True)
        with result_folder(folder, "audit", self._inputs) as new:
            write_table(self.faces.assign(image=for_each_method), new / "faces.csv")
            write_table(self.groups, new / "groups.csv")
            write_table(self.gaps, new / "gaps.csv")
            for name, table in self.tables.items():
                write_table(table, _detail(new, name))
            write_page(page, new / "report.html")
        return folder / "report.html"

    def __rich__(self) -> "RenderableType":
        return summary(self._content)

    def __repr__(self) -> str:
        return as_text(summary(self._content))

    def _repr_html_(self) -> str:
        return render("auditing/report/templates/notebook.html", content=self._content, STAGES=STAGES, CAUSES=CAUSES)


def check_output(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder that can't take an audit's files, or where one of them would replace an input."""
    for place in (folder / "details", folder, *folder.parents):
        if place.exists() and not place.is_dir():
            raise InputError(f"{place}: this is a file, and the audit needs a folder there")
    outputs = [folder / name for name in ("report.html", "faces.csv", "groups.csv", "gaps.csv")]
    refuse_overwriting([*outputs, *(_detail(folder, name) for name in _DETAILS)], inputs)


def _relative(paths: pd.Series, table: Path) -> pd.Series:
    """`relative_paths`, worked out once for each folder."""
    codes, folders = pd.factorize(paths.str.replace(r"[^/]+$", "", regex=True))
    prefixes = pd.Series(relative_paths(folders, table), dtype="str").take(codes).set_axis(paths.index)
    return prefixes + paths.str.replace(r"(?s)^.*/", "", regex=True)


def _detail(folder: Path, name: str) -> Path:
    return folder / "details" / f"{name}.csv"
