"""Loading users' modules by path and content, and knowing which text each class came from.

Python imports a name once in a process. A user may edit a model between two runs, or keep files of
one name in two folders, so a module is imported afresh whenever its files are not those that ran.
"""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class SourceFile:
    path: Path  # It is a folder for a package that has no `__init__.py`.
    text: bytes


Sources = Mapping[str, SourceFile]  # By name: a module, and the user's modules that it imports.


@dataclass(frozen=True)
class ImportedModule:
    spec: ModuleSpec | None  # Python makes a new one each time that it runs the module.
    sources: Sources


_imported: dict[str, ImportedModule] = {}
_class_sources: WeakKeyDictionary[type, Sources] = WeakKeyDictionary()
_added_folders: set[str] = set()  # Those that we have put on `sys.path`.


class Fingerprinted:
    """A base for the classes that users write. It notes the text from which each was made."""

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__.partition(".")[0] != "epicycle":
            _class_sources[cls] = _running_sources(cls.__module__)


def fingerprint(user_class: type) -> str:
    """A digest of the text that defined a class and its bases, and of the modules that it imports.

    A class that has no file, as in a notebook, has a fingerprint that no other class shares.
    """
    digest = sha256()
    for base in user_class.__mro__:
        for source in _class_sources.get(base, {}).values():
            digest.update(sha256(source.text).digest())
    return digest.hexdigest()[:32]


def source_files(user_class: type) -> Sources:
    """The user's modules on which a class depends."""
    return _class_sources.get(user_class, {})


def import_from_disk(name: str, folders: Sequence[Path]) -> ModuleType:
    """A module as it is on the disk now. The first of the folders that has it is used."""
    if name == "__main__":
        return sys.modules[name]
    _search_last(folders)
    invalidate_caches()
    sources = _read_sources(name, _find_file(name, folders, name), folders)
    for needed in sources:
        if not _is_current(needed, sources):
            _unload(needed)
    finder = _SourceFinder(sources)
    sys.meta_path.insert(0, finder)
    try:
        return import_module(name)
    finally:
        sys.meta_path.remove(finder)


class _SourceFinder:
    """Makes Python run the very text that was read, and never a cached or newer version."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        source = self.sources[name]
        spec: ModuleSpec | None
        if source.path.is_dir():
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(source.path)]
        else:
            loader: Any = _TextLoader(name, source)  # The stubs ask for a method that is gone.
            spec = spec_from_file_location(name, source.path, loader=loader)
        _imported[name] = ImportedModule(spec, _needed_by(name, self.sources))
        return spec


class _TextLoader(SourceFileLoader):
    def __init__(self, name: str, source: SourceFile) -> None:
        super().__init__(name, str(source.path))
        self.text = source.text

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


def _search_last(folders: Sequence[Path]) -> None:
    """Let imports inside a user's functions find these folders, but never before a library."""
    latest = list(dict.fromkeys(str(folder) for folder in folders))
    usual = [entry for entry in sys.path if entry not in _added_folders]
    earlier = [entry for entry in sys.path if entry in _added_folders and entry not in latest]
    added = [entry for entry in latest if entry not in usual]
    _added_folders.update(added)
    sys.path[:] = [*usual, *added, *earlier]


def _is_current(name: str, sources: Sources) -> bool:
    """Whether the module that Python holds was made from these files."""
    if name not in sys.modules or name not in _imported:
        return False
    imported = _imported[name]
    same_module = imported.spec is sys.modules[name].__spec__
    return same_module and imported.sources == _needed_by(name, sources)


def _unload(name: str) -> None:
    module = sys.modules.pop(name, None)
    package, _, attribute = name.rpartition(".")
    if module and getattr(sys.modules.get(package), attribute, None) is module:
        delattr(sys.modules[package], attribute)


