"""The package stays easy to find one's way in."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

import recsys

MODULES = [p for p in Path(recsys.__file__).parent.rglob("*.py") if not p.name.startswith("__")]


def test_no_folder_has_more_than_15_modules():
    sizes = Counter(path.parent for path in MODULES)
    assert not {folder: size for folder, size in sizes.items() if size > 15}


def test_no_two_public_classes_share_a_name():
    places = defaultdict(list)
    for path in MODULES:
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(path)
    assert "Recipe" in places
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}
