import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import fairgaze
from fairgaze.methods.angles import rolled
from fairgaze.methods.mediapipe import head_angles
from fairgaze.probes.portraits import built_in_sources, portrait
from fairgaze.probes.render import Looks, render

degrees = st.floats(-70, 70)


def facing(yaw, pitch):
    """Turns the z axis, which points at the camera, to the right and up."""
    return Rotation.from_euler("YX", [yaw, -pitch], degrees=True)


@given(degrees, degrees, st.floats(-180, 180))
def test_a_rolled_direction_is_the_one_that_scipy_gives(yaw, pitch, roll):
    expected = (Rotation.from_euler("z", roll, degrees=True) * facing(yaw, pitch)).apply([0, 0, 1])
    assert facing(*rolled(np.array([yaw, pitch]), np.array(roll))).apply([0, 0, 1]) == pytest.approx(expected, abs=1e-9)


@given(degrees, degrees, st.floats(-30, 30), st.floats(-30, 30))
def test_mediapipes_head_is_measured_against_the_camera_wherever_it_lies(yaw, pitch, aside, above):
    place, matrix = facing(aside, above), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (place * facing(yaw, pitch)).as_matrix(), place.apply([0, 0, -50])
    assert head_angles(matrix[None])[0] == pytest.approx([yaw, pitch], abs=1e-6)


@pytest.mark.parametrize("method", ["default", "mediapipe"])
@pytest.mark.parametrize(("yaw", "roll"), [(0, 0), (25, 0), (-25, 0), (25, 30)])
def test_a_drawn_glance_in_a_tilted_head_has_its_angles(shared, method, yaw, roll):
    pytest.importorskip("mediapipe")
    picture, outlines, _ = portrait(built_in_sources()[52])
    picture = render(picture, outlines, Looks(yaw=yaw), np.random.default_rng(0)).picture
    picture = cv2.warpAffine(picture, cv2.getRotationMatrix2D((192, 192), roll, 1), (384, 384))
    (face,) = fairgaze.detect(picture, method=method).to_pandas().itertuples()
    assert face.head_roll == pytest.approx(roll, abs=3)
    assert [face.head_yaw, face.head_pitch] == pytest.approx([0, 0], abs=8)
    assert complex(face.gaze_yaw, face.gaze_pitch) == pytest.approx(yaw * np.exp(1j * np.radians(roll)), abs=7)
    assert face.eye_contact == ("no" if yaw else "yes")
