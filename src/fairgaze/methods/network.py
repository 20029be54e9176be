import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fairgaze.core.errors import InputError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BATCH = 32


def load_network(path: Path) -> "InferenceSession":
    """A network that runs on the calling thread: pictures, not layers, are what gets spread over cores."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import; ONNX Runtime otherwise reports to its maker
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except (
        errors.Fail,
        errors.InvalidArgument,
        errors.InvalidGraph,
        errors.InvalidProtobuf,
        errors.NoSuchFile,
    ) as error:
        raise InputError(f"{path}: this model file is missing or damaged; install or download it again") from error


def run_in_batches(network: "InferenceSession", outputs: list[str], inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The named outputs for any number of rows, a few at a time so that they stay in the processor's cache."""
    count = len(next(iter(inputs.values())))
    if count == 0:
        shapes = {output.name: output.shape[1:] for output in network.get_outputs()}
        return [np.empty((0, *shapes[name]), np.float32) for name in outputs]
    if count <= BATCH:
        return network.run(outputs, inputs)
    parts = [
        network.run(outputs, {name: rows[start : start + BATCH] for name, rows in inputs.items()})
        for start in range(0, count, BATCH)
    ]
    return [np.concatenate(part) for part in zip(*parts, strict=True)]
