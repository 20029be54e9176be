"""`fairgaze.tune`: measure once, search the thresholds, and check the result on held-out people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairgaze.core.errors import InputError
from fairgaze.io.face_tables import TableSource
from fairgaze.io.output import refuse_overwriting
from fairgaze.io.tables.write import write_table
from fairgaze.methods.registry import MethodSpec
from fairgaze.methods.settings import Settings, SettingsSource, resolve_settings
from fairgaze.pages.page import write_page
from fairgaze.probes import probe_notes
from fairgaze.scoring.lining_up import load_labels, match_predictions, measure_labelled
from fairgaze.scoring.protocol import Protocol, choose_protocol
from fairgaze.scoring.stages import EYES, GAZE, PUPIL
from fairgaze.stats.groups import make_groupings
from fairgaze.stats.people import cluster_codes
from fairgaze.tuning import report
from fairgaze.tuning.evidence import Evidence, gather_evidence
from fairgaze.tuning.fitting import FOLDS
from fairgaze.tuning.folds import check_folds
from fairgaze.tuning.gaze import Detections
from fairgaze.tuning.objectives import BalancedLoss
from fairgaze.tuning.protocols import TUNINGS
from fairgaze.tuning.search import full_grid
from fairgaze.tuning.thresholds import adaptive_thresholds

OUTPUTS = ("settings.toml", "held_out.csv", "report.html")


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """What `tune` found."""

    unreadable: dict[str, str]
    """The cause, for each picture that could not be measured."""
    _evidence: Evidence
    _summary: report.Summary
    _sources: tuple[Path, ...]

    @property
    def settings(self) -> Settings:
        """The tuned thresholds, or those that it started from if the gain did not hold up."""
        return self._evidence.settings

    @property
    def holds_up(self) -> bool:
        """Whether held-out people showed a gain beyond the noise."""
        return self._evidence.fit.holds_up

    @property
    def held_out(self) -> pd.DataFrame:
        """Before and after on held-out people, with the change's 95% interval: overall, by group, and the gap."""
        return self._evidence.held_out

    @property
    def front(self) -> pd.DataFrame:
        """The thresholds tried that no others beat in both accuracy and gap, scored on all faces."""
        return self._evidence.front

    def save(self, folder: str | Path) -> None:
        """Write settings.toml, held_out.csv and report.html."""
        settings, held_out, page = paths = [Path(folder) / name for name in OUTPUTS]
        refuse_overwriting(paths, self._sources)
        html = report.page(self._evidence, self._summary)
        self.settings.save(settings)
        write_table(self.held_out, held_out)
        write_page(html, page)

    def __repr__(self) -> str:
        return report.text(self._summary)

    def _repr_html_(self) -> str:
        return report.fragment(self._summary)


def tune(
    labels: TableSource,
    *,
    by: str | Sequence[str],
    method: MethodSpec | None = None,
    predictions: TableSource | None = None,
    settings: SettingsSource = None,
    weight: float | None = None,
    max_gap: float | None = None,
    worst_group: bool = False,
    protocol: str | Protocol = "default",
    reference: str | None = None,
    tolerance: float | None = None,
    sample_size: int | None = None,
    resamples: int | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Tuned:
    """Find one set of thresholds that is accurate and fair for everyone, and check it on people held out of the search.

    Args:
        labels: A face table with `gaze`, `eyes` or pupil labels.
        by: The attribute whose groups should be served alike, or several; written as for `compare`.
        method: The method to measure with; `default` unless `predictions` is given.
        predictions: Another detector's face table, in place of a method.
        settings: The thresholds to start from; else the method's own.
        weight: How many points of balanced recall one point of gap is worth; 1 unless another aim is chosen.
        max_gap: Aim for the best balanced recall whose gap is at most this rate.
        worst_group: Aim for the best balanced recall of the worst group.
        protocol: `paper` runs the second paper's loss on its grid.
        reference: The paper protocol's privileged group; else men, else the largest group.
        tolerance: How far off a pupil may be, as in `audit`.
        sample_size: The faces in each resample of the paper protocol's test.
        resamples: The number of those resamples.
        folds: How many parts the people are dealt into; each is held out once.
        seed: Seeds the folds, the search's starts and the resampling.
    """
    if method is not None and predictions is not None:
        raise InputError("tune takes a method or predictions, not both")
    spec = "default" if method is None and predictions is None else method
    rules = choose_protocol(protocol, tolerance, None, sample_size, resamples)
    kind = TUNINGS[rules.name]
    initial = resolve_settings(spec, kind.start_of_predictions if spec is None and settings is None else settings)
    check_folds(folds)
    table, notes = load_labels(labels)
    notes += probe_notes(table.rows.columns)
    try:
        groupings = make_groupings(table.rows, by)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    tuning = kind(rules, groupings, reference, BalancedLoss(weight, max_gap, worst_group))
    truth = table.faces
    if not any(stage.is_given(truth).any() for stage in (GAZE, PUPIL, EYES)):
        raise InputError("the labels have no `gaze`, `eyes` or pupils, so there is nothing to tune on")
    # Every pair of b and c that the search may ask for is measured in one pass over the photos.
    pairs = full_grid(adaptive_thresholds(initial) if tuning.searches_block_size(truth) else [])
    variants = [initial.model_copy(update=pair) for pair in pairs]

    if predictions is not None:
        matched = match_predictions(table, predictions)
    else:
        matched = measure_labelled(
            table, spec or "default", variants, workers=workers, cluster=cluster, progress=progress
        )
    if not matched.faces.found.any():
        raise InputError(" ".join([f"{table.name}: no labelled face was found by {matched.name}.", *matched.notes]))
    found = gather_evidence(
        Detections(truth, matched.to_decide(initial), rules),
        initial,
        groupings,
        cluster_codes(table.rows, sort=True),
        tuning,
        answers=matched.answers(initial, given=settings is not None).faces,
        folds=folds,
        seed=seed,
    )
    if matched.is_table and settings is None and (matched.faces.knows("eyes") | matched.faces.knows("gaze")).any():
        notes.append(
            "Before is the detector's own stated decisions. With --settings, audit decides anew from its measurements."
        )
    summary = report.summarize(found, matched.name, table.name, seed, notes + matched.notes)
    settings_file = [Path(settings)] if isinstance(settings, str | Path) else []
    return Tuned(matched.unreadable, found, summary, (*table.sources, *matched.sources, *settings_file))
