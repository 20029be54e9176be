"""Train the face finder: first the scan, then the check, on real faces and on what the scan mistakes for faces."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fairgaze.methods.default.crops import FACE_WINDOW, SCAN_FILL, SCAN_LEVELS, SCAN_SIZE, SCAN_STRIDE, Window
from training import sampling as draw
from training.arguments import arguments
from training.loop import train
from training.networks import CheckNet, ScanNet
from training.pack import ACROSS, BOX_CENTER, BOX_SIZE, LEFT_EYE, MIDDLE, RIGHT_EYE, SURE, is_validation, load_photos
from training.parallel import make_many
from training.sampling import DEVICE, Atlas, Lottery, degraded, mirrored, on_device
from training.scenes import MAX_FACES, Composer

SCAN_WINDOW = Window(96, 96, SCAN_SIZE, 47.5 + 47.5j)
MINING_WINDOW = replace(SCAN_WINDOW, width=192, height=192, anchor=95.5 + 95.5j)
FACE_SIZES, UNJUDGED_SIZES = (6.2, 16.0), (3.5, 24.0)  # in the scan's pixels


class FinderData:
    def __init__(self, work: Path, composed_count: int) -> None:
        composer = Composer([photo for photo in load_photos(work) if not is_validation(photo.name)])
        kinds = (composer.real, composer.portraits, make_many(composer.compose, composed_count))
        scenes = [scene for kind in kinds for scene in kind]
        kind_of = np.repeat(range(3), [len(kind) for kind in kinds])
        faces = np.zeros((len(scenes), MAX_FACES, 7), np.complex64)
        for row, scene in zip(faces, scenes, strict=True):
            row[: len(scene.faces)] = scene.faces
        shapes = np.array([scene.grey.shape for scene in scenes])

        def shared_out(weights: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
            totals = np.bincount(kind_of, weights.sum(1))
            return (weights * (np.array(shares) / totals)[kind_of, None]).ravel()

        usable = (faces[..., SURE].real > 0) & (np.abs(faces[..., ACROSS]) > 8)
        self.any_face = Lottery(shared_out(usable, (0.12, 0.13, 0.75)))
        self.any_scene = Lottery(shared_out(shapes.prod(1)[:, None], (0.75, 0.07, 0.18)))
        self.atlas = Atlas([scene.grey for scene in scenes], levels=4)
        self.faces, self.extents = on_device(faces), on_device(shapes[:, ::-1].astype(float))
        self.scan_levels = on_device(SCAN_LEVELS)

    def face_views(self, count: int) -> tuple[Tensor, Tensor]:
        """Scenes and one face in each."""
        drawn = self.any_face.draw(count)
        return drawn // MAX_FACES, self.faces.flatten(0, 1)[drawn]

    def random_views(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        scene = self.any_scene.draw(count)
        at = torch.view_as_complex(self.extents[scene] * torch.rand(count, 2, device=DEVICE))
        upright = (self.faces[scene, 0, ACROSS].abs() > 0) | draw.chance(count, 0.6)
        angle = torch.where(upright, draw.normal(count, 0.15), draw.uniform(count, -3.2, 3.2))
        return scene, at, torch.polar(SCAN_SIZE * draw.uniform(count, -0.4, 1.6).exp(), angle)

    def scan_input(self, scene: Tensor, window: Window, at: Tensor, across: Tensor, flip: Tensor) -> Tensor:
        sharper = draw.uniform(len(scene), -0.8, 0.2)
        crops = self.atlas.cut(scene, window, at, across, flip, sharper, SCAN_FILL)
        return self.scan_levels[degraded(crops, max_blur=0.75, strength=0.75).long()]


def cell_centers(window: Window) -> Tensor:
    along = torch.arange(0, window.width, SCAN_STRIDE, device=DEVICE) + (SCAN_STRIDE - 1) / 2 - window.anchor.real
    return torch.complex(*torch.meshgrid(along, along, indexing="xy")).flatten()


def rolls(count: int) -> Tensor:
    return torch.where(draw.chance(count, 0.3), draw.uniform(count, -0.7, 0.7), draw.normal(count, 0.12))


def scan_losses(model: ScanNet, data: FinderData, batch: int) -> dict[str, Tensor]:
    half = batch // 2
    face_scene, face = data.face_views(half)
    size = draw.uniform(half, *np.log(FACE_SIZES)).exp()
    face_across = face[:, ACROSS] * torch.polar(SCAN_SIZE / size, rolls(half))
    face_at = face[:, MIDDLE] + face_across * torch.complex(draw.uniform(half, -3, 3), draw.uniform(half, -3, 3))
    views = zip((face_scene, face_at, face_across), data.random_views(half), strict=True)
    scene, at, across = (torch.cat(pair) for pair in views)
    flip = draw.chance(batch, 0.5)
    out = model(data.scan_input(scene, SCAN_WINDOW, at, across, flip)).flatten(2)

    faces, step = data.faces[scene], (across / SCAN_SIZE)[:, None]
    middles = mirrored((faces[..., MIDDLE] - at[:, None]) / step, flip[:, None])
    sizes = (faces[..., ACROSS] / step).abs()[..., None]
    to_face = middles[..., None] - cell_centers(SCAN_WINDOW)
    distance = to_face.abs()
    wanted = (faces[..., SURE, None].real > 0) & (sizes > FACE_SIZES[0] - 0.01) & (sizes < FACE_SIZES[1] + 0.01)
    unjudged = ((sizes > UNJUDGED_SIZES[0]) & (sizes < UNJUDGED_SIZES[1]) & (distance < 7 + 0.4 * sizes)).any(1)
    nearest, which = distance.masked_fill(~wanted, 1e4).min(1)
    positive, near = nearest < 5.7, nearest < 9
    shift = torch.view_as_real(to_face).gather(1, which[:, None, :, None].expand(-1, 1, -1, 2))[:, 0] / SCAN_STRIDE
    log_size = (sizes[..., 0].gather(1, which).clamp(min=1) / SCAN_SIZE).log()

    logit = out[:, 0]
    missed = F.softplus(-logit) * positive
    invented = F.softplus(logit) * logit.sigmoid().detach() * ~unjudged
    misplaced = (out[:, 1:3].transpose(1, 2) - shift).abs().sum(2) + 2 * (out[:, 3] - log_size).abs()
    count = positive.sum() + 1
    return {
        "missed": missed.sum() / count,
        "invented": invented.sum() / count,
        "misplaced": 0.5 * (misplaced * near).sum() / (near.sum() + 1),
    }


@torch.no_grad()
def mine(model: ScanNet, data: FinderData, rounds: int, batch: int) -> tuple[Tensor, Tensor, Tensor]:
    """Scene, middle and across of the scan's peaks that are no face."""
    found = []
    for _ in range(rounds):
        scene, at, across = data.random_views(batch)
        flip = draw.chance(batch, 0.5)
        out = model(data.scan_input(scene, MINING_WINDOW, at, across, flip))
        peaks = (out[:, :1] == F.max_pool2d(out[:, :1], 3, 1, 1)) & (out[:, :1] > -2.2)
        view, cell = peaks.flatten(1).nonzero(as_tuple=True)
        out, scene, across = out.flatten(2)[view, :, cell], scene[view], across[view]
        local = cell_centers(MINING_WINDOW)[cell] + torch.complex(out[:, 1], out[:, 2]) * SCAN_STRIDE
        at, across = at[view] + mirrored(local, flip[view]) * across / SCAN_SIZE, across * out[:, 3].exp()
        sizes = data.faces[scene, :, ACROSS].abs()
        alike = (sizes / across.abs()[:, None]).log().abs() < 0.8
        false = ~(alike & ((data.faces[scene, :, MIDDLE] - at[:, None]).abs() < 0.9 * sizes)).any(1)
        found.append((scene[false], at[false], across[false]))
    scene, at, across = (torch.cat(column) for column in zip(*found, strict=True))
    print(f"mined {len(scene)} false faces in {rounds * batch} views", flush=True)
    return scene, at, across


