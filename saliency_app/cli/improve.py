"""`saliency improve`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import saliency_core
from saliency_app.cli import input_options
from saliency_app.cli.console import print_status
from saliency_app.cli.options import ModelName, Overwrite, reject_options
from saliency_app.outputs.report import ReportHeader, render_advice_report
from saliency_app.outputs.sources import expand_pages
from saliency_core import SaliencyError
from saliency_core.advice import MAX_CHANGES, Advice, improve
from saliency_core.base.images import encode_image, read_image
from saliency_core.base.manifest import OutputManifest
from saliency_core.comparison import format_percent
from saliency_core.models.loading import DEFAULT_MODEL
from saliency_core.regions import read_regions, select_image_regions


def improve_region(
    context: Context,
    image: Annotated[str, Argument(help="An image, a PDF, an HTML file or a URL.")],
    region: Annotated[
        str, Option(metavar="NAME", help="The region that should get more attention.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A directory for the previews and a report.")
    ] = None,
    model: ModelName = DEFAULT_MODEL,
    regions: input_options.RegionFile = None,
    suggest_regions: input_options.SuggestRegions = False,
    page: Annotated[int | None, Option(min=1, help="The page of a document.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    viewport: input_options.Viewport = "desktop",
    select: input_options.Selectors = None,
    screen_height: input_options.ScreenHeight = None,
    title: input_options.Title = "",
    notes: input_options.Notes = "",
    decimal: input_options.Decimal = None,
    overwrite: Overwrite = False,
) -> None:
    if not (regions or select or suggest_regions):
        raise SaliencyError("Give the design's regions: --regions FILE, or --suggest-regions.")
    if not output:
        reject_options(context, "title", "notes", "overwrite", reason="needs an output: -o DIR")
    input_options.check_decimal(context, regions)
    pages = expand_pages(*input_options.parse_inputs(context, [image], viewport, select or []))
    if (page is None and len(pages) > 1) or (page or 1) > len(pages):
        raise SaliencyError(f"Choose a page of {pages[0].path} from 1 to {len(pages)}: --page N.")
    source = pages[(page or 1) - 1]
    report_path, preview_paths = None, []
    if output:
        report_path = output / f"{source.stem}.advice.html"
        preview_paths = [output / f"{source.stem}.change-{i + 1}.png" for i in range(MAX_CHANGES)]
        for path in (report_path, *preview_paths):
            input_options.prepare_output(path, [source.path, regions])

    boxes = read_regions(regions, decimal) if regions else []
    input_options.check_region_images(boxes, [source.full_name])
    opened = source.open()
    pixels = read_image(opened.image)
    screen_height = opened.screen_height if screen_height is None else screen_height
    boxes = [*select_image_regions(boxes, source.full_name), *opened.regions]
    if suggest_regions:
        boxes += saliency_core.suggest_regions(pixels, screen_height=screen_height)
    loaded_model = saliency_core.load(model)
    advice = improve(loaded_model, pixels, boxes, region, screen_height)

    previews = dict(zip(advice.changes, preview_paths, strict=False))
    if report_path:
        contents: dict[Path, bytes | str] = {
            path: encode_image(advice.draw_preview(change), ".png")
            for change, path in previews.items()
        }
        header = ReportHeader(title, notes)
        contents[report_path] = render_advice_report(
            advice, source.relative_name, loaded_model, header
        )
        # An earlier run may have left more previews, which would pass for this run's.
        OutputManifest(overwrite).write(contents, source.origin, outdated=preview_paths)
    if as_json:
        changes = [
            change.as_dict() | {"image": str(previews[change]) if previews else None}
            for change in advice.changes
        ]
        result = {"region": advice.region.name, "attention": advice.attention, "changes": changes}
        print(json.dumps(result | {"summary": advice.summary}))
    else:
        _print_advice(advice)
    print_status(advice.note)
    if report_path:
        print_status(f"Wrote {', '.join(map(str, [*previews.values(), report_path]))}")


def _print_advice(advice: Advice) -> None:
    print(advice.summary)
    for number, change in enumerate(advice.changes, start=1):
        effect = f"It would get {format_percent(change.attention)}, {change.certainty} more."
        print(f"\n{number}. {change.description}\n   {effect} {change.loss_sentence}".rstrip())
