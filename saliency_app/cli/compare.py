"""`saliency compare`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import saliency_core
from saliency_app.cli import input_options
from saliency_app.cli.compare_context import ContextPage, SlotFile, open_context, parse_context
from saliency_app.cli.console import print_status, print_table, show_progress
from saliency_app.cli.options import CentreBias, ModelName, Overwrite, reject_options
from saliency_app.outputs.context_report import render_context_report
from saliency_app.outputs.report import (
    MAX_IMAGE_SIDE,
    ReportHeader,
    format_first_look,
    format_viewer_share,
    render_comparison_report,
)
from saliency_app.outputs.sources import InputSource, WebPageInput, expand_pages
from saliency_core import SaliencyError, capture, gaze, render
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.comparison import (
    VARIANT_LETTERS,
    ComparedRegion,
    Comparison,
    Variant,
    assign_regions,
    check_variant_count,
    choose_screen_heights,
    create_search_image,
    format_percent,
)
from saliency_core.contexts.comparison import ContextComparison, PlacedVariant, add_slot_region
from saliency_core.contexts.placement import predict_placements
from saliency_core.models.loading import DEFAULT_MODEL
from saliency_core.postprocessing.geometry import Region, normalise_region_name
from saliency_core.regions import (
    RegionShare,
    make_region_names_unique,
    read_regions,
    select_image_regions,
)

WORSE_EXIT_STATUS = 3  # Errors exit with 1, and usage errors with 2.


def compare_variants(
    context: Context,
    variants: Annotated[
        list[str], Argument(help="Two to eight images, PDF pages, HTML files or URLs.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="An HTML report to write.")
    ] = None,
    model: ModelName = DEFAULT_MODEL,
    regions: input_options.RegionFile = None,
    regions_b: Annotated[
        Path | None, Option(help="The second variant's own regions.", rich_help_panel="Regions")
    ] = None,
    suggest_regions: input_options.SuggestRegions = False,
    page: ContextPage = None,
    slots: SlotFile = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    fail_if_worse: Annotated[
        list[str] | None,
        Option(
            metavar="REGION",
            help=f"Exit with {WORSE_EXIT_STATUS} if a later variant probably or clearly gives "
            "it less attention than the first.",
        ),
    ] = None,
    viewport: input_options.Viewport = "desktop",
    select: input_options.Selectors = None,
    screen_height: input_options.ScreenHeight = None,
    centre_bias: CentreBias = 1.0,
    title: input_options.Title = "",
    notes: input_options.Notes = "",
    colour_map: input_options.ColourMap = render.DEFAULT_STYLE.colour_map,
    opacity: input_options.Opacity = render.DEFAULT_STYLE.opacity,
    decimal: input_options.Decimal = None,
    overwrite: Overwrite = False,
) -> None:
    input_options.check_decimal(context, regions, regions_b, slots)
    page_source = parse_context(context, page, slots, viewport)
    if page_source and page_source.web_page and not any(map(capture.is_web_page, variants)):
        # --viewport is in use for the page, so only --select would have no effect.
        reject_options(context, "select", reason="applies only to a variant that is a web page")
        locations: Sequence[Path | WebPageInput] = [*map(Path, variants)]
    else:
        locations = input_options.parse_inputs(context, variants, viewport, select or [])
    sources = [source for location in locations for source in expand_pages(location)]
    check_variant_count(len(sources))
    style, checked_names = render.Style(colour_map.lower(), opacity), fail_if_worse or []
    manifest = OutputManifest(overwrite)
    all_sources = [*sources, page_source] if page_source else sources
    origin = compute_origin(*(source.location for source in all_sources))
    if output:
        input_options.prepare_output(
            output, [*(source.path for source in all_sources), regions, regions_b, slots]
        )
        manifest.check_unedited(output, origin=origin)
    else:
        report_options = "title", "notes", "colour_map", "opacity", "overwrite"
        reject_options(context, *report_options, reason="needs a report: -o FILE")
        if not (regions or regions_b or select or suggest_regions or as_json or page_source):
            raise SaliencyError("Give regions to compare (--regions FILE), or a report (-o FILE).")

    shared_regions = read_regions(regions, decimal) if regions else []
    second_regions = read_regions(regions_b, decimal) if regions_b else []
    full_names = [source.full_name for source in sources]
    input_options.check_region_images(
        shared_regions, [*full_names, *VARIANT_LETTERS[: len(sources)]]
    )
    input_options.check_region_images(second_regions, [full_names[1], "B"])
    slot_boxes = read_regions(slots, decimal) if slots else None
    loaded_model = saliency_core.load(model)
    images = [source.open() for source in sources]
    names, sizes = _get_display_names(sources), [image.size for image in images]
    page_context = None
    if page_source:
        page_context = open_context(page_source, slot_boxes, sizes, screen_height)
        screen_height = None  # The option applies to the page, and not to the variants.
    if suggest_regions:
        from saliency_core import suggestions

        first_height = images[0].screen_height if screen_height is None else screen_height
        shared_regions += suggestions.suggest_regions(images[0].image, screen_height=first_height)
    image_regions = [list(image.regions) for image in images]
    image_regions[1] += select_image_regions(second_regions, full_names[1], "B")
    search_images = [create_search_image(image.size, image.image) for image in images]
    variant_regions = assign_regions(shared_regions, full_names, search_images, image_regions)
    if page_context:
        variant_regions = list(map(add_slot_region, names, sizes, variant_regions, strict=True))
    _require_regions(checked_names, sources, variant_regions)

    if screen_height is None:
        screen_height = next((image.screen_height for image in images if image.screen_height), None)
    heights = choose_screen_heights(sizes, screen_height)

    def predict_variant(index: int) -> Variant:
        """Predict one variant, keeping only downscaled pixels to limit memory use."""
        prediction = loaded_model.predict(
            images[index].image,
            centre_bias=centre_bias,
            screen_height=heights[index],
            steady=True,
        )
        thumbnail = prediction.downscale(MAX_IMAGE_SIDE).image if output else None
        return Variant(names[index], prediction.drop_pixels(), variant_regions[index], thumbnail)

    indices = show_progress(range(len(names)), "Predicting", len(names))
    main_region, header = next(iter(checked_names), None), ReportHeader(title, notes)
    comparison: Comparison
    if page_context:
        placed_variants = [
            PlacedVariant.from_placements(
                names[index],
                variant_regions[index],
                *predict_placements(loaded_model, images[index].image, page_context, centre_bias),
            )
            for index in indices
        ]
        comparison = ContextComparison(
            placed_variants, main_region, context_name=page_context.name, slots=page_context.slots
        )
    else:
        comparison = Comparison([*map(predict_variant, indices)], main_region)
    if output:
        if isinstance(comparison, ContextComparison):
            variant_images = [image.image for image in images]
            report = render_context_report(comparison, variant_images, loaded_model, style, header)
        else:
            report = render_comparison_report(comparison, loaded_model, style, header)
        manifest.write({output: report}, origin)
    if as_json:
        print(json.dumps(comparison.as_dict() | {"verdict": comparison.verdict()}))
    else:
        _print_comparison(comparison)
    if output:
        print_status(f"Wrote {output}")
    failures = [
        (row, index)
        for row in map(comparison.region, checked_names)
        for index in row.worse_variants
    ]
    for row, index in failures:
        label, certainty = comparison.format_label(index), row.judge_pair(0, index)
        print_status(f"Worse: {label} {certainty} gives “{row.name}” less attention than A")
    if failures:
        raise Exit(WORSE_EXIT_STATUS)


def _require_regions(
    names: list[str], sources: list[InputSource], variant_regions: list[list[Region]]
) -> None:
    """Require each region of --fail-if-worse in every variant, or the check could never fail."""
    for source, regions in zip(sources, variant_regions, strict=True):
        keys = {region.key for region in make_region_names_unique(regions)}
        for name in names:
            if normalise_region_name(name) not in keys:
                raise SaliencyError(
                    f"--fail-if-worse: {source} has no region '{name}'. Check the name, or give "
                    "that variant its own box with the column picture."
                )


def _get_display_names(sources: list[InputSource]) -> list[str]:
    """Return the file names, or the full paths if the names are not unique."""
    names = [source.name for source in sources]
    return names if len(set(names)) == len(names) else [*map(str, sources)]


def _print_comparison(comparison: Comparison) -> None:
    def format_cell(share: RegionShare | None) -> str:
        if not share:
            return "–"
        if share.low is None or share.high is None:
            return format_percent(share.attention)
        low, high = format_percent(share.low).removesuffix("%"), format_percent(share.high)
        return f"{format_percent(share.attention)} ({low} to {high})"

    def format_row(name: str, region: ComparedRegion) -> list[str]:
        return [name, *map(format_cell, region.shares), region.outcome]

    rows = []
    for region in comparison.regions:
        rows.append(format_row(region.name, region))
        if region.first_screen:
            rows.append(format_row("  on the first screen", region.first_screen))
    print(comparison.verdict())
    if rows:
        print_table(["Region", *VARIANT_LETTERS[: len(comparison.variants)], "Winner"], rows)
        print()
        _print_gaze_timings(comparison)
        print_status(", ".join(map(comparison.format_label, range(len(comparison.variants)))))
        if isinstance(comparison, ContextComparison):
            print_status(comparison.context_note)
        print_status(comparison.range_note)


def _print_gaze_timings(comparison: Comparison) -> None:
    rows = [
        [
            f"{region.name} in {VARIANT_LETTERS[index]}",
            *map(format_viewer_share, share.sighting.seen.values()),
            format_first_look(share.sighting),
        ]
        for region in comparison.regions
        for index, share in region.shares_by_variant.items()
        if share.sighting
    ]
    headings = [f"in {seconds} s" for seconds in gaze.REPORTED_SECONDS]
    print_table(["Viewers who see", *headings, "First look"], rows)
