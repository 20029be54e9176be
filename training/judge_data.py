"""The eye net's features with what the judge should make of them."""

from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from fairgaze.methods.angles import sight_from_pupils
from fairgaze.methods.default.method import Default
from training.angle_labels import gaze_labels, load_angles
from training.eye_labels import load_eye_labels
from training.pack import RACE, is_validation, load_photos
from training.sampling import DEVICE, on_device
from training.teacher_points import INNER, OUTER, PUPIL

FIRST_OPINION_WEIGHT = 0.15  # for faces whose state nobody labelled
AT_CAMERA_WEIGHT, ONE_PASS_WEIGHT = 0.5, 0.15
CENTER_DISTANCE = Default.defaults.center_distance


def pupil_offsets(summary: Tensor) -> np.ndarray:
    """Of the eye net's own pupils from its corners' midpoints, right + i·up in eye widths."""
    shape = torch.view_as_complex(summary[..., -14:].float().reshape(-1, 2, 7, 2).contiguous()).cpu().numpy()
    left, right = shape[..., PUPIL].T
    return (left.conj() - right) / np.abs(shape[..., OUTER] - shape[..., INNER]).sum(1)


class JudgeData:
    """`views` has a row for each view, and the other arrays one for each sample, whose plain views come first."""

    def __init__(self, work: Path) -> None:
        path = work / "eye_views.safetensors"
        self.views = views = load_file(path, str(DEVICE))
        with safe_open(path, "pt") as saved:
            self.names, self.real_count = (
                np.array(saved.metadata()["names"].split("\n")),
                int(saved.metadata()["real_count"]),
            )
        count, real = len(self.names), slice(self.real_count)
        self.held_out = np.array([is_validation(name) for name in self.names])
        races = {photo.name: int(photo.faces[0, RACE].real) for photo in load_photos(work) if len(photo.faces)}
        self.races = on_device(np.array([races[name] for name in self.names]))
        row_of = {name: row for row, name in enumerate(self.names[real])}
        source = np.array([row_of[name] for name in self.names])  # the real face that each sample was made from
        is_rendered = views["is_rendered"].bool().cpu().numpy()

        angles = load_angles(work).reindex(self.names)
        head, intel = angles["head"].to_numpy(), angles["intel_gaze"].to_numpy()
        is_known = np.isfinite(head)
        head, intel, offsets = np.nan_to_num(head), np.nan_to_num(intel), pupil_offsets(views["summary"][:count])

        states, first = torch.stack([views["closed"], views["hidden"]], 1), views["first_state"][source]
        is_labelled = (views["state_weight"] > 0.2 + 1e-6) | views["is_rendered"].bool()
        closed, hidden = torch.where(
            is_labelled[:, None], states, first * (views["state_weight"] == 0)[:, None]
        ).unbind(1)
        both_eyes = torch.stack([(1 - closed - hidden).clamp(min=0), closed, hidden], 1)[:, None].expand(-1, 2, -1)
        is_far = on_device(np.column_stack([head.real < 0, head.real > 0]))
        unseen = (views["covered"] > 0) | ((views["facing"] == 0) & is_far)
        self.states = with_hidden(both_eyes, unseen)
        guessed = FIRST_OPINION_WEIGHT * (views["state_weight"] == 0) * ~views["is_rendered"].bool()
        self.state_weights = torch.maximum((views["state_weight"] + guessed)[:, None], views["covered"] * 0.5)

        is_open = both_eyes[:, 0, 0].cpu().numpy()
        frontal = (np.abs(head) < 12) & (is_open > 0.9) & (np.arange(count) < self.real_count)
        gaze, at_camera = gaze_labels(head, intel, offsets[source] - 1j * np.median(offsets[frontal].imag))
        is_official = np.char.startswith(self.names, "congress")  # they all pose for the camera
        drawn = sight_from_pupils(torch.view_as_complex(views["offset"]).cpu().numpy(), head)
        self.gazes = on_device(np.where(is_rendered, drawn, gaze * ~is_official))
        self.at_camera = np.where(is_rendered, 0, np.maximum(at_camera, is_official))
        self.gaze_weights = on_device(is_known * is_open * (1 - (1 - AT_CAMERA_WEIGHT) * self.at_camera))
        passes = load_eye_labels().groupby("image").size().reindex(self.names).to_numpy()
        self.votes = views["gaze_votes"].square() * on_device(np.where(passes > 1, 1, ONE_PASS_WEIGHT))[:, None]
        self.heads, self.knows_head = on_device(head), on_device(is_known)


def with_hidden(states: Tensor, unseen: Tensor) -> Tensor:
    """(face, eye, state) chances, with `hidden` certain for the unseen eyes."""
    return torch.where(unseen[..., None], torch.tensor([0.0, 0, 1], device=DEVICE), states)
