"""Expiry, the disk limit and path validation in the upload directory."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from gradio_client import handle_file
from playwright.sync_api import expect

from saliency_app.web import limits, upload_directory
from tests.support.media import make_disc_image
from tests.support.page_actions import (
    add_image,
    click_button,
    draw_region,
    locate_alert,
    open_tab,
    upload_files,
)
from tests.support.web_requests import call_predict, to_file_argument, wait_until


def test_expired_files_are_deleted_and_examples_are_kept(server, client, save_image, page):
    def list_client_files():
        return [path for path in server.upload_root.glob("[!.]*") if path.name != "examples"]

    client.predict([handle_file(save_image())], api_name="/batch")
    call_predict(server, to_file_argument(save_image()))
    with socket.create_connection(("127.0.0.1", httpx.URL(server.api_url).port)) as interrupted:
        interrupted.sendall(
            b"POST /gradio_api/upload HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 999999\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
            b'Content-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'
            + bytes(499999)  # More than a file's buffer holds.
        )
        wait_until(
            lambda: any(path.is_file() and path.stat().st_size for path in list_client_files())
        )
    make_disc_image((9, 9)).save(unrelated_path := server.directory / "temp/unrelated.png")
    recent_path = next(server.upload_root.glob("*/summary.csv"))

    def expire_and_check_cleanup():
        # Repeat, as the page may still write, and deleting a file updates its directory's mtime.
        for path in (server.directory / "temp").rglob("*"):
            mtime = time.time() - limits.RETENTION_SECONDS + (300 if path == recent_path else 0)
            with suppress(FileNotFoundError):
                os.utime(path, (mtime, mtime))
        return list_client_files() == [recent_path.parent]

    wait_until(expire_and_check_cleanup)
    assert recent_path.exists() and unrelated_path.exists()
    page.reload()
    expect(page.locator("#attention .stage > img")).to_have_js_property("naturalWidth", 1280)


def test_expired_upload_shows_a_notice_and_keeps_its_regions(server, save_image, page):
    add_image(page, path := save_image((300, 200)))
    draw_region(page.locator("#attention box-editor"), "Logo")
    expect(page.locator("#region-shares")).to_contain_text("Logo")
    next(server.upload_root.glob(f"*/{path.name}")).unlink()
    click_button(page, "Download report")
    # A pending render may show the same message in the result.
    expect(locate_alert(page.locator("#picture"))).to_contain_text("no longer has 300.png")
    page.get_by_role("radio", name="Spotlight").check()
    expect(page.locator("#attention")).to_contain_text("no longer has 300.png")
    upload_files(page, "picture", path)
    expect(page.locator("#region-shares")).to_contain_text("Logo")
    expect(locate_alert(page)).to_have_count(0)


def test_expired_result_shows_a_notice(server, save_image, page):
    open_tab(page, "Batch")
    upload_files(page, "batch", save_image())
    link = page.get_by_role("link", name="Download all")
    expect(link).to_be_visible()
    for path in server.upload_root.glob("*/heatmaps.zip"):
        path.unlink()
    link.click()
    expect(locate_alert(page)).to_contain_text("no longer on the server")


def test_disk_limit_deletes_the_oldest_files(server):
    def upload_large_file(number):
        files = {"files": (f"{number}.big", bytes([number]) * (4 << 20))}
        return Path(httpx.post(f"{server.api_url}/upload", files=files).json()[0])

    paths = [upload_large_file(number) for number in range(10)]
    wait_until(lambda: [path.exists() for path in paths] == [False] * 3 + [True] * 7)
    assert list(server.upload_root.glob("examples/*.jpg"))
    concurrent_files = [("files", (f"{number}.big", bytes(4 << 20))) for number in range(4)]
    response = httpx.post(f"{server.api_url}/upload", files=concurrent_files)
    assert response.status_code == 413 and "Too much is being sent" in response.text
    assert upload_large_file(10).exists()
    for path in server.upload_root.glob("*/*.big"):
        path.unlink()


def test_tab_state_rejects_files_outside_the_upload_directory(server, save_image, page):
    for file in (str(save_image()), "examples" + "/.." * 20 + str(save_image())):
        page.reload()
        page.wait_for_function("window.TabStore?.all.picture")
        page.evaluate("file => TabStore.all.picture.add([file])", file)
        expect(page.locator("#attention")).to_contain_text("no longer has 64.png")


def test_job_that_outlives_the_server_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    with upload_directory.create_root():
        upload_directory.publish_file("early.txt", "private")
    with pytest.raises(FileNotFoundError):
        upload_directory.publish_file("late.txt", "private")
    assert list(tmp_path.iterdir()) == []


def test_only_a_killed_servers_directory_is_deleted(server, monkeypatch):
    killed, unrelated = (
        server.upload_root.with_name(f"saliency-page-{n}") for n in ("killed", "notes")
    )
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(server.upload_root.parent))
    unrelated.mkdir()
    killed.mkdir()
    (killed / ".in-use").touch()
    with upload_directory.create_root():
        wait_until(lambda: not killed.exists())
        assert server.upload_root.exists() and unrelated.exists()
