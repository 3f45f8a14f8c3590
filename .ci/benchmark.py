"""Measure the README's figures: python .ci/benchmark.py [strength] [speed] [tournament] [load]

Each part prints every figure beside its target. `strength` can take half an hour, and the
others a minute or two. `speed` also times OpenSpiel and RLCard if they are installed. `load` uses
loopback only, and needs Linux.
"""

from __future__ import annotations

import argparse
import collections
import compileall
import contextlib
import gc
import importlib.util
import itertools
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
    target = f"at least {least}" if least is not None else "" if most is None else f"at most {most}"
    if (least is not None and value < least) or (most is not None and value > most):
        missed.append(what)
        target += "  MISSED"
    print(f"{what:<62} {value:>12,.{0 if value >= 1000 else 3}f}  {target}", flush=True)


# ---- Strength ----------------------------------------------------------------------------------


def contest(kit: cards.Kit, bots: Sequence[cards.Bot], games: int, **options: Any) -> float:
    """Play as `simulate --seed 1` does, and return the first bot's wins."""
    names = tuple(map(str, range(len(bots))))
    settings = cards.Settings(
        kit, {"players": len(bots), **options}, {"seed": 1}, (), names, tuple(bots)
    )
    totals = cards.Totals(float)
    for match in cards.matches(settings, range(games)):
        cards.play_out(match, totals)
    return totals["0", "wins"]


def perfect_recall(rng: random.Random, view: memory.View) -> str:
    """Take any known pair, and otherwise flip unseen cards."""
    seen = dict(view.flips)
    known = [at for at in view.moves if at in seen]
    if view.first:
        pairs = [at for at in known if seen[at].rank == seen[view.first].rank]
    else:
        counts = collections.Counter(seen[at].rank for at in known)
        pairs = [at for at in known if counts[seen[at].rank] > 1]
    return pairs[0] if pairs else rng.choice([at for at in view.moves if at not in seen])


def always(*wishes: str) -> cards.Bot:
    return lambda rng: lambda view: golden_flower.first_on_offer(view, *wishes, "call", "all-in")


def rank_of(view: golden_flower.View) -> float:
    return golden_flower.percentiles()[golden_flower.strength(view.hand)]


def by_rank(stay: float, call: float, lift: float, bluff: float = 0, fear: float = 0) -> cards.Bot:
    """Compare from percentile `stay`, call from `call` and raise from `lift`.

    A weaker hand raises with the chance `bluff`. `fear` marks a hand down for each rival's raise.
    """

    def move(rng: random.Random, view: golden_flower.View) -> str:
        raises = sum(by != view.seat and move == "raise" for by, move in view.history)
        rank = rank_of(view) ** (1 + fear * raises)
        if rank < stay and rng.random() >= bluff:
            return golden_flower.give_up(view)
        wish = "compare" if stay <= rank < call else "call" if call <= rank < lift else "raise"
        return golden_flower.first_on_offer(view, wish, "call", "all-in")

    return partial(partial, move)


def in_turn(*wishes: str) -> cards.Bot:
    """Make these moves in each hand, whatever the cards, and then compare."""

    def move(rng: random.Random, view: golden_flower.View) -> str:
        turns = sum(by == view.seat for by, _ in view.history)
        return golden_flower.first_on_offer(view, *wishes[turns:], "compare", "call", "all-in")

    return partial(partial, move)


def watching(bot: cards.Bot, behind: str | None = None) -> cards.Bot:
    """Sit on a safe lead. Make the move `behind` if surrendering would give the rival one."""

    def move(player: cards.Player, view: golden_flower.View) -> str:
        lead = view.chips[view.seat] - view.chips[1 - view.seat] - view.pot
        antes = 2 * view.ante * (view.hands - view.hand_number)
        if lead > antes:
            return "surrender"
        if behind and -lead > antes:
            return golden_flower.first_on_offer(view, behind, "call", "all-in")
        return player(view)

    return lambda rng: partial(move, bot(rng))


