"""`make check-wheels`: whether the pinned packages have wheels for every supported platform.

uv resolves them for each platform, and installs nothing. It needs the network, so it is not part
of the test suite.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from run import CONSTRAINT_FILES, ROOT, VERSION

SYSTEMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
)
OLDEST_MACOS = "14.0"
WITHOUT_WHEEL = "font-roboto"  # Only fonts, so it installs without a compiler.
# What the Hub adds to requirements.txt when it builds a Gradio Space.
SPACES_REQUIREMENTS = "gradio[oauth,mcp]\nuvicorn>=0.14.0\nwebsockets>=10.4\nspaces"
PROJECT = ("pyproject.toml", *(f"--constraints={name}" for name in CONSTRAINT_FILES))


def resolve_packages(platform, *sources, extra_requirements=""):
    """Return the names of the packages that would be installed, or uv's error message."""
    command = [sys.executable, "-m", "uv", "pip", "compile", *sources, "-", "--quiet"]
    command += ["--python-platform", platform, "--python-version", VERSION]
    command += ["--only-binary", ":all:", "--no-binary", WITHOUT_WHEEL]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    process = subprocess.run(
        command, input=extra_requirements, cwd=ROOT, env=environment, capture_output=True, text=True
    )
    return (
        process.stderr
        if process.returncode
        else set(re.findall(r"(?m)^([\w-]+)==", process.stdout))
    )


def iter_cases():
    """Yield a label and the arguments of `resolve_packages` for each platform and extra."""
    for system in SYSTEMS:
        for extra in ("app", "dashboard", "dev"):
            yield f"{system}: {extra}", (system, *PROJECT, f"--extra={extra}")


def main():
    labels, arguments = zip(*iter_cases(), strict=True)
    with ThreadPoolExecutor(4) as pool:
        results = dict(
            zip(labels, pool.map(lambda case: resolve_packages(*case), arguments), strict=True)
        )
    space_platform = SYSTEMS[0]
    results["a Gradio Space"] = resolve_packages(
        space_platform, "requirements.txt", extra_requirements=SPACES_REQUIREMENTS
    )
    for label, packages in results.items():
        print(label, f"FAILS\n{packages}" if isinstance(packages, str) else "resolves", sep=": ")
    assert not any(isinstance(packages, str) for packages in results.values())

    pinned = resolve_packages(space_platform, "requirements.txt")
    required = resolve_packages(space_platform, *PROJECT, "--extra=app")
    assert not pinned - required, f"The web app does not need {pinned - required}."
    assert required <= pinned, required - pinned
    all_pinned = resolve_packages(space_platform, *CONSTRAINT_FILES)
    all_required = resolve_packages(space_platform, *PROJECT, "--extra=dev")
    assert all_pinned == all_required, f"Unused or unpinned: {all_pinned ^ all_required}"


if __name__ == "__main__":
    main()
