import base64
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import saliency_core
from dashboard.conclusions import list_conclusions
from dashboard.main import PAGES
from saliency_core.base.resources import get_resource_path
from saliency_core.data import open_dataset
from saliency_core.evaluation import Result, evaluate, evaluate_all
from saliency_core.evaluation.folder import read_results

BUNDLED_RESULTS = get_resource_path("results")


def open_page(name, directory=BUNDLED_RESULTS, data_root=None, **query):
    def run_page(name, directory, data_root):
        from pathlib import Path

        from dashboard.main import show_page

        show_page(name, Path(directory), data_root and Path(data_root))

    app = AppTest.from_function(
        run_page, args=(name, str(directory), data_root and str(data_root)), default_timeout=60
    )
    app.query_params.update(query)
    app.run()
    assert not app.exception
    return app


@pytest.fixture
def results_directory(study, tmp_path):
    for name in ("fast", "centre"):
        evaluate(open_dataset(study), saliency_core.load(name)).save(tmp_path / "results")
    return tmp_path / "results"


@pytest.mark.parametrize("name", PAGES)
def test_every_page_shows_bundled_results_and_reports_an_empty_directory(name, tmp_path):
    app = open_page(name)
    assert app.get("plotly_chart") and app.dataframe and not app.warning
    assert "has no output" in open_page(name, tmp_path).info[0].value


def test_leaderboard_separates_published_rows():
    app = open_page("leaderboard", dataset="toronto")
    measured, *_, published = (table.value.set_index("model") for table in app.dataframe)
    saved = json.loads((BUNDLED_RESULTS / "scores/toronto/fast.json").read_text())
    assert measured.loc["fast", "NSS ↑"] == pytest.approx(saved["mean"]["nss"], rel=1e-5)
    assert list(measured.loc["fast", ["95% from", "95% to"]]) == saved["interval"]["nss"]
    assert published.loc["Ghariba et al.", "NSS ↑"] == 1.52
    assert not set(measured.index) & set(published.index)
    app = open_page("leaderboard", dataset="mit300")
    assert len(app.dataframe) == 1
    assert "saliency evaluate" in app.code[0].value


def test_comparison_is_paired_by_image(results_directory):
    scores = read_results(results_directory).scores["study"]
    expected = scores["fast"].mean["cc"] - scores["centre"].mean["cc"]
    text = open_page("compare", results_directory, a="fast", metric="CC").markdown[0].value
    assert f"{expected:+.4f}" in text
    assert "`fast` is better" in text


def test_explorer_requires_the_dataset_only_for_images(results_directory, study):
    assert "To see the pictures" in open_page("images", results_directory).info[0].value
    app = open_page("images", results_directory, study.parent)
    assert not app.info
    assert len(app.image) == 4
    assert len(open_page("images", results_directory, study.parent, maps="fast").image) == 3


@pytest.mark.parametrize(
    ("view", "expected_text"),
    [
        ("Effect of each change", "Change in"),
        ("Against cost", '"text":"parameters"'),
        ("One scenario", "Epoch"),
        ("The paper's Table 8", "train accuracy"),
    ],
)
def test_each_ablation_view_shows_distinct_content(view, expected_text):
    def get_rendered_text(app):
        charts = [chart.proto.spec for chart in app.get("plotly_chart")]
        return " ".join([*charts, *(str(list(table.value.columns)) for table in app.dataframe)])

    app = open_page("ablation", view=view)
    assert (app.radio[0].value, list(app.info)) == (view, [])
    assert expected_text in get_rendered_text(app)
    assert expected_text not in get_rendered_text(open_page("ablation"))


def test_ablation_filters_scenarios_and_draws_the_background_line():
    app = open_page("ablation", measure="validation accuracy", inception_modules="3")
    assert app.dataframe[0].value.scenario.tolist() == ["S7", "S13"]
    assert "all background" in app.get("plotly_chart")[0].proto.spec


