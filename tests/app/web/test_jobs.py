"""Queueing, progress, cancellation and the pixel budget."""

import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import Mock

import httpx
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from saliency_app.outputs.report import to_data_url
from saliency_app.web import memory
from saliency_app.web.webcam_tab import draw_transparent_view
from saliency_core import load, render
from tests.support.instrumented_app import LARGE_SIZE, SLOW_SIZE, SMALL_SIZE, STALLING_SIZE
from tests.support.media import make_disc_image, write_video
from tests.support.page_actions import add_image, draw_region, locate_alert, open_tab, upload_files
from tests.support.web_requests import to_file_argument, wait_until


def test_progress_bar_is_visible_at_any_scroll_position(server, save_image, page):
    add_image(page, save_image(STALLING_SIZE))
    (hold := server.directory / "hold").touch()
    try:
        draw_region(page.locator("#attention box-editor"), "Logo")
        page.evaluate("scrollTo(0, 9999)")
        bar = page.get_by_role("progressbar", name="Predicting 320.png")
        expect(bar).to_be_in_viewport(ratio=1)
    finally:
        hold.unlink()
    expect(page.locator("#region-shares")).to_contain_text("Logo")
    expect(bar).to_have_count(0)


@contextmanager
def occupy_webcam_slot(server, frame):
    events = httpx.get(f"{server.address}/config").json()["dependencies"]
    (index,) = (event["id"] for event in events if event["connection"] == "stream")
    data = [to_file_argument(frame), None, "heatmap", "turbo", 0.7]
    body = {"data": data, "fn_index": index, "session_hash": "other"}
    event_id = httpx.post(f"{server.api_url}/queue/join", json=body, timeout=60).json()["event_id"]
    try:
        yield
    finally:
        httpx.post(f"{server.api_url}/stream/{event_id}/close", timeout=60)


def test_queued_webcam_is_announced_and_a_baseline_gets_no_motion_stage(server, page, save_image):
    def get_status_text():
        return page.locator(".block.live-view").evaluate(
            "view => getComputedStyle(view, '::after').content"
        )

    open_tab(page, "Webcam")
    page.get_by_role("radio", name="Grey map").check()
    page.locator("#camera").get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('#camera video').videoWidth > 0")
    with occupy_webcam_slot(server, save_image()):
        page.locator("#camera").get_by_text("Record").click()
        wait_until(lambda: "You are in the queue" in get_status_text())
    live = page.locator(".live-view img")
    prediction = load("centre").predict(make_disc_image((0, 0), (640, 480)))
    expected = to_data_url(draw_transparent_view(prediction, "grey", render.DEFAULT_STYLE), ".png")
    for _ in range(8):  # The motion stage has no effect until the frames have changed.
        with page.expect_response("**/stream/*"):
            assert live.get_attribute("src") == expected
    assert get_status_text() == "none"
    page.locator("#camera").get_by_text("Stop").click()


def test_large_images_run_serially_without_blocking_small_ones(server, client, save_image, page):
    large, initial_count = handle_file(save_image(LARGE_SIZE)), server.count_predictions(LARGE_SIZE)
    add_image(page, save_image(LARGE_SIZE))
    (server.directory / "hold").touch()
    try:
        jobs = [client.submit(large, api_name=name) for name in ("/predict", "/export") * 2]
        jobs += [
            client.submit(large, large, api_name="/compare"),
            client.submit([large], api_name="/batch"),
        ]
        wait_until(lambda: server.count_predictions(LARGE_SIZE) > initial_count + 1)
        open_tab(page, "Crops")
        for _ in range(5):
            assert client.submit(handle_file(save_image()), api_name="/predict").result(60)
        assert server.count_predictions(LARGE_SIZE) == initial_count + 2
        expect(page.locator("#crops")).to_contain_text("You are in the queue")
        expect(page.locator("#crops figure")).to_have_count(0)
    finally:
        (server.directory / "hold").unlink()
    assert all(job.result(60) for job in jobs)
    expect(page.locator("#crops figure")).to_have_count(3)


