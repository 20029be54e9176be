import os

# Quantising imports ONNX Runtime, which otherwise reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
