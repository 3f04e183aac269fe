"""Cross-validation of the motion stage on `train` and `val` clips. Use it for design choices."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import Measurements
from saliency_core import load, metrics
from saliency_core.base.video import VideoSource
from saliency_core.evaluation.clips import get_scored_frames
from saliency_core.motion import StreamPredictor
from saliency_core.training import motion

# Clips of the same scene share a fold.
_FOLDS = (
    "BasketballDrill BasketballDrillText Female Vidyo1 faces-023 Traffic",
    "RaceHorsesC RaceHorsesD Male faces-011 Vidyo3 Simo",
    "BQSquare BlowingBubbles Johnny faces-022 PeopleOnStreet faces-035",
    "BQTerrace Cactus Lee SlideShow Vidyo4 faces-053",
)


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    torch.set_num_threads(1)
    clips, fast = motion.get_training_clips(data), load("fast")
    examples = motion.prepare_clip_examples(clips, fast)
    predict = partial(fast.predict, screen_height=0)
    scores = []
    for fold in map(str.split, _FOLDS):
        weights = motion.fit_ensemble(
            [frame_arrays for name, frame_arrays in examples.items() if name not in fold]
        )
        for clip in (clip for clip in clips if clip.name in fold):
            stream, rows = StreamPredictor(weights=weights), []
            frames = VideoSource(clip.image_path).iter_frames()
            for (seconds, pixels), frame_sample in zip(
                frames, get_scored_frames(clip), strict=True
            ):
                with_motion = stream.predict(predict, pixels, seconds).prediction
                if frame_sample and frame_sample.fixations:
                    predictions = with_motion, predict(pixels)
                    rows.append(
                        [
                            metrics.nss(
                                prediction.compute_density(clip.frame), frame_sample.fixations.xy
                            )
                            for prediction in predictions
                        ]
                    )
            scores.append(np.mean(rows, axis=0))
    motion_nss, static_nss = np.transpose(scores)
    yield "fast, NSS", motion_nss.mean(), ""
    yield "fast-frame-by-frame, NSS", static_nss.mean(), ""
    yield (
        "fast's NSS over fast-frame-by-frame",
        100 * (motion_nss.mean() / static_nss.mean() - 1),
        "%",
    )
    yield (
        f"clips of {len(motion_nss)} where fast beats fast-frame-by-frame",
        (motion_nss > static_nss).sum(),
        "clips",
    )
