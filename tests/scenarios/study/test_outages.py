"""Stops, crashes and full disks change nobody's status, and lose nothing."""

import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread, Timer

import pytest
import tomlkit
from playing import Player, let_pass, port_in, study

from epicycle.cli import main
from epicycle.scenarios import backup, participants
from epicycle.scenarios.study.database import FILE, scalar, snapshot

needs_unix = pytest.mark.skipif(os.name == "nt", reason="it needs Unix's signals and users")
PAIRS = ["autonomous", "observer"]


def test_a_restart_changes_nobodys_status(opened, imported, tmp_path):
    host = opened(study(PAIRS, 2))
    Player(host).join().play()
    gone = Player(host).join()
    let_pass(host, 600)
    paused = Player(host).join().play("move")
    let_pass(host, 301)
    Player(host).join()
    waiter = Player(host).join()
    before = participants(tmp_path)["outcome"].to_list()
    assert before == ["finished", "idle", "playing", "playing", "waiting"]
    host.now.seconds += 86_400
    assert imported().manifest["imported"][2].startswith("2 who are still playing")
    host = opened(study(PAIRS, 2))
    let_pass(host, 2)
    assert participants(tmp_path)["outcome"].to_list() == before
    assert waiter.connect(host).look().screen["limit"] == 10
    assert gone.connect(host).look().state == "dropped"
    assert (
        "outages while people were there: 1, of 86,400 s in all" in imported().manifest["imported"]
    )
    # The minutes before the restart still count.
    let_pass(host, 590)
    assert paused.connect(host).look().state == "move"
    let_pass(host, 10)
    assert paused.look().state == "dropped"


def test_a_machine_that_sleeps_drops_nobody(opened):
    host = opened(study())
    player = Player(host).join()
    host.now.seconds += 3600
    host.tick()
    assert player.look().state == "instructions"


def test_a_full_disk_drops_nobody_and_is_reported_once(opened, port_of, caplog):
    host = opened(study(task={"trials": 200}))
    player = Player(port_of(host)).join().play("move", puzzle=1)
    with host.transaction():
        host.database.execute("PRAGMA max_page_count=1")  # SQLite then grows no further.
    while "step" in player.screen:
        action = {"step": player.screen["step"], **player.usual()}
        player.screen = player.request("act", action)
    for _ in range(60):
        let_pass(host, 20)
        player.request("act", action)
        assert player.reply.status == 503
    with host.transaction():
        host.database.execute("PRAGMA max_page_count=100000")
    assert player.request("act", action)["step"] == action["step"] + 1
    let_pass(host, 60)
    assert caplog.messages == [
        "Nothing can be stored (database or disk is full). The study waits until it can.",
        "The study can be stored again.",
    ]


def test_a_running_study_can_be_backed_up(opened, epicycle, tmp_path):
    host = opened(study())
    player = Player(host).join().play()
    assert epicycle("backup", ".", "--out", "copy")[0] == 0
    Player(host).join().play()
    assert [path.name for path in (tmp_path / "copy").iterdir()] == [FILE]
    assert participants("copy")["id"].to_list() == [player.id]
    assert epicycle("import", "copy", "--out", "run")[0] == 0
    assert "not empty" in epicycle("backup", ".", "--out", "copy")[2]


