"""`<foreignObject>` holds HTML, which resvg skips.

Figma exports angular gradients and background blurs as an empty `<div>` in one. Those two are
rewritten as SVG, and any other HTML is refused.
"""

import copy
import itertools
import math
import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from . import UnsupportedFeatureError
from .cascade import SVG_PREFIX, get_inline_style

_NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
_COLOUR_STOP = rf",\s*(rgba?\([^()]*\)|#\w+)\s+({_NUMBER})deg"
_CONIC_GRADIENT = rf"conic-gradient\(from ({_NUMBER})deg((?:{_COLOUR_STOP})+)\)"
_BLUR = rf"blur\(({_NUMBER})px\)"
_DIV_PROPERTIES = {"width", "height", "opacity", "clip-path"}
_XHTML = "http://www.w3.org/1999/xhtml"
# By Filter Effects 2, a backdrop filter sees nothing behind an ancestor that has one of these.
_BACKDROP_ROOT_PROPERTIES = ("filter", "opacity", "mask", "clip-path", "mix-blend-mode")


def replace_foreign_objects(root: Element) -> None:
    parents = {child: parent for parent in root.iter() for child in parent}
    blurs: dict[Element, Element] = {}
    for element in list(root.iter(SVG_PREFIX + "foreignObject")):
        if not _is_rendered(element):
            continue
        style = _get_div_style(element)
        effects = {name: style[name] for name in style.keys() - _DIV_PROPERTIES}
        gradient = re.fullmatch(_CONIC_GRADIENT, effects.get("background", ""))
        blur = re.fullmatch(_BLUR, effects.get("backdrop-filter", ""))
        if len(effects) == 1 and gradient:
            wedges = _build_conic_gradient(element, float(gradient[1]), gradient[2])
            _replace_with_group(element, _wrap_in_div(element, style, wedges))
        elif len(effects) == 1 and blur:
            backdrop = _build_blurred_backdrop(element, blur[1], parents, f"backdrop-{len(blurs)}")
            blurs[element] = _wrap_in_div(element, style, backdrop)
        else:
            raise UnsupportedFeatureError("HTML in <foreignObject>")
    # Last, or each backdrop would contain all earlier ones, and the file grow exponentially.
    for element, content in blurs.items():
        _replace_with_group(element, content)


def _is_rendered(element: Element) -> bool:
    # Illustrator stores its private data behind an extension that no browser has.
    return (
        element.get("requiredExtensions", _XHTML) == _XHTML
        and _get_properties(element).get("display") != "none"
        and (len(element) > 0 or bool((element.text or "").strip()))
    )


def _get_properties(element: Element) -> dict[str, str]:
    return element.attrib | get_inline_style(element)


def _get_div_style(element: Element) -> dict[str, str]:
    """Return the style of the only child if it is empty and fills `element`, else nothing."""
    if len(element) != 1 or len(element[0]) or "".join(element.itertext()).strip():
        return {}
    style = get_inline_style(element[0])
    return style if style.get("width") == style.get("height") == "100%" else {}


def _get_box(element: Element) -> list[float]:
    try:
        return [float(element.get(name, 0)) for name in ("x", "y", "width", "height")]
    except ValueError as error:
        raise UnsupportedFeatureError("units in the box of a <foreignObject>") from error


def _replace_with_group(element: Element, content: Element) -> None:
    element.tag = SVG_PREFIX + "g"
    element[:] = [content]


def _wrap_in_div(element: Element, style: Mapping[str, str], content: Element) -> Element:
    """Apply the div's box, clip path and opacity to `content`, whose origin is the div's corner."""
    x, y, width, height = map(str, _get_box(element))
    viewport = Element(SVG_PREFIX + "svg", x=x, y=y, width=width, height=height)
    attributes = {name: style[name] for name in ("clip-path", "opacity") if name in style}
    SubElement(viewport, SVG_PREFIX + "g", attributes).append(content)
    return viewport


def _build_conic_gradient(element: Element, start_angle: float, stop_list: str) -> Element:
    """Approximate the gradient with wedges of at most one degree."""
    from coloraide import Color, stop

    _, _, width, height = _get_box(element)
    stops = [(colour, float(angle)) for colour, angle in re.findall(_COLOUR_STOP, stop_list)]
    stops = [(stops[0][0], min(stops[0][1], 0)), *stops]  # Interpolation needs two.
    get_colour = Color.interpolate([stop(c, angle / 360) for c, angle in stops], space="srgb")

    def format_point(angle: float) -> str:
        radians, radius = math.radians(start_angle + angle), width + height
        return f"{width / 2 + radius * math.sin(radians)} {height / 2 - radius * math.cos(radians)}"

    # Antialiasing would leave seams between the wedges.
    group = Element(SVG_PREFIX + "g", style="shape-rendering:crispEdges;stroke:none;fill-opacity:1")
    boundaries = sorted({*range(361), *(angle for _, angle in stops if 0 < angle < 360)})
    for start, end in itertools.pairwise(boundaries):
        points = f"{width / 2} {height / 2} {format_point(start)} {format_point(end)}"
        fill = get_colour((start + end) / 720).to_string(hex=True)
        SubElement(group, SVG_PREFIX + "polygon", points=points, fill=fill)
    return group


def _build_blurred_backdrop(
    element: Element, sigma: str, parents: Mapping[Element, Element], filter_id: str
) -> Element:
    """Return a blurred copy of what is painted before `element`."""
    x, y, width, height = _get_box(element)
    group = Element(SVG_PREFIX + "g", transform=f"translate({-x} {-y})")
    region = {"x": str(x), "y": str(y), "width": str(width), "height": str(height)}
    blur = SubElement(
        group, SVG_PREFIX + "filter", region, id=filter_id, filterUnits="userSpaceOnUse"
    )
    blur.set("color-interpolation-filters", "sRGB")
    SubElement(blur, SVG_PREFIX + "feGaussianBlur", stdDeviation=sigma)
    backdrop = SubElement(group, SVG_PREFIX + "g", filter=f"url(#{filter_id})")
    while (parent := parents.get(element)) is not None:
        if "transform" in _get_properties(element):
            raise UnsupportedFeatureError("backdrop-filter in a transformed group")
        backdrop[:0] = map(copy.deepcopy, parent[: list(parent).index(element)])
        if not _get_properties(parent).keys().isdisjoint(_BACKDROP_ROOT_PROPERTIES):
            break
        element = parent
    return group
