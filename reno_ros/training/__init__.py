"""The CNO, its trainer and its ONNX export. The only place that imports torch."""
