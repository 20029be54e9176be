"""`fairgaze.audit`: labels and detectors in, gaps between groups out."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairgaze.auditing import provenance
from fairgaze.auditing.attributes import Attributes
from fairgaze.auditing.notes import notes_on_labels, notes_on_scoring
from fairgaze.auditing.report.content import Content
from fairgaze.auditing.result import Audit
from fairgaze.auditing.scored import Scored, score
from fairgaze.auditing.tables.analysis import analyse
from fairgaze.auditing.tables.face_rows import face_rows
from fairgaze.core.errors import InputError
from fairgaze.io.face_tables import FaceTable, TableSource
from fairgaze.io.people import PeopleSource
from fairgaze.io.tables.headers import ColumnOption
from fairgaze.io.tables.text import os_name
from fairgaze.methods.registry import MethodSpec, method_fingerprint, method_name
from fairgaze.methods.settings import Settings, SettingsSource, resolve_settings
from fairgaze.pages.words import listed
from fairgaze.probes.analysis import probe_section
from fairgaze.scoring.lining_up import Matched, load_labels, match_predictions, measure_labelled, require_renames_used
from fairgaze.scoring.protocol import choose_protocol
from fairgaze.stats.people import sample_of
from fairgaze.stats.study import Study
from fairgaze.stats.tables import headed, stack
from fairgaze.stats.verdicts import MARGIN, check_margin


def audit(
    labels: TableSource,
    *,
    by: str | Sequence[str],
    method: MethodSpec | Sequence[MethodSpec] | Mapping[str, MethodSpec] | None = None,
    predictions: TableSource | Sequence[TableSource] | Mapping[str, TableSource] | None = None,
    settings: SettingsSource | Sequence[SettingsSource] = None,
    reference: object = None,
    people: PeopleSource | None = None,
    column: ColumnOption = None,
    margin: float = MARGIN,
    adjust: str | Sequence[str] = (),
    tolerance: float | None = None,
    angle_tolerance: float | None = None,
    protocol: str = "default",
    sample_size: int | None = None,
    resamples: int | None = None,
    seed: int = 0,
    gallery: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Audit:
    """Measure whether detectors serve every group equally well, at each stage that has labels.

    Args:
        labels: A face table, as a file or a DataFrame, or a known data set's folder.
        by: A column, an intersection (`"gender+age"`) or bands (`"age:30,50"`); or a list of these.
        method: What to run on the pictures: one, a list, or a dict by name. `"default"` if there are no predictions.
        predictions: Any program's face table: one, a list, or a dict by name. No picture is needed for these.
        settings: Thresholds for all detectors, or a list with one for each: methods first, then predictions.
            They overrule the decisions in predictions that also have the geometry.
        reference: The group that the others are compared with, or one for each attribute; by default the largest.
        margin: A gap whose interval lies within this rate of zero is `equivalent`.
        adjust: Also give the gaps at equal values of this, written as for `by`; `"face_size"` is always known.
        tolerance: How far off a pupil or an eye centre may be: 0.05 eye distances, or under the papers' protocol
            0.0001 times the face's area.
        angle_tolerance: How many degrees off yaw and pitch may be, 10 by default. Giving it scores gaze by angle
            even where a direction is named too.
        protocol: `"paper"` scores as the papers did, and adds their tests.
        sample_size: Faces in each resample of the papers' tests; by default their own 20,000 and 50,000.
        resamples: Resamples in the papers' tests, 1,000 by default.
        seed: Seeds the papers' tests. Nothing else is random.
        gallery: Put the worst eyes in the report, which otherwise holds no face.
        workers: Processes that measure; by default one for each core.
        cluster: The address of a Dask scheduler to measure on.
        progress: Show a progress bar in a terminal.
    """
    check_margin(margin)
    rules = choose_protocol(protocol, tolerance, angle_tolerance, sample_size, resamples)
    methods, tables = _name_detectors(method, predictions)
    given = _settings_for_each(settings, [*methods, *tables])
    resolved = {name: resolve_settings(methods.get(name), own) for name, own in given.items()}
    if angle_tolerance is not None:
        resolved = {name: _with_center_angle(own, angle_tolerance) for name, own in resolved.items()}
    table, notes = load_labels(labels, column=column, people=people, attributes=[*_each(by), *_each(adjust)])
    attributes = Attributes(table, _each(by), _each(adjust), reference)

    # Predictions first: a fault in one should not wait for the measuring.
    matched = {name: match_predictions(table, source, name) for name, source in tables.items()}
    require_renames_used(table, matched.values())
    for name, spec in methods.items():
        options: dict[str, Any] = {"workers": workers, "cluster": cluster, "progress": progress}
        matched[name] = measure_labelled(table, spec, [resolved[name]], name=name, **options)
    matched = {name: matched[name] for name in given}

    notes += notes_on_labels(table) + attributes.add_face_sizes(list(matched.values()))
    detectors, deciding = [], {}
    for name, own in matched.items():
        answers = own.answers(resolved[name], given=given[name] is not None)
        detectors.append(score(name, table, answers, rules))
        notes += own.notes + notes_on_scoring(detectors[-1], answers, rules, stated=name in tables)
        if name in methods or answers.derived:
            deciding[name] = resolved[name]

    study = Study(sample_of(table.rows), *attributes.groupings(rules), margin)
    unmatched = stack(headed(own.unmatched, method=name) for name, own in matched.items())
    analysis = analyse(study, detectors, attributes.strata(), unmatched, seed)
    faces = stack(face_rows(table.rows, scored) for scored in detectors)
    is_probe = {"subject", "factor", "level"} <= set(table.rows)
    call = {
        "by": by,
        "method": [spec if isinstance(spec, str) else method_name(spec) for spec in methods.values()],
        "predictions": list(tables.values()),
        "settings": settings,
        "reference": reference,
        "margin": margin,
        "adjust": adjust,
        "tolerance": tolerance,
        "angle_tolerance": angle_tolerance,
        "protocol": None if protocol == "default" else rules.name,
        "sample_size": sample_size,
        "resamples": resamples,
        "seed": seed if rules.paper_tests else None,
        "gallery": gallery,
    }
    content = Content(
        analysis,
        labels_name=table.name,
        faces_with_subject=table.rows["subject"].count() if "subject" in table.rows else 0,
        notes=list(dict.fromkeys(notes)),
        section=probe_section(faces, margin=margin) if is_probe else None,
        gallery=_gallery(table, detectors) if gallery else None,
        command=provenance.command(labels, call),
        facts=_facts(table, matched, methods, resolved),
        settings=deciding,
    )
    settings_files = [Path(own) for own in given.values() if isinstance(own, str | Path)]
    return Audit(
        content,
        faces,
        paths=table.paths,
        inputs=[*table.sources, *(path for own in matched.values() for path in own.sources), *settings_files],
        unreadable={path: cause for own in matched.values() for path, cause in own.unreadable.items()},
    )


def _each(value: Any) -> list:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _name_detectors(method: Any, predictions: Any) -> tuple[dict[str, MethodSpec], dict[str, TableSource]]:
    """A table is named after its file, with the folder or a number added where names would clash."""
    methods = list(method.items()) if isinstance(method, Mapping) else [(method_name(m), m) for m in _each(method)]
    if isinstance(predictions, Mapping):
        tables = list(predictions.items())
    else:
        files = [Path(one if isinstance(one, str | os.PathLike) else "predictions") for one in _each(predictions)]
        stems = Counter(file.stem for file in files)
        names = [file.stem if stems[file.stem] == 1 else Path(file.parent.name, file.stem).as_posix() for file in files]
        tables = list(zip(names, _each(predictions), strict=True))
    if not methods and not tables:
        methods = [("default", "default")]
    named: dict[str, Any] = {}
    for stem, detector in (*methods, *tables):
        name, number = str(stem), 1
        while name in named:
            name = f"{stem} ({(number := number + 1)})"
        named[name] = detector
    pairs = list(named.items())
    return dict(pairs[: len(methods)]), dict(pairs[len(methods) :])


def _settings_for_each(settings: Any, names: list[str]) -> dict[str, SettingsSource]:
    each = [None if isinstance(one, str) and one == "default" else one for one in _each(settings)] or [None]
    if len(each) not in (1, len(names)):
        raise InputError(f"{len(each)} settings for {listed(names)}: give one for all, or one for each in that order")
    return dict(zip(names, each * len(names), strict=False))


def _with_center_angle(settings: Settings, tolerance: float) -> Settings:
    """A gaze in degrees is `center` within the angle tolerance, unless the settings have an angle of their own."""
    is_usual = settings.center_angle == Settings().center_angle
    return settings.overlaid({"center_angle": tolerance}, "the angle tolerance") if is_usual else settings


def _gallery(table: FaceTable, detectors: list[Scored]) -> dict[str, list]:
    from fairgaze.auditing.report.gallery import worst_eyes  # only this needs the picture libraries

    return {scored.method: worst_eyes(table, scored) for scored in detectors}


def _facts(
    table: FaceTable, matched: dict[str, Matched], methods: dict[str, MethodSpec], settings: dict[str, Settings]
) -> list[tuple[str, str]]:
    facts = [("Labels, SHA-256", provenance.table_hash(table.sources, table.rows))]
    if methods:
        facts.append(("Pictures, SHA-256", provenance.pictures_hash(list(map(os_name, table.paths.unique())))))
    for name, own in matched.items():
        if name not in methods:
            facts.append((f"{name}, SHA-256", provenance.table_hash(own.sources, own.faces)))
        elif fingerprint := method_fingerprint(methods[name], [settings[name]]):
            facts.append((f"{name}, code and models", fingerprint))
    return [*facts, ("Versions", provenance.versions(measured=bool(methods)))]
