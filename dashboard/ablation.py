"""The ablation page: the paper's scenarios S1 to S13, and the variants of S13."""

import json

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import widgets as ui
from dashboard.colours import GREY, MODEL_COLOURS, assign_colours
from dashboard.conclusions import list_conclusions
from dashboard.controls import select_option, select_options
from dashboard.labels import choose_text_positions
from saliency_core import SaliencyError
from saliency_core.evaluation import tables
from saliency_core.evaluation.folder import AblationSetup
from saliency_core.evaluation.results import TABLE_8

_MEASURES = (
    "cc nss sim auc_judd auc_borji val_accuracy val_balanced_accuracy val_loss train_accuracy "
    "train_loss"
)
_COST_COLUMNS = "parameters", "flops", "latency_ms"
_VIEWS = "Scenarios", "Effect of each change", "Against cost", "One scenario", "The paper's Table 8"
_TABLE_8_COLUMNS = {
    "train_accuracy": "train accuracy",
    "train_loss": "train loss",
    "val_accuracy": "val. accuracy",
    "val_loss": "val. loss",
}


def show_page(context: ui.DashboardContext) -> None:
    ablations = context.results.ablation
    if not ablations:
        raise SaliencyError("There is no ablation in these results. saliency ablate makes one.")
    # Each ablation has one recipe and one input size, so they are shown separately.
    sizes = {name: runs.input_size.iloc[0] for name, runs in ablations.items()}
    columns = st.columns([3, 3, 2, 2, 2])
    name = select_option(
        columns[0].selectbox,
        "Ablation",
        "ablation",
        sorted(sizes, key=lambda name: -sizes[name]),
        format_option=lambda name: f"{sizes[name]:g} px: {name}",
    )
    runs, run = ablations[name], ablations[name].iloc[0]
    setup = context.results.ablation_setups.get(name)
    curves = context.results.ablation_curves.get(name)
    st.caption(
        f"{len(runs)} runs of up to {run.epochs:g} epochs, at {run.width:g} times the paper's "
        f"width and {run.input_size:g} px. {_describe_setup(setup)} Scores are on validation "
        "images. A scenario is a network with a given number of each kind of module."
    )
    view = select_option(
        st.radio, "View", "view", _VIEWS, horizontal=True, label_visibility="collapsed"
    )
    measures = [column for column in _MEASURES.split() if column in runs]
    if view == "One scenario":  # Offer only what was recorded for each epoch, once for both splits.
        measures = [
            column
            for column in measures
            if not column.startswith("train_")
            and (curves is None or f"val_{column.removeprefix('val_')}" in curves)
        ]
    measure = select_option(
        columns[1].selectbox,
        "Measure",
        "measure",
        measures,
        format_option=ui.format_label,
        disabled=view == _VIEWS[-1] or (view == "One scenario" and curves is None),
    )
    is_selected = pd.Series(True, runs.index)
    for container, (column, module) in zip(columns[2:], tables.MODULES.items(), strict=True):
        counts = sorted(set(runs[column].astype(int).tolist()))
        is_selected &= runs[column].isin(
            select_options(container, f"{module.capitalize()}s", column, counts)
        )
    runs = runs[is_selected]
    if not (runs.variant == TABLE_8).any():
        raise SaliencyError("No scenario has this combination of modules.")

    if view == "Scenarios":
        _show_scenarios(runs, measure)
    elif view == "Effect of each change":
        _show_effects(runs, measure)
    elif view == "Against cost":
        costs = [column for column in _COST_COLUMNS if column in runs]
        cost = select_option(st.selectbox, "Cost", "cost", costs, format_option=ui.format_label)
        _show_scenarios(runs, measure, cost)
    elif view == "One scenario":
        _show_scenario_details(runs[runs.variant == TABLE_8], curves, measure)
    else:
        _show_conclusions(ablations[name])
        _show_table_8(runs, setup)


def _describe_setup(setup: AblationSetup | None) -> str:
    if setup is None:
        return (
            "The records in runs/ are missing, so the training sets and class weight are unknown."
        )
    training_sets = ", ".join(map(ui.escape_markdown, setup.training_sets))
    return f"Trained on {training_sets}, with {_describe_weighting(setup)}."


def _describe_weighting(setup: AblationSetup | None) -> str:
    if setup is None:
        return "an unknown class weight"
    weight = setup.foreground_weight
    return "unweighted classes" if weight == 1 else f"salient pixels weighted by {weight:g}"


def _show_scenarios(runs: pd.DataFrame, measure: str, cost: str | None = None) -> None:
    """Plot `measure` by scenario or, if given, against the column `cost`."""
    means, seed_runs = tables.by_scenario(runs), runs[runs.variant == TABLE_8]
    names = means.index.map(ui.escape_html)
    figure = go.Figure()
    figure.add_scatter(
        x=means[cost] if cost else names,
        y=means[measure],
        error_y={"array": means[f"{measure}_sd"], "thickness": 1.2},
        text=names,
        hovertext=means.apply(tables.format_modules, axis="columns"),
        mode="markers+text" if cost else "markers",
        textposition=choose_text_positions(means[cost], means[measure], list(names))
        if cost
        else None,
        marker={"color": MODEL_COLOURS["paper"], "size": 11},
        name="mean and standard deviation",
    )
    if not cost:
        figure.add_scatter(
            x=seed_runs.scenario.map(ui.escape_html),
            y=seed_runs[measure],
            mode="markers",
            marker_color=GREY,
            name="one seed",
        )
    background = measure.replace("_accuracy", "_background_accuracy")
    if background != measure and background in means:
        ui.add_background_line(figure, means[background].mean())
    ui.show_chart(figure, ui.format_label(cost) if cost else "", ui.format_axis_title(measure))
    score_columns = measure, f"{measure}_sd", *{background} - {measure}
    displayed = means.filter([*tables.MODULES, "seeds", *score_columns, *_COST_COLUMNS])
    displayed = displayed.reset_index().rename(columns=ui.format_label)
    ui.show_table(means.reset_index(), "scenarios", displayed, 4)


