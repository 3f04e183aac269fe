"""Video saliency: a small learned stage that adds motion to any image model's maps."""

from saliency_core.motion.stream import (
    FramePrediction,
    ImagePredictor,
    StreamPredictor,
    frame_predictor,
    predict_video,
)

__all__ = [
    "FramePrediction",
    "ImagePredictor",
    "StreamPredictor",
    "frame_predictor",
    "predict_video",
]
