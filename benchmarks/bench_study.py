"""How quickly a served study answers many players at once, on the loopback address."""

import asyncio
import json
import random
import runpy
import secrets
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import table

playing = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "playing.py"))
SECONDS = 15


async def play(port: int, thinking_seconds: float, waits: list[float]) -> None:
    """One player, who takes `thinking_seconds` on average over each screen.

    The seconds that each reply takes are added to `waits`.
    """
    player = playing["Player"](port)
    end = time.perf_counter() + SECONDS
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    path = "join"
    body = {"id": secrets.token_hex(6)}
    while time.perf_counter() < end and player.screen.get("screen") != "done":
        await asyncio.sleep(random.uniform(0, 2 * thinking_seconds))
        data = json.dumps(body)
        start = time.perf_counter()
        writer.write(
            f"POST /api/{path} HTTP/1.1\r\nhost: here\r\ngame-key: {player.key}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(data)}\r\n\r\n{data}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        length = int(head.partition("content-length:")[2].split()[0])
        player.screen = json.loads(await reader.readexactly(length))
        waits.append(time.perf_counter() - start)
        path = "act"
        body = {"step": player.screen["step"], **player.usual()}
    writer.close()


async def play_together(port: int, players: int, thinking_seconds: float) -> list[float]:
    waits: list[float] = []
    await asyncio.gather(*(play(port, thinking_seconds, waits) for _ in range(players)))
    return waits


def row(players: int, thinking_seconds: float) -> tuple[object, ...]:
    with TemporaryDirectory() as folder:
        process, port = playing["server_process"]("study", "--out", folder, "--set=subjects=1000")
        with process:
            try:
                playing["Player"](port).request("welcome")
                waits = asyncio.run(play_together(port, players, thinking_seconds))
            finally:
                process.kill()
    median, percentile_95 = 1000 * np.quantile(waits, [0.5, 0.95])
    return players, thinking_seconds, len(waits) / SECONDS, float(median), float(percentile_95)


def main() -> None:
    headings = ["Players", "Seconds a screen", "Answers a second", "Median (ms)", "95% within (ms)"]
    loads = [(200, 1.0), (200, 0.3), (900, 2.0), (200, 0.0)]
    table("The bundled study", headings, (row(*load) for load in loads))
