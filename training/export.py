"""Write the trained networks as the ONNX files that the package ships, and keep their float checkpoints."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairgaze.io.output import atomic
from fairgaze.methods.default.crops import EYE_WINDOW
from fairgaze.methods.default.method import WEIGHTS
from training.arguments import arguments
from training.eye_networks import EyeNet, Judge
from training.loop import SHIPPED, restore, save
from training.networks import CheckedFaces, CheckNet, HeadNet, Heads, ScanNet
from training.pack import is_validation, load_photos
from training.quantise import calibration_inputs, quantise

TOLERANCE = 0.05  # in eye distances; a pupil's confidence is the chance that it is this close
# So many people look at the camera that the judge leans toward it. In degrees, from drawn glances in held-out faces.
SHORTFALL, SHORTFALL_REACH = 2.2, 10.0


class ShippedScan(nn.Module):
    outputs = ("peak_logit", "right", "down", "log_size", "turned_logit")

    def __init__(self, scan: ScanNet) -> None:
        super().__init__()
        self.scan = scan

    def forward(self, log_grey: Tensor) -> tuple[Tensor, ...]:
        """For one picture. The logit is kept at its local peaks alone, and the turned one at its highest."""
        maps = self.scan(log_grey[None, None])
        peaks = maps.logit + (maps.logit - F.max_pool2d(maps.logit[None], 3, 1, 1)[0]) * 1e6
        return peaks[0], *maps.shift_xy[0].unbind(2), maps.log_size[0], maps.turned_logit.max()


class OnBytes(nn.Module):
    def __init__(self, network: nn.Module, *outputs: str) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        seen = self.network(crops.float())
        return tuple(getattr(seen, name) for name in self.outputs)


class ShippedEyes(nn.Module):
    outputs = ("points", "confidence", "closed", "hidden", "offset", "gaze_angles")

    def __init__(self, eyes: EyeNet, judge: Judge) -> None:
        super().__init__()
        self.eyes, self.judge = eyes, judge
        self.unmirror = torch.tensor([[[1.0, 1]], [[-1, 1]]]) / EYE_WINDOW.face_size

    def forward(self, crops: Tensor, head_angles: Tensor) -> tuple[Tensor, ...]:
        """Points in face sizes, and probabilities in place of logits."""
        seen = self.eyes(crops.float())
        judged = self.judge(seen.cells, seen.summary, seen.state_logits.sigmoid(), head_angles)
        closed, hidden = judged.shut.unbind(2)
        # An error in a plane whose size has a gamma distribution with this mean.
        reach = 2 * TOLERANCE * EYE_WINDOW.face_size * (-seen.log_error).exp()
        confidence = (1 - (1 + reach) * (-reach).exp()) * (1 - closed - hidden).clamp(min=0)
        gaze_angles = judged.gaze_angles + SHORTFALL * (judged.gaze_angles / SHORTFALL_REACH).tanh()
        return seen.points * self.unmirror, confidence, closed, hidden, judged.offset, gaze_angles


def export(model: ShippedScan | OnBytes | ShippedEyes, inputs: dict[str, np.ndarray], path: Path, int8: bool) -> None:
    free_axes = {0: "height", 1: "width"} if isinstance(model, ShippedScan) else {0: "faces"}
    examples = tuple(torch.from_numpy(values if "log_grey" in inputs else values[:3]) for values in inputs.values())
    with torch.no_grad():
        program = torch.onnx.export(
            model.cpu().eval(),
            examples,
            input_names=list(inputs),
            output_names=model.outputs,
            dynamic_shapes=[dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC) for _ in inputs],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # they hold the exporting machine's paths
    with atomic(path) as scratch:
        onnx.save(proto, scratch)
        if int8:
            quantise(scratch, inputs)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--out", type=Path, help="a folder for the ONNX files alone, leaving what is shipped as it is")
    parser.add_argument("--floats", action="store_true", help="leave out int8, to see what it costs")
    args = parser.parse_args()

    scan, check, bare, head, eyes, judge = ScanNet(), CheckNet(), CheckNet(), HeadNet(), EyeNet(), Judge()
    networks = {"scan": scan, "check": check, "bare": bare, "head": head, "eyes": eyes, "judge": judge}
    for name, network in networks.items():
        restore(network, name, args.work)
        if args.out is None:
            save(network, SHIPPED / f"{name}.safetensors")
    photos = [photo for photo in load_photos(args.work) if len(photo.faces) and not is_validation(photo.name)]
    inputs, out = calibration_inputs(photos[:: 1 + len(photos) // 1200]), args.out or WEIGHTS
    export(ShippedScan(scan), {"log_grey": np.zeros((64, 96), np.float32)}, out / "scan.onnx", int8=False)
    export(OnBytes(check, *CheckedFaces._fields), inputs["check"], out / "check.onnx", not args.floats)
    export(OnBytes(bare, "logit"), inputs["check"], out / "bare.onnx", not args.floats)
    export(OnBytes(head, *Heads._fields), inputs["head"], out / "head.onnx", not args.floats)
    export(ShippedEyes(eyes, judge), inputs["eyes"], out / "eyes.onnx", not args.floats)


if __name__ == "__main__":
    main()
