"""What the judge learns from: the eye net's features of many views, worked out once and kept as bytes."""

from types import SimpleNamespace

import torch
from torch import Tensor

from training import sampling as draw
from training.eye_networks import EyeFeatures, EyeNet
from training.reader_data import ReaderData, head_views
from training.reader_networks import HeadNet
from training.sampling import DEVICE, blended, degraded, on_device

SHARES = {"real": 0.42, "posed": 0.36, "redrawn": 0.1, "covered": 0.12}
BLENDED_SHARE = 0.15  # of the real faces
BATCH = 50
_TARGETS = ("states", "state_weights", "gaze", "gaze_weight", "gaze_votes", "race")


class JudgeData:
    @torch.no_grad()
    def __init__(self, data: ReaderData, eye_net: EyeNet, head_net: HeadNet, count: int) -> None:
        any_face, is_real = data.lottery(**SHARES), on_device(data.kinds == "real")
        self.count, self.steps, self.columns = count - count % BATCH, dict[str, Tensor](), dict[str, Tensor]()
        for start in range(0, self.count, BATCH):
            face = data.view(any_face.draw(BATCH))
            shares = draw.chance(BATCH, BLENDED_SHARE * is_real[face.index]) * draw.uniform(BATCH, 0, 0.5)
            eyes = eye_net.features(degraded(blended(data.eye_crops(face), shares), max_blur=1.5, strength=0.8))
            heads = head_views(data.head_crops(face, shares < 0), face.may_be_strip)
            rows = {name: getattr(face, name) for name in _TARGETS} | {
                "fine": self._packed("fine", eyes.fine),
                "coarse": self._packed("coarse", eyes.coarse),
                "summary": eyes.summary.unflatten(0, (-1, 2)),
                "head": head_net.angles(head_net.features(heads)),
                "is_real": is_real[face.index],
                "is_pure": shares == 0,
            }
            for name, values in rows.items():
                if not start:
                    self.columns[name] = values.new_empty(self.count, *values.shape[1:])
                self.columns[name][start : start + BATCH] = values

    def draw(self, count: int) -> tuple[EyeFeatures, SimpleNamespace]:
        drawn = torch.randint(self.count, (count,), device=DEVICE)
        face = SimpleNamespace(**{name: values.index_select(0, drawn) for name, values in self.columns.items()})
        fine, coarse = ((getattr(face, name) * step).flatten(0, 1).movedim(3, 1) for name, step in self.steps.items())
        return EyeFeatures(fine, coarse, face.summary.flatten(0, 1)), face

    def _packed(self, name: str, maps: Tensor) -> Tensor:
        step = self.steps.setdefault(name, maps.max() / 255)
        return (maps / step).round().clamp(max=255).byte().movedim(1, 3).unflatten(0, (-1, 2))
