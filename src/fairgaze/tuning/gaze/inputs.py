"""The further columns that the user names for a learned rule. None may be a group or stand for one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.core.learned import is_measurement, names_a_group
from fairgaze.core.schema import FIELD_OF_COLUMN
from fairgaze.io.tables.spelling import column_name
from fairgaze.stats.groups import MISSING, Groups
from fairgaze.tuning.folds import FEWEST_PEOPLE

MOST_NAMED = 12
MOST_SEPARATION = 0.95  # the chance that an input ranks a member of a group above (or below) anyone else


def input_names(inputs: str | Sequence[str], groupings: Sequence[Groups]) -> list[str]:
    """As the table readers spell them."""
    names = list(dict.fromkeys(map(column_name, [inputs] if isinstance(inputs, str) else inputs)))
    if len(names) > MOST_NAMED:
        raise InputError(f"a learned rule takes up to {MOST_NAMED} named inputs, not {len(names)}")
    grouped_by = {part for groups in groupings for part in groups.attribute.split("+")}
    for name in names:
        if names_a_group(name) or name in grouped_by:
            raise InputError(
                f"the input {name!r} says who someone is or which group they are in; no rule may read that"
            )
        if name in FIELD_OF_COLUMN and not is_measurement(name):
            raise InputError(f"the input {name!r} is not a measurement")
    return names


def refuse_proxies(names: Sequence[str], values: np.ndarray, groupings: Sequence[Groups], people: np.ndarray) -> None:
    """Refuse an input (`values` is (face, input)) that was never measured, or that is a group under another name."""
    for name, column in zip(names, values.T, strict=True):
        if not (known := ~np.isnan(column)).any():
            raise InputError(f"the detector gives no {name} for any labelled face")
        ranks = pd.Series(column[known]).rank().to_numpy()
        for groups in groupings:
            for group, rows in zip(groups.names, groups[known].rows, strict=True):
                inside = len(np.unique(people[known][rows]))
                if group != MISSING and min(inside, len(np.unique(people[known])) - inside) >= FEWEST_PEOPLE:
                    above = (ranks[rows].mean() - (len(rows) + 1) / 2) / (len(ranks) - len(rows))  # Mann and Whitney's
                    if max(above, 1 - above) >= MOST_SEPARATION:
                        raise InputError(
                            f"the input {name!r} alone tells {groups.attribute} {group} from everyone else, so it "
                            "stands for a group; no rule may read that"
                        )
