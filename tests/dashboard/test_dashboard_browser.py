"""The dashboard in Chromium, on the outputs of real evaluate, train and ablate runs."""

import re
import shutil
import sys

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from dashboard.tables import tabulate_image_scores
from devtools.servers import run_dashboard
from saliency_app.cli import main
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation.folder import read_results
from tests.support.helpers import TINY_RECIPE

ONE_EPOCH_RECIPE = TINY_RECIPE.replace("epochs = 8", "epochs = 1")
TIMEOUT_MS = 90_000


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    """A data set in a directory named `data`, with custom column names, and a trained model."""
    directory = tmp_path_factory.mktemp("project")
    shutil.copytree(write_simulated_study(directory / "sets/study"), directory / "data")
    table = directory / "data/fixations.csv"
    table.write_text(table.read_text().replace(",x,y", ",across,down", 1))
    (directory / "tiny.toml").write_text(ONE_EPOCH_RECIPE)
    (directory / "two.toml").write_text(
        f'seeds = [0]\nscenarios = ["S2", "S8"]\n[base]{ONE_EPOCH_RECIPE}'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for command in (
            "train tiny.toml --data sets",
            "ablate two.toml --data sets",
            "evaluate data -m fast,centre,runs/tiny/model --x-column across --y-column down",
            "evaluate sets/study -m fast,centre --metrics nss",
            "evaluate sets/study -m fast --metrics nss --centre-bias 0",
        ):
            patch.setattr(sys, "argv", ["saliency", *command.split()])
            with pytest.raises(SystemExit, match="0"):
                main()
    return directory


@pytest.fixture(scope="module")
def dashboard_session(project_directory, browser):
    with run_dashboard(project_directory) as (url, process):
        page, external_requests = browser.new_page(viewport={"width": 1366, "height": 900}), []
        page.set_default_timeout(TIMEOUT_MS)
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1)"),
            lambda route: external_requests.append(route.request.url),
        )
        yield page, url
        sockets = psutil.Process(process.pid).net_connections()
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
        assert external_requests == []


def expect_text(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def select_option(page, control, option):
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.get_by_role("combobox", name=control).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_url_stores_the_view_and_back_restores_it(dashboard_session, project_directory):
    page, url = dashboard_session
    scores = tabulate_image_scores(read_results(project_directory).scores["data"], "nss")
    by_centre = scores.centre.sort_values()
    page.goto(f"{url}/images")
    expect_text(page, f"fast NSS {scores.fast.min():.3f}")
    expect_text(page, re.compile(r"tiny NSS -?[\d.]+$"))
    expect(page.get_by_test_id("stAlert")).to_have_count(0)

    select_option(page, "Sort by model", "centre")
    expect_text(page, f"centre NSS {by_centre.iloc[0]:.3f}")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.locator(".scatterlayer .point").nth(8).click(force=True)
    expect_text(page, f"centre NSS {by_centre.iloc[8]:.3f}")
    expect(page).to_have_url(f"{url}/images?model=centre&image={by_centre.index[8]}")
    page.get_by_role("link", name="Leaderboard").click()
    expect_text(page, "Measured here")
    page.go_back()
    expect_text(page, f"centre NSS {by_centre.iloc[8]:.3f}")
    page.go_back()
    expect_text(page, f"centre NSS {by_centre.iloc[0]:.3f}")
    page.reload()  # Equivalent to opening a shared link.
    expect_text(page, f"centre NSS {by_centre.iloc[0]:.3f}")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert len(pd.read_csv(download.value.path())) == 12


def test_comparison_links_to_the_images_page(dashboard_session, project_directory):
    page, url = dashboard_session
    scores = tabulate_image_scores(read_results(project_directory).scores["data"], "cc")
    page.goto(f"{url}/compare?a=fast&b=centre&metric=CC")
    link = page.get_by_role("link", name="See the pictures")
    page.goto(link.evaluate("link => link.href"))
    expect_text(
        page, f"centre CC {scores.centre[(scores.fast - scores.centre).abs().idxmax()]:.3f}"
    )
    expect(page.get_by_test_id("stImageContainer")).to_have_count(4, timeout=TIMEOUT_MS)


def test_leaderboard_training_and_ablation_pages_show_the_runs(dashboard_session):
    page, url = dashboard_session
    page.goto(f"{url}/leaderboard")
    expect_text(page, "12 images, mit convention")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("link", name="Training curves").click()
    expect(page.locator(".legend")).to_contain_text("runs/tiny", timeout=TIMEOUT_MS)
    page.get_by_role("link", name="Ablation").click()
    page.get_by_text("Effect of each change").click()
    expect_text(page, "S2 to S8:residual modules from 0 to 1")
    page.get_by_text("The paper's Table 8").click()
    expect_text(page, "The published figures")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    expect_text(page, "Trained on study, with salient pixels weighted by 3")
    expect(page.get_by_text("Not tested.")).to_have_count(4)
    assert page.locator(".dvn-scroller").evaluate_all(
        "grids => grids.map(grid => grid.scrollWidth <= grid.clientWidth)"
    ) == [True, True]


def test_dataset_is_kept_between_pages(dashboard_session):
    page, url = dashboard_session
    page.goto(url)
    expect_text(page, "Measured here")
    select_option(page, "Data set", "study")
    expect_text(page, "fast-2 (centre bias 0)")
    page.get_by_role("link", name="Training curves").click()
    expect_text(page, "Solid lines")
    page.get_by_role("link", name="Speed").click()
    expect(page).to_have_url(f"{url}/speed?dataset=study", timeout=TIMEOUT_MS)
    expect(page.locator(".scatterlayer .point")).to_have_count(3, timeout=TIMEOUT_MS)
