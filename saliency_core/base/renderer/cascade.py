"""Resolving the CSS cascade into inline styles, since resvg implements only a part of CSS 2."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from xml.etree.ElementTree import Element

from cssselect2 import ElementWrapper

from . import UnsupportedFeatureError
from .css_values import (
    COLOUR_PROPERTIES,
    is_valid_value,
    normalise_value,
    resolve_variables,
    substitute_variables,
)
from .style_sheets import StyleSheets, parse_declarations

SVG_PREFIX = "{http://www.w3.org/2000/svg}"
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
# Only these are passed on, since resvg drops the rest of a style after one that it cannot parse.
_RESVG_PROPERTY = re.compile(
    r"(fill|stroke|stop|flood|font|marker|color|clip)(-.*)?|\w+-(baseline|spacing|rendering)"
    r"|baseline-shift|background-color|display|filter|isolation|lighting-color|mask(-type)?"
    r"|mix-blend-mode|opacity|overflow|paint-order|text-(anchor|decoration)|transform(-origin)?"
    r"|visibility|writing-mode"
)
_PROPERTY_ALIASES = {"background": "background-color", "text-decoration-line": "text-decoration"}
# CSS properties in SVG 2, which resvg reads only as attributes. By the elements that have them.
_GEOMETRY_PROPERTIES = {
    "rect": ("x", "y", "width", "height", "rx", "ry"),
    "image": ("x", "y", "width", "height"),
    "circle": ("cx", "cy", "r"),
    "ellipse": ("cx", "cy", "rx", "ry"),
}
# Browsers apply these to SVG elements, and resvg ignores them without a warning.
_UNSUPPORTED_PROPERTIES = frozenset(
    """animation animation-name background-image d direction mask-image offset-path rotate scale
    text-shadow text-transform translate -webkit-mask-image""".split()
)
_DEFAULT_VALUES = ("none", "ltr", "initial", "inherit")

type Variables = Mapping[str, str]

_parse_style_attribute = cache(parse_declarations)


def inline_styles(root: Element) -> None:
    """Give each element a `style` attribute with its cascaded values, and empty the sheets."""
    sheets = StyleSheets()
    for style in root.iterfind(".//{*}style"):
        if style.get("type", "").lower() in ("", "text/css"):
            sheets.add_sheet("".join(style.itertext()), style.get("media", ""))
        style.text = None
    # Selectors can match attributes, so no element changes until all are matched.
    cascaded = dict(_cascade_subtree(ElementWrapper.from_xml_root(root), sheets, {}))
    _check_use_variables(root, cascaded)
    for element, (declared, variables) in cascaded.items():
        properties = _apply_properties(element, declared, variables)
        _check_properties(element, properties, sheets.embedded_font_families)
    if root.find(".//*[@vector-effect]") is not None:
        _check_non_scaling_strokes(root)


def get_inline_style(element: Element) -> dict[str, str]:
    return {name: value for name, value, _ in _parse_style_attribute(element.get("style", ""))}


def _cascade_subtree(
    wrapper: ElementWrapper, sheets: StyleSheets, inherited: Variables
) -> Iterator[tuple[Element, tuple[dict[str, str], Variables]]]:
    """Yield each SVG element with its declared values, in order of priority, and its variables."""
    element = wrapper.etree_element
    declarations = [item for *_, block in sheets.matcher.match(wrapper) for item in block]
    declarations += _parse_style_attribute(element.get("style", ""))
    declared: dict[str, str] = {}
    for name, value, _ in sorted(declarations, key=lambda item: item.is_important):
        name = _PROPERTY_ALIASES.get(name, name)
        declared.pop(name, None)  # The order decides between a shorthand and its longhands.
        declared[name] = value
    custom = {name: declared.pop(name) for name in list(declared) if name.startswith("--")}
    variables = resolve_variables(custom, inherited)
    yield element, (declared, variables)
    if wrapper.local_name != "foreignObject":
        for child in wrapper.iter_children():
            if child.etree_element.tag.startswith(SVG_PREFIX):
                yield from _cascade_subtree(child, sheets, variables)


def _apply_properties(
    element: Element, declared: Mapping[str, str], variables: Variables
) -> dict[str, str]:
    """Write the computed values to `element`, and return them."""
    # Presentation attributes hold CSS values too, and have the lowest priority.
    values = {}
    for name, value in list(element.attrib.items()):
        if name in declared or not _RESVG_PROPERTY.fullmatch(name):
            continue
        if name in COLOUR_PROPERTIES or name == "filter" or "var(" in value or not value.strip():
            values[name] = element.attrib.pop(name).strip()
    computed = {}
    for name, value in (values | dict(declared)).items():
        substituted = substitute_variables(value, variables.get) or "unset"
        if substituted != "unset" and is_valid_value(name, substituted):
            computed[name] = normalise_value(name, substituted)
        elif _RESVG_PROPERTY.fullmatch(name):
            element.attrib.pop(name, None)
    for name in _GEOMETRY_PROPERTIES.get(element.tag.removeprefix(SVG_PREFIX), ()):
        if computed.get(name, "auto") != "auto":
            element.set(name, computed[name])
    if computed.get("white-space") in ("pre", "pre-wrap", "break-spaces"):
        element.set(_XML_SPACE, "preserve")
    if "vector-effect" in computed:
        element.set("vector-effect", computed["vector-effect"])
    style = (
        f"{name}:{value}" for name, value in computed.items() if _RESVG_PROPERTY.fullmatch(name)
    )
    element.set("style", ";".join(style))
    return computed


def _check_properties(
    element: Element, computed: Mapping[str, str], embedded_font_families: set[str]
) -> None:
    for name in _UNSUPPORTED_PROPERTIES & computed.keys():
        if computed[name] not in _DEFAULT_VALUES:
            raise UnsupportedFeatureError(f"CSS property {name}")
    values = element.attrib | dict(computed)
    if values.get("direction") == "rtl":
        raise UnsupportedFeatureError("direction: rtl")
    uses_origin = re.search("rotate|scale|skew|matrix", values.get("transform", ""))
    if uses_origin and values.get("transform-box", "view-box") != "view-box":
        raise UnsupportedFeatureError("CSS property transform-box")
    fonts = f"{values.get('font', '')},{values.get('font-family', '')}".lower()
    for family in embedded_font_families:
        if re.search(rf"""(^|[\s,"']){re.escape(family)}["']?\s*(,|$)""", fonts):
            raise UnsupportedFeatureError(f"embedded font {family[:40]!r} in @font-face")


def _check_non_scaling_strokes(element: Element, is_scaled: bool = False) -> None:
    """resvg scales every stroke. Charts often set the property where nothing is scaled."""
    values = element.attrib | get_inline_style(element)
    is_scaled |= bool(re.search("scale|matrix", values.get("transform", "")))
    if view_box := re.findall(r"[^\s,]+", element.get("viewBox", "")):
        is_scaled |= view_box[2:] != [element.get("width"), element.get("height")]
    if is_scaled and values.get("vector-effect") == "non-scaling-stroke":
        raise UnsupportedFeatureError("vector-effect: non-scaling-stroke")
    for child in element:
        _check_non_scaling_strokes(child, is_scaled)


def _check_use_variables(
    root: Element, cascaded: Mapping[Element, tuple[dict[str, str], Variables]]
) -> None:
    """In a browser, the target of a `<use>` inherits its variables from the `<use>`."""
    elements_by_url = {f"#{element.get('id')}": element for element in cascaded}
    parents = {child: parent for parent in cascaded for child in parent}
    for use in root.iter(SVG_PREFIX + "use"):
        target = elements_by_url.get(use.get("href") or use.get(_XLINK_HREF, ""))
        if use not in cascaded or target is None or target is root:
            continue
        differences = cascaded[use][1].items() ^ cascaded[parents[target]][1].items()
        for name, _ in differences:
            for element in filter(cascaded.__contains__, target.iter()):
                values = [*element.attrib.values(), *cascaded[element][0].values()]
                if any(name in value for value in values):
                    raise UnsupportedFeatureError(f"CSS variable {name[:40]} set through <use>")
