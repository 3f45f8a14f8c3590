"""Measure the README's figures: python .ci/benchmark.py [strength] [speed] [tournament] [load]

Each part prints every figure beside its target. `strength` takes some minutes, and the others
a minute or two. `speed` also times OpenSpiel and RLCard if they are installed. `load` uses loopback
only, and needs Linux.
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
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
    print(f"{what:<62} {value:>12,.{decimals}f}  {target}", flush=True)


# ---- Strength ----------------------------------------------------------------------------------


def finished_games(
    kit: cards.Kit, bots: Sequence[cards.Bot], games: int, **options: Any
) -> Iterator[tuple[cards.Game, int]]:
    """Play seeded games, and yield each with the first bot's seat, which moves round the table."""
    for number in range(games):
        game = kit.game(random.Random(f"deal {number}"), players=len(bots), **options)
        players = collections.deque()
        for place, bot in enumerate(bots):
            players.append(bot(random.Random(f"bot {place} in game {number}")))
        seat = number % len(bots)
        players.rotate(seat)
        cards.play(game, players)
        yield game, seat


def contest(kit: cards.Kit, bots: Sequence[cards.Bot], games: int, **options: Any) -> float:
    """Return the first bot's wins. A win shared by two counts as half."""
    wins = 0.0
    for game, seat in finished_games(kit, bots, games, **options):
        if seat in game.winners:
            wins += 1 / len(game.winners)
    return wins


def slowest_move(kit: cards.Kit, name: str, **options: Any) -> float:
    """Return in milliseconds the most processor time that one move took in twenty games.

    Python's garbage collector runs between the games, so that no move is charged for it.
    """
    rng = random.Random(1)
    player = kit.bots[name](rng)
    times = []

    def timed(view: Any) -> str:
        start = time.thread_time()
        move = player(view)
        times.append(time.thread_time() - start)
        return move

    for _ in range(20):
        gc.disable()
        cards.play(kit.game(rng, **options), [timed] * options["players"])
        gc.enable()
    return 1000 * max(times)


def strength() -> None:
    # This comes first, while nothing is cached.
    slowest = slowest_move(memory.KIT, "master", players=2)
    report("Memory master: first game's slowest move, ms", slowest, most=200)
    for kit, options in (
        (ninety_nine.KIT, {"players": 10, "hand_size": 50}),
        (golden_flower.KIT, {"players": 17}),
        (memory.KIT, {"players": 27}),
    ):
        slowest = max(slowest_move(kit, name, **options) for name in kit.bots)
        report(f"{kit.title}: slowest move of any bot, ms", slowest, most=5)
    ninety_nine_strength()
    memory_strength()
    gambler_strength()
    expert_strength()


# ---- Strength: Ninety-Nine and Memory ----------------------------------------------------------


def report_expert(rival: str, players: int, games: int, least: float, **options: int) -> None:
    """Seat the Ninety-Nine expert among copies of one rival, and report its share of the wins."""
    bots = [ninety_nine.BOTS["expert"]] + [ninety_nine.BOTS[rival]] * (players - 1)
    wins = contest(ninety_nine.KIT, bots, games, **options)
    what = f"Ninety-Nine expert, % against {players - 1} {rival} {options or ''}"
    report(what, 100 * wins / games, least=least)


def ninety_nine_strength() -> None:
    # Chance alone moves a share a little, so each target is its aim less two standard errors.
    report_expert("reckless", 4, games=20_000, least=84.4)  # the aim is 84.9
    report_expert("random", 4, games=20_000, least=63.7)  # 64.4
    report_expert("greedy", 4, games=20_000, least=34.6)  # 35.3
    report_expert("greedy", 2, games=20_000, least=61.3)  # 62.0
    report_expert("greedy", 4, games=5000, least=32.6, hand_size=5)  # 33.9
    report_expert("greedy", 8, games=5000, least=17.4)  # 18.5
    report_expert("greedy", 4, games=5000, least=37.8, lives=3)  # 39.2

    # At any other size of hand, the aim is to be level with greedy.
    for players, games in ((2, 4000), (4, 2000)):
        level = 1 / players
        error = (level * (1 - level) / games) ** 0.5
        least = round(100 * (level - 2 * error), 1)
        for hand_size in (1, 10, 25, 50):
            report_expert("greedy", players, games, least, hand_size=hand_size)


