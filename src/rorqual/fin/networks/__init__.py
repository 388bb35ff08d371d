"""The detectors, defined in PyTorch. Only training imports them: detection runs their ONNX exports."""
