"""Where a run's tables are kept: in memory, or in a folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import time
from typing import Protocol
from zlib import crc32

import polars as pl

from .schema import TABLES, Tables

_checksums: dict[tuple[int, ...], int] = {}  # By a file's identity, size and times of change.


class Store(Protocol):
    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        """One table's rows in some of the run's parts."""


@dataclass(frozen=True)
class MemoryStore:
    parts: Sequence[Tables]

    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        return pl.concat(self.parts[number][table] for number in parts).lazy()


@dataclass(frozen=True)
class EncodedStore:
    """Parts whose files have been made, and are yet to be written."""

    parts: Sequence[Mapping[str, bytes]]

    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        return pl.scan_parquet([self.parts[number][table] for number in parts])


@dataclass(frozen=True)
class FolderStore:
    folder: Path

    def scan(self, table: str, parts: range) -> pl.LazyFrame:
        paths = [part_path(self.folder, table, number) for number in parts]
        return pl.scan_parquet(paths, glob=False, hive_partitioning=False)


def part_path(folder: Path, table: str, number: int) -> Path:
    return folder / table / f"{number:06d}.parquet"


def checksums_path(folder: Path, number: int) -> Path:
    """Where a part's checksums are. They are written last, so they also mark it as finished."""
    return folder / "checksums" / f"{number:06d}.json"


def read_checksums(folder: Path, number: int) -> dict[str, int] | None:
    try:
        checksums = json.loads(checksums_path(folder, number).read_bytes())
        return {table: checksums[table] for table in TABLES}
    except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
        return None


def is_intact(path: Path, checksum: int) -> bool:
    return path.is_file() and _checksum(path) == checksum


def damaged_file(folder: Path, number: int) -> Path | None:
    """The first of a part's files that is absent, or is not as it was written."""
    checksums = read_checksums(folder, number)
    if checksums is None:
        return checksums_path(folder, number)
    for table in TABLES:
        path = part_path(folder, table, number)
        if not is_intact(path, checksums[table]):
            return path
    return None


def _checksum(path: Path) -> int:
    """A process reads a file once, and again only if the system says that it has changed."""
    stat = path.stat()
    stamp = stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    crc = _checksums.get(stamp)
    if crc is None:
        # Clocks tick coarsely, so a file that has just changed could change again unnoticed.
        settled = stat.st_ino and time() - max(stat.st_mtime, stat.st_ctime) > 2
        crc = crc32(path.read_bytes())
        if settled:
            _checksums[stamp] = crc
    return crc
