"""Binds a tab's upload panel, results and buttons to its `TabState`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from saliency_app.web import components as ui
from saliency_app.web import jobs, limits, upload_directory
from saliency_app.web.notices import format_notice
from saliency_app.web.tab_state import TabState
from saliency_app.web.upload_validation import UploadValidator, validate_uploads
from saliency_core import SaliencyError

ClientUpdate = dict[str, Any]  # The argument of `applyUpdate` in static/tab_store.js.

_UNREACHABLE_MESSAGE = "The server is busy or out of reach. Your files and regions are kept."
_UPLOAD_FAILED_MESSAGE = "Nothing was added. The server may be busy or out of reach; add it again."
_EMPTY_STATE = TabState()


def _make_download_update(path: str) -> ClientUpdate:
    return {"download": {"url": upload_directory.get_url(path), "name": Path(path).name}}


class TabController:
    """Creates a tab's events. Handlers take the `TabState`, followed by their controls' values."""

    def __init__(
        self,
        name: str,
        prompt: str,
        validate: UploadValidator,
        max_files: int = 1,
        initial_state: TabState = _EMPTY_STATE,
    ) -> None:
        self.name = name
        config = {
            "maxFiles": max_files,
            "maxMegabytes": limits.MAX_FILE_MEGABYTES,
            "initialState": initial_state.model_dump(),
        }
        self._upload_panel = gr.HTML(
            "",
            html_template=ui.render_macro(
                "render_upload_panel", name, prompt, max_files, upload_directory.list_examples()
            ),
            js_on_load=f"new UploadPanel(element, props, trigger, '{name}', {json.dumps(config)})",
            apply_default_css=False,
            elem_id=name,
            elem_classes="upload-block",
        )
        self._update = gr.JSON(visible=False)
        self._connect_validator(validate)

    def create_header_controls(self) -> list[gr.Textbox]:
        """Create the inputs of a `ReportHeader`. static/report_headers.js stores them per image."""
        controls = [
            gr.Textbox(label="Title", max_length=200, elem_id=f"{self.name}-title"),
            gr.Textbox(label="Notes", lines=3, max_length=10_000, elem_id=f"{self.name}-notes"),
        ]
        script = f"() => TabStore.all.{self.name}.headers.getText()"
        self._upload_panel.change(None, None, controls, js=script, api_visibility="private")
        return controls

    def create_result(self, name: str) -> gr.HTML:
        return gr.HTML(elem_id=name, elem_classes="result", apply_default_css=False)

    def bind_result(
        self, result: gr.HTML, render: Callable[..., str], controls: Sequence[Any], **options: Any
    ) -> None:
        """Render `result` again whenever the state or one of `controls` changes."""
        inputs = [self._upload_panel, *controls]
        dependency = gr.on(
            [component.change for component in inputs],
            self._wrap_renderer(render),
            inputs,
            result,
            trigger_mode="always_last",
            show_progress="minimal",
            **limits.PRIVATE_EVENT_OPTIONS | options,
        )
        self._bind_failure_notice(dependency, result)

    def bind_job_result(
        self,
        result: gr.HTML,
        render: Callable[..., str],
        controls: Sequence[Any],
        needs_job: Callable[..., bool] = lambda state, *_: bool(state.files),
    ) -> None:
        """Bind `result` to a renderer that may be a long job, which any change cancels."""
        has_job = ui.show_errors(
            lambda state_json, *values: needs_job(TabState.from_json(state_json), *values)
        )
        inputs = [self._upload_panel, *controls]
        for event in jobs.run_on_change(
            self._wrap_renderer(render), has_job, inputs, result, self.name
        ):
            self._bind_failure_notice(event, result)

    def bind_action(
        self,
        event: Any,
        action: Callable[..., ClientUpdate],
        controls: Sequence[Any] = (),
        progress_target: gr.HTML | None = None,
    ) -> None:
        """Run `action` on `event`, and apply the `ClientUpdate` that it returns in the browser."""

        def handle_event(state_json: str, *values: Any) -> ClientUpdate:
            try:
                return action(TabState.from_json(state_json), *values)
            except SaliencyError as error:
                return {"notice": format_notice(error)}

        inputs = [self._upload_panel, *controls]
        dependency = event(
            handle_event,
            inputs,
            self._update,
            show_progress="minimal",
            show_progress_on=progress_target,
            **limits.PRIVATE_EVENT_OPTIONS,
        )
        # Gradio passes a reactive proxy. In the state, it would break the identity of added boxes.
        script = "store.applyUpdate(JSON.parse(JSON.stringify(response)))"
        self.bind_script(dependency.success, script, self._update)
        self.bind_script(
            dependency.failure, f"store.showNotice({json.dumps(_UNREACHABLE_MESSAGE)})"
        )

    def add_download_button(
        self, label: str, publish: Callable[..., str], controls: Sequence[Any] = ()
    ) -> None:
        """Add a button that calls `publish` when it is clicked, and downloads the file."""
        self.bind_action(
            ui.create_button(label).click,
            lambda *args: _make_download_update(publish(*args)),
            controls,
        )

    def bind_script(self, event: Any, script: str, response: gr.JSON | None = None) -> None:
        """Run `script` in the browser on `event`, with `store` and `response` in scope."""
        js = f"(response) => {{ const store = TabStore.all.{self.name}; {script}; }}"
        event(None, response, js=js, api_visibility="private")

    def _connect_validator(self, validate: UploadValidator) -> None:
        """Handle the panel's submit event, whose data is a `TabState` that lists new uploads."""

        @ui.show_errors
        def validate_submission(state_json: str, event: gr.EventData) -> ClientUpdate:
            uploads = TabState.from_json(event.uploads)
            accepted, errors = validate_uploads(TabState.from_json(state_json), uploads, validate)
            return {"accepted": accepted, "errors": [format_notice(error) for error in errors]}

        response = gr.JSON(visible=False)
        dependency = self._upload_panel.submit(
            validate_submission,
            self._upload_panel,
            response,
            trigger_mode="multiple",
            show_progress="minimal",
            show_progress_on=self._upload_panel,
            **limits.PRIVATE_EVENT_OPTIONS,
        )
        failure = json.dumps({"accepted": [], "errors": [_UPLOAD_FAILED_MESSAGE]})
        self.bind_script(dependency.success, "store.resolveValidation(response)", response)
        self.bind_script(dependency.failure, f"store.resolveValidation({failure})")

    def _wrap_renderer(self, render: Callable[..., str]) -> Callable[..., str]:
        @ui.show_errors
        def render_state(state_json: str, *values: Any) -> str:
            state = TabState.from_json(state_json)
            try:
                content = render(state, *values)
            except SaliencyError as error:
                content = ui.render_macro("render_notice", format_notice(error))
            return ui.render_macro("render_tab_content", self.name, content)

        return render_state

    def _bind_failure_notice(self, event: Any, result: gr.HTML) -> None:
        """Show a notice if `event` fails. Gradio would keep the stale result and show a toast."""
        notice = ui.render_macro(
            "render_tab_content",
            self.name,
            ui.render_macro("render_notice", _UNREACHABLE_MESSAGE, "retry"),
        )
        event.failure(
            None, None, result, js=f"() => {json.dumps(notice)}", api_visibility="private"
        )
