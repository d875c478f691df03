"""Models and statistics: arrays in, arrays out, and nothing from Django."""

import os

# ONNX Runtime reads this when it is imported. Otherwise it stores a device id and uploads usage reports.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
