"""Write the trained networks as the ONNX files that the package ships."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.io.output import atomic
from fairgaze.methods.default.crops import EYE_WINDOW, FACE_WINDOW
from fairgaze.methods.default.method import WEIGHTS
from training.arguments import arguments
from training.loop import restore
from training.networks import CheckNet, EyeNet, ScanNet
from training.pack import is_validation, load_photos
from training.quantise import calibration_crops, quantise

TOLERANCE = 0.05  # in eye distances; a pupil's confidence is the chance that it is this close


class ShippedScan(ScanNet):
    def forward(self, log_grey: Tensor) -> tuple[Tensor, Tensor]:
        """Also the logit at its local peaks alone."""
        maps = super().forward(log_grey)
        logits = maps[:, :1]
        return logits + (logits - F.max_pool2d(logits, 3, 1, 1)) * 1e6, maps


class ShippedCheck(CheckNet):
    def forward(self, crops: Tensor) -> Tensor:
        return super().forward(crops.float())


class ShippedEyes(EyeNet):
    def __init__(self) -> None:
        super().__init__()
        self.unmirror = torch.tensor([[[1.0, 1]], [[-1, 1]]]) / EYE_WINDOW.face_size

    def forward(self, pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points in face sizes, and probabilities in place of logits."""
        points, each_eye, face = super().forward(pairs.float())
        # An error in a plane whose size has a gamma distribution with this mean.
        reach = 2 * TOLERANCE * EYE_WINDOW.face_size * (-each_eye[..., 0]).exp()
        confidence = (1 - (1 + reach) * (-reach).exp()) * each_eye[..., 1].sigmoid()
        return points * self.unmirror, confidence, torch.cat([face[:, :2].sigmoid(), face[:, 2:]], 1)


def export(model: nn.Module, example: Tensor, free_axes: tuple[int, ...], path: Path, crops: np.ndarray | None) -> None:
    with torch.no_grad():
        free = [dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC)]
        program = torch.onnx.export(
            model, (example,), input_names=["input"], dynamic_shapes=free, opset_version=18, verbose=False
        )
    proto = program.model_proto
    graph = proto.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # they hold the exporting machine's paths
    with atomic(path) as scratch:
        onnx.save(proto, scratch)
        if crops is not None:
            quantise(scratch, crops)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--floats", action="store_true", help="leave out int8, to see what it costs")
    args = parser.parse_args()

    photos = [photo for photo in load_photos(args.work) if len(photo.faces) and not is_validation(photo.name)]
    crops = {} if args.floats else calibration_crops(photos[::20])
    for name, model, example, free_axes in (
        ("scan", ShippedScan(), torch.zeros(1, 1, 64, 96), (2, 3)),
        ("check", ShippedCheck(), torch.zeros(3, 1, FACE_WINDOW.height, FACE_WINDOW.width).byte(), (0,)),
        ("eyes", ShippedEyes(), torch.zeros(3, 2, EYE_WINDOW.height, EYE_WINDOW.width).byte(), (0,)),
    ):
        export(
            restore(model, args.work / f"{name}.pt").cpu(),
            example,
            free_axes,
            args.out / f"{name}.onnx",
            crops.get(name),
        )


if __name__ == "__main__":
    main()
