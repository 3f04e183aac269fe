"""The Streamlit entry point. Its arguments are the results directory and an optional data root."""

import sys
from functools import partial
from pathlib import Path

import streamlit as st

from dashboard import ablation, explorer, leaderboard, model_pair, speed, training
from dashboard.controls import enter_page
from dashboard.widgets import DashboardContext, escape_markdown
from saliency_core import SaliencyError
from saliency_core.evaluation.folder import ResultsDirectory, read_results

PAGES = {
    "leaderboard": ("Leaderboard", leaderboard.show_page),
    "compare": ("Two models", model_pair.show_page),
    "images": ("Images", explorer.show_page),
    "ablation": ("Ablation", ablation.show_page),
    "training": ("Training curves", training.show_page),
    "speed": ("Speed", speed.show_page),
}
_MAX_WARNINGS = 5


def show_page(name: str, results_directory: Path, data_root: Path | None = None) -> None:
    title, show_content = PAGES[name]
    st.header(title, anchor=False)
    enter_page(name)
    results = read_results(results_directory)
    for problem in results.problems[:_MAX_WARNINGS]:
        st.warning(f"Skipped {escape_markdown(problem)}")
    if len(results.problems) > _MAX_WARNINGS:
        st.expander("More files were skipped").text("\n".join(results.problems[_MAX_WARNINGS:]))
    if results == ResultsDirectory():
        st.info(
            f"{escape_markdown(results_directory)} has no output of `saliency evaluate`, `train` "
            "or `ablate` yet."
        )
    try:
        show_content(DashboardContext(results_directory, data_root, results))
    except SaliencyError as error:
        st.info(escape_markdown(error))


if __name__ == "__main__":
    st.set_page_config("Saliency results", layout="wide")
    directories = [Path(argument) for argument in sys.argv[1:3]]
    views = {name: partial(show_page, name, *directories) for name in PAGES}
    pages = [st.Page(views[name], title=title, url_path=name) for name, (title, _) in PAGES.items()]
    # Streamlit serves its first page only at the root, so /leaderboard needs a hidden duplicate.
    pages[0] = st.Page(views["leaderboard"], title="Leaderboard", url_path="home", default=True)
    pages.append(
        st.Page(
            views["leaderboard"], title="Leaderboard", url_path="leaderboard", visibility="hidden"
        )
    )
    st.navigation(pages, position="top").run()
