"""Building the static site with the command line, and reading its output in a browser."""

import base64
import os
import shutil
import subprocess
import sys

import numpy as np

from saliency_app.hosting.browser_runtime import PACKAGE, VERSION

NPM = shutil.which("npm")
# Records the worker's latest density, and the time at which each heatmap was drawn.
INSTRUMENTATION_SCRIPT = """
window.Worker = class extends Worker {
  constructor(...args) {
    super(...args);
    this.addEventListener("message", ({data}) => { if (data.density) window.latest = data; });
  }
};
window.drawn = [];
const {putImageData} = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.putImageData = function (...args) {
  if (this.canvas.id === "heatmap") drawn.push(performance.now());
  putImageData.apply(this, args);
};
"""


def build_site(working_directory, python=sys.executable):
    """Build the site offline, with the runtime cached by npm first. Return its directory."""
    archive_directory = working_directory / "cache/visual-saliency/npm" / PACKAGE
    archive_directory.mkdir(parents=True)
    download_command = [NPM, "pack", "--prefer-offline", f"{PACKAGE}@{VERSION}"]
    subprocess.run(download_command, cwd=archive_directory, check=True, capture_output=True)
    environment = {"HF_ASSETS_CACHE": str(working_directory / "cache"), "HF_HUB_OFFLINE": "1"}
    site_directory = working_directory / "site"
    command = [python, "-m", "saliency_app", "publish", "--static", "-o", site_directory]
    subprocess.run(command, env=os.environ | environment, check=True)
    return site_directory


def wait_for_density(frame, action):
    """Call `action`, and return the next density that the page draws."""
    draw_count = frame.evaluate("drawn.length")
    action()
    frame.wait_for_function("count => drawn.length > count", arg=draw_count, timeout=120_000)
    height, content = frame.evaluate("""async () => {
        const reader = new FileReader();
        reader.readAsDataURL(new Blob([latest.density]));
        await new Promise((resolve) => { reader.onload = resolve; });
        return [latest.image.height, reader.result.split(",")[1]];
    }""")
    return np.frombuffer(base64.b64decode(content), np.float32).reshape(height, -1)
