"""Frames, certificates and the serving of neural operators."""

import os

# By default onnxruntime stores a device identifier and sends usage to Microsoft. It reads this
# once, when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