@pytest.mark.parametrize("name", PAGES)
def test_invalid_files_are_reported_and_skipped(results_directory, name):
    table = results_directory / "scores/study/centre.csv"
    table.write_text(table.read_text()[:200])
    (results_directory / "shopping.csv").write_text("item,price\nmilk,1\n")
    (results_directory / "curves.csv").write_text("epoch,train_loss,val_loss\n1,0.5,0.6\n2,0.")
    (results_directory / "ablation").mkdir()
    (results_directory / "ablation/runs.csv").write_bytes(b"\xff\xfe\x00")
    warnings = [warning.value for warning in open_page(name, results_directory).warning]
    assert sorted(re.search(r"(\w+)\.csv", text)[1] for text in warnings) == [
        "centre",
        "curves",
        "runs",
        "shopping",
    ]
    assert list(read_results(results_directory).scores["study"]) == ["fast"]


def test_updated_curves_are_reloaded(tmp_path):
    for epochs in (1, 2):
        rows = [
            {"epoch": e, "train_loss": 1 / e, "val_loss": 2 / e, "val_cc": 0.5}
            for e in range(1, epochs + 1)
        ]
        pd.DataFrame(rows).to_csv(tmp_path / "curves.csv", index=False)
        assert len(open_page("training", tmp_path).dataframe[0].value) == epochs


def test_entered_dataset_and_model_locations_are_saved(results_directory, study, tmp_path):
    shutil.copytree(get_resource_path("saliency_core/weights/fast"), tmp_path / "mine")
    evaluate(open_dataset(study), saliency_core.load(tmp_path / "mine")).save(results_directory)
    app = open_page("images", results_directory, model="mine", maps="mine")
    app.text_input[0].set_value(str(study)).run()
    assert len(app.image) == 2
    next(f for f in app.text_input if "mine" in f.label).set_value(str(tmp_path / "mine")).run()
    reopened = open_page("images", results_directory, model="mine", maps="mine")
    assert (len(app.image), len(reopened.image), len(reopened.text_input)) == (3, 3, 1)


def test_only_comparable_results_are_ranked_together(results_directory, study):
    centre, dataset = saliency_core.load("centre"), open_dataset(study)
    others = {
        "blurred": evaluate(open_dataset(study, sigma=9), centre),
        "fewer": evaluate(replace(dataset, samples=dataset.samples[:6]), centre),
        "tuebingen": evaluate(dataset, centre, convention="tuebingen"),
    }
    for name, result in others.items():
        result.save(results_directory, name)
    app = open_page("leaderboard", results_directory)
    ranked = [table.value.model.tolist() for table in app.dataframe]
    assert ranked == [["fast", "centre"], ["blurred"], ["fewer"], ["tuebingen"]]
    assert "sigma 9" in app.text[1].value
    app = open_page("compare", results_directory, a="fast")
    assert app.selectbox(key="b").value == "centre"
    app = open_page("compare", results_directory, a="fast", b="blurred", metric="CC")
    assert "ground truth" in app.warning[0].value
    assert "`fast` is better" not in app.markdown[0].value
    assert list(open_page("images", results_directory).dataframe[0].value) == [
        "Image",
        "centre",
        "fast",
    ]


def test_leaderboard_shows_own_map_and_scanpath_scores(results_directory, study, fast):
    dataset = open_dataset(study)
    result = evaluate(
        replace(dataset, name="three", samples=dataset.samples[:3]),
        fast,
        own_maps=True,
        scanpaths=True,
    )
    result.save(results_directory)
    app = open_page("leaderboard", results_directory, dataset="three", metric="AUC-Borji, own map")
    own_map_row, metric_row, scanpath_row = (table.value.iloc[0] for table in app.dataframe)
    displayed = (
        metric_row["AUC-Borji ↑"],
        own_map_row["AUC-Borji, own map ↑"],
        scanpath_row["Next fixation, gain ↑"],
    )
    names = "auc_borji", "auc_borji_own", "next_gain"
    assert displayed == pytest.approx([result.mean[name] for name in names], rel=1e-5)


