"""What a detector answers for each labelled face: its own decisions where it states them, else ours on its geometry."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairgaze.core.schema import Columns
from fairgaze.core.settings import Settings
from fairgaze.decide.eyes import CLOSED, HIDDEN, OPEN, UNKNOWN, eye_state_codes
from fairgaze.decide.gaze import distance_and_angle, gaze_codes, pupil_offsets
from fairgaze.decide.rule import with_chosen_pupils
from fairgaze.scoring.faces import NO_POINT, FaceArrays, any_point, numbers
from fairgaze.scoring.protocol import Protocol
from fairgaze.scoring.stages import STAGES


@dataclass(frozen=True)
class Answers:
    faces: FaceArrays
    stages: tuple[str, ...]  # those that the detector answers at all; the others can't be held against it
    derived: tuple[str, ...]  # which of `eyes` and `gaze` were decided here, with the settings


def answer(
    rows: pd.DataFrame, found: np.ndarray, settings: Settings, protocol: Protocol, *, redecide: bool = False
) -> Answers:
    """Decide the matched `rows`. With `redecide`, the settings overrule stated decisions where there is geometry."""
    measured = with_chosen_pupils(measurements(rows), settings)
    stated_columns = {name: rows[name] for name in ("eyes", "gaze") if name in rows}
    stated = FaceArrays.from_rows(pd.DataFrame(measured | stated_columns, copy=False), found)

    our_eyes, our_gaze = eye_state_codes(measured, settings), _gaze(measured, settings, protocol)
    if "gaze_code" in measured:  # a user's method names the direction itself
        our_gaze = _first_known(np.nan_to_num(measured["gaze_code"], nan=UNKNOWN).astype(np.int8), our_gaze)
    if not redecide:  # it names a direction only for eyes that it takes to be open, whatever our threshold says
        our_eyes[(our_eyes != UNKNOWN) & (stated.gaze != UNKNOWN)] = OPEN
    eyes = _first_known(our_eyes, stated.eyes) if redecide else _first_known(stated.eyes, our_eyes)
    if "hidden_score" not in measured:
        eyes[stated.eyes == HIDDEN] = HIDDEN  # no threshold can tell otherwise
    # A detector that names directions and leaves one out has declined to answer.
    derive_gaze = _any_known(our_gaze) and (redecide or not _any_known(stated.gaze))
    gaze = _first_known(our_gaze, stated.gaze) if derive_gaze else stated.gaze
    derived = {"eyes": _any_known(our_eyes) and (redecide or not _any_known(stated.eyes)), "gaze": derive_gaze}

    silent = not (found & (eyes < CLOSED)).any()  # with no open eye, even a whole detector gives nothing more
    has_angles = not (np.isnan(stated.yaw).all() and np.isnan(stated.pitch).all())
    gave_up = "left_pupil_x" in rows and "status" in rows and (rows["status"] == "no_pupil").any()
    answered = {
        "face": True,
        "eyes": _any_known(eyes) or not found.any(),
        "pupil": any_point(stated.pupils).any() or gave_up or silent,
        "eye_center": any_point(stated.eye_centers).any() or not found.any(),
        "gaze": _any_known(gaze) or has_angles or silent,
    }

    shut = eyes > OPEN
    pupils = stated.pupils
    if (blanked := shut & (eyes != stated.eyes)).any():
        pupils = np.where(blanked[:, None], NO_POINT, pupils)
    gaze = np.where(shut & ((stated.gaze == UNKNOWN) | (eyes != stated.eyes)), np.int8(UNKNOWN), gaze)
    eyes[(eyes == UNKNOWN) & (any_point(pupils) | (gaze != UNKNOWN))] = OPEN
    return Answers(
        replace(stated, eyes=eyes, gaze=gaze, pupils=pupils),
        tuple(stage for stage in STAGES if answered[stage]),
        tuple(name for name, ours in derived.items() if ours),
    )


def measurements(rows: pd.DataFrame) -> Columns:
    """The number columns that hold anything, as `decide` takes them."""
    filled = [name for name in rows.select_dtypes("number").columns if rows[name].count()]
    return {name: numbers(rows, name) for name in ("face_x", *filled)}


def polar(measured: Columns, offsets: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """d and θ from the pupils' offsets, else as the detector states them."""
    if {"gaze_distance", "gaze_angle"} <= measured.keys() and np.isnan(offsets).all():
        angle = (measured["gaze_angle"] + 180) % 360 - 180
        return np.where(np.isnan(angle), np.nan, measured["gaze_distance"]), angle
    return distance_and_angle(offsets, settings)


def _gaze(measured: Columns, settings: Settings, protocol: Protocol) -> np.ndarray:
    """From d and θ, else from yaw and pitch, which are `center` within the angle tolerance."""
    distance, angle = polar(measured, pupil_offsets(measured, settings), settings)
    if np.isnan(distance).all():
        if "gaze_yaw" not in measured and "gaze_pitch" not in measured:
            return np.full(len(distance), UNKNOWN, np.int8)
        right, up = (measured.get(name, np.zeros(len(distance))) for name in ("gaze_yaw", "gaze_pitch"))
        distance, angle = np.hypot(right, up), np.degrees(np.arctan2(up, right))
        settings = settings.model_copy(update={"center_distance": protocol.angle_tolerance})
    return gaze_codes(distance, angle, settings)


def _first_known(codes: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    return np.where(codes == UNKNOWN, fallback, codes)


def _any_known(codes: np.ndarray) -> bool:
    return bool((codes != UNKNOWN).any())
