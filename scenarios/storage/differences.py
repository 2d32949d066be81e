"""Why the run that is in a folder is not the one that was asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from .manifest import Manifest, untitled_scenario

# The tables whose keys are ours, and are all written out. Only another version has other keys.
OUR_TABLES = (
    (),
    ("task",),
    ("task", "world"),
    ("timing",),
    ("study",),
    ("search",),
    ("contrasts", "*"),
    ("groups", "*"),
    ("groups", "*", "timing"),
    ("groups", "*", "follows"),
)


@dataclass(frozen=True)
class Difference:
    key: str
    is_of_versions: bool  # One of the two versions had no such key.


def other_run_in_words(existing: Manifest, wanted: Manifest) -> str:
    """What a folder holds, as in "a run made with numpy 2.1.0, and this is 2.2.0"."""
    if ("imported" in existing) != ("imported" in wanted):
        return "an imported run" if "imported" in existing else "a simulated run"
    differences = list(_differences(untitled_scenario(existing), untitled_scenario(wanted), ()))
    changed_keys = [difference.key for difference in differences if not difference.is_of_versions]
    if changed_keys and "imported" not in existing:
        return f"a run of another scenario, which differs in {changed_keys[0]}"
    for package, version in wanted["versions"].items():
        earlier = existing["versions"].get(package, version)
        if earlier != version:
            return f"a run made with {package} {earlier}, and this is {version}"
    if existing["format"] != wanted["format"] or len(changed_keys) < len(differences):
        return "a run made by another version of Epicycle"
    if "imported" in existing:
        return "an import that came out differently, so the data, the map or Epicycle has changed"
    return "a run by other code, so Epicycle, a file of yours or a run that it follows has changed"


def _differences(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Difference]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield Difference(".".join(path), False)
        return
    for key in old | new:
        if key in old and key in new:
            yield from _differences(old[key], new[key], (*path, key))
        else:
            yield Difference(".".join([*path, key]), _has_fixed_keys(path))
    if not _has_fixed_keys(path) and old.keys() == new.keys() and list(old) != list(new):
        yield Difference(f"the order of {'.'.join(path)}", False)


def _has_fixed_keys(path: tuple[str, ...]) -> bool:
    return any(
        len(ours) == len(path) and all(map(fnmatchcase, path, ours, strict=True))
        for ours in OUR_TABLES
    )
