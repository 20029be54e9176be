"""The training loop, seeded and resumable, and the float checkpoints that it starts from and leaves."""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fairgaze.io.output import atomic
from training.optimiser import Optimiser
from training.sampling import DEVICE

SHIPPED = Path(__file__).with_name("checkpoints")
SAVES = 20

Net = TypeVar("Net", bound=nn.Module)
Losses = dict[str, Tensor]


def restore(model: Net, name: str, *folders: Path) -> Net:
    """The network with the weights of the first folder that has them, else with the shipped ones."""
    paths = (folder / f"{name}.safetensors" for folder in (*folders, SHIPPED))
    model.load_state_dict(load_file(next(path for path in paths if path.exists())))
    return model.to(DEVICE).eval()


def starting_point(model: Net, name: str, args: argparse.Namespace) -> Net:
    return model if args.from_scratch else restore(model, name)


def save(model: nn.Module, path: Path, steps_done: int = 0) -> None:
    with atomic(path) as scratch:
        weights = {name: values.contiguous() for name, values in model.state_dict().items()}
        save_file(weights, scratch, {"steps_done": str(steps_done)})


def train(model: nn.Module, batch_losses: Callable[[], Losses], checkpoint: Path, steps: int, peak_rate: float) -> None:
    """Minimise the sum of the losses, going on from `checkpoint` if it exists. Leaves the model in eval mode."""
    done = 0
    if checkpoint.exists():
        model.load_state_dict(load_file(checkpoint))
        with safe_open(checkpoint, "pt") as saved:
            done = int(saved.metadata()["steps_done"])
    model.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser, started = Optimiser(model), time.monotonic()
    while done < steps:
        torch.manual_seed(done)
        count, totals = min(math.ceil(steps / SAVES), steps - done), dict[str, Tensor]()
        for _ in range(count):
            done += 1
            model.zero_grad()
            losses = batch_losses()
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimiser.step(peak_rate * min(done / (0.03 * steps), 1, (1 - done / steps) / 0.8 + 0.003))
            totals = {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        save(model, checkpoint, done)
        report = " ".join(f"{name} {total / count:.3f}" for name, total in totals.items())
        print(f"{checkpoint.stem} {done}/{steps} {time.monotonic() - started:.0f}s {report}", flush=True)
    model.eval()
