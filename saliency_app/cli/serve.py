"""`saliency app` and `saliency dashboard`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from saliency_app.cli.options import require_directories
from saliency_core.base.resources import get_resource_path
from saliency_core.errors import require_extra


def serve_web_app(
    port: Annotated[
        int | None, Option(min=1, max=65535, show_default="the first free from 7860")
    ] = None,
    host: Annotated[
        str | None, Option(help="0.0.0.0 accepts remote connections.", show_default="127.0.0.1")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            help="Offer this model. Repeatable.",
            show_default="SALIENCY_MODELS, or the built-in ones",
        ),
    ] = None,
) -> None:
    require_extra("app", "The web page")
    from saliency_app.web import serve

    serve(models, host, port)


def serve_dashboard(
    results: Annotated[
        Path | None,
        Argument(
            help="A directory with output of evaluate, train or ablate.",
            show_default="the shipped results",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        Option(
            help="The directory with the data sets, to show their images.",
            show_default="where each was when scored, else data",
        ),
    ] = None,
    port: Annotated[int, Option(min=1, max=65535)] = 8501,
    host: Annotated[
        str, Option(help="Whoever can reach it can browse this machine's data sets.")
    ] = "127.0.0.1",
) -> None:
    require_extra("dashboard", "The dashboard")
    from streamlit import net_util
    from streamlit.web import cli

    # Streamlit has no setting to disable its lookup of this machine's external address.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    require_directories(results, data)
    settings = {
        "server.address": host,
        "server.port": port,
        "server.headless": True,
        "server.fileWatcherType": "none",
        "runner.postScriptGC": False,  # With a model loaded, collection delays the next rerun.
        "browser.gatherUsageStats": False,
        "client.toolbarMode": "viewer",
    }
    dashboard_directory = get_resource_path("dashboard")
    sys.path.append(str(dashboard_directory.parent))
    flags = [f"--{key}={value}" for key, value in settings.items()]
    directories = filter(None, (results or get_resource_path("results"), data))
    cli.main(["run", str(dashboard_directory / "main.py"), *flags, "--", *map(str, directories)])