def seen_cards(view: memory.View) -> dict[str, str]:
    """Return the rank of each face-down card that has been seen, by location."""
    return {at: card.rank for at, card in view.flips if at in view.moves}


def known_match(view: memory.View) -> str | None:
    """Return a flip that is sure to lead to a pair, if there is one."""
    seen = seen_cards(view)
    ranks = list(seen.values())
    for location, rank in seen.items():
        if view.first is None and ranks.count(rank) > 1:
            return location
        if view.first is not None and rank == view.flips[-1][1].rank:
            return location
    return None


def perfect_recall(rng: random.Random, view: memory.View) -> str:
    """Take any known pair, and otherwise flip unseen cards."""
    seen = seen_cards(view)
    return known_match(view) or rng.choice([at for at in view.moves if at not in seen])


def always_passes(rng: random.Random, view: memory.View) -> str:
    """Take any known pair, and otherwise flip an unseen card and then a seen one."""
    seen = seen_cards(view)
    if view.first and seen:
        return known_match(view) or rng.choice(list(seen))
    return perfect_recall(rng, view)


# A feint gives the flips that it would make now: none if this is not the moment for it.
Feint = Callable[[memory.View], list[str]]


def starts_on_a_seen_card(view: memory.View) -> list[str]:
    seen = seen_cards(view)
    if view.first or known_match(view):
        return []
    return list(seen)[:1]


def flips_two_seen_cards(view: memory.View) -> list[str]:
    seen = seen_cards(view)
    if view.first or known_match(view) or len(seen) < 2:
        return []
    return list(seen)[:2]


def misses_a_known_pair(view: memory.View) -> list[str]:
    if not view.first or not known_match(view):
        return []
    _, face_up = view.flips[-1]
    wrong = [at for at, rank in seen_cards(view).items() if rank != face_up.rank]
    return wrong[:1]


def stalls_when_it_pays(view: memory.View) -> list[str]:
    """Flip two seen cards just when the player to move stands worse, which the master never may."""
    flips = flips_two_seen_cards(view)
    if not flips:
        return []
    ours, theirs = memory.outlook(memory.position_of(view), 2)
    return flips if ours < theirs else []


def feinting(bot: cards.Bot, feint: Feint, times: int) -> cards.Bot:
    """Make a bot that feints at its first so many chances, and otherwise plays as `bot` does."""

    def new_player(rng: random.Random) -> cards.Player:
        usual = bot(rng)
        planned: list[str] = []
        made = 0

        def choose(view: memory.View) -> str:
            nonlocal made
            if not planned and made < times:
                planned.extend(feint(view))
                made += bool(planned)
            if planned:
                return planned.pop(0)
            return usual(view)

        return choose

    return new_player


def memory_share(bot: cards.Bot, rival: cards.Bot, games: int) -> float:
    """Return the first bot's percentage of the wins."""
    return 100 * contest(memory.KIT, [bot, rival], games) / games


def memory_strength() -> None:
    bots = memory.BOTS | cards.make_bots(perfect_recall=perfect_recall, always_passes=always_passes)
    for name, rival, games, least in (
        ("level2", "level1", 500, 50),
        ("level3", "level2", 500, 50),
        ("level4", "level3", 500, 50),
        ("level5", "level4", 1000, 50),
        ("master", "level5", 10_000, 94),
        ("master", "perfect_recall", 4000, 63.7),  # 65.2, less two standard errors
    ):
        share = memory_share(bots[name], bots[rival], games)
        report(f"Memory {name}, % against {rival}", share, least=least)

    master = bots["master"]
    for feint in (starts_on_a_seen_card, flips_two_seen_cards, misses_a_known_pair):
        for name, times in (("always_passes", 1), ("always_passes", 1000), ("master", 1)):
            share = memory_share(feinting(bots[name], feint, times), master, 1000)
            how = feint.__name__.replace("_", " ")
            how_often = "once" if times == 1 else "always"
            # The master's own play wins 50%, so there chance alone can add two standard errors.
            most = 53.2 if name == "master" else 50
            report(f"Memory {name} that {how} {how_often}, %", share, most=most)

    # This has no target: to be sure that a game ends, the master must be the one who gives way.
    share = memory_share(feinting(master, stalls_when_it_pays, 1000), master, 1000)
    report("Memory master that stalls when it pays, %", share)


# ---- Strength: Golden Flower -------------------------------------------------------------------

JACK_HIGH = 0.209  # the share of hands that it beats
PAIR_OF_TENS = 0.848