def _show_effects(runs: pd.DataFrame, measure: str) -> None:
    effects = tables.effects(runs, measure)
    if effects.empty:
        raise SaliencyError("No two of these scenarios differ by just one module.")
    figure, colours = go.Figure(), assign_colours(effects.change.unique())
    for change, rows in effects.groupby("change", sort=False):
        steps = rows.step.map(ui.escape_html)
        figure.add_scatter(
            x=rows.difference,
            y="S13 with " + steps if change == "variant" else steps + ":<br>" + rows.what,
            hovertext="from " + rows.starting_from.map(ui.escape_html),
            error_x=ui.make_error_bars(rows.difference, rows.low, rows.high),
            mode="markers",
            marker={"size": 10, "color": colours[change]},
            name=change,
            showlegend=False,
        )
    figure.add_vline(0, line_color=GREY)
    figure.update_yaxes(range=[len(effects) - 0.5, -0.5], showgrid=True, dtick=1)
    ui.show_chart(
        figure,
        "Change in " + ui.format_axis_title(measure).replace(" (", "<br>("),
        height=110 + 34 * len(effects),
    )
    st.caption(
        "Bars are Welch's 95% intervals over the seeds, and need two seeds or more. The table's "
        "last column corrects p for the number of comparisons, by Holm's method."
    )
    ui.show_table(
        effects, "effects", effects.drop(columns="change").rename(columns=ui.format_label), 4
    )


def _show_scenario_details(runs: pd.DataFrame, curves: pd.DataFrame | None, measure: str) -> None:
    left, right = st.columns([1, 3])
    scenario = select_option(left.selectbox, "Scenario", "scenario", runs.scenario.unique(), "S13")
    scenario_runs = runs[runs.scenario == scenario]
    left.caption(tables.format_modules(scenario_runs.iloc[0]))
    layers = scenario_runs.get("layers", pd.Series()).dropna()
    if not layers.empty:
        names = layers.iloc[0].split(" > ")
        nodes = "".join(
            f"{i} [label={json.dumps(name, ensure_ascii=False)}];" for i, name in enumerate(names)
        )
        edges = " -> ".join(map(str, range(len(names))))
        style = (
            f'bgcolor=transparent; ranksep=0.2; edge [color="{GREY}"]; node [shape=box, '
            'style="rounded,filled", fillcolor=white, height=0.3, width=2.8, fontsize=12, '
            "fontname=sans];"
        )
        left.graphviz_chart(f"digraph {{{style} {nodes} {edges}}}")
    if curves is not None:
        rows = curves[(curves.scenario == scenario) & (curves.variant == TABLE_8)]
        seeds = {f"seed {seed:g}": epochs for seed, epochs in rows.groupby("seed")}
        with right:
            ui.show_curves(seeds, measure.removeprefix("val_"), assign_colours(seeds))


def _show_conclusions(runs: pd.DataFrame) -> None:
    st.subheader("Which of the paper's conclusions hold here", anchor=False)
    for claim, verdict, evidence in list_conclusions(runs):
        left, right = st.columns([1, 2], gap="xsmall")
        left.markdown(f"*{claim}*")
        right.markdown(f"**{verdict}.** {evidence}")
    st.caption(
        "A difference is measurable where Welch's 95% interval of CC over the seeds leaves out 0. "
        "'Effect of each change' lists them, also corrected for their number."
    )


def _show_table_8(runs: pd.DataFrame, setup: AblationSetup | None) -> None:
    rows, means = tables.beside_table_8(runs), tables.by_scenario(runs)
    st.subheader("The scenarios, measured here", anchor=False)
    st.caption(
        "Validation means ± the standard deviation between seeds. Balanced accuracy is the mean "
        "of the two classes' accuracies, so marking no pixel as salient scores 0.500."
    )
    scores = pd.DataFrame(index=means.index)
    for name, heading in (("val_balanced_accuracy", "balanced accuracy"), ("cc", "CC")):
        if name in means:
            spread = means[f"{name}_sd"].map(" ± {:.3f}".format, na_action="ignore").fillna("")
            scores[heading] = means[name].map("{:.3f}".format) + spread.astype(str)
    scores["modules"] = means.apply(tables.format_modules, axis="columns")
    ui.show_table(means.reset_index(), "scenarios", scores.reset_index())

    st.subheader("Accuracy and loss, beside the paper's", anchor=False)
    caption = (
        "**The two halves do not compare.** The published figures are from SALICON at full size, "
        f"with classes that the paper does not define. Ours are with {_describe_weighting(setup)}."
    )
    if setup and setup.foreground_weight > 1:
        caption += (
            " That weight raises the loss, and trades plain accuracy for finding salient pixels."
        )
    if "val_background_accuracy" in means:
        caption += (
            f" Marking none has an accuracy of {means.val_background_accuracy.mean():.3f} on our "
            "validation images, so judge the scenarios by balanced accuracy."
        )
    st.caption(caption)
    columns = {("", "scenario"): rows.index.to_series()}
    titles = {
        "measured": f"Here, with {_describe_weighting(setup)}",
        "published": "Published, on SALICON",
    }
    for origin, title in titles.items():
        for name, heading in _TABLE_8_COLUMNS.items():
            if f"{origin}_{name}" in rows:
                columns[title, heading] = rows[f"{origin}_{name}"]
    ui.show_table(rows.reset_index(), "table-8", pd.DataFrame(columns), 4)
