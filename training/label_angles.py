"""Label head pose and gaze in the training portraits with Intel's two models, MediaPipe and the eye net's pupils.

Angles are degrees as yaw + i·pitch, to the right and up in the frame of the levelled face.
"""

import importlib.util
from pathlib import Path

import cv2
import numpy as np
import torch

from fairgaze.io.output import atomic
from fairgaze.methods.default.crops import EYE_WINDOW, Window, cut
from fairgaze.methods.default.pyramid import pyramid
from training.arguments import arguments
from training.eye_networks import EyeNet
from training.label_eyes import MARGIN
from training.loop import restore
from training.pack import ACROSS, BOX_CENTER, BOX_SIZE, LEFT_EYE, RIGHT_EYE, SURE, load_photos
from training.pictures import padded, read
from training.sampling import on_device
from training.teacher_points import INNER, OUTER, PUPIL

SIDE = 60
GAZE_WINDOW = Window(SIDE, SIDE, SIDE / 0.8, 29.5 + 29.5j)
POSE_WINDOW = Window(SIDE, SIDE, SIDE, 29.5 + 29.5j)
# Intel's pitch moves by up to 10° with the framing. Each of these has a side and a shift down, against the face's box.
POSE_FRAMINGS = ((1.1, 0.0), (1.1, 0.07), (1.25, 0.0), (1.25, 0.07), (1.4, 0.05))
UNKNOWN = complex(np.nan, np.nan)


class Intel:
    def __init__(self, folder: Path) -> None:
        if importlib.util.find_spec("openvino_telemetry"):
            raise SystemExit("OpenVINO would report to its maker: first run `pip uninstall openvino-telemetry`")
        import openvino

        self.head, self.gaze = (
            openvino.Core().compile_model(folder / f"{name}.xml", "CPU", {"INFERENCE_NUM_THREADS": 1})
            for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002")
        )

    def angles(self, levels: list[np.ndarray], face: np.ndarray, flip: bool) -> tuple[complex, complex]:
        """Head and gaze, as seen in the BGR picture or in its mirror image."""

        def crop(window: Window, at: complex, across: complex) -> np.ndarray:
            out = np.empty((SIDE, SIDE, 3), np.uint8)
            cut(levels, window, complex(at), complex(across), out, flip)
            return out.transpose(2, 0, 1)[None].astype(np.float32)

        side = np.sqrt(face[BOX_SIZE].real * face[BOX_SIZE].imag) * face[ACROSS] / abs(face[ACROSS])
        crops = (crop(POSE_WINDOW, face[BOX_CENTER] + 1j * down * side, size * side) for size, down in POSE_FRAMINGS)
        yaw, downward = np.mean([(pose["fc_y"].item(), pose["fc_p"].item()) for pose in map(self.head, crops)], 0)
        left, right = (
            crop(GAZE_WINDOW, eye, face[ACROSS]) for eye in face[[LEFT_EYE, RIGHT_EYE]][:: -1 if flip else 1]
        )
        inputs = {"left_eye_image": left, "right_eye_image": right, "head_pose_angles": np.array([[yaw, downward, 0]])}
        x, y, z = self.gaze(inputs)[0][0]
        gaze_yaw, gaze_pitch = np.degrees([np.arctan2(x, abs(z)), np.arctan2(y, np.hypot(x, z))])
        sign = -1 if flip else 1
        return complex(sign * yaw, -downward), complex(sign * gaze_yaw, gaze_pitch)


class MediaPipeHead:
    def __init__(self, models: Path) -> None:
        import mediapipe

        from fairgaze.methods.mediapipe import new_landmarker

        model = (models / "face_landmarker.task").read_bytes()
        self.mediapipe, self.landmarker = mediapipe, new_landmarker(model, output_facial_transformation_matrixes=True)

    def angles(self, bgr: np.ndarray, face: np.ndarray) -> complex:
        rgb = padded(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), MARGIN)
        found = self.landmarker.detect(self.mediapipe.Image(self.mediapipe.ImageFormat.SRGB, rgb))
        if not found.facial_transformation_matrixes:
            return UNKNOWN
        x, y, z = found.facial_transformation_matrixes[0][:3, 2]
        nose = complex(x, y) * face[ACROSS] / abs(face[ACROSS])
        return complex(*np.degrees([np.arctan2(nose.real, z), np.arctan2(nose.imag, np.hypot(nose.real, z))]))


@torch.no_grad()
def pupil_offset(eye_net: EyeNet, grey: np.ndarray, face: np.ndarray) -> complex:
    """Of the eye net's pupils from its corners' midpoints, right + i·up in eye widths."""
    levels, crops = pyramid(grey), np.empty((2, EYE_WINDOW.height, EYE_WINDOW.width), np.uint8)
    for crop, eye in zip(crops, (LEFT_EYE, RIGHT_EYE), strict=True):
        cut(levels, EYE_WINDOW, complex(face[eye]), complex(face[ACROSS]), crop, flip=eye == RIGHT_EYE)
    points = torch.view_as_complex(eye_net(on_device(crops).float()).points[0].contiguous()).cpu().numpy()
    left, right = points[:, PUPIL] - points[:, [OUTER, INNER]].mean(1)
    return complex((left.conjugate() - right) / np.abs(points[:, OUTER] - points[:, INNER]).sum())


def main() -> None:
    parser = arguments(__doc__, data=True, models=True)
    args = parser.parse_args()

    intel, mediapipe = Intel(args.data / "teachers/images"), MediaPipeHead(args.models)
    eye_net = restore(EyeNet(), "eyes", args.work)
    names, views, second_opinions, offsets = [], [], [], []
    for photo in load_photos(args.work):
        sure = photo.faces[photo.faces[:, SURE].real > 0]
        if photo.source in ("fairface", "congress") and len(sure) == 1:
            # Not the packed picture, which may be grey: Intel's model takes a grey face to be bowed by 10°.
            bgr = cv2.resize(read(args.data / photo.name, cv2.IMREAD_COLOR), photo.decode().shape[::-1])
            names.append(photo.name)
            views.append([intel.angles(pyramid(bgr), sure[0], flip) for flip in (False, True)])
            second_opinions.append(mediapipe.angles(bgr, sure[0]))
            offsets.append(pupil_offset(eye_net, photo.decode(), sure[0]))
    heads, gazes = np.moveaxis(np.array(views), 2, 0)
    with atomic(args.work / "angles.npz") as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            names=names,
            intel_heads=heads,
            intel_gazes=gazes,
            mediapipe_heads=second_opinions,
            pupil_offsets=offsets,
        )


if __name__ == "__main__":
    main()
