"""The style of an element, from its attributes, the style sheets and its parent."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from service.shapes import limits

Style = dict[str, str]

INITIAL: Style = {
    "fill": "black",
    "fill-opacity": "1",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "stroke-dasharray": "none",
    "visibility": "visible",
    **dict.fromkeys(["marker", "marker-start", "marker-mid", "marker-end"], "none"),
}
_NOT_INHERITED = {"display", "opacity", "transform", "transform-origin", "clip-path", "mask", "vector-effect"}
_USED = INITIAL.keys() | _NOT_INHERITED
_MAX_SELECTORS = 10_000


class Styles:
    def __init__(self, root: Element, notes: list[str]) -> None:
        self._inline: dict[str, tuple[Style, Style]] = {"": ({}, {})}
        self._from_sheets: dict[Element, list[tuple[Style, Style]]] = {}
        if sheet := "\n".join(element.text or "" for element in root.iter("style")):
            matcher = _compile(sheet, notes)
            for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
                rules = [rule for _, _, pseudo, rule in matcher.match(wrapper) if pseudo is None]
                self._from_sheets[wrapper.etree_element] = rules

    def of(self, element: Element, parent: Style) -> Style:
        inline = element.get("style", "")
        if inline not in self._inline:
            self._inline[inline] = _declarations(inline)
        rules = [*self._from_sheets.get(element, ()), self._inline[inline]]
        own = {name: value.strip().lower() for name, value in element.items() if name in _USED}
        for normal, _ in rules:
            own |= normal
        for _, important in rules:
            own |= important
        inherited = {name: parent[name] for name in INITIAL}
        return inherited | {name: value for name, value in own.items() if value not in ("", "inherit")}


def _compile(sheet: str, notes: list[str]) -> cssselect2.Matcher:
    matcher, count = cssselect2.Matcher(), 0
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "at-rule" and rule.lower_at_keyword in ("import", "media"):
            notes.append(f"Ignored the style sheet's @{rule.lower_at_keyword} rule.")
        if rule.type != "qualified-rule" or not any(declarations := _declarations(rule.content)):
            continue
        try:
            selectors = cssselect2.compile_selector_list(rule.prelude)
        except cssselect2.SelectorError:
            continue  # as a browser does
        limits.check_count(count := count + len(selectors), _MAX_SELECTORS, "style rules")
        for selector in selectors:
            matcher.add_selector(selector, declarations)
    return matcher


def _declarations(block: str | Iterable[object]) -> tuple[Style, Style]:
    """The normal ones, and those marked important."""
    normal: Style = {}
    important: Style = {}
    for item in tinycss2.parse_declaration_list(block, skip_comments=True, skip_whitespace=True):
        if item.type == "declaration" and item.lower_name in _USED:
            value = tinycss2.serialize(item.value).strip().lower()
            (important if item.important else normal)[item.lower_name] = value
    return normal, important
