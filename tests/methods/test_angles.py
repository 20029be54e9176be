import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from fairgaze.methods.angles import rolled
from fairgaze.methods.mediapipe import head_angles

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
