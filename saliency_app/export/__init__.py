"""Files for other programs: standalone ONNX graphs and benchmark submissions."""
