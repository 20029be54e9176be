"""The RetinaFace (MobileNet-0.25) face detector, for pictures of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from fairgaze.methods.network import load_network

SIDE = 640
MEAN_BGR = np.array([104, 117, 123], np.float32)
ANCHOR_SIZES = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CENTER_VARIANCE, SIZE_VARIANCE = 0.1, 0.2
MAX_OVERLAP = 0.4
# The network takes one size. A larger picture is scanned whole, then in tiles at finer scales for its small faces.
MIN_SIDE = 224  # a tinier picture is enlarged to this
FINE_ENOUGH = 0.7  # the scale at which eyes 16 pixels apart are still found
MAX_SCANNED_PIXELS = 16_000_000
ZOOM = 3
TILED_FACE = 140  # the largest face that is taken from a tile; a larger one is found at the coarser scale
TILE_EDGE = 24  # a box this near an inner edge may be part of a face
TILE_OVERLAP = TILED_FACE + 2 * TILE_EDGE


@dataclass(frozen=True)
class RetinaFaces:
    boxes_xywh: np.ndarray
    scores: np.ndarray
    points_xy: np.ndarray  # (face, 5, 2): the viewer's left eye, right eye, nose, left and right corner of the mouth


class RetinaFace:
    def __init__(self, path: Path) -> None:
        self._network = load_network(path)
        self._anchors = np.array(
            [
                (x + stride / 2, y + stride / 2, size)
                for stride, sizes in ANCHOR_SIZES.items()
                for y in range(0, SIDE, stride)
                for x in range(0, SIDE, stride)
                for size in sizes
            ],
            np.float32,
        )

    def find(self, rgb: np.ndarray, min_score: float) -> RetinaFaces:
        found = []
        for level, scale in enumerate(_scales(*rgb.shape[:2])):
            size = np.maximum(1, np.round(np.multiply(rgb.shape[1::-1], scale))).astype(int)
            scaled = cv2.resize(rgb, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
            for x, y in product(*map(_tile_starts, size)):
                scores, points = self._scan(scaled[y : y + SIDE, x : x + SIDE], min_score)
                if level:
                    whole = _whole_in_tile(points, np.array([x, y]), size)
                    scores, points = scores[whole], points[whole]
                found.append((scores, scores + level, np.add(points, (x, y)) * (rgb.shape[1::-1] / size) - 0.5))
        scores, ranks, points = map(np.concatenate, zip(*found, strict=True))
        kept = _distinct(points, ranks)  # the finest look at a face wins
        return RetinaFaces(_boxes_xywh(points[kept]), scores[kept], points[kept, 2:])

    def _scan(self, tile: np.ndarray, min_score: float) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and (face, 7, 2) points from the tile's corner: two corners of the box, then the five landmarks."""
        canvas = np.zeros((1, 3, SIDE, SIDE), np.float32)
        canvas[0, :, : tile.shape[0], : tile.shape[1]] = tile.transpose(2, 0, 1)[::-1] - MEAN_BGR[:, None, None]
        boxes, scores, points = (output[0] for output in self._network.run(None, {"input0": canvas}))
        likely = scores[:, 1] >= min_score
        boxes, points = boxes[likely, None], points[likely].reshape(-1, 5, 2)
        anchor_xy, anchor_size = self._anchors[likely, None, :2], self._anchors[likely, None, 2:]
        half = np.exp(boxes[..., 2:] * SIZE_VARIANCE) / 2
        center = boxes[..., :2] * CENTER_VARIANCE
        shifts = np.concatenate([center - half, center + half, points * CENTER_VARIANCE], axis=1)
        scores, points = scores[likely, 1], anchor_xy + shifts * anchor_size
        kept = _distinct(points, scores)
        return scores[kept], points[kept]


def _boxes_xywh(points: np.ndarray) -> np.ndarray:
    return np.hstack([points[:, 0], points[:, 1] - points[:, 0]])


def _distinct(points: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return np.array(cv2.dnn.NMSBoxes(_boxes_xywh(points).tolist(), ranks.tolist(), 0, MAX_OVERLAP), int)


def _whole_in_tile(points: np.ndarray, tile_xy: np.ndarray, picture_size: np.ndarray) -> np.ndarray:
    first, last = points[:, 0], points[:, 1]
    cut = ((first < TILE_EDGE) & (tile_xy > 0)) | ((last > SIDE - TILE_EDGE) & (tile_xy + SIDE < picture_size))
    return ~(cut | (last - first > TILED_FACE)).any(axis=1)


def _scales(height: int, width: int) -> Iterator[float]:
    longer = max(height, width)
    scale = min(max(1, MIN_SIDE / longer), SIDE / longer)
    finest = min(1, (MAX_SCANNED_PIXELS / (height * width)) ** 0.5)
    yield scale
    while scale < FINE_ENOUGH * finest and min(height, width) * finest >= min(ANCHOR_SIZES[8]):
        scale = min(finest, scale * ZOOM)
        yield scale


def _tile_starts(length: int) -> list[int]:
    last = max(0, length - SIDE)
    return np.linspace(0, last, 1 + -(-last // (SIDE - TILE_OVERLAP))).round().astype(int).tolist()
