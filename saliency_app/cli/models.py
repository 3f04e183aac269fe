"""`saliency adapt`, `export` and `publish`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from typer import Argument, Option

from saliency_app.cli.console import print_note, print_status, print_table, show_progress
from saliency_app.cli.options import DatasetDirectory, ModelName, Overwrite
from saliency_app.cli.study_options import add_study_options
from saliency_core import SaliencyError
from saliency_core.base.files import check_writable, sanitise_file_name
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.metrics import METRICS
from saliency_core.models import storage
from saliency_core.models.loading import DEFAULT_MODEL


@add_study_options
def adapt_model(
    dataset: DatasetDirectory,
    model: ModelName = DEFAULT_MODEL,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="The new model's directory.", show_default="runs/MODEL-DATASET"
        ),
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    from saliency_core import adaptation
    from saliency_core.data import open_dataset

    study = open_dataset(dataset, **options)
    output = output or Path(
        "runs", sanitise_file_name(f"{storage.get_model_name(model)}-{study.name}")
    )
    source_directory = storage.resolve_model_directory(model)
    if output.resolve() == source_directory.resolve():
        raise SaliencyError(f"{output} is the input model. Choose another -o.")
    origin = compute_origin(dataset, source_directory)
    paths = [output / name for name in (*storage.MODEL_FILES, "density.onnx")]
    # The weights are copied unchanged, so a dry run detects a conflict before the slow fitting.
    weights = {
        output / name: content
        for name, content in storage.read_model_files(source_directory).items()
        if name != storage.CARD_FILE
    }
    OutputManifest(overwrite).check_unedited(*paths, origin=origin)
    OutputManifest(overwrite, dry_run=True).write(weights, origin)
    check_writable(output)
    with TemporaryDirectory() as directory:
        result = adaptation.adapt(study, model, Path(directory), show_progress)
        # The config comes last, so that a partly replaced directory does not load as a model.
        names = [*storage.read_model_files(Path(directory)), storage.CONFIG_FILE]
        files = {output / name: Path(directory, name).read_bytes() for name in names}
    OutputManifest(overwrite).write(files, origin, outdated=paths)
    print(f"Cross-validated on {result.image_count} images of {study.name}")
    rows = (
        [METRICS[metric].label, f"{result.before[metric]:.4f}", f"{result.after[metric]:.4f}"]
        for metric in result.before
    )
    print_table(["Metric", "Before", "After"], rows)
    for note in result.notes:
        print_note(note)
    print_status(f"Wrote {output}. Use it with --model {output}")


def export_model(
    model: Annotated[str, Argument(help="A built-in name, a directory or a Hub id.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A new directory.",
            show_default="the model's, or runs/MODEL-onnx",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    from saliency_app.export import onnx_files

    # Never write into the installed package or the Hub cache.
    if output is None and (model in storage.list_bundled_models() or not Path(model).is_dir()):
        output = Path("runs", sanitise_file_name(f"{model}-onnx"))
    network_path = onnx_files.export_model(model, output, overwrite)
    print_status(f"Wrote {network_path} and {network_path.with_name(onnx_files.DENSITY_FILE)}")


def publish_to_hub(
    repository: Annotated[
        str | None, Argument(help="owner/name on the Hub; with --shipped, only the owner.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", "-m", help="Upload this model with its card and licence.")
    ] = None,
    shipped: Annotated[
        bool, Option("--shipped", help="Upload each built-in model as OWNER/saliency-NAME.")
    ] = False,
    space: Annotated[bool, Option("--space", help="Upload the web app as a Space.")] = False,
    static: Annotated[
        bool,
        Option("--static", help="Make the Space a free one, where the browser runs the model."),
    ] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the Space to this directory, and upload nothing."),
    ] = None,
    public: Annotated[
        bool, Option("--public", help="Make the repository public. A new one is otherwise private.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    from saliency_core import hub

    space = space or static
    if bool(model) + shipped + space != 1:
        raise SaliencyError("Give one of --model, --shipped and --space; --static is for --space.")
    if output:
        if not space or public:
            raise SaliencyError("-o writes a Space to a directory: give --space, and no --public.")
        _write_space(output, static, overwrite)
    elif overwrite:
        raise SaliencyError("--overwrite applies only to a directory given with -o.")
    elif not repository:
        raise SaliencyError(
            f"Name the repository, as OWNER/NAME{', or a directory, with -o' if space else ''}."
        )
    elif model:
        print(hub.publish_model(model, repository, public=public))
    elif space:
        sdk: Literal["static", "gradio"] = "static" if static else "gradio"
        print(hub.upload_files(_build_space_files(static), repository, public=public, sdk=sdk))
    else:
        names = sorted(storage.list_bundled_models(), key=lambda name: name != DEFAULT_MODEL)
        repositories = [f"{repository}/saliency-{name}" for name in names]
        for name, target in zip(names, repositories, strict=True):
            print(hub.publish_model(name, target, public=public))
        print_status(f"To make the app use them, set SALIENCY_MODELS={','.join(repositories)}")


def _build_space_files(static: bool) -> dict[str, bytes]:
    from saliency_app.hosting import space, static_site

    return static_site.build_site_files() if static else space.collect_space_files()


def _write_space(directory: Path, static: bool, overwrite: bool) -> None:
    from saliency_core.hub import is_space_file

    check_writable(directory)
    files = {directory / name: content for name, content in _build_space_files(static).items()}
    manifest = OutputManifest(overwrite)
    # A stale module would shadow a new one, and a withdrawn model would still be offered.
    stale_paths = [
        path
        for path in directory.rglob("*")
        if path not in files
        and manifest.is_listed(path)
        and is_space_file(path.relative_to(directory).as_posix())
    ]
    manifest.write(files, outdated=stale_paths)
    print_status(f"Wrote {directory}, and uploaded nothing.")
    if static:
        print_status(
            f'To see it, run: python -m http.server --bind 127.0.0.1 --directory "{directory}"'
        )
