"""What tells one body of code from another, so that their numbers are never mixed."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("epicycle", "numpy", "scipy", "simpy", "networkx", "numba", "polars")


def digest(texts: Iterable[str]) -> str:
    return sha256("\0".join(texts).encode()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


@cache
def our_code() -> str:
    """A digest of all the source that decides what a simulated subject does."""
    root = Path(__file__).parents[2]
    folders = ("environments", "agents", "scenarios")
    files = sorted(path for folder in folders for path in (root / folder).rglob("*.py"))
    return digest(path.read_text("utf-8") for path in files)
