"""Train the eye net in two rounds: a large net learns from all the labels, then the small one learns from it.

The large net takes the pupil's exact place from rendered eyes, and is only held near MediaPipe's on real ones. Its mean
over many views of each real face is finer than MediaPipe, and covers the faces that have no labels.
"""

from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import EYE_WINDOW
from training import sampling as draw
from training.arguments import arguments
from training.eye_samples import EyeSample, is_fit_to_redraw, real_samples, rendered_sample
from training.loop import train
from training.networks import EyeNet
from training.pack import is_validation, load_photos
from training.parallel import make_many
from training.sampling import DEVICE, Atlas, Lottery, degraded, mirrored, on_device
from training.teacher_points import INNER, OUTER, PUPIL, load_teacher_points

RENDERED_SHARE, BLENDED_SHARE = 0.36, 0.2
TEMPERATURE = 2.0
# A smooth copy of the decision rule, through which gaze labels shape the offset.
CENTER_DISTANCE, SOFTNESS, DIAGONAL_PULL = 0.08, 0.015, 0.92


class EyeData:
    def __init__(self, work: Path, rendered_count: int) -> None:
        photos = {photo.name: photo for photo in load_photos(work)}
        real = real_samples(list(photos.values()), load_teacher_points(work))
        sources = [sample for sample in real if is_fit_to_redraw(sample) and not is_validation(sample.name)]

        def redraw(seed: int) -> EyeSample:
            source = sources[seed % len(sources)]
            return rendered_sample(source, photos[source.name], seed)

        samples = real + make_many(redraw, rendered_count)
        self.real_names = [sample.name for sample in real]
        self.atlas = Atlas([sample.grey for sample in samples], levels=3)
        names = [field.name for field in fields(EyeSample) if field.name not in ("name", "grey")]
        self.targets = {
            name: on_device(np.array([getattr(sample, name) for sample in samples]) + 0.0) for name in names
        }
        weights = np.array([sample.frequency * (not is_validation(sample.name)) for sample in real])
        rendered = np.full(rendered_count, RENDERED_SHARE / rendered_count)
        self.any_face = Lottery(np.concatenate([weights / weights.sum() * (1 - RENDERED_SHARE), rendered]))
        turn = np.arange(8) * np.pi / 4
        self.directions = on_device(np.array([np.cos(turn), np.sin(turn)]) * np.tile([1, DIAGONAL_PULL], 4))
        self.is_right_eye = torch.tensor([False, True], device=DEVICE)

    def view(self, index: Tensor, jitter: float) -> SimpleNamespace:
        """The targets of some faces, with `at` and `step` for crops as far off as the face finder's may be."""
        face = SimpleNamespace(**{name: values[index] for name, values in self.targets.items()})
        count = len(index)
        centers = (face.points[..., OUTER] + face.points[..., INNER]) / 2
        slips = draw.shifts(2 * count, 0.02).view(count, 2) + draw.shifts(count, 0.025)[:, None]
        face.at = centers + face.across[:, None] * slips * draw.uniform(count, 0.3 * jitter, 1.7 * jitter)[:, None]
        face.step = (face.across * draw.turns(count, 0.08 * jitter, 4 * jitter) / EYE_WINDOW.face_size)[:, None]
        face.index, face.flip = index, self.is_right_eye.expand(count, 2)
        return face

    def cut(self, face: SimpleNamespace, coarsen: Tensor) -> Tensor:
        index, across, coarsen = (
            values.reshape(-1, 1).expand(-1, 2).flatten()
            for values in (face.index, face.step * EYE_WINDOW.face_size, coarsen)
        )
        crops = self.atlas.cut(index, EYE_WINDOW, face.at.flatten(), across, face.flip.flatten(), coarsen)
        return crops.view(-1, 2, EYE_WINDOW.height, EYE_WINDOW.width)


