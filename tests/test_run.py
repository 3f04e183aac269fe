"""run.py, which installs and starts the project on every system."""

import itertools
import os
import runpy
import shutil
import sys

import pytest

from tests.support.helpers import run_python
from tests.support.paths import ROOT

REQUIREMENT_FILES = "pyproject.toml", "requirements.txt", "requirements-dev.txt"


@pytest.fixture
def clone(tmp_path):
    for name in ("run.py", ".python-version", *REQUIREMENT_FILES):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


@pytest.fixture
def install(clone):
    """Return a function that installs on a mock system. `versions[0]` is the running Python."""

    def install_on(system, versions, extra="app"):
        script_globals, commands = (
            runpy.run_path(clone / "run.py")["install_packages"].__globals__,
            [],
        )

        def query_interpreter(python):
            if python == [sys.executable]:
                return versions[0], system
            return next(((v, system) for v in versions if python[-1].endswith(v)), ("", ""))

        def run_command(*command):
            commands.append(" ".join(map(str, command)))
            (clone / ".venv").mkdir(exist_ok=True)

        script_globals.update(query_interpreter=query_interpreter, run_command=run_command)
        script_globals["install_packages"](extra)
        return commands

    return install_on


@pytest.mark.parametrize(
    ("system", "versions", "expected"),
    [
        ("linux x86_64", ["3.14"], sys.executable),
        ("win32 win-amd64", ["3.15", "3.11", "3.14"], "3.14"),
        ("darwin arm64", ["3.9", "3.14"], "3.14"),
    ],
)
def test_supported_interpreter_is_selected(install, system, versions, expected):
    assert f"{expected} -m venv" in install(system, versions)[0]


@pytest.mark.parametrize(
    ("system", "version", "message"),
    [
        ("linux x86_64", "3.15", "needs Python 3.14, not 3.15"),
        ("win32 win-arm64", "3.14", "the x64 build"),
        ("darwin x86_64", "3.14", "Intel Macs"),
    ],
)
def test_unsupported_platform_exits_before_creating_venv(install, clone, system, version, message):
    with pytest.raises(SystemExit, match=message):
        install(system, [version], "dev")
    assert not (clone / ".venv").exists()


def test_packages_are_reinstalled_only_when_requirements_change(install, clone):
    machine = "linux x86_64", ["3.14"]
    assert install(*machine)
    assert not install(*machine)
    later = (clone / ".venv/.installed-app").stat().st_mtime + 10
    os.utime(clone / "requirements.txt", (later, later))
    assert install(*machine)


@pytest.mark.parametrize("extras", [*itertools.permutations(["app", "dashboard", "dev"])])
def test_each_task_installs_only_its_extra_in_any_order(install, extras):
    machine = "linux x86_64", ["3.14"]
    constraints = "--constraint=requirements.txt --constraint=requirements-dev.txt"
    for index, extra in enumerate(extras):
        commands = install(*machine, extra)
        if "dev" in extras[:index]:
            assert not commands
        else:
            assert commands[-1].endswith(f"pip install -q {constraints} -e .[{extra}]")
    assert not any(install(*machine, extra) for extra in extras)


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt"])
def test_constraint_file_includes_no_other_file(name):
    assert "\n-" not in "\n" + (ROOT / name).read_text()


def test_current_interpreter_is_supported_and_missing_one_is_not():
    is_supported = runpy.run_path(ROOT / "run.py")["is_supported"]
    assert is_supported([sys.executable])
    assert not is_supported(["no-such-python"])


def test_unknown_task_prints_usage(clone):
    process = run_python(clone / "run.py", "ap")
    assert process.returncode == 1
    assert "app | dashboard | test" in process.stderr
