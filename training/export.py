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
from fairgaze.methods.default.reader import Readings
from training.arguments import arguments
from training.eye_networks import EyeNet
from training.loop import SHIPPED, restore, save
from training.networks import CheckedFaces, CheckNet, ScanNet
from training.pack import is_validation, load_photos
from training.quantise import calibration_inputs, quantise
from training.reader_networks import HeadNet, Judge

RIVAL_QUARTER = 2.0  # a second quarter turn is proposed too if its logit is this close to the best
TOLERANCE = 0.05  # in eye distances; a pupil's confidence is the chance that it is this close
# Chosen on the held-out pictures, so that stored thresholds of 0.2 for closed and 0.3 for hidden keep their meaning.
STATE_BIAS = (0.0, 0.7, 1.2)
COUPLING = 1.7  # eyes are mostly in one state, so each adds this many logits, times its chances, to the other's
# A narrow shape or blur makes both eyes doubtful alike, and a glint or a rim leaves the lids as far apart as they were.
# Beside an open eye, one that is under this share of its height is winking, and gains the logits.
WINK_SHARE, WINK_BONUS = 0.5, 4.5
PROFILE_YAW = 54.0  # degrees at which the far eye goes behind the nose
BOWED_PITCH, PLAINLY_CLOSED = -29.0, 0.8


class ShippedScan(nn.Module):
    outputs = ("peak_logits", "shift_xy", "log_size", "finer_logit")

    def __init__(self, scan: ScanNet) -> None:
        super().__init__()
        self.scan = scan

    def forward(self, log_grey: Tensor) -> tuple[Tensor, ...]:
        """For one picture, with the cells on the last two axes. Logits are kept at their local peaks alone."""
        logits, shift_xy, log_size, finer_logit = self.scan.layers(log_grey[None, None]).split([4, 2, 1, 1], 1)
        best = logits.amax(1, True)
        bar = best + (F.max_pool2d(best, 3, 1, 1) - best) * 1e6 - RIVAL_QUARTER
        return (logits - F.relu(bar - logits) * 1e6)[0], shift_xy[0], log_size[0, 0], finer_logit[0, 0]


class ShippedCheck(nn.Module):
    outputs = CheckedFaces._fields

    def __init__(self, check: CheckNet) -> None:
        super().__init__()
        self.check = check

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.check(crops.float()))


def lid_gaps(points: Tensor) -> Tensor:
    """Each eye's mean height in crop pixels, which is never quite 0."""
    return F.relu((points[:, :, 4:6, 1] - points[:, :, 1:3, 1]).mean(2)) + 0.1


def shut_chances(state_logits: Tensor, gaps: Tensor, head_angles: Tensor) -> tuple[Tensor, Tensor]:
    """Each eye's chances of closed and of hidden, with the other eye and the head's pose taken into account."""
    logits = state_logits + torch.tensor(STATE_BIAS)
    of_other = logits.softmax(2).flip(1)
    winking = ((WINK_SHARE - gaps / gaps.flip(1)) * 16).sigmoid() * of_other[..., 0]
    logits = logits + COUPLING * of_other + winking[..., None] * torch.tensor([0, WINK_BONUS, 0])
    _, closed, hidden = logits.softmax(2).unbind(2)
    yaw, pitch = head_angles.split(1, 1)
    # From above, lowered lids and shut ones look alike, so only the plainest closure counts there.
    unsure = closed * ((BOWED_PITCH - pitch) * 0.7).sigmoid() * ((PLAINLY_CLOSED - closed) * 40).sigmoid()
    in_sight = (yaw * torch.tensor([0.25, -0.25]) + 0.25 * PROFILE_YAW).sigmoid()
    return (closed - unsure) * in_sight, torch.maximum(hidden + unsure, 1 - in_sight)


class ShippedReader(nn.Module):
    outputs = Readings._fields

    def __init__(self, eye_net: EyeNet, head_net: HeadNet, judge: Judge) -> None:
        super().__init__()
        self.eye_net, self.head_net, self.judge = eye_net, head_net, judge
        self.unmirror = torch.tensor([[[1.0, 1]], [[-1, 1]]]) / EYE_WINDOW.face_size

    def forward(self, head_crops: Tensor, eye_crops: Tensor) -> tuple[Tensor, ...]:
        """Points in face sizes, and probabilities in place of logits."""
        eyes, of_head = self.eye_net(eye_crops.float()), self.head_net.features(head_crops.float())
        logit, head = self.head_net.logit(of_head, eyes.features), self.head_net.angles(of_head)
        seen = self.judge(eyes.features, head)
        closed, hidden = shut_chances(seen.state_logits, lid_gaps(eyes.points), head)
        # An error in a plane whose size has a gamma distribution with this mean.
        reach = 2 * TOLERANCE * EYE_WINDOW.face_size * (-eyes.log_error).exp()
        confidence = (1 - (1 + reach) * (-reach).exp()) * F.relu(1 - closed - hidden)
        return eyes.points * self.unmirror, logit, confidence, closed, hidden, seen.offset, head, seen.gaze


def export(
    model: ShippedScan | ShippedCheck | ShippedReader, inputs: dict[str, np.ndarray], path: Path, int8: bool
) -> None:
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

    scan, check, eye_net, head_net, judge = ScanNet(), CheckNet(), EyeNet(), HeadNet(), Judge()
    for name, network in {"scan": scan, "check": check, "eyes": eye_net, "head": head_net, "judge": judge}.items():
        restore(network, name, args.work)
        if args.out is None:
            save(network, SHIPPED / f"{name}.safetensors")
    photos = [photo for photo in load_photos(args.work) if len(photo.faces) and not is_validation(photo.name)]
    inputs, out = calibration_inputs(photos[:: 1 + len(photos) // 1200]), args.out or WEIGHTS
    export(ShippedScan(scan), {"log_grey": np.zeros((64, 96), np.float32)}, out / "scan.onnx", int8=False)
    export(ShippedCheck(check), inputs["check"], out / "check.onnx", not args.floats)
    export(ShippedReader(eye_net, head_net, judge), inputs["reader"], out / "reader.onnx", not args.floats)


if __name__ == "__main__":
    main()
