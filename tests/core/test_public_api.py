"""The flat API of `saliency_core`."""

import inspect

import pytest

import saliency_core
from tests.support.helpers import run_python

FUNCTIONS = [
    name for name in saliency_core.__all__ if inspect.isfunction(getattr(saliency_core, name))
]


def test_import_loads_no_dependency():
    script = "import sys, saliency_core; print({'numpy', 'cv2', 'torch'} & set(sys.modules))"
    assert run_python("-c", script).stdout.strip() == "set()"


def test_unknown_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="'predict'"):
        saliency_core.predict  # noqa: B018


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_has_explicit_and_documented_parameters(name):
    function = getattr(saliency_core, name)
    code = function.__code__
    assert not code.co_flags & inspect.CO_VARKEYWORDS
    for parameter in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        assert f"{parameter}:" in function.__doc__
    assert "Return" in function.__doc__