def chip_counter(rng: random.Random, view: golden_flower.View) -> str:
    """The expert of version 1.0, for two players who see their cards. It ignores the score."""
    tells = [{"call": 1.0, "raise": 1.7}[move] for by, move in view.history if by != view.seat]
    chance, chips = rank_of(view) ** sum(tells, 1.0), view.chips[view.seat]
    pot_odds = 2 * view.price / (view.pot + 2 * view.price)
    raises = 0.85 if tells and "raise" in view.moves else 0
    if "all-in" in view.moves:
        stay = golden_flower.first_on_offer(view, "call", "all-in")
        odds = {stay if chance * (view.pot + chips) >= chips else "surrender": 1.0}
    elif chance > 0.74:
        odds = {"raise": raises, "call": 1 - raises}
    elif chance >= (0.72 if tells else 1.14) * pot_odds:
        odds = {golden_flower.first_on_offer(view, "compare", "call"): 1}
    else:
        short = view.chips[1 - view.seat] < 4 * view.stake
        bluff = 0 if short else (0.52, 0.2, 0.36)[min(len(view.history), 2)]
        odds = {"raise": bluff * raises, "call": bluff * (1 - raises), "surrender": 1 - bluff}
    return rng.choices(list(odds), list(odds.values()))[0]


def best_reply() -> float:
    """Return the antes a hand that a perfect opponent wins from the expert, over both seats.

    It is exact, card removal included. The opponent knows the expert's odds, but not its cards.
    It is the first hand of a long match, so that neither the score nor habits play a part.
    """
    hands = list(itertools.combinations(cards.DECK, 3))
    examples = dict(sorted({golden_flower.strength(hand): hand for hand in hands}.items()))
    level = {strength: index for index, strength in enumerate(examples)}
    theirs = list(examples.values())
    holding = collections.defaultdict(collections.Counter)  # some cards: levels of hands with them
    alike = collections.defaultdict(list)  # hands that differ only by swapping suits
    for hand in hands:
        for size in range(4):
            for part in itertools.combinations(hand, size):
                holding[part][level[golden_flower.strength(hand)]] += 1
        by_suit = ([card.rank for card in hand if card.suit == suit] for suit in cards.SUITS)
        alike[str(sorted(by_suit))].append(hand)

    # For each hand of ours, running sums over the expert's levels: of its hands, and our wins.
    counts, wins = [], []
    for hand, *_ in alike.values():
        possible = [0] * len(theirs)
        for size in range(4):  # inclusion and exclusion leaves the hands that share no card
            for part in itertools.combinations(hand, size):
                for index, count in holding[part].items():
                    possible[index] += (-1) ** size * count
        shares = ((golden_flower.compare(hand, other) + 1) / 2 for other in theirs)
        counts.append([0, *itertools.accumulate(possible)])
        wins.append([0, *itertools.accumulate(n * share for n, share in zip(possible, shares))])

    def value(us: int, moves: list[str], reach: list[float]) -> list[float]:
        """Give our winnings by hand. `reach` is how often each level gets the expert here."""
        game = golden_flower.GoldenFlower(random.Random(0), hands=1000)
        paid, event = [1, 1], None
        for move in moves:
            event = game.apply(move)
            paid[event.seat] += event.paid
        if event and event.result:
            runs, start = [], 0
            for weight, run in itertools.groupby(reach):
                end = start + len(list(run))
                runs.append((weight, start, end))
                start = end
            total = [sum(w * (row[b] - row[a]) for w, a, b in runs) for row in counts]
            if moves[-1] == "surrender":
                return [n * (-paid[us] if event.seat == us else paid[1 - us]) for n in total]
            won = [sum(w * (row[b] - row[a]) for w, a, b in runs) for row in wins]
            return [share * sum(paid) - n * paid[us] for share, n in zip(won, total)]
        view = game.view(game.turn)
        if game.turn == us:
            return list(map(max, zip(*(value(us, [*moves, move], reach) for move in view.moves))))
        views = [view._replace(hand=hand) for hand in theirs]
        odds = [golden_flower.expert_odds(each, golden_flower.weigh(each))[0] for each in views]
        reaches = {m: [r * each.get(m, 0) for r, each in zip(reach, odds)] for m in view.moves}
        branches = [value(us, [*moves, m], after) for m, after in reaches.items() if any(after)]
        return list(map(sum, zip(*branches)))

    winnings = 0.0
    for us in (0, 1):
        for group, row, won in zip(alike.values(), counts, value(us, [], [1.0] * len(theirs))):
            winnings += len(group) / len(hands) * won / row[-1]
    return winnings / 2


