"""Measure the project: python .ci/benchmark.py [strength] [speed] [tournament] [load]

Each part prints every figure beside its target, and takes a minute or so. `speed` also times
OpenSpiel if it is installed. `load` uses loopback only, and needs Linux.
"""

import argparse
import collections
import compileall
import contextlib
import importlib.util
import os
import platform
import random
import re
import resource
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import cards  # noqa: E402
import golden_flower  # noqa: E402
import memory  # noqa: E402
import ninety_nine  # noqa: E402

missed: list[str] = []


def report(what: str, value: float, least: float | None = None, most: float | None = None) -> None:
    """Print a figure beside its target, and note a miss."""
    target = ""
    if least is not None:
        target = f"at least {least}"
    elif most is not None:
        target = f"at most {most}"
    if (least is not None and value < least) or (most is not None and value > most):
        missed.append(what)
        target += "  MISSED"
    decimals = 0 if value >= 1000 else 3
    print(f"{what:<66} {value:>12,.{decimals}f}  {target}", flush=True)


# ---- Strength ----------------------------------------------------------------------------------


def always_raises(rng: random.Random, view: golden_flower.View) -> str:
    return golden_flower.first_on_offer(view, "raise", "call", "all-in")


def raises_and_sits(rng: random.Random, view: golden_flower.View) -> str:
    """Raise until the lead is safe, and then give up every hand."""
    if golden_flower.cannot_be_caught(view):
        return "surrender"
    return always_raises(rng, view)


SIMPLE_RIVALS = cards.make_bots(always_raises=always_raises, raises_and_sits=raises_and_sits)


def finished_games(
    kit: cards.Kit, names: Sequence[str], games: int
) -> Iterator[tuple[cards.Game, int]]:
    """Play seeded games, and yield each with the first bot's seat, which moves round the table."""
    bots = SIMPLE_RIVALS | kit.bots
    for number in range(games):
        game = kit.game(random.Random(f"deal {number}"), players=len(names))
        players = collections.deque()
        for place, name in enumerate(names):
            players.append(bots[name](random.Random(f"bot {place} in game {number}")))
        seat = number % len(names)
        players.rotate(seat)
        cards.play(game, players)
        yield game, seat


def gives_up_at_the_end(view: golden_flower.View) -> bool:
    """Whether a seat surrendered at once in the last four hands in which it had a turn."""
    by_hand = [[move for by, move in past.history if by == view.seat] for past in view.past]
    first_moves = [moves[0] for moves in by_hand if moves]
    return first_moves[-4:] == ["surrender"] * 4


def strength() -> None:
    for kit, names, games, least in (
        (ninety_nine.KIT, "expert random random random", 20_000, 63),
        (ninety_nine.KIT, "expert greedy", 20_000, 61),
        (golden_flower.KIT, "gambler steady", 5000, 50),
        (golden_flower.KIT, "gambler raises_and_sits", 5000, 55),
        (golden_flower.KIT, "expert gambler", 5000, 50),
        (golden_flower.KIT, "expert steady", 5000, 60),
        (golden_flower.KIT, "expert always_raises", 5000, 75),
        (golden_flower.KIT, "expert raises_and_sits", 5000, 65),
        (memory.KIT, "master level5", 5000, 93),
    ):
        wins = 0.0
        for game, seat in finished_games(kit, names.split(), games):
            wins += (seat in game.winners) / len(game.winners)
        report(f"{kit.title}, % for the first of: {names}", 100 * wins / games, least=least)
    matches = finished_games(golden_flower.KIT, ["gambler", "steady"], 5000)
    dull = statistics.mean(gives_up_at_the_end(game.view(seat)) for game, seat in matches)
    report("Gambler, % of matches that it ends by giving up four hands", 100 * dull, most=3)


# ---- Speed -------------------------------------------------------------------------------------

NewGame = Callable[[random.Random], Any]
Playout = Callable[[random.Random], int]  # plays one game at random, and returns how many moves


def our_game(new_game: NewGame, rng: random.Random) -> int:
    game = new_game(rng)
    moves = 0
    while game.turn is not None:
        game.apply(rng.choice(game.view(game.turn).moves))
        moves += 1
    return moves


