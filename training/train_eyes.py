"""Train the eye net in two rounds: a large net learns from all the labels, then the small one learns from it.

The large net takes the pupil's exact place from rendered eyes, and is only held near MediaPipe's on real ones. Its mean
over many views of each real face is finer than MediaPipe, and covers the faces that have no labels.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import EYE_WINDOW
from training import sampling as draw
from training.arguments import training_arguments
from training.eye_data import EyeData
from training.eye_labels import direction_logits
from training.eye_networks import EyeNet
from training.loop import Schedule, schedule_of, starting_point, train
from training.sampling import DEVICE, blended, degraded, mirrored
from training.teacher_points import PUPIL

BLENDED_SHARE = 0.2
TEMPERATURE = 2.0
CENTER_DISTANCE = 0.08


def eye_losses(model: EyeNet, data: EyeData, batch: int, teacher: EyeNet | None = None) -> dict[str, Tensor]:
    """Eye state and gaze follow the teacher's view of the very same crops if there is one, else the labels."""
    face = data.view(data.any_face.draw(batch), jitter=1.0)
    # A crop of the cheek teaches that no pupil shows where there is no eye.
    astray = draw.chance(2 * batch, 0.006).view(batch, 2) | draw.chance(batch, 0.012)[:, None]
    face.at = draw.on_cheeks(face.at, face.across, astray)
    crops = data.cut(face, coarsen=draw.chance(batch, 0.22) * draw.uniform(batch, 0.5, 1.7))
    # Blends of two faces keep the few labels from being learnt by heart, and look like a blink between two frames.
    blend = draw.chance(batch, BLENDED_SHARE) * draw.uniform(batch, 0.05, 0.5)
    crops = degraded(blended(crops, blend), max_blur=1.6, strength=0.85)
    seen = model(crops)

    pure = (blend == 0)[:, None]
    in_place, on_face, covered = ~astray & pure, ~astray.any(1), astray.all(1)
    wanted = mirrored((face.points - face.at[..., None]) / face.step[..., None], face.flip[..., None])
    errors = ((seen.points - torch.view_as_real(wanted)).square().sum(-1) + 0.01).sqrt()
    pupil_error, pupil_weight = errors[..., PUPIL], face.pupil_weight[:, None] * face.facing * in_place
    beyond_slack = F.relu(pupil_error - face.pupil_slack[:, None] * EYE_WINDOW.face_size)
    log_scale, shows = seen.log_error, seen.shows_logit
    visible = (1 - face.closed - face.hidden).clamp(min=0)[:, None] * face.facing * in_place
    cross_entropy = F.binary_cross_entropy_with_logits
    losses = {
        "lids": 0.6 * (errors[..., :PUPIL].mean(-1) * face.lid_weight[:, None] * in_place).mean(),
        "pupil": 2.5 * (beyond_slack * pupil_weight).mean(),
        "confidence": 0.1 * ((pupil_error.detach() / log_scale.exp() + log_scale) * (pupil_weight > 0)).mean(),
        "shows": 0.3 * cross_entropy(shows, visible, torch.maximum(face.state_weight[:, None], astray) * pure),
    }

    state, offset = seen.state_logits, seen.offset
    if teacher is not None:
        with torch.no_grad():
            taught = teacher(crops)
        readable = 1 - taught.state_logits.sigmoid().amax(1, True)
        return losses | {
            "state": 8.0 * cross_entropy(state / TEMPERATURE, (taught.state_logits / TEMPERATURE).sigmoid()),
            "offset": 16.0 * ((offset - taught.offset).abs() * (0.2 + 0.8 * readable)).mean(),
        }
    states = torch.stack([face.closed * on_face, torch.maximum(face.hidden, covered)], 1)
    states = torch.lerp(states, states.roll(1, 0), blend[:, None])
    state_weight = (face.state_weight * on_face + covered)[:, None]
    state_weight = torch.where(pure, state_weight, torch.minimum(state_weight, state_weight.roll(1, 0)))
    both = in_place.all(1, True)
    offset_weight = torch.stack([face.right_weight, face.up_weight], 1) * both
    return losses | {
        "state": 4.0 * cross_entropy(state, states, state_weight),
        "offset": 8.0 * ((offset - torch.view_as_real(face.offset)).abs() * offset_weight).mean(),
        "gaze": -0.5
        * (direction_logits(offset, CENTER_DISTANCE).log_softmax(1) * face.gaze_votes * both).sum(1).mean(),
    }


@torch.no_grad()
def relabel(teacher: EyeNet, data: EyeData, views: int) -> None:
    """Replace the real faces' targets with the teacher's mean over many views, and MediaPipe's where they agree."""
    targets = data.targets
    for index in torch.arange(data.real_count, device=DEVICE).split(2048):
        theirs = targets["points"][index]
        for count in (2, views):  # the first few centre the crops of faces that had only a detector's eyes
            seen, judgements = [], []
            for _ in range(count):
                face = data.view(index, jitter=0.5)
                judged = teacher(data.cut(face, torch.zeros(len(index), device=DEVICE)))
                local = mirrored(torch.view_as_complex(judged.points.contiguous()), face.flip[..., None])
                seen.append(face.at[..., None] + local * face.step[..., None])
                judgements.append(judged)
            targets["points"][index] = torch.stack(seen).mean(0)
        closed, hidden = torch.stack([each.state_logits for each in judgements]).sigmoid().mean(0).unbind(1)
        doubt = torch.stack(seen)[..., PUPIL].std(0).amax(1) / face.across.abs()
        visible = (1 - closed - hidden).clamp(min=0)
        ours = targets["points"][index]
        their_share = (
            0.5 * face.pupil_weight[:, None, None] * ((theirs - ours).abs() < 0.04 * face.across.abs()[:, None, None])
        )
        for name, values in {
            "points": ours + their_share * (theirs - ours),
            "lid_weight": (0.012 / doubt).clamp(max=1),
            "pupil_weight": (0.012 / doubt).clamp(max=1) * visible,
            "pupil_slack": 0.0,
            "closed": closed,
            "hidden": hidden,
            "state_weight": 1.0,
            "offset": torch.view_as_complex(torch.stack([each.offset for each in judgements]).mean(0)),
        }.items():
            targets[name][index] = values


def main() -> None:
    parser = training_arguments(__doc__, steps=48_000, batch=512, rate=0.01)
    parser.add_argument("--rendered", type=int, default=100_000)
    parser.add_argument("--teacher-steps", type=int, default=16_000)
    parser.add_argument("--views", type=int, default=16)
    args = parser.parse_args()

    torch.manual_seed(0)
    data, teacher, model = (
        EyeData(args.work, args.rendered),
        EyeNet(width=32, depth=3),
        starting_point(EyeNet(), "eyes", args),
    )
    checkpoint, schedule = args.work / "eye_teacher.safetensors", Schedule(args.teacher_steps, args.minutes, 0.02)
    train(teacher, lambda: eye_losses(teacher, data, args.batch), checkpoint, schedule)
    torch.manual_seed(0)
    relabel(teacher, data, args.views)
    refined: dict[str, Any] = {
        name: data.targets[name][: data.real_count].cpu() for name in ("points", "closed", "hidden", "offset")
    }
    np.savez(args.work / "refined.npz", names=data.names[: data.real_count], **refined)
    checkpoint = args.work / "eyes.safetensors"
    train(model, lambda: eye_losses(model, data, args.batch, teacher), checkpoint, schedule_of(args))


if __name__ == "__main__":
    main()
