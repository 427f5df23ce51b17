"""Topics in JSON or YAML: nested names, nested records, or a flat list of records."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from raydist.readers.layout import Reading, Row, squashed
from raydist.readers.limits import LEVELS, check_cells, too_deep
from raydist.readers.records import json_values
from raydist.readers.safe_yaml import NULLS, FastLoader, checked_yaml
from raydist.readers.trees.columns import CHILDREN, IDS, NAMES, PARENTS, PROSE, is_heading
from raydist.readers.trees.listing import Listing, steps
from raydist.readers.trees.tabular import from_rows

_CONTAINERS = (*CHILDREN, "items", "nodes", "topics", "categories", "taxonomy", "tree", "data")
_FIELDS = (*IDS, *NAMES, *PROSE, *PARENTS)
_CODE = re.compile(r"[A-Z]{0,3}[\d][\w.-]*")


class _Map(NamedTuple):
    """Its keys may repeat. Values are text, lists or maps."""

    pairs: list[tuple[str, Any]]
    line: int

    def text(self, *keys: str) -> str:
        """The value of the first of `keys` that has text."""
        found = {squashed(key): value for key, value in self.pairs if isinstance(value, str)}
        return next((found[key] for key in keys if found.get(key)), "")

    def containers(self) -> list[tuple[str, Any]]:
        return [(squashed(k), v) for k, v in self.pairs if isinstance(v, list | _Map)]


def from_json(listing: Listing, text: str, reading: Reading) -> None:
    values = json_values(text, listing.file.path, _Map)
    _read(listing, [value for _, value in values], reading)


def from_yaml(listing: Listing, text: str, reading: Reading) -> None:
    def value(node: yaml.Node) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [value(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            pairs = [(str(key.value), value(item)) for key, item in node.value]
            return _Map(pairs, node.start_mark.line + 1)
        return None if not getattr(node, "style", None) and node.value in NULLS else node.value

    # YAML forbids tabs for indenting, but editors insert them.
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), text)
    with checked_yaml(text, listing.file.path) as checked:
        documents = [value(node) for node in yaml.compose_all(checked, FastLoader)]
    _read(listing, documents, reading)


def _read(listing: Listing, documents: list[Any], reading: Reading) -> None:
    top = _unwrapped(documents[0]) if len(documents) == 1 else documents
    records = top if isinstance(top, list) and all(isinstance(r, _Map) for r in top) else []
    if records and all(map(_is_row, records)):
        from_rows(listing, _rows(listing, records), reading, headed=True)
    else:
        ids = {record.text(*IDS) or record.text(*NAMES) for record in records} - {""}
        _Walk(listing, ids).value(top, None, 1, 0)


def _is_row(record: _Map) -> bool:
    nested = (
        key in _CONTAINERS
        or key.startswith("sub")
        or isinstance(inner, _Map)
        or _holds_topics(inner)
        for key, inner in record.containers()
    )
    return any(is_heading(key) for key, _ in record.pairs) and not any(nested)


def _unwrapped(value: Any) -> Any:
    """Without a `topics:` around it, or the version and the title beside that."""
    while isinstance(value, _Map) and len(inside := value.containers()) == 1:
        if inside[0][0] not in _CONTAINERS or (inside[0][0] in CHILDREN and len(value.pairs) > 1):
            break
        value = inside[0][1]
    return value


def _rows(listing: Listing, records: list[_Map]) -> list[Row]:
    def cell(key: str, value: Any) -> str:
        if isinstance(value, list):
            joint = " > " if squashed(key) == "path" else "|"
            return joint.join(item for item in value if isinstance(item, str))
        return value if isinstance(value, str) else ""

    header = list(dict.fromkeys(key for record in records for key, _ in record.pairs))
    check_cells(len(header) * len(records), listing.file.path)
    found = ((record.line, dict(record.pairs)) for record in records)
    return [Row(0, header), *(Row(n, [cell(k, r.get(k)) for k in header]) for n, r in found)]


def _is_record(value: _Map, *, listed: bool = False) -> bool:
    """Whether its keys are fields. A topic may be called Children or Code too, among others."""
    fields = [
        key
        for key, inner in value.pairs
        if squashed(key) in (_FIELDS if isinstance(inner, str) else CHILDREN) and inner is not None
    ]
    plain = any(key in ("name", "title", "label", "id", "description") for key in fields)
    others = len(value.pairs) - len(fields)
    return bool(fields) and (
        plain or len(fields) > 1 or not others or (listed and fields[0].islower())
    )


class _Walk:
    def __init__(self, listing: Listing, ids: set[str]) -> None:
        """`ids` are those of the top-level records, which `children` may refer to."""
        self._listing, self._ids = listing, ids

    def value(self, value: Any, parent: int | None, line: int, depth: int) -> None:
        if depth > 2 * LEVELS + 2:
            raise too_deep(f"{self._listing.file.path}, line {line}")
        if isinstance(value, str):
            self._listing.add_path(steps(value), parent, line)
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, _Map) and _is_record(item, listed=True):
                    self._record("", item, parent, depth + 1)
                elif isinstance(item, list) and all(isinstance(name, str) for name in item):
                    self._listing.add_path([name for name in item if name.strip()], parent, line)
                else:
                    self.value(item, parent, line, depth + 1)
        elif isinstance(value, _Map) and _is_record(value):
            self._record("", value, parent, depth)
        elif isinstance(value, _Map):
            for key, inner in value.pairs:
                self._named(key, inner, parent, value.line, depth)

    def _named(self, key: str, inner: Any, parent: int | None, line: int, depth: int) -> None:
        if isinstance(inner, _Map) and _is_record(inner):
            self._record(key, inner, parent, depth + 1)
        elif isinstance(inner, str) and _CODE.fullmatch(key):
            self._listing.add(inner, parent, line, key)
        else:
            place = self._listing.add_path(steps(key), parent, line)
            self.value(
                list(_listed(inner)) if isinstance(inner, str) else inner, place, line, depth + 1
            )

    def _record(self, key: str, record: _Map, parent: int | None, depth: int) -> None:
        listing, line = self._listing, record.line
        name, id = record.text(*NAMES), record.text(*IDS)
        if key and not name and not _CODE.fullmatch(key):
            name = key
        name, id = name or record.text(*PROSE), id or (key if key != name else "")
        place = listing.add(name, parent, line, id) if name or id else parent
        if place is not None and parent is None and (above := record.text(*PARENTS)):
            listing.link(place, above, line, is_parent=True)
        # Among fields in lower case, a key in capitals is a topic.
        lower = any(k.islower() and squashed(k) in (*_FIELDS, *CHILDREN) for k, _ in record.pairs)
        for field, inner in record.pairs:
            if lower and field[:1].isupper() and not isinstance(inner, str):
                self._named(field, inner, place, line, depth)
                continue
            field = squashed(field)
            items = inner if isinstance(inner, list) else []
            texts = [item for item in items if isinstance(item, str)]
            by_id = field.endswith("ids") or (parent is None and not self._ids.isdisjoint(texts))
            if field in CHILDREN and by_id and place is not None:
                for child in texts:
                    listing.link(place, child, line, is_parent=False)
            elif isinstance(inner, list | _Map) and (
                field in _CONTAINERS or field.startswith("sub") or _holds_topics(items)
            ):
                self.value(inner, place, line, depth + 1)


def _holds_topics(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, _Map) and item.text(*NAMES) for item in items)


def _listed(text: str) -> Iterator[str]:
    """The topics in `Billing: refunds, invoices`. A sentence or a number there is no topic."""
    names = text.split(",")
    describes = text.endswith(".") or any(len(name.split()) > 3 for name in names)
    if not describes and not re.fullmatch(r"(?i)[\d.%]+|true|false", text):
        yield from names