Strategy = Callable[[random.Random, golden_flower.View], str]


def wish(view: golden_flower.View, move: str) -> str:
    """Make this move if it is on offer, and otherwise stay in."""
    return golden_flower.first_on_offer(view, move, "call", "all-in")


def moves_by(seat: int, history: Sequence[tuple[int, str]]) -> list[str]:
    return [move for by, move in history if by == seat]


def always_raises(rng: random.Random, view: golden_flower.View) -> str:
    return wish(view, "raise")


def always_compares(rng: random.Random, view: golden_flower.View) -> str:
    return wish(view, "compare")


def casual(rng: random.Random, view: golden_flower.View) -> str:
    """Stay in with jack high, raise good pairs, bluff one hand in ten, and ignore the score."""
    rank = golden_flower.rank_of(view.hand)
    first_turn = not moves_by(view.seat, view.history)
    if rank > PAIR_OF_TENS or (first_turn and rng.random() < 0.1):
        return wish(view, "raise")
    if rank > JACK_HIGH:
        return wish(view, "compare")
    return golden_flower.give_up(view)


def caller(rng: random.Random, view: golden_flower.View) -> str:
    """Always call, but believe a raise unless holding a good pair."""
    raised = "raise" in moves_by(1 - view.seat, view.history)
    if raised and golden_flower.rank_of(view.hand) < PAIR_OF_TENS:
        return golden_flower.give_up(view)
    return wish(view, "call")


class Brink(NamedTuple):
    """A duellist that bets on anything when its rival can least afford to lose a compare."""

    reach: float  # the brink is this many stakes short of a safe lead
    opens: float  # the chance that it needs to open,
    compares: float  # to compare,
    raises: float  # to raise,
    clinches: float  # and to compare for a pot that would make its lead safe
    tells: dict[str, float]  # how much it believes each bet
    bluffs: float  # how often it answers a first call by raising with a weak hand

    def __call__(self, rng: random.Random, view: golden_flower.View) -> str:
        line = golden_flower.winning_line(view)
        if view.chips[1 - view.seat] + view.pot > line:  # giving up would lose the match
            return wish(view, "raise")
        bets = moves_by(1 - view.seat, view.history)
        draws = 1 + sum(self.tells[bet] for bet in bets)
        chance = golden_flower.rank_of(view.hand) ** draws
        short_by = line - view.chips[view.seat] - view.pot
        at_the_brink = 0 <= short_by < self.reach * view.stake and "raise" not in bets
        if not bets:
            if at_the_brink or chance > self.opens:
                return wish(view, "call")
        elif short_by < 0:
            if chance > self.clinches:
                return wish(view, "compare")
        elif at_the_brink and chance < self.compares:
            return wish(view, "call")
        elif chance > self.raises:
            return wish(view, "raise")
        elif chance > self.compares:
            return wish(view, "compare")
        elif view.history == ((1 - view.seat, "call"),) and rng.random() < self.bluffs:
            return wish(view, "raise")
        return golden_flower.give_up(view)


# Each is the best of ten searches against the expert. Search again whenever the expert changes.
BRINK_10 = Brink(15, 0.61, 0.79, 0.64, 0.34, {"call": 0.4, "raise": 1.17}, 0.43)
BRINK_50 = Brink(2, 0.05, 0.26, 0.67, 0.14, {"call": 0.97, "raise": 2.35}, 0.03)


def sitting(strategy: Strategy) -> Strategy:
    """Make a strategy sit on a safe lead."""

    def choose(rng: random.Random, view: golden_flower.View) -> str:
        if golden_flower.cannot_be_caught(view):
            return "surrender"
        return strategy(rng, view)

    return choose


RIVALS = golden_flower.BOTS | cards.make_bots(
    casual=casual,
    always_raises=always_raises,
    raise_and_sit=sitting(always_raises),
    compare_and_sit=sitting(always_compares),
    call_and_sit=sitting(caller),
    brink_10=sitting(BRINK_10),
    brink_50=sitting(BRINK_50),
)
TABLES = (  # players, matches, options
    (3, 1500, {}),
    (6, 1200, {}),
    (17, 1700, {}),
    (2, 1000, {"blind": True}),
    (3, 1500, {"blind": True}),
    (2, 2000, {"chips": 5}),
    (3, 1500, {"chips": 10}),
)


