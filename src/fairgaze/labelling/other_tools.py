"""Labelling in CVAT or Label Studio: the faces go out as nameless pictures, and the tool's export comes back."""

import hashlib
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from fairgaze.core.errors import InputError
from fairgaze.core.schema import SIDES
from fairgaze.io.face_tables import FaceTable, read_labels
from fairgaze.io.output import result_folder
from fairgaze.io.tables.formats import read_text, reading
from fairgaze.labelling.answers import LOOKS, Answer, Asking
from fairgaze.labelling.sheet import Sheet
from fairgaze.labelling.views import Views
from fairgaze.scoring.lining_up import match_predictions

CONTACTS = {"eye_contact": "yes", "no_eye_contact": "no"}
PUPIL_NAMES = tuple(f"{side}_pupil" for side in SIDES)
_NAME = re.compile(r"\d{5}-([0-9a-f]{10})")


class Marked(NamedTuple):
    """What a tool's export says of one picture."""

    name: str
    tags: set[str]
    points: dict[str, tuple[float, float]]  # from 0 to 1 across the picture


def export_faces(table: FaceTable, rows: list[int], asking: Asking, folder: Path) -> int:
    """Write the rows' heads in that order, and each tool's set-up. Returns how many pictures could be read."""
    views, keys, written = Views(table, rows, search=False), _keys(table), 0
    views.read_videos()
    contacts, pupils = list(CONTACTS) * asking.contact, list(PUPIL_NAMES) * asking.pupils
    with result_folder(folder, "label", table.sources) as new:
        (new / "faces").mkdir()
        for number, row in enumerate(rows, 1):
            if view := views.of(row, "head"):
                (new / "faces" / f"{number:05}-{keys[row]}.jpg").write_bytes(view.jpeg)
                written += 1
        kinds = dict.fromkeys([*LOOKS, *contacts], "tag") | dict.fromkeys(pupils, "points")
        cvat = [{"name": name, "type": kind, "attributes": []} for name, kind in kinds.items()]
        (new / "cvat-labels.json").write_text(json.dumps(cvat, indent=2) + "\n", encoding="utf-8")
        (new / "label-studio.xml").write_text(_label_studio_setup(contacts, pupils), encoding="utf-8")
    return written


def import_answers(sheet: Sheet, asking: Asking, path: Path) -> int:
    """Fill empty cells from a tool's export. Returns how many rows it filled."""
    table = sheet.read()
    marked = _read_export(path)
    answers = _from_originals(table, path) if marked is None else _from_exported(table, marked, path)
    if not answers:
        raise InputError(f"{path}: it has no answer for any of these faces")
    changes = {
        row: asking.filled(sheet.rows[row], answer)
        for row, answer in answers.items()
        if Asking("", bool(answer.contact), bool(answer.pupils)).questions(sheet.rows[row])
    }
    sheet.change(changes)
    return len(changes)


def _keys(table: FaceTable) -> list[str]:
    """What tells each face from all others, and stays when its file is moved or labelled, but names nobody."""
    faces = table.faces
    names = table.paths.str.replace(r"^.*/([^/]*/[^/]*)$", r"\1", regex=True)
    boxes = table.rows.filter(["box_x", "box_y"]).to_numpy().tolist()
    seen: dict[str, int] = {}
    keys = []
    for face in map(repr, zip(names, faces.frame.tolist(), faces.number.tolist(), boxes, strict=True)):
        seen[face] = seen.get(face, 0) + 1
        keys.append(hashlib.sha256(f"{face}{seen[face]}".encode()).hexdigest()[:10])
    return keys


