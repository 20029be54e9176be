"""Putting small result tables together, and picking rows from them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def stack(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    tables = list(tables)
    filled = [table for table in tables if len(table)] or tables[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def headed(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """The table with these constant columns in front."""
    table = table.copy(deep=False)
    for position, (name, value) in enumerate(names.items()):
        table.insert(position, name, value)
    return table


def select(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    if table.empty:
        return table
    return table[np.logical_and.reduce([(table[name] == value).to_numpy() for name, value in values.items()])]


def with_gaps(groups: pd.DataFrame, gaps: pd.DataFrame) -> pd.DataFrame:
    """Each group's rate beside its gap, which is empty for the reference."""
    gaps = gaps.rename(columns={"ci_low": "gap_low", "ci_high": "gap_high"})
    return groups.merge(gaps, how="left", on=[name for name in gaps if name in groups])
