"""Tell how a JSON feed differs from the one that it replaces."""

from pathlib import Path

from pydantic import TypeAdapter

type Feed = dict[str, list[str]]


def read_feed(path: Path) -> Feed:
    """What is absent, or no feed, counts as an empty one."""
    try:
        return TypeAdapter[Feed](Feed).validate_json(path.read_bytes()) if path.is_file() else {}
    except OSError, ValueError:
        return {}


def feed_changes(before: Feed, after: Feed) -> dict[str, int]:
    """
    >>> feed_changes({"a": ["b", "c"], "b": ["a"], "z": []}, {"a": ["d", "b"], "b": ["a"], "d": []})
    {'new': 1, 'gone': 1, 'changed': 1, 'unchanged': 1, 'places_replaced': 1}
    """
    both = before.keys() & after.keys()
    changed = [id_ for id_ in both if before[id_] != after[id_]]
    return {
        "new": len(after) - len(both),
        "gone": len(before) - len(both),
        "changed": len(changed),
        "unchanged": len(both) - len(changed),
        "places_replaced": sum(len({*after[id_]} - {*before[id_]}) for id_ in changed),
    }
