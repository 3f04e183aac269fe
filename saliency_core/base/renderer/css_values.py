"""Rewriting CSS values in the SVG 1.1 syntax that resvg parses."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import tinycss2
from tinycss2.color4 import parse_color

from . import UnsupportedFeatureError

type Token = Any  # tinycss2 has no type annotations.

COLOUR_PROPERTIES = frozenset(
    "fill stroke color stop-color flood-color lighting-color background background-color".split()
)
_COLOUR_KEYWORDS = frozenset("none context-fill context-stroke inherit initial unset".split())
_COLOUR_FUNCTIONS = frozenset("rgb rgba hsl hsla hwb lab lch oklab oklch color".split())
_TRANSFORM_UNITS = {"px": 1, "deg": 1, "rad": 180 / math.pi, "turn": 360}
_AXIS_TRANSFORMS = {
    "translatex": "translate({} 0)",
    "translatey": "translate(0 {})",
    "scalex": "scale({} 1)",
    "scaley": "scale(1 {})",
}
_EQUIVALENT_VALUES = {
    ("transform", "none"): "translate(0)",
    ("fill", "initial"): "black",
    ("fill", "none"): "none",  # resvg matches only lower case.
    ("fill-rule", "evenodd"): "evenodd",
    # Figma's linear dodge and linear burn. Screen is resvg's nearest mode to the first, and
    # Chromium ignores the second.
    ("mix-blend-mode", "plus-lighter"): "screen",
    ("mix-blend-mode", "plus-darker"): "normal",
}


def substitute_variables(value: str, get_variable: Callable[[str], str | None]) -> str | None:
    """Return `value` without var(), or None if a variable is undefined and has no fallback."""
    if "var(" not in value.lower():
        return value

    def substitute(tokens: list[Token]) -> str:
        parts = []
        for token in tokens:
            if token.type != "function":
                parts.append(token.serialize())
            elif token.lower_name != "var":
                parts.append(f"{token.name}({substitute(token.arguments)})")
            else:
                name_tokens, fallback = _split_at_comma(token.arguments)
                name = tinycss2.serialize(name_tokens).strip()
                if (replacement := get_variable(name)) is not None:
                    parts.append(replacement)
                elif fallback is not None:
                    parts.append(substitute(fallback))
                else:
                    raise KeyError(name)
        return "".join(parts).strip()

    try:
        return substitute(_tokenise(value))
    except KeyError:
        return None


def resolve_variables(
    declared: Mapping[str, str], inherited: Mapping[str, str]
) -> Mapping[str, str]:
    """Return an element's custom properties. One that refers to itself is undefined."""
    if not declared:
        return inherited
    resolved: dict[str, str | None] = {}

    def get_variable(name: str) -> str | None:
        if name not in declared:
            return inherited.get(name)
        if name not in resolved:
            resolved[name] = None  # Ends a reference cycle.
            resolved[name] = substitute_variables(declared[name], get_variable)
        return resolved[name]

    names = {*inherited, *declared}
    return {name: value for name in names if (value := get_variable(name)) is not None}


@cache
def is_valid_value(name: str, value: str) -> bool:
    """Return False for an empty value or a misspelt colour, which browsers ignore."""
    if name not in COLOUR_PROPERTIES or len(tokens := _tokenise(value)) != 1:
        return bool(value)
    if tokens[0].type in ("function", "url"):
        return True
    return value.lower() in _COLOUR_KEYWORDS or parse_color(tokens[0]) is not None


@cache
def normalise_value(name: str, value: str) -> str:
    if equivalent := _EQUIVALENT_VALUES.get((name, value.lower())):
        return equivalent
    if name == "font":  # resvg cannot parse a line height, which SVG text does not use.
        return re.sub(r"\s*/\s*[\w.%]+", "", value, count=1)
    if name == "transform":
        return _normalise_transform(_tokenise(value))
    if name in COLOUR_PROPERTIES or name == "filter":
        return _normalise_colours(_tokenise(value))
    return value


def _normalise_colours(tokens: list[Token]) -> str:
    parts = []
    for token in tokens:
        if token.type == "function":
            parts.append(_normalise_function(token))
        elif token.type == "ident" and (colour := parse_color(token)) is not None:
            parts.append("currentColor" if colour == "currentcolor" else _format_hex(*colour))
        else:
            parts.append(token.serialize())
    return "".join(parts).strip()


def _normalise_function(function: Token) -> str:
    if function.lower_name == "light-dark":
        return _normalise_colours(_split_at_comma(function.arguments)[0])
    if function.lower_name not in _COLOUR_FUNCTIONS:
        return f"{function.name}({_normalise_colours(function.arguments)})"
    if (colour := parse_color(function)) and colour.space in ("srgb", "hsl", "hwb"):
        return _format_hex(*colour.to("srgb"))
    # tinycss2 converts no other colour space to sRGB. ColorAide does, but is much slower.
    from coloraide import Color

    text = function.serialize()
    try:
        return _format_hex(*Color(text).convert("srgb").normalize(nans=False)[:])
    except ValueError as error:
        raise UnsupportedFeatureError(f"colour {text[:80]!r}") from error


def _format_hex(*channels: float) -> str:
    """Clip sRGB and alpha channels to the range 0 to 1, as browsers do outside the gamut."""
    return "#" + bytes(round(255 * min(max(value, 0), 1)) for value in channels).hex()


def _normalise_transform(tokens: list[Token]) -> str:
    parts = []
    for token in tokens:
        if token.type == "function":
            template = _AXIS_TRANSFORMS.get(token.lower_name, token.name + "({})")
            parts.append(template.format(_normalise_transform(token.arguments)))
        elif token.type == "dimension" and token.lower_unit in _TRANSFORM_UNITS:
            parts.append(f"{token.value * _TRANSFORM_UNITS[token.lower_unit]:f}")
        else:
            parts.append(token.serialize())
    return "".join(parts)


def _split_at_comma(tokens: list[Token]) -> tuple[list[Token], list[Token] | None]:
    if "," not in tokens:
        return tokens, None
    index = tokens.index(",")
    return tokens[:index], tokens[index + 1 :]


@cache
def _tokenise(value: str) -> list[Token]:
    return tinycss2.parse_component_value_list(value, skip_comments=True)