def slowest_move(kit: cards.Kit, name: str, **options: Any) -> float:
    """Return in milliseconds the most processor time that one move took in twenty games.

    Python's garbage collector runs between the games, so that no move is charged for it.
    """
    times = []

    def timed(view: Any) -> str:
        start = time.thread_time()
        move = player(view)
        times.append(time.thread_time() - start)
        return move

    rng = random.Random(1)
    player = kit.bots[name](rng)
    for _ in range(20):
        gc.disable()
        cards.play(kit.game(rng, **options), [timed] * options["players"])
        gc.enable()
    return 1000 * max(times)


def first_ninety_nine_expert(rng: random.Random, view: ninety_nine.View) -> str:
    """Play as the expert of version 1.0 did, which never read the history. Keep this frozen."""
    spending = {"4": 5.0, "9": 4.6, "K": 5.6, "10": 2.0, "A1": 0.8, "A11": 1.8}
    escapes = sum(card.rank in ninety_nine.ESCAPES for card in view.hand)
    duel = len(view.lives) - view.lives.count(0) == 2

    def merit(move: str) -> float:
        total = ninety_nine.total_after(view.total, move)
        spare = escapes - 1 if move in ninety_nine.ESCAPES else escapes
        score = -spending[move] if move in spending else ninety_nine.ADDS[move] / 10
        if move == "10":
            score += spare
        if move == "K" and view.total < 89:
            score -= 1.6
        squeeze = 1 if total == 99 else max(total - 90, 0) * 0.095
        return score + squeeze * (2.3 + 0.85 * spare + (1.2 if duel else 0))

    return max(ninety_nine.safe_moves(view), key=merit)


def ninety_nine_strength() -> None:
    kit = ninety_nine.KIT
    bots = kit.bots | cards.make_bots(first_expert=first_ninety_nine_expert)
    # After the first row, the aim is to lose nothing on the first expert's share. Chance alone
    # moves a share a little, so each target is that share less two standard errors.
    for rival, players, options, games, least in (
        ("first_expert", 2, {}, 200_000, 50.5),
        ("reckless", 4, {}, 100_000, 84.7),  # 84.9
        ("random", 4, {}, 100_000, 64.1),  # 64.4
        ("greedy", 4, {}, 100_000, 34.6),  # 34.9
        ("greedy", 2, {}, 100_000, 61.7),  # 62.0
        ("greedy", 4, {"hand_size": 5}, 20_000, 33.2),  # 33.9
        ("greedy", 8, {}, 20_000, 18.0),  # 18.5
        ("greedy", 4, {"lives": 3}, 20_000, 38.5),  # 39.2
    ):
        seated = [bots["expert"], *[bots[rival]] * (players - 1)]
        wins = contest(kit, seated, games, **options)
        what = f"Ninety-Nine expert, % against {players - 1} {rival} {options or ''}"
        report(what, 100 * wins / games, least)


