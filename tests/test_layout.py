import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = ["environments", "agents", "scenarios", "analysis", "cli"]


def folders_imported(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = ["epicycle", *package][: len(package) + 2 - node.level] if node.level else []
            names = [[*base, *(node.module or "").split("."), alias.name] for alias in node.names]
        else:
            names = [a.name.split(".") for a in node.names] if isinstance(node, ast.Import) else []
        yield from (list(filter(None, name))[1] for name in names if name[0] == "epicycle")


@pytest.mark.parametrize("level", range(len(ORDER)), ids=ORDER)
def test_imports_point_one_way(level):
    used = {name for path in (ROOT / ORDER[level]).rglob("*.py") for name in folders_imported(path)}
    assert ORDER[max(level - 1, 0)] in used
    assert used <= set(ORDER[: level + 1])
