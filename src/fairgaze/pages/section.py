"""A part of an audit that applies to some labels only, such as probes."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Section:
    title: str
    template: str  # included in the report with this object as `section`
    findings: list[str]  # plain sentences that open the report and the terminal summary
    notes: list[str]
    tables: dict[str, pd.DataFrame]  # saved as details/NAME.csv, and found in the result's `tables`
    context: dict[str, Any] = field(default_factory=dict)
