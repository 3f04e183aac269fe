import cv2
import numpy as np
import onnx
import pytest
from rapidocr import RapidOCR

from saliency_core.detection.text import detect_text_lines, find_model_path, recognise_text
from saliency_core.models.runtime.onnx_runtime import flush_denormals


@pytest.fixture(scope="module")
def reference_ocr():
    return RapidOCR(
        params={
            "Det.model_path": str(find_model_path("det")),
            "Rec.model_path": str(find_model_path("rec")),
            "Det.limit_side_len": 32,
            "Global.use_cls": False,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
        }
    )


def draw_lines(angle):
    image = np.full((160, 320, 3), (250, 240, 200), np.uint8)
    for text, origin in (
        ("Coffee 100", (150, 50)),
        ("Sale", (2, 54)),
        ("Add to basket", (40, 120)),
    ):
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.9, (160, 0, 30), 2)
    rotation = cv2.getRotationMatrix2D((160, 80), angle, 1)
    return cv2.warpAffine(image, rotation, (320, 160), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("angle", [0, 7])
def test_boxes_order_and_text_match_rapidocr(reference_ocr, angle):
    image = draw_lines(angle)
    corners = reference_ocr(image[..., ::-1].copy(), use_det=True, use_rec=False).boxes
    boxes = detect_text_lines(image, 320)
    assert len(boxes) == 3
    np.testing.assert_array_equal(boxes, np.hstack([corners.min(axis=1), corners.max(axis=1)]))
    for left, top, right, bottom in boxes.astype(int):
        line = image[top:bottom, left:right]
        expected = reference_ocr(line[..., ::-1].copy(), use_det=False, use_rec=True)
        assert recognise_text(line) == expected.txts[0].strip()


def test_blank_image_has_no_text():
    image = np.full((64, 64, 3), 255, np.uint8)
    assert detect_text_lines(image, 64).shape == (0, 4)
    assert recognise_text(image) == ""


def test_flush_denormals_keeps_normal_weights(tmp_path):
    weights = onnx.numpy_helper.from_array(np.float32([1e-40, -1e-40, -1e-30, 2]))
    graph = onnx.helper.make_graph([], "graph", [], [], [weights])
    onnx.save(onnx.helper.make_model(graph), tmp_path / "model.onnx")
    (flushed,) = onnx.load_from_string(flush_denormals(tmp_path / "model.onnx")).graph.initializer
    np.testing.assert_array_equal(
        onnx.numpy_helper.to_array(flushed), np.float32([0, 0, -1e-30, 2])
    )