def test_queued_video_shows_its_position_and_invalid_ones_skip_the_queue(
    server, client, page, tmp_path
):
    def write_clip(name, times=(0,), size=SMALL_SIZE):
        return write_video(tmp_path / name, times, size, audio_codec=None)

    too_long, initial_count = (
        write_clip("long.mp4", range(0, 140_000, 10_000)),
        server.count_predictions(LARGE_SIZE),
    )
    (hold := server.directory / "hold").touch()
    try:
        jobs = [client.submit(handle_file(write_clip("a.mp4", size=LARGE_SIZE)), api_name="/video")]
        wait_until(lambda: server.count_predictions(LARGE_SIZE) > initial_count)
        with pytest.raises(AppError, match="Longer than the limit"):
            client.submit(handle_file(too_long), api_name="/video").result(60)
        jobs.append(client.submit(handle_file(write_clip("b.mp4")), api_name="/video"))
        wait_until(lambda: jobs[1].status().progress_data)
        open_tab(page, "Video")
        upload_files(page, "video", too_long)
        expect(locate_alert(page)).to_contain_text("long.mp4: Longer than the limit")
        upload_files(page, "video", write_clip("c.mp4"))
        expect(page.get_by_text("You are number 2 in the queue").first).to_be_in_viewport(ratio=1)
        jobs.pop().cancel()
        expect(page.locator("#video-result")).to_contain_text("You are number 1 in the queue")
    finally:
        hold.unlink()
    expect(page.locator("#video-result video")).to_be_visible()
    assert jobs[0].result(60)  # Cancelling the same client's other job did not stop it.


def test_small_images_share_the_remaining_pixel_budget():
    budget = memory.PixelBudget()

    def try_reserve(megapixels):
        check_cancelled = Mock(side_effect=[None, TimeoutError])  # The second check follows a wait.
        try:
            reservations.enter_context(budget.reserve(megapixels * 10**6, check_cancelled))
        except TimeoutError:
            return False
        return True

    with ExitStack() as reservations:
        assert [try_reserve(size) for size in (150, 30, 20, 20, 5)] == [
            True,
            False,
            True,
            False,
            True,
        ]
    with ExitStack() as reservations:
        assert [try_reserve(size) for size in (25,) * 8] == [True] * 7 + [False]


@pytest.fixture(params=["video", "batch"])
def long_job(request, server, tmp_path, save_image):
    """A long job, with functions that wait for its start and assert that it was stopped."""
    if request.param == "video":
        files = write_video(
            tmp_path / "clip.mp4", range(0, 100_000, 100), SLOW_SIZE, audio_codec=None
        )
    else:
        content = save_image(SLOW_SIZE).read_bytes()
        files = [tmp_path / f"{number}.slow.png" for number in range(100)]
        for path in files:
            path.write_bytes(content)
    initial_count = server.count_predictions(SLOW_SIZE)

    def is_idle():
        count = server.count_predictions(SLOW_SIZE)
        time.sleep(1.5)
        return server.count_predictions(SLOW_SIZE) == count

    def assert_stops():
        wait_until(is_idle)
        assert server.count_predictions(SLOW_SIZE) - initial_count < 100

    return SimpleNamespace(
        name=request.param,
        files=files,
        wait_until_started=lambda: wait_until(
            lambda: server.count_predictions(SLOW_SIZE) > initial_count + 8
        ),
        assert_stops=assert_stops,
    )


def start_job_on_page(page, job):
    page.get_by_role("tab", name=job.name.title()).click()
    page.locator(f"#{job.name} input[type=file]").set_input_files(job.files)
    job.wait_until_started()


def test_removing_the_files_stops_a_job_and_the_next_one_runs(page, long_job, tmp_path, save_image):
    start_job_on_page(page, long_job)
    page.locator(f"#{long_job.name}").get_by_label("Remove").first.click()
    short = write_video(tmp_path / "short.mp4") if long_job.name == "video" else save_image()
    page.locator(f"#{long_job.name} input[type=file]").set_input_files(short)
    expect(page.locator("#video-result video, #batch-result img")).to_have_count(1)
    long_job.assert_stops()
    expect(page.locator(".toast-body")).to_have_count(0)


def test_leaving_the_page_stops_a_job(server, page, long_job):
    start_job_on_page(page, long_job)
    page.goto(f"{server.address}/theme.css")
    long_job.assert_stops()


def test_job_does_not_block_the_other_queue_and_stops_on_disconnect(
    server, client, long_job, tmp_path, save_image
):
    paths = long_job.files if long_job.name == "batch" else [long_job.files]
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    uploads = [
        {"path": path} for path in httpx.post(f"{server.api_url}/upload", files=files).json()
    ]
    data = [uploads, "centre", []] if long_job.name == "batch" else [uploads[0], "heatmap"]
    address = f"{server.api_url}/call/{long_job.name}"
    event = httpx.post(address, json={"data": data}).json()["event_id"]
    with httpx.stream("GET", f"{address}/{event}", timeout=60):
        long_job.wait_until_started()
        if long_job.name == "video":
            other = client.submit([handle_file(save_image())], api_name="/batch")
        else:
            other = client.submit(handle_file(write_video(tmp_path / "a.mp4")), api_name="/video")
        assert other.result(60)
    long_job.assert_stops()
