"""Small steps on pictures that several training steps share. NumPy and OpenCV only, for MediaPipe 0.10.21's sake."""

from pathlib import Path

import cv2
import numpy as np


def decode(encoded: bytes, flags: int = cv2.IMREAD_GRAYSCALE) -> np.ndarray:
    picture = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    if picture is None:
        raise ValueError("a training picture cannot be read")
    return picture


def read(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    return decode(path.read_bytes(), flags)


def through_jpeg(grey: np.ndarray, quality: int) -> np.ndarray:
    return decode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes())


def padded(picture: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
