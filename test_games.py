"""All the tests: python -m unittest

From top to bottom: the rules, the computer players, typed text, the screen, real processes, real
terminals, real sockets, and the README's fourth game, which proves `cards.Kit`.
"""

import ast
import asyncio
import collections
import concurrent.futures
import contextlib
import copy
import io
import itertools
import json
import os
import random
import re
import runpy
import select
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import cards
import golden_flower
import memory
import ninety_nine
from cards import IllegalMove, parse_hand
from golden_flower import GoldenFlower, Pattern, compare, pattern, showdown
from memory import Memory
from ninety_nine import NinetyNine

if os.name == "posix":
    import fcntl
    import termios

HERE = Path(__file__).resolve().parent
PATIENCE = 20  # seconds before a process or socket counts as hung
UNSET = ("NO_COLOR", "COLUMNS", "LINES", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
ENV = {name: value for name, value in os.environ.items() if name not in UNSET}
ENV |= {"TERM": "xterm", "PYTHONIOENCODING": "utf-8", "INPUTRC": os.devnull}
ENV["PYTHONPATH"] = str(HERE)
NAMES = ["Ann", "Bob", "Cy Lee", "Di"]
CARD = r"(?:10|[2-9JQKA])[♠♥♦♣]"
posix_only = unittest.skipUnless(os.name == "posix", "needs POSIX")


def ninety_nine_with(*hands, total=0, lives=1):
    game = NinetyNine(random.Random(0), players=len(hands), lives=lives)
    for seat, ranks in enumerate(hands):
        game._ranks[seat] = ranks.split()
        game._hands[seat] = [cards.Card(rank, "♠") for rank in ranks.split()]
    game._total = total
    game._moves = ninety_nine.moves_of(*game._ranks[0])
    return game


def golden_flower_with(*hands, stacks=None, hands_in_match=1, **options):
    """`stacks` are the chips that are left after the ante."""
    game = GoldenFlower(random.Random(0), len(hands), hands=hands_in_match, **options)
    game._hands = dict(enumerate(map(parse_hand, hands)))
    if stacks:
        game._chips = list(stacks)
        game._give_turn(0)
    return game


def memory_in_order(players=2):
    """Lay the deck out unshuffled: a1 to a4 are the twos, a5 to b2 the threes, i5 and i6 jokers."""
    return Memory(mock.Mock(), players)


def after(game, *moves):
    for move in moves:
        game.apply(move)
    return game


def views(game, players):
    return [game.view(seat) for seat in range(players)]


def unicode_terminal(kit, plain=False):
    """A terminal that can show anything, whatever the tests' own output can."""
    terminal = cards.Terminal(kit, plain=plain)
    terminal.encoding, terminal.ascii, terminal.colour = "utf-8", False, False
    return terminal


HIGH, MIDDLE, LOW = "AS AH 9D", "KS KH 9C", "2S 7H JD"

# ---- Rules -------------------------------------------------------------------------------------


class NinetyNineRules(unittest.TestCase):
    def test_the_start(self):
        game = NinetyNine(random.Random(1))
        view = game.view(0)
        self.assertEqual((game.turn, game.winners), (0, ()))
        self.assertEqual((len(view.hand), view.total, view.direction), (3, 0, 1))
        self.assertEqual((view.lives, view.history, game.view(1).moves), ((1, 1, 1, 1), (), ()))

    def test_limits(self):
        self.assertEqual(len(NinetyNine(random.Random(1), 100, 50).view(99).hand), 50)
        for bad in ((1, 3, 1), (101, 3, 1), (4, 0, 1), (4, 51, 1), (4, 3, 0)):
            with self.subTest(bad), self.assertRaises(ValueError):
                NinetyNine(random.Random(1), *bad)

    def test_what_each_card_does(self):
        totals = {"2": 52, "3": 53, "4": 50, "5": 55, "6": 56, "7": 57, "8": 58, "9": 50}
        totals |= {"10": 40, "J": 60, "Q": 60, "K": 99, "A1": 51, "A11": 61}
        for move, total in totals.items():
            game = after(ninety_nine_with("A" if "A" in move else move, "2", total=50), move)
            view = game.view(0)
            self.assertEqual((view.total, len(view.hand), view.history), (total, 1, ((0, move),)))

    def test_edges_of_the_total(self):
        for move, before, total in (("Q", 89, 99), ("K", 99, 99), ("10", 3, -7), ("9", 99, 99)):
            view = after(ninety_nine_with(move, "2", total=before), move).view(0)
            self.assertEqual((view.total, view.lives), (total, (1, 1)))

    def test_a_four_reverses(self):
        self.assertEqual(after(ninety_nine_with("4", "2", "2"), "4").turn, 2)
        self.assertEqual(after(ninety_nine_with("4", "2"), "4").turn, 1)

    def test_a_bust_is_legal_and_puts_a_player_out(self):
        game = after(ninety_nine_with("4", "5", "6 7", "2 9", total=98), "4", "2")
        view = game.view(2)
        self.assertEqual((view.total, view.direction, view.lives), (0, -1, (1, 1, 1, 0)))
        self.assertEqual((view.moves, game.view(3).hand), (("6", "7"), ()))
        game.apply("6")
        game.apply("5")
        game.apply(game.view(0).moves[0])
        self.assertIn(game.turn, (1, 2))

    def test_with_a_life_left_the_hand_is_new(self):
        game = ninety_nine_with("2 2 2 2 2 2 2 2", "3", total=99, lives=2)
        view = after(game, "2").view(0)
        self.assertEqual((view.lives, view.total, len(view.hand), game.turn), ((1, 2), 0, 8, 1))
        self.assertLess(view.hand.count(cards.Card("2", "♠")), 3)

    def test_the_last_player_in_wins(self):
        game = after(ninety_nine_with("2", "3", total=99), "2")
        self.assertEqual((game.turn, game.winners, game.view(1).moves), (None, (1,), ()))

    def test_the_pool_is_infinite_and_even(self):
        game = NinetyNine(random.Random(2), 2, 1, lives=10**6)
        drawn = collections.Counter(
            game.apply(game.view(game.turn).moves[0]).card for _ in range(5200)
        )
        self.assertEqual(len(drawn), 52)
        self.assertTrue(all(60 < count < 140 for count in drawn.values()), drawn)


class GoldenFlowerHands(unittest.TestCase):
    BEST_FIRST = """AS AH AD, 2S 2H 2D, QS KS AS, 2H 3H 4H, AH 2H 3H, AS KS JS, KD AD 2D, 9C 8C 2C,
        9C 7C 6C, 9D 7D 5D, 2C 3C 5C, QS KH AD, KS QS JH, 2S 3H 4D, AS 2H 3D, AS AH KD, AS AH 2D,
        QS KH KD, 5S 5H KD, 5S 5H 7D, 2S 2H 3D, AS KH JD, KS AH 2D, AS QH JD, 3S 4H 6D, 2S 3H 6D,
        2S 4H 5D, 2S 3H 5D"""

    def test_the_order(self):
        hands = [parse_hand(text) for text in self.BEST_FIRST.split(",")]
        for better, worse in itertools.combinations(hands, 2):
            upset = pattern(better) is Pattern.BOMB and worse == hands[-1]
            expected = (-1, 1) if upset else (1, -1)
            self.assertEqual(
                (compare(better, worse), compare(worse, better)), expected, (better, worse)
            )

    def test_patterns(self):
        named = {"K♠ Q♠ J♥": "STRAIGHT", "KS AH 2D": "SINGLE", "2C 3C 5C": "GOLDEN"}
        named |= {"5S 2H 3H": "SPECIAL_SINGLE", "AH 2H 3H": "GOLDEN_STRAIGHT"}
        for text, name in named.items():
            self.assertIs(pattern(parse_hand(text)), Pattern[name])

    def test_all_22100_hands(self):
        hands = list(itertools.combinations(cards.DECK, 3))
        counts = collections.Counter(map(pattern, hands))
        self.assertEqual([counts[each] for each in Pattern], [52, 48, 1096, 720, 3744, 16380, 60])
        strengths = sorted(map(golden_flower.strength, hands))
        self.assertEqual(len(set(strengths)), 741)
        for each in strengths[::997]:
            middle = strengths.index(each) + strengths.count(each) / 2
            self.assertAlmostEqual(golden_flower.percentiles()[each], middle / 22100)

    def test_neither_order_nor_suits_break_a_tie(self):
        for hand in itertools.permutations(parse_hand("5S 2H 2D")):
            self.assertEqual(compare(hand, parse_hand("2C 5H 2S")), 0)

    def test_showdowns_in_any_seat_order(self):
        bomb, special, twin = "AS AH AD", "2S 3H 5D", "2H 3D 5C"
        for hands, winners in (
            ([bomb, special, LOW], {LOW}),
            ([bomb, "KS KH KD", special], {special}),
            ([bomb, special, twin], {special, twin}),
            ([bomb, MIDDLE, LOW], {bomb}),
        ):
            for order in itertools.permutations(hands):
                found = showdown([parse_hand(text) for text in order])
                self.assertEqual({order[index] for index in found}, winners)


class GoldenFlowerBetting(unittest.TestCase):
    def test_the_start(self):
        view = GoldenFlower(random.Random(1)).view(0)
        self.assertEqual((view.pot, view.stake, view.chips, len(view.hand)), (2, 1, (99, 99), 3))
        self.assertEqual(view.moves, ("call", "raise", "surrender"))

    def test_limits_and_one_deck(self):
        dealt = [view.hand for view in views(GoldenFlower(random.Random(1), 17), 17)]
        self.assertEqual(len(set(itertools.chain(*dealt))), 51)
        for bad in ({"players": 1}, {"players": 18}, {"chips": 0}, {"ante": 0}, {"hands": 0}):
            with self.subTest(bad), self.assertRaises(ValueError):
                GoldenFlower(random.Random(1), **bad)

    def test_every_hand_is_dealt_evenly_from_a_whole_deck(self):
        game, dealt = GoldenFlower(random.Random(1), hands=2000), collections.Counter()
        while game.turn is not None:
            dealt.update(game.view(1).hand)
            game.apply("surrender")
        self.assertTrue(all(75 < dealt[card] < 160 for card in cards.DECK), dealt)

    def test_prices_and_the_highest_stake(self):
        game = after(golden_flower_with(HIGH, LOW, ante=2), "call", "raise", "raise", "raise")
        view = game.view(0)
        self.assertEqual((view.stake, view.chips, view.pot), (16, (88, 78), 34))
        self.assertEqual(view.moves, ("call", "compare 1", "surrender"))
        self.assertEqual(after(game, "compare 1").view(0).chips, (122, 78))

    def test_a_compare_waits_for_the_others_first_turn(self):
        game = after(golden_flower_with(HIGH, MIDDLE, LOW), "call")
        self.assertEqual(game.view(1).moves, ("call", "raise", "compare 0", "surrender"))

    def test_the_loser_of_a_compare_is_out_and_skipped(self):
        game = after(golden_flower_with(LOW, MIDDLE, HIGH), "call", "call")
        event = game.apply("compare 0")
        self.assertEqual((event.loser, event.result, game.turn), (0, None, 1))
        game = after(golden_flower_with(HIGH, LOW, MIDDLE), "call", "compare 0")
        self.assertEqual((game.turn, game.view(0).playing), (2, (0, 2)))

    def test_a_tie_puts_nobody_out_and_the_last_two_split(self):
        game = after(golden_flower_with(LOW, "2H 7D JC", HIGH), "call", "compare 0")
        self.assertEqual((game.turn, game.view(0).playing), (2, (0, 1, 2)))
        after(game, "surrender", "call", "compare 0")  # a pot of 9
        self.assertEqual(game.view(0).chips, (102, 99, 99))

    def test_odd_chips_go_round_from_the_opener(self):
        game = after(
            golden_flower_with(HIGH, MIDDLE, LOW, hands_in_match=2), "surrender", "surrender"
        )
        game._hands = dict(enumerate(map(parse_hand, (LOW, HIGH, "2H 7D JC"))))
        event = after(game, "surrender", "call", "call").apply("compare 0")
        self.assertEqual(event.result.shares, ((2, 4), (0, 3)))

    def test_a_showdown_after_five_turns_each(self):
        game = after(golden_flower_with(LOW, HIGH, MIDDLE), *["call"] * 14)
        self.assertEqual(game.turn, 2)
        event = game.apply("surrender")
        self.assertEqual((event.out_of_turns, game.view(0).chips), (True, (94, 111, 95)))

    def test_only_what_can_be_paid_for_is_offered(self):
        offered = {0: "all-in surrender", 1: "call all-in surrender", 2: "call raise surrender"}
        for chips, moves in offered.items():
            game = golden_flower_with(HIGH, LOW, stacks=(chips, 9))
            self.assertEqual(" ".join(game.view(0).moves), moves)

    def test_a_last_chip_on_the_ante_can_still_win_the_whole_pot(self):
        game = golden_flower_with(LOW, HIGH, stacks=(20, 0), hands_in_match=5)
        self.assertEqual(after(game, "raise").apply("all-in").result.shares, ((1, 4),))
        self.assertEqual(game.view(0).chips, (17, 3))  # after the next antes

    def test_a_short_ante_and_the_end_when_one_has_every_chip(self):
        game = after(golden_flower_with(HIGH, LOW, chips=3, ante=5, hands_in_match=9), "all-in")
        self.assertEqual((game.turn, game.winners, game.view(0).chips), (None, (0,), (6, 0)))

    def test_the_opening_passes_to_the_next_seat_with_chips(self):
        game = golden_flower_with(HIGH, LOW, MIDDLE, stacks=(9, 0, 9), hands_in_match=3)
        after(game, "call", "surrender", "surrender")
        self.assertEqual((game.turn, game.view(1).hand, game.view(2).history), (2, (), ()))
        self.assertEqual(after(game, "surrender").turn, 0)

    def test_ten_hands_and_a_shared_win(self):
        game = after(GoldenFlower(random.Random(1)), *["surrender"] * 10)
        self.assertEqual((game.turn, game.winners), (None, (0, 1)))

    def test_blind_play(self):
        game = golden_flower_with(HIGH, LOW, blind=True)
        self.assertEqual(game.view(0).hand, ())
        view = after(game, "look").view(0)
        self.assertEqual((game.turn, view.chips, view.hand), (0, (99, 99), parse_hand(HIGH)))
        self.assertNotIn("look", view.moves)
        self.assertEqual([game.apply(move).paid for move in ("call", "raise", "raise")], [2, 2, 8])
        self.assertEqual(game.view(1).hand, ())
        game = after(golden_flower_with(HIGH, LOW, blind=True), *["call"] * 8, "look", "call")
        self.assertEqual(game.turn, 1)  # looking did not use a turn

    def test_only_compared_hands_are_shown_and_only_at_the_end(self):
        game = after(golden_flower_with(HIGH, MIDDLE, LOW), "call")
        self.assertEqual(
            golden_flower.show_event(game.apply("compare 0"), NAMES),
            "Bob paid 2 to compare with Ann, and lost.",
        )
        text = golden_flower.show_event(game.apply("surrender"), NAMES)
        self.assertIn("  Ann  9♦ A♠ A♥  Pair  beat Bob (aces beat kings)\n", text)
        self.assertIn("  Bob  9♣ K♠ K♥  Pair  lost to Ann (aces beat kings)\n", text)
        self.assertEqual(len(re.findall(CARD, text)), 6)
        self.assertRegex(text, r"Ann +104 chips +\+4\n.*Cy Lee +99 chips +-1\n.*Bob +97 chips +-3")

    def test_the_past_holds_what_the_table_saw_and_no_more(self):
        game = golden_flower_with(HIGH, MIDDLE, LOW, "3S 4S 9H", hands_in_match=3)
        moves = ("call", "compare 0", "surrender", "call", "compare 3")
        early = after(game, *moves[:-1]).view(2)
        (past,) = after(game, moves[-1]).view(2).past
        self.assertEqual(
            (past.history, past.shares), (tuple(zip((0, 1, 2, 3, 0), moves)), ((0, 10),))
        )
        self.assertEqual(
            sorted(past.shown),
            [(0, parse_hand(HIGH)), (1, parse_hand(MIDDLE)), (3, parse_hand("3S 4S 9H"))],
        )
        view = after(game, *["surrender"] * 3).view(0)
        self.assertEqual((early.past, view.past[0], view.past[1].shown), ((), past, ()))
        self.assertEqual(len(json.loads(json.dumps(view))[-1]), 2)

    def test_the_reasons_in_a_showdown_with_a_cycle(self):
        contest = tuple(enumerate(map(parse_hand, ("AS AH AD", "2S 3H 5D", LOW))))
        said = golden_flower.verdicts(contest, NAMES)
        self.assertEqual(said[0], "lost to Bob (Special Single beats Bomb)")
        self.assertEqual(said[2], "beat Bob (Single beats Special Single)")


class MemoryRules(unittest.TestCase):
    def test_the_board(self):
        game = Memory(random.Random(1))
        self.assertEqual(set(game.view(0).moves), {c + r for c in "abcdefghi" for r in "123456"})
        self.assertCountEqual(game._board.values(), [*cards.DECK, memory.JOKER, memory.JOKER])
        self.assertNotEqual(game._board, Memory(random.Random(2))._board)

    def test_a_match_scores_leaves_and_goes_again(self):
        game = after(memory_in_order(), "a1", "a4", "i5", "i6")
        self.assertEqual(
            (game.turn, game.view(0).scores, len(game.view(0).moves)), (0, (20, 0), 50)
        )
        self.assertRaises(IllegalMove, game.apply, "a1")

    def test_one_location_twice_is_refused(self):
        game = after(memory_in_order(), "a1")
        self.assertRaises(IllegalMove, game.apply, "a1")
        self.assertEqual((game.view(0).first, game.view(0).scores), ("a1", (0, 0)))

    def test_a_miss_turns_both_back_and_passes_the_turn(self):
        view = after(memory_in_order(3), "a1", "a5").view(1)
        self.assertEqual((len(view.moves), view.first, view.scores), (54, None, (0, 0, 0)))
        self.assertEqual([(at, str(card)) for at, card in view.flips], [("a1", "2♠"), ("a5", "3♠")])

    def test_the_highest_score_wins_and_equal_scores_share(self):
        self.assertEqual(after(memory_in_order(), *memory.layout(27)).winners, (0,))
        spots = memory.layout(27)
        game = after(
            memory_in_order(3), *spots[:18], "i6", "i1", *spots[18:36], "i6", "i1", *spots[36:]
        )
        self.assertEqual((game.turn, game.winners), (None, (0, 1, 2)))


class SmallMemory(unittest.TestCase):
    def test_every_size_has_whole_ranks_in_one_block(self):
        corners = {2: "b2", 3: "c2", 6: "d3", 8: "d4", 10: "e4", 11: "e2", 18: "f6", 27: "i6"}
        for pairs in range(2, 28):
            board = Memory(random.Random(1), 2, pairs).reveal()
            counts = collections.Counter(card.rank for card in board.values())
            self.assertEqual(
                (counts.pop("Joker", 0), list(counts.values())), (pairs % 2 * 2, [4] * (pairs // 2))
            )
            self.assertEqual((min(board), max(board)), ("a1", corners.get(pairs, max(board))))
        for players, pairs in ((2, 1), (2, 28), (4, 3)):
            self.assertRaises(ValueError, Memory, random.Random(1), players, pairs)

    def test_every_level_finishes_and_the_master_still_wins(self):
        for pairs, name in itertools.product(range(2, 14), memory.BOTS):
            self.assertLessEqual(win_rate(memory.KIT, name, "master", games=2, pairs=pairs), 1)
        for pairs in (4, 7, 12):
            self.assertGreater(
                win_rate(memory.KIT, "master", "level1", games=80, pairs=pairs), 0.55
            )

    def test_the_master_plans_for_the_board_in_play(self):
        with mock.patch("memory.second_flips", return_value=[(0, 0)]) as plan:
            memory.master(random.Random(1), after(Memory(mock.Mock(), 2, 5), "a1").view(0))
        plan.assert_called_once_with((1, 1, 1, 0), 4, 2)

    def test_the_words_follow_the_board(self):
        out = call("memory.py --pairs 11", "rules\n12\n2\nf1\ne5\nzz\n")[1]
        for text in ("22 cards", "all 11 pairs", "from 1 to 11", "from a1 to e5", "dealt to e5"):
            self.assertIn(text, out)
        self.assertNotRegex(
            call("memory.py --pairs 2 -n 2 --seed 1", "rules\nzz\n")[1], "c4|joker|27|54"
        )


class RandomGames(unittest.TestCase):
    def games(self):
        rng = random.Random(7)
        for _ in range(40):
            players = rng.randint(2, 7)
            yield NinetyNine(rng, players, rng.randint(1, 6), rng.randint(1, 2)), players
        for _ in range(150):
            players = rng.choice((2, 2, 3, 5, 17))
            options = (
                rng.choice((1, 4, 9, 100)),
                rng.randint(1, 3),
                rng.randint(1, 5),
                rng.random() < 0.5,
            )
            yield GoldenFlower(rng, players, *options), players
        for players in (2, 27):
            yield Memory(rng, players), players

    def test_games_end_keep_their_chips_and_refuse_illegal_moves(self):
        rng = random.Random(1)
        junk = [*words("A K A11 raise all-in look a1"), "compare 0", "compare 99", "", None, []]
        for game, players in self.games():
            for _ in range(20_000):
                before = views(game, players)
                hash(before[0])  # only what is immutable throughout can be hashed
                legal = () if game.turn is None else before[game.turn].moves
                self.assertEqual(
                    [view.moves for view in before if view.moves], [legal] * bool(legal)
                )
                self.assertRaises(
                    IllegalMove, game.apply, rng.choice([m for m in junk if m not in legal])
                )
                self.assertEqual(views(game, players), before)
                self.assertEqual(bool(game.winners), game.turn is None)
                if isinstance(game, GoldenFlower):
                    view = before[0]
                    self.assertEqual(sum(view.chips) + view.pot, players * view.start_chips)
                    self.assertGreaterEqual(min(view.chips), 0)
                if game.turn is None:
                    break
                game.apply(rng.choice(legal))
            self.assertIsNone(game.turn)

    def test_changing_hidden_cards_changes_no_view(self):
        rng = random.Random(2)
        for game, players in self.games():
            for _ in range(rng.randrange(12)):
                if game.turn is not None:
                    game.apply(rng.choice(game.view(game.turn).moves))
            seat, twin = rng.randrange(players), copy.deepcopy(game)
            if isinstance(game, Memory):
                twin._board = dict.fromkeys(twin._board, memory.JOKER)
            else:
                for other, hand in twin._hands.items():
                    if other != seat or seat in getattr(twin, "_blind", ()):
                        twin._hands[other] = rng.sample(cards.DECK, len(hand))
            self.assertEqual(twin.view(seat), game.view(seat))

    def test_every_bot_moves_legally_and_every_question_offers_the_moves(self):
        rng = random.Random(3)
        kits = {kit.game: kit for kit in (ninety_nine.KIT, golden_flower.KIT, memory.KIT)}
        for game, players in self.games():
            kit, names = kits[type(game)], [f"P{seat}" for seat in range(players)]
            bots = [bot(rng) for bot in kit.bots.values()]
            while game.turn is not None:
                view = game.view(game.turn)
                move = rng.choice(bots)(view)
                answer = cards.respond(kit, kit.ask(view, names), move, {})
                self.assertEqual(answer if isinstance(answer, str) else answer.read("yes"), move)
                self.assertIn(kit.fallback(view), view.moves)
                self.assertIn(names[view.seat], kit.show_event(game.apply(move), names))
                self.assertTrue(kit.show_view(game.view(rng.randrange(players)), names))


# ---- Computer players --------------------------------------------------------------------------


def choices(bot, view, times=60):
    player = bot(random.Random(1))
    return {player(view) for _ in range(times)}


def win_rate(kit, *names, games, **options):
    rng, wins = random.Random(1), 0
    for number in range(games):
        game, seat = kit.game(rng, len(names), **options), number % len(names)
        players = collections.deque(kit.bots[name](rng) for name in names)
        players.rotate(seat)
        cards.play(game, players)
        wins += (seat in game.winners) / len(game.winners)
    return wins / games


class Bots(unittest.TestCase):
    def test_ninety_nine_decisions(self):
        for name, hand, total, moves in (
            ("reckless", "8 A", 95, "8 A1 A11"),
            ("random", "8 A 9", 95, "A1 9"),
            ("random", "8 7", 95, "8 7"),
            ("greedy", "3 8 A", 10, "8"),
            ("greedy", "3 8 K", 95, "3"),
            ("greedy", "A 4 9", 10, "A11"),
            ("greedy", "10 K 9", 99, "9"),
            ("expert", "Q 2 9", 30, "Q"),
            ("expert", "Q 7 9", 92, "7"),
            ("expert", "A 2 9", 88, "A11"),
            ("expert", "10 Q 7", 99, "10"),
        ):
            view = ninety_nine_with(hand, "2", "2", total=total).view(0)
            self.assertEqual(
                choices(ninety_nine.BOTS[name], view), set(moves.split()), (name, hand)
            )

    def test_ninety_nine_levels_are_in_order(self):
        for worse, better in zip(ninety_nine.BOTS, list(ninety_nine.BOTS)[1:]):
            self.assertGreater(win_rate(ninety_nine.KIT, better, worse, games=400), 0.54, better)

    def test_the_queue_is_first_in_first_out(self):
        game = after(memory_in_order(), "a1", "b1", "c1", "a1")  # a1 again keeps its place
        self.assertEqual(list(memory.recall(game.view(0), 3)), ["a1", "b1", "c1"])
        self.assertEqual(
            list(memory.recall(after(game, "d1", "c1").view(0), 3)), ["b1", "c1", "d1"]
        )
        self.assertEqual(list(memory.recall(after(game, "c1", "c2").view(0), 3)), ["b1", "d1"])

    def test_the_computer_learns_from_its_opponents_misses_and_forgets(self):
        game = after(memory_in_order(), "a1", "b1", "a2")
        self.assertEqual(choices(memory.BOTS["level1"], game.view(1)), {"a1"})
        game = after(memory_in_order(), "a1", "b1", "c1", "d1", "a2")
        self.assertGreater(len(choices(memory.BOTS["level1"], game.view(0))), 20)
        self.assertEqual(choices(memory.BOTS["level2"], game.view(0)), {"a1"})

    def test_its_first_flip_is_random_and_it_does_not_match_a_card_with_itself(self):
        game = after(memory_in_order(), "a1", "b1", "c1", "a2")
        self.assertGreater(len(choices(memory.BOTS["level5"], game.view(0))), 20)
        self.assertNotIn("b1", choices(memory.BOTS["level5"], after(game, "b1").view(0)))

    def test_the_master_takes_a_known_pair(self):
        game = after(memory_in_order(), "a1", "b1", "c1", "a2")
        self.assertEqual(choices(memory.BOTS["master"], game.view(0)), {"a1"})
        self.assertEqual(choices(memory.BOTS["master"], after(game, "a1").view(0)), {"a2"})

    def test_the_masters_sums(self):
        self.assertEqual(memory.outlook((1, 0, 0, 0), 2), (2, 0))
        # With two pairs left, one first turn in three takes both; a miss gives both to the next.
        self.assertEqual(
            [round(3 * x, 9) for x in memory.outlook((0, 0, 2, 0), 3)], [1 * 2, 2 * 2, 0]
        )

    def test_the_master_passes_but_every_miss_shows_a_new_card(self):
        rng, passes = random.Random(1), 0
        for players in (2, 2, 3, 5):
            game, seen, master = Memory(rng, players), set(), memory.BOTS["master"](rng)
            while game.turn is not None:
                first = master(game.view(game.turn))
                second = master(after(game, first).view(game.turn))
                if not game.apply(second).matched:
                    self.assertFalse({first, second} <= seen)
                    passes += second in seen
                seen |= {first, second}
        self.assertGreater(passes, 5)

    def test_the_master_stops_passing_once_a_rival_forgets(self):
        careful = after(memory_in_order(), "a1", "b1", "c1", "a1")
        self.assertFalse(memory.anyone_forgets(careful.view(0)))
        self.assertTrue(memory.anyone_forgets(after(careful, "b1", "d1").view(1)))

    def test_memory_levels_are_in_order(self):
        for worse, better, games in zip(memory.BOTS, list(memory.BOTS)[1:], (20, 30, 80, 300, 20)):
            self.assertGreater(win_rate(memory.KIT, better, worse, games=games), 0.5, better)

    def test_golden_flower_decisions(self):
        for name, hand, moves in (
            ("steady", "AS AH AD", {"raise"}),
            ("steady", "2S 4H 7D", {"surrender"}),
            ("expert", "AS AH AD", {"raise", "call"}),  # it slow-plays
            ("expert", "AS 9H 4D", {"compare 0"}),
            ("expert", "2S 4H 7D", {"surrender", "raise", "call"}),  # it bluffs
        ):
            view = after(golden_flower_with(MIDDLE, hand, hands_in_match=99), "call").view(1)
            self.assertEqual(choices(golden_flower.BOTS[name], view, 300), moves, (name, hand))

    def test_the_expert_reads_bets_and_takes_a_free_showdown(self):
        expert = golden_flower.BOTS["expert"]
        raised = after(
            golden_flower_with(MIDDLE, "AS 9H 4D", hands_in_match=99), "raise", "raise", "raise"
        )
        self.assertIn("surrender", choices(expert, raised.view(1)))
        broke = golden_flower_with("2S 4H 7D", HIGH, stacks=(0, 9))
        self.assertEqual(choices(expert, broke.view(0)), {"all-in"})
        short = golden_flower_with(HIGH, LOW, stacks=(1, 9))
        self.assertEqual(choices(expert, short.view(0)), {"call"})
        blind = after(golden_flower_with(MIDDLE, LOW, blind=True), "look", "raise")
        self.assertEqual(choices(expert, blind.view(1)), {"look"})

    def test_golden_flower_levels_are_in_order(self):
        for better, worse in (("steady", "random"), ("expert", "random"), ("expert", "steady")):
            rate = win_rate(golden_flower.KIT, better, worse, games=200)
            self.assertGreater(rate, 0.5, (better, worse))


class GoldenFlowerExpert(unittest.TestCase):
    BOMB, RUBBISH = "AS AH AD", "2C 4H 7D"

    def seat_one(self, hand, *moves, chips=(100, 100), left=99, **fields):
        """Give seat 1's view. `chips` are as they stand after `moves`, and the pot is on top."""
        others = [MIDDLE] * (len(chips) - 2)
        game = after(golden_flower_with(MIDDLE, hand, *others), *moves)
        return game.view(1)._replace(chips=chips, hands=1 + left, **fields)

    def odds(self, view):
        odds, _ = golden_flower.expert_odds(view, golden_flower.weigh(view))
        return {move: share for move, share in odds.items() if share}

    def hint(self, view):
        return golden_flower.hint(random.Random(1), view, NAMES)

    def habit(self, *history, shown=None):
        """Ten hands in which seat 0 made these moves, and showed this hand."""
        shown = ((0, tuple(parse_hand(shown))),) if shown else ()
        return (golden_flower.Past(tuple((0, move) for move in history), shown, ()),) * 10

    def test_a_safe_lead_is_not_risked_even_on_a_bomb(self):
        # After a call the pot is 3, and each hand to come moves an ante from us to the rival.
        for chips, left, safe in (
            ((90, 94), 0, True),
            ((90, 93), 0, False),  # a tie is not a win
            ((90, 102), 4, True),
            ((90, 101), 4, False),
            ((0, 12), 4, True),
            ((0, 11), 4, False),
            ((40, 106, 54), 4, False),  # one rival may win the other's chips
            ((40, 107, 54), 4, True),
            ((1000, 1400, 1000), 1, True),  # but only as fast as the limits allow
            ((1000, 1100, 1000), 1, False),
        ):
            view = self.seat_one(self.BOMB, "call", chips=chips, left=left)
            self.assertEqual("surrender" in self.odds(view), safe, (chips, left))
            self.assertEqual("Nobody can catch you" in self.hint(view), safe, (chips, left))

    def test_a_rival_who_is_out_of_the_last_hand_keeps_their_chips(self):
        for chips, safe in (((89, 90, 84), True), ((90, 90, 84), False), ((89, 90, 85), False)):
            view = self.seat_one(self.BOMB, "surrender", "call", "call", chips=chips, left=0)
            self.assertEqual("surrender" in self.odds(view), safe, chips)

    def test_it_plays_any_hand_if_giving_up_loses_the_match(self):
        for chips, left in (((99, 98), 0), ((150, 47), 0), ((101, 96), 3), ((196, 1), 2)):
            view = self.seat_one(self.RUBBISH, "call", chips=chips, left=left)
            self.assertNotIn("surrender", self.odds(view), (chips, left))
            self.assertRegex(self.hint(view), r"As you are \d+ chips? behind .* bluff")
        self.assertGreater(self.odds(self.seat_one(self.RUBBISH, "call"))["surrender"], 0.5)

    def test_it_counts_on_no_rival_to_lose_a_lead_for_it(self):
        view = self.seat_one(self.RUBBISH, "call", chips=(91, 90, 1), left=0)
        self.assertNotIn("surrender", self.odds(view))

    def test_it_waits_for_a_hand_if_the_rival_plays_on_with_a_safe_lead(self):
        view = self.seat_one(self.RUBBISH, "call", chips=(120, 77), left=7)
        self.assertIn("surrender", self.odds(view))

    def test_it_bluffs_by_the_score_and_never_when_it_cannot_work(self):
        def folds(*moves, **fields):
            return self.odds(self.seat_one(self.RUBBISH, *moves, **fields))["surrender"]

        # Losing two more chips would give the rival a safe lead.
        self.assertGreater(folds("call", chips=(101, 96), left=5), folds("call") + 0.1)
        self.assertEqual(folds("call", chips=(93, 104), left=5), 1)  # they would lose the match
        self.assertEqual(folds(*["call"] * 7, "raise", "raise"), 1)  # the showdown comes next

    def test_it_builds_a_pot_big_enough_to_catch_up(self):
        behind = self.seat_one("AS 9H 4D", "call", chips=(108, 89), left=0)
        self.assertEqual(set(self.odds(behind)), {"raise", "call"})
        self.assertIn("19 chips behind in the last hand", self.hint(behind))
        self.assertEqual(set(self.odds(self.seat_one("AS 9H 4D", "call"))), {"compare 0"})

    def test_it_doubts_a_rival_who_has_shown_rubbish_or_always_raises(self):
        for past, stays in (
            ((), False),
            (self.habit("call", shown=HIGH), False),
            (self.habit("call", shown=self.RUBBISH), True),
            (self.habit("raise"), True),
            (self.habit("raise") * 9 + self.habit("call") * 2, False),  # it forgets
        ):
            view = self.seat_one("AS 9H 4D", "raise", past=past)
            self.assertEqual("surrender" not in self.odds(view), stays, past[:1])
            self.assertEqual("Ann has raised (but often bets on" in self.hint(view), stays)

    def test_it_bluffs_a_rival_who_folds_too_much(self):
        folder, stranger, caller = (
            self.seat_one(self.RUBBISH, "call", past=past)
            for past in (self.habit("call", "surrender"), (), self.habit("call"))
        )
        self.assertLess(self.odds(folder).get("surrender", 0), 0.1)
        self.assertAlmostEqual(self.odds(stranger)["surrender"], 0.8, delta=0.1)
        self.assertGreater(self.odds(caller)["surrender"], 0.95)
        self.assertRegex(self.hint(folder), r"^raise\. .* a bluff: Ann often gives up\.$")

    def test_a_hint_gives_the_figures(self):
        self.assertEqual(
            self.hint(self.seat_one("AS 9H 4D", "call")),
            "compare. Your Single beats 63% of hands; Ann has called, so your chance is 50%. "
            "A compare (2 to win 3) needs a chance of 40%, so pay to compare, but don't let the "
            "pot grow.",
        )
        behind = self.hint(self.seat_one(self.RUBBISH, "call", chips=(110, 87), left=0))
        self.assertRegex(behind, "23 chips behind in the last hand, giving up .* so bluff")
        self.assertIn("beats over 99% of", self.hint(self.seat_one(self.BOMB, "call")))
        self.assertIn("beats under 1% of", self.hint(self.seat_one("2C 3H 5D", "call")))

    def test_a_hint_types_the_experts_move_and_tells_nothing_of_unseen_cards(self):
        rng = random.Random(1)
        for players, chips, blind in itertools.product((2, 3, 4), (4, 100), (False, True)):
            game, names = GoldenFlower(rng, players, chips, blind=blind), NAMES[:players]
            while game.turn is not None:
                view, seed = game.view(game.turn), rng.random()
                move = golden_flower.expert(random.Random(seed), view)
                typed, why = golden_flower.hint(random.Random(seed), view, names).split(". ", 1)
                self.assertEqual(golden_flower.read_move(view, names, cards.tidy(typed)), move)
                self.assertNotRegex(typed, r"\d")
                self.assertEqual(bool(re.search("%|Your", why)), bool(view.hand), why)
                game.apply(rng.choice([move, move, rng.choice(view.moves)]))

    def test_the_past_holds_what_the_table_saw(self):
        game = after(golden_flower_with(HIGH, LOW, hands_in_match=3), "call", "compare 0")
        shown = ((1, tuple(parse_hand(LOW))), (0, tuple(parse_hand(HIGH))))
        first = (((0, "call"), (1, "compare 0")), shown, ((0, 5),))
        second = (((1, "surrender"),), (), ((0, 2),))
        self.assertEqual(after(game, "surrender").view(0).past, (first, second))

    def test_a_blind_bet_tells_nothing(self):
        for moves, draws in ((("raise", "look"), False), (("look", "raise", "look"), True)):
            view = after(golden_flower_with(MIDDLE, LOW, blind=True), *moves).view(1)
            self.assertEqual(golden_flower.weigh(view).rivals[0].draws > 1, draws, moves)


class NinetyNineExpert(unittest.TestCase):
    FRESH = 3 * 4 / 13  # the escapes in a new hand, on average
    DRAWN = 4 / 13

    def view(self, hand, history="", players=2):
        """Show seat 0 its turn after a history such as "0:Q 1:K"."""
        plays = tuple((int(play[0]), play[2:]) for play in history.split())
        total = 0
        for _, move in plays:
            total = ninety_nine.total_after(total, move)
            total = 0 if total > 99 else total
        game = ninety_nine_with(hand, *["2"] * (players - 1), total=total)
        return game.view(0)._replace(history=plays)

    def guess(self, history, hand="2 3 5"):
        return ninety_nine.guess_escapes(self.view(hand, history))[1]

    def check(self, view, move, reason):
        self.assertEqual(ninety_nine.expert(random.Random(1), view), move)
        self.assertRegex(ninety_nine.hint(random.Random(1), view, NAMES), rf"^{move}\. .*{reason}")

    def test_escapes_pile_up_while_a_rival_plays_plain_cards(self):
        self.assertAlmostEqual(self.guess("0:2"), self.FRESH)
        self.assertAlmostEqual(self.guess("0:2 1:2 " * 2), self.FRESH + 2 * self.DRAWN)
        self.assertAlmostEqual(self.guess("0:2 1:2 " * 20), 2 + self.DRAWN)

    def test_escapes_spent_under_pressure_are_gone(self):
        saved = "0:2 1:2 " * 20 + "0:K "
        self.assertAlmostEqual(self.guess(saved + "1:9"), 1 + 2 * self.DRAWN)
        self.assertAlmostEqual(self.guess(saved + "1:9 0:9 " * 4), self.DRAWN)

    def test_an_escape_spent_without_need_shows_a_hand_full_of_them(self):
        self.assertAlmostEqual(self.guess("0:K 0:10 1:9"), 2 + self.DRAWN)  # on 89
        self.assertAlmostEqual(self.guess("0:K 0:10 0:A1 1:9"), self.DRAWN)  # on 90
        self.assertLess(self.guess("0:2 1:9", hand="2 " * 13), 4)  # a big hand can't be, so soon

    def test_a_bust_deals_a_new_hand_and_resets_the_total(self):
        self.assertAlmostEqual(self.guess("0:2 1:2 " * 20 + "0:K 1:2"), self.FRESH)
        self.assertAlmostEqual(self.guess("0:K 1:2 0:2 1:2"), self.FRESH + self.DRAWN)

    def test_it_reads_only_the_latest_moves_and_gets_their_totals_right(self):
        rng = random.Random(1)
        game, plays, compared = NinetyNine(rng, 3, lives=20), [], 0
        while game.turn is not None and len(plays) < 400:
            view = game.view(game.turn)
            recent = list(ninety_nine.recent_plays(view))
            self.assertLessEqual(len(recent), ninety_nine.RECALL)
            self.assertEqual(recent, plays[len(plays) - len(recent) :])
            compared += len(recent)
            plays.append((view.seat, game.apply(rng.choice(view.moves)).move, view.total))
        self.assertGreater(compared, 30 * len(plays))

    def test_it_pushes_to_99_only_before_the_rival_has_saved_up(self):
        self.check(self.view("K 9 10"), "K", "leaves 99.*keep two, and Bob seems to have one")
        self.check(self.view("K 9 10", "0:2 1:2 " * 3), "10", "weakest escape")

    def test_it_stays_at_99_only_against_a_rival_who_seems_short(self):
        self.check(self.view("9 10 2", "0:K 1:9"), "9", "keep one, and Bob seems to have none")
        self.check(self.view("9 10 2", "0:2 1:K"), "10", "total down.*Bob seems to have two")

    def test_it_reverses_towards_the_neighbour_with_fewer_escapes(self):
        self.check(self.view("4 9 2", "0:2 1:K 2:9", 3), "4", "reverses.* to Cy Lee.* than Bob")
        self.check(self.view("4 9 2", "0:K 1:9 2:9", 3), "9", "have to spend an escape")

    def test_it_pushes_early_only_once_a_single_rival_is_left(self):
        crowd = self.view("K 9 10", players=3)
        self.check(crowd, "10", "weakest escape")
        self.check(crowd._replace(lives=(1, 0, 1)), "K", "Cy Lee needs an escape")
        self.check(self.view("2 10 K" + " 9" * 12, players=3), "2", "High cards")

    def test_the_other_reasons(self):
        self.check(self.view("Q 2 9"), "Q", "High cards")
        self.check(self.view("Q 2 9", "0:K 1:10"), "Q", "leaves 99, so Bob needs an escape")
        self.check(self.view("A 4 9", "0:K 1:10 0:10 1:7"), "A11", "leaves 97.* may need")
        self.check(self.view("Q 2 9", "0:2 1:K"), "9", "only move")
        self.check(self.view("Q 2 5", "0:2 1:K"), "Q", "can't avoid a bust")

    def test_a_hint_gives_the_experts_move_and_one_or_two_sentences(self):
        rng = random.Random(1)
        for players, hand_size in itertools.product((2, 3, 4), (1, 3, 3, 8, 50)):
            game = NinetyNine(rng, players, hand_size, lives=2)
            while game.turn is not None and len((view := game.view(game.turn)).history) < 80:
                move = ninety_nine.expert(rng, view)
                self.assertIn(move, ninety_nine.safe_moves(view))
                hint = ninety_nine.hint(rng, view, NAMES)
                self.assertRegex(hint, rf"^{move}\.( [A-Z][^.]+\.){{1,2}}$")
                game.apply(move)


# ---- Typed text --------------------------------------------------------------------------------


class Typing(unittest.TestCase):
    def answer(self, kit, view, *lines):
        answer = kit.ask(view, NAMES[: len(getattr(view, "chips", NAMES))])
        for line in lines:
            answer = cards.respond(kit, answer, line, {})
        return answer

    def check(self, kit, view, good, bad):
        for move, forms in good.items():
            for form in forms.split("|"):
                wide = "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in form)
                for line in (
                    form,
                    form.upper(),
                    f"\ufeff  {form}\t \r",
                    wide.replace(" ", "\u3000"),
                ):
                    self.assertEqual(self.answer(kit, view, *line.split("\n")), move, line)
        typos = dict.fromkeys(("²", "\ufffd", "\x1b[A", "٣", "9" * 999, "{0}%s"), "")
        for line, why in (bad | typos | {"": "nothing", "x" * 5000: "too long"}).items():
            with self.subTest(line[:20]), self.assertRaisesRegex(cards.Retry, why):
                self.answer(kit, view, *line.split("\n"))

    def test_ninety_nine(self):
        good = {
            "Q": "q|Q♠|♠Q|qs|queen|Q♠\ufe0f|queen of spades",
            "10": "10|t|ten|10h|h10",
            "2": "2|two",
        }
        good |= {"A11": "a11|A 11|11|a\n11|ace as 11|A♠ 11|as\n11", "A1": "ace 1|1|a1|a\n1"}
        bad = {
            "k": "don't hold a king",
            "3": "not its place",
            "q q": "not one card",
            "q1": "not one",
        }
        self.check(ninety_nine.KIT, ninety_nine_with("Q 10 A 2", "2").view(0), good, bad)

    def test_a_needless_bust_is_marked_and_confirmed(self):
        kit, view = ninety_nine.KIT, ninety_nine_with("8 7 9 A", "2", total=95).view(0)
        self.assertIn("7♠ (BUST) 8♠ (BUST) 9♠ (→ 95) A♠ (→ 96)", kit.show_view(view, NAMES))
        for lines in (["8"], ["a", "11"], ["8", "7"]):
            self.assertTrue(self.answer(kit, view, *lines).text.startswith("Are you sure?"))
        for reply, move in (("y", "8"), ("8", "8"), ("9", "9")):
            self.assertEqual(self.answer(kit, view, "8", reply), move)
        self.assertEqual(self.answer(kit, view, "8", "no").text, "Play 7, 8, 9, A1 or A11")
        self.assertEqual(self.answer(kit, ninety_nine_with("8", "2", total=95).view(0), "8"), "8")

    def test_a_confirmation_is_for_one_card_only(self):
        view = ninety_nine_with("9 J Q", "2", total=95).view(0)
        self.assertEqual(self.answer(ninety_nine.KIT, view, "j", "q", "yes"), "Q")

    def test_golden_flower_for_two(self):
        view = after(golden_flower_with(HIGH, LOW), "call").view(1)
        self.assertEqual(
            self.answer(golden_flower.KIT, view).text,
            "call (1), raise (2), compare (2) or surrender",
        )
        good = {
            "call": "call|bet|ca|b|call (1)",
            "raise": "r|raise|raise 2",
            "surrender": "fold|s|f",
        }
        good |= {"compare 0": "compare|co|compare 0|compare0|compare ann|comp with Ann|compare (2)"}
        bad = {
            "c": "call or compare",
            "all in": "only for",
            "look": "already see",
            "raise 50": "fixed",
        }
        bad |= {"compare 1": "yourself", "compare 7": "no seat 7", "compare zed": "not a choice"}
        self.check(golden_flower.KIT, view, good, bad)

    def test_golden_flower_for_four(self):
        game = after(golden_flower_with(HIGH, LOW, MIDDLE, "3S 4S 9H"), "call", "surrender")
        bad = {"compare bob": "out of this hand", "compare 3": "has not had a turn"}
        self.check(golden_flower.KIT, game.view(2), {"compare 0": "compare"}, bad)
        good = {
            "compare 2": "compare cy|compare cy lee|compare cylee|compare\n2|co\ncy|compare seat 2"
        }
        self.check(golden_flower.KIT, after(game, "call").view(3), good | {"call": "co\ncall"}, {})

    def test_a_rivals_name_wins_over_a_move_or_a_command(self):
        view = after(golden_flower_with(HIGH, LOW, MIDDLE), "call", "call").view(2)
        for name in ("Fold", "Exit", "help", "With Love", "Love", "Bob (2)", "all in"):
            kit, names = golden_flower.KIT, ["With Ann", name, "Ann"]
            whom = kit.ask(view, names).read("compare")
            self.assertEqual(cards.respond(kit, whom, name, {}), "compare 1")
            self.assertEqual(
                cards.respond(kit, kit.ask(view, names), f"compare {name}", {}), "compare 1"
            )
        terminal = unicode_terminal(ninety_nine.KIT, plain=True)
        self.assertEqual(terminal.render("? Pass the keyboard to J"), ["? Pass the keyboard to J"])

    def test_golden_flower_refusals(self):
        bad = {"raise": "Too few chips: a raise costs 2, and you have 1", "compare": "Too few"}
        view = golden_flower_with(HIGH, LOW, stacks=(1, 9)).view(0)
        self.check(golden_flower.KIT, view, {"all-in": "all in|allin|a|all-in"}, bad)
        self.check(
            golden_flower.KIT, golden_flower_with(HIGH, LOW).view(0), {}, {"compare": "had a turn"}
        )
        view = after(golden_flower_with(HIGH, LOW), "raise", "raise", "raise").view(1)
        self.check(golden_flower.KIT, view, {}, {"raise": "limit of 8 antes"})

    def test_memory(self):
        game = after(memory_in_order(), "i5", "i6")
        good = {"c4": "c4|4c|c 4|4 c", "a1 b2": "a1 b2|a1,b2|a1, b2|1a 2b|a1b2|a 1 b 2"}
        bad = {
            "j7": "off the board",
            "a0": "off the board",
            "i5": "already taken",
            "c²": "not a location",
        }
        bad |= {"a1 a1": "twice", "a1 i5": "already taken", "a1 a2 a3": "Too many"}
        self.check(memory.KIT, game.view(0), good, bad)
        self.check(memory.KIT, after(game, "a1").view(0), {}, {"a1": "twice", "b1 b2": "one more"})

    def test_hands(self):
        for text in (
            "A♠ 10h TD",
            "as,10H,td",
            "♠A ♥10 ♦T",
            "A♠\ufe0f10♥\ufe0f10♦\ufe0f",
            "ＡＳ，１０Ｈ、ＴＤ",
            "ace of spades, ten of hearts, 10 diamonds",
        ):
            self.assertEqual([str(card) for card in parse_hand(text)], ["A♠", "10♥", "10♦"], text)
        for text, word in (
            ("AS 1H", "1h"),
            ("AS K", "k"),
            ("ace", "ace"),
            ("²S", "²s"),
            ("AS 11S", "11s"),
        ):
            with self.assertRaisesRegex(ValueError, f"Unknown card '{word}'"):
                parse_hand(text)

    def test_help_rules_and_quit_work_at_every_question(self):
        kit, view = ninety_nine.KIT, ninety_nine_with("A 9", "2", total=95).view(0)
        for question in (
            *(self.answer(kit, view, *lines) for lines in ([], ["a"], ["11"])),
            cards.AGAIN,
        ):
            commands = {"rules": lambda: kit.rules}
            for line, reply in (("Help", "(?s)Take turns.*help, rules, quit"), ("rules", "a life")):
                self.assertRaisesRegex(
                    cards.Retry, reply, cards.respond, kit, question, line, commands
                )
            self.assertRaises(cards.Quit, cards.respond, kit, question, " QUIT ", commands)

    def test_names(self):
        for typed, name in (
            ("  张三  李 ", "张三 李"),
            ("نامه\u200cای", "نامه\u200cای"),
            ("\x1b[2J\u202eEve\x07\x9b", "[2JEve"),
            ("? call", "call"),
            ("\x00? ? Bye: x", "Bye x"),
            ("\ufe0f？ call：", "call"),
            ("A♠ | {0}", "A♤ / {0}"),
        ):
            self.assertEqual(cards.clean_name(typed), name)
        self.assertEqual(cards.unique_name("ann", ["Ann", "Ann #2"]), "ann #3")

    def test_addresses(self):
        forms = {
            "": ("127.0.0.1", 5),
            "den": ("den", 5),
            "den:80": ("den", 80),
            ":80": ("127.0.0.1", 80),
        }
        forms |= {"::1": ("::1", 5), "[::1]": ("::1", 5), "[::1]:80": ("::1", 80)}
        for text, address in forms.items():
            self.assertEqual(cards.read_address(text, 5), address)
        for text in ("den:0", "den:x", "den:65536", "8235"):
            self.assertRaises((cards.BadUsage, cards.Retry), cards.read_address, text, 5)


class Screens(unittest.TestCase):
    def test_ninety_nine_says_which_way_play_goes_and_who_is_next(self):
        game = ninety_nine_with("4 2", "2", "2", "2")
        text = ninety_nine.show_view(game.view(0), NAMES)
        self.assertRegex(
            text, "Total: 0 .*\nDirection: forward, so Bob is next\nStill in: Ann, Bob,"
        )
        self.assertRegex(ninety_nine.show_play(game.apply("4"), NAMES), "reversed play: total 0.$")
        text = ninety_nine.show_view(game.view(3), NAMES)
        self.assertIn("Direction: reversed, so Cy Lee is next", text)

    def test_ninety_nine_says_what_a_bust_cost(self):
        for lives, fate, left in (
            (1, "Out of the game", "Bob, Cy Lee\nYou are out."),
            (2, "1 life left", "Ann, Bob (2 lives)"),
            (3, "2 lives left", "Ann (2 lives), Bob (3 lives)"),
        ):
            game = ninety_nine_with("8", "2", "2", total=95, lives=lives)
            text = ninety_nine.show_play(game.apply("8"), NAMES)
            self.assertEqual(text, f"Ann played 8♠: total 103. BUST! {fate}. Back to 0.")
            self.assertIn(f"Still in: {left}", ninety_nine.show_view(game.view(0), NAMES))

    def test_golden_flower_shows_the_table(self):
        game = golden_flower_with(HIGH, LOW, MIDDLE, blind=True, hands_in_match=4)
        said = [
            golden_flower.show_event(game.apply(move), NAMES)
            for move in ("raise", "surrender", "look")
        ]
        self.assertEqual(said, ["Ann raised the stake to 2.", "Bob surrendered.", "Cy Lee looked."])
        self.assertEqual(
            golden_flower.show_view(game.view(2), NAMES[:3]).splitlines(),
            [
                "Pot: 5   Stake: 2   Hand 1 of 4",
                "[0] Ann (97 chips, blind) | [1] Bob (99 chips, out) | ► [2] Cy Lee (99 chips)",
                "Your hand: 9♣ K♠ K♥ - Pair",
            ],
        )

    def test_memory_says_who_flipped_what_and_whose_turn_it_is(self):
        game = memory_in_order()
        said = [memory.show_flip(game.apply(at), NAMES) for at in ("a1", "a2", "a3", "a5")]
        self.assertEqual(said[1], "Ann flipped a1 (2♠) and a2 (2♥): a pair.")
        self.assertEqual(said[3], "Ann flipped a3 (2♦) and a5 (3♠): a miss.")
        self.assertEqual(memory.show_scores(game.view(1), NAMES), "Ann (10) | ► Bob (0)")

    def test_a_long_hand_keeps_its_words(self):
        held = " ".join(map(str, cards.DECK[:30]))
        for line in (f"only {held} and two jokers", f"{held} or else {held}", "none " * 30):
            rows = unicode_terminal(ninety_nine.KIT).render(f"Your hand: {line}")
            self.assertEqual(" ".join(rows).split(), f"Your hand: {line}".split())
            self.assertLessEqual(max(map(len, rows)), cards.Terminal.size()[0])

    def test_only_a_games_own_alarm_is_red(self):
        for kit, line, red in (
            (ninety_nine.KIT, "Ann played 8♠: total 103. BUST! Out of the game.", True),
            (ninety_nine.KIT, "Your hand: 8♠ (BUST)", True),
            (ninety_nine.KIT, "BUST played 8♠: total 8.", False),
            (golden_flower.KIT, "Your hand: 8♠ (BUST)", False),
        ):
            self.assertEqual("\x1b[31mBUST" in cards.Terminal(kit).paint(line, line), red, line)


class Surface(unittest.TestCase):
    def test_the_games_use_only_public_names_and_each_is_explained(self):
        self.assertLessEqual(len(cards.__all__), 30)
        for script in SCRIPTS:
            for node in ast.walk(ast.parse((HERE / script).read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module == "cards":
                    self.assertLessEqual({each.name for each in node.names}, set(cards.__all__))
                elif isinstance(node, ast.Attribute):
                    owner = getattr(node.value, "id", None)
                    self.assertTrue(owner != "cards" or node.attr in cards.__all__, node.attr)
                    private = re.match("_[a-z]", node.attr) and node.attr != "_replace"
                    self.assertTrue(owner == "self" or not private, node.attr)
        for module in (cards, golden_flower, memory, ninety_nine):
            source = Path(module.__file__).read_text("utf-8")
            for name in module.__all__:
                head = rf"(?m)^((def|class) {name}\b|{name} = ).*\n([ )}}].*\n)*?"
                self.assertTrue(re.search(head + ' *"""', source), name)


# ---- Real processes ----------------------------------------------------------------------------

SCRIPTS = ("ninety_nine.py", "golden_flower.py", "memory.py")
RANK_LINES = "2\n3\n4\n5\n6\n7\n8\n9\n10\nj\nq\nk\na1\n" * 150
CALL_LINES = "call\nall-in\n" * 200


def flip_lines(seed):
    """Flips that take every pair in turn."""
    board = Memory(cards.stream(seed, "deal"))._board
    return "".join(f"{at}\n" for at in sorted(board, key=board.get))


WHOLE_GAMES = (
    ("ninety_nine.py -n 4 -m 3 --seed 1", RANK_LINES),
    ("golden_flower.py --seed 1", CALL_LINES),
    ("memory.py --seed 1", "1\n3\n" + flip_lines(1)),
)


def words(command):
    return command.split() if isinstance(command, str) else list(command)


def python(command):
    """-S starts sooner, and shows that nothing needs to be installed."""
    return [sys.executable, "-S", *words(command)]


def encoded(typed):
    return typed.encode() if isinstance(typed, str) else typed


def run(command, typed="", encoding="utf-8"):
    """Run a real process. Return the status, the output and the error output."""
    how = {"cwd": HERE, "env": ENV | {"PYTHONIOENCODING": encoding}, "timeout": PATIENCE}
    done = subprocess.run(python(command), input=encoded(typed), capture_output=True, **how)
    texts = (each.decode().replace("\r\n", "\n") for each in (done.stdout, done.stderr))
    return done.returncode, *texts


def call(command, typed="", encoding="utf-8"):
    """Do as `run` does, but in this process, since starting Python is most of a test's time."""
    argv, status, errors = words(command), 0, io.StringIO()
    with tempfile.TemporaryFile("w+", encoding=encoding) as stdin:
        stdin.buffer.write(encoded(typed))
        stdin.seek(0)
        out = io.TextIOWrapper(io.BytesIO(), encoding, newline="\n")
        streams = mock.patch.multiple(sys, argv=argv, stdin=stdin, stdout=out, stderr=errors)
        with streams, mock.patch("signal.signal"), mock.patch.dict(os.environ, ENV, clear=True):
            try:
                if argv[0] in SCRIPTS:
                    sys.modules[argv[0].removesuffix(".py")].main()
                else:
                    runpy.run_path(argv[0], run_name="__main__")
            except SystemExit as end:
                status = end.code
    if isinstance(status, str):
        return 1, out.buffer.getvalue().decode(), status + "\n"
    return status, out.buffer.getvalue().decode(), errors.getvalue()


def settings_of(command, typed=""):
    with mock.patch("cards.play_locally") as play:
        call(command, typed)
    return play.call_args.args[0]


class Processes(unittest.TestCase):
    def start(self, command, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(python(command), cwd=HERE, **({"env": ENV} | pipes | streams))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        self.addCleanup(lambda: self.assertTrue(watchdog.is_alive(), f"{command} hung"))
        return process

    def read_to(self, process, wanted):
        text = ""
        while wanted not in text:
            line = process.stdout.readline()
            self.assertTrue(line, f"{wanted!r} never came in {text!r}")
            text += line.decode()
        return text

    def output(self, command, typed="", encoding="utf-8", by=call):
        status, out, errors = by(command, typed, encoding)
        self.assertEqual((status, errors), (0, ""), command)
        return out

    def write(self, name, text, **beside):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        for each, source in {name: text, **beside}.items():
            Path(folder.name, each).write_text(source, encoding="utf-8")
        return str(Path(folder.name, name))

    def serve(self, command="golden_flower.py", options="", **streams):
        self.server = self.start(
            [*words(command), "serve", "--port", "0", *options.split()], **streams
        )
        first = self.server.stdout.readline().decode()
        self.assertRegex(first, r"^Listening on (127\.0\.0\.1|\[::1\]):\d+\s$")
        self.address = first.split()[-1]
        self.port = int(self.address.rpartition(":")[2])

    def dial(self, first_line=None):
        peer = Peer(self.port)
        self.addCleanup(peer.close)
        if first_line:
            peer.send(first_line)
        return peer


class Commands(Processes):
    def test_piped_games_name_a_winner_and_replay_exactly(self):
        for command, typed in WHOLE_GAMES:
            out = self.output(command, typed, by=run)
            self.assertRegex(out, r"\n(You win|CPU \d wins)!\nReplay this game with --seed 1\n$")
            self.assertNotRegex(out, "\x1b|Are you sure|Play again|Press Enter")
            self.assertEqual(self.output(command, typed), out)
            self.assertNotEqual(
                self.output(command + "2", typed).split("Replay")[0], out.split("Replay")[0]
            )

    def test_the_printed_seed_replays_and_hints_change_nothing(self):
        out = self.output("golden_flower.py", CALL_LINES)
        hinted = self.output(f"golden_flower.py --seed {out.split()[-1]}", "hint\n" + CALL_LINES)
        self.assertEqual(re.subn(r"The expert's move: (.*\n)+?\? .*\n", "", hinted), (out, 1))

    def test_files_of_moves_as_other_systems_save_them(self):
        command, typed = WHOLE_GAMES[1]
        expected = self.output(command, typed)
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(
                self.output(command, typed.replace("\n", "\r\n").encode(encoding)), expected
            )

    @posix_only
    def test_memory_sh_runs_from_anywhere(self):
        with tempfile.TemporaryDirectory() as folder:
            os.symlink(HERE / "memory.sh", Path(folder, "link"))
            shell = {"cwd": folder, "env": ENV, "capture_output": True, "encoding": "utf-8"}
            done = subprocess.run(
                ["./link", "--seed", "4"], input="0\n2\n" + flip_lines(4), **shell
            )
            usage = subprocess.run(["./link", "--help"], **shell).stdout
        self.assertTrue(
            done.stdout.startswith("===== WELCOME TO THE MEMORY GAME HUMANS AND ROBOTS =====\n")
        )
        self.assertIn("from 1 to 27", done.stdout)
        self.assertIn("Player 0 wins!", done.stdout)
        self.assertIn("usage: ./link ", usage)

    @posix_only
    def test_memory_sh_passes_over_a_python_that_does_not_run(self):
        folder = Path(self.write("python3", "#!/bin/sh\nexit 49\n")).parent
        (folder / "python3").chmod(0o755)
        (folder / "python").symlink_to(sys.executable)
        env = ENV | {"PATH": f"{folder}:{ENV['PATH']}"}
        done = subprocess.run([HERE / "memory.sh", "--help"], env=env, capture_output=True)
        self.assertEqual((done.returncode, done.stdout[:6]), (0, b"usage:"))

    def test_two_people_finish_memory(self):
        flips = flip_lines(1).split()
        typed = "\n".join([f"{flips[0]},{flips[-1]}", *flips])
        out = self.output("memory.py --players 2 --names Ann,Bob --seed 1", typed)
        self.assertRegex(out, r"Bob +270\n +Ann +0\n\nBob wins!")

    def test_only_reveal_shows_the_board(self):
        self.assertEqual(
            len(re.findall(f"{CARD}|Jkr", self.output("memory.py --level 1 --reveal"))), 54
        )
        self.assertNotRegex(self.output("memory.py --level 1"), CARD)

    def test_bad_answers_keep_the_turn_and_quit_exits_quietly(self):
        for script in SCRIPTS:
            typed = b"\xff\x00\xfe\n" + b"x" * 3_000_000 + b"\n\xc2\xb2\nquit\n"
            out = self.output(script, typed, by=run)
            questions = re.findall(r"(?m)^\? .*", out)
            self.assertEqual(questions, questions[:1] * 4)
            self.assertIn("too long", out)

    def test_utf_8_is_read_whatever_the_system_prefers(self):
        for encoding in ("cp1252", "gbk"):
            out = self.output("ninety_nine.py --seed 3", "4♦\n", encoding)
            self.assertIn("You played 4D", out)
        self.assertIn(
            "You played 4", self.output("ninety_nine.py --seed 3", "４\n".encode("gbk"), "gbk")
        )

    def test_input_from_nowhere_is_no_keyboard(self):
        process = self.start("ninety_nine.py --humans 0", stdin=subprocess.DEVNULL)
        self.assertRegex(process.stdout.read(), rb"wins!\s+Replay")

    def test_a_closed_pipe_is_no_error(self):
        for command in (*SCRIPTS, "memory.py --help"):
            process = self.start(command)
            process.stdout.close()
            process.stdin.close()
            self.assertEqual((process.wait(), process.stderr.read()), (0, b""))

    def test_commands_are_quoted_for_the_systems_shell(self):
        for system, quoted in (
            ("nt", r'C:\a.py "b c" [::1]:5'),
            ("posix", r"'C:\a.py' 'b c' '[::1]:5'"),
        ):
            with mock.patch("os.name", system):
                self.assertEqual(cards.shell_words(r"C:\a.py", "b c", "[::1]:5"), quoted)

    def test_idle_plays_as_scrolling_text(self):
        class Shell(io.StringIO):  # it has no descriptor
            def isatty(self):
                return True

        def play(command, typed):
            streams = {"argv": words(command), "stdin": Shell(typed), "stdout": Shell()}
            with mock.patch.multiple(sys, **streams), mock.patch("signal.signal"):
                sys.modules[command.partition(".")[0]].main()
            return streams["stdout"].getvalue()

        for command, typed in WHOLE_GAMES:
            out = play(f"{command} --delay 0", typed)
            self.assertEqual(("Wins so far" in out, "\x1b" in out), (True, False))
        self.assertNotRegex(play("golden_flower.py --humans 2", "\n" * 9), CARD)  # a held Enter

    def test_any_name_gives_the_same_game(self):
        rng = random.Random(1)
        names = "Fold,Exit,quit,help,hint,status,rules,call,all in,yes,With Love,with,seat,J,Q,A11,"
        names = (names + "Are you sure?,Play again? (yes or no),BUST,→ 99,c4,Bob (2),x says").split(
            ","
        )
        games = (
            (
                "golden_flower.py --hands 2",
                "call\ncall\ncompare\n{1}\nfold\ncall\ncall\ncompare {2}\nfold\n",
            ),
            ("ninety_nine.py -m 1", RANK_LINES),
            ("memory.py", flip_lines(1)),
        )
        for command, typed in games * 5:
            humans = "-n 3" if "memory" in command else "-n 3 --humans 3"
            stories = []
            for cast in (["Ann", "Bob", "Zed"], rng.sample(names, 3)):
                flags = [*words(f"{command} {humans} --seed 1 --plain --names"), ",".join(cast)]
                with mock.patch.dict(ENV, COLUMNS="999"):
                    out = self.output(flags, typed.format(*cast))
                stories.append((cast, re.sub("[ ,]+", " ", out)))
            (usual, expected), (odd, out) = stories
            expected = re.sub(
                "|".join(usual), lambda found, a=usual, b=odd: b[a.index(found[0])], expected
            )
            self.assertEqual(out, expected, odd)

    def test_bad_flags(self):
        for command, message in {
            "ninety_nine.py -n 1": "from 2 to 100",
            "ninety_nine.py -m ²": "from 1 to 50",
            "ninety_nine.py --delay nan": "from 0 to 60",
            "ninety_nine.py --humans 5": "from 0 to 4",
            "ninety_nine.py --cpu best": "reckless, random, greedy, expert",
            "ninety_nine.py simulate --show 3": "needs the --seed",
            "ninety_nine.py tournament expert": "two or more",
            "ninety_nine.py tournament expert random best": "no bot file best",
            "ninety_nine.py tournament expert random none*.py": "no bot file none*.py",
            "ninety_nine.py tournament expert random -n 3": "--players does nothing",
            "ninety_nine.py -n 4 --cpu greedy,expert": "2 bots for 3 computer seats",
            "ninety_nine.py -n 2 --names a,b,c": "1 to 2 names",
            "ninety_nine.py --port 1": "--port does nothing in play mode",
            "ninety_nine.py -n 6 connect": "--players does nothing in connect mode",
            "ninety_nine.py serve --cpu bot.py": "slow bot",
            "golden_flower.py -n 18": "from 2 to 17",
            "golden_flower.py serve --cpus 2": "from 0 to 1",
            "golden_flower.py connect --name a@b": "can't hold an @",
            "memory.py --players 28": "from 1 to 27",
            "memory.py --level 7": "from 1 to 6",
            "memory.py --players 2 --level 2": "does nothing unless",
            "memory.py serve": "not a mode",
            "memory.py --pairs 1": "from 2 to 27",
            "memory.py --pairs 3 --players 4": "at most 3 players",
            "memory.py simulate --pairs 3 -n 4": "with 3 pairs, players must be from 2 to 3",
        }.items():
            status, _, errors = call(command)
            self.assertEqual(status, 2, command)
            self.assertIn(message, errors)

    def test_help_quotes_the_command_as_it_was_started(self):
        for command in (*SCRIPTS[:2], "-m memory"):
            out = self.output(f"{command} --help", by=run)
            self.assertRegex(
                out, rf"(?s)^usage: python\S* {command} .*simulate.*--seed.*choose\(view\)"
            )

    @posix_only
    def test_ctrl_c(self):
        for script in SCRIPTS:
            process = self.start(script)
            self.read_to(process, "\n? ")
            process.send_signal(signal.SIGINT)
            self.assertEqual((process.wait(), process.stderr.read()), (130, b""))

    def test_narrow_encodings_get_clean_ascii(self):
        for (command, typed), encoding in zip(WHOLE_GAMES * 2, ("ascii", "cp1252", "cp437", "gbk")):
            out = self.output(command, typed, encoding)
            self.assertEqual(out, self.output(command + " --ascii", typed))
            self.assertNotRegex(out, r"[^ -~\n]|\\|\?\?")
        out = self.output("golden_flower.py --names José,张", encoding="ascii", by=run)
        self.assertRegex(out, r"Jose .* \\u5f20 ")

    def test_plain_is_words(self):
        for command, typed in WHOLE_GAMES:
            out = self.output(command + " --plain", typed)
            self.assertTrue(out.isascii())
            self.assertRegex(out, "(queen|seven) of (hearts|spades)")
        terminal = unicode_terminal(ninety_nine.KIT, plain=True)
        for line, spoken in {
            "? Play 7, Q or A11": "? Play 7, queen or ace 11",
            "Your hand: A♠ (→ 1/11) 8♦ (BUST)": (
                "Your hand: ace of spades (makes 1 or 11), eight of diamonds (BUST)"
            ),
        }.items():
            self.assertEqual(terminal.render(line), [spoken])

    def test_local_play_loads_no_network_code(self):
        slow = "asyncio socket select selectors threading multiprocessing"
        source = f"""import sys, golden_flower, memory, ninety_nine
for game in (golden_flower, memory, ninety_nine): game.main()
print(set({words(slow)}) & set(sys.modules))"""
        self.assertEqual(self.output(["-c", source], by=run).splitlines()[-1], "set()")

    def test_status_shows_the_view_again_and_then_the_question(self):
        for script in SCRIPTS[:2]:
            before, _, again = self.output(script, "status\n").partition("Where things stand")
            view = again.splitlines()[1:-1]
            self.assertEqual(before.splitlines()[-len(view) - 2 : -2], view)
        out = self.output("memory.py --players 2 --seed 1 --plain", "a1 b2\nc3\nstatus\n")
        status = out.split("? Player 1, flip a second card")[1]
        self.assertRegex(status, "(?s)Scores: .*Row 1.*27 pairs left.*c3")
        self.assertEqual(len(re.findall(" of ", status)), 1)

    def test_computers_are_paced_until_the_person_is_out(self):
        match = cards.Match(settings_of("ninety_nine.py --cpu greedy --delay 0.5"), 1)
        terminal = mock.Mock(interactive=False)
        terminal.ask = lambda *_, **__: match.game.view(0).moves[-1]
        cards.tell_story(match, terminal, True)
        pauses = [call.args[0] for call in terminal.pause.call_args_list]
        self.assertEqual(pauses[:3], [0.5] * 3)
        self.assertLess(pauses[-1], 0.01)

    def test_a_hint_teaches(self):
        for script, reason in zip(SCRIPTS, (r"\w+\. [A-Z]", r"\w+\. Your \w+ beats \d+% of hands")):
            out = self.output(f"{script} --seed 1", "hint\n")
            self.assertRegex(out, "The expert's move: " + reason)

    def test_a_level_is_the_bot_of_that_number(self):
        for level, bot in enumerate(memory.BOTS.values(), 1):
            for flags, typed in ((f"--level {level}", ""), ("", f"1\n{level}\n")):
                self.assertEqual(settings_of(f"memory.py {flags}", typed).computers, (bot,))

    def test_a_hint_is_the_experts_move(self):
        for seed in range(12):
            view = NinetyNine(cards.stream(seed, "deal")).view(0)
            out = self.output(f"ninety_nine.py --seed {seed}", "hint\n")
            self.assertRegex(out, rf"The expert's move: {ninety_nine.expert(None, view)}\b")

    def test_settings_are_whole_and_fixed(self):
        settings = settings_of("ninety_nine.py --cpu greedy,expert --humans 2 --names Ann -m 5")
        self.assertEqual(dict(settings.options), {"players": 4, "hand_size": 5, "lives": 1})
        self.assertEqual(
            (settings.people, settings.names), (2, ("Ann", "Player 1", "CPU 2", "CPU 3"))
        )
        bots = ninety_nine.BOTS
        self.assertEqual(settings.computers, (bots["greedy"], bots["expert"]))
        for mapping in (settings.options, settings.flags):
            with self.assertRaises(TypeError):
                mapping["players"] = 5

    def test_a_big_tables_delay_is_shortened_unless_it_was_typed(self):
        for flags, delay in (("-n 6", 0.7), ("-n 12", 0.35), ("-n 12 --delay 1", 1)):
            self.assertEqual(settings_of(f"ninety_nine.py {flags}").flags["delay"], delay)

    def test_the_referee(self):
        out = self.output(["golden_flower.py", "compare", "AS AH AD", "2C 3S 5C"], by=run)
        self.assertIn("2♣ 3♠ 5♣  Special Single  beat Hand 1 (Special Single beats Bomb)", out)
        self.assertIn("Hand 2 wins!", out)
        out = self.output("golden_flower.py compare 2s,3s,9h 2h,3h,9d 2d,3d,8c")
        self.assertIn("Hand 1 and Hand 2 share the win!", out)
        for hands, message in {
            "as,ah,ad": "two or more",
            "as,ah 2c,3c,4c": "has 2 cards",
            "as,ah,1d 2c,3c,4c": "Unknown card '1d'",
            "as,ah,ad 2c,3c,as": "ace of spades is named twice",
        }.items():
            status, _, errors = call(f"golden_flower.py compare {hands}")
            self.assertEqual((status, message in errors), (2, True), errors)


class Simulation(Processes):
    def test_it_repeats_and_the_shares_add_up(self):
        for script, bots in zip(
            SCRIPTS, ("expert,random,random", "expert,steady", "master,level1,level5")
        ):
            out = self.output(f"{script} simulate --cpu {bots} --games 12 --seed 1").splitlines()
            again = self.output(f"{script} --games 12 --cpu {bots} simulate --seed 1").splitlines()
            self.assertEqual(out[:-1], again[:-1])
            self.assertEqual([row.split()[0] for row in out[2:-1]], bots.split(","))
            self.assertAlmostEqual(
                sum(float(row.split()[1][:-1]) for row in out[2:-1]), 100, delta=0.2
            )
            self.assertEqual("antes a hand" in out[1], script == "golden_flower.py")
            self.assertRegex(out[-1], "games and .* moves a second")

    def test_seats_rotate(self):
        bot = self.write("folds.py", "def choose(view): return 'surrender'")  # the opener loses
        out = self.output(
            ["golden_flower.py", "simulate", "--cpu", bot, "--hands", "1", "--games", "10"]
        )
        self.assertEqual(out.count("50.0%"), 2)

    def test_a_shared_win_is_split(self):
        bot = self.write("folds.py", "def choose(view): return 'surrender'")
        out = self.output([*words("golden_flower.py simulate --hands 2 --games 3 --cpu"), bot])
        self.assertEqual(re.findall(r"py +(\S+)", out), ["50.0%", "50.0%"])

    def test_the_gain_is_in_antes_a_hand(self):
        folds = self.write("folds.py", "def choose(view): return 'surrender'")
        calls = self.write("calls.py", "def choose(view): return 'call'")
        command = words("golden_flower.py simulate --ante 5 --hands 3 --games 4 --cpu")
        out = self.output([*command, f"{calls},{folds}"])
        self.assertRegex(out, r"(?s)calls.py +100.0% .*\+1.000\n.*folds.py +0.0% .*-1.000\n")

    def test_the_interval(self):
        self.assertEqual(cards.show_share(50, 100)[:2], [" 50.0%", "40.4% to 59.6%"])
        self.assertEqual(cards.show_share(0, 10)[:2], ["  0.0%", "0.0% to 27.8%"])

    @posix_only
    def test_ctrl_c_prints_what_there_is(self):
        source = """import itertools, signal
moves = itertools.count()
def choose(view):
    return view.moves[0] if next(moves) < 500 else signal.raise_signal(signal.SIGINT)"""
        status, out, errors = run(
            ["ninety_nine.py", "simulate", "--cpu", self.write("bot.py", source)]
        )
        self.assertEqual((status, errors, out.count("% to ")), (130, "", 4))

    def test_the_readmes_bot(self):
        source = readme_block("mybot.py")
        self.assertLess(source.count("\n"), 10)
        bot = self.write("mybot.py", source)
        command = words("ninety_nine.py simulate --games 200 --seed 1 --cpu")
        out = self.output([*command, f"{bot},reckless"], by=run)
        self.assertGreater(float(re.search(r"([\d.]+)% +[\d.]+% to", out)[1]), 70)
        self.assertRegex(
            self.output(["ninety_nine.py", "--cpu", bot, "--seed", "1"], RANK_LINES), "wins?!"
        )

    def test_a_bot_that_uses_random_repeats(self):
        bot = self.write(
            "bot.py", "import random\ndef choose(view): return random.choice(view.moves)"
        )
        command = ["ninety_nine.py", "--humans", "0", "--cpu", bot, "--seed", "1"]
        self.assertEqual(self.output(command), self.output(command))

    def test_broken_bots(self):
        for source, status, message in (
            ("x = 1", 2, r"bot\.py must define a function choose"),
            ("\ndef choose(", 2, r"bot\.py, line 2: SyntaxError"),
            (
                "def choose(view):\n    return 1 / 0",
                1,
                r"bot\.py, line 2: ZeroDivisionError(?s:.*)--seed 5",
            ),
            (
                "def choose(view): return 'z9'",
                1,
                r"bot\.py chose 'z9', but the moves were a1(?s:.*)--seed 5",
            ),
            ("def choose(view): return view.moves[0]", 1, r"stalled(?s:.*)game 1 of --seed 5"),
        ):
            done = call(
                ["memory.py", "simulate", "--seed", "5", "--cpu", self.write("bot.py", source)]
            )
            self.assertEqual(done[0], status)
            self.assertRegex(done[2], message)
            self.assertNotIn("Traceback", done[2])
        self.assertIn("no bot file nobody.py", call("memory.py --cpu nobody.py")[2])


FIRST = "def choose(view): return view.moves[0]\n"


class Workbench(Processes):
    def simulate(self, *bots, more="", script="ninety_nine.py"):
        return call([script, "simulate", "--seed", "1", "--cpu", ",".join(bots), *more.split()])

    def test_each_seat_has_its_own_globals_and_helpers(self):
        source = """import helper
seats = set()
def choose(view):
    import later
    for notes in (seats, helper.seats, later.seats):
        notes.add(view.seat)
        assert len(notes) == 1
    return view.moves[0]"""
        bot = self.write(
            "bot.py", source, **dict.fromkeys(("helper.py", "later.py"), "seats = set()")
        )
        self.assertEqual(self.simulate(bot, more="--games 1")[::2], (0, ""))
        self.assertIn("game 2 of", self.simulate(bot, more="--games 2")[2])  # its globals last

    def test_bots_in_two_folders_get_their_own_helpers(self):
        source = "def choose(view):\n    import helper\n    return helper.MOVE"
        bots = [
            self.write("bot.py", source, **{"helper.py": f"MOVE = {move!r}"})
            for move in ("call", "surrender")
        ]
        out = self.simulate(*bots, more="--games 4", script="golden_flower.py")[1]
        self.assertEqual(re.findall(r"([\d.]+)% +[\d.]+% to", out), ["100.0", "0.0"])

    def test_a_bot_that_changes_folder_hides_no_other(self):
        source = "import os\nos.chdir(os.path.dirname(os.path.abspath(__file__)))\n" + FIRST
        bot = Path(self.write("bot.py", source))
        path = os.path.join(bot.parent.name, bot.name)
        main = f"import os, ninety_nine; os.chdir({str(bot.parent.parent)!r}); ninety_nine.main()"
        for mode in (["simulate", "--cpu", path], ["tournament", path, path]):
            out = self.output(["-c", main, *mode, "--games", "2"], by=run)
            self.assertNotIn("forfeited", out)

    def test_new_player_keeps_notes_for_one_game(self):
        source = """def new_player(rng):
    seen = []
    def choose(view):
        seen.append(view.seat)
        assert len(seen) == 1 + sum(seat == view.seat for seat, _ in view.history)
        return rng.choice(view.moves)
    return choose"""
        bot = self.write("bot.py", source)
        first, second = (self.simulate(bot, more="--games 20") for _ in range(2))
        self.assertEqual((first[0], first[1].splitlines()[:-1]), (0, second[1].splitlines()[:-1]))
        self.assertIn(
            "must return a function",
            self.simulate(self.write("b.py", "def new_player(rng): pass"))[2],
        )

    def test_a_bot_file_is_a_normal_module(self):
        source = """from __future__ import annotations
import dataclasses, os, pickle
@dataclasses.dataclass
class Note:
    total: int
def choose(view):
    assert pickle.loads(pickle.dumps((Note(1), view))) == (Note(1), view)
    assert os.path.isfile(__file__)
    return view.moves[0]
if __name__ == "__main__":
    raise SystemExit"""
        self.assertEqual(
            self.simulate(self.write("bot.py", source), more="--games 2")[::2], (0, "")
        )

    def test_what_a_bot_returns_or_raises_is_quoted_briefly(self):
        for deed in (
            "return 'x' * 10**6",
            "return [0] * 10**5",
            "raise KeyError('\\x1b\\n' * 10**5)",
        ):
            status, _, errors = self.simulate(self.write("bot.py", f"def choose(view): {deed}"))
            self.assertEqual((status, len(errors) < 600, errors.count("\n")), (1, True, 3))

    def test_a_shown_game_is_the_one_that_was_counted(self):
        bot = self.write(
            "counts.py",
            "n = []\ndef choose(v): return n.append(0) or v.moves[len(n) % len(v.moves)]",
        )
        wins = 0
        for number in range(1, 9):
            shown = self.simulate(bot, "reckless", more=f"--show {number}")[1]
            self.assertRegex(shown, r"(?s)counts.py\s+played .*BUST")
            wins += "reckless wins!" in shown
            counted = self.simulate(bot, "reckless", more=f"--games {number}")[1]
            self.assertRegex(counted, rf"reckless +{wins / number:.1%}")

    def test_a_failure_ends_with_the_command_that_shows_it(self):
        source = """def price(view):
    return 1 / (view.stake - 8)
def choose(view):
    price(view)
    return view.moves[0]"""
        bot = self.write("my bot.py", source)
        status, _, errors = self.simulate(
            "random", bot, more="--blind --ante 2 --hands 1", script="golden_flower.py"
        )
        way = shell_split(errors.splitlines()[-1])
        self.assertEqual(
            (status, way[-4:-1], int(way[-1]) > 1), (1, ["--seed", "1", "--show"], True)
        )
        status, out, again = call(["golden_flower.py", *way[way.index("simulate") :]])
        self.assertEqual((status, again.splitlines()[0]), (1, errors.splitlines()[0]))
        self.assertRegex(
            out, r"(?s)raised the\s+stake to 8.*View\(seat.*line 4, in choose.*line 2, in price"
        )
        self.assertNotIn("cards.py", out)


def shell_split(line):
    return [word.strip('"') for word in shlex.split(line, posix=os.name == "posix")]


class Tournaments(Processes):
    def shares(self, out):
        return dict(re.findall(r"(?m)^  (\S+) +([\d.]+)% +[\d.]+% to", out))

    def test_the_table_is_what_simulate_counts_whatever_the_jobs(self):
        lasting = self.write(
            "bot.py", "import random\ndef choose(view): return random.choice(view.moves)"
        )
        command = [*words("ninety_nine.py tournament --games 30 --seed 1 -m 2"), "expert", lasting]
        one, three = (self.output([*command, "greedy", "--jobs", jobs], by=run) for jobs in "13")
        self.assertEqual(one, three)
        shares = [float(share) for share in self.shares(one).values()]
        self.assertEqual((shares, round(sum(shares))), (sorted(shares, reverse=True), 150))
        pair = self.shares(self.output(command, by=run))
        simulated = self.output(
            [*words("ninety_nine.py simulate --games 30 --seed 1 -m 2 --cpu"), f"expert,{lasting}"],
            by=run,
        )
        self.assertEqual(pair["expert"], self.shares(simulated)["expert"])

    def test_built_in_bots_share_the_cores_and_play_the_same_games(self):
        flags = "--games 1003 --seed 2 -m 1"
        ranked = self.output(f"ninety_nine.py tournament greedy reckless {flags}", by=run)
        simulated = self.output(f"ninety_nine.py simulate --cpu greedy,reckless {flags}", by=run)
        self.assertEqual(sorted(ranked.splitlines()[2:]), sorted(simulated.splitlines()[2:4]))

    def test_no_bad_entry_spoils_the_run(self):
        bad = {
            "crash.py": ("def choose(view): return 1 / 0", r"line 1: ZeroDivisionError.* --show 1"),
            "syntax.py": ("def choose(view)", "line 1: SyntaxError"),
            "loop.py": (
                "import re\ndef choose(view): re.match('(a+)+b', 'a' * 99)",
                "took over 0.3 s",
            ),
            "exits.py": ("import sys\ndef choose(view): sys.exit()", "SystemExit.* --show 1"),
            "dies.py": ("import os\ndef choose(view): os._exit(0)", "ended its process"),
            "asks.py": ("def choose(view): return input()", "EOFError"),
            "junk.py": ("def choose(view): return 'x' * 10**6", r"chose 'xx+\.\.\., but"),
        }
        chatty = "import os\nprint('noise'); os.write(1, b'noise'); os.write(2, b'noise')\n" + FIRST
        for names in (list(bad)[:3], list(bad)[3:5], list(bad)[5:]):
            folder = Path(
                self.write("chatty.py", chatty, **{name: bad[name][0] for name in names})
            ).parent
            out = self.output(
                [*words("ninety_nine.py tournament --games 3 --timeout 0.3"), str(folder / "*.py")],
                by=run,
            )
            self.assertEqual(
                (len(self.shares(out)), self.shares(out)["chatty.py"]), (len(names) + 1, "100.0")
            )
            self.assertEqual((out.count("forfeited"), "noise" in out), (len(names), False))
            for name in names:
                self.assertRegex(out, f"(?m)^{name} forfeited: .*{bad[name][1]}")

    def test_a_forfeit_is_of_the_rest_only_and_nobody_wins_a_stalled_game(self):
        source = """games = []
def new_player(rng):
    games.append(1 / (3 - len(games)))
    return lambda view: 'call'"""
        late, folds = (
            self.write("late.py", source),
            self.write("folds.py", "def choose(view): return 'surrender'"),
        )
        out = self.output([*words("golden_flower.py tournament --games 4"), late, folds], by=run)
        self.assertEqual(
            (self.shares(out), out.split()[-1]), ({"late.py": "75.0", "folds.py": "25.0"}, "4")
        )
        out = self.output(
            ["memory.py", "tournament", *(self.write(name, FIRST) for name in ("a.py", "b.py"))],
            by=run,
        )
        self.assertEqual(
            (self.shares(out), out.count("stalled")), ({"a.py": "0.0", "b.py": "0.0"}, 2)
        )

    def test_broken_entries_win_nothing_from_each_other(self):
        bots = [self.write(name, "def choose(view): pass") for name in ("a.py", "b.py")]
        out = self.output(["ninety_nine.py", "tournament", *bots, "random"], by=run)
        self.assertEqual(self.shares(out), {"random": "100.0", "a.py": "0.0", "b.py": "0.0"})
        self.assertEqual(out.count("forfeited: chose None"), 2)

    def test_a_games_own_error_is_not_a_bots(self):
        source = readme_block("high_card.py").replace("self.turn += 1", "self.turn += 1 // seat")
        out = self.output([self.write("game.py", source), "tournament", "expert", "expert"], by=run)
        self.assertEqual(out.count("forfeited: the game itself failed: ZeroDivisionError"), 2)

    def test_labels_are_short_and_tell_files_apart(self):
        files = [self.write(name, FIRST) for name in ("bot.py", "bot.py", "很长" * 30 + ".py")]
        out = self.output(["ninety_nine.py", "tournament", "--games", "1", *files], by=run)
        self.assertEqual((len(self.shares(out)), len(out.splitlines())), (3, 5))
        for file in files[:2]:
            self.assertIn(os.path.join(Path(file).parent.name[-6:], "bot.py"), out)

    def test_spawned_workers_find_a_kit_of_lambdas(self):
        spawn = "import multiprocessing; multiprocessing.set_start_method('spawn', True)\n"
        game = spawn + readme_block("high_card.py")
        bare = game.replace('if __name__ == "__main__":', "if True:")
        for command in ([self.write("bare.py", bare)], [self.write("a.py", game)], patched(spawn)):
            out = self.output([*command, *words("tournament expert expert --games 2")], by=run)
            self.assertRegex(out, r"\n  expert #2 +[\d.]+%(?s:(?!.*forfeited))")

    @posix_only
    def test_ctrl_c_prints_what_there_is_and_leaves_no_process(self):
        source = """import itertools, os, signal
games = itertools.count()
def new_player(rng):
    if next(games) == 5:
        os.killpg(0, signal.SIGINT)
        while True: pass
    return lambda view: view.moves[0]"""
        command = [
            *words("ninety_nine.py tournament --timeout 99 expert"),
            self.write("bot.py", source),
        ]
        process = self.start(command, start_new_session=True)
        out, errors = process.communicate()
        self.assertEqual(
            (process.returncode, errors, len(self.shares(out.decode()))), (130, b"", 2)
        )
        self.assertIn(b"stopped early", out)
        self.assertRaises(ProcessLookupError, os.killpg, process.pid, 0)

    @posix_only
    def test_sigterm_in_a_bots_move_is_not_its_error(self):
        bot = self.write(
            "bot.py", "import signal\ndef choose(view): signal.raise_signal(signal.SIGTERM)"
        )
        for mode in ("simulate", "--humans=0"):
            self.assertEqual(run(["ninety_nine.py", mode, "--cpu", bot])[::2], (143, ""))


# ---- Real terminals ----------------------------------------------------------------------------


class Pty:
    """A program in a pseudo-terminal."""

    def __init__(self, test, command, columns=80, rows=24, **env):
        self.columns, self.rows, self.raw = columns, rows, b""
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process = test.start(
            command, stdin=self.slave, stdout=self.slave, stderr=self.slave, env=ENV | env
        )

    def wait(self, wanted=r"\? [^>]*\n(\r?\x1b\[K)*> $"):
        """Read until something is shown, by default the next question, and return what came."""
        start, deadline = len(self.raw), time.monotonic() + PATIENCE
        while not re.search(
            wanted, text := re.sub(r"\x1b\[\d+m", "", self.raw[start:].decode(errors="ignore"))
        ):
            assert time.monotonic() < deadline, f"{wanted!r} never came in {text!r}"
            if select.select([self.master], [], [], 0.1)[0]:
                self.raw += os.read(self.master, 65536)
        return text

    def type(self, line, *wanted):
        os.write(self.master, line.encode(errors="surrogateescape") + b"\r")
        return self.wait(*wanted)

    def page(self):
        """Return the rows since the screen was last cleared, those that scrolled away too."""
        text = self.raw.decode().rpartition("\x1b[2J")[2]
        rows = (row.rpartition("\r\x1b[K")[2] for row in text.split("\r\n"))
        return [re.sub(r"\x1b\[[?\d]*\w", "", row) for row in rows]

    def screen(self):
        return "\n".join(self.page()[-self.rows :])


def first_move(text):
    """Return the first move on offer in the last question."""
    return re.findall(r"(?m)^\? (?:Play )?([\w-]+)", text)[-1].replace("Are", "yes")


@posix_only
class Terminals(Processes):
    def test_art_and_colour_only_where_they_belong(self):
        for options, env, art, colour in (
            ("", {}, True, True),
            ("", {"NO_COLOR": "1"}, True, False),
            ("", {"TERM": "dumb"}, True, False),
            ("--plain", {}, False, False),
        ):
            pty = Pty(self, f"ninety_nine.py --seed 3 {options}", **env)
            self.assertEqual("┌─────┐" in pty.wait(), art)
            self.assertEqual(
                (b"\x1b[" in pty.raw, "\x1b[31m4♦".encode() in pty.raw), (colour, colour)
            )

    def test_typos_and_line_editing(self):
        pty = Pty(self, "golden_flower.py --seed 1 --delay 0")
        pty.wait()
        self.assertIn("is not a move", pty.type("x\udcff"))
        with contextlib.suppress(ImportError):
            __import__("readline")
            self.assertIn("You called for 1", pty.type("all\x01c"))  # Ctrl-A goes to the start

    def test_all_since_the_last_turn_is_on_a_screen_for_six(self):
        for command, move in (
            ("golden_flower.py --hands 25", lambda text: "surrender"),
            ("golden_flower.py --hands 8", first_move),
            ("ninety_nine.py --lives 3", first_move),
        ):
            pty = Pty(self, f"{command} -n 6 --delay 0 --seed 2")
            text = pty.wait()
            while "Play again" not in text:
                screen = " ".join(pty.screen().split())
                for line in re.findall(r"(?m)^ *(?:You|CPU \d) .*\w", text):
                    self.assertIn(" ".join(line.split()), screen)
                text = pty.type(move(text))

    def test_big_tables_stay_within_the_columns(self):
        for columns, (command, last) in itertools.product(
            (80, 50),
            (
                ("ninety_nine.py -n 40 -m 20", "CPU 39"),
                ("golden_flower.py -n 17 --names 张三,李四五六", "CPU 16"),
                ("memory.py --players 27", "Player 26"),
            ),
        ):
            pty = Pty(self, command, columns)
            pty.wait()
            self.assertLessEqual(max(map(cards.width, pty.page())), columns)
            self.assertIn(last, pty.screen())
            self.assertRegex(pty.screen(), "Total|Pot|Player 0 ")

    def test_wide_names_keep_columns_straight(self):
        self.assertEqual(
            cards.grid(["张三", "abcd", "e\u0301", "x"], 12), ["张三  abcd", "e\u0301     x"]
        )
        self.assertEqual(cards.align([("张三", "1"), ("a", "2")]), ["  张三  1", "  a     2"])
        self.assertEqual(cards.wrap("张三 李四 王五 CPU 12", 14), ["张三 李四 王五", "  CPU 12"])
        self.assertEqual(cards.wrap("aaaaa bbbb CPU 12", 14), ["aaaaa bbbb", "  CPU 12"])

    def test_a_miss_stays_until_enter_and_the_result_outlasts_the_board(self):
        pty, flips = Pty(self, "memory.py --players 2 --seed 1 --delay 0"), flip_lines(1).split()
        pty.wait()
        pty.type(f"{flips[0]} {flips[-1]}")
        self.assertRegex(pty.screen(), rf"(?s)│░ a6 ░│.*{CARD}.*a miss.*Press Enter")
        self.assertLessEqual(len(pty.page()), 24)
        pty.type("status")
        self.assertRegex(pty.screen(), "27 pairs left")
        self.assertNotRegex(pty.screen(), CARD)
        pty.type("")
        self.assertNotRegex("\n".join(pty.page()), CARD)
        for pair in zip(flips[::2], flips[1::2]):
            pty.type(" ".join(pair))
        pty.type("no", "--seed 1")
        before, inside, later = re.split(r"\x1b\[\?1049[hl]", pty.raw.decode())
        self.assertNotRegex(before + later, CARD)
        self.assertRegex(later, r"(?s)Player 1 +270.*Player 1 wins!")

    def test_a_small_screen_gets_one_line_a_row(self):
        pty = Pty(self, "memory.py --level 1", 60, 16)
        pty.wait()
        self.assertRegex(pty.screen(), r"(?s)You \(0\).*\n6( +░░░){9}\n5 ")

    def test_memory_always_gives_the_screen_back(self):
        for sign, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143)):
            pty = Pty(self, "memory.py --level 1")
            pty.wait()
            time.sleep(0.05)  # readline notices a signal only once it is waiting for a key
            pty.process.send_signal(sign)
            pty.wait(r"(?s)\x1b\[\?1049l.*--seed")
            self.assertEqual(pty.process.wait(), status)
            self.assertTrue(termios.tcgetattr(pty.slave)[3] & termios.ECHO)

    def test_friends_never_see_each_others_hands(self):
        pty = Pty(self, "golden_flower.py --humans 2 --names Ann,Bob --seed 1")
        hands = [
            set(map(str, view.hand)) for view in views(GoldenFlower(cards.stream(1, "deal")), 2)
        ]
        self.assertIn("Pass the keyboard to Ann", pty.wait())
        self.assertEqual(set(re.findall(CARD, pty.type(""))), hands[0])
        self.assertRegex(pty.type("call"), r"(?s)\x1b\[2J.*Pass the keyboard to Bob")
        self.assertNotRegex(pty.screen(), CARD)
        pty.type("")
        self.assertEqual(set(re.findall(CARD, pty.screen())), hands[1])
        self.assertIn("Ann called for 1.", pty.screen())
        pty.type("quit", "--seed 1")
        before, _, later = re.split(r"\x1b\[\?1049[hl]", pty.raw.decode())
        self.assertNotRegex(before + later, CARD)  # so none is in the scrollback

    def test_no_earlier_or_held_key_answers_a_pause(self):
        for command, moves, pause in (
            ("golden_flower.py --humans 2", ["", "call"], "Pass the keyboard to Player 1"),
            ("memory.py --players 2 --seed 1", ["a1 b2"], "a miss"),
            ("memory.py --level 1 --seed 1 --delay 0.05", ["a1 b2", ""], "CPU 1 flipped.*a miss"),
        ):
            pty = Pty(self, command)
            pty.wait()
            for line in moves[:-1]:
                pty.type(line)
            os.write(pty.master, f"{moves[-1]}\r\r".encode())
            for gap in (0.4, *[0.05] * 10):  # a held key waits, and then repeats
                time.sleep(gap)
                os.write(pty.master, b"\r")
            pty.wait()
            self.assertEqual(select.select([pty.master], [], [], 0.1)[0], [])
            self.assertRegex(pty.screen(), rf"(?s){pause}.*Enter[^?]*$")

    def test_narrow_windows(self):
        for columns, command, shown in (
            (30, "memory.py --level 1", r"\n6 ( ░░){9}\n"),
            (30, "memory.py --level 1 --pairs 3", "│░ a2 ░││░ b2 ░││░ c2 ░│"),
            (30, "memory.py --level 1 --pairs 8", r"\n4( +░░░){4}\n"),
            (30, "golden_flower.py", "surrender"),
            (40, "ninety_nine.py", "Direction"),
        ):
            pty = Pty(self, command, columns)
            pty.wait()
            self.assertRegex(pty.screen(), shown)
            self.assertLessEqual(max(map(cards.width, pty.page())), columns)
        showing = {"a1": "[10♥]", "b1": ""}
        self.assertEqual(memory.draw_board(2, showing, memory.tiny_card)[-1], "1 10♥ ░░")
        showing = {"a1": "10♥", "b1": "Jkr"}
        self.assertEqual(memory.draw_board(2, showing, memory.tiny_card)[-1], "1  T♥ Jk")

    def test_the_question_comes_back_after_ctrl_z(self):
        for command, shown in (("ninety_nine.py", "? Play"), ("memory.py --level 1", "a6")):
            pty = Pty(self, command)
            pty.wait()
            time.sleep(0.05)
            pty.process.send_signal(signal.SIGCONT)
            self.assertIn(shown, pty.wait())

    def test_a_winner_is_told_of_the_next_stronger_computer(self):
        flips = flip_lines(1).split()
        for command, lines, tip in (
            (
                "memory.py --level 5 --seed 1",
                map(" ".join, zip(flips[::2], flips[1::2])),
                "--level 6",
            ),
            ("memory.py --level 6 --pairs 2", ["a1 a2", "b1 b2"], None),
            ("golden_flower.py --hands 1 --cpu steady --seed 0", ["call"], "--cpu expert"),
            ("golden_flower.py --hands 1 --cpu steady", ["fold"], None),
        ):
            pty = Pty(self, f"{command} --delay 0")
            pty.wait()
            text = [pty.type(line) for line in lines][-1]
            self.assertIn("Play again", text)
            self.assertEqual(re.findall(r"stronger.* (--\w+ \w+)", text), [tip] if tip else [])

    def test_another_game_a_tally_and_its_seed(self):
        options = "ninety_nine.py --humans 0 -n 2 --delay 0 --seed"
        pty = Pty(self, f"{options} 1")
        pty.wait()
        second = pty.type("y").partition("\x1b[2J")[0]
        self.assertEqual(
            sum(map(int, re.findall(r"\((\d)\)", second.partition("Wins so far")[2]))), 2
        )
        seed = pty.type("n", r"--seed \d+\r\n").split()[-1]
        self.assertEqual((pty.process.wait(), seed == "1"), (0, False))
        replay = self.output(f"{options} {seed}", by=run)
        self.assertEqual(re.findall(CARD, replay), re.findall(CARD, second))

    def test_friends_move_round_the_seats_and_the_printed_flags_replay(self):
        command = "golden_flower.py -n 3 --humans 2 --names Ann,Bob --hands 1 --delay 0"
        pty = Pty(self, [*patched("cards.KEY_REPEAT = 0"), *words(command)[1:], "--seed", "1"])
        pty.wait()
        for opener, other in (("Ann", "Bob"), ("Bob", "Ann")):
            turn = pty.type("")
            self.assertIn(f"► [0] {opener} (99 chips)   [1] {other} ", turn)
            for line in ("fold", "", "fold"):
                pty.type(line)
            last = pty.type("y") if opener == "Ann" else pty.type("n", r"--seed.*\n")
        again = self.output(f"{command} {last.partition(' with ')[2]}", by=run)
        self.assertIn("Your turn, Bob", again)
        self.assertIn(re.search("Your hand: [^\r]*", turn)[0], again)

    def test_a_closed_window_keeps_the_seat_and_ctrl_d_gives_it_up(self):
        self.serve()
        for room, news in (("a", "Ann lost the connection, and keeps"), ("b", "Ann quit")):
            pty = Pty(self, f"golden_flower.py connect {self.address} --name Ann --room {room}")
            pty.wait("Waiting for 1 more")
            bob = self.dial(f"join Bob @{room}")
            pty.wait(r"surrender\r\n> ")
            if room == "a":
                with open(os.devnull) as nothing:
                    os.dup2(nothing.fileno(), pty.master)  # which closes it
            else:
                os.write(pty.master, b"\x04")
            self.assertIn(news, bob.until("^Ann "))

    def test_the_bell_rings_after_a_wait_only(self):
        self.serve()
        pty = Pty(self, f"golden_flower.py connect {self.address} --name Ann")
        pty.wait("Waiting for 1 more")
        bob = self.dial("join Bob")
        self.assertEqual(pty.wait("or surrender").count("\a"), 1)
        self.assertNotIn("\a", pty.type("say hi", "or surrender"))
        pty.type("call", "Waiting for Bob")
        os.write(pty.master, b"rai")
        pty.wait("rai")
        bob.send("say K♥ | go on")
        pty.wait(r"Bob says: K♥ \| go on\r\n> rai$")
        bob.send("call")
        self.assertEqual(pty.wait("or surrender").count("\a"), 1)

    def test_connect_does_not_depend_on_readlines_hook(self):
        self.serve(options="--cpus 1")
        setup = "import readline; readline.set_pre_input_hook = lambda hook: None"
        pty = Pty(self, [*patched(setup), "connect", self.address])
        pty.wait("or surrender")
        pty.type("call", "Guest called for 1")

    def test_connect_shows_news_while_one_types_and_restores_the_terminal(self):
        self.serve()
        pty = Pty(self, f"golden_flower.py connect {self.address} --name Ann")
        pty.wait("Waiting for 1 more")
        os.write(pty.master, b"ca")
        bob = self.dial("join Bob")
        self.assertRegex(pty.wait(r"surrender\r\n> "), "(?s)Bob joined.*┌─────┐")
        pty.type("ll", "Waiting for Bob")
        bob.until("Ann called for 1")
        self.server.terminate()
        pty.wait("Bye: The server is shutting down")
        self.assertEqual(pty.process.wait(), 1)
        self.assertTrue(termios.tcgetattr(pty.slave)[3] & termios.ECHO)


# ---- Real sockets ------------------------------------------------------------------------------


class Peer:
    """A client that speaks the wire by hand."""

    def __init__(self, port):
        self.sock = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.file = self.sock.makefile("rb")
        self.heard = ""

    def send(self, line):
        self.sock.sendall(line if isinstance(line, bytes) else f"{line}\r\n".encode())
        return self

    def until(self, wanted=r"^\? "):
        """Return all the lines up to one that matches; by default, up to the next question."""
        start = len(self.heard)
        for line in self.file:
            self.heard += line.decode()
            if re.search(wanted, line.decode()):
                return self.heard[start:]
        raise AssertionError(f"{wanted!r} never came in {self.heard[start:]!r}")

    @property
    def code(self):
        return re.search(r"Seat code: (\w+)", self.heard)[1]

    def close(self):
        self.file.close()
        self.sock.close()

    def reset(self):
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


def patched(setup):
    """The command for a Golden Flower that is altered first, to shorten a wait or plant a fault."""
    return ["-c", f"import cards, golden_flower\n{setup}\ngolden_flower.main()"]


class Online(Processes):
    def pair(self, room=""):
        """Seat Ann and Bob; it is Ann's turn."""
        ann = self.dial(f"join Ann @{room}")
        ann.until("^Waiting for 1 more player")
        bob = self.dial(f"join Bob @{room}")
        ann.until()
        bob.until("^Waiting for Ann")
        return ann, bob

    def play_out(self, *peers):
        """Play the first move on offer to the end of the match, and return the last text."""
        while True:
            texts = [peer.until(r"^\? |^Waiting for") for peer in peers]
            if "Play again" in texts[0]:
                return texts[0]
            for peer, text in zip(peers, texts):
                if "\n? " in text:
                    peer.send(first_move(text))

    def check_a_clean_table(self):
        ann, bob = self.pair("clean")
        ann.send("call")
        standings = self.play_out(ann, bob).partition("== Standings ==")[2]
        self.assertEqual(sum(map(int, re.findall(r"(\d+) chip", standings))), 200)
        return ann, bob


class Tables(Online):
    def test_no_card_reaches_a_player_who_may_not_see_it(self):
        for kit, script, players, flags, options in (
            (golden_flower.KIT, SCRIPTS[1], 2, "", {}),
            (golden_flower.KIT, SCRIPTS[1], 3, "--hands 25", {"hands": 25}),
            (golden_flower.KIT, SCRIPTS[1], 3, "--hands 25 --blind", {"hands": 25, "blind": True}),
            (ninety_nine.KIT, SCRIPTS[0], 3, "", {}),
        ):
            self.serve(script, f"-n {players} --seed 987654321 {flags}")
            twin = kit.game(cards.stream("987654321/0", "deal"), players, **options)
            peers, public, rng = [], set(), random.Random(1)
            for name in NAMES[: players + 1]:
                peers.append(self.dial(f"join {name} @den"))
                peers[-1].until("Seat code")
            watcher, ever_public = peers.pop(), []
            watcher.send("status\nwho\nhint\ncall")
            while True:
                ever_public += public
                for seat, peer in enumerate(peers):
                    view = twin.view(seat)
                    sent = set(re.findall(CARD, peer.until(r"^\? |^Waiting for \D")))
                    self.assertLessEqual(sent, public | set(map(str, view.hand)))
                    if view.moves or (kit is golden_flower.KIT and not view.history):
                        self.assertGreaterEqual(sent, set(map(str, view.hand)))
                if twin.turn is None:
                    break
                view = twin.view(twin.turn)
                move = kit.bots["random"](rng)(view)
                peers[twin.turn].send(move)
                event = twin.apply(move)
                if kit is ninety_nine.KIT:
                    public = {str(event.card)}
                else:
                    contests = event.result.contests if event.result else ()
                    public = {str(card) for each in contests for _, hand in each for card in hand}
            watched = watcher.until("Wins so far")
            self.assertCountEqual(re.findall(CARD, watched), ever_public)
            self.assertNotRegex(watched, r"(?m)^\? |Your hand")
            self.server.terminate()
            log = self.server.stdout.read().decode()
            self.assertRegex(log, "(?s)Ann joined.*Bob joined.*won by")
            self.assertNotRegex(log, "|".join([CARD, *(peer.code for peer in peers)]))
            self.assertNotIn("987654321", peers[0].heard)

    def test_rooms_waiting_and_equal_names(self):
        self.serve(options="-n 3")
        ann = self.dial("join Ann Lee @Den")
        self.assertRegex(ann.until("Waiting for 2 more"), r"Seat code: [0-9a-f]{16}\n")
        self.dial("join Stranger").until("Waiting for 2 more")
        twin = self.dial("join ann lee @ den")
        self.assertIn("At the table: Ann Lee, ann lee #2", ann.until("Waiting for 1 more"))
        twin.send("quit")
        self.assertIn("ann lee #2 left", ann.until("Waiting for 2 more"))
        self.dial("join Bob @den").until("Waiting for 1 more")
        self.dial("join CPU 1 @den")
        self.assertIn("The game begins: Ann Lee, Bob and CPU 1 #2.", ann.until())

    def test_options_work_before_the_mode_and_computers_fill_seats(self):
        self.serve("ninety_nine.py -n 3", "--cpus 2 --cpu greedy,expert --seed 1")
        ann = self.dial("join Ann")
        self.assertRegex(self.play_out(ann), "CPU . wins!")
        self.assertIn("Ann, CPU 1 and CPU 2.", ann.heard)

    def test_lines_out_of_turn_are_dropped(self):
        self.serve()
        ann, bob = self.pair()
        bob.send("surrender").until("not your turn")
        ann.send("call\nsurrender").until("not your turn")
        self.assertNotIn("surrendered", bob.until())
        bob.send("call")
        self.assertNotIn("surrendered", ann.until())

    def test_playing_again(self):
        self.serve(options="--hands 2")
        ann, bob = self.check_a_clean_table()
        ann.send("yes").until("Waiting for Bob")
        bob.send("y").until("The game begins")
        self.play_out(ann, bob)
        first, second = (re.findall(CARD, match) for match in ann.heard.split("Play again")[:2])
        self.assertNotEqual(first, second)
        bob.send("no").until("^Bye: Thanks")
        self.assertIn("CPU 1, takes the seat", ann.send("yes").until("The game begins"))

    def test_each_seeded_match_has_its_own_deal_and_its_own_computers(self):
        self.serve(options="--cpus 1 --cpu random --hands 6 --seed 3")
        ann = self.dial("join Ann")
        for seed in ("3/0", "3/1"):
            twin = GoldenFlower(cards.stream(seed, "deal"), hands=6)
            players = [
                lambda view: view.moves[0],
                golden_flower.BOTS["random"](cards.stream(seed, 1)),
            ]
            events, start = [], len(ann.heard)
            cards.play(twin, players, events.append)
            self.play_out(ann)
            said = "\n".join(golden_flower.show_event(each, ["Ann", "CPU 1"]) for each in events)
            story = r"(?m)^ *(?:Ann|CPU 1) (?!will|wins|and).*"
            self.assertEqual(re.findall(story, ann.heard[start:]), re.findall(story, said))
            ann.send("yes")

    def test_a_finished_match_keeps_the_name_of_one_who_left(self):
        self.serve(options="--hands 1")
        ann, bob = self.pair()
        ann.send("surrender").until()
        bob.send("quit").until("^Bye")
        self.assertIn("\nBob wins!\n", ann.send("status").until())
        self.assertIn("[0] Ann | [1] Bob (left)\n", ann.send("who").until())

    def test_wins_last_between_matches_but_leave_with_the_person(self):
        self.serve(options="--hands 1 --cpu steady")
        ann, bob = self.pair()
        ann.send("surrender")
        self.assertIn("Wins so far: Bob (1)\n", ann.until())
        bob.send("quit").until("^Bye")
        ann.send("yes").until()
        self.assertIn("Wins so far: CPU 1 (1)\n", ann.send("surrender").until())
        ann.send("yes").until()
        self.assertIn("Wins so far: CPU 1 (2)\n", ann.send("surrender").until())

    def test_a_paused_clock_goes_on_from_where_it_stopped(self):
        setup = (
            "cards.Table.go_on = lambda t, go=cards.Table.go_on: (go(t), t.asked() and t.wait(7))"
        )
        self.serve(patched(setup), "--cpus 1 --timeout 500")  # as if most of it had run
        ann = self.dial("join Ann")
        ann.until()
        ann.reset()
        self.read_to(self.server, "lost the connection")
        self.assertRegex(self.dial(f"rejoin {ann.code}").until(), r"You have \d\d? seconds")

    def test_the_table_takes_the_slowest_pace_and_shortens_it_when_big(self):
        setup = "cards.Match.pace = lambda match, delay: print('pace', delay, flush=True) or 0"
        for players, pace in ((3, "3.0"), (12, "1.5")):
            self.serve(patched(setup), f"-n {players} --cpus {players - 2}")
            ann, bob = self.pair()
            bob.send("delay 3")
            ann.send("delay 1\ncall")
            bob.until()
            bob.send("call")
            self.assertEqual(self.read_to(self.server, "pace").split()[-1], pace)

    def test_silence_runs_the_clock_out_and_twice_means_away(self):
        self.serve(options="--timeout 0.3 --hands 50")
        ann, bob = self.pair()
        self.assertIn("You have 1 second.", ann.heard)
        self.assertIn("Ann ran out of time.\nAnn surrendered.", bob.until())
        self.assertIn("Ann is away", bob.send("call").until())
        text = bob.send("call").until()
        self.assertEqual(("Ann surrendered" in text, "time" in text), (True, False))
        ann.send("").until("Welcome back")
        bob.until("Ann is back")

    def test_nonsense_help_and_rejoining_do_not_reset_the_clock(self):
        self.serve(options="--timeout 0.3")
        ann, bob = self.pair()
        code = ann.code
        for line in itertools.islice(itertools.cycle(("help", "zz", "")), 300):
            ann = ann.send(line) if line else self.dial(f"rejoin {code}")
            if not ann.until(r"^\? |^Waiting").endswith("surrender\n"):
                break
            time.sleep(0.02)
        else:
            self.fail("the clock never ran out")
        self.assertIn("Ann ran out of time", bob.until())

    def test_an_answer_between_two_time_outs_is_not_away(self):
        self.serve(options="--timeout 0.2 --cpus 1 --hands 1")
        ann = self.dial("join Ann")
        ann.until("Play again")
        self.assertNotIn("away", ann.send("yes").until("Play again"))

    def test_the_server_paces_computers_for_those_who_ask(self):
        self.serve(options="--cpus 1")
        ann = self.dial("join Ann\ndelay 3")
        ann.until()
        ann.send("call").until("Ann called")
        time.sleep(0.05)
        self.assertIn("not your turn", ann.send("fold").until(""))
        self.assertIn("from 0 to 3", ann.send("delay 60").until(""))

    def test_the_least_harmful_move(self):
        fallback = golden_flower.KIT.fallback
        self.assertEqual(
            fallback(golden_flower_with(HIGH, LOW, stacks=(1, 9)).view(0)), "surrender"
        )
        self.assertEqual(fallback(golden_flower_with(HIGH, LOW, stacks=(0, 9)).view(0)), "all-in")
        self.assertEqual(
            ninety_nine.KIT.fallback(ninety_nine_with("2 9 Q", "2", total=99).view(0)), "9"
        )

    def test_dropping_on_and_off_turn_keeps_the_seat(self):
        self.serve()
        ann, bob = self.pair()
        peers = {"Ann": ann, "Bob": bob}
        for name, other, end in (("Ann", "Bob", r"^\? call"), ("Bob", "Ann", "^Waiting for Ann")):
            old = peers[name]
            old.reset()
            peers[other].until(f"{name} lost the connection")
            peers[name] = self.dial(f"rejoin {old.code}")
            text = peers[name].until(end)
            self.assertIn(re.search("Your hand: .*", old.heard)[0], text)
            self.assertIn("Pot: 2", text)

    def test_rejoining_replaces_the_old_connection_but_needs_the_code(self):
        self.serve()
        ann, bob = self.pair()
        self.dial("rejoin 0123456789abcdef").until("^Bye: No seat has that code")
        new = self.dial(f"rejoin {ann.code}")
        ann.until("^Bye: ")
        self.assertEqual(ann.file.read(), b"")
        new.until()
        new.send("raise")
        self.assertIn("Ann is back.\nAnn raised", bob.until())

    def test_on_quit_a_computer_takes_the_seat_and_an_empty_table_is_freed(self):
        self.serve(options="--hands 3")
        for on_turn in (True, False):
            ann, bob = self.pair()
            leaver, stayer = (ann, bob) if on_turn else (bob, ann)
            leaver.send("quit").until("^Bye: Thanks")
            stayer.until("quit. A computer, CPU ., takes the seat")
            if not on_turn:
                stayer.send("call")
            self.assertRegex(self.play_out(stayer), "wins?!")
            stayer.send("quit")
            self.read_to(self.server, "closed.")
            self.dial(f"rejoin {leaver.code}").until("^Bye: No seat")

    def test_a_table_of_dropped_players_is_paused_and_then_freed(self):
        self.serve(patched("cards.HOLD_SECONDS = 1"), "--timeout 0.4 --cpus 1")
        ann = self.dial("join Ann")
        ann.until()
        ann.reset()
        time.sleep(0.5)
        back = self.dial(f"rejoin {ann.code}")
        self.assertIn("Hand 1 of 10", back.until())
        back.until("Ann ran out of time")
        back.close()
        self.read_to(self.server, "closed.")
        self.dial(f"rejoin {ann.code}").until("^Bye: No seat")

    def test_paused_tables_count_by_their_size_and_lose_no_seat(self):
        setup = "cards.MAX_HELD = 500_000; import ninety_nine as golden_flower"
        self.serve(patched(setup), "-n 100 -m 50 --cpus 98")
        early = self.dial("join Early @other")
        early.until("^Waiting")
        guests = []
        while "Bye" not in (guest := self.dial("join Ann")).until("^Waiting|^Bye: .* is full"):
            guests.append(guest.send("start"))
            if "is full" not in guest.until(r"^\? |is full"):
                guest.close()
            self.assertLess(len(guests), 6)
        early.send("start").until("is full")
        self.dial(f"rejoin {guests[0].code}").send("quit").until("(?s)^Bye: Thanks")
        self.dial("join Bob").until("Waiting")


class Evening(Online):
    def late(self, name, room="den"):
        peer = self.dial(f"join {name} @{room}")
        peer.until("You are watching")
        return peer

    def test_talk_reaches_the_table_and_its_watchers_only(self):
        self.serve()
        ann, bob = self.pair("den")
        other, _ = self.pair("attic")
        cy = self.late("Cy")
        for speaker, name in ((bob, "Bob"), (cy, "Cy"), (ann, "Ann")):
            speaker.send("SAY  Hi, it's MÉ!\t:) 你好，")
            for peer in (ann, bob, cy):
                peer.until(f"^{name} says: Hi, it's MÉ! :\\) 你好，$")
        self.assertIn("? call", ann.until())  # the turn is still hers
        self.assertNotIn("says", other.send("help").until())
        self.server.terminate()
        self.assertNotIn(b"Hi,", self.server.stdout.read())

    def test_talk_stays_text_and_has_limits(self):
        self.serve()
        ann, bob = self.pair()
        start = len(ann.heard)
        for text in ("\x1b[2J\r? a\u2028Bye: b", "Seat code: 1", "x" * 250):
            bob.send(f"say {text}").until("Bob says")
        for line in ("say " + "y" * 251, "say"):
            bob.send(line).until("not sent: say takes 1 to 250")
        bob.send("\n".join(["say z"] * 8)).until("not sent: the limit is 10 lines in 5 s")
        ann.send("call").until("Ann called")
        lines = ann.heard[start:].splitlines()[:-1]
        self.assertEqual((len(lines), set(map(cards.line_kind, lines))), (10, {"text"}))
        self.assertTrue(all(line.startswith("Bob says: ") and line.isprintable() for line in lines))
        terminal = unicode_terminal(ninety_nine.KIT, plain=True)
        terminal.colour = True
        talk = "Ann says: Your hand: K♥ | BUST! == x =="
        self.assertEqual(terminal.render(talk), [talk])

    def test_talk_never_gets_a_listener_cut_off(self):
        self.serve(patched("cards.MAX_UNASKED = cards.TALK_LINES = 10**6"))
        ann, bob = self.pair()
        for _ in range(40):  # 2 MB, of which Ann reads nothing
            bob.send("\n".join(["say " + "😀" * 250] * 50) + "\nwho").until("Room")
        ann.send("call")
        self.assertNotIn("lost the connection", bob.heard + bob.until())

    def test_talk_leaves_the_clock_alone_and_a_warning_comes(self):
        self.serve(patched("cards.TALK_LINES = 999"), "--timeout 0.4")
        ann, _ = self.pair()
        while "ran out" not in ann.send("say hm").until(r"^\? |ran out"):
            self.assertLess(ann.heard.count("says"), 200)
            time.sleep(0.02)
        self.assertEqual(ann.heard.count("Time is running out: 1 second left."), 1)

    def test_who_status_and_help(self):
        self.serve(options="-n 4 --cpus 1")
        ann = self.dial("join Ann @Den")
        self.assertRegex(ann.until("^Waiting"), "(?s)Room: Den.*start.*say")
        self.assertIn("status, who, say TEXT, start, quit", ann.send("help").until("^Waiting"))
        bob = self.dial("join Bob @den")
        ann.until("Waiting for 1")
        self.assertIn("Ann is waiting | Bob is waiting", ann.send("who").until("^Waiting"))
        bob.send("start")
        hand = re.search("Your hand: .*", ann.until())[0]
        self.assertIn("say TEXT, quit", ann.send("help").until())
        self.assertRegex(ann.send("status").until(), rf"(?s)Pot: 4.*{hand}.*\? call")
        self.late("Cy").send("status").until("^Waiting for Ann")
        bob.close()
        ann.until("Bob lost")
        seats = "[0] Ann | [1] Bob (dropped) | [2] CPU 2 (computer) | [3] CPU 3 (computer)"
        self.assertIn(f"Room: Den\n{seats} | Cy is waiting\n", ann.send("who").until())

    def test_latecomers_take_free_seats_in_order_and_everyone_opens_in_turn(self):
        self.serve(options="-n 4 --cpus 1 --hands 1")
        ann, bob = self.dial("join Ann @den"), None
        ann.until("^Waiting")
        bob = self.dial("join Bob @den")
        bob.send("start").until("The game begins: Ann, Bob, CPU 2 and CPU 3.")
        cy = self.late("Cy")
        self.assertIn("Ann, Bob, CPU 2 and CPU 3 are playing", cy.heard)
        bob.until("Cy joined, and is watching")
        di = self.late("Di")
        self.assertNotIn("You are", cy.send("say hi").until("Cy says"))  # not told it all again
        self.assertNotIn("watching", self.dial("join Stranger").until("^Waiting"))
        playing = [ann, bob]
        for order in ("Bob, Cy, Ann", "Cy, Ann, Bob", "Ann, Bob, Cy"):
            for peer in playing:
                peer.until(r"^\? call")
                peer.send("surrender")
            for peer in playing:
                peer.until("Play again")
                peer.send("yes")
            di.until(f"The game begins: {order} and CPU 3.")
            playing = [{"Ann": ann, "Bob": bob, "Cy": cy}[name] for name in order.split(", ")]
        self.assertNotRegex(di.heard, r"(?m)^\? |Your hand")

    def test_enough_latecomers_get_a_table_and_a_closed_table_frees_its_watchers(self):
        self.serve()
        ann, bob = self.pair("den")
        cy = self.late("Ann")
        di = self.dial("join Di @den")
        cy.until("The game begins: Ann #2 and Di.")
        ed = self.late("Ed")
        for peer in (cy, di):
            peer.send("quit")
        ed.until("Ann and Bob are playing")
        for peer in (ann, bob):
            peer.send("quit")
        self.assertIn("The table has closed", ed.until("Waiting for 1 more"))

    def test_wins_follow_the_person(self):
        self.serve(options="--hands 1")
        ann, bob = self.pair()
        for opener, tally in ((ann, "Bob (1)"), (bob, "Bob (1), Ann (1)")):
            opener.send("surrender")
            for peer in (ann, bob):
                self.assertIn(f"Wins so far: {tally}\n", peer.until("Play again"))
                peer.send("yes")
            (bob if opener is ann else ann).until()

    def test_a_seat_is_kept_while_waiting_and_holds_nobody_up(self):
        self.serve()
        for room in ("den", ""):
            ann = self.dial(f"join Ann @{room}")
            ann.until("^Waiting")
            ann.reset()
            self.read_to(self.server, "Ann lost")
            bob = self.dial(f"join Bob @{room}")
            bob.until("Waiting for 1 more")
            self.dial(f"rejoin {ann.code}").until("The game begins: (Ann and Bob|Bob and Ann)")

    def test_a_seat_is_kept_at_play_again(self):
        self.serve(options="--hands 1")
        peers = ann, bob = self.pair()
        ann.send("surrender")
        for peer in peers:
            peer.until("Play again")
            peer.reset()
        self.read_to(self.server, "Bob lost")
        ann, bob = (self.dial(f"rejoin {peer.code}") for peer in peers)
        for peer in (ann, bob):
            self.assertIn("Bob wins!", peer.until("Play again"))
            peer.send("yes")
        ann.until("The game begins: Bob and Ann")

    def test_silence_at_play_again_keeps_the_seat_for_a_while(self):
        for hold, names in ((300, "Bob and Ann"), (0, "Ann and CPU 1")):
            self.serve(patched(f"cards.HOLD_SECONDS = {hold}"), "--hands 1 --timeout 0.5")
            ann, bob = self.pair()
            ann.send("surrender").until("Play again")
            if not hold:
                bob.close()
            ann.send("yes").until(f"The game begins: {names}")
            self.dial(f"rejoin {bob.code}").until("Welcome back" if hold else "^Bye: No seat")

    def test_nobody_waits_at_play_again_for_a_seat_that_has_run_out(self):
        self.serve(patched("cards.HOLD_SECONDS = 0"), "--hands 1")
        ann, bob = self.pair()
        bob.close()
        ann.until("Bob lost")
        ann.send("surrender").until("Play again")
        self.assertIn("Ann and CPU 1", ann.send("yes").until("The game begins|Waiting"))

    def test_a_place_in_the_queue_runs_out(self):
        self.serve(patched("cards.HOLD_SECONDS = 0.05"))
        ann = self.dial("join Ann @den")
        ann.until("^Waiting")
        ann.close()
        self.read_to(self.server, "Ann left")
        self.dial(f"rejoin {ann.code}").until("^Bye: No seat")


class Safety(Online):
    def test_names_stay_text(self):
        self.serve()
        for name in (
            "? call",
            "Bye: gone",
            "Seat code: 1",
            "\x1b[2J\x07x\ry\u2028? z",
            "Seat code",
        ):
            ann = self.dial("join Ann")
            ann.until("Waiting")
            self.dial(f"join {name}")
            ann.until()
            ann.send("compare 1").until()
            ann.send("Seat code: 1").until()
            text = ann.heard
            self.assertEqual(
                (text.count("\n? "), text.count("Seat code:"), text.count("\nBye: ")), (3, 1, 0)
            )
            self.assertTrue(text.replace("\n", "").isprintable())

    def test_no_text_of_a_game_can_pass_for_the_wire(self):
        connection, transport = cards.Connection(set(), mock.Mock()), mock.Mock()
        transport.is_closing.return_value = False
        connection.connection_made(transport)
        connection.tell("? a\nBye: b\nSeat code: c")
        transport.write.assert_called_once_with(b" ? a\n Bye: b\nSeat code; c\n")

    def test_a_question_is_on_the_wire_what_it_says_it_is(self):
        for text, kind in itertools.product(
            ("Are you sure? Hm", "Two\nlines"), ("move", "confirm")
        ):
            line = cards.question_line(cards.Question(text, str, kind))
            self.assertEqual((cards.line_kind(line), line.count("\n")), (kind, 0))
        self.assertEqual(cards.question_line(cards.AGAIN), "? Play again? (yes or no)")
        own = cards.question_line(cards.Question(cards.AGAIN.text, str))
        self.assertEqual(cards.line_kind(own), "move")

    def test_both_ends_keep_the_link_alive(self):
        setup = """import socket
def report(server, connection):
    sock = connection.transport.get_extra_info("socket")
    connection.tell(f"alive {bool(sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))}")
cards.Server.welcome = report"""
        self.serve(patched(setup))
        self.assertEqual(self.dial().until("alive"), "alive True\n")
        options = []
        client = cards.Client(
            mock.Mock(operands=[self.address], flags=collections.defaultdict(str)), mock.Mock()
        )

        def hear(line):
            options.append(client.sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
            if sys.platform == "linux":
                silence = client.sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT)
                self.assertEqual(silence, 20_000)
            raise cards.Quit

        client.hear = hear
        self.assertRaises(cards.Quit, client.listen)
        self.assertTrue(options[0])

    def test_telnets_negotiation_is_passed_over(self):
        self.serve()
        peer = self.dial(b"\xff\xfb\x1f\xff\xfd\x0a\xff\xfa\x1f\x00\x50\x00\x0a\xff\xf0\xff")
        time.sleep(0.02)
        peer.send(b"\xfb\x18join Ann\r\n").until("Welcome, Ann.")

    def test_stated_limits(self):
        self.serve(patched("cards.JOIN_SECONDS = 1.1"))
        silent, halfway = self.dial(), self.dial(b"join An")
        self.dial("join " + "x" * 25).until("^Bye: A name can have at most 24")
        self.dial("join A @" + "x" * 41).until("^Bye: A room can have at most 40")
        self.dial(b"x" * 50_000).until("^Bye: That line is too long")
        self.dial("hello").until("join NAME")
        for data, reason in ((b"x" * 1025, "too long"), (b"help\n" * 500, "Too many lines")):
            ann, bob = self.pair()
            ann.send(data).until(f"^Bye: .*{reason}")
            bob.until("Ann lost the connection")
        ann, bob = self.pair()
        self.assertIn("is not a move", ann.send(b"\xff\xfe\xc3\n").until())
        self.assertIn("is not a move", ann.send("x" * 1024).until())
        ann.send(b"ca")
        self.check_a_clean_table()
        ann.send(b"ll\n").until("Ann called")
        for peer in (silent, halfway):
            peer.until("^Bye: No join")

    def test_a_script_that_answers_only_when_asked_is_never_cut_off(self):
        self.serve()
        ann, _ = self.pair()
        for _ in range(1000):
            ann.send("zz").until()
        ann.send("call").until("Ann called")

    def test_a_client_that_never_reads_is_cut_off(self):
        self.serve(patched("cards.MAX_UNASKED = 10**6"))
        ann, bob = self.pair()
        ann.send(b"rules\n" * 2000)
        bob.until("Ann lost the connection")
        self.check_a_clean_table()

    def test_joining_does_not_call_off_the_limit_on_unread_output(self):
        async def overflow_and_join():
            connection = cards.Connection(set(), mock.Mock())
            connection.connection_made(mock.Mock())
            connection.pause_writing()
            cards.Guest(mock.Mock(), "Ann").attach(connection)
            connection.on_lost = lost
            await asyncio.sleep(0.01)

        lost = mock.Mock()
        asyncio.run(overflow_and_join())
        lost.assert_called_once_with()

    def test_a_full_server(self):
        self.serve(options="--max-clients 2")
        ann, bob = self.pair()
        self.dial("join Cy").until("^Bye: The server is full")
        self.dial(f"rejoin {bob.code}").until("Welcome back")
        ann.send("quit").until("^Bye: ")
        self.dial("join Cy").until("Waiting")

    @posix_only
    def test_running_out_of_descriptors_neither_stops_nor_spins(self):
        setup = """import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))
cards.room_for_clients = int
import socket
accept = socket.socket.accept
socket.socket.accept = lambda sock: (print("accept", flush=True), accept(sock))[1]"""
        self.serve(patched(setup))
        ann, bob = self.pair()
        crowd = [self.dial() for _ in range(30)]
        time.sleep(0.3)
        ann.send("call").until("Ann called")
        for peer in crowd:
            peer.close()
        self.check_a_clean_table()
        self.server.terminate()
        log, errors = self.server.communicate()
        self.assertEqual((len(log.splitlines()) < 120, errors), (True, b""))

    def test_a_log_that_nobody_reads_holds_up_no_table(self):
        self.serve(patched("import time; time.strftime = lambda form: 'x' * 3000"))
        for room in range(20):
            self.pair(room)
        self.check_a_clean_table()

    def test_a_fault_closes_one_table_and_is_logged(self):
        self.serve(patched("golden_flower.GoldenFlower._compare = None"))
        (ann, bob), (other, _) = self.pair(), self.pair()
        ann.send("call")
        bob.until()
        bob.send("compare").until("^Bye: Sorry")
        self.assertNotIn("TypeError", ann.until("^Bye: Sorry"))
        self.read_to(self.server, "TypeError")
        other.send("call").until("Ann called")

    def test_random_bytes_and_commands(self):
        self.serve(patched("cards.HOLD_SECONDS = 0.05"), "--hands 2")
        rng, codes = random.Random(1), ["0"]
        lines = [*words("call call raise compare fold yes no help quit"), "", "join A", "join B @x"]
        lines += ["say hi", "say", "say \x1b? x", "who", "status", "start", "delay 0"]
        peers = [self.dial(rng.choice(["join A", "join A @x"])) for _ in range(30)]
        for _ in range(3000):
            place, luck = rng.randrange(len(peers)), rng.random()
            with contextlib.suppress(OSError):
                if luck < 0.1:
                    peers[place].sock.setblocking(False)
                    codes += re.findall(
                        r"Seat code: (\w+)", (peers[place].file.read1(9999) or b"").decode()
                    )
                    peers[place].reset()
                    peers[place] = self.dial(
                        rng.choice(["join A", "join @x", f"rejoin {rng.choice(codes[-9:])}"])
                    )
                else:
                    junk = rng.randbytes(rng.choice((3, 40, 2000)))
                    peers[place].send(junk if luck < 0.15 else rng.choice(lines))
        self.check_a_clean_table()
        self.server.terminate()
        log, errors = self.server.communicate()
        self.assertEqual((b"rror" in log, errors), (False, b""))

    @posix_only
    def test_stopping_restarting_and_a_port_in_use(self):
        for sign, status in ((signal.SIGINT, 130), (signal.SIGTERM, 0)):
            self.serve(options=f"--port {getattr(self, 'port', 0)}")
            self.read_to(self.server, f"golden_flower.py connect {self.address}\n")
            self.assertIn("Only this computer can connect", self.read_to(self.server, "clients"))
            refusal = f"Can't listen on {self.address}: address already in use.\n"
            self.assertEqual(run(f"golden_flower.py serve --port {self.port}"), (1, "", refusal))
            peers = self.pair()
            self.server.send_signal(sign)
            for peer in peers:
                peer.until("^Bye: The server is shutting down")
            self.assertEqual((self.server.wait(), self.server.stderr.read()), (status, b""))

    @posix_only
    def test_a_signal_that_interrupts_no_wait_still_stops_the_server(self):
        another_thread_gets_it = """import signal, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])"""
        for sign in (signal.SIGINT, signal.SIGTERM):
            self.serve(patched(another_thread_gets_it))
            ann, _ = self.pair()
            time.sleep(0.1)  # for the loop to fall asleep
            self.server.send_signal(sign)
            ann.until("^Bye: The server is shutting down")

    def test_without_a_seed_the_system_deals(self):
        setup = "show_deal=lambda view: '', show_view=lambda *_: str(type(rngs[-1]))"
        self.serve(
            patched(f"""kit, rngs = golden_flower.KIT, []
deal = lambda rng, **options: rngs.append(rng) or kit.game(rng, **options)
golden_flower.KIT = kit._replace(game=deal, {setup})""")
        )
        self.assertIn("SystemRandom", self.pair()[0].heard)


class Connect(Online):
    def test_two_piped_clients_play_a_match(self):
        for script, typed in ((SCRIPTS[1], CALL_LINES), (SCRIPTS[0], RANK_LINES)):
            self.serve(script, "-n 2")
            clients = []
            for name, looks in (("Ann", ""), ("Bob", "--ascii")):
                with open(self.write("moves", "x" * 2000 + "\n" + typed)) as moves:
                    clients.append(
                        self.start(
                            f"{script} connect {self.address} --name {name} {looks}", stdin=moves
                        )
                    )
                self.read_to(clients[-1], "Waiting for")
            with concurrent.futures.ThreadPoolExecutor() as pool:  # a full pipe stops a player
                outs = list(pool.map(lambda client: client.stdout.read().decode(), clients))
            for client, out in zip(clients, outs):
                self.assertRegex(out, r"(?s)too long.*wins?!.*Bye: Thanks for playing.\s+$")
                self.assertNotRegex(out, "not your turn|Are you sure|\a")
                self.assertEqual(
                    (client.wait(), client.stderr.read(), out.isascii()),
                    (0, b"", client is clients[1]),
                )

    def test_the_end_of_input_quits_and_ipv6_works(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("no IPv6 loopback")
        self.serve(options="--host ::1 --cpus 1")
        self.assertRegex(
            self.output(f"golden_flower.py connect {self.address}", by=run),
            r"\? call.*\nBye: Thanks",
        )

    def test_no_server_and_no_such_name(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            status, out, errors = run(f"golden_flower.py connect :{unused.getsockname()[1]}")
        self.assertEqual((status, out, errors.count("\n"), "refused" in errors), (1, "", 1, True))
        setup = (
            "import socket\ndef fail(*_): raise socket.gaierror(-2, '')\nsocket.getaddrinfo = fail"
        )
        refusal = "Can't connect to den:8235: that name does not resolve.\n"
        self.assertEqual(run([*patched(setup), "connect", "den"]), (1, "", refusal))

    def test_a_server_that_goes_away(self):
        self.serve(options="--cpus 1")
        client = self.start([*patched("cards.RECONNECT_SECONDS = 0"), "connect", self.address])
        self.read_to(client, "? call")
        self.server.kill()
        self.assertRegex(
            client.stderr.read().decode(), r"^The server at \S+ went away.* --rejoin \w{16}\s+$"
        )
        self.assertEqual(client.wait(), 1)

    def test_it_reconnects_strips_control_characters_and_reads_only_when_asked(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(PATIENCE)
            client = self.start(
                f"golden_flower.py connect :{listener.getsockname()[1]} --name Ann --room Den"
            )
            client.stdin.write(b"call\nraise\n")
            client.stdin.flush()
            with listener.accept()[0] as sock:
                self.assertEqual(sock.recv(99), b"join Ann @Den\n")
                sock.sendall(b"Seat code: abc\n\x1b[2Jred\x07\xc2\x9b\xff\r\n")
            with listener.accept()[0] as sock:
                self.assertEqual(sock.recv(99), b"rejoin abc\n")
                sock.sendall(b"? call\n")
                self.assertEqual(sock.recv(99), b"call\n")
                sock.sendall(b"Bye: Thanks for playing.\n")
                self.assertEqual((sock.recv(99), client.wait()), (b"", 0))
        self.assertIn("\n[2Jred\ufffd\n", client.stdout.read().decode().replace("\r", ""))

    def test_one_who_drops_while_waiting_queues_again(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(PATIENCE)
            client = self.start(f"golden_flower.py connect :{listener.getsockname()[1]}")
            for expected, reply in (
                ("join Guest", "Seat code: abc"),
                ("rejoin abc", "Bye: " + cards.NO_SEAT),
                ("join Guest", "Bye: Thanks for playing."),
            ):
                with listener.accept()[0] as sock:
                    self.assertEqual(sock.recv(99).decode(), expected + "\n")
                    sock.sendall(f"{reply}\n".encode())
        self.assertEqual(client.wait(), 0)

    def test_typing_changes_nothing_that_news_is_being_drawn_from(self):
        terminal = mock.Mock()
        settings = mock.Mock(operands=[":1"], flags=collections.defaultdict(str))
        client = cards.Client(settings, terminal)
        terminal.unread.clear = lambda: self.assertTrue(client.drawing.locked())
        client.next_line()

    def test_rejoin_from_a_new_terminal(self):
        self.serve()
        ann, bob = self.pair()
        client = self.start(f"golden_flower.py connect {self.address} --rejoin {ann.code}")
        self.assertIn("Where things stand", self.read_to(client, "? call"))
        ann.until("^Bye: ")


# ---- A fourth game -----------------------------------------------------------------------------


def readme_block(name):
    return re.search(
        rf"(?s)```python\n(# {name}\n.*?)```", (HERE / "README.md").read_text("utf-8")
    )[1]


class FourthGame(Online):
    """The README's game as it stands, and with the slips that a first game has."""

    def game(self, *changes):
        source = readme_block("high_card.py")
        for old, new in zip(changes[::2], changes[1::2]):
            self.assertIn(old, source)
            source = source.replace(old, new)
        return [self.write("high_card.py", source)]

    def asking(self, text, read):
        return self.game(
            "game=HighCard,", f"game=HighCard, ask=lambda *_: cards.Question({text!r}, {read}),"
        )

    def test_it_is_played(self):
        out = self.output(self.game(), "x\nrules\nhint\nsw\n", by=run)
        self.assertRegex(
            out, "(?s)Type keep or swap.*highest wins.*move: (keep|swap)\n.*to swap.*wins?!"
        )

    def test_it_is_simulated(self):
        keeper = self.write("keeper.py", "def choose(view): return 'keep'")
        out = self.output([*self.game(), "simulate", "--cpu", f"expert,{keeper}", "--seed", "1"])
        self.assertRegex(out, r"expert +6\d\.\d%")

    def test_it_is_served(self):
        self.serve(self.game())
        ann, bob = self.pair()
        ann.send("swap")
        self.assertRegex(self.play_out(ann, bob), "(Ann|Bob) wins!")

    def test_slips_that_stop_with_one_sentence(self):
        for old, new, cure in (
            ("-n --players", "--seats", "needs --players"),
            ("options=[cards.Option(", "options=[] and [cards.Option(", "needs --players"),
            ("lambda rng: lambda view", "lambda view", "takes rng and returns a player"),
            ('{"expert": ', '{"first": lambda view: "keep", "expert": ', "takes rng and returns a"),
            ('bots={"expert"', 'bots={} and {"expert"', "needs a bot"),
            ('else "keep"}', 'and False else "stay"}', "CPU 1 must choose one of view.moves"),
            ("rng, players):", "rng):", "each option by name"),
            ('("keep", "swap")', "(1, 2)", "one or more strings"),
            ("self.turn, self.winners = 0, ()", "pass", "needs a `turn`"),
            ("cards.DECK.index)),)", "cards.DECK.index)))", "winners must be a tuple"),
            ('f"Your hand: {view.card}"', "print(view)", "show_view must return its text"),
            ("show_event=show_event", "show_event=print", "show_event must return its text"),
            ("game=HighCard,", "game=HighCard, ask=lambda *_: 'Well?',", "a cards.Question"),
            ("game=HighCard,", "game=HighCard, ask=lambda view: 0,", "ask must take (view, names)"),
            ("lambda view, names:", "lambda view:", "show_view must take (view, names)"),
            ("show_event(event, names)", "show_event(event)", "must take (event, names)"),
            ("self.turn += 1", "self.turn += 3", "a seat from 0 to 1, or None at the end"),
            ("self.turn += 1", "self.turn += 0.5", "a seat from 0 to 1, or None at the end"),
        ):
            with self.subTest(new):
                status, _, errors = call(self.game(old, new), "keep\n")
                self.assertEqual(status, 1)
                self.assertIn(cure, errors.splitlines()[0])

    def test_a_replay_names_the_slip_in_show_event_too(self):
        game = self.game("show_event(event, names)", "show_event(event)")
        status, _, errors = call([*game, "simulate", "--seed", "1", "--show", "1"])
        self.assertEqual(status, 1)
        self.assertIn("show_event must take (event, names)", errors)

    def test_its_own_options_come_in_any_order_and_under_any_name(self):
        for flag, spelt in (
            ("--games", "--games"),
            ("--seed -s", "-s"),
            ("-h --show", "-h"),
            ("--words", "--words"),
        ):
            name = flag.split("--")[-1].split()[0]
            game = self.game(
                "options=[",
                f"options=[cards.Option({flag!r}, 1, 'its own'), ",
                "rng, players):",
                f"rng, players, {name}):\n        assert ({name}, players) == (7, 3)",
            )
            self.assertIn("1,000 games", self.output([*game, "simulate", spelt, "7", "-n", "3"]))

    def test_an_option_without_limits_refuses_nothing(self):
        stake = cards.Option("--stake", 1, "chips, or all")
        self.assertEqual([stake.read(text) for text in ("7", "all", "1.5")], [7, "all", "1.5"])

    def test_a_move_that_the_game_refuses_is_asked_for_again(self):
        game = self.asking("Well?", "str")
        self.assertRegex(self.output(game, "fly\nkeep\n"), r"(?s)can't fly now.*\? Well\?.*wins?!")
        self.serve(game)
        ann, bob = self.pair()
        self.assertRegex(ann.send("fly").until(), r"can't fly now.\n.*\n\? Well\?")
        ann.send("keep").until("Ann chose to keep")

    def test_a_reader_that_fails_on_a_typo_asks_again(self):
        game = self.asking("0 or 1?", "lambda text: ('keep', 'swap')[int(text)]")
        self.assertIn("You chose to swap", self.output(game, "one\n1\n"))

    def test_its_own_question_may_start_like_a_confirmation(self):
        game = self.asking("Are you sure? keep or swap", "str")
        self.assertIn("You chose to swap", self.output(game, "swap\n"))
        self.serve(game, "--cpus 1")
        out = self.output([*game, "connect", self.address], "swap\nno\n", by=run)
        self.assertEqual(("Guest chose to swap" in out, "can't yes" in out), (True, False))

    def test_piped_input_answers_a_pause_and_a_confirmation_that_refuses_yes(self):
        for kind in ("pause", "confirm"):
            game = self.asking("Well?", f"lambda text: cards.choose_word(text, ['swap']), {kind!r}")
            self.assertIn("You chose to swap", self.output(game, "swap\n", by=run))
        self.serve(game, "--cpus 1")
        out = self.output([*game, "connect", self.address], "swap\nno\n", by=run)
        self.assertEqual(("Guest chose to swap" in out, out.count("not a choice")), (True, 1))

    def test_its_own_moves_win_over_commands(self):
        game = self.game('"keep"', '"status"', '"swap"', '"say hi"')
        self.assertIn("You chose to status", self.output(game, "status\n"))
        self.serve(game)
        ann, bob = self.pair()
        ann.send("say ho").until("Ann says: ho")
        ann.send("say hi").until("Ann chose to say hi")

    def test_an_error_inside_the_game_is_shown_where_it_is(self):
        game = self.game("self.deck = rng.sample(cards.DECK, 52)", "rng.shuffle(cards.DECK)")
        self.assertRaisesRegex(TypeError, "item assignment", call, game)
        game = self.game("{view.card}", "{view.card + 1}")
        self.assertRaisesRegex(TypeError, "concatenate", call, game)
        game = self.game("{view.card}", "{view.card[2]}")
        self.assertRaisesRegex(IndexError, "out of range", call, game)

    def test_its_moves_may_be_a_set(self):
        self.serve(self.game('("keep", "swap")', '{"keep", "swap"}'), "--timeout 0.05")
        self.assertRegex(self.pair()[0].until("Ann chose"), "Ann ran out of time")

    def test_nobody_may_win(self):
        game = self.game("= None, (self.held", "= None, () and (self.held")
        self.assertIn("Nobody wins!", self.output(game, "keep\n"))
        self.assertIn(" 0.0% ", self.output([*game, "simulate", "--games", "2"]))


class SideBySide(unittest.TestSuite):
    """Runs the tests in a few threads, since most of them only wait for a process."""

    def run(self, result, debug=False):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda test: result.shouldStop or test(result), self))
        return result


def load_tests(loader, tests, pattern):
    tests = [test for suite in tests for test in suite]
    waiting = (Terminals, Tables, Evening, Safety, Connect, Tournaments)  # the slowest first
    shared = [test for kind in waiting for test in tests if isinstance(test, kind)]
    alone = [test for test in tests if test not in shared]  # some of these patch this process
    return unittest.TestSuite([*alone, SideBySide(shared)])


if __name__ == "__main__":
    unittest.main()
