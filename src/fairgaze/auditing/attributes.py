"""What an audit groups by and adjusts for: the labels' columns, and the face's size."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairgaze.auditing.tables.adjusting import Strata, strata_codes
from fairgaze.core.errors import InputError
from fairgaze.core.geometry import first_positive, locate
from fairgaze.io.face_tables import FaceTable
from fairgaze.pages.words import count
from fairgaze.scoring.lining_up import Matched
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import STAGES
from fairgaze.stats.groups import Groups, choose_references, group_columns, make_groups

FACE_SIZE = "face_size"


class Attributes:
    """Checks the call at once, since measuring may take long; a face's size may have to wait for the detectors."""

    def __init__(self, labels: FaceTable, by: list[str], adjust: list[str], reference: object) -> None:
        if not by:
            raise InputError("name a column to group by")
        self._labels, self._by, self._adjust, self._reference = labels, by, adjust, reference
        self._table = labels.rows if FACE_SIZE in labels.rows else labels.rows.assign(**{FACE_SIZE: np.nan})
        self._sized_by_detector = False
        try:
            self._sized = [
                one
                for one in (*by, *adjust)
                if FACE_SIZE in group_columns(self._table, one) and FACE_SIZE not in labels.rows
            ]
            self._groups = {one: make_groups(self._table, one) for one in by if one not in self._sized}
            self._strata = {one: strata_codes(self._table, one) for one in adjust if one not in self._sized}
        except InputError as error:
            raise InputError(f"{labels.name}: {error}") from None
        if len(self._groups) == len(by):
            choose_references(list(self._groups.values()), reference)

    def add_face_sizes(self, detectors: list[Matched]) -> list[str]:
        """Take the eye distance in pixels from the label, else from the first detector that has one. Returns notes."""
        if not self._sized:
            return []
        labelled = locate(self._labels.faces).size
        sizes = first_positive(labelled, *(locate(matched.faces).size for matched in detectors))
        if np.isnan(sizes).all():
            raise InputError(f"{FACE_SIZE} needs eye points, an eye_distance or a box, in the labels or the detections")
        self._table[FACE_SIZE] = sizes.round(2)
        self._groups |= {one: make_groups(self._table, one) for one in self._by if one in self._sized}
        for one in self._adjust:
            if one in self._sized:
                name, codes = strata_codes(self._table, one)
                self._strata[one] = name, np.where(np.isnan(sizes), -1, codes)
        self._sized_by_detector = bool(np.isnan(labelled).any())
        if not self._sized_by_detector:
            return []
        return [
            f"{count(np.isnan(labelled).sum(), 'label')} give no face size, so the detector's is taken. A lost face "
            f"then has none ({count(np.isnan(sizes).sum(), 'face')}): it is grouped as missing, and left out of gaps "
            f"at equal {FACE_SIZE}, which are not given for finding faces."
        ]

    def groupings(self, protocol: Protocol) -> tuple[list[Groups], list[str | None]]:
        """Each attribute's groups, and its reference."""
        groupings: dict[str, Groups] = {}
        for one in self._by:
            groups = self._groups[one]
            if groupings.setdefault(groups.attribute, groups).names != groups.names:
                groupings[one] = replace(groups, attribute=one)  # one column, in two sets of bands
        named = choose_references(list(groupings.values()), self._reference)
        pairs = zip(groupings.values(), named, strict=True)
        return list(groupings.values()), [name or protocol.privileged(groups.names) for groups, name in pairs]

    def strata(self) -> list[Strata]:
        names = pd.Index([name for name, _ in self._strata.values()])
        return [
            Strata(
                name if names.is_unique else one,
                codes,
                tuple(STAGES)[1 if self._sized_by_detector and one in self._sized else 0 :],
            )
            for one, (name, codes) in self._strata.items()
        ]
