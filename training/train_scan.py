"""Train the scan, which proposes whatever may be a face."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import FACE_CENTER, SCAN_FILL, SCAN_SIZE, SCAN_STRIDE, Window
from training import sampling as draw
from training.arguments import training_arguments
from training.finder_data import GROUPS, WIDEST_ROLL, FinderData, groups_of, is_frontal, rolls
from training.loop import Losses, schedule_of, starting_point, train
from training.networks import ScanNet
from training.pack import ACROSS, MIDDLE, SURE
from training.sampling import DEVICE, WorstGroups, framed, mirrored

WINDOW = Window(64, 64, SCAN_SIZE, 31.5 + 31.5j)
# In the scan's pixels: the faces to find, and those that count neither way.
FACE_SIZES, UNJUDGED_SIZES = (7.0, 16.0), (4.5, 24.0)
FINER_SIZES, UNJUDGED_FINER_SIZES = (3.8, 7.4), (1.5, 12.0)
FACE_SHARE = 0.7  # of the views; the rest are of any place
FINER_SHARE, TURNED_SHARE, ANY_ROLL_SHARE, FRAMED_SHARE = 0.2, 0.22, 0.2, 0.1
FACES_IN_VIEW = 10


def cell_centers(window: Window) -> Tensor:
    along = torch.arange(0, window.width, SCAN_STRIDE, device=DEVICE) + (SCAN_STRIDE - 1) / 2 - window.anchor.real
    return torch.complex(*torch.meshgrid(along, along, indexing="xy")).flatten()


def scan_views(data: FinderData, batch: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Crops, most of them of a face; the faces nearest to each; and each face's centre and across in its crop."""
    count = round(batch * FACE_SHARE)
    face_scene, face = data.face_views(count)
    finer, plain = (draw.uniform(count, *np.log(sizes)) for sizes in (FINER_SIZES, FACE_SIZES))
    size = torch.where(draw.chance(count, FINER_SHARE), finer, plain).exp()
    quarters = torch.randint(1, 4, (count,), device=DEVICE) * draw.chance(count, TURNED_SHARE)
    roll = torch.where(
        draw.chance(count, ANY_ROLL_SHARE), draw.uniform(count, -np.pi, np.pi), rolls(count) + quarters * np.pi / 2
    )
    face_across = face[:, ACROSS] * torch.polar(SCAN_SIZE / size, roll)
    off_center = torch.complex(draw.uniform(batch, -16, 16), draw.uniform(batch, -18, 14))
    face_at = face[:, MIDDLE] - off_center[:count] * face_across / SCAN_SIZE
    views = zip((face_scene, face_at, face_across), data.random_views(batch - count), strict=True)
    scene, at, across = (torch.cat(pair) for pair in views)
    flip = draw.chance(batch, 0.5)
    crops = data.scan_crops(scene, WINDOW, at, across, flip)

    faces, step = data.faces[scene], (across / SCAN_SIZE)[:, None]
    far = (faces[..., MIDDLE] - at[:, None]).abs() + 1e6 * (faces[..., ACROSS] == 0)
    faces = data.faces[scene[:, None], far.topk(FACES_IN_VIEW, largest=False).indices]
    centers, acrosses = faces[..., MIDDLE] + FACE_CENTER * faces[..., ACROSS], faces[..., ACROSS] / step
    centers = mirrored((centers - at[:, None]) / step, flip[:, None])
    # A frame would cut off other faces, so only a face that is alone in its view gets one.
    in_view = ((centers.abs() < WINDOW.width * 0.7) & (acrosses.abs() > 0)).sum(1)
    alone = (in_view[:count] == 1) & ((face[:, ACROSS] / face_across).angle().abs() < 0.4)
    tight = FRAMED_SHARE * torch.cat([3 * alone, 2 * (in_view[count:] == 0)])
    strip = tight * F.pad(is_frontal(face), (0, batch - count), value=True)
    frame_middles = mirrored(off_center, flip) + WINDOW.anchor
    crops = framed(crops, frame_middles, torch.cat([size, size[: batch - count]]), strip, tight, SCAN_FILL)
    return crops, faces, centers, torch.where(flip[:, None], acrosses.conj(), acrosses)


