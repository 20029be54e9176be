import numpy as np
import pytest

from fairgaze.core.faces import Faces
from fairgaze.core.settings import Settings
from fairgaze.decide.rule import decide
from fairgaze.detection.drawing import draw_faces

YELLOW, BLUE = (255, 200, 0), (86, 180, 233)


def marks(color, **angles):
    """Where that colour lies inside the box, from the box's centre, which is also between the pupils."""
    faces = Faces(number=[0], box_xywh=[[50, 50, 300, 300]], pupils=[[[170, 200], [230, 200]]], **angles)
    drawn = draw_faces(np.zeros((400, 400, 3), np.uint8), decide(faces, Settings()))[60:341, 60:341]
    rows, columns = np.nonzero((drawn == color).all(axis=2))
    return columns - 140 - 1j * (rows - 140)


@pytest.mark.parametrize(("color", "field"), [(YELLOW, "gaze_yaw_pitch"), (BLUE, "head_yaw_pitch")])
@pytest.mark.parametrize(("angles", "direction"), [((30, 0), 0), ((0, 30), 90), ((-25, -23), -135)])
def test_arrows_point_where_the_angles_do(color, field, angles, direction):
    assert np.angle(marks(color, **{field: [angles]}).mean(), deg=True) == pytest.approx(direction, abs=5)


def test_eye_contact_gets_no_arrow():
    assert len(marks(YELLOW, gaze_yaw_pitch=[[6, 0]])) == 0
    assert len(marks(YELLOW, gaze_yaw_pitch=[[14, 0]])) > 0