@pytest.mark.parametrize("name", ["leaderboard", "compare", "images"])
def test_video_dataset_is_shown_by_clip(results_directory, tmp_path, name):
    for path in results_directory.glob("scores/study/*.csv"):
        result = Result.load(path)
        replace(result, provenance=result.provenance.replaced(layout="clips")).save(tmp_path / "v")
    app = open_page(name, tmp_path / "v")
    assert app.dataframe and not (app.info or app.warning or app.text_input)
    assert any("clip" in element.value for element in [*app.text, *app.markdown, *app.caption])


def test_ties_are_counted_separately(results_directory):
    result = Result.load(results_directory / "scores/study/fast.csv")
    scores = {"nss": result.scores["nss"] + np.r_[1, 1, -1, [0] * 9]}
    replace(result, scores=scores, interval={"nss": (0, 9)}).save(results_directory, "twin")
    text = open_page("compare", results_directory, a="twin", b="fast").markdown[0].value
    assert "A is better on 2, B is better on 1, they tie on 9" in text


def test_ablations_of_different_input_sizes_are_shown_separately(tmp_path):
    runs, *_ = read_results().ablation.values()
    for size, directory in ((64, tmp_path / "ablation"), (224, tmp_path / "ablation/224px")):
        directory.mkdir()
        runs.assign(input_size=size, cc=size / 1000).to_csv(directory / "runs.csv", index=False)
    app = open_page("ablation", tmp_path)
    assert app.dataframe[0].value["CC"].tolist() == pytest.approx([0.224] * 13)
    app.selectbox(key="ablation").select("64 px: ablation").run()
    assert app.dataframe[0].value["CC"].tolist() == pytest.approx([0.064] * 13)


def get_chart_data(app, index=0):
    return json.loads(app.get("plotly_chart")[index].proto.spec)["data"]


def test_table_8_opens_with_conclusions_and_names_the_recipe():
    app = open_page("ablation", view="The paper's Table 8")
    assert "conclusions" in app.subheader[0].value
    verdicts = [re.match(r"\*\*(.+?)\.\*\*", text.value)[1] for text in app.markdown[1::2]]
    assert verdicts == ["Not supported", "Partly supported", "Not supported", "Consistent"]
    assert "Trained on `osie`, `crowd`, with salient pixels weighted by 10" in app.caption[0].value
    assert app.dataframe[0].value["balanced accuracy"].iloc[-1] == "0.816 ± 0.005"
    assert "weighted by 10" in app.dataframe[1].value.columns[1][0]


def test_conclusions_follow_the_runs():
    runs = read_results().ablation["ablation/112px"]
    ideal = 0.1 * (runs.inception_modules - abs(runs.stages - 3) - abs(runs.residual_modules - 1))
    conclusions = list_conclusions(runs.assign(cc=ideal + runs.seed / 1000))
    assert [verdict for _, verdict, _ in conclusions] == ["Supported"] * 4
    assert {verdict for _, verdict, _ in list_conclusions(runs[runs.seed == 0])} == {"Not tested"}


def test_one_scenario_plots_the_measure_that_its_control_shows():
    app = open_page("ablation", view="One scenario", measure="SIM")
    assert "SIM" not in app.selectbox(key="measure").options
    for measure in app.selectbox(key="measure").options:
        app.selectbox(key="measure").select(measure).run()
        layout = json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]
        assert layout["yaxis"]["title"]["text"].startswith(measure.removeprefix("validation "))


def test_stages_of_one_model_follow_each_other():
    app = open_page("training")
    lines = {line["name"]: line["x"] for line in get_chart_data(app)}
    epochs = [
        np.frombuffer(base64.b64decode(lines[f"training/{name}, validation"]["bdata"])).tolist()
        for name in ("paper-small", "paper", "paper-finish", "paper-long")
    ]
    assert epochs == [[1, 2, 3, 4], [5, 6], [7], [8, 9]]


