"""Stripping HTML, entities and control characters from the text of web pages and spreadsheets.

Angle brackets are markup only in text that shows itself to be HTML, so `Cable <USB-C> 2 m` and
`The <script> tag explained` stay as they are.
"""

import html
import re
from collections.abc import Callable
from html.entities import html5
from html.parser import HTMLParser

import polars as pl

_INLINE_TAGS = frozenset("a abbr b big cite code em font i ins kbd mark q s small span strong sub sup tt u".split())
"""These don't part words, so `H<sub>2</sub>O` is one."""
_BLOCK_TAGS = frozenset(
    "article aside blockquote body br caption center col colgroup dd del div dl dt figcaption figure footer "
    "h1 h2 h3 h4 h5 h6 head header hr html iframe img input li link meta nav ol p pre section source strike "
    "table tbody td tfoot th thead tr ul video wbr".split()
)
_CODE_TAGS = ("script", "style")
_TEXT_TAG = f"(?:{'|'.join(sorted(_INLINE_TAGS | _BLOCK_TAGS))})"
_ATTRIBUTES = r"""\s++[\w:-]++(?:\s++[\w:-]++){0,3}\s*+=(?:\s*+"[^"<]*+"|[^<>])*+"""
_SIMPLE_ATTRIBUTES = r'(?: [a-z-]+="[^"<>]*")*'
_NOT_MENTIONED = r"(?!\s(?:tag|element)s?\b)"

