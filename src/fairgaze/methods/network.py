import os
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import; ONNX Runtime otherwise reports to its maker

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, InvalidProtobuf, NoSuchFile

from fairgaze.core.errors import InputError


def load_network(path: Path) -> onnxruntime.InferenceSession:
    """A network that runs on the calling thread: pictures, not layers, are what gets spread over cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except (Fail, InvalidArgument, InvalidGraph, InvalidProtobuf, NoSuchFile) as error:
        raise InputError(f"{path}: this model file is missing or damaged; install or download it again") from error
