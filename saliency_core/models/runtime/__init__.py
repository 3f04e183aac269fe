"""Inference backends, and tracing a network into an ONNX graph."""