def scan_losses(model: ScanNet, data: FinderData, worst: WorstGroups, batch: int) -> Losses:
    crops, faces, centers, acrosses = scan_views(data, batch)
    maps = model(data.scan_levels[crops.long()])

    # These are (view, face, cell).
    sizes, to_face = acrosses.abs()[..., None], torch.view_as_real(centers[..., None] - cell_centers(WINDOW))
    distance = torch.hypot(*to_face.unbind(3))
    is_inside = torch.view_as_real(centers).abs().amax(-1, True) < WINDOW.width / 2 - 6
    known = (faces[..., SURE, None].real > 0) & is_inside

    def sized(limits: tuple[float, float]) -> Tensor:
        return (sizes > limits[0] - 0.01) & (sizes < limits[1] + 0.01)

    # These are (view, cell), and some have an axis for the quarter turns.
    nearest, which = distance.masked_fill(~(known & sized(FACE_SIZES)), 1e4).min(1)
    near = nearest < 9
    shift = to_face.gather(1, which[:, None, :, None].expand(-1, 1, -1, 2))[:, 0] / SCAN_STRIDE
    log_size = (sizes[..., 0].gather(1, which).clamp(min=1) / SCAN_SIZE).log()
    quarter_turns = torch.arange(4, device=DEVICE) * np.pi / 2
    off_quarter = ((acrosses.angle().gather(1, which)[..., None] - quarter_turns + np.pi) % (2 * np.pi) - np.pi).abs()
    on_face = (sized(UNJUDGED_SIZES) & (distance < 7 + 0.4 * sizes)).any(1)

    logits = maps.logits.flatten(1, 2)
    fitting = logits.masked_fill(off_quarter > WIDEST_ROLL, -30).logsumexp(2)
    invented = F.softplus(logits) * (logits.detach() + 1).sigmoid() * ~on_face[..., None]
    misplaced = (maps.shift_xy.flatten(1, 2) - shift).abs().sum(2) + 2 * (maps.log_size.flatten(1) - log_size).abs()

    def missed(cell_logits: Tensor, limits: tuple[float, float]) -> tuple[Tensor, Tensor]:
        """For each face of such a size, and which those are. Any one cell near a face is enough to find it."""
        counts = (known & sized(limits))[..., 0].float()
        return F.softplus(-cell_logits[:, None].masked_fill(distance > 7, -30).amax(2)) * counts, counts

    (lost, is_face), finer = missed(fitting, FACE_SIZES), maps.finer_logit.flatten(1)
    lost = lost.flatten() * worst.weights(groups_of(faces).flatten(), lost.flatten(), is_face.flatten())
    lost_small, is_small = missed(finer, FINER_SIZES)
    needless = F.softplus(finer) * ~(sized(UNJUDGED_FINER_SIZES) & (distance < 11)).any(1)
    return {
        "missed": lost.sum() / (is_face.sum() + 1),
        "invented": invented.sum() / (is_face.sum() + 1),
        "turned": 0.5 * ((logits.logsumexp(2) - fitting) * (nearest < 7)).sum() / ((nearest < 7).sum() + 1),
        "misplaced": 0.6 * (misplaced * near).sum() / (near.sum() + 1),
        "finer": 0.3 * (lost_small.sum() + 0.3 * needless.sum()) / (is_small.sum() + 1),
    }


def main() -> None:
    args = training_arguments(__doc__, steps=12_000, batch=160, rate=0.008).parse_args()

    data, model, worst = FinderData(args.work), starting_point(ScanNet(), "scan", args), WorstGroups(GROUPS)
    checkpoint = args.work / "scan.safetensors"
    train(model, lambda: scan_losses(model, data, worst, args.batch), checkpoint, schedule_of(args))


if __name__ == "__main__":
    main()
