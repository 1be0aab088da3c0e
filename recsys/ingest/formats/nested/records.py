"""JSON records as flat rows, by the rules of `nesting`. Numbers keep their spelling."""

import json
from typing import Any

from recsys.ingest import limits
from recsys.ingest.formats import nesting
from recsys.ingest.formats.typed import spelled_float

type Row = dict[str, bytes | None]

_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda text: spelled_float(float(text), text),
    parse_constant=lambda _: None,
)


def rows_of(line: str, source: str) -> list[Row]:
    """Raises ValueError or RecursionError if the line is not an object that Arrow could hold."""
    record = _DECODER.decode(line)
    if not isinstance(record, dict):
        raise ValueError
    if line.count("[") + line.count("{") > limits.NESTING and _is_too_deep(record):
        raise ValueError
    return _rows(record, source)


def _is_too_deep(record: dict[str, Any]) -> bool:
    level: list[Any] = [record]
    for _ in range(limits.NESTING):
        values = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for each in values for value in each if isinstance(value, dict | list)]
        if not level:
            return False
    return True


def _rows(record: dict[str, Any], source: str) -> list[Row]:
    outer: Row = {}
    lists: dict[str, list[Any]] = {}
    _gather(record, "", outer, lists)
    if not lists:
        return [outer]
    chosen = None
    for path in nesting.in_order_of_choice(lists):
        if chosen or any(outer[key] is not None for key in nesting.own_item_keys(path, outer)):
            outer[path] = _cell(lists[path])
        else:
            chosen = path
    if not chosen:
        return [outer]

    size, rows = sum(40 + len(cell or b"") for cell in outer.values()), list[Row]()
    for element in lists[chosen]:
        is_record = isinstance(element, dict)
        inners = _rows(element if is_record else {nesting.element_key(chosen): element}, source)
        nesting.check_batch(size * max(len(lists[chosen]), len(rows) + len(inners)), source)
        for inner in inners:
            rows.append(row := outer.copy())
            for key, cell in inner.items():
                name = nesting.beside(chosen, key)
                if outer.get(name) is None:
                    row[name] = cell
                elif cell is not None:
                    row[f"{chosen}.{key}"] = cell
    return rows


def _gather(record: dict[str, Any], prefix: str, row: Row, lists: dict[str, list[Any]]) -> None:
    """Encoding raises on half a surrogate pair, which JSON can hold and Arrow cannot."""
    for key, value in record.items():
        name = (prefix + key).encode().decode()
        if isinstance(value, str):
            row[name] = row.get(name) or value.encode()
        elif isinstance(value, dict):
            _gather(value, f"{name}.", row, lists)
        elif isinstance(value, list) and (pairs := _pairs(value)):
            _gather(pairs, f"{name}.", row, lists)
        elif isinstance(value, list) and nesting.is_row_list(name):
            if value:
                lists[name] = value
        else:
            row[name] = row.get(name) or _cell(value)


def _pairs(elements: list[Any]) -> dict[str, str | None]:
    """A list of key/value pairs as an object, and nothing for any other list."""
    if not elements or not all(isinstance(element, dict) for element in elements):
        return {}
    if not (fields := nesting.pair_keys({key for element in elements for key in element})):
        return {}
    found: dict[str, list[str]] = {}
    for element in elements:
        key, value = map(element.get, fields)
        if isinstance(value, dict) and (typed := nesting.typed_values(value)):
            value = next((value[kind] for kind in typed if value[kind] is not None), None)
        values = found.setdefault((_cell(key) or b"").decode(), [])
        if value != {} and (cell := _cell(value)) is not None:
            values.append(cell.decode())
    return {key: ",".join(values) if values else None for key, values in found.items()}


def _cell(value: Any) -> bytes | None:
    if value in (None, []):
        return None
    return (value if isinstance(value, str) else nesting.as_json(value)).encode()