def eye_losses(model: EyeNet, data: EyeData, batch: int, teacher: EyeNet | None = None) -> dict[str, Tensor]:
    """Eye state and gaze follow the teacher's view of the very same crops if there is one, else the labels."""
    face = data.view(data.any_face.draw(batch), jitter=1.0)
    # A crop of the cheek teaches that no pupil shows where there is no eye.
    astray = draw.chance(2 * batch, 0.006).view(batch, 2) | draw.chance(batch, 0.012)[:, None]
    face.at = face.at + astray * face.across[:, None] * (draw.shifts(batch, 0.05)[:, None] + 0.56j)
    crops = data.cut(face, coarsen=draw.chance(batch, 0.22) * draw.uniform(batch, 0.5, 1.7))
    # Blends of two faces keep the few labels from being learnt by heart, and look like a blink between two frames.
    blend = draw.chance(batch, BLENDED_SHARE) * draw.uniform(batch, 0.05, 0.5)
    brightness = crops.mean((1, 2, 3), True) + 1
    crops = torch.lerp(crops, (crops / brightness).roll(1, 0) * brightness, blend[:, None, None, None])
    crops = degraded(crops, max_blur=1.6, strength=0.85)
    points, each_eye, judged = model(crops)

    pure = (blend == 0)[:, None]
    in_place, on_face, covered = ~astray & pure, ~astray.any(1), astray.all(1)
    wanted = mirrored((face.points - face.at[..., None]) / face.step[..., None], face.flip[..., None])
    errors = ((points - torch.view_as_real(wanted)).square().sum(-1) + 0.01).sqrt()
    pupil_error, pupil_weight = errors[..., PUPIL], face.pupil_weight[:, None] * face.facing * in_place
    beyond_slack = F.relu(pupil_error - face.pupil_slack[:, None] * EYE_WINDOW.face_size)
    log_scale, shows = each_eye.unbind(-1)
    visible = (1 - face.closed - face.hidden).clamp(min=0)[:, None] * face.facing * in_place
    cross_entropy = F.binary_cross_entropy_with_logits
    losses = {
        "lids": 0.6 * (errors[..., :PUPIL].mean(-1) * face.lid_weight[:, None] * in_place).mean(),
        "pupil": 2.5 * (beyond_slack * pupil_weight).mean(),
        "confidence": 0.1 * ((pupil_error.detach() / log_scale.exp() + log_scale) * (pupil_weight > 0)).mean(),
        "shows": 0.3 * cross_entropy(shows, visible, torch.maximum(face.state_weight[:, None], astray) * pure),
    }

    state, offset = judged[:, :2], judged[:, 2:]
    if teacher is not None:
        with torch.no_grad():
            taught = teacher(crops)[2]
        seen = 1 - taught[:, :2].sigmoid().amax(1, True)
        return losses | {
            "state": 8.0 * cross_entropy(state / TEMPERATURE, (taught[:, :2] / TEMPERATURE).sigmoid()),
            "offset": 16.0 * ((offset - taught[:, 2:]).abs() * (0.2 + 0.8 * seen)).mean(),
        }
    states = torch.stack([face.closed * on_face, torch.maximum(face.hidden, covered)], 1)
    states = torch.lerp(states, states.roll(1, 0), blend[:, None])
    state_weight = (face.state_weight * on_face + covered)[:, None]
    state_weight = torch.where(pure, state_weight, torch.minimum(state_weight, state_weight.roll(1, 0)))
    gaze_logits = F.pad((offset @ data.directions - CENTER_DISTANCE) / SOFTNESS, (1, 0))
    both = in_place.all(1, True)
    offset_weight = torch.stack([face.right_weight, face.up_weight], 1) * both
    return losses | {
        "state": 4.0 * cross_entropy(state, states, state_weight),
        "offset": 8.0 * ((offset - torch.view_as_real(face.offset)).abs() * offset_weight).mean(),
        "gaze": -0.5 * (gaze_logits.log_softmax(1) * face.gaze_votes * both).sum(1).mean(),
    }


@torch.no_grad()
def relabel(teacher: EyeNet, data: EyeData, views: int) -> None:
    """Replace the real faces' targets with the teacher's mean over many views, and MediaPipe's where they agree."""
    targets = data.targets
    for index in torch.arange(len(data.real_names), device=DEVICE).split(2048):
        theirs = targets["points"][index]
        for count in (2, views):  # the first few centre the crops of faces that had only a detector's eyes
            seen, judgements = [], []
            for _ in range(count):
                face = data.view(index, jitter=0.5)
                points, _, judged = teacher(data.cut(face, torch.zeros(len(index), device=DEVICE)))
                local = mirrored(torch.view_as_complex(points.contiguous()), face.flip[..., None])
                seen.append(face.at[..., None] + local * face.step[..., None])
                judgements.append(judged)
            targets["points"][index] = torch.stack(seen).mean(0)
        judged = torch.stack(judgements)
        closed, hidden = judged[..., :2].sigmoid().mean(0).unbind(1)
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
            "offset": torch.view_as_complex(judged[..., 2:].mean(0)),
        }.items():
            targets[name][index] = values


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rendered", type=int, default=100_000)
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--teacher-steps", type=int, default=16_000)
    parser.add_argument("--views", type=int, default=16)
    parser.add_argument("--steps", type=int, default=48_000)
    args = parser.parse_args()

    torch.manual_seed(0)
    data, teacher, model = EyeData(args.work, args.rendered), EyeNet(width=32, depth=3), EyeNet()
    checkpoint = args.work / "eye_teacher.pt"
    train(teacher, lambda: eye_losses(teacher, data, args.batch), checkpoint, args.teacher_steps, 3e-3, 0.1)
    torch.manual_seed(0)
    relabel(teacher, data, args.views)
    refined = {
        name: data.targets[name][: len(data.real_names)].cpu() for name in ("points", "closed", "hidden", "offset")
    }
    np.savez(args.work / "refined.npz", names=data.real_names, **refined)
    train(
        model,
        lambda: eye_losses(model, data, args.batch, teacher),
        args.work / "eye_student.pt",
        args.steps,
        5e-3,
        0.05,
    )


if __name__ == "__main__":
    main()
