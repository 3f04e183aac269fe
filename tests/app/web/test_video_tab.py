"""The Video and Webcam tabs, which share a browser page."""

import io
import re
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from saliency_app.web.webcam_tab import draw_transparent_view
from saliency_core import render
from saliency_core.base.images import encode_image
from saliency_core.motion import predict_video
from tests.support.gaze_predictions import LEFT, make_peaked_prediction
from tests.support.media import write_video
from tests.support.page_actions import (
    allow_camera,
    click_button,
    download_file,
    draw_region,
    fill_header,
    load_regions,
    locate_alert,
    open_tab,
    parse_csv,
    upload_files,
)


def test_webcam_streams_until_stop_or_tab_change(phone):
    open_tab(phone, "Webcam")
    count_active_cameras, sent_frames = allow_camera(phone), []
    phone.locator("#camera").get_by_text("Click to Access Webcam").click()
    phone.wait_for_function("document.querySelector('#camera video').videoWidth > 0")
    phone.on(
        "request",
        lambda request: "data:image" in (request.post_data or "") and sent_frames.append(1),
    )
    live_view = phone.get_by_role("img", name="Live heatmap")
    live_video = phone.locator(".live-view video")
    for stop in (
        phone.locator("#camera").get_by_text("Stop").click,
        lambda: open_tab(phone, "About"),
        phone.locator("#camera").get_by_text("Stop").click,
    ):
        open_tab(phone, "Webcam")
        phone.locator("#camera").get_by_text("Record").click()
        for _ in range(3):
            phone.wait_for_function(
                "([canvas, previous]) => canvas.toDataURL() !== previous",
                arg=[live_view.element_handle(), live_view.evaluate("view => view.toDataURL()")],
            )
        expect(live_video).to_have_js_property("videoWidth", 640)
        expect(live_video).to_have_js_property("paused", False)
        assert live_view.bounding_box() == live_video.bounding_box()
        expect(live_view).to_be_in_viewport(ratio=1)
        assert count_active_cameras() == 1 and sent_frames
        stop()
        phone.wait_for_function("streams.every((stream) => !stream.active)")
        phone.wait_for_timeout(500)  # Wait for frames in flight.
        sent_frames.clear()
        phone.wait_for_timeout(1000)
        assert not sent_frames


@pytest.mark.parametrize("view", render.VIEWS)
def test_webcam_overlay_composites_to_the_view(view):
    prediction, style = make_peaked_prediction(LEFT), render.DEFAULT_STYLE
    overlay = draw_transparent_view(prediction, view, style)
    overlay = np.asarray(Image.open(io.BytesIO(encode_image(overlay, ".png"))))
    image = np.random.default_rng(0).integers(0, 256, (*overlay.shape[:2], 3), np.uint8)
    alpha = overlay[..., 3:] / 255
    expected = np.atleast_3d(render.VIEWS[view](replace(prediction, image=image), style))
    assert np.abs(image * (1 - alpha) + overlay[..., :3] * alpha - expected).max() < 5  # Rounding.


def test_missing_or_busy_camera_shows_a_notice(laptop):
    def set_camera_error(name):
        laptop.evaluate(
            """name => { MediaDevices.prototype.getUserMedia =
                 () => Promise.reject(new DOMException("", name)); }""",
            name,
        )

    set_camera_error("NotReadableError")
    click_button(laptop, "Camera")
    expect(locate_alert(laptop)).to_contain_text("camera is busy")
    set_camera_error("NotFoundError")
    open_tab(laptop, "Webcam")
    laptop.locator("#camera").get_by_text("Click to Access Webcam").click()
    expect(locate_alert(laptop)).to_contain_text("No camera was found")


