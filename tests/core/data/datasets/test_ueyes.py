import numpy as np

from saliency_core.base.files import write_files
from saliency_core.data import open_dataset
from tests.support.dataset_files import write_image

LOG_HEADER = "MEDIA_ID,MEDIA_NAME,FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,USER,\n"


def test_publisher_layout_is_read_in_screen_pixels(tmp_path):
    root = tmp_path / "UEyes_dataset"
    for name in ("a1.png", "b2.jpg"):
        write_image(root / "images" / name)  # 64x48 fills 1600x1200, from x = 160.
    files = {
        "image_types.csv": "Image Name;Category;Block;Train/Test\r\n"
        "a1.png;web;3,00E+01;Train\r\nb2.jpg;poster;1;Test\r\n",
        "eyetracker_logs/30_kh001_fixations.csv": LOG_HEADER
        + "0,a1.png,0.5,0.25,0.05,0.2,1,1,,\n0,a1.png,0.3,0.5,0.3,0.2,2,0,,\n",
        "eyetracker_logs/30_KH002_fixations.csv": LOG_HEADER + "0,a1.png,0.25,0.5,0.4,0.2,1,1,,\n",
    }
    write_files({root / name: text for name, text in files.items()})
    first, second = dataset = open_dataset(tmp_path)
    assert (dataset.layout, first.frame, first.sigma) == ("UEyes", (1600, 1200), 40)
    assert (first.split, first.attributes) == ("train", {"category": "web", "block": "30"})
    assert (second.split, second.fixations) == ("test", None)
    np.testing.assert_allclose(first.fixations.xy, [[320, 600], [800, 300]])
    assert first.fixations.subjects.tolist() == ["kh002", "kh001"]
    assert open_dataset(tmp_path, from_ms=101)[0].fixations.start_ms.tolist() == [400]