def open_spiel_game(rules: Any, rng: random.Random) -> int:
    """Count the players' moves only. Dealing is timed but not counted, as it is in ours."""
    state = rules.new_initial_state()
    moves = 0
    while not state.is_terminal():
        if state.is_chance_node():
            action, _ = rng.choice(state.chance_outcomes())  # all are equally likely
            state.apply_action(action)
        else:
            state.apply_action(rng.choice(state.legal_actions()))
            moves += 1
    return moves


def installed_peers() -> dict[str, Playout]:
    """Return the games of OpenSpiel that are most like ours, if it is installed."""
    peers = {}
    if importlib.util.find_spec("pyspiel"):
        import pyspiel

        for name in ("crazy_eights", "leduc_poker"):
            peers[name] = partial(open_spiel_game, pyspiel.load_game(name))
    return peers


def moves_a_second(playouts: dict[str, Playout], rounds: int = 41) -> dict[str, list[float]]:
    """Time many short rounds, in which the games take turns and share any noise."""
    rates = collections.defaultdict(list)
    rng = random.Random(1)
    for _ in range(rounds):
        for name, playout in playouts.items():
            moves = 0
            start = time.perf_counter()
            while (seconds := time.perf_counter() - start) < 0.05:
                moves += playout(rng)
            rates[name].append(moves / seconds)
    return rates


def ratio(rates: Sequence[float], others: Sequence[float]) -> float:
    """Compare round with round, since a machine's speed can change between rounds."""
    return statistics.median(rate / other for rate, other in zip(rates, others))


