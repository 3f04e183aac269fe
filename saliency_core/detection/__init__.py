"""Text, face and button detectors. Boxes are rows of (left, top, right, bottom) in pixels."""