def _label_studio_setup(contacts: list[str], pupils: list[str]) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    hint = "Which way do the eyes of the face in the middle point, in the head? Left and right are yours."
    ElementTree.SubElement(view, "Header", value=hint)
    for name, tag, item, values in (
        ("look", "Choices", "Choice", LOOKS),
        ("contact", "Choices", "Choice", contacts),
        ("pupils", "KeyPointLabels", "Label", pupils),
    ):
        if values:
            control = ElementTree.SubElement(view, tag, name=name, toName="image", showInline="true")
            for value in values:
                ElementTree.SubElement(control, item, value=value)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _read_export(path: Path) -> list[Marked] | None:
    """None if it is neither CVAT's XML nor Label Studio's JSON."""
    suffix = path.suffix.lower()
    try:
        with reading(path):
            if suffix == ".zip":
                with zipfile.ZipFile(path) as archive, archive.open("annotations.xml") as file:
                    return list(_cvat(ElementTree.parse(file).getroot()))
            if suffix == ".xml":
                return list(_cvat(ElementTree.parse(path).getroot()))
            tasks = json.loads(read_text(path)) if suffix == ".json" else None
        return list(_label_studio(tasks)) if isinstance(tasks, list) and tasks and "annotations" in tasks[0] else None
    except InputError:
        raise
    except (ElementTree.ParseError, LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise InputError(
            f'{path}: expected "CVAT for images 1.1" or Label Studio\'s "JSON": {type(error).__name__} {error}'
        ) from error


def _cvat(root: ElementTree.Element) -> Iterator[Marked]:
    for image in root.iter("image"):
        points = {}
        for shape in image.iter("points"):
            x, y = map(float, shape.attrib["points"].split(";")[0].split(","))
            points[shape.attrib["label"]] = x / float(image.attrib["width"]), y / float(image.attrib["height"])
        yield Marked(image.attrib["name"], {tag.attrib["label"] for tag in image.iter("tag")}, points)


def _label_studio(tasks: list[dict[str, Any]]) -> Iterator[Marked]:
    for task in tasks:
        kept = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        values = [part["value"] for annotation in kept[:1] for part in annotation["result"] if "value" in part]
        points = {name: (one["x"] / 100, one["y"] / 100) for one in values for name in one.get("keypointlabels", ())}
        yield Marked(task["data"]["image"], {tag for one in values for tag in one.get("choices", ())}, points)


def _from_exported(table: FaceTable, marked: list[Marked], path: Path) -> dict[int, Answer]:
    rows, answers = {key: row for row, key in enumerate(_keys(table))}, {}
    for name, tags, points in marked:
        if (key := next(reversed(_NAME.findall(name)), None)) not in rows:
            raise InputError(f"{path}: {name} is not one of the pictures that --export wrote for these faces")
        if unknown := (tags - {*LOOKS, *CONTACTS}) | (points.keys() - PUPIL_NAMES):
            raise InputError(f"{path}: {name} has the label {min(unknown)!r}; use the set-up that --export wrote")
        looks, contacts = tags.intersection(LOOKS), tags.intersection(CONTACTS)
        if len(looks) > 1 or len(contacts) > 1:
            raise InputError(f"{path}: {name} has answers that exclude each other: {', '.join(sorted(tags))}")
        if tags or points:
            pupils = (points.get(PUPIL_NAMES[0]), points.get(PUPIL_NAMES[1])) if points else None
            contact = CONTACTS.get(min(contacts, default=""))
            answers[rows[key]] = Answer.model_validate(
                {"look": min(looks, default=None), "contact": contact, "pupils": pupils}
            )
    clicked = [row for row, answer in answers.items() if answer.pupils]
    views = Views(table, clicked, search=False)
    views.read_videos()
    for row in clicked:
        if (view := views.of(row, "head")) is None:
            raise table.fault(row, "its picture cannot be read, so the pupils cannot be placed in it")
        answers[row] = view.placed(answers[row])
    return answers


def _from_originals(table: FaceTable, path: Path) -> dict[int, Answer]:
    """From a face table or COCO keypoints of the pictures themselves."""
    faces, answers = match_predictions(read_labels(table.sources[0]), path, str(path)).faces, {}
    said = zip(faces.column("eyes"), faces.column("gaze"), faces.column("eye_contact"), faces.pupils, strict=True)
    for row, (eyes, gaze, contact, pupils) in enumerate(said):
        points = [None if np.isnan(point).any() else point.tolist() for point in pupils]
        look = eyes if eyes in ("closed", "hidden") else gaze or eyes
        if look or contact or any(points):
            answers[row] = Answer.model_validate(
                {"look": look, "contact": contact, "pupils": points if any(points) else None}
            )
    return answers