def gamblers_last_views(
    rival: str, players: int, matches: int, **options: Any
) -> list[golden_flower.View]:
    """Seat the gambler among copies of one rival, and return its view of each finished match."""
    bots = [RIVALS["gambler"]] + [RIVALS[rival]] * (players - 1)
    games = finished_games(golden_flower.KIT, bots, matches, **options)
    return [game.view(seat) for game, seat in games]


def antes_a_hand(views: Sequence[golden_flower.View]) -> float:
    antes, hands = zip(*map(golden_flower.antes_won, views))
    return sum(antes) / sum(hands)


def first_moves(view: golden_flower.View) -> list[str]:
    """Return a seat's first move in each finished hand in which it had a turn."""
    by_hand = [moves_by(view.seat, past.history) for past in view.past]
    return [moves[0] for moves in by_hand if moves]


def gambler_strength() -> None:
    views = gamblers_last_views("casual", 2, 2000)
    by_match = [first_moves(view) for view in views]
    dull = statistics.mean(moves[-4:] == ["surrender"] * 4 for moves in by_match)
    report("Gambler, % of matches that it ends by giving up four hands", 100 * dull, most=3)
    given_up = statistics.mean(move == "surrender" for move in itertools.chain(*by_match))
    report("Gambler, % of hands given up at its first move", 100 * given_up, most=37)
    report("Gambler, antes a hand against casual", antes_a_hand(views), least=0)
    views = gamblers_last_views("steady", 2, 10_000)
    report("Gambler, antes a hand against steady", antes_a_hand(views), least=0.15)
    for players, matches, options in TABLES:
        views = gamblers_last_views("steady", players, matches, **options)
        what = f"Gambler, antes a hand against {players - 1} steady {options or ''}"
        report(what, antes_a_hand(views), least=0)


def expert_strength() -> None:
    kit = golden_flower.KIT
    expert = RIVALS["expert"]
    for rival, hands, matches, most in (
        ("brink_10", 10, 20_000, 52),
        ("brink_50", 50, 2000, 58),
        ("call_and_sit", 50, 2000, 50),
        ("steady", 10, 10_000, 40),
        ("always_raises", 10, 2000, 25),
        ("raise_and_sit", 10, 2000, 35),
        ("compare_and_sit", 10, 2000, 50),
        ("casual", 10, 2000, 50),
        ("gambler", 10, 2000, 50),
    ):
        wins = contest(kit, [RIVALS[rival], expert], matches, hands=hands)
        what = f"Golden Flower {rival}, % against the expert, {hands} hands"
        report(what, 100 * wins / matches, most=most)
    for players, matches, options in TABLES:
        bots = [expert] + [RIVALS["steady"]] * (players - 1)
        wins = contest(kit, bots, matches, **options)
        what = f"Golden Flower expert, % against {players - 1} steady {options or ''}"
        report(what, 100 * wins / matches, least=round(100 / players, 1))
    report("Golden Flower, antes a hand for the best reply to the expert", best_reply(), most=0.25)


# ---- Strength: the best reply to Golden Flower's expert ----------------------------------------
#
# The best reply knows the expert's odds, but not its cards. It plays the first hand of a long
# match, so that neither the score nor habits play a part. The sums are exact. The expert's hands
# are grouped into levels, one for each strength.


class Holding(NamedTuple):
    """A hand for the best reply. Its lists are running totals over the expert's levels."""

    share: float  # of all hands, those that differ from this one only by swapping suits
    meets: list[int]  # the hands that the expert can hold beside it
    beats: list[float]  # those of them that it beats, with ties counting half


def parts_of(hand: golden_flower.Hand) -> Iterator[golden_flower.Hand]:
    """Yield every choice of none, one, two or all three of the cards."""
    for size in range(4):
        yield from itertools.combinations(hand, size)


def list_holdings(
    hands: Sequence[golden_flower.Hand], levels: Sequence[golden_flower.Hand]
) -> list[Holding]:
    """Sort all the hands into kinds, and count what each kind meets and beats."""
    level_of = {golden_flower.strength(hand): level for level, hand in enumerate(levels)}
    hands_with = collections.defaultdict(collections.Counter)  # by some cards, and then by level
    kinds = collections.defaultdict(list)
    for hand in hands:
        for part in parts_of(hand):
            hands_with[part][level_of[golden_flower.strength(hand)]] += 1
        by_suit = [[card.rank for card in hand if card.suit == suit] for suit in "♠♥♦♣"]
        kinds[str(sorted(by_suit))].append(hand)

    holdings = []
    for alike in kinds.values():
        hand = alike[0]
        meets = [0] * len(levels)
        for part in parts_of(hand):  # inclusion and exclusion leaves the hands that share no card
            for level, count in hands_with[part].items():
                meets[level] += (-1) ** len(part) * count
        beats = []
        for count, other in zip(meets, levels):
            beats.append(count * (golden_flower.compare(hand, other) + 1) / 2)
        share = len(alike) / len(hands)
        holdings.append(Holding(share, running_totals(meets), running_totals(beats)))
    return holdings


