import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = ["environments", "agents", "scenarios", "analysis", "cli"]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["epicycle", *parts]).removesuffix(".__init__")


def imported_names(source, package):
    """The full names that some source imports, even lazily, in a function or only for types."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The modules of Epicycle that each of its modules imports."""
    paths = {module_name(path): path for folder in ORDER for path in (ROOT / folder).rglob("*.py")}
    modules_imported = {}
    for module, path in paths.items():
        package = module_name(path.with_name("__init__.py"))
        names = imported_names(path.read_text("utf-8"), package)
        # An imported name is a module, or else a member of one.
        modules_imported[module] = {
            name if name in paths else name.rpartition(".")[0]
            for name in names
            if name.startswith("epicycle.")
        }
    return modules_imported


def folder_of(module):
    return module.split(".")[1]


@pytest.mark.parametrize("level", range(len(ORDER)), ids=ORDER)
def test_imports_point_one_way(imports, level):
    modules = [module for module in imports if folder_of(module) == ORDER[level]]
    used = {folder_of(imported) for module in modules for imported in imports[module]}
    assert ORDER[max(level - 1, 0)] in used
    assert used <= set(ORDER[: level + 1])


def test_no_two_modules_import_each_other(imports):
    pairs = [
        f"{module} and {imported}"
        for module in sorted(imports)
        for imported in sorted(imports[module])
        if module < imported and module in imports.get(imported, ())
    ]
    assert not pairs, "These import each other:\n" + "\n".join(pairs)


@pytest.mark.parametrize(
    "source",
    [
        "from .rules import Rules",
        "lazy from .rules import Rules",
        "if TYPE_CHECKING:\n    from ..graphs.rules import Rules",
        "def load():\n    from epicycle.environments.graphs.rules import Rules",
    ],
)
def test_every_kind_of_import_is_seen(source):
    names = imported_names(source, "epicycle.environments.graphs")
    assert list(names) == ["epicycle.environments.graphs.rules.Rules"]
