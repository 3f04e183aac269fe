"""Parsing an SVG's style sheets and style attributes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import cssselect2
import tinycss2

from . import UnsupportedFeatureError
from .css_values import Token, is_valid_value

# An SVG in an `<img>` loads no other file, and the others only declare something.
_IGNORED_AT_RULES = re.compile(r"import|charset|page|(-\w+-)?keyframes")
# For a screen with default preferences.
_MEDIA_QUERY_RESULTS = {
    "": True,
    "all": True,
    "screen": True,
    "print": False,
    "(prefers-color-scheme:light)": True,
    "(prefers-color-scheme:dark)": False,
    "(prefers-reduced-motion:no-preference)": True,
    "(prefers-reduced-motion:reduce)": False,
    "(prefers-reduced-motion)": False,
    "(forced-colors:active)": False,
}


class Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


class StyleSheets:
    """The rules of all `<style>` elements. The matcher's payloads are lists of declarations."""

    def __init__(self) -> None:
        self.matcher = cssselect2.Matcher()
        self.embedded_font_families: set[str] = set()
        self._namespaces: dict[str | None, str] = {}

    def add_sheet(self, css: str, media: str) -> None:
        if _evaluate_media_query(media):
            self._add_rules(tinycss2.parse_stylesheet(css, skip_comments=True))

    def _add_rules(self, rules: Iterable[Token]) -> None:
        for rule in rules:
            if rule.type == "qualified-rule":
                self._add_style_rule(rule)
            elif rule.type == "at-rule":
                self._add_at_rule(rule)

    def _add_style_rule(self, rule: Token) -> None:
        text = tinycss2.serialize(rule.prelude).strip()
        try:
            selectors = cssselect2.compile_selector_list(text, self._namespaces)
        except cssselect2.SelectorError as error:
            if ":-" in text:  # A vendor's pseudo-class, which other browsers ignore too.
                return
            raise UnsupportedFeatureError(f"CSS selector {text[:80]!r}") from error
        declarations = parse_declarations(rule.content)
        for selector in selectors:
            if not selector.pseudo_element:
                self.matcher.add_selector(selector, declarations)

    def _add_at_rule(self, rule: Token) -> None:
        keyword, prelude = rule.lower_at_keyword, tinycss2.serialize(rule.prelude)
        if keyword == "media":
            if _evaluate_media_query(prelude):
                self._add_rules(tinycss2.parse_rule_list(rule.content or [], skip_comments=True))
        elif keyword == "font-face":
            descriptors = {name: value for name, value, _ in parse_declarations(rule.content or [])}
            if "data:" in descriptors.get("src", "") and "font-family" in descriptors:
                self.embedded_font_families.add(descriptors["font-family"].strip("\"'").lower())
        elif keyword == "namespace":
            if match := re.match(r"""\s*([\w-]+\s+)?(?:url\()?["']?([^"')]+)""", prelude):
                self._namespaces[match[1] and match[1].strip()] = match[2]
        elif not _IGNORED_AT_RULES.fullmatch(keyword):
            raise UnsupportedFeatureError(f"CSS @{keyword}")


def parse_declarations(block: str | list[Token]) -> list[Declaration]:
    declarations: list[Declaration] = []
    for item in tinycss2.parse_blocks_contents(block, skip_comments=True):
        if item.type in ("qualified-rule", "at-rule"):
            raise UnsupportedFeatureError("nested CSS rule")
        if item.type != "declaration":
            continue
        name = item.name if item.name.startswith("--") else item.lower_name
        value = tinycss2.serialize(item.value).strip()
        # Figma precedes each wide-gamut colour with an sRGB fallback, and we render in sRGB.
        has_fallback = value.startswith("color(") and any(name == d.name for d in declarations)
        if is_valid_value(name, value) and not has_fallback:
            declarations.append(Declaration(name, value, item.important))
    return declarations


def _evaluate_media_query(query_list: str) -> bool:
    def evaluate_conjunction(query: str) -> bool:
        terms = re.split(r"\band\b", query.strip().removeprefix("only "))
        results = [_MEDIA_QUERY_RESULTS.get("".join(term.split())) for term in terms]
        if None in results and False not in results:
            raise UnsupportedFeatureError(f"CSS @media {query.strip()[:80]!r}")
        return all(results)

    return any(map(evaluate_conjunction, query_list.lower().split(",")))