def time_to_question(*arguments: str) -> float:
    """Return the seconds until Python asks a question, or ends."""
    start = time.perf_counter()
    command = [sys.executable, "-S", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        for line in run.stdout:
            if line.startswith(b"? "):
                break
        seconds = time.perf_counter() - start
        run.communicate()
    return seconds


def speed_against_peers() -> None:
    kits = (ninety_nine.KIT, golden_flower.KIT, memory.KIT)
    playouts = {kit.title: partial(our_game, kit.game) for kit in kits}
    rates = moves_a_second(playouts | installed_peers())
    for name, rate in rates.items():
        report(f"{name}, random moves a second", statistics.median(rate))
    for ours, peer, least in (
        ("Ninety-Nine", "crazy_eights", 0.7),
        ("Fried Golden Flower", "leduc_poker", 0.35),
    ):
        if peer in rates:
            report(f"{ours} / {peer}", ratio(rates[ours], rates[peer]), least)


def speed_of_starting() -> None:
    bare = ("-c", "import argparse, random, typing")
    for script in ("ninety_nine.py", "golden_flower.py", "memory.py"):
        ratios = [time_to_question(script) / time_to_question(*bare) for _ in range(41)]
        what = f"{script}, start to first question / bare imports"
        report(what, statistics.median(ratios), most=2)


def speed() -> None:
    speed_against_peers()
    speed_of_starting()


# ---- Tournament --------------------------------------------------------------------------------

CALLS_GREEDY = """\
from ninety_nine import greedy
def choose(view):
    return greedy(None, view)
"""


def timed_tournament(entries: Sequence[Path]) -> float:
    """Rank a class at 1,000 games a pair, two pairs at a time. Return the seconds by the clock."""
    command = [sys.executable, "ninety_nine.py", "tournament", "--jobs=2", "--seed=1"]
    started = time.perf_counter()
    subprocess.run([*command, *entries], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def simulated_speed(bot: str, folder: str | Path = ROOT) -> float:
    """Return the moves a second of this bot in all four seats, with `simulate` run in a folder."""
    command = [sys.executable, ROOT / "ninety_nine.py", "simulate", f"--cpu={bot}", "--seed=1"]
    out = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    moves = re.search(r"([\d,]+) moves a second", out)[1]
    return float(moves.replace(",", ""))


def tournament() -> None:
    with tempfile.TemporaryDirectory() as folder:
        entries = [Path(folder, f"bot{number}.py") for number in range(8)]
        for entry in entries:
            entry.write_text(CALLS_GREEDY)
        bot = str(entries[0])
        for where, start, least in (("the current", folder, 0.75), ("another", ROOT, None)):
            ratios = [simulated_speed(bot, start) / simulated_speed("greedy") for _ in range(15)]
            what = f"Speed of a bot file in {where} folder / built in"
            report(what, statistics.median(ratios), least)
        report("Tournament of 8, seconds by the clock", timed_tournament(entries))


# ---- Load --------------------------------------------------------------------------------------


@contextlib.contextmanager
def hosting(script: str, *options: str) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """Run a server on loopback, and give its process and its port."""
    command = [sys.executable, script, "serve", "--port", "0", "--timeout", "600", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as server:
        try:
            _, _, port = server.stdout.readline().rpartition(b":")
            yield server, int(port)
        finally:
            server.kill()


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


class Crowd:
    """Many Golden Flower clients of one server. They only ever call."""

    def __init__(self, server: subprocess.Popen[bytes], port: int) -> None:
        self.log = server.stdout
        self.port = port
        self.selector = selectors.DefaultSelector()
        self.selector.register(self.log, selectors.EVENT_READ)
        self.inboxes: dict[socket.socket, bytes] = {}  # the start of a line
        self.asked: collections.deque[socket.socket] = collections.deque()
        self.sent: dict[socket.socket, float] = {}  # when, for each move that has no reply yet
        self.delays: list[float] = []

    def join(self, clients: int) -> None:
        for number in range(clients):
            sock = socket.create_connection(("127.0.0.1", self.port), timeout=10)
            sock.sendall(b"join Player\n")
            self.selector.register(sock, selectors.EVENT_READ)
            self.inboxes[sock] = b""
            if number % 100 == 0:
                self.listen(0)

    def listen(self, seconds: float) -> None:
        for key, _ in self.selector.select(seconds):
            data = os.read(key.fd, 65536)
            if key.fileobj is not self.log:
                self.receive(key.fileobj, data)

    def receive(self, sock: socket.socket, data: bytes) -> None:
        *lines, self.inboxes[sock] = (self.inboxes[sock] + data).split(b"\n")
        for line in lines:
            if sock in self.sent and b" called for " in line:
                self.delays.append(time.perf_counter() - self.sent.pop(sock))
            elif line.startswith(b"? "):
                self.asked.append(sock)
        if not data:
            self.selector.unregister(sock)
            del self.inboxes[sock]
            sock.close()

    def until(self, done: Callable[[], object], seconds: float = 30) -> None:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self.listen(0.01)

    def move(self) -> None:
        sock = self.asked.popleft()
        self.sent[sock] = time.perf_counter()
        sock.sendall(b"call\n")

    def close(self) -> None:
        for sock in self.inboxes:
            sock.close()


def load(tables: int = 5000, seconds: int = 20, rate: int = 1000) -> None:
    """Keep up a steady stream of moves at many tables."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 11_000), hard))
    moves = seconds * rate
    host = hosting("golden_flower.py", "--hands", "1000", "--chips", "100000")
    with host as (server, port), contextlib.closing(Crowd(server, port)) as crowd:
        crowd.join(2 * tables)
        crowd.until(lambda: len(crowd.asked) == tables)
        report(f"{2 * tables:,} clients: tables that began", len(crowd.asked), least=tables)
        start = time.perf_counter()
        for number in range(moves):
            while (wait := start + number / rate - time.perf_counter()) > 0:
                crowd.listen(wait)
            crowd.until(lambda: crowd.asked)
            crowd.move()
        report("  moves a second", moves / (time.perf_counter() - start), least=0.99 * rate)
        crowd.until(lambda: not crowd.sent)
        report("  moves lost", moves - len(crowd.delays), most=0)
        slow = statistics.quantiles(crowd.delays, n=100)[-1]
        report("  99% of replies within, ms", 1000 * slow, most=10)
        report("  peak memory, MB", peak_megabytes(server), most=140)


def main() -> None:
    parts = {"strength": strength, "speed": speed, "tournament": tournament, "load": load}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=cards.listing(parts))
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"{min(unknown)} is not {cards.listing(parts)}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    compileall.compile_file(ROOT / "cards.py", quiet=1)  # as any first run does
    for name in chosen:
        parts[name]()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
