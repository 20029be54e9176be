"""Pose, redraw and cover the training faces, for the head net and the judge to learn from."""

import pickle
from pathlib import Path

import numpy as np

from fairgaze.io.output import atomic
from training.angle_labels import load_angles
from training.arguments import arguments
from training.eye_labels import load_each_eye_labels
from training.eye_samples import is_fit_to_redraw, real_samples
from training.pack import RACE, load_photos
from training.parallel import make_many
from training.reader_samples import (
    ReaderSample,
    covered_sample,
    is_fit_to_pose,
    posed_sample,
    real_sample,
    redrawn_sample,
)
from training.teacher_points import load_teacher_points

# How many samples of each kind are made, against the posed ones.
REDRAWN_SHARE, COVERED_SHARE = 0.3, 0.5


def make_samples(work: Path, posed_count: int) -> dict[str, list[ReaderSample]]:
    """By kind. Those made from held-out pictures are among them."""
    photos = {photo.name: photo for photo in load_photos(work)}
    outlined = real_samples(list(photos.values()), load_teacher_points(work))
    angles, each_eye = dict(load_angles(work).iterrows()), load_each_eye_labels()
    real = [
        real_sample(each, int(photos[each.name].faces[0, RACE].real), angles.get(each.name), each_eye.get(each.name))
        for each in outlined
    ]
    rng, depths = np.random.default_rng(0), np.load(work / "head_shapes.npy").astype(np.float32)

    def chosen(weights: list[float], share: float) -> np.ndarray:
        return rng.choice(len(weights), round(share * posed_count), p=np.array(weights) / sum(weights))

    to_pose = chosen([is_fit_to_pose(each) * (0.6 + each.at_camera) for each in real], 1)
    posed = make_many(lambda seed: posed_sample(real[to_pose[seed]], depths, seed), len(to_pose))
    to_redraw = chosen([is_fit_to_redraw(each) for each in outlined], REDRAWN_SHARE)

    def redraw(seed: int) -> ReaderSample:
        source = to_redraw[seed]
        return redrawn_sample(real[source], outlined[source], photos[real[source].name], seed)

    bare, textures = real + posed[: len(real)], [photo for photo in photos.values() if not len(photo.faces)]
    to_cover = chosen([each.state_weights.min() > 0 and each.states[:, 2].max() == 0 for each in bare], COVERED_SHARE)

    def cover(seed: int) -> ReaderSample:
        return covered_sample(bare[to_cover[seed]], textures[seed % len(textures)].decode(), seed)

    redrawn, covered = make_many(redraw, len(to_redraw)), make_many(cover, len(to_cover))
    return {"real": real, "posed": posed, "redrawn": redrawn, "covered": covered}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--posed", type=int, default=54_000, help="faces to pose; other kinds are made in proportion")
    args = parser.parse_args()

    with atomic(args.work / "samples.pickle") as scratch:
        scratch.write_bytes(pickle.dumps(make_samples(args.work, args.posed)))


if __name__ == "__main__":
    main()