def running_totals(numbers: Sequence[float]) -> list[float]:
    return list(itertools.accumulate(numbers, initial=0))


def runs_of(reach: Sequence[float]) -> list[tuple[float, int, int]]:
    """Give each run of equal numbers, with its start and end. A run is summed in one step."""
    runs = []
    start = 0
    for weight, run in itertools.groupby(reach):
        end = start + len(list(run))
        runs.append((weight, start, end))
        start = end
    return runs


class BestReply:
    """Tries every line of betting from one seat.

    `reach` is how often the expert plays into a line, by level. Winnings are listed by holding,
    and are summed over the expert's hands.
    """

    def __init__(
        self, seat: int, levels: Sequence[golden_flower.Hand], holdings: Sequence[Holding]
    ) -> None:
        self.seat = seat
        self.levels = levels
        self.holdings = holdings

    def winnings(self, moves: list[str], reach: list[float]) -> list[float]:
        """Return what the best play wins, once these moves have been made."""
        game = golden_flower.GoldenFlower(random.Random(0), hands=1000)
        paid = [1, 1]
        for move in moves:
            event = game.apply(move)
            paid[event.seat] += event.paid
            if event.result:
                return self.settle(event, paid, reach)
        view = game.view(game.turn)
        if game.turn == self.seat:
            choices = [self.winnings([*moves, move], reach) for move in view.moves]
            return [max(by_move) for by_move in zip(*choices)]
        odds = []
        for hand in self.levels:
            holding_it = view._replace(hand=hand)
            odds.append(golden_flower.move_odds(holding_it, golden_flower.match_chance))
        branches = []
        for move in view.moves:
            further = [so_far * each.get(move, 0) for so_far, each in zip(reach, odds)]
            if any(further):
                branches.append(self.winnings([*moves, move], further))
        return [sum(by_move) for by_move in zip(*branches)]

    def settle(self, last: golden_flower.Event, paid: list[int], reach: list[float]) -> list[float]:
        """Return the winnings when the hand is over."""
        runs = runs_of(reach)

        def count(totals: Sequence[float]) -> float:
            return sum(weight * (totals[end] - totals[start]) for weight, start, end in runs)

        winnings = []
        for holding in self.holdings:
            played = count(holding.meets)
            if last.move != "surrender":
                won = count(holding.beats)
            elif last.seat == self.seat:
                won = 0
            else:
                won = played
            winnings.append(won * sum(paid) - played * paid[self.seat])
        return winnings


def best_reply() -> float:
    """Return the antes a hand that a perfect rival wins from the expert, over both seats."""
    hands = list(itertools.combinations(cards.DECK, 3))
    examples = {golden_flower.strength(hand): hand for hand in hands}
    levels = [examples[each] for each in sorted(examples)]
    holdings = list_holdings(hands, levels)
    total = 0.0
    for seat in (0, 1):
        winnings = BestReply(seat, levels, holdings).winnings([], [1.0] * len(levels))
        for holding, won in zip(holdings, winnings):
            total += holding.share * won / holding.meets[-1]
    return total / 2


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


def rlcard_game(table: Any, rng: random.Random) -> int:
    state, _ = table.reset()
    moves = 0
    while not table.is_over():
        state, _ = table.step(rng.choice(list(state["legal_actions"])))
        moves += 1
    return moves


def installed_peers() -> dict[str, Playout]:
    """Return the games of OpenSpiel and RLCard that are most like ours, if they are installed."""
    peers = {}
    if importlib.util.find_spec("pyspiel"):
        import pyspiel

        for name in ("crazy_eights", "leduc_poker"):
            peers[name] = partial(open_spiel_game, pyspiel.load_game(name))
    if importlib.util.find_spec("rlcard"):
        import rlcard

        peers["leduc-holdem"] = partial(rlcard_game, rlcard.make("leduc-holdem", {"seed": 1}))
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


