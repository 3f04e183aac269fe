"""The Gradio web app."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import closing

import gradio as gr
from starlette.middleware import Middleware

from saliency_app.outputs.report import render_macro
from saliency_app.web import (
    about_tab,
    api,
    batch_tab,
    compare_tab,
    gradio_hooks,
    image_tab,
    limits,
    memory,
    prediction_cache,
    upload_directory,
    video_tab,
    webcam_tab,
)
from saliency_app.web.components import read_static_file
from saliency_app.web.model_registry import ModelRegistry
from saliency_app.web.request_limits import RequestLimitMiddleware
from saliency_app.web.shutdown import exit_on_stop_signal
from saliency_core import SaliencyError, available_models
from saliency_core.base.names import split_names
from saliency_core.base.parallel import limit_blas_threads

TITLE = "Where will people look?"
_TABS = {
    "Picture": image_tab,
    "Compare": compare_tab,
    "Webcam": webcam_tab,
    "Video": video_tab,
    "Batch": batch_tab,
    "About": about_tab,
}

_SCRIPTS = (
    "tab_store",
    "report_headers",
    "upload_panel",
    "boxes",
    "variants",
    "player",
    "camera",
    "queue",
)
_APP_KWARGS = {"middleware": [Middleware(RequestLimitMiddleware)]}


def _build_page(models: ModelRegistry) -> gr.Blocks:
    # Even without monitoring, Gradio stores 10,000 timings and summarises them after each request,
    # which increases latency and memory use.
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "200")
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", "1000")
    page = gr.Blocks(title=TITLE, analytics_enabled=False, fill_width=True)
    gradio_hooks.install_hooks(page)
    with page:
        gr.Markdown(f"# {TITLE}", elem_id="title")
        with gr.Tabs(elem_id="tabs"):
            for label, tab in _TABS.items():
                with gr.Tab(label, id=label.lower()):
                    tab.build_tab(models)
        page.load(None, js="() => start()", api_visibility="private")
        api.build_endpoints(models)
    # `api_open=False`, because calls that bypass the queue would bypass its limits.
    page.queue(max_size=limits.MAX_QUEUE_LENGTH, api_open=False)
    return page


def serve(
    models: Sequence[str] | None = None, host: str | None = None, port: int | None = None
) -> None:
    """Serve the web app until a stop signal arrives.

    Args:
        models: Names, directories or Hub ids of the models that clients may select. The first is
            the default. None reads `SALIENCY_MODELS`, and falls back to the built-in models.
        host: Address to listen on. None selects loopback, or every interface in a Space.
        port: Port to listen on. None selects Gradio's default, 7860.

    Raises:
        SaliencyError: If the default model cannot be loaded, two models have the same name, the
            port is unavailable, or a request guard is not in force.
    """
    configured_models = split_names([os.environ.get("SALIENCY_MODELS", "")])
    registry = ModelRegistry(models or configured_models or available_models())
    with (
        exit_on_stop_signal(),
        limit_blas_threads(),
        upload_directory.create_root(),
        closing(_build_page(registry)) as page,
    ):
        gradio_hooks.verify_guards(_APP_KWARGS)
        _launch_page(page, host, port)
        disk_monitor = upload_directory.DiskUsageMonitor()
        while True:
            for _ in range(round(limits.CLEANUP_INTERVAL_SECONDS / limits.DISK_CHECK_SECONDS)):
                time.sleep(limits.DISK_CHECK_SECONDS)
                disk_monitor.enforce_limit()
            upload_directory.delete_expired_files()
            prediction_cache.evict_stale_entries()
            gradio_hooks.clear_file_registry(page)
            memory.trim_heap()


def _build_theme() -> gr.Theme:
    """Build a neutral theme whose accent colour differs from a heatmap's peaks."""
    return gr.themes.Default(
        primary_hue="indigo",
        font=["system-ui", "sans-serif"],  # The default font loads from a third party.
        font_mono=["ui-monospace", "monospace"],
    ).set(
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        button_secondary_background_fill="white",
        button_secondary_background_fill_hover="*neutral_100",
        button_secondary_background_fill_dark="*neutral_800",
        button_secondary_border_color="*neutral_300",
        button_secondary_border_color_dark="*neutral_700",
        button_border_width="1px",
        button_border_width_dark="1px",
    )


def _launch_page(page: gr.Blocks, host: str | None, port: int | None) -> None:
    script = f"const BOX_STYLE = {json.dumps(read_static_file('boxes.css'))};"
    script += f"const PLAYER_STYLE = {json.dumps(read_static_file('player.css'))};"
    script += "".join(read_static_file(f"{name}.js") for name in _SCRIPTS)
    # Gradio's `css` option breaks selectors with commas. The id raises our rules' specificity.
    style = f":root:not(#specificity) {{{render_macro('styles')}{read_static_file('page.css')}}}"
    try:
        page.launch(
            server_name=host or ("0.0.0.0" if os.environ.get("SPACE_ID") else None),
            server_port=port,
            share=False,
            prevent_thread_lock=True,
            app_kwargs=dict(_APP_KWARGS),
            max_threads=limits.MAX_THREADS,
            theme=_build_theme(),
            head=f"<script>{{{script}}}</script><style>{style}</style>",
            max_file_size=f"{limits.MAX_FILE_MEGABYTES}mb",
            state_session_capacity=limits.MAX_SESSIONS,
            footer_links=["api"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
    except OSError as error:
        raise SaliencyError(
            f"Cannot listen on port {port or 7860}. Choose another with `port`."
        ) from error