def golden_flower_strength() -> None:
    kit, matches = golden_flower.KIT, 10_000
    expert, steady, old = kit.bots["expert"], kit.bots["steady"], partial(partial, chip_counter)
    any_simple = 48  # no simple rival may win more than 52%
    tuned_on = {
        "raise-and-sit": (watching(always("raise")), 55),
        "always-raise": (always("raise"), 65),
        "always-compare": (always("compare"), 60),
        "steady": (steady, 56),
        "the 1.0 expert": (old, 57),
        "always-call": (always("call"), any_simple),
        "pairs-or-better": (by_rank(0.744, 1, 1), any_simple),
        "raise-then-compare": (in_turn("raise"), any_simple),
        "raise-then-compare, sits": (watching(in_turn("raise")), any_simple),
        "always-compare, sits": (watching(always("compare")), any_simple),
        "steady, sits": (watching(steady), any_simple),
        "steady, sits and gambles": (watching(steady, "raise"), any_simple),
        "the 1.0 expert, sits and gambles": (watching(old, "raise"), any_simple),
    }
    held_out = {
        "random": kit.bots["random"],
        "call-raise-compare": in_turn("call", "raise"),
        "raise-twice, sits": watching(in_turn("raise", "raise")),
        "always-call, sits": watching(always("call")),
        "folder": by_rank(0.9, 0.9, 0.9),
        "top-half-raises": by_rank(0.5, 0.5, 0.5),
        "top-half-raises, sits": watching(by_rank(0.5, 0.5, 0.5)),
        "trapper": by_rank(0.4, 0.7, 1),
        "bluffer": by_rank(0.5, 0.8, 0.8, bluff=0.5),
        "bluffer, sits and gambles": watching(by_rank(0.5, 0.8, 0.8, bluff=0.3), "raise"),
        "never-folds, sits": watching(by_rank(0, 0.75, 0.75)),
        "tight, sits and compares": watching(by_rank(0.6, 0.85, 0.85), "compare"),
        "wary, sits and gambles": watching(by_rank(0.45, 0.8, 0.8, fear=1), "raise"),
    }
    rivals = tuned_on | {f"{name} (held out)": (bot, any_simple) for name, bot in held_out.items()}
    for name, (rival, least) in rivals.items():
        wins = contest(kit, [expert, rival], matches)
        report(f"Golden Flower, % against {name}", 100 * wins / matches, least)
    for players, options in (
        (3, {}),
        (6, {}),
        (2, {"blind": True}),
        (3, {"blind": True}),
        (2, {"chips": 5}),
        (2, {"chips": 20}),
        (3, {"chips": 10}),
    ):
        wins = contest(kit, [expert, *[steady] * (players - 1)], matches, **options)
        what = f"Golden Flower, % against {players - 1} steady {options or ''}"
        report(what, 100 * wins / matches, round(100 / players, 1))
    report("Golden Flower, antes a hand for the best reply to the expert", best_reply(), most=0.25)


def strength() -> None:
    # First, while nothing is cached.
    report(
        "Memory master: first game's slowest move, ms",
        slowest_move(memory.KIT, "master", players=2),
        most=200,
    )
    for kit, options in (
        (ninety_nine.KIT, {"players": 10, "hand_size": 50}),
        (golden_flower.KIT, {"players": 17}),
        (memory.KIT, {"players": 27}),
    ):
        slowest = max(slowest_move(kit, name, **options) for name in kit.bots)
        report(f"{kit.title}: slowest move of any bot, ms", slowest, most=5)

    ninety_nine_strength()

    bots = memory.BOTS | cards.make_bots(perfect_recall=perfect_recall)
    pairings = [(f"level{level + 1}", f"level{level}", 4000, 50) for level in range(1, 5)]
    pairings += [("master", "level5", 20_000, 95), ("master", "perfect_recall", 60_000, 64.5)]
    for name, rival, games, least in pairings:
        wins = contest(memory.KIT, [bots[name], bots[rival]], games)
        report(f"Memory {name}, % against {rival}", 100 * wins / games, least)

    golden_flower_strength()


# ---- Speed -------------------------------------------------------------------------------------


def our_game(make: Callable[[random.Random], cards.Game], rng: random.Random) -> int:
    game, moves = make(rng), 0
    while game.turn is not None:
        game.apply(rng.choice(game.view(game.turn).moves))
        moves += 1
    return moves


def open_spiel_game(rules: Any, rng: random.Random) -> int:
    """Count the players' moves only. Dealing is timed but not counted, as it is in ours."""
    state, moves = rules.new_initial_state(), 0
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.chance_outcomes())[0])  # all are equally likely
        else:
            state.apply_action(rng.choice(state.legal_actions()))
            moves += 1
    return moves