def slowdown(usual: NewGame, other: NewGame, rounds: int) -> float:
    """Return how many times as long a move takes in the other game."""
    playouts = {"usual": partial(our_game, usual), "other": partial(our_game, other)}
    rates = moves_a_second(playouts, rounds)
    return ratio(rates["usual"], rates["other"])


def view_size(new_game: NewGame) -> float:
    """Return the mean number of items in a view."""
    rng = random.Random(1)
    sizes = []

    def player(view: Any) -> str:
        sizes.append(sum(len(field) if isinstance(field, tuple) else 1 for field in view))
        return rng.choice(view.moves)

    for _ in range(50):
        cards.play(new_game(rng), [player] * 100)
    return statistics.mean(sizes)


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
        ("Ninety-Nine", "crazy_eights", 1.0),
        ("Fried Golden Flower", "leduc_poker", 0.4),
        ("Fried Golden Flower", "leduc-holdem", None),
    ):
        if peer in rates:
            report(f"{ours} / {peer}", ratio(rates[ours], rates[peer]), least)


def speed_of_starting() -> None:
    compileall.compile_file(ROOT / "cards.py", quiet=1)  # as any first run does
    bare = ("-c", "import argparse, random, typing")
    for script in ("ninety_nine.py", "golden_flower.py", "memory.py"):
        ratios = [time_to_question(script) / time_to_question(*bare) for _ in range(41)]
        what = f"{script}, start to first question / bare imports"
        report(what, statistics.median(ratios), most=2)


def speed_of_big_games() -> None:
    """A move may slow down as much as its view grows, and a tenth more for noise."""
    for kit, option, size in (
        (ninety_nine.KIT, "players", 40),
        (ninety_nine.KIT, "hand_size", 30),
        (golden_flower.KIT, "players", 17),
        (golden_flower.KIT, "hands", 100),
        (memory.KIT, "players", 20),
    ):
        big = partial(kit.game, **{option: size})
        growth = view_size(big) / view_size(kit.game)
        what = f"{kit.title}, {option}={size}: time a move (view x{growth:.1f})"
        report(what, slowdown(kit.game, big, rounds=41), most=round(max(growth, 1) * 1.1, 1))


def speed_of_long_games() -> None:
    for kit, options, longer in (
        (ninety_nine.KIT, {"players": 100, "hand_size": 50}, {"lives": 10}),
        (golden_flower.KIT, {"chips": 10**6, "hands": 100}, {"hands": 1000}),
        (golden_flower.KIT, {"chips": 10**6, "hands": 1000}, {"hands": 10_000}),
        (memory.KIT, {"pairs": 8}, {"pairs": 27}),
    ):
        short = partial(kit.game, **options)
        long = partial(short, **longer)
        what = f"{kit.title}, time a move in a game ten times as long {longer}"
        report(what, slowdown(short, long, rounds=5), most=1.5)


def speed() -> None:
    speed_against_peers()
    speed_of_starting()
    speed_of_big_games()
    speed_of_long_games()


# ---- Tournament --------------------------------------------------------------------------------

CALLS_GREEDY = """\
from ninety_nine import greedy
def choose(view):
    return greedy(None, view)
"""
MANY_MODULES = "import asyncio, decimal, email.message, http.server, unittest, xml.dom.minidom\n"


