"""Run an exported policy, and decide what may reach the motors. Needs no torch."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this when it is imported
