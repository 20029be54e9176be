import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgaze.core.faces import Faces
from fairgaze.core.schema import FACE_TABLE, FIELDS, GAZES
from fairgaze.io.tables.frames import as_frame


def random_faces(count, seed):
    random = np.random.default_rng(seed)
    arrays = {}
    for name, field in FIELDS.items():
        if field.words:
            arrays[name] = random.integers(-1, len(field.words), (count, *field.shape))
        elif field.written and field.kind is not str:
            arrays[name] = random.integers(0, 90, (count, *field.shape))
    return Faces(**arrays)


@given(st.integers(0, 5), st.integers(0, 99))
def test_columns_pickling_and_two_mirrorings_give_the_same_faces(count, seed):
    faces = random_faces(count, seed)
    for again in (
        Faces.from_columns(as_frame(faces)),
        pickle.loads(pickle.dumps(faces)),
        faces.mirrored(99).mirrored(99),
    ):
        pd.testing.assert_frame_equal(as_frame(again), as_frame(faces))
    assert tuple(as_frame(faces)) == FACE_TABLE


def test_a_mirror_swaps_the_eyes_and_the_directions():
    faces = Faces(gaze=range(9), pupil_confidences=[[0.2, 0.9]] * 9, box_xywh=[[10, 5, 30, 40]] * 9).mirrored(101)
    swapped = [name.replace("left", "right") if "left" in name else name.replace("right", "left") for name in GAZES]
    assert faces.column("gaze").tolist() == swapped
    assert faces.column("left_pupil_confidence")[0] == 0.9 and faces.box_xywh[0].tolist() == [60, 5, 30, 40]


def test_what_a_part_lacks_is_unknown():
    both = Faces.concatenate([Faces(score=[0.5]), Faces(2), Faces(eyes=[1])])
    assert both.knows("score").tolist() == [True, False, False, False]
    assert both.column("eyes").tolist() == [None, None, None, "closed"]
    assert not both.holds("pupils") and np.isnan(both.pupils).all() and len(Faces(3)[1:]) == 2


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"pupils has the shape \(1, 4\), not \(1, 2, 2\)"):
        Faces(pupils=[[1, 2, 3, 4]])