def timed_tournament(jobs: int, games: int) -> tuple[float, float]:
    """Rank the Ninety-Nine bots. Return the seconds, and the megabytes of the biggest process."""
    flags = [f"--jobs={jobs}", f"--games={games}", "--seed=1"]
    command = [sys.executable, "ninety_nine.py", "tournament", *ninety_nine.BOTS, *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def simulated_speed(bot: str) -> float:
    """Return the moves a second that `simulate` gives for this bot in all four seats."""
    command = [sys.executable, "ninety_nine.py", "simulate", f"--cpu={bot}", "--seed=1"]
    out = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    moves = re.search(r"([\d,]+) moves a second", out)[1]
    return float(moves.replace(",", ""))


def tournament() -> None:
    for what, imports in (("", ""), (" with many modules", MANY_MODULES)):
        with tempfile.TemporaryDirectory() as folder:
            bot = Path(folder, "bot.py")
            bot.write_text(imports + CALLS_GREEDY)
            ratios = [simulated_speed(str(bot)) / simulated_speed("greedy") for _ in range(15)]
        report(f"Speed of a bot file{what} / built in", statistics.median(ratios), least=0.75)
    gains = []
    for _ in range(5):
        on_one_core, _ = timed_tournament(jobs=1, games=4000)
        on_two_cores, memory_used = timed_tournament(jobs=2, games=4000)
        gains.append(on_one_core / on_two_cores)
    report("Tournament, two cores against one", statistics.median(gains), least=1.7)
    _, memory_for_more = timed_tournament(jobs=2, games=40_000)
    report("Tournament, memory at ten times the games", memory_for_more / memory_used, most=1.05)


# ---- Load --------------------------------------------------------------------------------------

GIGABYTE = 2**30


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


def processor_seconds(process: subprocess.Popen[bytes]) -> float:
    nanoseconds, *_ = Path(f"/proc/{process.pid}/schedstat").read_text().split()
    return int(nanoseconds) / 1e9


def megabytes(process: subprocess.Popen[bytes], kind: str) -> float:
    """Read a process's memory: "VmRSS" is what it holds now, and "VmHWM" the most so far."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(kind + r":\s+(\d+)", status)[1]) / 1024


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
        self.matches = 0.0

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
            elif line.startswith(b"? Play again"):
                self.matches += 0.5  # both players are asked
                sock.sendall(b"no\n")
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

    def play_matches(self, count: int) -> None:
        """Seat so many tables, and play each to its end."""
        goal = self.matches + count
        self.join(2 * count)
        while self.matches < goal:
            self.until(lambda: self.asked or self.matches >= goal)
            assert self.asked or self.matches >= goal, "the server has stopped answering"
            while self.asked:
                self.move()

    def close(self) -> None:
        for sock in self.inboxes:
            sock.close()


def steady_load(tables: int = 5000, seconds: int = 20, rate: int = 1000) -> None:
    """Keep up a steady stream of moves at many tables."""
    moves = seconds * rate
    host = hosting("golden_flower.py", "--hands", "1000", "--chips", "100000")
    with host as (server, port), contextlib.closing(Crowd(server, port)) as crowd:
        crowd.join(2 * tables)
        crowd.until(lambda: len(crowd.asked) == tables)
        report(f"{2 * tables:,} clients: tables that began", len(crowd.asked), least=tables)
        before = processor_seconds(server)
        crowd.until(lambda: False, 3)
        busy = processor_seconds(server) - before
        report("  idle for 3 s: processor ms", 1000 * busy, most=1)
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
        report("  peak memory, MB", megabytes(server, "VmHWM"), most=100)


def open_a_table(port: int) -> bool:
    """Join, and drop at the first question. Return False if the server is full."""
    with socket.create_connection(("127.0.0.1", port), timeout=10) as sock:
        sock.sendall(b"join Player\n")
        for line in sock.makefile("rb"):
            if line.startswith((b"? ", b"Bye")):
                return b"is full" not in line
    raise ConnectionError("the server hung up without a word")


def paused_tables(script: str, flags: str) -> None:
    """Leave tables paused until newcomers are turned away, under a cap on the memory."""
    with hosting(script, *flags.split()) as (server, port):
        resource.prlimit(server.pid, resource.RLIMIT_AS, (GIGABYTE, GIGABYTE))
        tables = 0
        while tables <= cards.MAX_TABLES and open_a_table(port):
            tables += 1
        report(f"Paused tables of {flags}, when full", tables, most=cards.MAX_TABLES)
        report("  peak memory under a cap of 1 GB, MB", megabytes(server, "VmHWM"), most=450)


def long_evening() -> None:
    """See that finished matches leave nothing behind."""
    host = hosting("golden_flower.py", "--hands", "1")
    with host as (server, port), contextlib.closing(Crowd(server, port)) as crowd:
        sizes = []
        for _ in range(160):  # memory settles only after the first few thousand matches
            crowd.play_matches(100)
            sizes.append(megabytes(server, "VmRSS"))
    report("MB gained over the last 10,000 of 16,000 matches", sizes[-1] - sizes[-101], most=1)


def load() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 11_000), hard))
    steady_load()
    # With a seed, each computer has random numbers of its own, which take the most memory.
    paused_tables("ninety_nine.py", "-n 100 -m 50 --cpus 99 --seed 1")
    paused_tables("ninety_nine.py", "-n 4 -m 50 --cpus 3 --seed 1")
    paused_tables("golden_flower.py", "-n 17 --cpus 16 --seed 1")
    long_evening()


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
