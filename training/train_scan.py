"""Train the scan, which proposes whatever may be a face."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import SCAN_FILL, SCAN_SIZE, SCAN_STRIDE, Window
from training import sampling as draw
from training.arguments import training_arguments
from training.finder_data import GROUPS, WIDEST_ROLL, FinderData, groups_of, is_frontal, rolls
from training.loop import Losses, starting_point, train
from training.networks import ScanNet
from training.pack import ACROSS, MIDDLE, SURE
from training.sampling import DEVICE, WorstGroups, framed, mirrored

WINDOW = Window(64, 64, SCAN_SIZE, 31.5 + 31.5j)
FACE_SIZES, UNJUDGED_SIZES = (6.2, 16.0), (3.5, 24.0)  # in the scan's pixels
TURNED_SHARE, FRAMED_SHARE = 0.2, 0.1


def cell_centers(window: Window) -> Tensor:
    along = torch.arange(0, window.width, SCAN_STRIDE, device=DEVICE) + (SCAN_STRIDE - 1) / 2 - window.anchor.real
    return torch.complex(*torch.meshgrid(along, along, indexing="xy")).flatten()


def scan_losses(model: ScanNet, data: FinderData, worst: WorstGroups, batch: int) -> Losses:
    half = batch // 2
    face_scene, face = data.face_views(half)
    size = draw.uniform(half, *np.log(FACE_SIZES)).exp()
    quarters = torch.randint(1, 4, (half,), device=DEVICE) * draw.chance(half, TURNED_SHARE)
    face_across = face[:, ACROSS] * torch.polar(SCAN_SIZE / size, rolls(half) + quarters * np.pi / 2)
    off_center = torch.complex(draw.uniform(half, -16, 16), draw.uniform(half, -18, 12))
    face_at = face[:, MIDDLE] - off_center * face_across / SCAN_SIZE
    views = zip((face_scene, face_at, face_across), data.random_views(half), strict=True)
    scene, at, across = (torch.cat(pair) for pair in views)
    flip = draw.chance(batch, 0.5)
    crops = data.scan_crops(scene, WINDOW, at, across, flip)

    faces, step = data.faces[scene], (across / SCAN_SIZE)[:, None]
    middles, acrosses = mirrored((faces[..., MIDDLE] - at[:, None]) / step, flip[:, None]), faces[..., ACROSS] / step
    # A frame would cut off other faces, so only a face that is alone in its view gets one.
    alone = ((middles.abs() < WINDOW.width * 0.7) & (acrosses.abs() > 0)).sum(1) == 1
    level = (face[:, ACROSS] / face_across).angle().abs() < 0.3
    share = torch.cat(
        [
            3 * FRAMED_SHARE * (alone[:half] & level & is_frontal(face)),
            FRAMED_SHARE * ~acrosses[half:].abs().bool().any(1),
        ]
    )
    frame_middles = mirrored(off_center.repeat(2), flip) + WINDOW.anchor
    crops = framed(crops, frame_middles, size.repeat(2), share, SCAN_FILL)
    maps = model(data.scan_levels[crops.long()])

    sizes, roll = acrosses.abs()[..., None], acrosses.angle().abs()[..., None]
    to_face = middles[..., None] - cell_centers(WINDOW)
    distance = to_face.abs()
    wanted = (faces[..., SURE, None].real > 0) & (sizes > FACE_SIZES[0] - 0.01) & (sizes < FACE_SIZES[1] + 0.01)
    wanted &= torch.view_as_real(middles).abs().amax(-1, True) < WINDOW.width / 2 - 6
    on_face = (sizes > UNJUDGED_SIZES[0]) & (sizes < UNJUDGED_SIZES[1]) & (distance < 7 + 0.4 * sizes)
    nearest, which = distance.masked_fill(~wanted | (roll > WIDEST_ROLL + 0.01), 1e4).min(1)
    positive, near = nearest < 5.7, nearest < 9
    shift = torch.view_as_real(to_face).gather(1, which[:, None, :, None].expand(-1, 1, -1, 2))[:, 0] / SCAN_STRIDE
    log_size = (sizes[..., 0].gather(1, which).clamp(min=1) / SCAN_SIZE).log()

    logit, turned_logit = maps.logit.flatten(1), maps.turned_logit.flatten(1)
    missed = F.softplus(-logit)[positive]
    missed = missed * worst.weights(groups_of(faces).gather(1, which)[positive], missed)
    invented = F.softplus(logit) * logit.sigmoid().detach() * ~on_face.any(1)
    misplaced = (maps.shift_xy.flatten(1, 2) - shift).abs().sum(2) + 2 * (maps.log_size.flatten(1) - log_size).abs()
    # One cell anywhere on a turned face is enough to have the picture searched turned.
    turned_cells = (wanted & (roll > WIDEST_ROLL + 0.1) & (distance < sizes)).any(1)
    best_turned = turned_logit.masked_fill(~turned_cells, -1e4).amax(1)[turned_cells.any(1)]
    not_turned = ~((roll > WIDEST_ROLL - 0.3) & (sizes > UNJUDGED_SIZES[0]) & (distance < 7 + 1.5 * sizes)).any(1)
    falsely_turned = F.softplus(turned_logit) * not_turned
    count = positive.sum() + 1
    return {
        "missed": missed.sum() / count,
        "invented": 1.6 * invented.sum() / count,
        "misplaced": 0.5 * (misplaced * near).sum() / (near.sum() + 1),
        "turned": 0.5 * (F.softplus(-best_turned).sum() + falsely_turned.sum()) / count,
    }


def main() -> None:
    args = training_arguments(__doc__, steps=11_000, batch=192, rate=0.012).parse_args()

    data, model, worst = FinderData(args.work), starting_point(ScanNet(), "scan", args), WorstGroups(GROUPS)
    checkpoint = args.work / "scan.safetensors"
    train(model, lambda: scan_losses(model, data, worst, args.batch), checkpoint, args.steps, args.rate)


if __name__ == "__main__":
    main()