def test_portrait_video_fits_the_viewport_and_survives_a_rejected_upload(laptop, tmp_path):
    open_tab(laptop, "Video")
    upload_files(laptop, "video", write_video(tmp_path / "clip.mp4", size=(640, 360), rotation=90))
    video = laptop.locator("#video-result video")
    expect(video).to_have_js_property("videoHeight", 640)
    expect(video).to_be_in_viewport(ratio=1)
    play = laptop.get_by_role("button", name="Play")
    expect(play).to_be_in_viewport(ratio=1)
    play.click()
    expect(video).to_have_js_property("ended", True)
    assert download_file(laptop, "Download video")[0] == "clip.overlay.mp4"
    upload_files(
        laptop, "video", {"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"hello"}
    )
    expect(locate_alert(laptop)).to_contain_text("notes.mp4: ")
    expect(video).to_have_js_property("ended", True)  # The player was not reloaded.
    assert download_file(laptop, "Download video")[0] == "clip.overlay.mp4"


def test_report_title_and_notes_stay_with_their_video(laptop, tmp_path):
    open_tab(laptop, "Video")
    video = laptop.locator("#video-result video")
    upload_files(laptop, "video", write_video(tmp_path / "first.mp4", range(0, 300, 100)))
    expect(video).to_have_attribute("src", re.compile("first"))
    click_button(laptop, "Title and notes")
    fill_header(laptop, "Client A", "Private budget")
    assert b"Private budget" in download_file(laptop, "Download report")[1]
    upload_files(laptop, "video", write_video(tmp_path / "second.mp4", range(0, 300, 100)))
    expect(video).to_have_attribute("src", re.compile("second"))
    assert not re.search(b"Client A|Private budget", download_file(laptop, "Download report")[1])


def test_hidden_video_pauses(laptop, tmp_path):
    open_tab(laptop, "Video")
    upload_files(laptop, "video", write_video(tmp_path / "clip.mp4", range(0, 300, 100)))
    for selector, next_tab in (("#video-result video", "Reframe"), ("#reframed video", "About")):
        video = laptop.locator(selector)
        video.click(force=True)  # Browsers require a user gesture before playback with sound.
        video.evaluate("video => { video.loop = true; return video.play(); }")
        expect(video).to_have_js_property("paused", False)
        open_tab(laptop, next_tab)
        expect(video).to_have_js_property("paused", True)


def test_timed_regions_have_a_chart_a_table_and_a_report(laptop, tmp_path, fast):
    clip = write_video(tmp_path / "clip.mp4", range(0, 2000, 100), (320, 240))
    open_tab(laptop, "Video")
    upload_files(laptop, "video", clip)
    video, box = laptop.locator("#video-result video"), laptop.locator("#video-result .box")
    expect(video).to_have_js_property("videoWidth", 320)
    initial_source = video.get_attribute("src")
    draw_region(laptop.locator("#video-result box-editor"), "Disc", (0.1, 0.1), (0.5, 0.5))
    expect(laptop.locator("#timeline td")).to_contain_text(["Disc", "2.0 s"])
    laptop.get_by_role("slider", name="Time in the video").fill("1.48")
    click_button(laptop, "Until now")
    for value, error_count in (("1.7", 1), ("0.45", 0)):
        laptop.get_by_role("spinbutton", name="From").fill(value)
        laptop.keyboard.press("Enter")
        expect(locate_alert(laptop)).to_have_count(error_count)
    expect(laptop.locator("#timeline td")).to_contain_text(["Disc", "1.0 s"])
    expect(box).to_be_hidden()
    laptop.locator("#timeline svg").click()  # Its middle is at 1 second.
    expect(box).to_be_visible()
    assert video.get_attribute("src") == initial_source  # It was not predicted again.

    frames = list(predict_video(fast, clip))
    expected = [frame.prediction.density[24:120, 32:160].sum() for frame in frames]
    actual = [
        row["attention: Disc"] for row in parse_csv(download_file(laptop, "Download table")[1])
    ]
    assert actual[:5] == actual[15:] == [""] * 5
    assert list(map(float, actual[5:15])) == pytest.approx(expected[5:15], abs=0.01)
    assert box.locator("b").inner_text() in download_file(laptop, "Download report")[1].decode()
    click_button(laptop, "Raw data")
    maps = np.load(io.BytesIO(download_file(laptop, "Download every frame")[1]))
    last = frames[-1].prediction.compute_density(maps.shape[:0:-1])
    assert len(maps) == 20 and maps[-1] == pytest.approx(last, rel=1e-3)

    name, content = download_file(laptop, "Save regions")
    (saved_path := tmp_path / name).write_bytes(content)
    click_button(laptop, "Clear regions")
    expect(laptop.locator("#timeline td")).to_have_count(0)
    load_regions(laptop, saved_path)
    expect(laptop.get_by_role("spinbutton", name="From")).to_have_value("0.45")


def test_reframed_video_fits_a_phone_and_keeps_its_audio(phone, tmp_path):
    open_tab(phone, "Video")
    upload_files(phone, "video", write_video(tmp_path / "wide.mp4", size=(640, 240)))
    open_tab(phone, "Reframe")
    video = phone.locator("#reframed video")
    expect(video).to_have_js_property("videoWidth", 134)
    expect(video).to_be_in_viewport(ratio=1)
    name, content = download_file(phone, "Download reframed video", "link")
    with av.open(io.BytesIO(content)) as file:
        assert name == "wide.crop-134x240.mp4" and len(file.streams.audio) == 1
        assert next(file.decode(video=0)).to_ndarray(format="rgb24")[70, :, 0].max() > 200
    aspect_input = phone.get_by_role("combobox", name="Shape")
    aspect_input.fill("tall")
    aspect_input.press("Enter")
    expect(locate_alert(phone)).to_have_text(re.compile("'tall' is not an aspect ratio"))
    aspect_input.fill("5:4")
    aspect_input.press("Enter")
    expect(video).to_have_js_property("videoWidth", 300)