_HTML_EVIDENCE = re.compile(
    r"</[a-z][\w:-]*+\s*+>|<!--|<!doctype"
    rf"|<[a-z][a-z\d]*+{_ATTRIBUTES}>"
    rf"|<(?:{_TEXT_TAG}|script|style){_ATTRIBUTES}\Z"  # a tag that was cut off
    rf"|(?<!\bthe )(?:<(?:br|hr|p|li)\s*+/?>|^<(?:div|img|ul|span|html)>){_NOT_MENTIONED}"
    rf"|(?-i:<{_TEXT_TAG}>)(?=[\w<])"
    r"|<(?:script|style)>[^<{(]{0,80}(?:\{|\w\()",
    re.IGNORECASE,
)
_DOUBTFUL_BRACKET = re.compile(
    rf"<(?!/?{_TEXT_TAG}(?:{_ATTRIBUTES}|\s*+/?)>)(?:(/?)([a-z][\w:-]*+)([^<>]*+)(>|\Z))?",
    re.IGNORECASE,
)
"""Matches a `<` that starts no common tag. The groups are a tag's slash, name, attributes and end."""
_CLOSING_TAG = re.compile(r"</([a-z][\w:-]*+)", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:!doctype|\?xml|!\[(?:end)?if)[^<>]*+>", re.DOTALL | re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_CONTROL_PATTERN = r"\x1b\[[0-9;]*[a-zA-Z]|[\x00-\x1f\x7f-\x9f]"
"""Matches a terminal's escape sequence, or a control character."""
_CONTROL = re.compile(_CONTROL_PATTERN)
_MAY_BE_MARKUP = r"<[a-zA-Z/!]|&#?\w+;"
_NEEDS_STRIPPING = rf"{_MAY_BE_MARKUP}|[\x00-\x1f\x7f-\x9f]|  |[^\S ]"
"""Finds the cells with a tag, an entity, a control character or irregular white space."""
_UNESCAPE_PASSES = 3
"""Scraped text is often escaped more than once."""


class _TextCollector(HTMLParser):
    """Collects the text of HTML, without its scripts and styles."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_code = False
        self._follows_end_tag = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_code = tag in _CODE_TAGS
        if self._follows_end_tag or tag not in _INLINE_TAGS:
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        self._follows_end_tag = True
        if tag not in _INLINE_TAGS:
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        self._follows_end_tag = False
        if not self._is_code:
            self.parts.append(data)


def strip_markup(text: str) -> str:
    """Return the text as one line, with no HTML, no entities and no control characters."""
    return " ".join(_CONTROL.sub(" ", _remove_html(text)).split())


def strip_markup_column(cells: pl.Series) -> pl.Series:
    """Apply `strip_markup` to a column of trimmed cells. A cell with only markup becomes null."""
    indices = cells.str.contains(_NEEDS_STRIPPING).arg_true()
    if indices.is_empty():
        return cells
    texts = cells[indices]
    if texts.str.contains(_MAY_BE_MARKUP).any():
        plain = _drop_simple_tags(texts)
        others = _map_matching(texts.set(plain.is_not_null(), None), _MAY_BE_MARKUP, _remove_html)
        texts = _map_matching(plain, r"&#?\w+;", _decode_entities).fill_null(others)
    texts = texts.str.replace_all(rf"(?:{_CONTROL_PATTERN}|\s){{2,}}|{_CONTROL_PATTERN}|[^\S ]", " ")
    return cells.clone().scatter(indices, texts.str.strip_chars().replace("", None))


def _drop_simple_tags(texts: pl.Series) -> pl.Series:
    """Return what `_extract_text` would for the texts that have only common, well-formed tags, and else null.

    Most descriptions are such, and the parser takes several times as long as the rest of an import.
    """
    plain = texts.set(~texts.str.contains("</", literal=True), None)
    plain = plain.str.replace_all(r"(</[a-z0-9]+>)<([a-z])", "$1 <$2")
    plain = plain.str.replace_all(rf"</?(?:{'|'.join(_INLINE_TAGS)}){_SIMPLE_ATTRIBUTES}>", "")
    plain = plain.str.replace_all(rf"</?(?:{'|'.join(_BLOCK_TAGS)}){_SIMPLE_ATTRIBUTES} ?/?>", " ")
    return plain.set(plain.str.contains("<", literal=True).fill_null(False), None)


def _map_matching(texts: pl.Series, pattern: str, function: Callable[[str], str]) -> pl.Series:
    """Apply a function to each distinct text that has the pattern."""
    matching = texts.filter(texts.str.contains(pattern)).unique()
    return texts.replace(matching, pl.Series(map(function, matching), dtype=pl.String))


def _remove_html(text: str) -> str:
    """Decode entities, and drop tags. In HTML, escaped tags are text; elsewhere they may be HTML that was escaped."""
    if not _is_html(text):
        text = _decode_entities(text)
        if not _is_html(text):
            return text
    return _decode_entities(_extract_text(text))


def _is_html(text: str) -> bool:
    return "<" in text and bool(_HTML_EVIDENCE.search(text))


def _decode_entities(text: str) -> str:
    for _ in range(_UNESCAPE_PASSES):
        text, count = _ENTITY.subn(_decode_entity, text)
        if not count:
            break
    return text


def _decode_entity(entity: re.Match[str]) -> str:
    # html.unescape alone would take the "&not" of "R&notes;" for an entity.
    if entity[0].startswith("&#"):
        return html.unescape(entity[0])
    return html5.get(entity[0][1:], entity[0])


def _extract_text(markup: str) -> str:
    """Return the text of HTML, with its entities as they are written."""
    closed_names = {name.lower() for name in _CLOSING_TAG.findall(markup)}

    def escape_unless_tag(bracket: re.Match[str]) -> str:
        slash, name, attributes, end = bracket.groups("")
        name = name.lower()
        if name in _CODE_TAGS and not slash and name not in closed_names:
            is_tag = "=" in attributes or not markup.startswith(" ", bracket.end())
        else:
            is_tag = "=" in attributes or (bool(end) and (name in closed_names or name.startswith(("o:", "w:"))))
        if not is_tag:
            return f"&lt;{bracket[0][1:]}"
        return bracket[0] if end else ""

    # The parser would take any word after a `<` for a tag, and it fails on very long entities.
    markup = _COMMENT.sub(" ", markup).replace("&", "&amp;")
    collector = _TextCollector()
    collector.feed(_DOUBTFUL_BRACKET.sub(escape_unless_tag, markup))
    collector.close()
    return "".join(collector.parts)