@contextmanager
def without_privileges():
    """The superuser can write to a read-only folder."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@needs_unix
@pytest.mark.parametrize("how", ["backup", "with its log", "without a log"])
def test_a_read_only_study_can_be_read(opened, tmp_path, how):
    host = opened(study())
    Player(host).join().play()
    with TemporaryDirectory() as name:
        folder = Path(name)
        if how == "backup":
            backup(tmp_path, folder)
        else:
            if how == "without a log":
                host.database.close()
            for path in {*tmp_path.glob(f"{FILE}*")} - {tmp_path / f"{FILE}-shm"}:
                shutil.copy(path, folder)
        for path in [*folder.iterdir(), folder]:
            path.chmod(0o555)
        with without_privileges(), snapshot(folder) as database:
            assert scalar(database, "SELECT status FROM players") == "finished"


def run_command(arguments, pipe):
    sys.stdout = os.fdopen(pipe.fileno(), "w", closefd=False)
    main(arguments)


@pytest.fixture
def start_server(tmp_path):
    """Serve in a process of its own, in the folder `data`. Gives the process and the port.

    A new Python would spend seconds on its imports, so each is forked from one that has them.
    """
    context = multiprocessing.get_context("forkserver")
    libraries = ["numba", "networkx", "pytest", "scipy.linalg", "scipy.special", "uvicorn"]
    context.set_forkserver_preload(["epicycle.cli", "epicycle.scenarios.study.web", *libraries])
    file = tmp_path / "study.toml"
    processes = []

    def start(scenario):
        file.write_text(tomlkit.dumps(scenario))
        arguments = ["serve", str(file), "--out", str(tmp_path / "data"), "--port", "0"]
        reader, writer = context.Pipe(duplex=False)
        processes.append(context.Process(target=run_command, args=(arguments, writer)))
        processes[-1].start()
        writer.close()
        with reader, os.fdopen(os.dup(reader.fileno())) as output:
            lines = [output.readline(), output.readline()]
        return processes[-1], port_in(lines[0])

    yield start
    for process in processes:
        process.kill()
        process.join()


@needs_unix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_ordinary_stop_leaves_one_whole_file(start_server, tmp_path, name):
    process, port = start_server(study())
    player = Player(port).join().play()
    os.kill(process.pid, getattr(signal, name))
    process.join(30)
    assert process.exitcode == 0
    assert [path.name for path in (tmp_path / "data").glob("[!.]*")] == [FILE]
    with closing(sqlite3.connect(tmp_path / "data" / FILE)) as database:
        assert database.execute("SELECT id FROM players").fetchall() == [(player.id,)]


@needs_unix
def test_a_folder_and_a_port_have_one_server(start_server, epicycle):
    _, port = start_server(study())
    assert "served already" in epicycle("serve", "study", "--out", "data", "--port", 0)[2]
    assert "cannot listen" in epicycle("serve", "study", "--out", "new", "--port", port)[2]
    assert "nobody has finished" in epicycle("import", "data", "--out", "run")[2]
    assert "Nobody has agreed" in epicycle("participants", "data")[2]


@pytest.mark.slow
@needs_unix
def test_killing_the_server_loses_no_move_that_it_acknowledged(start_server, tmp_path):
    chance = random.Random(1)
    players = [Player(0) for _ in range(4)]
    acknowledged = set()

    def play(player):
        with suppress(OSError, HTTPException):
            step = player.screen.get("step", 0)
            assert player.join().screen["step"] in (step, step + 1)
            while True:
                screen = player.act(**player.usual()) or player.screen
                if screen["screen"] == "outcome" and screen["puzzle"]:
                    acknowledged.add((player.id, screen["trial"], len(screen["lit"])))
                time.sleep(0.003)

    kills = 0
    while kills < 6 or (len(acknowledged) <= 20 and kills < 20):
        process, port = start_server(study(["autonomous"], 4, {"trials": 500}))
        Player(port).request("welcome")
        Timer(chance.uniform(0.15, 0.4), process.kill).start()
        threads = [Thread(target=play, args=[player.connect(port)]) for player in players]
        for thread in threads:
            thread.start()
        for thread in [*threads, process]:
            thread.join()
        kills += 1
    query = """SELECT id, trials.trial, lit FROM trials JOIN players USING (player)
        WHERE trials.position"""
    with snapshot(tmp_path / "data") as database:
        stored = [(id, trial, len(lit.split())) for id, trial, lit in database.execute(query)]
    assert len(acknowledged) > 20
    assert acknowledged <= set(stored)
    assert len(stored) == len({row[:2] for row in stored})
    assert (tmp_path / "data" / FILE).stat().st_mode & 0o077 == 0
