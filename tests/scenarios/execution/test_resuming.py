"""A run survives being killed, stopped and starved, and never loses a finished part."""

import json
import os
import random
import shutil
import signal
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from zlib import crc32

import polars as pl
import psutil
import pytest
from building import lights
from disturbing import PARTS, assert_same_tables, finished, started, until, waiting, write_study

from epicycle.analysis import export
from epicycle.environments import InputError
from epicycle.scenarios import Run, load, run
from epicycle.scenarios.storage import stores

SMALL = lights(5, model="counting") | {"sweep": {"seed": [1, 2]}}


def without_progress(errors):
    """A slow machine also says how far it has come."""
    return "".join(line for line in errors.splitlines(True) if not line.startswith("Working:"))


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


@pytest.fixture(scope="module")
def undisturbed(simulate, tmp_path_factory):
    return simulate(write_study(tmp_path_factory.mktemp("study")))


def command(study, *options):
    return "run", study, "--out", study.parent / "run", "--no-report", *options


def assert_resumes(study, undisturbed):
    folder = study.parent / "run"
    before = finished(folder)
    assert 0 < len(before) < PARTS
    with pytest.raises(InputError, match="unfinished"):
        Run(folder)
    assert_same_tables(run(study, folder, workers=1), undisturbed)
    assert before < finished(folder)


@pytest.mark.slow
def test_a_run_killed_at_random_moments_gives_the_same_tables(study, undisturbed):
    folder = study.parent / "run"
    moments = random.Random(7)
    kept = set()
    (study.parent / "wait").touch()  # However slow this test is, the run cannot end first.
    for parts in (0, 2, 5):
        with started("epicycle.cli", *command(study, "--workers", 1)):
            until(lambda n=parts: folder.exists() and len(finished(folder)) >= n)
            time.sleep(moments.uniform(0, 0.02))
        assert kept <= finished(folder)
        kept = finished(folder)
    (study.parent / "wait").unlink()
    assert_resumes(study, undisturbed)


class Killed(BaseException):
    pass


def die_at(patch, step):
    """Let so many changes reach the disk and then none, not even those that would tidy up."""
    steps = count()

    def guarded(change):
        def call(path, *arguments, **options):
            # The lock goes when its holder dies, whatever the holder does.
            if not str(path).endswith(".lock") and next(steps) >= step:
                raise Killed
            return change(path, *arguments, **options)

        return call

    for name in ("replace", "mkdir", "unlink", "rmdir"):
        patch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.parametrize("replace", [False, True])
def test_a_run_can_die_before_any_change_to_its_folder(simulate, tmp_path, replace):
    new = load(SMALL)
    old = load(SMALL, subjects=6)
    expected = simulate(new)
    former = simulate(old)
    export(former)
    for step in count():
        folder = tmp_path / str(step)
        if replace:
            shutil.copytree(former, folder)
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            die_at(patch, step)
            run(new, folder, workers=1, replace=replace)
            break

        # What opens at all is wholly one run or wholly the other.
        with suppress(InputError):
            assert_same_tables(folder, former if len(Run(folder).subjects) == 12 else expected)
        try:
            run(new, folder, workers=1)
        except InputError as error:
            assert replace and "another scenario" in str(error)
            run(new, folder, workers=1, replace=True)
        assert_same_tables(folder, expected)
        assert not list(folder.glob("csv/*"))
    assert step > 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "advice"),
    [(["--workers", 1], "again"), (["--workers", 2, "--replace"], "without --replace")],
)
def test_ctrl_c_stops_in_the_middle_of_a_part(study, undisturbed, options, advice):
    (study.parent / "wait").touch()
    with started("epicycle.cli", *command(study, *options)) as process:
        until(lambda: waiting(study.parent) and finished(study.parent / "run"))
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 130
    assert (
        without_progress(errors)
        == f"Stopped. Finished work is kept; give the same command {advice} to resume.\n"
    )
    (study.parent / "wait").unlink()
    assert_resumes(study, undisturbed)


