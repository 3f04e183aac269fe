import numpy as np
import pytest
import torch

from saliency_core.base.images import read_image, resize_array
from saliency_core.training.data.teacher import LiveTeacher
from tests.support.paths import EXAMPLES
from tests.support.training import CPU


def test_live_teacher_batch_labels_match_single_predictions(fast):
    images = [read_image(EXAMPLES / name) for name in ("coffee.jpg", "astronaut.jpg")]
    size = fast.config.preprocessing.get_input_size((4, 3))
    pixels = np.stack([resize_array(image, size) for image in images])
    expected = np.stack([fast.predict_raw(image) for image in pixels])
    teacher = LiveTeacher("fast", fast.config.preprocessing, CPU)
    priorities, hints = teacher.label_batch(torch.from_numpy(pixels), expected.shape[1:], None)
    assert priorities.numpy() == pytest.approx(expected, abs=0.01)
    assert not hints.numel()