def check_losses(model: CheckNet, data: FinderData, false: tuple[Tensor, ...], batch: int) -> dict[str, Tensor]:
    true_count = batch // 3
    false_count = batch - true_count
    true_scene, face = data.face_views(true_count)
    true_across = face[:, ACROSS] * torch.polar(draw.normal(true_count, 0.13).exp(), rolls(true_count))
    true_at = face[:, MIDDLE] + true_across * draw.shifts(true_count, 0.15) * draw.uniform(true_count, 0.3, 1.5)
    drawn = torch.randint(len(false[0]), (false_count,), device=DEVICE)
    false_scene, false_at, false_across = (column[drawn] for column in false)
    scene = torch.cat([true_scene, false_scene])
    at = torch.cat([true_at, false_at + false_across * draw.shifts(false_count, 0.08)])
    across = torch.cat([true_across, false_across * draw.turns(false_count, 0.08, 6)])
    flip = draw.chance(batch, 0.5)
    crops = data.atlas.cut(scene, FACE_WINDOW, at, across, flip, draw.uniform(batch, -0.5, 0.15))
    out = model(degraded(crops, max_blur=0.85, strength=0.85))

    flip = flip[:true_count]
    left, right, center = (
        mirrored((face[:, point] - true_at) / true_across, flip) for point in (LEFT_EYE, RIGHT_EYE, BOX_CENTER)
    )
    turned = face[:, ACROSS] / true_across
    geometry = torch.stack(
        [
            torch.complex(turned.real, torch.where(flip, -turned.imag, turned.imag)),
            torch.where(flip, right, left),
            torch.where(flip, left, right),
            center,
            face[:, BOX_SIZE] / true_across.abs(),
        ],
        1,
    )
    errors = (out[:true_count, 1:] - torch.view_as_real(geometry).flatten(1)).abs()
    return {
        "missed": F.softplus(-out[:true_count, 0]).mean(),
        "invented": 3 * F.softplus(out[true_count:, 0]).mean(),
        "eyes": 4 * errors[:, :6].mean(),
        "box": 0.5 * errors[:, 6:].mean(),
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--scenes", type=int, default=20_000)
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--scan-steps", type=int, default=28_000)
    parser.add_argument("--mining-rounds", type=int, default=900)
    parser.add_argument("--check-steps", type=int, default=24_000)
    args = parser.parse_args()

    torch.manual_seed(0)
    data, scan, check = FinderData(args.work, args.scenes), ScanNet(), CheckNet()
    train(scan, lambda: scan_losses(scan, data, args.batch), args.work / "scan.pt", args.scan_steps, 1e-2, 0.02)
    torch.manual_seed(0)
    false = mine(scan, data, args.mining_rounds, args.batch)
    batch = 4 * args.batch
    train(check, lambda: check_losses(check, data, false, batch), args.work / "check.pt", args.check_steps, 5e-3, 0.08)


if __name__ == "__main__":
    main()