@pytest.mark.slow
def test_workers_do_not_outlive_a_killed_run(study, undisturbed):
    def gone(number):
        try:
            return psutil.Process(number).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    (study.parent / "wait").touch()
    with started("epicycle.cli", *command(study, "--workers", 2)) as process:
        until(lambda: len(waiting(study.parent)) == 2 and finished(study.parent / "run"))
        process.kill()
        until(lambda: all(map(gone, waiting(study.parent))))
    (study.parent / "wait").unlink()
    assert_resumes(study, undisturbed)


@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [
        ("die", 2, "a worker process died"),
        ("raise", 1, "line 11, in observe: ZeroDivisionError"),
        ("raise", 2, "line 11, in observe: ZeroDivisionError"),
    ],
)
def test_a_failure_is_one_message(epicycle, study, undisturbed, fault, workers, message):
    (study.parent / fault).touch()
    status, _, errors = epicycle(*command(study, "--workers", workers))
    assert status == 2 and message in errors and without_progress(errors).count("\n") == 1
    (study.parent / fault).unlink()
    assert_resumes(study, undisturbed)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_is_one_message(epicycle, study, undisturbed):
    folder = study.parent / "run"
    run(study, folder, workers=1, shard="1/2")
    replace = Path.replace

    def fill_up(draft, path):
        replace(draft, path)
        if path == folder / "checksums" / "000003.json":
            patch.setattr(Path, "open", lambda p, *a, **k: opened(full(p), *a, **k))

    def full(path):
        return Path("/dev/full") if path.suffix == ".draft" else path

    with pytest.MonkeyPatch.context() as patch:
        opened = Path.open
        patch.setattr(Path, "replace", fill_up)
        status, _, errors = epicycle(*command(study, "--workers", 1))
    assert status == 2
    assert errors.startswith(f"error: {folder}/subjects/000005.parquet: No space left on device. F")
    assert_resumes(study, undisturbed)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
@pytest.mark.parametrize("command", [["export"], ["fit", "--models", "guess"]])
def test_so_is_a_full_disk_that_polars_meets(epicycle, monkeypatch, simulate, command):
    folder = simulate(SMALL).folder
    name = "sink_csv" if command == ["export"] else "sink_parquet"
    sink = getattr(pl.LazyFrame, name)
    monkeypatch.setattr(pl.LazyFrame, name, lambda table, _, **options: sink(table, "/dev/full"))
    status, _, errors = epicycle(*command, folder)
    assert status == 2 and "No space left on device" in errors


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("events/000001.parquet", flip_a_bit),
        ("judgements/000001.parquet", lambda path: path.write_bytes(b"")),
        ("subjects/000001.parquet", Path.unlink),
        ("checksums/000001.json", Path.unlink),
        ("checksums/000001.json", lambda path: path.write_text("[]")),
    ],
)
def test_a_damaged_part_is_named_and_mended(epicycle, simulate, name, damage):
    folder = simulate(SMALL).folder
    export(folder)
    first = min(finished(folder))
    damage(folder / name)
    status, _, errors = epicycle("compare", folder)
    assert status == 2 and f"{name} is missing or damaged" in errors
    assert_same_tables(run(SMALL, folder, workers=1), simulate(SMALL))
    assert first in finished(folder) and not (folder / "csv").exists()


def test_a_file_is_checked_once_until_it_changes(simulate, monkeypatch):
    folder = simulate(SMALL).folder
    read = []
    path = folder / "events" / "000000.parquet"
    stat = path.stat()
    monkeypatch.setattr(stores, "time", lambda: time.time() + 60)
    monkeypatch.setattr(stores, "crc32", lambda content: read.append(content) or crc32(content))
    run(SMALL, folder, workers=1)
    Run(folder)
    assert len(read) == 10

    until(lambda: path.touch() or path.stat().st_ctime_ns != stat.st_ctime_ns)
    flip_a_bit(path)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(InputError, match="damaged"):
        Run(folder)


@pytest.mark.parametrize("reading", ["compare", "report", "trace", "export"])
def test_an_unfinished_run_is_never_analysed(epicycle, tmp_path, reading):
    assert run(SMALL, tmp_path / "run", workers=1, shard="1/2") is None
    assert not json.loads((tmp_path / "run" / "manifest.json").read_text())["complete"]
    status, printed, errors = epicycle(reading, "run")
    assert (status, printed) == (2, "") and "run is unfinished" in errors