def rlcard_game(table: Any, rng: random.Random) -> int:
    (state, _), moves = table.reset(), 0
    while not table.is_over():
        state, _ = table.step(rng.choice(list(state["legal_actions"])))
        moves += 1
    return moves


def moves_a_second(games: dict[str, Callable[[random.Random], int]]) -> dict[str, list[float]]:
    """Time many short rounds, in which the games take turns and share any noise."""
    rates = collections.defaultdict(list)
    rng = random.Random(1)
    for _, (name, game) in itertools.product(range(41), games.items()):
        moves, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < 0.05:
            moves += sum(game(rng) for _ in range(10))
        rates[name].append(moves / seconds)
    return rates


def ratio(rates: Sequence[float], others: Sequence[float]) -> float:
    """Compare round with round, since a machine's speed can change between rounds."""
    return statistics.median(rate / other for rate, other in zip(rates, others))


def time_to_question(*arguments: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-S", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        next((line for line in run.stdout if line.startswith(b"? ")), None)
        seconds = time.perf_counter() - start
        run.communicate()
    return seconds


def speed() -> None:
    kits = (ninety_nine.KIT, golden_flower.KIT, memory.KIT)
    games = {kit.title: partial(our_game, kit.game) for kit in kits}
    if importlib.util.find_spec("pyspiel"):
        import pyspiel

        for name in ("crazy_eights", "leduc_poker"):
            games[name] = partial(open_spiel_game, pyspiel.load_game(name))
    if importlib.util.find_spec("rlcard"):
        import rlcard

        games["leduc-holdem"] = partial(rlcard_game, rlcard.make("leduc-holdem", {"seed": 1}))
    rates = moves_a_second(games)
    for name, rate in rates.items():
        report(f"{name}, random moves a second", statistics.median(rate))
    for ours, peer, least in (
        ("Ninety-Nine", "crazy_eights", 1.0),
        ("Fried Golden Flower", "leduc_poker", 0.4),
        ("Fried Golden Flower", "leduc-holdem", None),
    ):
        if peer in rates:
            report(f"{ours} / {peer}", ratio(rates[ours], rates[peer]), least)

    compileall.compile_file(ROOT / "cards.py", quiet=1)  # as any first run does
    bare = ("-c", "import argparse, random, typing")
    for script in ("ninety_nine.py", "golden_flower.py", "memory.py"):
        ratios = [time_to_question(script) / time_to_question(*bare) for _ in range(41)]
        report(
            f"{script}, start to first question / bare imports", statistics.median(ratios), most=1.7
        )

    for kit, option, size in (
        (ninety_nine.KIT, "players", 40),
        (ninety_nine.KIT, "hand_size", 30),
        (golden_flower.KIT, "players", 17),
        (golden_flower.KIT, "hands", 100),
        (memory.KIT, "players", 20),
    ):
        makers = {"usual": kit.game, "big": partial(kit.game, **{option: size})}
        rates = moves_a_second({name: partial(our_game, make) for name, make in makers.items()})
        growth = view_size(makers["big"]) / view_size(makers["usual"])
        what = f"{kit.title}, {option}={size}: time a move (view x{growth:.1f})"
        report(
            what, ratio(rates["usual"], rates["big"]), most=round(max(growth, 1) * 1.1, 1)
        )  # 10% noise

    for kit, options, longer in (
        (ninety_nine.KIT, {"players": 100, "hand_size": 50}, {"lives": 10}),
        (golden_flower.KIT, {"chips": 10**6, "hands": 100}, {"hands": 1000}),
        (golden_flower.KIT, {"chips": 10**6, "hands": 1000}, {"hands": 10_000}),
        (memory.KIT, {"pairs": 8}, {"pairs": 27}),
    ):
        short, long = (partial(kit.game, **options | more) for more in ({}, longer))
        ratios = [time_a_move(long) / time_a_move(short) for _ in range(5)]
        what = f"{kit.title}, time a move in a game ten times as long {longer}"
        report(what, statistics.median(ratios), most=1.5)


def time_a_move(make: Callable[[random.Random], cards.Game]) -> float:
    rng, moves, start = random.Random(1), 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < 0.1:
        moves += our_game(make, rng)
    return seconds / moves


def view_size(make: Callable[[random.Random], cards.Game]) -> float:
    """Return the mean number of items in a view."""
    rng, sizes = random.Random(1), []

    def player(view: Any) -> str:
        sizes.append(sum(len(field) if isinstance(field, tuple) else 1 for field in view))
        return rng.choice(view.moves)

    for _ in range(50):
        cards.play(make(rng), [player] * 100)
    return statistics.mean(sizes)


# ---- Tournament ----------------------------------------------------------------------------------


def timed_command(*words: str) -> tuple[float, float]:
    """Return the seconds of a Ninety-Nine command, and the megabytes of its biggest process."""
    start = time.perf_counter()
    command = [sys.executable, "ninety_nine.py", *words, "--seed", "1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def tournament() -> None:
    def ranked(jobs: int, games: int = 4000) -> tuple[float, float]:
        return timed_command("tournament", *ninety_nine.BOTS, f"--jobs={jobs}", f"--games={games}")

    pairs = [",".join(pair) for pair in itertools.combinations(ninety_nine.BOTS, 2)]
    gains, costs = [], []
    for _ in range(5):
        one, two = ranked(1)[0], ranked(2)[0]
        simulated = sum(
            timed_command("simulate", "--cpu", pair, "--games=4000")[0] for pair in pairs
        )
        gains.append(one / two)
        costs.append(one / simulated)
    report("Tournament, two cores against one", statistics.median(gains), least=1.7)
    report("Tournament on one core / simulate", statistics.median(costs), most=1.3)
    report(
        "Tournament, memory at ten times the games", ranked(2, 40_000)[1] / ranked(2)[1], most=1.05
    )


# ---- Load --------------------------------------------------------------------------------------


class Crowd:
    """Many Golden Flower clients, at a server of their own. They only ever call."""

    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        self.server = server
        self.port = int(server.stdout.readline().rpartition(b":")[2])
        self.selector = selectors.DefaultSelector()
        self.selector.register(server.stdout, selectors.EVENT_READ)
        self.asked: collections.deque[socket.socket] = collections.deque()
        self.sent: dict[socket.socket, float] = {}
        self.delays: list[float] = []
        self.matches = 0.0

    def join(self, clients: int) -> None:
        for number in range(clients):
            sock = socket.create_connection(("127.0.0.1", self.port), timeout=10)
            sock.sendall(b"join Player\n")
            self.selector.register(sock, selectors.EVENT_READ, [b""])
            if number % 100 == 0:
                self.listen(0)

    def listen(self, seconds: float) -> None:
        for key, _ in self.selector.select(seconds):
            sock, data = key.fileobj, os.read(key.fd, 65536)
            if key.data is None:
                continue  # the server's log
            *lines, key.data[0] = (key.data[0] + data).split(b"\n")
            for line in lines:
                if sock in self.sent and re.search(rb" called for \d", line):
                    self.delays.append(time.perf_counter() - self.sent.pop(sock))
                elif line.startswith(b"? Play again"):
                    self.matches += 0.5
                    sock.sendall(b"no\n")
                elif line.startswith(b"? "):
                    self.asked.append(sock)
            if not data:
                self.selector.unregister(sock)
                sock.close()

    def until(self, done: Callable[[], object], seconds: float = 30) -> None:
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            self.listen(0.01)

    def move(self) -> None:
        sock = self.asked.popleft()
        self.sent[sock] = time.perf_counter()
        sock.sendall(b"call\n")

    def processor_seconds(self) -> float:
        return int(Path(f"/proc/{self.server.pid}/schedstat").read_text().split()[0]) / 1e9

    def megabytes(self, kind: str) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(re.search(kind + r":\s+(\d+)", status)[1]) / 1024


@contextlib.contextmanager
def crowd(*options: str) -> Iterator[Crowd]:
    command = [sys.executable, "golden_flower.py", "serve", "--port", "0", "--timeout", "600"]
    with subprocess.Popen([*command, *options], cwd=ROOT, stdout=subprocess.PIPE) as server:
        people = Crowd(server)
        try:
            yield people
        finally:
            server.kill()
            for key in list(people.selector.get_map().values()):
                key.fileobj.close()


def steady_load(tables: int, seconds: int = 20, rate: int = 1000) -> float:
    """Report on a steady stream of moves, and return the server's microseconds a move."""
    with crowd("--hands", "1000", "--chips", "100000") as people:
        people.join(2 * tables)
        people.until(lambda: len(people.asked) == tables)
        report(f"{tables} tables: tables that began", len(people.asked), least=tables)
        before = people.processor_seconds()
        people.until(lambda: False, 3)
        report("  idle for 3 s: processor ms", 1000 * (people.processor_seconds() - before), most=1)
        before, start = people.processor_seconds(), time.perf_counter()
        for number in range(seconds * rate):
            while (wait := start + number / rate - time.perf_counter()) > 0:
                people.listen(wait)
            people.until(lambda: people.asked)
            people.move()
        report(
            "  moves a second", seconds * rate / (time.perf_counter() - start), least=0.99 * rate
        )
        people.until(lambda: not people.sent)
        cost = 1e6 * (people.processor_seconds() - before) / (seconds * rate)
        report("  moves lost", seconds * rate - len(people.delays), most=0)
        report(
            "  99% of replies within, ms",
            1000 * statistics.quantiles(people.delays, n=100)[98],
            most=10,
        )
        report("  peak memory, MB", people.megabytes("VmHWM"), most=100)
        report("  processor microseconds a move", cost)
    return cost


def paused_tables(*options: str) -> None:
    """Leave big tables paused until newcomers are turned away, under a cap on the memory."""
    command = [sys.executable, "ninety_nine.py", "serve", "--port", "0", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as server:
        try:
            resource.prlimit(server.pid, resource.RLIMIT_AS, (2**30, 2**30))
            people, tables, line = Crowd(server), -1, b"? "
            while line.startswith(b"? ") and tables < 100_000:
                with socket.create_connection(("127.0.0.1", people.port), timeout=10) as sock:
                    sock.sendall(b"join Player\n")
                    ends = (
                        each for each in sock.makefile("rb") if each.startswith((b"? ", b"Bye"))
                    )
                    line, tables = next(ends), tables + 1
            assert b"is full" in line, line
            report(f"Paused tables of {' '.join(options)}, when full", tables)
            report("  peak memory under a cap of 1 GB, MB", people.megabytes("VmHWM"), most=450)
        finally:
            server.kill()


def load() -> None:
    paused_tables("-n", "100", "-m", "50", "--cpus", "99")
    paused_tables("-n", "100", "-m", "50", "--cpus", "99", "--seed", "1")
    paused_tables("--cpus", "3")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 11_000), hard))
    few = steady_load(500)
    report("Cost of a move at 5000 tables / at 500", steady_load(5000) / few, most=1.25)
    with crowd("--hands", "1") as people:
        sizes = []
        for batch in range(1, 161):  # memory settles only after a few full garbage collections
            people.join(200)
            deadline = time.monotonic() + 30
            while people.matches < 100 * batch and time.monotonic() < deadline:
                people.listen(0.01)
                while people.asked:
                    people.move()
            if people.matches < 100 * batch:
                break
            sizes.append(people.megabytes("VmRSS"))
        report("Matches finished", people.matches, least=16_000)
        report("  MB gained over the last 10,000", sizes[-1] - sizes[-101], most=1)


def main() -> None:
    parts = {"strength": strength, "speed": speed, "tournament": tournament, "load": load}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=cards.listing(parts))
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"{min(unknown)} is not {cards.listing(parts)}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for name in chosen:
        parts[name]()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
