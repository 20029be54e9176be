"""Writes tuned settings as a Python function without dependencies, with test vectors for a port to any language."""

import json
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from fairgaze.core.faces import Faces
from fairgaze.core.learned import DECISIONS, GEOMETRY
from fairgaze.core.schema import FIELDS
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import choose_pupils
from fairgaze.scoring.stages import looks_away
from fairgaze.tuning.gaze.detections import Detections

VECTORS_OF_A_KIND, MOST_VECTORS = 12, 300
_READ = (
    *("pupils", "eye_centers", "eye_width", "offset", "gaze_distance", "gaze_angle", "gaze_yaw_pitch", "eye_aspect"),
    *("closed_score", "hidden_score", "eye_closed_scores", "eye_hidden_scores", "eye_states", *DECISIONS),
    "looked_away",
)


def export_rule(detections: Detections, settings: Settings) -> tuple[str, str]:
    """The texts of rule.py and rule_vectors.json. The function has only the steps that this detector needs."""
    faces = _with_chosen_pupils(detections.faces[detections.faces.found], settings)
    needed = {"pupil_confidences": settings.pupil_confidence, "box_xywh": settings.least_eye_distance}
    fields = [name for name in (*_READ, *needed) if needed.get(name, True) and faces.knows(name).any()]
    inputs = dict.fromkeys(name for rule in settings.learned for name in rule.inputs)
    extra = dict(zip(settings.extra_columns, faces.extra.T, strict=False))
    names = [
        *(column for name in fields for column in FIELDS[name].columns),
        *(name for name in inputs if name not in GEOMETRY),
    ]
    columns = {name: extra[name] if name in extra else faces.column(name) for name in names}

    outputs = [*DECISIONS, *["looked_away"] * ("looked_away" in fields)]
    if settings.keep_gaze and "looked_away" in fields and "gaze" not in fields:
        outputs.remove("gaze")  # the thresholds for it lost to the detector's own word

    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["repr"] = ascii
    source = environment.from_string(Path(__file__).with_name("rule.py.jinja").read_text(encoding="utf-8")).render(
        s=settings,
        has=set(fields),
        numbers=[name for name, values in columns.items() if values.dtype != object],
        words=[name for name, values in columns.items() if values.dtype == object],
        rules={rule.decides: rule for rule in settings.learned},
        geometry=[name for name in inputs if name in GEOMETRY],
        outputs=outputs,
        overrule=detections.is_table,
    )
    decided = detections.decided(settings)[detections.faces.found]
    decided = decided.replace(looked_away=looks_away(decided))
    vectors = [
        {
            "face": {
                name: value for name, values in columns.items() if (value := values[row]) is not None and value == value
            },
            "decisions": {name: decided[[row]].column(name)[0] for name in outputs},
        }
        for row in _telling_rows(faces, decided, fields, settings)
    ]
    return source, "[\n" + ",\n".join(map(json.dumps, vectors)) + "\n]\n"


def _with_chosen_pupils(faces: Faces, settings: Settings) -> Faces:
    return choose_pupils(faces, settings.model_copy(update={"pupil_confidence": 0.0, "least_eye_distance": 0.0}))


def _telling_rows(faces: Faces, decided: Faces, fields: list[str], settings: Settings) -> list[int]:
    """Some faces for each answer and each set of missing fields, and those nearest to the main thresholds."""
    kinds = np.column_stack([*(getattr(decided, name) for name in DECISIONS), *map(faces.knows, fields)])
    order = np.random.default_rng(0).permutation(len(faces))[:100_000]
    codes = np.unique(kinds[order], axis=0, return_inverse=True)[1]
    rows = [
        own
        for code in range(min(codes.max() + 1, MOST_VECTORS))
        for own in enumerate(order[codes == code][:VECTORS_OF_A_KIND])
    ]
    distances = (faces.eye_aspect - settings.closed_aspect, decided.gaze_distance - settings.center_distance)
    near = [row for own in distances for row in np.argsort(np.abs(own))[:VECTORS_OF_A_KIND]]
    return list(dict.fromkeys(map(int, [*near, *(row for _, row in sorted(rows))])))[:MOST_VECTORS]
