"""Set up .venv and run a task in it, on Windows, macOS or Linux. `make` calls this too.

python run.py app | dashboard | test [OPTION...]
python run.py setup | setup-app | setup-dashboard      install only: all packages, or one task's
"""

# This script must run on Python 3.8 and later, far enough to find a supported interpreter.
from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# For each task: the extra of pyproject.toml that it needs, and its `python -m` arguments.
TASKS = {
    "app": ("app", ["saliency_app", "app"]),
    "dashboard": ("dashboard", ["saliency_app", "dashboard"]),
    "test": ("dev", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
    "setup": ("dev", []),
    "setup-app": ("app", []),
    "setup-dashboard": ("dashboard", []),
}
# Every extra is installed with the same pins, so that one never changes another's versions.
CONSTRAINT_FILES = ("requirements.txt", "requirements-dev.txt")
# The newest Python for which ONNX Runtime has wheels.
VERSION = (ROOT / ".python-version").read_text().strip()
# Reports the interpreter's architecture, which differs from the machine's under emulation.
_QUERY_SCRIPT = """
import platform, sys, sysconfig
machine = sysconfig.get_platform() if sys.platform == "win32" else platform.machine()
print("%d.%d" % sys.version_info[:2], sys.platform, machine)
"""


def get_platform_error(system: str) -> str | None:
    """Return why no Python version can install the packages on `system`, or None."""
    if system == "darwin x86_64":
        return (
            "ONNX Runtime no longer has builds for Intel Macs. "
            f"On Apple silicon, install the arm64 build of Python {VERSION}."
        )
    if system.startswith("win32") and system != "win32 win-amd64":
        return f"Some packages exist only for the x64 build of Python {VERSION}. Install that."
    return None


def query_interpreter(python: list[str]) -> tuple[str, str]:
    """Return the version and platform of `python`, or empty strings if it does not run."""
    with contextlib.suppress(OSError):
        process = subprocess.run([*python, "-c", _QUERY_SCRIPT], capture_output=True, text=True)
        version, _, system = process.stdout.strip().partition(" ")
        return version, system
    return "", ""


def is_supported(python: list[str]) -> bool:
    version, system = query_interpreter(python)
    return version == VERSION and not get_platform_error(system)


def find_python() -> list[str]:
    """Return the command of a supported interpreter, preferring the current one."""
    versioned_command = ["py", f"-V:{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    for python in ([sys.executable], versioned_command):
        if is_supported(python):
            return python
    version, system = query_interpreter([sys.executable])
    sys.exit(
        get_platform_error(system)
        or f"This needs Python {VERSION}, not {version}. "
        "Install it beside yours, from python.org, and run this again."
    )


def run_command(*command: object) -> None:
    if exit_code := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(exit_code)


def get_stamp_path(extra: str) -> Path:
    return VENV / f".installed-{extra}"


def is_installed(extra: str) -> bool:
    """Return whether `extra` was installed after the last change to the requirement files."""
    change_time = max(
        (ROOT / name).stat().st_mtime for name in ("pyproject.toml", *CONSTRAINT_FILES)
    )
    stamp = get_stamp_path(extra)
    return stamp.exists() and stamp.stat().st_mtime >= change_time


def install_packages(extra: str) -> None:
    """Add the project with `extra` to .venv, unless it is up to date."""
    if is_installed(extra) or is_installed("dev"):  # `dev` includes every other extra.
        return
    if not PYTHON.exists():
        python = find_python()
    elif is_supported([str(PYTHON)]):
        python = [str(PYTHON)]
    else:
        sys.exit(f"{VENV} was created with another Python. Delete it, and run this again.")
    print(f"Installing packages into {VENV}. The first time takes a few minutes.", flush=True)
    if not PYTHON.with_name("pip" + PYTHON.suffix).exists():
        run_command(*python, "-m", "venv", VENV)
    constraints = [f"--constraint={name}" for name in CONSTRAINT_FILES]
    run_command(PYTHON, "-m", "pip", "install", "-q", *constraints, "-e", f".[{extra}]")
    get_stamp_path(extra).touch()


def main(task: str = "", *options: str) -> None:
    if task not in TASKS or (options and not TASKS[task][1]):
        sys.exit(__doc__)
    extra, module = TASKS[task]
    install_packages(extra)
    if not module:
        return
    command = [str(PYTHON), "-m", *module, *options]
    if task == "test":
        os.environ["PYTHONUTF8"] = "1"  # The same default encoding on every platform.
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Otherwise, Gradio clients contact the Hub.
        os.environ["OMP_NUM_THREADS"] = "1"  # Two processes share the cores.
    if os.name != "nt":
        os.chdir(ROOT)
        os.execv(PYTHON, command)
    # Windows cannot replace a process. Both get Ctrl-C, and only the child handles it.
    signal.signal(signal.SIGINT, lambda *_: None)
    run_command(*command)


if __name__ == "__main__":
    main(*sys.argv[1:])
