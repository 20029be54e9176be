"""Everything that an audit's page and summary show."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import pandas as pd

from fairgaze.auditing.report.findings import Findings, method_finding, offset_note, overall_verdict, pair_findings
from fairgaze.auditing.report.rows import Rows
from fairgaze.auditing.tables.analysis import Analysis
from fairgaze.core.schema import GAZES
from fairgaze.methods.settings import Settings
from fairgaze.pages.charts import Series
from fairgaze.pages.section import Section
from fairgaze.pages.words import count, listed
from fairgaze.scoring.stages import STAGES
from fairgaze.stats.tables import with_gaps

MOST_GROUPS = 30  # of one attribute; the CSV files have them all
MOST_CURVES = 8
MOST_UNMATCHED = 10


@dataclass(frozen=True, eq=False)
class Content:
    analysis: Analysis
    labels_name: str
    faces_with_subject: int
    notes: list[str]
    section: Section | None
    gallery: dict[str, list] | None  # by method
    command: str
    facts: list[tuple[str, str]]
    settings: dict[str, Settings]  # by method, for those whose decisions they made

    @property
    def methods(self) -> list[str]:
        return list(self.analysis.final_stages)

    @cached_property
    def attributes(self) -> list[str]:
        return list(self.analysis.tables.groups["attribute"].unique())

    @property
    def led_by_section(self) -> bool:
        """Probes grouped only by what was varied: their pairs answer that better than pooled groups do."""
        columns = {column for attribute in self.attributes for column in attribute.split("+")}
        return bool(self.section and self.section.findings and columns <= {"factor", "level"})

    @cached_property
    def findings(self) -> Findings:
        others = pair_findings(self.tables["method_pairs"])
        if self.section and self.led_by_section:
            return Findings([], [*self.section.findings, *others])
        needed = ("totals", "groups", "gaps", "breakdown", "adjusted", "gaze_recall", "mistakes")
        tables = {name: _rows(getattr(self.analysis.tables, name)) for name in needed}
        return Findings(
            [method_finding(self.analysis, tables, method) for method in self.methods],
            [*others, *(self.section.findings if self.section else ())],
        )

    @cached_property
    def all_notes(self) -> list[str]:
        offsets = [offset_note(*offset) for offset in self.analysis.common_offsets]
        return [*(self.section.notes if self.section else ()), *self.notes, *offsets]

    @cached_property
    def subtitle(self) -> str:
        everyone = self.analysis.tables.census.iloc[0]
        people = count(everyone["people"], "person", "people")
        whose = {0: f"in {count(everyone['people'], 'picture')}", everyone["faces"]: f"of {people}"}
        whose_faces = whose.get(self.faces_with_subject, f"of {people} or unnamed pictures")
        return f"{count(everyone['faces'], 'face')} {whose_faces}, by {listed(self.attributes)}"

    @cached_property
    def tables(self) -> dict[str, Rows]:
        """The analysis' tables, cut to the groups shown; `compared` has each group's accuracy beside its gap."""
        tables = self.analysis.tables._asdict()
        tables["compared"] = with_gaps(tables.pop("groups"), tables.pop("gaps"))
        if len(tables["unmatched"]):
            tables["unmatched"] = tables["unmatched"].groupby("method", sort=False).head(MOST_UNMATCHED)
        for name, table in tables.items():
            if self.hidden_groups and "group" in table:
                tables[name] = table.merge(self._shown[["attribute", "group"]])
        return {name: _rows(table) for name, table in tables.items()}

    @cached_property
    def hidden_groups(self) -> dict[str, int]:
        """For each attribute with too many groups, how many are not shown."""
        sizes = self.analysis.tables.census["attribute"].value_counts()
        return {str(attribute): size - MOST_GROUPS for attribute, size in sizes.items() if size > MOST_GROUPS}

    @cached_property
    def _shown(self) -> pd.DataFrame:
        """The references, then the groups with a gap, then the largest."""
        census, gaps = self.analysis.tables.census, self.analysis.tables.gaps
        names = pd.MultiIndex.from_frame(census[["attribute", "group"]])
        references = names.isin(pd.MultiIndex.from_frame(gaps[["attribute", "reference"]]))
        with_a_gap = names.isin(pd.MultiIndex.from_frame(gaps.loc[gaps["verdict"] == "gap", ["attribute", "group"]]))
        ranked = census.assign(rank=2 * references + with_a_gap).sort_values(["rank", "faces"], ascending=False)
        return ranked.groupby("attribute").head(MOST_GROUPS)

    def verdict(self, method: str, stage: str) -> str:
        gaps = self.analysis.tables.gaps
        return overall_verdict(_rows(gaps.loc[(gaps["method"] == method) & (gaps["stage"] == stage), ["verdict"]]))

    def unscored_stages(self, method: str) -> list[str]:
        """The stages before the final one that nothing can be charged to."""
        final = self.analysis.final_stages[method]
        scored = self.tables["totals"].where(method=method).column("stage")
        return [stage for stage in takewhile(lambda stage: stage != final, STAGES) if stage not in scored]

    def curves(self, rows: Rows, attribute: str) -> list[Series]:
        """A line for each of the largest groups."""
        census = self.tables["census"].where(attribute=attribute)
        largest = [row["group"] for row in sorted(census, key=lambda row: -row["faces"])[:MOST_CURVES]]
        lines = {name: rows.where(group=name) for name in rows.distinct("group") if name in largest}
        return [Series(name, own.column("tolerance"), own.column("accuracy")) for name, own in lines.items()]

    @staticmethod
    def in_gaze_order(names: list[str]) -> list[str]:
        return sorted(set(names), key=lambda name: GAZES.index(name) if name in GAZES else len(GAZES))


def _rows(table: pd.DataFrame) -> Rows:
    names = list(table.columns)
    return Rows(dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist())