def _running_sources(name: str) -> Sources:
    """The files of a module that is defining a class at this moment."""
    module = sys.modules.get(name)
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or not file.is_file():
        return {name: SourceFile(file, uuid4().bytes)}
    if isinstance(module.__loader__, _TextLoader):
        return _imported[name].sources

    # The user imported it. Whatever Python already holds runs as it was when first seen.
    sources = dict(_read_sources(name, file, [file.parent]))
    for needed in sources.keys() & _imported.keys() & sys.modules.keys() - {name}:
        if _imported[needed].spec is sys.modules[needed].__spec__:
            sources[needed] = _imported[needed].sources[needed]
    for needed in sources.keys() & sys.modules.keys():
        _imported[needed] = ImportedModule(
            sys.modules[needed].__spec__, _needed_by(needed, sources)
        )
    return sources


def _read_sources(name: str, file: Path | None, folders: Sequence[Path]) -> Sources:
    """Read a module's file, then those of the user's modules that it imports, and so on."""
    sources: dict[str, SourceFile] = {}
    unread = [(name, file)]
    seen = {name}
    while unread:
        module, path = unread.pop()
        if path is None:
            continue
        text = path.read_bytes() if path.is_file() else b""
        sources[module] = SourceFile(path.resolve(), text)
        for imported in _imports(module, sources[module]):
            if imported not in seen:
                seen.add(imported)
                unread.append((imported, _find_file(imported, folders, name)))
    return _needed_by(name, sources)


def _needed_by(name: str, sources: Sources) -> Sources:
    """Those of some sources that one module imports, directly or not, with the module itself."""
    needed: dict[str, SourceFile] = {}
    pending = [name]
    while pending:
        module = pending.pop()
        if module in sources and module not in needed:
            needed[module] = sources[module]
            pending += _imports(module, sources[module])
    return needed


@lru_cache(maxsize=256)
def _imports(name: str, source: SourceFile) -> list[str]:
    """Every name that may be a module on which this one depends, its own packages included."""
    is_package = source.path.name == "__init__.py"
    package = name if is_package else name.rpartition(".")[0]
    named = [name]
    with suppress(SyntaxError, ValueError):  # Importing it will give the message.
        for node in ast.walk(ast.parse(source.text)):
            named += _imported_names(node, package)
    return list(dict.fromkeys(step for dotted in named for step in _with_packages(dotted)))


def _imported_names(node: ast.AST, package: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and (package or not node.level):
        with suppress(ImportError):
            module = resolve_name("." * node.level + (node.module or ""), package)
            return [f"{module}.{alias.name}" for alias in node.names]
    return []


def _with_packages(name: str) -> Iterator[str]:
    """`a`, `a.b` and `a.b.c`, from `a.b.c`."""
    steps = name.split(".")
    for count in range(1, len(steps) + 1):
        yield ".".join(steps[:count])


def _find_file(name: str, folders: Sequence[Path], importer: str) -> Path | None:
    """Where a user's module is. An installed package is the user's only if `importer` is in it."""
    top, *inner = name.split(".")
    if top == "epicycle" or top in sys.stdlib_module_names:
        return None
    spec = _installed_spec(top)
    if spec and LIBRARY_FOLDERS & set(_path_of(spec).parts):
        if top != importer.partition(".")[0]:
            return None
    else:
        spec = PathFinder.find_spec(top, [str(folder) for folder in folders]) or spec
    for step in inner:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(step, list(spec.submodule_search_locations))
    if spec is None:
        return None
    path = _path_of(spec)
    return path if path.suffix == ".py" or path.is_dir() else None


def _installed_spec(name: str) -> ModuleSpec | None:
    """What Python would import by this name, if it had not imported it yet."""
    for finder in sys.meta_path:
        spec = None if isinstance(finder, _SourceFinder) else finder.find_spec(name, None)
        if spec:
            return spec
    return None


def _path_of(spec: ModuleSpec) -> Path:
    return Path(spec.origin or next(iter(spec.submodule_search_locations or ["?"])))
