import numpy as np

from saliency_core.data import open_dataset
from tests.support.clips import (
    UNIFORM_MODEL,
    write_video_study,
)
from tests.support.motion_scenes import compute_share, draw_moving_left_ball, predict_frames


def test_training_learns_to_follow_fixated_object(tmp_path, monkeypatch):
    from saliency_core.training import motion

    for name, value in {"CACHE": tmp_path / "cache", "_STEPS": 120, "_MEMBERS": 1}.items():
        monkeypatch.setattr(motion, name, value)
    clips = open_dataset(write_video_study(tmp_path / "study", ["only"])).samples
    weights = motion.fit_ensemble(list(motion.prepare_clip_examples(clips, UNIFORM_MODEL).values()))
    last = predict_frames(draw_moving_left_ball, predict=UNIFORM_MODEL.predict, weights=weights)[-1]
    assert compute_share(last, np.s_[60:120, 50:110]) > 0.6  # A sixteenth of the frame.
