"""The training loop, seeded and resumable, and the float checkpoints that it starts from and leaves.

On a GPU each step is replayed as one CUDA graph, since the networks are tiny.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fairgaze.io.output import atomic
from training.optimiser import Optimiser
from training.sampling import DEVICE

SHIPPED = Path(__file__).with_name("checkpoints")
REPORTS, STRIDE = 10, 20

Net = TypeVar("Net", bound=nn.Module)
Losses = dict[str, Tensor]


def restore(model: Net, name: str, *folders: Path) -> Net:
    """The network with the weights of the first folder that has them, else with the shipped ones."""
    paths = (folder / f"{name}.safetensors" for folder in (*folders, SHIPPED))
    model.load_state_dict(load_file(next(path for path in paths if path.exists())))
    return model.to(DEVICE, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def starting_point(model: Net, name: str, args: argparse.Namespace) -> Net:
    return model if args.from_scratch else restore(model, name)


def save(model: nn.Module, path: Path, progress: float = 0.0) -> None:
    with atomic(path) as scratch:
        weights = {name: values.contiguous() for name, values in model.state_dict().items()}
        save_file(weights, scratch, {"progress": str(progress)})


class Schedule(NamedTuple):
    """Training ends after the steps or the minutes, whichever come first, and the rate falls to match."""

    steps: int
    minutes: float
    peak_rate: float

    def rate(self, progress: float) -> float:
        return self.peak_rate * min(progress / 0.03 + 0.01, 1, (1 - progress) / 0.8 + 0.003)


def as_graph(step: Callable[[], Losses]) -> Callable[[], Losses]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        losses = step()

    def replay() -> Losses:
        graph.replay()
        return losses

    return replay


def train(model: nn.Module, batch_losses: Callable[[], Losses], checkpoint: Path, schedule: Schedule) -> None:
    """Minimise the sum of the losses, going on from `checkpoint` if it exists. Leaves the model in eval mode."""
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    progress = 0.0
    if checkpoint.exists():
        model.load_state_dict(load_file(checkpoint))
        with safe_open(checkpoint, "pt") as saved:
            progress = float(saved.metadata()["progress"])
    model.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(model)

    def step() -> Losses:
        model.zero_grad()
        losses = batch_losses()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

    torch.manual_seed(done := round(progress * schedule.steps))
    run = as_graph(step) if DEVICE.type == "cuda" and progress < 1 else step
    started, history = time.monotonic() - progress * schedule.minutes * 60, []
    while progress < 1:
        optimiser.rate.fill_(schedule.rate(progress))
        for _ in range(min(STRIDE, schedule.steps - done)):
            losses, done = run(), done + 1
        history.append(torch.stack(list(losses.values())).tolist())
        seconds, before = time.monotonic() - started, progress
        progress = min(1, max(done / schedule.steps, seconds / 60 / schedule.minutes))
        if int(progress * REPORTS) > int(before * REPORTS):
            save(model, checkpoint, progress)
            means, history = torch.tensor(history).mean(0), []
            report = " ".join(f"{name} {mean:.3f}" for name, mean in zip(losses, means, strict=True))
            print(f"{checkpoint.stem} {done} {seconds:.0f}s {report}", flush=True)
    model.eval()


def schedule_of(args: argparse.Namespace) -> Schedule:
    return Schedule(args.steps, args.minutes, args.rate)