def test_reordered_rows_stay_in_the_ranking(results_directory):
    before = open_page("compare", results_directory).markdown[0].value
    table = results_directory / "scores/study/centre.csv"
    header, *rows = table.read_text().splitlines(keepends=True)
    table.write_text("".join([header, *rows[::-1]]))
    assert len(open_page("leaderboard", results_directory).dataframe[0].value) == 2
    app = open_page("compare", results_directory)
    assert (app.markdown[0].value, list(app.warning)) == (before, [])


def test_numbered_result_is_labelled_with_its_options(results_directory, study, fast):
    evaluate(open_dataset(study), fast, centre_bias=0, names=["nss"]).save(results_directory)
    label = "fast-2 (centre bias 0)"
    assert set(open_page("leaderboard", results_directory).dataframe[0].value.model) == {
        "fast",
        label,
        "centre",
    }
    assert open_page("compare", results_directory, b="fast-2").selectbox(key="b").value == label


def test_model_has_one_colour_on_every_dataset(results_directory):
    result = Result.load(results_directory / "scores/study/fast.csv")
    for dataset, names in {"first": ["mine"], "second": ["a", "b", "mine"]}.items():
        for name in names:
            replace(result, provenance=result.provenance.replaced(dataset=dataset)).save(
                results_directory, name
            )
    colours = set()
    for dataset in ("first", "second"):
        bars = get_chart_data(open_page("leaderboard", results_directory, dataset=dataset))[0]
        colours.add(bars["marker"]["color"][bars["hovertext"].index("mine")])
    assert len(colours) == 1


def test_speed_page_has_times_for_own_results(results_directory):
    app = open_page("speed", results_directory)
    assert get_chart_data(app)[0]["text"] == ["centre", "fast"]
    bundled = app.dataframe[0].value.seconds.tolist()
    app.button[0].click().run()
    assert "from this machine" in app.caption[0].value
    assert len(measured := app.dataframe[0].value.seconds.tolist()) == 2 and measured != bundled


def test_images_page_runs_no_large_model_by_default():
    selected = open_page("images", dataset="osie-val").multiselect(key="maps").value
    assert selected[0] == "fast" and len(selected) == 4
    assert not {"accurate", "accurate-open", "paper", "cas"} & set(selected)


def test_scores_are_broken_down_by_attribute(results_directory, tmp_path):
    results = read_results(results_directory).scores["study"]
    replace(results["fast"], attributes={"kind": ["web"] * 11 + ["poster"]}).save(tmp_path / "by")
    results["centre"].save(tmp_path / "by")
    table = open_page("leaderboard", tmp_path / "by", by="kind").dataframe[0].value
    expected = results["centre"].scores["nss"][:11].mean()
    assert table.set_index("model").loc["centre", "web (11 images)"] == pytest.approx(expected)
    table = open_page("compare", tmp_path / "by", by="kind").dataframe[0].value
    assert table["95% from"].isna().tolist() == [True, False]


@pytest.mark.parametrize("name", ["leaderboard", "compare", "images", "speed"])
def test_one_image_is_shown_without_an_interval(study, tmp_path, name):
    dataset = open_dataset(study)
    for result in evaluate_all(replace(dataset, samples=dataset.samples[:1]), ["centre", "itti"]):
        result.save(tmp_path / "results")
    app = open_page(name, tmp_path / "results")
    assert "95% from" not in app.dataframe[0].value
    assert not any("95%" in text.value or "nan" in text.value for text in app.markdown)


def test_training_page_defaults_to_a_measure_of_every_run():
    chart = json.loads(open_page("training").get("plotly_chart")[0].proto.spec)
    plotted_runs = {line["name"].partition(",")[0] for line in chart["data"]}
    assert {"training/fast", "training/accurate", "training/paper"} <= plotted_runs
