"""The training loop: seeded, resumable, and on a GPU replayed as one CUDA graph, since the networks are tiny."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from fairgaze.io.output import atomic
from training.sampling import DEVICE

ON_GPU = DEVICE.type == "cuda"
CHECKPOINTS = 10


def restore(model: nn.Module, checkpoint: Path) -> nn.Module:
    model.load_state_dict(torch.load(checkpoint, map_location=DEVICE)["model"])
    return model.to(DEVICE).eval()


def as_graph(step: Callable[[], dict[str, Tensor]]) -> Callable[[], dict[str, Tensor]]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        losses = step()

    def replay() -> dict[str, Tensor]:
        graph.replay()
        return losses

    return replay


def train(
    model: nn.Module,
    batch_losses: Callable[[], dict[str, Tensor]],
    checkpoint: Path,
    steps: int,
    peak_rate: float,
    decay: float,
) -> None:
    """Minimise the sum of the losses, going on from `checkpoint` if it exists. Leaves the model in eval mode."""
    torch.backends.cudnn.benchmark = True
    model.to(DEVICE, memory_format=torch.channels_last).train()
    for part in model.children():
        if not any(parameter.requires_grad for parameter in part.parameters()):
            part.eval()  # a frozen part keeps its batch statistics too
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), capturable=ON_GPU, fused=ON_GPU)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=DEVICE)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]
    rate = torch.zeros((), device=DEVICE)
    for group in optimizer.param_groups:
        group["lr"] = rate

    def step() -> dict[str, Tensor]:
        optimizer.zero_grad()
        losses = batch_losses()
        sum(losses.values()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()
        return {name: loss.detach() for name, loss in losses.items()}

    run = as_graph(step) if ON_GPU and done < steps else step
    started = time.monotonic()
    while done < steps:
        torch.manual_seed(done)
        for _ in range(min(math.ceil(steps / CHECKPOINTS), steps - done)):
            done += 1
            rate.fill_(peak_rate * min(done / (0.03 * steps), 1, (1 - done / steps) / 0.7 + 0.003))
            losses = run()
        with atomic(checkpoint) as scratch:
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "done": done}, scratch)
        report = " ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
        print(f"{checkpoint.stem} {done}/{steps} {time.monotonic() - started:.0f}s {report}", flush=True)
    model.eval()
