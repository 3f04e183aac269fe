import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.validation import check_study
from tests.support.dataset_files import get_points_by_image, write_image


def write_matlab_file(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables)


def get_fixated_pixels(sample):
    return np.floor(sample.fixations.xy).tolist()


def test_salicon_is_read(tmp_path):
    root = tmp_path / "salicon/salicon"
    for split in ("train", "val", "test"):
        stem = f"COCO_{split}2014_000000000009"
        write_image(root / f"images/{split}/{stem}.jpg")
        write_image(tmp_path / f"salicon/__MACOSX/images/{split}/._{stem}.jpg")
        if split != "test":
            subjects = [([[1, 2], [700, 3]],), ([[64, 48]],), (np.empty((0, 0)),)]
            write_matlab_file(
                root / f"fixations/{split}/{stem}.mat",
                gaze=np.array(subjects, [("fixations", "O")]),
            )
    dataset = open_dataset(tmp_path / "salicon")
    (sample,) = dataset.held_out()
    assert (dataset.layout, len(dataset), sample.split, sample.sigma) == ("SALICON", 3, "val", 19)
    assert get_fixated_pixels(sample) == [[0, 1], [63, 47]]
    assert sample.fixations.subjects.tolist() == [0, 1]


def test_salicon_is_read_from_top_level_split_directories(tmp_path):
    for split in ("train", "val"):
        stem = f"COCO_{split}2014_000000000009"
        write_image(tmp_path / f"images/{stem}.jpg")
        gaze = np.array([([[3, 4]],)], [("fixations", "O")])
        write_matlab_file(tmp_path / f"{split}/{stem}.mat", gaze=gaze)
        Image.linear_gradient("L").save(tmp_path / f"{split}/{stem}.png")
    (sample,) = open_dataset(tmp_path).held_out()
    assert (get_fixated_pixels(sample), sample.map_path) == ([[2, 3]], tmp_path / f"val/{stem}.png")


def test_mit1003_is_read(tmp_path):
    write_image(tmp_path / "ALLSTIMULI/ALLSTIMULI/a.jpeg")
    fixation_map = np.zeros((48, 64), np.uint8)
    fixation_map[7, 30] = 255
    (tmp_path / "ALLFIXATIONMAPS").mkdir()
    for part in ("fixPts", "fixMap"):
        Image.fromarray(fixation_map).save(tmp_path / f"ALLFIXATIONMAPS/a_{part}.jpg")
    (sample,) = open_dataset(tmp_path)
    assert get_fixated_pixels(sample) == [[30, 7]]
    assert sample.density().argmax() == 7 * 64 + 30
    (sample,) = open_dataset(tmp_path, sigma=5)
    assert sample.density()[7, 35] == pytest.approx(np.exp(-0.5))


def test_dut_omron_is_read(tmp_path):
    write_image(tmp_path / "DUT-OMRON-image/im1.jpg")
    write_matlab_file(tmp_path / "fixations/mat/im1.mat", s=[[64, 48, 0], [3, 4, 1], [5, 6, 2]])
    (sample,) = open_dataset(tmp_path)
    assert (get_fixated_pixels(sample), sample.sigma) == ([[3, 4], [5, 6]], 16)
    (tmp_path / "fixations/mat/im1.mat").write_bytes(b"MATLAB, cut short")
    with pytest.raises(SaliencyError, match=r"im1\.mat: Not the publisher's"):
        check_study(open_dataset(tmp_path))


def test_cat2000_names_include_category(tmp_path):
    for x, category in enumerate(["Action", "Art"]):
        write_image(tmp_path / f"trainSet/Stimuli/{category}/001.jpg")
        write_image(tmp_path / f"trainSet/Stimuli/{category}/Output/001_SaliencyMap.jpg")
        fixated = np.zeros((48, 64), np.uint8)
        fixated[9, x] = 1
        write_matlab_file(tmp_path / f"trainSet/FIXATIONLOCS/{category}/001.mat", fixLocs=fixated)
    assert get_points_by_image(open_dataset(tmp_path)) == {
        "Action/001": [[0, 9]],
        "Art/001": [[1, 9]],
    }
    write_image(tmp_path / "testSet/Stimuli/Art/002.jpg")
    for withheld in (open_dataset(tmp_path).subset("test"), open_dataset(tmp_path / "testSet")):
        assert [(sample.name, sample.has_ground_truth) for sample in withheld] == [
            ("Art/002", False)
        ]


def test_real_toronto_is_read(real_data):
    dataset = open_dataset(real_data / "toronto")
    assert (len(dataset), dataset[0].frame) == (120, (681, 511))
    assert sum(len(sample.fixations.xy) for sample in dataset) == 11_199


def test_real_osie_matches_native_layout_copy(real_data):
    original, copy = (open_dataset(real_data / name) for name in ("osie-original", "osie"))
    assert [len(sample.fixations.xy) for sample in original] == [141, 140, 127]
    for first, second in zip(original, copy, strict=False):
        # The copy rounds exact halves to even.
        assert np.abs(first.fixations.xy - 0.5 - second.fixations.xy).max() < 0.51
