"""All the tests: python -m unittest

From top to bottom: the rules, the computer players, typed text, the screen, real processes, real
terminals, the server on a clock of our own, real sockets, and the README's fourth game, which
proves `cards.Kit`. No test depends on how fast the machine is, or on the window that it runs in.
"""

import ast
import asyncio
import atexit
import collections
import concurrent.futures
import contextlib
import copy
import csv
import functools
import gc
import importlib.util
import io
import itertools
import json
import ntpath
import os
import random
import re
import runpy
import select
import selectors
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import traceback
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
PATIENCE = 60  # seconds without any progress, before a process or socket counts as hung
NEEDED = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")  # to start Python at all
ENV = {name: os.environ[name] for name in NEEDED if name in os.environ}
ENV |= {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", "INPUTRC": os.devnull}
GIVEN_PATH = os.getenv("PYTHONPATH", "").split(os.pathsep)  # it may hold another readline
SEARCH_PATH = [str(HERE), *(os.path.abspath(folder) for folder in GIVEN_PATH if folder)]
ENV |= {"PYTHONPATH": os.pathsep.join(SEARCH_PATH), "PYTHONIOENCODING": "utf-8"}
ENV |= {"LOGNAME": "zoe", "HOME": os.devnull, "USERPROFILE": os.devnull}
NAMES = ["Ann", "Bob", "Cy Lee", "Di"]
CARD = r"(?:10|[2-9JQKA])[♠♥♦♣]"
posix_only = unittest.skipUnless(os.name == "posix", "needs POSIX")


def setUpModule():
    """Give every test the same surroundings, wherever and however the tests were started."""
    enter = unittest.enterModuleContext
    # Files are named from this folder, since a long path would be wrapped on the screen.
    scratch = enter(tempfile.TemporaryDirectory())
    enter(contextlib.chdir(scratch))
    enter(mock.patch.dict(os.environ, ENV, clear=True))
    enter(mock.patch.multiple(sys, stdin=io.StringIO(), stdout=io.StringIO()))
    # `nohup` and `&` ignore some signals. A child would inherit that, but it inherits no handler.
    for sign in signal.valid_signals():
        if sign != getattr(signal, "SIGPIPE", None) and signal.getsignal(sign) == signal.SIG_IGN:
            unittest.addModuleCleanup(signal.signal, sign, signal.signal(sign, lambda *_: None))


def ninety_nine_with(*hands, total=0, lives=1):
    game = NinetyNine(random.Random(0), players=len(hands), lives=lives)
    for seat, ranks in enumerate(hands):
        game._hands[seat] = [cards.Card(rank, "♠") for rank in ranks.split()]
    game._total = total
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


class HouseRules(unittest.TestCase):
    def with_rule(self, usual, house, game="ninety_nine"):
        """Load a copy of a game in which one line of the rules is changed."""
        source = (HERE / f"{game}.py").read_text("utf-8")
        self.assertEqual(source.count(usual), 1)
        names = {"__name__": game}
        exec(source.replace(usual, house), names)
        return names

    def test_no_text_keeps_the_old_limit(self):
        game = self.with_rule("LIMIT = 99", "LIMIT = 101")
        kit, texts = game["KIT"], []
        for hand in ("Q", "Q 9", "K 9"):  # a bust, an only move, and a choice
            view = ninety_nine_with(hand, "2", total=100).view(0)
            texts.append(kit.hint(random.Random(1), view, NAMES))
        for text in (kit.intro, kit.rules, *texts[:2]):
            self.assertIn("101", text)
        for text in (kit.intro, kit.rules, *texts):
            self.assertNotIn("99", text)

    def test_the_text_says_what_a_card_adds(self):
        for usual, house, said in (
            ('"J": 10', '"J": 15', "J +adds 15"),
            ('"Q": 10', '"Q": 20', "Q +adds 20"),
            ('"10": -10', '"10": -20', "10 +subtracts 20"),
        ):
            kit = self.with_rule(usual, house)["KIT"]
            self.assertRegex(kit.intro, said)
            self.assertRegex(kit.rules, said)

    def test_the_stake_never_passes_its_limit(self):
        kit = self.with_rule("MAX_STAKE = 8", "MAX_STAKE = 10", "golden_flower")["KIT"]
        view = after(kit.game(random.Random(1)), "raise", "raise", "raise").view(1)
        self.assertEqual((view.stake, "raise" in view.moves), (8, False))
        self.assertIn("10 antes", kit.rules)
        self.assertRaisesRegex(IllegalMove, "10 antes", kit.ask(view, NAMES).read, "raise")

    def test_the_text_counts_the_turns(self):
        kit = self.with_rule("MAX_TURNS = 5", "MAX_TURNS = 3", "golden_flower")["KIT"]
        game = after(kit.game(random.Random(1)), *["call"] * 5)
        self.assertRegex(kit.show_view(game.view(1), NAMES[:2]), "Turn 3 of 3.*showdown")
        for text in (kit.rules, kit.show_event(game.apply("call"), NAMES)):
            self.assertIn("After 3 turns", text)

    def test_the_text_says_what_a_pair_scores(self):
        kit = self.with_rule("POINTS = 10", "POINTS = 7", "memory")["KIT"]
        for text in (kit.intro, kit.rules):
            self.assertEqual(re.findall(r"scores? (\d+)", text), ["7"])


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

    def test_a_surrendered_hand_is_in_no_showdown(self):
        for stacks, moves in (((9, 9, 1), ["call", "all-in"]), ((9, 9, 9), ["call"] * 10)):
            game = after(golden_flower_with(HIGH, LOW, MIDDLE, stacks=stacks), "surrender", *moves)
            (past,) = game.view(0).past
            self.assertEqual((set(dict(past.shown)), set(dict(past.shares))), ({1, 2}, {2}))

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

    def test_the_broke_are_named_and_whoever_lasted_longer_stands_higher(self):
        game = golden_flower_with(HIGH, LOW, MIDDLE, stacks=(9, 0, 1), hands_in_match=9)
        text = golden_flower.show_event(after(game, "call", "surrender").apply("surrender"), NAMES)
        self.assertEqual(re.findall("(.*) ran out of chips", text), ["Bob"])
        self.assertNotIn("Everyone", text)
        text = golden_flower.show_event(game.apply("surrender"), NAMES)
        self.assertEqual(re.findall("(.*) ran out of chips", text), ["Cy Lee"])
        self.assertRegex(text, "(?s)Standings.*Ann.*Cy Lee.*Bob")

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
        text = golden_flower.show_event(game.apply("compare 0"), NAMES)
        self.assertRegex(text, "^Bob paid 2 .*Ann.* lost.$")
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

    def test_a_reason_can_be_understood_alone(self):
        for winner, loser, reason in (
            ("AS KH 6D", "AC KD 2C", "ace-king-six beats ace-king-two"),
            ("AS 9H 6D", "KC QD 2C", "ace beats king"),
            (MIDDLE, "KC KD 7C", "kings with nine beat kings with seven"),
            ("6S 6H 6D", "2S 2H 2D", "sixes beat twos"),
            ("2S 3H 4D", "AS 2H 3D", "four high beats three high"),
        ):
            self.assertEqual(golden_flower.reason(parse_hand(winner), parse_hand(loser)), reason)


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
        heights = {2: 2, 3: 2, 6: 3, 8: 4, 10: 4, 11: 5, 18: 6, 27: 6}
        for pairs in range(2, 28):
            board = Memory(random.Random(1), 2, pairs).reveal()
            counts = collections.Counter(card.rank for card in board.values())
            self.assertEqual(
                (counts.pop("Joker", 0), list(counts.values())), (pairs % 2 * 2, [4] * (pairs // 2))
            )
            height = sum(place.startswith("a") for place in board)
            block = [column + row for column in "abcdefghi" for row in "123456"[:height]]
            self.assertEqual(sorted(board), block[: 2 * pairs])
            if pairs in heights:
                self.assertEqual(height, heights[pairs])
        for players, pairs in ((2, 1), (2, 28), (4, 3)):
            self.assertRaises(ValueError, Memory, random.Random(1), players, pairs)

    def test_every_level_finishes_and_the_master_still_wins(self):
        for pairs, name in itertools.product(range(2, 14), memory.BOTS):
            rng = random.Random(pairs)
            game = Memory(rng, 2, pairs)
            players = [memory.BOTS[name](rng), memory.BOTS["master"](rng)]
            while game.turn is not None and len(game.view(0).flips) < 500:
                game.apply(players[game.turn](game.view(game.turn)))
            self.assertEqual((game.turn, sum(game.view(0).scores)), (None, 10 * pairs), name)
        for pairs in (4, 7, 12):
            self.assertGreater(
                win_rate(memory.KIT, "master", "level1", games=80, pairs=pairs), 0.55
            )

    def test_the_words_follow_the_board(self):
        out = call("memory.py --pairs 11", "rules\n12\n2\nf1\ne5\nzz\n")[1]
        for text in ("22 cards", "all 11 pairs", "from 1 to 11", "from a1 to e5", "dealt to e5"):
            self.assertIn(text, out)
        self.assertNotRegex(
            call("memory.py --pairs 2 -n 2 --seed 1", "rules\nzz\n")[1], "c4|joker|27|54"
        )


class PlainMemory(unittest.TestCase):
    def test_a_screen_reader_gets_every_score_but_only_rows_that_are_news(self):
        first, second, third, *_, last = flip_lines(1).split()
        pair = f"{first} {second}\n"
        miss = f"{third} {last}\n"
        for typed, boards in ((miss + miss, 1), (pair + miss, 2), (miss + "status\n", 2)):
            out = call("memory.py --plain -n 2 --seed 1", typed)[1]
            self.assertEqual((out.count("Row 1,"), out.count("Scores: Player 0")), (boards, 3))
        self.assertEqual(call("memory.py -n 2 --seed 1", miss)[1].count("\n6 "), 2)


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
                answer = cards.read_answer(kit.ask(view, names), move)
                self.assertEqual(answer if isinstance(answer, str) else answer.read("yes"), move)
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
        for worse, better in itertools.pairwise(ninety_nine.BOTS):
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

    def test_the_master_beats_a_rival_who_only_forgets_nothing(self):
        passing_pays = memory.passing_pays
        with mock.patch("memory.passing_pays", lambda view: view.seat == 0 and passing_pays(view)):
            games = [Memory(random.Random(seed)) for seed in range(100)]
            for game in games:
                cards.play(game, [memory.BOTS["master"](random.Random(1))] * 2)
        self.assertGreater(sum(game.winners == (0,) for game in games), 55)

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

    def test_no_feint_stops_the_master_from_passing(self):
        for feint, flips in (
            ("none", "a1 b1 c1 a1"),
            ("starts on a seen card", "a1 b1 a1 c1"),
            ("flips two seen cards", "a1 b1 c1 a1 a1 b1"),
            ("misses a known pair", "a1 b1 i5 c1 i6 d1 i5 i6"),
        ):
            game = after(memory_in_order(), *flips.split(), "e1")
            with self.subTest(feint):
                chosen = choices(memory.BOTS["master"], game.view(game.turn))
                self.assertLessEqual(chosen, set(flips.split()))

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
            golden_flower_with(MIDDLE, "AS 7H 4D", hands_in_match=99), "raise", "raise", "raise"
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


class GoldenFlowerSeat(unittest.TestCase):
    """What the tests of Golden Flower's bots and hints share. Bob, in seat 1, is to move."""

    BOMB = "AS AH AD"
    PAIR = "5C 5H 9D"
    ACE_KING = "AS KD 4H"
    ACE_HIGH = "AS 7H 4D"
    KING_HIGH = "KD 9H 4D"
    RUBBISH = "2C 4H 7D"

    def bob(self, hand, *moves, chips=(100, 100), left=99, **fields):
        """Give Bob's view. `chips` are as they stand after `moves`, and the pot is on top."""
        others = [MIDDLE] * (len(chips) - 2)
        game = after(golden_flower_with(MIDDLE, hand, *others), *moves)
        return game.view(1)._replace(chips=chips, hands=1 + left, **fields)

    def habit(self, *moves, shown=None):
        """Give twenty hands in which Ann made these moves, and showed this hand."""
        history = tuple((0, move) for move in moves)
        contest = ((0, parse_hand(shown)),) if shown else ()
        return (golden_flower.Past(history, contest, ()),) * 20

    def moves(self, view, bot="expert"):
        return choices(golden_flower.BOTS[bot], view, 100)

    def bluffs(self, view, bot="expert"):
        """Count the times in 200 that the bot does not surrender."""
        player = golden_flower.BOTS[bot](random.Random(1))
        return sum(player(view) != "surrender" for _ in range(200))


class GoldenFlowerExpert(GoldenFlowerSeat):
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
        ):
            view = self.bob(self.BOMB, "call", chips=chips, left=left)
            self.assertEqual("surrender" in self.moves(view), safe, (chips, left))

    def test_a_rival_who_is_out_of_the_last_hand_keeps_their_chips(self):
        for chips, safe in (((89, 90, 84), True), ((90, 90, 84), False), ((89, 90, 85), False)):
            view = self.bob(self.BOMB, "surrender", "call", "call", chips=chips, left=0)
            self.assertEqual("surrender" in self.moves(view), safe, chips)

    def test_it_plays_any_hand_if_giving_up_loses_the_match(self):
        for chips, left in (((99, 98), 0), ((120, 77), 0), ((101, 96), 3), ((91, 90, 1), 0)):
            view = self.bob(self.RUBBISH, "call", chips=chips, left=left)
            for bot in ("expert", "gambler"):
                self.assertNotIn("surrender", self.moves(view, bot), (bot, chips, left))

    def test_it_waits_for_a_hand_if_the_rival_plays_on_with_a_safe_lead(self):
        view = self.bob(self.RUBBISH, "call", chips=(120, 77), left=7)
        self.assertIn("surrender", self.moves(view))

    def test_it_keeps_a_good_hand_when_a_lost_compare_would_lose_the_match(self):
        view = self.bob(self.ACE_KING, "call", chips=(145, 52), left=49)
        self.assertNotIn("surrender", self.moves(view))

    def test_it_builds_a_pot_big_enough_to_catch_up(self):
        view = self.bob(self.ACE_HIGH, "call", chips=(108, 89), left=0)
        self.assertEqual(self.moves(view), {"raise", "call"})

    def test_it_opens_with_a_raise_only_when_it_has_nothing_more_to_lose(self):
        view = golden_flower_with(self.BOMB, LOW).view(0)
        self.assertEqual(self.moves(view._replace(hands=99)), {"call"})
        self.assertIn("raise", self.moves(view._replace(chips=(90, 108))))

    def test_it_counts_every_rival(self):
        # The pot is the same, whether five rivals are still in or only Ann.
        crowd = self.bob(self.ACE_KING, *["call"] * 7, chips=(100,) * 6, pot=5)
        alone = crowd._replace(playing=(0, 1), moves=("call", "raise", "compare 0", "surrender"))
        self.assertNotIn("surrender", self.moves(alone))
        self.assertIn("surrender", self.moves(crowd))

    def test_it_compares_with_the_weakest_looking_rival(self):
        for moves, move in (
            (("call", "call", "raise", "call"), "compare 0"),
            (("call", "call", "call", "raise"), "compare 2"),
        ):
            view = self.bob(self.PAIR, *moves, chips=(100, 100, 100), pot=20)
            self.assertEqual(self.moves(view), {move})

    def test_it_bluffs_now_and_then(self):
        self.assertIn(self.bluffs(self.bob(self.RUBBISH, "call")), range(40, 100))
        self.assertGreater(self.bluffs(self.bob(self.RUBBISH, "call", chips=(4, 6))), 0)

    def test_it_never_bluffs_when_a_showdown_is_sure_to_come(self):
        for why, view in {
            "a short rival": self.bob(self.RUBBISH, "call", chips=(3, 6)),
            "one among others": self.bob(self.RUBBISH, *["call"] * 4, chips=(100, 100, 3)),
            "the match at stake": self.bob(self.RUBBISH, "call", chips=(93, 104), left=5),
            "the last turn": self.bob(self.RUBBISH, *["call"] * 7, "raise", "raise"),
        }.items():
            self.assertEqual(self.bluffs(view), 0, why)

    def test_it_bluffs_more_against_a_rival_who_often_gives_up(self):
        folder = self.bob(self.RUBBISH, "call", past=self.habit("call", "surrender"))
        caller = self.bob(self.RUBBISH, "call", past=self.habit("call"))
        self.assertGreater(self.bluffs(folder), 2 * self.bluffs(caller))

    def test_it_doubts_a_rival_who_has_lately_shown_rubbish(self):
        honest = self.habit("call", shown=HIGH)
        wild = self.habit("call", shown=self.RUBBISH)
        for past, stays in (((), False), (honest, False), (wild, True), (wild + honest, False)):
            view = self.bob("KD JH 4D", "call", past=past)
            self.assertEqual("surrender" not in self.moves(view), stays, past[-1:])

    def test_a_blind_bet_tells_nothing(self):
        for moves, stays in ((("raise", "look"), True), (("look", "raise", "look"), False)):
            game = golden_flower_with(MIDDLE, self.ACE_HIGH, blind=True, hands_in_match=99)
            view = after(game, *moves).view(1)._replace(pot=8)
            self.assertEqual("surrender" not in self.moves(view), stays, moves)


class GoldenFlowerGambler(GoldenFlowerSeat):
    def test_it_plays_for_chips_when_the_match_is_open_or_won_or_lost(self):
        for hand, moves in (
            (self.BOMB, {"raise", "call"}),
            (self.ACE_HIGH, {"compare 0"}),
            (self.RUBBISH, {"surrender", "raise", "call"}),
        ):
            for chips, left in (((100, 100), 9), ((47, 150), 0), ((150, 47), 0)):
                view = self.bob(hand, "call", chips=chips, left=left)
                self.assertEqual(self.moves(view, "gambler"), moves, (hand, chips))

    def test_it_surrenders_no_last_pot_that_would_have_won_the_match(self):
        rng = random.Random(1)
        gambler = golden_flower.BOTS["gambler"](rng)
        for _ in range(100):
            game = GoldenFlower(rng, hands=2)
            while game.turn is not None:
                view = game.view(game.turn)
                move = gambler(view)
                game.apply(move)
            if move == "surrender" and view.seat not in game.winners:
                self.assertLess(view.chips[view.seat] + view.pot, max(view.chips))

    def test_it_calls_a_possible_bluff_with_a_good_hand(self):
        view = self.bob(self.ACE_KING, "raise")
        self.assertEqual(self.moves(view, "gambler"), {"compare 0"})

    def test_it_takes_a_free_showdown(self):
        view = golden_flower_with(self.RUBBISH, HIGH, stacks=(0, 9)).view(0)
        self.assertEqual(self.moves(view, "gambler"), {"all-in"})


class GoldenFlowerHints(GoldenFlowerSeat):
    def hint(self, view, move=""):
        """Return the first hint that gives this move."""
        names = NAMES[: len(view.chips)]
        hints = (golden_flower.KIT.hint(random.Random(seed), view, names) for seed in range(500))
        return next(hint for hint in hints if hint.startswith(move))

    def test_a_hint_gives_the_fact_that_decided_it(self):
        for view, move, fact in (
            (self.bob(self.ACE_HIGH, "call"), "compare", "Single is above average.*Ann"),
            (self.bob(self.BOMB, "call"), "raise", "Bomb is very strong"),
            (self.bob(self.BOMB, "call"), "call", "not to scare off Ann"),
            (self.bob(self.KING_HIGH, "raise"), "surrender", "Ann .who has raised"),
            (self.bob(self.BOMB, "call", chips=(90, 102), left=4), "surrender", "catch you"),
            (
                self.bob(self.RUBBISH, "call", chips=(108, 89), left=0),
                "",
                "gamble.*20 chips behind",
            ),
            (self.bob("QC QH 9D", "call", chips=(93, 104), left=5), "", "match.*10 chips ahead"),
            (golden_flower_with(self.RUBBISH, HIGH, stacks=(0, 9)).view(0), "all-in", "nothing"),
        ):
            self.assertRegex(self.hint(view, move), fact)

    def test_a_match_that_is_out_of_reach_is_not_played_for(self):
        moves = ("surrender", "call", "call")  # Ann is out of the last hand, and keeps her lead
        for lead, is_in_reach in ((130, True), (140, False)):
            view = self.bob(self.RUBBISH, *moves, chips=(lead, 90, 70), left=0)
            self.assertEqual("surrender" not in self.moves(view), is_in_reach)
            self.assertEqual("the match" in self.hint(view, "raise"), is_in_reach)

    def test_the_betting_limits_what_can_be_won(self):
        # At best Ann bets 4, 8, 8 and 16 more, and the pot is 3. A last chip ends the hand sooner.
        for chips, is_in_reach in (((125, 50), True), ((126, 50), False), ((29, 1), False)):
            view = self.bob(self.RUBBISH, "call", chips=chips, left=0)
            self.assertEqual(golden_flower.can_still_win(view), is_in_reach)

    def test_bets_in_this_hand_do_not_change_the_score(self):
        for blind, moves in (
            (False, ["raise"]),
            (False, ["call", "raise", "raise"]),
            (True, ["raise", "look", "call", "look", "raise"]),
        ):
            view = after(golden_flower_with(HIGH, self.RUBBISH, blind=blind), *moves).view(1)
            self.assertIn("you were level when hand 1 of 1 was dealt", self.hint(view), moves)

    def test_a_hint_names_the_most_dangerous_rival(self):
        for moves, name in (
            (("call", "call", "call", "call", "raise"), "Ann"),
            (("call", "call", "raise", "call", "call"), "Cy Lee"),
        ):
            view = self.bob(self.RUBBISH, *moves, chips=(100,) * 4)
            threat = f"{name} (who has raised) and 2 others."
            self.assertIn(f"lose against {threat}", self.hint(view, "surrender"))
            self.assertIn(f"a bluff, in the hope of scaring off {threat}", self.hint(view, "raise"))

    def hints_in_play(self):
        """Yield views from small matches, each with its hint and the expert's own move."""
        rng = random.Random(1)
        for players, chips, blind in itertools.product((2, 3, 4), (4, 100), (False, True)):
            game = GoldenFlower(rng, players, chips, hands=5, blind=blind)
            while game.turn is not None:
                view = game.view(game.turn)
                seed = rng.random()
                move = golden_flower.BOTS["expert"](random.Random(seed))(view)
                yield view, golden_flower.KIT.hint(random.Random(seed), view, NAMES[:players]), move
                game.apply(rng.choice([move, move, rng.choice(view.moves)]))

    def test_a_hint_is_the_experts_move_as_a_person_would_type_it(self):
        for view, hint, move in self.hints_in_play():
            typed, _ = hint.split(". ", 1)
            question = golden_flower.KIT.ask(view, NAMES[: len(view.chips)])
            self.assertEqual(question.read(cards.tidy(typed)), move)

    def test_a_hint_has_no_figure_but_the_score(self):
        for _, hint, _ in self.hints_in_play():
            self.assertNotRegex(hint.partition(": you were")[0], r"%|\d(?! other)")

    def test_a_hint_tells_nothing_of_unseen_cards(self):
        for view, hint, _ in self.hints_in_play():
            if not view.hand:
                self.assertNotIn("Your", hint)


class NinetyNineExpert(unittest.TestCase):
    def view(self, hand, history="", players=2):
        """Show seat 0 its turn after a history such as "0:Q 1:K"."""
        plays = tuple((int(play[0]), play[2:]) for play in history.split())
        total = 0
        for _, move in plays:
            total = ninety_nine.total_after(total, move)
            total = 0 if total > 99 else total
        game = ninety_nine_with(hand, *["2"] * (players - 1), total=total)
        return game.view(0)._replace(history=plays)

    def hint(self, view):
        return ninety_nine.KIT.hint(random.Random(1), view, NAMES)

    def check(self, view, move, reason):
        self.assertEqual(ninety_nine.BOTS["expert"](random.Random(1))(view), move)
        self.assertRegex(self.hint(view), rf"^{move}\. .*{reason}")

    def test_it_pushes_to_99_only_before_the_rival_has_saved_up(self):
        self.check(self.view("K 9 10"), "K", "leaves 99, so Bob needs an escape")
        self.check(self.view("K 9 10", "0:2 1:2 " * 3), "10", "weakest escape")

    def test_it_stays_at_99_only_against_a_rival_who_seems_short(self):
        self.check(self.view("9 10 2", "0:K 1:9"), "9", "leaves 99")
        self.check(self.view("9 10 2", "0:2 1:K"), "10", "weakest escape")

    def test_it_still_reads_its_rival_late_in_a_long_game(self):
        earlier = "0:K 1:2 " * 50
        self.check(self.view("9 10 2", earlier + "0:K 1:9"), "9", "leaves 99")
        self.check(self.view("9 10 2", earlier + "0:2 1:K"), "10", "weakest escape")

    def test_it_reverses_towards_the_neighbour_with_fewer_escapes(self):
        self.check(self.view("4 9 2", "0:2 1:K 2:9", 3), "4", "Cy Lee needs an escape")
        self.check(self.view("4 9 2", "0:K 1:9 2:9", 3), "9", "Bob needs an escape")

    def test_it_pushes_early_only_once_a_single_rival_is_left(self):
        crowd = self.view("K 9 10", players=3)
        self.check(crowd, "10", "weakest escape")
        self.check(crowd._replace(lives=(1, 0, 1)), "K", "Cy Lee needs an escape")

    def test_it_pushes_to_99_however_many_escapes_a_big_hand_may_hold(self):
        for players in (2, 4):
            view = self.view("Q 2 9 9" + " 3" * 46, "0:K 1:10", players)
            self.check(view, "Q", "leaves 99")

    def test_a_big_hand_full_of_escapes_still_plays_its_plain_card(self):
        for players in (2, 3):
            self.check(self.view("2 10 K" + " 9" * 12, players=players), "2", "High cards")

    def test_the_other_reasons(self):
        self.check(self.view("Q 2 9"), "Q", "High cards")
        self.check(self.view("4 9 9"), "9", "have to spend an escape")
        self.check(self.view("Q 2 9", "0:K 1:10"), "Q", "leaves 99, so Bob needs an escape")
        self.check(self.view("A 4 9", "0:K 1:10 0:10 1:7"), "A11", "leaves 97.* may need")
        self.check(self.view("Q 2 9", "0:2 1:K"), "9", "only move")
        self.check(self.view("Q 2 5", "0:2 1:K"), "Q", "can't avoid a bust")

    def test_a_hint_gives_the_experts_move_and_one_or_two_sentences(self):
        rng = random.Random(1)
        expert = ninety_nine.BOTS["expert"](rng)
        for players, hand_size in itertools.product((2, 3, 4), (1, 3, 3, 8, 50)):
            game = NinetyNine(rng, players, hand_size, lives=2)
            while game.turn is not None and len((view := game.view(game.turn)).history) < 80:
                move = expert(view)
                self.assertIn(move, ninety_nine.safe_moves(view))
                self.assertRegex(self.hint(view), rf"^{move}\.( [A-Z][^.]+\.){{1,2}}$")
                game.apply(move)


# ---- Typed text --------------------------------------------------------------------------------


class Typing(unittest.TestCase):
    def answer(self, kit, view, *lines):
        answer = kit.ask(view, NAMES[: len(getattr(view, "chips", NAMES))])
        for line in lines:
            answer = cards.read_answer(answer, line)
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
            "Q": "q|play q|Q♠|♠Q|qs|queen|Q♠\ufe0f|queen of spades",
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
            "raise": "ra|raise|raise 2",
            "surrender": "fold|su|f",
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

    def test_the_start_of_both_a_move_and_a_command_is_unclear(self):
        _, out, _ = call("golden_flower.py --seed 263", "s\nr\nsu\n")
        self.assertRegex(out, "(?s)mean surrender or status.*mean raise or rules.*You surrendered")
        self.assertEqual((out.count("You surrendered"), out.count("You raised")), (1, 0))

    def test_golden_flower_for_four(self):
        game = after(golden_flower_with(HIGH, LOW, MIDDLE, "3S 4S 9H"), "call", "surrender")
        bad = {"compare bob": "out of this hand", "compare 3": "has not had a turn"}
        self.check(golden_flower.KIT, game.view(2), {"compare 0": "compare"}, bad)
        good = {
            "compare 2": "compare cy|compare cy lee|compare cylee|compare\n2|co\ncy|compare seat 2"
        }
        self.check(golden_flower.KIT, after(game, "call").view(3), good | {"call": "co\ncall"}, {})

    def test_a_rivals_name_wins_over_a_move_or_a_command(self):
        for name in ("Fold", "Exit", "help", "With Love", "Love", "Bob (2)", "all in"):
            command = [*words("golden_flower.py -n 3 --humans 3 --names"), f"With Ann,{name},Ann"]
            for typed in (f"compare\n{name}", f"compare {name}"):
                _, out, _ = call(command, f"call\ncall\n{typed}\n")
                self.assertIn(f"Ann paid 2 to compare with {name}, and", out)

    def test_a_name_is_not_spoken_as_a_card(self):
        terminal = cards.Terminal(ninety_nine.KIT, plain=True)
        self.assertEqual(terminal.render("? Pass the keyboard to J"), ["? Pass the keyboard to J"])

    def test_a_move_with_a_card_is_typed_in_any_way_that_it_is_shown(self):
        moves = ("2♦", "2♠", "play 10♥", "3♣ 4♣", "take")
        for move, forms in {
            "2♦": "2♦|2d|2D|d2|♦2|two of diamonds|2 diamonds|2♢",
            "play 10♥": "play 10H|play ten of hearts|p",
            "3♣ 4♣": "3c 4c|3C,4C|three of clubs, four of clubs",
            "take": "t",
        }.items():
            for form in forms.split("|"):
                self.assertEqual(cards.choose_word(cards.tidy(form), moves), move, form)
        self.assertRaisesRegex(IllegalMove, "not a choice", cards.choose_word, "2h", moves)
        self.assertRaisesRegex(IllegalMove, "could mean", cards.choose_word, "2", moves)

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
        good = {"c4": "c4|4c|c 4|4 c|flip c4", "a1 b2": "a1 b2|a1,b2|a1, b2|1a 2b|a1b2|a 1 b 2"}
        bad = {
            "j7": "off the board",
            "a0": "off the board",
            "i5": "already taken",
            "c²": "not a location",
        }
        bad |= {"a1 a1": "twice", "a1 i5": "already taken", "a1 a2 a3": "Too many"}
        bad |= dict.fromkeys((",", ";", " , ;", "flip ,"), "not a location")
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

    def test_commands_work_at_a_further_question_too(self):
        _, out, _ = call("golden_flower.py -n 3 --humans 3", "call\ncall\ncompare\nhelp\nrules\n")
        whom = r"\? With whom.*"
        self.assertRegex(out, rf"(?s){whom}help, rules, status.*{whom}best to worst.*{whom}")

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


class Typist(cards.Terminal):
    """A keyboard that types odd lines at each question, and sound ones to get to the next."""

    ODD_LINES = 1000  # for each question
    MARKS = ",;.-:()[]?!'\"\\/*+=#%{}，、♠² \t012abcqtsyn"
    WORDS = "11|a1|b2|flip |play |compare |with |seat | as | of |level |help|rules|status|hint|cpu"
    PIECES = (*MARKS, *WORDS.split("|"))
    SOUND = {  # by some words of each question that there is
        "how many": "1 1 2",
        "which level": "1",
        "flip a card": "a1 a2 b1 b2 c1 c2",
        "flip a second": "a1 a2 b1 b2 c1 c2",
        "press enter to go on": "",
        "pass the keyboard": "",
        "play again": "yes",
        "play ": "2 3 4 5 6 7 8 9 10 j q k a",
        "ace as": "1 11",
        "are you sure": "yes no",
        "surrender": "call look compare",
        "with whom": "0 1 2",
    }

    def __init__(self, rng, owed, kit, **_):
        super().__init__(kit)
        self.interactive = True
        self.redraws = rng.random() < 0.5
        self.rng = rng
        self.owed = owed  # by question, how many odd lines it has yet to get
        self.sound_lines = 0

    def say(self, text, kind=""):
        if kind:
            self.question = next(each for each in self.SOUND if each in text.lower())

    def read(self):
        if self.owed[self.question] and self.rng.random() < 0.99:
            self.owed[self.question] -= 1
            return "".join(self.rng.choices(self.PIECES, k=self.rng.randint(1, 3)))
        self.sound_lines += 1
        if self.sound_lines > 40:
            raise cards.Quit
        return self.rng.choice(self.SOUND[self.question].split(" "))


class RandomTyping(unittest.TestCase):
    def test_no_line_at_any_question_crashes_a_game(self):
        owed = collections.Counter(dict.fromkeys(Typist.SOUND, Typist.ODD_LINES))
        owed["pass the keyboard"] = 200  # any line answers it
        typist = functools.partial(Typist, random.Random(1), owed)
        with mock.patch.multiple(cards, Terminal=typist, KEY_REPEAT=0):
            for seed, command in itertools.product(
                range(40),
                (
                    "memory.py --pairs 3",
                    "ninety_nine.py -n 2 -m 9",
                    "golden_flower.py -n 3 --hands 2 --blind --humans 3",
                ),
            ):
                self.assertEqual(call(f"{command} --seed {seed}")[::2], (0, ""))
        self.assertEqual(+owed, {})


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
            (1, "Out of the game", "Ann, Cy Lee\nYou are out."),
            (2, "1 life left", "Ann (2 lives), Bob (1 life)"),
            (3, "2 lives left", "Ann (3 lives), Bob (2 lives)"),
        ):
            game = after(ninety_nine_with("K", "8", "2", lives=lives), "K")
            text = ninety_nine.show_play(game.apply("8"), NAMES)
            self.assertEqual(text, f"Bob played 8♠: total 107. BUST! {fate}. Back to 0.")
            self.assertIn(f"Still in: {left}", ninety_nine.show_view(game.view(1), NAMES))
        last_bust = ninety_nine_with("8", "2", total=95).apply("8")
        self.assertNotIn("Back to", ninety_nine.show_play(last_bust, NAMES))

    def test_ninety_nine_still_counts_lives_when_all_are_on_their_last(self):
        game = after(ninety_nine_with("K", "8", lives=2), "K", "8")
        game._hands = ninety_nine_with("9 8", "K")._hands
        text = ninety_nine.show_view(after(game, "9", "K", "8").view(0), NAMES)
        self.assertIn("Ann (1 life), Bob (1 life)", text)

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
                "Pot: 5   Stake: 2   Hand 1 of 4   Turn 1 of 5",
                "[0] Ann (97 chips, blind) | [1] Bob (99 chips, out) | ► [2] Cy Lee (99 chips)",
                "Your hand: 9♣ K♠ K♥ - Pair",
            ],
        )

    def test_golden_flower_counts_the_turns_and_says_what_a_raise_cost(self):
        game = after(golden_flower_with(HIGH, LOW, blind=True), "look")
        self.assertRegex(golden_flower.show_event(game.apply("raise"), NAMES), "to 2, and paid 4")
        for turn in (1, 2, 2, 3, 3, 4, 4, 5, 5):
            text = golden_flower.show_view(game.view(game.turn), NAMES[:2])
            self.assertEqual((f"Turn {turn} of 5" in text, "showdown" in text), (True, turn == 5))
            game.apply("call")

    def test_memorys_example_is_a_card_that_is_there(self):
        game = memory_in_order()
        while game.turn is not None:
            view = game.view(game.turn)
            example = re.search(r"such as (\w+)", memory.ask(view, NAMES).text)[1]
            self.assertIn(example, view.moves)
            self.assertRaisesRegex(IllegalMove, example, memory.ask(view, NAMES).read, "zz")
            after(game, *view.moves[:2])

    def test_memory_says_who_flipped_what_and_whose_turn_it_is(self):
        game = memory_in_order()
        said = [memory.show_flip(game.apply(at), NAMES) for at in ("a1", "a2", "a3", "a5")]
        self.assertEqual(said[1], "Ann flipped a1 (2♠) and a2 (2♥): a pair.")
        self.assertEqual(said[3], "Ann flipped a3 (2♦) and a5 (3♠): a miss.")
        self.assertEqual(memory.show_scores(game.view(1), NAMES), "Ann (10) | ► Bob (0)")

    def test_a_long_hand_keeps_its_words(self):
        held = " ".join(map(str, cards.DECK[:30]))
        for line in (f"only {held} and two jokers", f"{held} or else {held}", "none " * 30):
            rows = cards.Terminal(ninety_nine.KIT).render(f"Your hand: {line}")
            self.assertEqual(" ".join(rows).split(), f"Your hand: {line}".split())
            self.assertLessEqual(max(map(len, rows)), cards.Terminal.size()[0])

    def test_only_a_games_own_alarm_is_red(self):
        for kit, line, red in (
            (ninety_nine.KIT, "Ann played 8♠: total 103. BUST! Out of the game.", True),
            (ninety_nine.KIT, "Your hand: 8♠ (BUST)", True),
            (ninety_nine.KIT, "BUST played 8♠: total 8.", False),
            (golden_flower.KIT, "Your hand: 8♠ (BUST)", False),
        ):
            self.assertEqual(cards.Screen(kit).paint(line, line) != line, red, line)

    def test_no_held_key_answers_a_pause(self):
        now = [0.0]
        presses = [0.5 + 0.05 * count for count in range(20)]  # a held key waits, then repeats

        def sleep(seconds):
            now[0] += seconds

        def take_key():
            return presses and presses[0] <= now[0] and presses.pop(0)

        clock = mock.Mock(monotonic=lambda: now[0], sleep=sleep)
        with mock.patch.multiple(cards, time=clock, take_key=take_key):
            terminal = cards.Terminal(memory.KIT)
            terminal.has_keys = False
            terminal.drop_typing()
        self.assertAlmostEqual(now[0], 1.45 + cards.KEY_REPEAT, delta=0.02)


class Surface(unittest.TestCase):
    def test_the_games_use_only_public_names(self):
        for script in SCRIPTS:
            source = (HERE / script).read_text("utf-8")
            imported = re.search("from cards import (.*)", source)[1].split(", ")
            used = re.findall(r"\bcards\.(\w+)", source)
            self.assertLessEqual({*imported, *used}, set(cards.__all__))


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
    first, *rest = words(command)
    return [sys.executable, "-S", HERE / first if first in SCRIPTS else first, *rest]


def encoded(typed):
    return typed.encode() if isinstance(typed, str) else typed


class Process(subprocess.Popen):
    """A real process. It counts as hung only if one wait for it sees no progress."""

    def __init__(self, command, **how):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # A session of its own, because libedit passes a signal on to its whole group.
        super().__init__(python(command), bufsize=0, start_new_session=True, **(pipes | how))
        atexit.register(self.kill)  # Ctrl-C skips a test's clean-ups, and can't reach that session

    def line(self):
        watchdog = threading.Timer(PATIENCE, self.kill)
        watchdog.start()
        try:
            return self.stdout.readline().decode()
        finally:
            watchdog.cancel()

    def until(self, wanted):
        """Return the lines up to one that holds this text."""
        text = ""
        while wanted not in text:
            line = self.line()
            assert line, f"{wanted!r} never came in {text!r}"
            text += line
        return text

    def finish(self, typed=None):
        """Wait for the end. Return the status, the rest of the output, and the error output."""
        so_far = None
        while True:
            try:
                streams = self.communicate(typed, PATIENCE)
            except subprocess.TimeoutExpired as wait:
                if wait.output == so_far:
                    self.kill()
                    raise
                so_far = wait.output
                typed = None
            else:
                texts = ((each or b"").decode().replace("\r\n", "\n") for each in streams)
                return self.returncode, *texts


def run(command, typed="", encoding="utf-8", cwd=None):
    """Run a real process to its end."""
    with Process(command, cwd=cwd, env=ENV | {"PYTHONIOENCODING": encoding}) as process:
        return process.finish(encoded(typed))


def patched(setup, game="golden_flower"):
    """The command for a game that is altered first, to change a wait or plant a fault."""
    return ["-c", f"import cards, {game}\n{setup}\n{game}.main()"]


def call(command, typed="", encoding="utf-8"):
    """Do as `run` does, but in this process, since starting Python is most of a test's time."""
    argv, status, errors = words(command), 0, io.StringIO()
    with io.TextIOWrapper(tempfile.TemporaryFile(), encoding) as stdin:
        stdin.buffer.write(encoded(typed))
        stdin.seek(0)
        out = io.TextIOWrapper(io.BytesIO(), encoding, newline="\n")
        streams = mock.patch.multiple(sys, argv=argv, stdin=stdin, stdout=out, stderr=errors)
        as_a_script = mock.patch("__main__.__spec__", None)
        with streams, as_a_script, mock.patch("signal.signal"):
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
    """Return the settings that this command would run its mode with."""
    found = []

    def settle(*arguments, real=cards.settle):
        found.append(real(*arguments))
        raise cards.Quit

    with mock.patch("cards.settle", settle):
        call(command, typed)
    return found[0]


class Processes(unittest.TestCase):
    def start(self, command, **how):
        process = Process(command, **how)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def folder(self, files=()):
        """Make a folder for this test, with these files in it, and return its short name."""
        folder = Path(str(len(os.listdir())))
        folder.mkdir()
        for name, source in dict(files).items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source, encoding="utf-8")
        return folder

    def output(self, command, typed="", encoding="utf-8", by=call):
        status, out, errors = by(command, typed, encoding)
        self.assertEqual((status, errors), (0, ""), command)
        return out

    def write(self, name, text, **beside):
        return str(self.folder({name: text, **beside}) / name)

    def altered(self, setup, game="golden_flower"):
        """Do as `patched` does, but in a script, which a tournament's referees run too."""
        return os.path.abspath(self.write("altered.py", patched(setup, game)[1]))

    def serve(self, command="golden_flower.py", options="", **streams):
        self.server = self.start(
            [*words(command), *words(f"serve --port 0 --seed 1 {options}")], **streams
        )
        first = self.server.line()
        self.assertRegex(first, r"^Listening on (127\.0\.0\.1|\[::1\]):\d+\s$")
        self.address = first.split()[-1]
        self.port = int(self.address.rpartition(":")[2])

    def dial(self, first_line=b""):
        sock = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        self.addCleanup(sock.close)
        return Peer(sock, wait=lambda: None).send(first_line)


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

    def test_without_a_seed_every_game_gets_its_own(self):
        for command in ("ninety_nine.py", "golden_flower.py", "memory.py --level 1"):
            seeds = {self.output(command, by=run).split()[-1] for _ in range(2)}
            self.assertEqual(len(seeds), 2, command)

    def test_a_file_of_moves_as_windows_saves_it(self):
        command, typed = WHOLE_GAMES[1]
        saved = typed.replace("\n", "\r\n").encode("utf-8-sig")
        self.assertEqual(self.output(command, saved), self.output(command, typed))

    def test_each_line_that_is_not_utf_8_is_refused(self):
        for encoding in ("gbk", "utf-16"):
            out = self.output("ninety_nine.py --seed 3", "４\n４".encode(encoding))
            self.assertEqual(out.count("That line is not UTF-8 text."), 2, encoding)
        out = self.output("ninety_nine.py --seed 3", b"\xe9\n4\n")
        self.assertRegex(out, "(?s)not UTF-8.*You played 4")

    def test_two_people_finish_memory(self):
        flips = flip_lines(1).split()
        typed = "\n".join([f"{flips[0]},{flips[-1]}", *flips])
        out = self.output("memory.py --players 2 --names Ann,Bob --seed 1", typed)
        self.assertRegex(out, r"Bob +270\n +Ann +0\n\nBob wins!")

    def test_friends_with_no_terminal_are_told_once_that_no_hand_is_hidden(self):
        for script, humans in itertools.product(SCRIPTS[:2], (1, 2)):
            out = self.output(f"{script} --humans {humans}")
            self.assertEqual(re.split(CARD, out)[0].count("no hand can be hidden"), humans - 1)

    def test_only_reveal_shows_the_board(self):
        self.assertEqual(
            len(re.findall(f"{CARD}|Jkr", self.output("memory.py --level 1 --reveal"))), 54
        )
        self.assertNotRegex(self.output("memory.py --level 1"), CARD)

    def test_utf_8_is_read_whatever_the_system_prefers(self):
        for encoding in ("cp1252", "gbk"):
            out = self.output("ninety_nine.py --seed 3", "4♦\n", encoding)
            self.assertIn("You played 4D", out)

    def test_commands_are_quoted_for_the_systems_shell(self):
        for system, quoted in (
            ("nt", r'C:\a.py "b c" [::1]:5'),
            ("posix", r"'C:\a.py' 'b c' '[::1]:5'"),
        ):
            with mock.patch("os.name", system):
                self.assertEqual(cards.shell_words(r"C:\a.py", "b c", "[::1]:5"), quoted)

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
                with mock.patch.dict(os.environ, COLUMNS="999"):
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
            "ninety_nine.py --seed=--": "'--' is not a whole number",
            "ninety_nine.py tournament expert Expert": "two or more different",
            "ninety_nine.py -n 6 serve": "serve must be the first word",
            "ninety_nine.py --games 5 simulate": "simulate must be the first word",
            "ninety_nine.py --humans 5": "from 0 to 4",
            "ninety_nine.py --cpu best": "reckless, random, greedy, expert",
            "ninety_nine.py simulate --show 3": "needs the --seed",
            "ninety_nine.py tournament expert": "two or more",
            "ninety_nine.py tournament expert random best": "no bot file best",
            "ninety_nine.py tournament expert random none*.py": "no bot file none*.py",
            "ninety_nine.py tournament expert random -n 3": "does not take -n",
            "ninety_nine.py -n 4 --cpu greedy,expert": "2 bots for 3 computer seats",
            "ninety_nine.py -n 2 --names a,b,c": "1 to 2 names",
            "ninety_nine.py --port 1": "does not take --port 1",
            "ninety_nine.py connect --lives=2": "does not take --lives",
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

    def test_help_gives_one_modes_options_and_names_the_other_modes(self):
        for flags, has, lacks in (
            ("--help", "--hand-size.*--humans.*greedy.*serve.*connect.*tournament", "--port"),
            ("serve -h", "--timeout N .*default 60", "--humans|choose"),
            ("tournament --help", r"choose\(view\).*--timeout N .*default 2\)", "--players"),
        ):
            out = " ".join(self.output(f"ninety_nine.py {flags}").split())
            self.assertRegex(out, has)
            self.assertNotRegex(out, lacks)

    def test_help_is_never_coloured(self):
        with mock.patch.dict(os.environ, FORCE_COLOR="1"):
            self.assertNotIn("\x1b", self.output("ninety_nine.py --plain --help"))

    def test_narrow_encodings_get_clean_ascii(self):
        for (command, typed), encoding in zip(WHOLE_GAMES * 2, ("ascii", "cp1252", "cp437", "gbk")):
            out = self.output(command, typed, encoding)
            self.assertEqual(out, self.output(command + " --ascii", typed))
            self.assertNotRegex(out, r"[^ -~\n]|\\|\?\?")
        out = self.output("golden_flower.py --names José,张", encoding="ascii")
        self.assertRegex(out, r"Jos\\xe9 .* \\u5f20 ")

    def test_plain_is_words(self):
        for command, typed in WHOLE_GAMES:
            out = self.output(command + " --plain", typed)
            self.assertTrue(out.isascii())
            self.assertRegex(out, "(queen|seven) of (hearts|spades)")
        terminal = cards.Terminal(ninety_nine.KIT, plain=True)
        for line, spoken in {
            "? Play 7, Q or A11": "? Play 7, queen or ace 11",
            "Your hand: A♠ (→ 1/11) 8♦ (BUST)": (
                "Your hand: ace of spades (makes 1 or 11), eight of diamonds (BUST)"
            ),
        }.items():
            self.assertEqual(terminal.render(line), [spoken])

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
        cards.Story(match, terminal).play(is_first=True)
        pauses = [call.args[0] for call in terminal.pause.call_args_list]
        self.assertEqual(pauses[:3], [0.5] * 3)
        self.assertLess(pauses[-1], 0.01)

    def test_a_level_is_the_bot_of_that_number(self):
        for level, bot in enumerate(memory.BOTS.values(), 1):
            for flags, typed in ((f"--level {level}", ""), ("", f"1\n{level}\n")):
                self.assertEqual(settings_of(f"memory.py {flags}", typed).computers, (bot,))

    def test_a_hint_is_worked_out_from_the_askers_own_hand(self):
        for seed in range(8):
            game = NinetyNine(cards.stream(seed, "deal"), 2)
            first = game.view(0).moves[0]
            advice = ninety_nine.expert(None, after(game, first).view(1))
            out = self.output(f"ninety_nine.py -n 2 --humans 2 --seed {seed}", f"{first}\nhint\n")
            self.assertIn(f"The expert's move: {advice}. ", out)

    def test_a_hint_is_the_same_however_often_it_is_asked_for(self):
        kit = ninety_nine.KIT._replace(hint=lambda rng, view, names: str(rng.random()))
        with mock.patch("ninety_nine.KIT", kit):
            out = self.output("ninety_nine.py", "hint\nhint\n")
        first, second = re.findall("The expert's move: .*", out)
        self.assertEqual(first, second)

    def test_a_games_own_mode_gets_its_seats(self):
        usual = cards.usual_modes(ninety_nine.KIT)
        serve = usual["serve"]
        modes = {
            "watch": cards.Mode("", print, usual["play"].options),
            "host": cards.Mode("", print, serve.options),
            "own": cards.Mode("", print, [cards.Option("--cpu", None, "its own")]),
        }
        with mock.patch("cards.usual_modes", return_value=modes):
            for flags, people in (("watch", 1), ("host --cpus 1", 3), ("own", 0)):
                settings = settings_of(f"ninety_nine.py {flags}")
                self.assertEqual((len(settings.names), settings.people), (4, people))

    def test_piped_input_is_told_of_a_blank_line(self):
        self.assertIn("You typed nothing", self.output("ninety_nine.py", "\n"))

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
        out = self.output(["golden_flower.py", "compare", "AS AH AD", "2C 3S 5C"])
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


class Programs(Processes):
    """What only a process of its own can show."""

    @posix_only
    def test_memory_sh_runs_from_anywhere(self):
        folder = self.folder()
        (folder / "link").symlink_to(HERE / "memory.sh")
        (folder / "python3").symlink_to(sys.executable)
        env = ENV | {"PATH": f"{folder.resolve()}:{ENV['PATH']}"}
        shell = {"cwd": folder, "env": env, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run(["./link", "--seed", "4"], input="0\n2\n" + flip_lines(4), **shell)
        usage = subprocess.run(["./link", "--help"], **shell).stdout
        self.assertTrue(
            done.stdout.startswith("===== WELCOME TO THE MEMORY GAME HUMANS AND ROBOTS =====\n")
        )
        self.assertIn("from 1 to 27", done.stdout)
        self.assertIn("Player 0 wins!", done.stdout)
        self.assertIn("usage: ./link ", usage)

    @posix_only
    def test_memory_sh_passes_over_a_python_that_is_too_old_or_does_not_run(self):
        pretence = "import sys; sys.version_info = (3, 14, 8)"
        too_old = f'[ "$1" = -Sc ] && exec {shlex.quote(sys.executable)} -Sc "{pretence}; $2"'
        for deed, name, status, said in (
            ("exit 49", "python", 0, "^usage:"),
            (too_old, "python3.15", 0, "^usage:"),
            (too_old, "unknown", 1, "needs Python 3.15"),
        ):
            folder = Path(self.write("python3", f"#!/bin/sh\n{deed}\n")).parent
            (folder / "python3").chmod(0o755)
            (folder / name).symlink_to(sys.executable)
            (folder / "dirname").symlink_to(shutil.which("dirname"))
            env = ENV | {"PATH": str(folder)}
            done = subprocess.run([HERE / "memory.sh", "--help"], env=env, capture_output=True)
            self.assertEqual(done.returncode, status)
            self.assertRegex((done.stdout + done.stderr).decode(), said)

    def test_an_older_python_stops_at_a_line_that_asks_for_3_15(self):
        before, _, rest = (HERE / "cards.py").read_text("utf-8").partition("\nlazy import ")
        for source in (before, *((HERE / script).read_text("utf-8") for script in SCRIPTS)):
            ast.parse(source, feature_version=(3, 9))
            self.assertNotIn("\nlazy ", source)  # which `ast` allows in any version
        self.assertIn("need Python 3.15", rest.splitlines()[0])

    def test_bad_answers_keep_the_turn_and_quit_exits_quietly(self):
        for script in SCRIPTS:
            typed = b"\xff\x00\xfe\n" + b"x" * 3_000_000 + b"\n\xc2\xb2\nquit\n"
            out = self.output(script, typed)
            questions = re.findall(r"(?m)^\? .*", out)
            self.assertEqual(questions, questions[:1] * 4)
            self.assertIn("too long", out)

    def test_input_from_nowhere_is_no_keyboard(self):
        process = self.start("ninety_nine.py --humans 0", stdin=subprocess.DEVNULL)
        self.assertRegex(process.finish()[1], r"wins!\s+Replay")

    def test_a_closed_pipe_is_no_error(self):
        for command in (*SCRIPTS, "memory.py --help"):
            process = self.start(command)
            process.stdout.close()
            process.stdin.close()
            self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (0, b""))

    def test_help_quotes_the_command_as_it_was_started(self):
        self.assertRegex(self.output("memory.py --help"), r"^usage: \S+ memory.py ")
        self.assertRegex(self.output("-m memory --help", by=run), r"^usage: \S+ -m memory ")

    @posix_only
    def test_ctrl_c(self):
        for script in SCRIPTS:
            process = self.start(script)
            process.until("\n? ")
            process.send_signal(signal.SIGINT)
            self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (130, b""))

    def test_local_play_loads_no_slow_module(self):
        slow = "asyncio socket selectors subprocess traceback"
        source = f"""import sys, golden_flower, memory, ninety_nine
for game in (golden_flower, memory, ninety_nine): game.main()
print(set({words(slow)}) & set(sys.modules))"""
        self.assertEqual(self.output(["-c", source], by=run).splitlines()[-1], "set()")


class Hosts(Processes):
    """Editors, notebooks and debuggers, which run a game inside a Python of their own."""

    class Idle(io.StringIO):  # it has no descriptor
        def isatty(self):
            return True

    class Thonny(Idle):  # it passes these on to the editor's own pipes
        fileno = mock.Mock(return_value=10**9)  # any use of which fails
        reconfigure = mock.Mock(side_effect=AssertionError("that is the editor's"))

    def play(self, shell, command, typed=""):
        streams = {"argv": words(command), "stdin": shell(typed), "stdout": shell()}
        with mock.patch.multiple(sys, **streams), mock.patch("signal.signal"):
            sys.modules[command.partition(".")[0]].main()
        return streams["stdout"].getvalue()

    def test_an_editor_plays_as_scrolling_text(self):
        for shell in (self.Idle, self.Thonny):
            for command, typed in WHOLE_GAMES:
                out = self.play(shell, f"{command} --delay 0", typed)
                self.assertEqual(("Wins so far" in out, "\x1b" in out), (True, False))
            with mock.patch("cards.KEY_REPEAT", 10**6):  # so this is a held Enter
                self.assertNotRegex(self.play(shell, "golden_flower.py --humans 2", "\n" * 9), CARD)
            with mock.patch("cards.run_mode", side_effect=OSError("the disk is full")):
                self.assertRaisesRegex(SystemExit, "disk is full", self.play, shell, "memory.py")

    def in_a_notebook(self, command, *typed):
        """Run a command in an event loop, with a replaced `input` and no standard input."""

        async def cell():
            with mock.patch("builtins.input", side_effect=[*typed, EOFError]):
                return call(command)

        return asyncio.run(cell())

    def test_a_notebook_plays_through_its_own_input(self):
        for command, typed in WHOLE_GAMES:
            status, out, errors = self.in_a_notebook(command, *typed.splitlines())
            self.assertEqual((status, errors), (0, ""))
            self.assertRegex(out, r"(?s)wins?!.*\? Play again")

    def test_a_notebook_says_what_it_cannot_do(self):
        out = self.in_a_notebook("golden_flower.py --humans 2", NotImplementedError)[1]
        self.assertIn("no hand can be hidden", out)
        with mock.patch("cards.listen", None), mock.patch("cards.Client", None):  # so no socket
            for mode in ("serve", "connect"):
                status, _, errors = self.in_a_notebook(f"golden_flower.py {mode}")
                self.assertEqual((status, "run this command in a terminal" in errors), (2, True))

    def test_idle_is_told_that_it_cannot_connect(self):
        shell = type("StdInputFile", (self.Idle,), {"__module__": "idlelib.run"})
        with contextlib.redirect_stderr(io.StringIO()) as errors, mock.patch("cards.Client", None):
            self.assertRaises(SystemExit, self.play, shell, "golden_flower.py connect")
        self.assertRegex(errors.getvalue(), "IDLE .* run this command in a terminal")

    def test_an_editor_that_only_wraps_input_plays_online(self):
        eclipse = patched("import builtins\nbuiltins.input = lambda *text, real=input: real(*text)")
        self.serve(eclipse, "--cpus 1")
        client = self.start([*eclipse, "connect", self.address])
        client.stdin.write(b"call\n")
        client.until("Guest called for 1")
        client.stdin.write(b"quit\n")
        self.assertIn("Guest left", self.server.until("Guest l"))
        self.assertEqual(client.finish()[::2], (0, ""))

    def test_an_exit_carries_no_error_for_a_host_to_show(self):
        bot = self.write("bot.py", "def choose(view): return 1 / 0")
        for flags in (f"simulate --cpu {bot}", "--cpu nobody", "-n 0"):
            with contextlib.redirect_stderr(io.StringIO()), self.assertRaises(SystemExit) as caught:
                self.play(io.StringIO, f"ninety_nine.py {flags}")
            end = caught.exception
            shown = traceback.format_exception(SystemExit, end, None)
            self.assertEqual(shown, [f"SystemExit: {1 if bot in flags else 2}\n"])

    def test_a_tournament_gives_ctrl_c_back_however_it_ends(self):
        for ending, status in (("signal.raise_signal(signal.SIGINT)", 130), ("os.close(-1)", 1)):
            host = f"""import atexit, os, signal
cards.Tournament.play = lambda *_: {ending}
atexit.register(lambda: os.write(2, repr(signal.getsignal(signal.SIGINT)).encode()))"""
            done = run([*patched(host), *words("tournament random steady")])
            self.assertEqual(done[0], status)
            self.assertIn("default_int_handler", done[2])

    def simulation(self, source="def choose(view):\n    return view.moves[0]"):
        """Write a bot, and return the arguments that simulate it."""
        return [*words("simulate --games 2 --seed 1 --cpu"), self.write("bot.py", source)]

    def shown(self, host, arguments=(), typed=""):
        """Run a game under a host, and return all that is shown."""
        _, out, errors = run([*host, HERE / "ninety_nine.py", *arguments], typed)
        return out + errors

    def test_a_notebook_lives_on(self):
        kernel = """import runpy, sys
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
print("still here, with", {"ninety_nine", "__bot__"} & set(sys.modules) or "no stray module")"""
        shown = self.shown(["-c", kernel], self.simulation())
        self.assertRegex(shown, "(?s)2 games.*still here, with no stray module")

    def test_a_debugger_stops_in_a_bot(self):
        arguments = self.simulation()
        typed = f"""tbreak {os.path.abspath(arguments[-1])}:2
continue
p 'seat', view.seat
continue
"""
        self.assertRegex(self.shown(["-m", "pdb"], arguments, typed), r"(?s)\('seat', 0\).*2 games")

    def test_a_profiler_gives_its_profile_and_is_not_taken_for_the_game(self):
        out = self.shown(["-m", "cProfile"], self.simulation())
        self.assertRegex(out, r"(?s)2 games.*bot.py:1\(choose\)")
        out = self.shown(["-m", "cProfile"], self.simulation("def choose(view): pass"))
        self.assertRegex(out, r"ninety_nine.py['\"]? simulate --cpu")

    def test_a_host_that_was_started_with_dash_m_is_not_taken_for_the_game(self):
        host = "import memory, sys\nsys.argv = ['memory.py', '--help']\nmemory.main()"
        _, out, _ = run("-m host", cwd=self.folder({"host.py": host}))
        self.assertRegex(out, r"^usage: \S+ memory.py ")


class Simulation(Processes):
    def test_it_repeats_and_the_shares_add_up(self):
        for script, bots in zip(
            SCRIPTS, ("expert,random,random", "expert,steady", "master,level1,level5")
        ):
            out = self.output(f"{script} simulate --cpu {bots} --games 12 --seed 1").splitlines()
            again = self.output(f"{script} simulate --seed 1 --games 12 --cpu {bots}").splitlines()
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

    def orders(self, bots, games):
        """Count how often each order of seats comes up in a simulation."""
        return collections.Counter(tuple(cards.seating(bots, 1, number)) for number in range(games))

    def test_a_few_bots_sit_in_every_order_alike(self):
        self.assertEqual(list(self.orders(3, 12).values()), [2] * 6)
        self.assertEqual(list(self.orders(4, 24).values()), [1] * 24)

    def test_many_bots_open_alike_and_follow_each_other_alike(self):
        orders = list(self.orders(7, 7 * 150).elements())
        openers = collections.Counter(order[0] for order in orders)
        self.assertEqual(list(openers.values()), [150] * 7)
        follows = collections.Counter(order[:2] for order in orders)
        self.assertEqual(len(follows), 7 * 6)
        self.assertLess(max(follows.values()), 45)  # of 25, on average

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
    def test_ctrl_c_prints_what_there_is_and_where_a_bot_was(self):
        source = """import itertools, signal
moves = itertools.count()
def choose(view):
    return view.moves[0] if next(moves) < 500 else signal.raise_signal(signal.SIGINT)"""
        status, out, errors = run(
            ["ninety_nine.py", "simulate", "--cpu", self.write("bot.py", source)]
        )
        self.assertEqual((status, out.count("% to ")), (130, 4))
        self.assertRegex(errors, r"^\S+bot.py, line 4: KeyboardInterrupt\n$")

    @posix_only
    def test_sigterm_in_a_bots_move_is_not_its_error(self):
        bot = self.write(
            "bot.py", "import signal\ndef choose(view): signal.raise_signal(signal.SIGTERM)"
        )
        for mode in ("simulate", "--humans=0"):
            self.assertEqual(run(["ninety_nine.py", mode, "--cpu", bot])[::2], (143, ""))

    def test_a_bot_that_chooses_from_a_set_repeats_however_the_game_is_started(self):
        bot = self.write("bot.py", "def choose(view): return list(set(view.moves))[0]")
        installed = self.write("ninety-nine", "from ninety_nine import main\nmain()")
        for mode in ("simulate --show 2", "--humans 0"):
            stories = {
                self.output(f"{start} {mode} --cpu {bot} --seed 1 -m 9", by=run)
                for start in ("ninety_nine.py", "-m ninety_nine", installed)
            }
            self.assertEqual(len(stories), 1)

    def test_the_readmes_bot(self):
        source = readme_block("mybot.py")
        self.assertLess(source.count("\n"), 10)
        bot = self.write("mybot.py", source)
        command = words("ninety_nine.py simulate --games 200 --seed 1 --cpu")
        out = self.output([*command, f"{bot},reckless"])
        self.assertGreater(float(re.search(r"([\d.]+)% +[\d.]+% to", out)[1]), 70)
        self.assertRegex(
            self.output(["ninety_nine.py", "--cpu", bot, "--seed", "1"], RANK_LINES), "wins?!"
        )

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
                r"bot\.py chose 'z9', but the moves were the strings 'a1'(?s:.*)--seed 5",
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
HOARDS_FILES = """import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
kept = []
def new_player(rng):
    kept.append(open(__file__))
    return lambda view: view.moves[0]"""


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
        source = "import os\nopen('notes').close()\nos.chdir('../..')\n" + FIRST
        folder = self.folder({"bots/bot.py": source, "bots/twin.py": source, "bots/notes": ""})
        for mode in ("simulate --cpu bots/bot.py", "tournament bots/bot.py bots/twin.py"):
            status, out, _ = run([HERE / "ninety_nine.py", *words(f"{mode} --games 2")], cwd=folder)
            self.assertEqual(status, 0)
            self.assertNotIn("failed", out)

    def test_a_bot_finds_its_data_in_play_and_in_a_replay_and_leaves_our_folder_as_it_was(self):
        source = "import pathlib\ndef choose(view): return pathlib.Path('move').read_text()"
        bot = self.write("bot.py", source, move="surrender")
        here = os.getcwd()
        for mode in ("--humans 0", "simulate --show 2"):
            self.assertIn("surrendered", self.output(f"{SCRIPTS[1]} {mode} --cpu {bot} --seed 1"))
        self.assertEqual(os.getcwd(), here)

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

    def test_new_player_is_called_though_there_is_a_choose(self):
        source = """seen = []
def choose(view):
    seen.append(view.seat)
    assert len(seen) == 1 + sum(seat == view.seat for seat, _ in view.history)
    return view.moves[0]
def new_player(rng):
    seen.clear()
"""
        for ending in ("", "    return choose", "    return real\nreal, choose = choose, print"):
            self.assertEqual(
                self.simulate(self.write("b.py", source + ending), more="--games 3")[2], ""
            )

    def test_a_long_path_is_shown_whole_above_its_figures_and_no_row_wraps(self):
        names = [f"{'a' * 20}{middle}{'z' * 30}/bot.py" for middle in "12"]
        names += ["short.py"] * 2
        folder = self.folder(dict.fromkeys(names, FIRST))
        bots = [str(folder / name) for name in names]
        for script in SCRIPTS[:2]:
            rows = self.simulate(*bots, more="--games 2", script=script)[1].splitlines()[2:-1]
            labels = [row.partition("%")[0][:-5].strip() if "%" in row else row for row in rows]
            wide = [f"  {names[0]}", "", f"  {names[1]}", ""]
            self.assertEqual(labels, [*wide, "short.py", "short.py"])
            self.assertEqual(len({row.index("%") for row in rows if "%" in row}), 1)

    def test_a_bot_file_is_a_normal_module(self):
        source = """import dataclasses, os, pickle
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

    def test_a_number_is_told_from_the_string_that_is_a_move(self):
        bot = self.write("bot.py", "def choose(view): return 3")
        self.assertRegex(self.simulate(bot)[2], r"chose 3, but the moves were the strings '\w+'")

    def test_what_a_bot_returns_or_raises_is_quoted_briefly(self):
        for deed in (
            "return 'x' * 10**6",
            "return [0] * 10**5",
            "raise KeyError('\\x1b\\n' * 10**5)",
        ):
            status, _, errors = self.simulate(self.write("bot.py", f"def choose(view): {deed}"))
            self.assertEqual((status, len(errors) < 600, errors.count("\n")), (1, True, 3))

    def test_a_breakpoint_stops_only_in_the_game_that_is_shown(self):
        source = """games = []
def new_player(rng):
    games.append(rng)
def choose(view):
    breakpoint()
    return view.moves[0]"""
        command = f"ninety_nine.py simulate --cpu {self.write('bot.py', source)},random --seed 1"
        typed = "p 'game', len(games)\n" + "continue\n" * 99
        out = self.output(f"{command} --show 3", typed, by=run)
        self.assertRegex(out, r"(?s)^── Game 3 .*\('game', 3\).*wins!")

    def test_its_functions_may_be_lazy_imports_and_an_unused_one_stays_unloaded(self):
        plan = f"{FIRST}def new_player(rng): return choose"
        for name in ("choose", "new_player"):
            source = f"lazy import unused\nlazy from plan import {name}"
            bot = self.write("bot.py", source, **{"plan.py": plan, "unused.py": "1 / 0"})
            self.assertEqual(self.simulate(bot, more="--games 2")[::2], (0, ""))
            Path(bot).with_name("plan.py").write_text("import math\nmath.pie")
            self.assertIn("in plan.py, line 2: AttributeError", self.simulate(bot)[2])

    def test_a_misspelling_gets_the_whole_of_pythons_hint(self):
        deep = "a-long-name/" * 11
        for source, hint in (
            ("def choose(v): v.directon", "Did you mean '.direction' instead of '.directon'?"),
            ("from ninety_nine import *\ntotal_afer", "Did you mean: 'total_after'?"),
            ("from ninety_nine import total_afer", "Did you mean: 'total_after'?"),
            (f"import sys\nsys.path += [{deep!r}]\nfrom plan import chose", "mean: 'choose'?"),
        ):
            bot = self.write("bot.py", source, **{f"{deep}plan.py": FIRST})
            self.assertIn(f"{hint}\n", self.simulate(bot)[2])

    def test_a_bot_that_takes_the_game_for_a_package_is_told_so(self):
        bot = self.write("bot.py", "import ninety_nine.rules")
        # Only without -S does Python look for a hint in the game's module.
        command = [sys.executable, HERE / "ninety_nine.py", "--cpu", bot]
        errors = subprocess.run(command, capture_output=True, encoding="utf-8").stderr
        self.assertRegex(errors, "line 1: ModuleNotFoundError.* is not a package\n$")

    @posix_only
    def test_a_bot_that_uses_up_the_open_files_gets_its_line_and_its_results(self):
        bot = self.write("bot.py", HOARDS_FILES)
        status, out, errors = run(f"ninety_nine.py simulate --cpu {bot},random")
        self.assertEqual((status, set(shares_in(out))), (1, {"bot.py", "random"}))
        self.assertRegex(errors, r"^\S+, line 5: OSError.*Too many open files.*\n.*\n.*--show")
        at_once = "\ndef new_player(rng):\n    while True: kept.append(open(__file__))"
        bot = self.write("bot.py", HOARDS_FILES + at_once)
        _, out, errors = run(f"ninety_nine.py simulate --cpu {bot},random --seed 1 --show 1")
        self.assertIn("line 8, in new_player", out)
        self.assertRegex(errors, r"^\S+, line 8: OSError.*Too many open files.*\n$")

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


def seed_for(*bots):
    """Return a seed with which a tournament gives these two bots their sides in this order."""
    entries = [cards.Entry(bot, bot) for bot in bots]

    def sides(seed):
        return cards.Pair(settings_of(f"ninety_nine.py tournament --seed {seed}"), entries).job.bots

    return next(seed for seed in range(99) if sides(seed) == list(bots))


class Classmates(Processes):
    """Two entries that do the same thing to their Python. Ann calls, and Bob surrenders."""

    OPENING = "import os, sys\nhere = os.path.dirname(__file__)\n"
    HELPED = "def choose(view):\n    import helper\n    return helper.MOVE\n"

    def check(self, source, **beside):
        """`source` and the files `beside` have "{move}" for each one's move."""
        files = {}
        for student, move in (("ann", "call"), ("bob", "surrender")):
            for name, text in {"bot.py": source, **beside}.items():
                files[f"{student}/{name}"] = text.replace("{move}", move)
        folder = self.folder(files)
        simulation = "simulate --cpu ann/bot.py,bob/bot.py"
        tournament = f"tournament */bot.py --timeout {PATIENCE}"
        for mode in (simulation, tournament):
            status, out, errors = run(f"golden_flower.py {mode} --games 4 --seed 1", cwd=folder)
            self.assertEqual((status, errors), (0, ""))
            self.assertEqual(shares_in(out), {"ann/bot.py": "100.0", "bob/bot.py": "0.0"}, out)

    def test_helpers_of_one_name_in_folders_that_they_add(self):
        for adding in (
            "sys.path.insert(0, os.path.join(here, 'lib'))",
            "sys.path = [*sys.path, os.path.join(here, 'lib')]",
            "os.chdir(here); sys.path.append('lib')",
        ):
            self.check(
                f"{self.OPENING}{adding}\n{self.HELPED}", **{"lib/helper.py": "MOVE = '{move}'"}
            )

    def test_each_reads_and_writes_in_its_own_folder(self):
        source = """with open("notes", "w") as notes, open("move") as data:
    notes.write(data.read())
def choose(view):
    with open("notes") as notes: return notes.read()"""
        self.check(source, move="{move}")

    def test_one_changes_folder_and_the_other_does_not(self):
        source = """if "{move}" == "call": os.chdir("..")
def choose(view): return open("ann/move" if "{move}" == "call" else "move").read()"""
        self.check(self.OPENING + source, move="{move}")

    def test_a_move_that_is_a_member_of_an_enum(self):
        self.check("""import enum
class Move(str, enum.Enum):
    MINE = "{move}"
def choose(view):
    moves = [move for hand in (view, *view.past) for _, move in hand.history]
    assert set(map(type, moves)) <= {str}
    return Move.MINE""")

    def test_each_wraps_the_output(self):
        for inner in ("buffer", "detach()"):
            self.check(f"""import io, sys
sys.stdout = io.TextIOWrapper(sys.stdout.{inner}, encoding="utf-8")
sys.stderr = io.TextIOWrapper(sys.stderr.{inner}, encoding="utf-8")
def choose(view):
    print("♠")
    return "{{move}}" """)

    def test_a_helper_that_is_imported_in_a_move_wraps_the_output(self):
        helper = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')\n"
        self.check(self.HELPED, **{"helper.py": helper + "MOVE = '{move}'"})


class Savers(Processes):
    """Bots that keep what they learn in files."""

    COUNTS_RUNS = """import atexit, pathlib
runs = pathlib.Path("runs")
before = int(runs.read_text())
atexit.register(lambda: runs.write_text(str(before + 1)))
"""
    LOGS = """log = open("log", "a")
def choose(view):
    print(view.total, file=log)
    with open("proof", "a") as proof: print(view.total, file=proof)
    return view.moves[0]
"""

    def in_each_mode(self, source, **beside):
        """Run a bot in each mode, from the folder above its own. Yield its folder after each."""
        for mode in (
            "--humans 0 --cpu ann/bot.py,random",
            "simulate --games 3 --cpu ann/bot.py,random",
            f"tournament ann/bot.py random --games 3 --timeout {PATIENCE}",
        ):
            files = {f"ann/{name}": text for name, text in {"bot.py": source, **beside}.items()}
            folder = self.folder(files)
            self.assertEqual(run(f"ninety_nine.py {mode} --seed 1", cwd=folder)[::2], (0, ""))
            self.assertEqual(os.listdir(folder), ["ann"])
            yield folder / "ann"

    def test_handlers_run_in_the_bots_folder_as_in_a_script(self):
        source = """import atexit, pickle
class Note: pass
def note(text, end=""):
    import helper
    pickle.dumps(Note())
    with open("notes", "a") as notes: notes.write(text + end)
@atexit.register
def last(): note("last")
atexit.register(note, "first", end=", ")
def unwanted(): note("unwanted")
def new_player(rng):
    atexit.unregister(unwanted)
    atexit.unregister(last)
    atexit.register(last)
atexit.register(unwanted)
"""
        for folder in self.in_each_mode(source + FIRST, **{"helper.py": ""}):
            self.assertEqual((folder / "notes").read_text(), "lastfirst, ")

    def test_handlers_run_after_the_bots_threads_have_ended(self):
        source = """import atexit, pathlib, threading
notes = []
def work():
    threading.main_thread().join()
    notes.append("done")
threading.Thread(target=work).start()
atexit.register(lambda: pathlib.Path("notes").write_text("".join(notes)))
"""
        for folder in self.in_each_mode(source + FIRST):
            self.assertEqual((folder / "notes").read_text(), "done")
        bot = self.write("bot.py", source + FIRST)
        self.output([*patched(""), *words(f"simulate --games 1 --cpu {bot},steady")], by=run)
        self.assertEqual(Path(bot).with_name("notes").read_text(), "done")  # in a host too

    def test_a_librarys_handler_saves_nothing_in_a_rivals_folder(self):
        scratch = "import os, tempfile\nkept = tempfile.TemporaryDirectory()\nos.chdir(kept.name)\n"
        saves = "import os, weakref\nweakref.finalize(os, os.mkdir, 'notes')\n"
        folder = self.folder({"ann/bot.py": scratch + FIRST, "mine.py": saves + FIRST})
        done = run("ninety_nine.py simulate --games 1 --cpu ann/bot.py,mine.py", cwd=folder)
        self.assertEqual((done[::2], (folder / "notes").exists()), ((0, ""), True))

    @unittest.skipUnless(sys.platform == "linux", "it needs fork")
    def test_a_process_that_a_bot_starts_ends_in_its_usual_way(self):
        source = f"""import multiprocessing
forks = multiprocessing.get_context("fork")
answers = forks.Queue()
forks.Process(target=answers.put, args=["x" * 10**6]).start()
answers.get(timeout={PATIENCE})
"""
        bot = self.write("bot.py", source + FIRST)
        self.assertIn("1 game", self.output(f"{SCRIPTS[1]} simulate --games 1 --cpu {bot}", by=run))

    def test_a_host_keeps_a_library_that_a_bot_was_the_first_to_import(self):
        source = "import logging\nlogging.basicConfig(filename='log', filemode='w')\n"
        bot = self.write("bot.py", f"{source}logging.error('loaded')\n{FIRST}")
        twice = patched("golden_flower.main()")
        self.output([*twice, *words(f"simulate --games 1 --cpu {bot},steady")], by=run)
        self.assertEqual(Path(bot).with_name("log").read_text().count("loaded"), 2)

    def test_a_file_that_is_left_open_has_every_line(self):
        for folder in self.in_each_mode("from helper import choose", **{"helper.py": self.LOGS}):
            self.assertEqual((folder / "log").read_text(), (folder / "proof").read_text())
        for folder in self.in_each_mode(self.LOGS):
            self.assertEqual((folder / "log").read_text(), (folder / "proof").read_text())

    def test_what_saves_as_it_is_dropped_saves_in_the_bots_folder(self):
        source = """class Notes:
    def __del__(self):
        with open("notes", "w") as notes: notes.write("saved")
notes = Notes()
"""
        for folder in self.in_each_mode(source + FIRST):
            self.assertEqual((folder / "notes").read_text(), "saved")

    def test_an_owner_is_dropped_before_what_it_owns_as_a_shelf_must_be(self):
        source = """import gc
class Part:
    def __del__(self):
        with open("order", "a") as order: order.write(self.name)
gc.disable()  # so that the owner is in an older generation, as it may be by chance
owner = Part()
gc.collect(0)
owner.owned = Part()
owner.name, owner.owned.name = "owner ", "owned"
"""
        for folder in self.in_each_mode(source + FIRST):
            self.assertEqual((folder / "order").read_text(), "owner owned")

    @posix_only
    def test_a_handler_may_remove_the_folder_that_its_bot_works_in(self):
        source = """import atexit, os
os.mkdir("scratch")
os.chdir("scratch")
atexit.register(os.rmdir, os.getcwd())
"""
        for folder in self.in_each_mode(source + FIRST):
            self.assertEqual(os.listdir(folder), ["bot.py"])

    def test_a_bot_learns_from_run_to_run_in_a_host_even_when_it_fails(self):
        broken = "atexit.register(lambda: 1 / 0)\ndef choose(view): pass"
        here = os.getcwd()
        for ending, status, said in ((FIRST, 0, "^$"), (broken, 1, "line 5: ZeroDivisionError")):
            bot = self.write("bot.py", self.COUNTS_RUNS + ending, runs="0")
            for _ in range(3):
                done = call(f"ninety_nine.py simulate --games 1 --cpu {bot},random")
                self.assertEqual((done[0], os.getcwd()), (status, here))
                self.assertRegex(done[2], said)
            self.assertEqual(Path(bot).with_name("runs").read_text(), "3")

    def on_each_side(self, rival, flags=f"--timeout {PATIENCE}"):
        """Play a bot that saves slowly against a rival. Yield the output, and what was saved."""
        slowly = "import time\natexit.register(time.sleep, 0.1)\n"
        for bots in itertools.permutations(["bot.py", "rival.py"]):
            files = {"bot.py": self.COUNTS_RUNS + slowly + FIRST, "rival.py": rival, "runs": "0"}
            folder = self.folder(files)
            command = f"ninety_nine.py tournament *.py --games 1 --seed {seed_for(*bots)} {flags}"
            yield run(command, cwd=folder)[1], (folder / "runs").read_text()

    def test_a_bot_saves_though_its_rival_fails(self):
        for out, runs in self.on_each_side("def choose(view): 1 / 0"):
            self.assertEqual((re.findall(r"(\S+) failed: ", out), runs), (["rival.py"], "1"))

    def test_what_a_bot_does_after_its_last_game_changes_no_mark_and_no_rivals_file(self):
        for deed in ("os._exit, 1", "lambda: 1 / 0"):
            rival = f"import atexit, os\natexit.register({deed})\n{FIRST}"
            for out, runs in self.on_each_side(rival):
                self.assertEqual((set(shares_in(out)), runs), ({"bot.py", "rival.py"}, "1"))

    def test_a_bot_that_does_not_end_is_ended_and_its_rivals_failure_stands(self):
        hurried = """import atexit, cards, threading
def hurry(referee, end=cards.Referee.end):  # only now, so a busy computer fails no move
    referee.limit = 0
    cards.ALARM_SECONDS = 0.05
    end(referee)
cards.Referee.end = hurry
"""
        for deed, bots in itertools.product(
            ("atexit.register(threading.Event().wait)", "threading.Timer(9999, print).start()"),
            itertools.permutations(["bot.py", "rival.py"]),
        ):
            files = {"bot.py": f"{hurried}{deed}\n{FIRST}", "rival.py": "def choose(v): 1 / 0"}
            flags = f"--timeout {PATIENCE} --seed {seed_for(*bots)}"
            out = run(f"ninety_nine.py tournament *.py {flags}", cwd=self.folder(files))[1]
            failures = re.findall(r"(\S+) failed: .* (\w+Error)", out)
            self.assertEqual(failures, [("rival.py", "ZeroDivisionError")])

    def test_a_bot_that_is_about_to_be_killed_does_not_begin_to_save(self):
        files = {"bot.py": self.COUNTS_RUNS + FIRST, "runs": "0"}
        folder = self.folder(files | {"rival.py": "import os\ndef choose(view): os._exit(0)"})
        flags = f"tournament *.py --timeout {PATIENCE} --seed {seed_for('rival.py', 'bot.py')}"
        run([*patched("cards.TICK = 0.5"), *words(flags)], cwd=folder)  # so it would have time
        self.assertEqual((folder / "runs").read_text(), "0")


@posix_only
class Stops(Processes):
    """A tournament is stopped while one of its bots is half-way through a file."""

    # The tournament leaves a sign as it waits, which lets the bot go on.
    SIGNS = """import time
def wait(pair, deadline, real=cards.Pair.wait, sleep=time.sleep):
    time.sleep = lambda seconds: open("waits", "w").close() or sleep(seconds)
    real(pair, deadline)
cards.Pair.wait = wait
"""
    SAVES = """import atexit, os, time
def save():
    with open("notes", "a") as notes:
        print("begun", file=notes, flush=True)
        while not os.path.exists("waits"): time.sleep(0.005)
        time.sleep(0.02)
        print("whole", file=notes)
"""
    AT_EXIT = "import atexit, os\natexit.register(os.mkdir, 'saved')\n"

    def stopped(self, files, seconds, signs=(signal.SIGINT,), games=1):
        """Stop bot.py against rival.py on each side. Yield the folder, and the first's name."""
        script = self.altered(f"{self.SIGNS}cards.STOP_SECONDS = {seconds}")
        for bots, sign in zip(itertools.permutations(files), itertools.cycle(signs)):
            folder = self.folder(files)
            flags = f"tournament *.py --timeout 999 --games {games} --seed {seed_for(*bots)}"
            process = self.start([script, *words(flags)], cwd=folder)
            self.wait_for((folder / "notes").exists)
            self.wait_for(lambda p=process, s=sign: p.send_signal(s) or p.poll() is not None)
            status, out, errors = process.finish()
            self.assertIn((status, errors), [(128 + sign, ""), (-sign, "")])
            self.assertRegex(out, "^.*stopped early")
            self.assertNotIn("failed", out)
            yield folder, bots[0]

    def wait_for(self, condition):
        for _ in range(PATIENCE * 200):
            if condition():
                return
            time.sleep(0.005)
        self.fail("it never happened")

    def test_a_pair_that_is_saving_finishes_however_often_it_is_stopped(self):
        files = {"bot.py": f"{self.SAVES}atexit.register(save)\n{FIRST}"}
        files["rival.py"] = self.AT_EXIT + FIRST
        for folder, first in self.stopped(files, 0, (signal.SIGTERM, signal.SIGINT)):
            self.assertEqual((folder / "notes").read_text(), "begun\nwhole\n")
            self.assertEqual((folder / "saved").exists(), first == "bot.py")  # the second is sooner

    def test_a_move_that_is_under_way_finishes_and_no_save_begins(self):
        files = {"bot.py": f"{self.SAVES}{self.AT_EXIT}def choose(v): return save() or v.moves[0]"}
        files["rival.py"] = self.AT_EXIT + FIRST
        for folder, _ in self.stopped(files, 999, (signal.SIGHUP, signal.SIGINT), games=9):
            self.assertEqual((folder / "notes").read_text(), "begun\nwhole\n")
            self.assertFalse((folder / "saved").exists())

    def test_what_was_written_to_an_open_file_is_kept(self):
        logs = "log = open(__file__ + '.log', 'w')\nlog.write('kept')\n"
        files = {"bot.py": f"{logs}{self.SAVES}def choose(v): return save() or v.moves[0]"}
        files["rival.py"] = logs + FIRST
        for folder, _ in self.stopped(files, 999, games=9):
            self.assertEqual([log.read_text() for log in folder.glob("*.log")], ["kept"] * 2)

    @unittest.skipUnless(sys.platform == "linux", "it needs fork")
    def test_a_process_that_shares_the_referees_pipes_holds_up_no_stop(self):
        forks = "import os, signal\nif os.fork() == 0: signal.pause()\n"
        moves = f"{forks}{self.SAVES}def choose(v): return save() or v.moves[0]"
        for folder, _ in self.stopped({"bot.py": moves, "rival.py": forks + FIRST}, 999, games=9):
            self.assertEqual((folder / "notes").read_text(), "begun\nwhole\n")

    def test_a_closed_window_cuts_no_save(self):
        folder = self.folder({"bot.py": f"{self.SAVES}atexit.register(save)\n{FIRST}"})
        script = self.altered(self.SIGNS)
        window, tty = os.openpty()
        self.addCleanup(os.close, tty)
        flags = words("tournament bot.py steady --games 1 --timeout 999 --csv out.csv")
        process = self.start([script, *flags], cwd=folder, stdout=tty)
        self.wait_for((folder / "notes").exists)
        os.close(window)  # so that the tournament can show nothing more
        process.send_signal(signal.SIGHUP)
        process.finish()
        self.assertEqual((folder / "notes").read_text(), "begun\nwhole\n")
        self.assertEqual(len(read_csv(folder / "out.csv")), 2)

    def test_stuck_pairs_share_two_seconds_and_one_that_is_saving_gets_all_it_needs(self):
        def seconds_to_stop(ending):
            entries = [cards.Entry(name, name) for name in ("a.py", "b.py", "c.py")]
            settings = settings_of("ninety_nine.py tournament --timeout 999")
            tournament = cards.Tournament(settings, entries)
            tournament.started = tournament.waiting
            sleeps = []
            referee = mock.Mock(poll=lambda: 0 if sum(sleeps) > 9 else None)
            with mock.patch("cards.start_referee", return_value=referee):
                for pair in tournament.started:
                    pair.start()
            if ending:
                getattr(pair, ending)[cards.IS_ENDING] = True
            clock = mock.Mock(monotonic=lambda: sum(sleeps), sleep=sleeps.append)
            with mock.patch.multiple(cards, time=clock, end_group=cards.ignore):
                tournament.started[1].close()  # it is over, but has not been counted
                tournament.stop_pairs()
            return round(sum(sleeps), 1)

        self.assertEqual(list(map(seconds_to_stop, ("", "score", "other_score"))), [2, 9, 9])


def shell_split(line):
    return [word.strip('"') for word in shlex.split(line, posix=os.name == "posix")]


def shares_in(out):
    return dict(re.findall(r"(?m)^  (\S.*?)\s+([\d.]+)% +[\d.]+% to", out))


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


EARLY_ALARM = "import cards\ncards.ALARM_SECONDS = 0.1\n"  # for a game in which both sides hang


class Tournaments(Processes):
    def ranked(self, folder, *flags, script="ninety_nine.py"):
        """Run a tournament in a folder of bots. No sound bot is slow enough for its time limit."""
        command = [script, *words(f"tournament --seed 1 --timeout {PATIENCE}"), *flags]
        status, out, errors = run(command, cwd=folder)
        self.assertEqual((status, errors), (0, ""))
        return out

    def failures_on_each_side(self, files, flags=""):
        """Play bot.py against rival.py from each side. Return what is said of the failures."""
        runs = {}
        with concurrent.futures.ThreadPoolExecutor() as pool:  # so that alarms are waited for once
            for bots in itertools.permutations(["bot.py", "rival.py"]):
                folder = self.folder({"rival.py": FIRST, **files})
                more = words(f"--seed {seed_for(*bots)} {flags}")
                runs[bots] = functools.partial(self.ranked, folder, *bots, *more)
            outputs = list(pool.map(lambda play: play(), runs.values()))
        reports = []
        for bots, out in zip(runs, outputs):
            self.assertEqual(re.findall(r"(?m)^(\S+) failed: ", out), ["bot.py"], out)
            self.assertRegex(out, " against ".join(bots) + "|while loading")
            reports.append(out.partition("bot.py failed: ")[2])
        return reports

    def test_an_entry_that_changes_a_table_of_the_game_changes_no_mark(self):
        marks = []
        for deed in ("", "import golden_flower\ngolden_flower.VALUES.clear()\n"):
            folder = self.folder({"bot.py": deed + FIRST})
            marks.append(self.ranked(folder, *words("bot.py steady --games 9"), script=SCRIPTS[1]))
        self.assertEqual(marks[0], marks[1])

    def test_a_failure_is_its_own_entrys_on_either_side(self):
        for source, cause in (
            ("import os\nos._exit(0)", "while loading, it ended its process"),
            ("def new_player(rng): 1 / 0", "line 1: ZeroDivisionError"),
            ("import os\ndef choose(view): os.close(1); os._exit(0)", "it ended its process"),
        ):
            for report in self.failures_on_each_side({"bot.py": source}):
                self.assertRegex(report, cause)

    def test_a_breakpoint_is_as_harmless_as_print(self):
        source = "breakpoint(header='loading')\ndef choose(v): return breakpoint() or v.moves[0]"
        out = self.ranked(self.folder({"a.py": source, "b.py": source}), "*.py", "--games=2")
        self.assertEqual(set(shares_in(out)), {"a.py", "b.py"})

    @posix_only
    def test_an_entry_that_uses_up_the_open_files_is_told_so(self):
        for report in self.failures_on_each_side({"bot.py": HOARDS_FILES}):
            self.assertRegex(report, "line 5: OSError.*Too many open files")

    @unittest.skipUnless(sys.platform == "linux", "other systems may not heed the limit")
    def test_a_leak_does_not_use_up_the_rivals_memory(self):
        source = """import resource
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
kept = []
def choose(view):
    {}
    return view.moves[0]"""
        leaks = source.format("kept.append(bytes(10**7))")
        needs_room = source.format("bytes(10**8)")
        for report in self.failures_on_each_side({"bot.py": leaks, "rival.py": needs_room}):
            self.assertIn("line 5: MemoryError", report)

    def test_an_entry_is_to_blame_if_the_game_fails_in_its_process_alone(self):
        source = "import cards\ndef deal(_): raise MemoryError\ncards.Series.deal = deal\n"
        for report in self.failures_on_each_side({"bot.py": source + FIRST}):
            self.assertRegex(report, r"\.py, MemoryError\n")

    def test_an_entry_is_to_blame_if_its_process_ends_while_the_rival_thinks(self):
        imports = "import os, threading, time\n"
        ends = """def end():
    while not os.path.exists("thinking"): time.sleep(0.01)
    os.mkdir("ending")
    os._exit(0)
threading.Thread(target=end).start()
"""
        thinks = """def choose(view):
    os.makedirs("thinking", exist_ok=True)
    while not os.path.exists("ending"): time.sleep(0.01)
    return view.moves[0]"""
        files = {"bot.py": imports + ends + FIRST, "rival.py": imports + thinks}
        for report in self.failures_on_each_side(files, "--games 1000000"):
            self.assertIn("it ended its process", report)

    def test_the_house_rules_and_the_seed_reach_both_sides_of_a_pair(self):
        source = """def choose(view):
    with open(__file__ + ".notes", "a", encoding="utf-8") as notes:
        print(view.hands, *view.hand, file=notes)
    return "call" """
        seen = []
        for seed in (1, 1, 2):
            folder = self.folder({"a.py": source, "b.py": source})
            self.ranked(
                folder, *words(f"*.py --games 2 --hands 1 --seed {seed}"), script=SCRIPTS[1]
            )
            notes = [(folder / f"{name}.py.notes").read_text("utf-8") for name in "ab"]
            self.assertEqual(set(re.findall(r"(?m)^\d+", "".join(notes))), {"1"})
            seen.append(set(re.findall(CARD, "".join(notes))))
        self.assertEqual(seen[0], seen[1])
        self.assertNotEqual(seen[0], seen[2])

    def test_no_entry_harms_another_and_the_marks_repeat(self):
        imports = "import random\nfrom ninety_nine import total_after\n"
        sound = {
            "dice.py": imports + "def choose(view): return random.choice(view.moves)",
            "sets.py": "def choose(view): return list(set(view.moves))[0]",
            "typo.py": "import random\nrandom.seed = random.choice = 42\n" + FIRST,
            "meddles.py": "import ninety_nine\nninety_nine.total_after = 0\n" + FIRST,
            "ninety_nine.py": "import os\nprint('noise\\udcff'); os.write(2, b'noise')\n" + FIRST,
        }
        bad = {
            "Lee, Añn.py": ("\ufeffdef choose(v): return 1 / 0", "line 1: ZeroDivisionError"),
            "ctrl_c.py": ("def choose(view): raise KeyboardInterrupt", "KeyboardInterrupt"),
            "dumps.py": ("import json\ndef choose(v): json.dumps([{1}])", "TypeError: .* set "),
            "exits.py": ("import sys\ndef choose(view): sys.exit()", "SystemExit"),
            "asks.py": ("def choose(view): return input()", "EOFError"),
            "junk.py": ("def choose(view): return iter(view.moves)", "chose <tuple_iterator"),
            "vanishes.py": ("import os\ndef choose(view): os._exit(0)", "ended its process"),
            "syntax.py": ("def choose(view)", "while loading, line 1: SyntaxError"),
            "helped.py": ("import helper", "while loading, in helper.py, line 7: SyntaxError"),
        }
        sources = {name: source for name, (source, _) in bad.items()}
        folder = self.folder(sound | sources | {"helper.py": "\n" * 6 + "def f()"})
        entries = [*sound, *bad, "greedy"]
        out = self.ranked(folder, *entries, *words("--games 31 --jobs 1 --csv 1.csv"))
        self.ranked(folder, *reversed(entries), *words("--games 31 --jobs 3 --csv 2.csv"))
        self.assertEqual((folder / "1.csv").read_bytes(), (folder / "2.csv").read_bytes())
        table, _, failures = out.partition("\n\n")
        alone = self.ranked(folder, *sound, "greedy", "--games", "31")
        self.assertEqual(table + "\n", alone.replace("6 entries", "15 entries"))
        shares = [float(share) for share in shares_in(table).values()]
        self.assertEqual((shares, round(sum(shares))), (sorted(shares, reverse=True), 300))
        self.assertNotIn("noise", out)
        for name, (_, cause) in bad.items():
            found = re.search(f"(?m)^{name} failed: .*{cause}.*\n(?:  To see it: (.*))?", failures)
            self.assertTrue(found, name)
            if not re.search("while loading|ended its", cause):
                way = shell_split(found[1])
                _, _, errors = run([SCRIPTS[0], *way[way.index("simulate") :]], cwd=folder)
                self.assertRegex(errors, f"{name}.*{cause}")

    def test_an_entry_that_fails_against_one_rival_counts_for_nobody(self):
        source = "def choose(view): return view.moves[0] if view.stake == 1 else 1 / 0"
        folder = self.folder({"timid.py": source, "calls.py": FIRST})
        out = self.ranked(
            folder,
            *words("--games 20 --ante 1 --hands 2 --csv out.csv random *.py"),
            script=SCRIPTS[1],
        )
        self.assertEqual([row["games"] for row in read_csv(folder / "out.csv")], ["20", "20", "0"])
        self.assertRegex(out, r"timid.py failed: in game \d+ of .*\n.* --hands 2 .*--show \d+")

    def test_a_failure_survives_a_report_that_is_rewound_as_on_windows(self):
        def rewound(command, stderr, start=subprocess.Popen, **how):
            stderr.seek(0)
            return start(command, stderr=stderr, **how)

        bot = self.write("bot.py", "def choose(view): return 1 / 0")
        with mock.patch("subprocess.Popen", rewound):
            out = self.output(f"ninety_nine.py tournament {bot} random --timeout {PATIENCE}")
        self.assertRegex(out, "bot.py failed: in game 1 .*ZeroDivisionError")

    def test_a_failed_entry_plays_no_more_and_the_pairs_go_in_rounds(self):
        noting = (
            "import os\nprint(os.path.basename(__file__)[0], end='', file=open('loads', 'a'))\n"
        )
        folder = self.folder({f"{name}.py": noting + FIRST for name in "abcdef"})
        self.ranked(folder, *words("*.py --games 1 --jobs 1"))
        early = collections.Counter((folder / "loads").read_text()[:14])
        self.assertLessEqual(set(map(early.get, "abcdef")), {1, 2, 3})
        folder = self.folder({"x.py": noting + "1 / 0"})
        self.ranked(folder, *words("x.py greedy random expert --games 1 --jobs 1"))
        self.assertEqual((folder / "loads").read_text(), "x")

    def test_a_bot_pays_only_for_the_time_of_its_own_thread(self):
        source = """import cards, threading, time
cards.REAL_TIME = 1000  # however busy this computer is
def think():
    end = time.thread_time() + 0.15
    while time.thread_time() < end: pass
def new_player(rng):
    {}
    return lambda view: view.moves[0]"""
        in_another = "thread = threading.Thread(target=think); thread.start(); thread.join()"
        folder = self.folder(
            {"own.py": source.format("think()"), "other.py": source.format(in_another)}
        )
        out = self.ranked(folder, *words("*.py --games 1 --timeout 0.1"))
        self.assertEqual(re.findall(r"(\S+) failed: .*took over 0.1 s", out), ["own.py"])

    def test_a_sleeper_has_five_times_the_limit_for_each_move(self):
        source = """import time
def choose(view):
    time.monotonic = lambda clock=time.monotonic: clock() + {}
    return view.moves[0]"""
        folder = self.folder({"naps.py": source.format(400), "sleeps.py": source.format(501)})
        out = self.ranked(folder, *words("*.py random --games 1 --timeout 100"))
        self.assertEqual(re.findall(r"(\S+) failed: .*500 s", out), ["sleeps.py"])

    def test_a_bot_that_never_answers_is_ended_and_its_line_is_given(self):
        source = (
            "import time\ntime.sleep(0.3)  # it has longer to load\ndef choose(v):\n  import 想"
        )
        files = {"bot.py": source, "想.py": "import re\nre.match('(a+)+b', 'a' * 99)"}
        for report in self.failures_on_each_side(files, "--timeout 0.2"):
            self.assertRegex(report, r"in game 1 .* 0.2 s.*\n.*想.py, line 2\n.* --show 1\n")

    def test_the_folder_of_a_stuck_bot_may_look_like_an_escape(self):
        path = os.path.abspath(os.path.join(r"Users\U12345678\x41", "Añn.py"))
        spelt = path.encode("ascii", "backslashreplace").decode()
        report = f'(most recent call first):\n  File "{spelt}", line 7 in choose'
        self.assertEqual(cards.stopped_at(cards.Entry(path, ""), report), "line 7")

    def test_a_stalled_game_is_held_against_both_unless_one_is_out(self):
        once = "import os\nassert not os.path.exists('once')\nopen('once', 'w').close()\n"
        folder = self.folder({"a.py": FIRST, "b.py": once + FIRST})
        for more, failed in (("", ["a.py", "b.py"]), ("level5", ["b.py"])):
            (folder / "once").unlink(missing_ok=True)
            out = self.ranked(folder, *words(f"*.py --games 1 --jobs 1 {more}"), script="memory.py")
            self.assertEqual(re.findall(r"(?m)^(\S+) failed: ", out), failed)

    def test_the_readmes_game_has_tournaments_and_its_own_error_is_not_a_bots(self):
        source = readme_block("high_card.py")
        broken = source.replace("self.turn += 1", "self.turn += 1 // seat")
        folder = self.folder({"game.py": source, "broken.py": broken, "keeps.py": FIRST})
        out = self.ranked(folder, "expert", "keeps.py", script="game.py")
        self.assertEqual(list(shares_in(out)), ["expert", "keeps.py"])
        out = self.ranked(folder, "expert", "keeps.py", script="broken.py")
        self.assertEqual(out.count("the game itself failed: ZeroDivisionError"), 2)
        self.assertIn("Fewer than two entries are left", out)

    def test_a_game_that_is_stuck_in_its_own_code_is_not_one_bots_fault(self):
        source = readme_block("high_card.py").replace("self.turn += 1", "while True: pass")
        folder = self.folder({"game.py": EARLY_ALARM + source, "keeps.py": FIRST})
        out = self.ranked(folder, *words("expert keeps.py --timeout 0.2"), script="game.py")
        self.assertEqual(out.count("the game itself got stuck"), 2)

    def test_both_sides_play_the_same_game_or_say_that_they_cannot(self):
        source = "import random\nprint('Hello', end='', flush=True)\n" + readme_block(
            "high_card.py"
        )
        source = source.replace('"swap"', r'"换\\n\nswap"')

        def ranked(dealer):
            folder = self.folder({"game.py": source.replace("rng.sample", dealer), "k.py": FIRST})
            return self.ranked(folder, "expert", "k.py", script="game.py")

        self.assertEqual(list(shares_in(ranked("random.sample"))), ["expert", "k.py"])
        self.assertEqual(ranked("random.Random().sample").count("must come from its rng"), 2)

    def test_no_bot_is_blamed_when_the_two_sides_play_different_games(self):
        source = """import collections, os, cards
View = collections.namedtuple("View", "seat moves hand")
class Shed:
    def __init__(self, rng, players):
        self.hand, self.turn, self.winners = ["a", "b"], 0, ()
        {}
    def view(self, seat): return View(seat, tuple(self.hand), self.hand)
    def apply(self, move):
        if move not in self.hand: raise {}
        self.turn, self.winners = None, (0,)
seats = cards.Option("--players", 2, "", (2, 2))
cards.main(cards.Kit("Shed", "", Shed, [seats], {{"none": None}}, str, str))"""
        own_deal = "self.hand = [str(os.getpid())]"
        rival_opens = "self.turn = int(os.getpid() == os.getpgrp())"  # only the first leads a group
        cases = [
            (own_deal, "cards.IllegalMove", FIRST),
            (own_deal, "ValueError", FIRST),
            ("", "cards.IllegalMove", "def choose(view): return view.hand.pop()"),
        ]
        if os.name == "posix":
            cases.append((rival_opens, "cards.IllegalMove", FIRST))
        for deal, error, bot in cases:
            game = EARLY_ALARM + source.format(deal, error)
            folder = self.folder({"game.py": game, "a.py": bot, "b.py": bot})
            flags = ["--timeout=0.2"] if deal == rival_opens else []  # it takes the alarm to end
            out = self.ranked(folder, "a.py", "b.py", *flags, script="game.py")
            cause = "the game itself failed: .* from its rng, and a view must be a copy"
            self.assertEqual(re.findall(rf"(\S+) failed: in .*{cause}", out), ["a.py", "b.py"], out)

    def test_a_built_in_bot_is_alone_to_blame_for_a_move_that_is_not_on_offer(self):
        source = readme_block("high_card.py").replace('return "swap" if', 'return "stay" if')
        folder = self.folder({"game.py": source, "k.py": FIRST})
        out = self.ranked(folder, "expert", "k.py", script="game.py")
        self.assertEqual(
            re.findall(r"(\S+) failed: .*(chose '\w+')", out), [("expert", "chose 'stay'")]
        )
        self.assertNotIn("k.py failed", out)

    @posix_only
    def test_a_bot_that_hushes_itself_in_every_move_plays_on(self):
        source = """import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
def choose(view):
    sys.stdout = open(os.devnull, "w")
    return view.moves[0]"""
        out = self.ranked(self.folder({"bot.py": source}), *words("bot.py random --games 50"))
        self.assertEqual(set(shares_in(out)), {"bot.py", "random"})

    @posix_only
    def test_the_progress_row_names_the_pair_that_has_played_longest(self):
        stuck = "import signal\ndef choose(view): signal.pause()"
        for name, columns, row in (
            ("slow.py", 80, r"█{6}░{14} 1 of 3, slowest: (slow.py and random|random and slow.py)"),
            ("很长" * 30 + ".py", 60, r"░+ 1 of 3, slowest: (很.*py and random|random and 很.*py)"),
            ("x" * 99 + ".py", 30, "1 of 3, slowest:"),
        ):
            flags = f"{self.write(name, stuck)} greedy random --games 1 --jobs 3 --timeout 999"
            terminal = Pty(self, f"ninety_nine.py tournament {flags}", columns)
            rows = terminal.wait(r"1 of 3[^\r]*\r").split("\r\x1b[K")
            terminal.process.kill()
            self.assertRegex("|".join(rows), row)
            self.assertNotIn("\n", "".join(rows))
            self.assertLessEqual(max(map(cards.width, rows[:-1])), columns)

    def test_labels_tell_files_apart_and_each_entry_counts_once(self):
        files = dict.fromkeys(("ann/bot.py", "bob/bot.py", "很长" * 15 + ".py"), FIRST)
        out = self.ranked(self.folder(files), "--games", "1", *files, "./ann/bot.py", "*/bot.py")
        self.assertEqual((set(shares_in(out)), out.count("% to")), (set(files), 3))
        self.assertRegex(out, "^Ninety-Nine: 3 entries, 1 game a pair with --seed 1\n")

    def test_the_gradebook(self):
        folds = "def choose(view): return 'surrender'"
        calls = "def choose(view): return 'call'"
        folder = self.folder({"a/张三.py": calls, "a/=1+1.py": folds, "a/@x.py": "1 / 0"})
        self.ranked(folder, *words("*/*.py --games 4 --csv out.csv"), script="golden_flower.py")
        self.assertTrue((folder / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf"))
        rows = read_csv(folder / "out.csv")
        headings = "name share low high games failure 张三.py '=1+1.py '@x.py"
        self.assertEqual(list(rows[0]), words(headings))
        cause = "while loading, line 1: ZeroDivisionError: division by zero"
        self.assertEqual(
            [list(row.values()) for row in rows],
            [
                ["张三.py", "1.0000", "0.5101", "1.0000", "4", "", "", "1.0000", ""],
                ["'=1+1.py", "0.0000", "0.0000", "0.4899", "4", "", "0.0000", "", ""],
                ["'@x.py", "", "", "", "0", cause, "", "", ""],
            ],
        )

    def test_two_stars_find_every_student_and_each_row_names_its_owner(self):
        names = ["Ida/project/src/bot.py", "Lee/player.py", "Max/bot.py"]
        folder = self.folder({f"bots/{name}": FIRST for name in names})
        out = self.ranked(folder, *words("bots/**/*.py greedy --games 1 --csv out.csv"))
        self.assertCountEqual(
            [row["name"] for row in read_csv(folder / "out.csv")], [*names, "greedy"]
        )
        self.assertCountEqual(shares_in(out), [*names, "greedy"])

    def test_the_ranking_cuts_no_name(self):
        owners = ("Christopher Lee_101", "Christopher Low_102")
        names = [f"{owner}_assignsubmission_file/bot.py" for owner in owners]
        out = self.ranked(self.folder(dict.fromkeys(names, FIRST)), *words("*/bot.py --games 1"))
        self.assertCountEqual(shares_in(out), names)
        self.assertLessEqual({f"  {name}" for name in names}, set(out.splitlines()))

    def test_the_progress_row_tells_apart_names_that_differ_near_their_ends(self):
        names = [f"assignment-3-ninety-nine-bot-{owner}/bot.py" for owner in ("alice", "bob")]
        entries = [cards.Entry(name, name) for name in names]
        tournament = cards.Tournament(settings_of("ninety_nine.py tournament"), entries)
        tournament.started = tournament.waiting
        row = tournament.show_slowest()
        self.assertCountEqual(re.findall(r"(\w+)/bot.py", row), ["alice", "bob"])
        self.assertLess(len(row), 70)

    def test_contests_run_with_warnings_as_errors(self):
        folder = self.folder({"ann/bot.py": FIRST, "bob/bot.py": FIRST})
        strict = ENV | {"PYTHONWARNINGS": "error"}  # unlike -W, this reaches the referees
        for mode in ("simulate --cpu ann/bot.py,bob/bot.py", "tournament */bot.py --csv out.csv"):
            process = self.start(f"ninety_nine.py {mode} --games 2", cwd=folder, env=strict)
            status, out, errors = process.finish()
            self.assertEqual((status, errors, len(shares_in(out))), (0, "", 2))

    def test_no_two_bots_have_one_name(self):
        names = ["Jos\udce9.py", "Jos\udce8.py", "a\x1b.py", "a.py", "greedy", "./greedy"]
        self.assertEqual(
            list(cards.short_names(ninety_nine.KIT, names).values()),
            [r"Jos\udce9.py", r"Jos\udce8.py", "a.py", "a.py #2", "greedy", "greedy #2"],
        )

    def test_on_windows_two_drives_share_no_folder(self):
        for names, short in (
            ([r"C:\bots\a.py", r"D:\bots\a.py"], ["C:/bots/a.py", "D:/bots/a.py"]),
            ([r"C:\Bots\Ida\a.py", r"c:\bots\b.py"], ["Ida/a.py", "b.py"]),
        ):
            with mock.patch.multiple(os, path=ntpath, sep="\\"):
                found = cards.short_names(ninety_nine.KIT, names)
            self.assertEqual(list(found.values()), short)

    def save_marks(self, path):
        flags = f"tournament steady random --games 1 --csv {path} --timeout {PATIENCE}"
        return call(f"golden_flower.py {flags}")

    def test_a_full_disk_leaves_the_old_marks_whole(self):
        path = Path(self.write("out.csv", "marks"))
        with mock.patch("cards.gradebook_row", side_effect=OSError(28, "No space left")):
            status, _, errors = self.save_marks(path)
        self.assertEqual((status, path.read_text()), (1, "marks"))
        self.assertIn(f"No space left. {path} is unchanged.", errors)
        self.assertEqual(os.listdir(path.parent), ["out.csv"])

    def test_marks_that_cannot_take_the_old_ones_place_stay_beside_them(self):
        path = Path(self.write("out.csv", "marks"))
        with mock.patch("shutil.copyfile", side_effect=PermissionError(13, "In use")):
            status, _, errors = self.save_marks(path)
        beside = path.with_name("out-partial.csv")
        self.assertEqual((status, path.read_text(), len(read_csv(beside))), (1, "marks", 2))
        self.assertIn(f"In use. The results are in {beside}", errors)

    def test_the_marks_go_into_the_same_file_though_another_program_is_reading_it(self):
        path = Path(self.write("out.csv", "marks"))
        with open(path, encoding="utf-8-sig") as reader:
            self.assertEqual(self.save_marks(path)[::2], (0, ""))
            self.assertRegex(reader.read(), "^name,share,")
        self.assertEqual(os.listdir(path.parent), ["out.csv"])

    @posix_only
    def test_private_marks_stay_private_and_a_link_stays_a_link(self):
        for link in (os.symlink, os.link):
            path = Path(self.write("out.csv", "marks")).resolve()
            path.chmod(0o640)
            other = self.folder() / "link.csv"
            link(path, other)
            self.assertEqual(self.save_marks(other)[0], 0)
            self.assertEqual((path.stat().st_mode & 0o777, len(read_csv(path))), (0o640, 2))
            self.assertTrue(other.samefile(path))
            self.assertEqual(
                os.listdir(path.parent) + os.listdir(other.parent), ["out.csv", "link.csv"]
            )

    def test_the_marks_keep_their_attributes_among_which_linux_has_access_lists(self):
        path = self.write("out.csv", "marks")
        try:
            os.setxattr(path, "user.class", b"9b")
        except AttributeError, OSError:
            self.skipTest("no extended attributes")
        self.save_marks(path)
        self.assertEqual((os.getxattr(path, "user.class"), len(read_csv(path))), (b"9b", 2))

    @posix_only
    def test_marks_go_straight_to_a_pipe_and_to_a_file_in_a_closed_folder(self):
        flags = words("steady random --games 1 --csv /dev/stdout")
        self.assertIn("name,share,", self.ranked(self.folder(), *flags, script=SCRIPTS[1]))
        path = Path(self.write("out.csv", "marks"))
        with mock.patch("os.access", return_value=False), mock.patch("cards.write_beside", None):
            self.save_marks(path)
        self.assertEqual(len(read_csv(path)), 2)

    def test_no_cell_can_be_a_formula(self):
        cells = [cards.as_text(cell) for cell in ("=a", "+a", "-a", "@a", " =a", "a=")]
        self.assertEqual(cells, ["'=a", "'+a", "'-a", "'@a", "' =a", "a="])

    def test_a_bad_command_is_refused_before_any_game_and_spoils_no_file(self):
        folder = self.folder({"bot.py": FIRST, "old.csv": "last term"})
        for rival, path in (
            ("random", "no/x.csv"),
            ("random", ""),
            ("random", "bot.py"),
            ("x", "old.csv"),
        ):
            status, out, _ = call(f"ninety_nine.py tournament greedy {rival} --csv {folder / path}")
            self.assertEqual((status, out), (2, ""))
        self.assertEqual((folder / "old.csv").read_text(), "last term")

    def test_a_copy_of_a_class_gets_the_same_marks_however_its_path_is_spelt(self):
        files = {"ann/bot.py": FIRST, "bob/src/bot.py": FIRST, "di/bot.py": "1 / 0"}
        files |= {"cy/bot.py": "from plan import chose", "cy/plan.py": FIRST}
        folder = self.folder(
            {f"{copy}/{name}": text for copy in ("copy1", "z") for name, text in files.items()}
        )
        marks = set()
        for entries in (["copy1/**/bot.py"], ["z/[abc]*/**/bot.py", folder.resolve() / "z/di/*"]):
            self.ranked(folder, *entries, *words("greedy --games 51 --csv out.csv"))
            marks.add((folder / "out.csv").read_text("utf-8"))
        self.assertEqual(len(marks), 1, marks)

    def test_neither_a_third_entry_nor_a_spelling_changes_a_pairs_deals_or_sides(self):
        folder = self.folder(dict.fromkeys(("a/z.py", "a/b/c.py", "m/bot.py"), FIRST))
        settings = settings_of("ninety_nine.py tournament --seed 1")

        def jobs(*names):
            entries = cards.find_entries(settings.kit, ["greedy", *map(str, names)])
            pairs = cards.Tournament(settings, entries).waiting
            return {(pair.job.seed, *map(os.path.basename, pair.job.bots)) for pair in pairs}

        few = jobs(folder / "a/z.py", folder / "a/b/c.py")
        self.assertLess(few, jobs(folder / "**/*.py"))
        self.assertEqual(few, jobs(folder.resolve() / "a/z.py", folder / "m/../a/b/c.py"))

    @unittest.skipUnless(sys.platform == "linux", "it needs fork")
    def test_a_forked_child_ends_where_it_leaves_the_bots_code(self):
        forks = "import os\ndef fork():\n    if os.fork(): os.wait()\n    else: {}\n"
        files = {
            "returns.py": forks.format("pass")
            + "fork()\ndef choose(v): return fork() or v.moves[0]",
            "raises.py": forks.format("1 / 0") + "def new_player(rng): fork()\n" + FIRST,
        }
        marks = self.ranked(self.folder(files), *words("*.py expert --games 3"))
        usual = self.folder(dict.fromkeys(files, FIRST))
        self.assertEqual(marks, self.ranked(usual, *words("*.py expert --games 3")))

    def test_every_pair_has_a_seed_of_its_own(self):
        source = """def new_player(rng):
    print(rng.random(), file=open("notes", "a"), flush=True)
    return lambda view: view.moves[0]"""
        folder = self.folder({f"{name}.py": source for name in "abc"})
        self.ranked(folder, *words("*.py --games 1 --jobs 1"))
        self.assertEqual(len(set((folder / "notes").read_text().split())), 6)

    def test_jobs_run_at_the_same_time_and_a_built_in_bot_plays_in_several(self):
        source = """import os, time
open(os.path.basename(__file__) + ".here", "w").close()
while sum(name.endswith(".here") for name in os.listdir()) < 2:
    time.sleep(0.01)
"""
        folder = self.folder(dict.fromkeys(("a.py", "z.py"), source + FIRST))
        out = self.ranked(folder, *words("*.py greedy --games 1 --jobs 3"))  # greedy is in both
        self.assertEqual(set(shares_in(out)), {"a.py", "z.py", "greedy"})

    def test_a_bot_that_learns_has_one_history_whatever_the_jobs(self):
        learns = """import json
def choose(view):
    with open("notes") as file: notes = json.load(file)
    with open("notes", "w") as file: json.dump([*notes, view.total], file)
    return view.moves[sum(notes) % len(view.moves)]"""
        files = {"cy/bot.py": "def choose(view): return view.moves[len(view.history) // 9 * 99]"}
        for student in ("ann", "bob", "di"):
            files |= {f"{student}/bot.py": learns, f"{student}/notes": "[]"}
        saved = []
        for jobs in (1, 8):
            folder = self.folder(files)
            out = self.ranked(folder, *words(f"*/bot.py greedy --games 4 --csv a --jobs {jobs}"))
            self.assertEqual(re.findall(r"(\S+) failed: ", out), ["cy/bot.py"])
            saved.append([(folder / name).read_bytes() for name in (*files, "a")])
        self.assertEqual(saved[0], saved[1])

    def test_a_bot_starts_no_pair_until_its_failure_is_counted(self):
        settings = settings_of("ninety_nine.py tournament")
        entries = [cards.Entry(name, name) for name in ("a.py", "b.py", "c.py")]
        tournament = cards.Tournament(settings, entries)
        earlier, later, _ = tournament.waiting
        tournament.started.append(earlier)
        earlier.is_over = True
        self.assertFalse(tournament.must_wait(later))
        earlier.failure = cards.Failure(earlier.entries, "")
        self.assertTrue(tournament.must_wait(later))

    def test_a_slow_bot_that_comes_back_between_the_two_alarms_fails_alone(self):
        source = """import cards, gc
def choose(view):
    (referee,) = [each for each in gc.get_objects() if type(each) is cards.Referee]
    referee.second.wait()  # for its alarm
    return view.moves[0]"""
        folder = self.folder({"slow.py": source, "good.py": FIRST})
        out = self.ranked(
            folder, *words(f"*.py --timeout 0.1 --seed {seed_for('slow.py', 'good.py')}")
        )
        self.assertEqual(
            re.findall(r"(\S+) failed: .*, (.*) 0.1 s", out), [("slow.py", "it took over")]
        )

    def test_a_pair_that_fails_on_time_is_played_once_more(self):
        source = """import cards, faulthandler, gc, os, time
def report(): return next(each.report for each in gc.get_objects() if type(each) is cards.Referee)
print(file=open("loads", "a"), end="x", flush=True)
def choose(view):
    if os.path.getsize("loads") <= {}: {}
    return view.moves[0]"""
        for stands_still in (
            "time.monotonic = lambda clock=time.monotonic: clock() + 9999",
            "faulthandler.dump_traceback_later(0.01, exit=True, file=report()); time.sleep(999)",
        ):
            for times, failed in ((1, []), (2, ["bot.py"])):
                folder = self.folder({"bot.py": source.format(times, stands_still)})
                out = self.ranked(folder, *words("bot.py random --games 3"))
                self.assertEqual(re.findall(r"(\S+) failed: .*took over", out), failed)
                self.assertEqual((folder / "loads").read_text(), "xx")

    def test_a_helper_comes_after_the_standard_library_and_before_what_is_installed(self):
        source = "import colorsys, cmath, memory\ncolorsys.rgb_to_hsv, cmath.pi, memory.MINE\n"
        helpers = {"ann/memory.py": "MINE = 1", "ann/colorsys.py": "", "ann/cmath.py": ""}
        installed = {"ninety-nine": "from ninety_nine import main\nmain()"}
        folder = self.folder({"ann/bot.py": source + FIRST, **helpers, **installed})
        out = self.ranked(folder, *words("ann/bot.py random --games 1"), script="ninety-nine")
        self.assertEqual(set(shares_in(out)), {"bot.py", "random"})

    def test_what_is_installed_comes_before_the_games_own_folder(self):
        folder = self.folder({"ann/bot.py": "from memory import choose", "lib/memory.py": FIRST})
        env = ENV | {"PYTHONPATH": str((folder / "lib").resolve())}
        flags = "tournament ann/bot.py random --games 1"
        out = self.start(
            f"ninety_nine.py {flags} --timeout {PATIENCE}", cwd=folder, env=env
        ).finish()[1]
        self.assertEqual(set(shares_in(out)), {"bot.py", "random"})

    def start_stuck(self, deed="", bots=("bot.py", "steady"), files=()):
        """Start a tournament whose bot starts a process in its sixth game, and then gets stuck.

        Return the tournament, and a pipe that ends once its referee and that process have ended.
        """
        source = f"""import itertools, os, re, subprocess
games = itertools.count(1)
def new_player(rng):
    if next(games) == 6:
        pipe = os.open("pipe", os.O_WRONLY)
        subprocess.Popen(["sleep", "999"], stdout=pipe)
        os.write(pipe, b"!")
        {deed}
        re.match("(a+)+b", "a" * 99)
    return lambda view: view.moves[0]
"""
        folder = self.folder({"bot.py": source, **dict(files)})
        os.mkfifo(folder / "pipe")
        watch = os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, watch)
        flags = words(f"tournament --timeout 999 --csv out.csv --seed {seed_for(*bots)}")
        with open(folder / "pipe", "wb"):  # so that the pipe does not end before the bot opens it
            process = self.start(
                [self.altered("cards.STOP_SECONDS = 0"), *flags, *bots], cwd=folder
            )
            self.assertEqual(self.next_byte(watch), b"!")
        self.gradebook = folder / "out.csv"
        return process, watch

    def next_byte(self, pipe):
        ready, _, _ = select.select([pipe], [], [], PATIENCE)
        self.assertTrue(ready, "a process is still running")
        return os.read(pipe, 1)

    @posix_only
    def test_a_signal_even_a_held_one_leaves_the_results_so_far_and_no_process(self):
        for sign in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            process, watch = self.start_stuck()
            while process.poll() is None:
                process.send_signal(sign)
                time.sleep(0.001)
            status, out, errors = process.finish()
            self.assertIn((status, errors), [(128 + sign, ""), (-sign, "")])  # alike to a shell
            self.assertIn("stopped early", out)
            self.assertEqual(set(shares_in(out)), {"steady", "bot.py"})
            for row in read_csv(self.gradebook):
                self.assertEqual((row["games"], "stopped early" in row["failure"]), ("5", True))
            self.assertEqual(self.next_byte(watch), b"")

    @posix_only
    def test_a_run_that_is_stopped_replaces_no_file_that_has_something_in_it(self):
        for sign, kept, new in (
            (signal.SIGINT, ["out.csv"], "out-partial.csv"),
            (signal.SIGTERM, ["out.csv", "out-partial.csv"], "out-partial-2.csv"),
            (signal.SIGHUP, ["out.csv"], "out-partial.csv"),
        ):
            process, _ = self.start_stuck(files=dict.fromkeys(kept, "marks"))
            process.send_signal(sign)
            self.assertIn(
                f"out.csv is unchanged. The results so far are in {new}", process.finish()[1]
            )
            for name in kept:
                self.assertEqual(self.gradebook.with_name(name).read_text(), "marks")
            rows = read_csv(self.gradebook.with_name(new))
            self.assertEqual([row["games"] for row in rows], ["5", "5"])

    def test_only_a_run_that_finishes_replaces_the_marks(self):
        path = Path(self.write("out.csv", "marks"))
        flags = words(f"tournament steady random --games 1 --csv {path} --timeout {PATIENCE}")
        broken = patched("def fail(*_, **__): raise OSError('no room')\ncards.start_referee = fail")
        self.assertIn("no room", run([*broken, *flags])[2])
        self.assertEqual(path.read_text(), "marks")
        self.output(["golden_flower.py", *flags])
        self.assertEqual([row["games"] for row in read_csv(path)], ["1", "1"])

    @posix_only
    def test_no_process_outlives_a_tournament_that_is_killed(self):
        deeds = ["import signal; signal.signal(signal.SIGIO, signal.SIG_IGN); signal.pause()"]
        if sys.platform == "linux":  # elsewhere only its time limit ends one who is stuck in C
            deeds.append("")
        for deed, bots in itertools.product(deeds, itertools.permutations(["bot.py", "steady"])):
            process, watch = self.start_stuck(deed, bots)
            process.kill()
            self.assertEqual(self.next_byte(watch), b"")

    def test_the_second_referee_ends_with_the_first_on_windows_too(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(listener.close)
        listener.settimeout(PATIENCE)
        source = f"import socket\nsocket.create_connection({listener.getsockname()}).recv(1)"
        flags = f"tournament random bot.py --timeout 999 --seed {seed_for('random', 'bot.py')}"
        process = self.start(f"ninety_nine.py {flags}", cwd=self.folder({"bot.py": source}))
        link, _ = listener.accept()
        link.settimeout(PATIENCE)
        process.kill()
        with link, contextlib.suppress(ConnectionResetError):  # which is how Windows says it
            self.assertEqual(link.recv(1), b"")

    @posix_only
    def test_what_a_bot_started_ends_with_its_referee(self):
        _, watch = self.start_stuck("os._exit(0)")
        self.assertEqual(self.next_byte(watch), b"")


# ---- Real terminals ----------------------------------------------------------------------------


HOME_KEY, UP, LEFT, BACKSPACE, CTRL_U = "\x01", "\x1b[A", "\x1b[D", "\x7f", "\x15"


class Window:
    """What a terminal makes of some output, in which every character is one column wide."""

    def __init__(self, output, columns, rows):
        self.columns = columns
        self.cells = [[] for _ in range(rows)]
        self.scrollback = []
        self.x = self.y = 0
        for piece in re.findall(r"(?s)\x1b\[[?\d]*.?|\x1b.|.", output):
            if piece == "\x1b[J":
                self.cells[self.y + 1 :] = [[] for _ in self.cells[self.y + 1 :]]
                self.obey("K", 1)
            elif piece.startswith("\x1b["):
                self.obey(piece[-1], int(piece[2:-1].strip("?") or 1))
            else:
                self.put(piece)

    def put(self, piece):
        match piece:
            case "\r":
                self.x = 0
            case "\b":
                self.obey("D", 1)
            case "\n" | "\x1bD" if self.y + 1 < len(self.cells):
                self.y += 1
            case "\n" | "\x1bD":
                self.scrollback.append(self.cells.pop(0))
                self.cells.append([])
            case "\x1b7":
                self.saved = self.x, self.y
            case "\x1b8":
                self.x, self.y = self.saved
            case _ if piece.isprintable():
                if self.x == self.columns:
                    self.put("\r")
                    self.put("\n")
                row = self.cells[self.y]
                row += " " * (self.x + 1 - len(row))
                row[self.x] = piece
                self.x += 1

    def obey(self, letter, count):
        row = self.cells[self.y]
        match letter:
            case "A":
                self.y = max(self.y - count, 0)
            case "C":
                self.x += count
            case "D":
                self.x = max(min(self.x, self.columns - 1) - count, 0)
            case "G":
                self.x = count - 1
            case "J":  # with a count of 1, it clears above
                self.cells[: self.y] = [[] for _ in range(self.y)]
                row[: self.x + 1] = " " * (self.x + 1)
            case "K":
                del row[self.x :]
            case "L":
                self.cells.insert(self.y, [])
                self.cells.pop()
            case "P":
                del row[self.x : self.x + count]
            case "@":
                row[self.x : self.x] = " " * count

    def text(self, scrollback=True):
        rows = self.scrollback + self.cells if scrollback else self.cells
        return "\n".join("".join(row).rstrip() for row in rows).rstrip()


class Pty:
    """A program in a pseudo-terminal."""

    def __init__(self, test, command, columns=80, rows=24, **env):
        self.columns, self.rows, self.raw = columns, rows, b""
        self.master, self.slave = os.openpty()
        test.addCleanup(os.close, self.master)
        test.addCleanup(os.close, self.slave)
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        env = ENV | {"COLUMNS": "", "LINES": ""} | env  # so that the size is the terminal's
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = test.start(command, env=env, **streams)

    def wait(self, wanted=r"\? [^>]*\n> $"):
        """Read until something is shown, by default the next question, and return what came."""
        start = len(self.raw)
        while not re.search(
            wanted, text := re.sub(r"\x1b\[\d+m", "", self.raw[start:].decode(errors="ignore"))
        ):
            self.read(wanted, text)
        return text

    def shows(self, wanted):
        """Read until the window, as a person sees it, has this text. Return the window."""
        while True:
            window = Window(self.raw.decode(errors="ignore"), self.columns, self.rows)
            if re.search(wanted, window.text()):
                return window
            self.read(wanted, window.text())

    def read(self, wanted, so_far):
        ready, _, _ = select.select([self.master], [], [], PATIENCE)
        assert ready, f"{wanted!r} never came in {so_far!r}"
        self.raw += os.read(self.master, 65536)

    def press(self, keys):
        os.write(self.master, keys.encode(errors="surrogateescape"))
        return self

    def type(self, line, *wanted):
        return self.press(line + "\r").wait(*wanted)

    def page(self):
        """Return the rows since the screen was last cleared, those that scrolled away too."""
        text = self.raw.decode().rpartition("\x1b[2J")[2]
        rows = (row.rpartition("\r\x1b[K")[2] for row in text.split("\r\n"))
        return [re.sub(r"\x1b\[[?\d]*\w", "", row) for row in rows]

    def screen(self):
        return "\n".join(self.page()[-self.rows :])


def unhurried(command):
    """The command for a game that waits for no held key, and rings no bell for a slow machine."""
    script, *flags = words(command)
    setup = "cards.KEY_REPEAT = 0; cards.BELL_SECONDS = cards.BYE_SECONDS = 999"
    return [*patched(setup, script.removesuffix(".py")), *flags]


def uses_libedit():
    return "editline" in run(["-c", "import readline; print(readline.backend)"])[1]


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
            painted = re.search(r"\x1b\S+4♦", pty.raw.decode())
            self.assertEqual((b"\x1b" in pty.raw, bool(painted)), (colour, colour))

    def test_typos_and_line_editing(self):
        pty = Pty(self, "golden_flower.py --seed 1 --delay 0")
        pty.wait()
        self.assertRegex(pty.type("x\udcff"), "not UTF-8|'x' is not a move")  # libedit drops it
        # Importing readline here would hand the real window's size on to every later child.
        if importlib.util.find_spec("readline"):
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
        pty = Pty(self, unhurried("memory.py --players 2 --seed 1 --delay 0"))
        flips = flip_lines(1).split()
        pty.wait()
        pty.type(f"{flips[0]} {flips[-1]}")
        self.assertRegex(pty.screen(), rf"(?s)│░ a6 ░│.*{CARD}.*a miss.*Press Enter")
        self.assertLessEqual(len(pty.page()), 24)
        pty.type("status")
        self.assertRegex(pty.screen(), "27 pairs left")
        self.assertNotRegex(pty.screen(), CARD)
        pty.type("")
        self.assertNotRegex("\n".join(pty.page()), CARD)
        for pair in itertools.batched(flips, 2):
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
            pty.process.send_signal(sign)
            # If readline was not yet waiting for a key, it notices a signal at the next line.
            pty.type("", r"(?s)\x1b\[\?1049l.*--seed")
            self.assertEqual(pty.process.wait(PATIENCE), status)
            self.assertTrue(termios.tcgetattr(pty.slave)[3] & termios.ECHO)

    def test_friends_never_see_each_others_hands(self):
        pty = Pty(self, unhurried("golden_flower.py --humans 2 --names Ann,Bob --seed 1"))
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

    def test_up_brings_back_no_line_from_a_hidden_hand_and_the_history_is_kept(self):
        host = """import cards, ninety_nine, readline
cards.KEY_REPEAT = 0
readline.add_history("earlier")
ninety_nine.main()
input("? Well?\\n> ")
print("History:", *map(readline.get_history_item, (1, 2, 3)))"""
        for looks in ("", "--plain"):
            flags = words(f"-n 2 --humans 2 --names Ann,Bob --seed 1 {looks}")
            pty = Pty(self, ["-c", host, *flags])
            pty.wait()
            for line in ("", "k", "", "q", "no", "9", ""):
                text = pty.type(line)
            self.assertIn("Your turn, Ann", text)
            self.assertIn("'earlier'", pty.type(UP * 3))
            pty.type("quit")
            self.assertIn("History: earlier later None", pty.type("later", "History.*\n"))

    def test_friends_can_play_with_a_readline_that_has_no_switch_for_its_history(self):
        setup = """import sys, types
sys.modules["readline"] = types.SimpleNamespace(backend="pyreadline")  # as on Windows"""
        self.assertIn("Pass the keyboard", Pty(self, [*patched(setup), "--humans", "2"]).wait())

    def test_the_last_person_in_keeps_the_keyboard(self):
        setup = """cards.KEY_REPEAT = 0
def deal(rng, **options):
    game = ninety_nine.NinetyNine(rng, **options)
    for seat, hand in enumerate(("9S QS", "9S 9H", "9S 9H")):
        game._hands[seat] = list(cards.parse_hand(hand))
    game._total = 95
    return game
ninety_nine.KIT = ninety_nine.KIT._replace(game=deal)"""
        flags = words("-n 3 --humans 2 --names Ann,Bob --delay 0 --seed 1")
        pty = Pty(self, [*patched(setup, "ninety_nine"), *flags])
        pty.wait()
        for line in ("", "9", "", "9", ""):
            pty.type(line)
        if "Are you sure" in (bust := pty.type("q")):
            bust = pty.type("yes")
        self.assertRegex(bust, "(?s)BUST.*Pass the keyboard to Bob")
        pty.type("")
        self.assertRegex(pty.type("9"), r"(?s)Bob played 9.*CPU 2 played.*Your turn, Bob")

    def test_a_showdown_stays_on_screen_until_the_next_hand_over(self):
        for blind in ("", "--blind"):
            command = f"golden_flower.py --humans 2 --names Ann,Bob --seed 3 {blind}"
            pty = Pty(self, unhurried(command))
            pty.wait()
            for line in ("", "call", "", "compare"):
                pty.type(line)
            self.assertRegex(pty.screen(), r"(?s) beat .*Hand 2.*Pass the keyboard to Bob")
            self.assertEqual(len(re.findall(CARD, pty.screen())), 6)

    def test_whoever_only_looks_keeps_the_keyboard(self):
        pty = Pty(self, unhurried("golden_flower.py --humans 2 --blind"))
        pty.wait()
        pty.type("")
        self.assertIn("Your hand: ", pty.type("look"))

    def test_no_earlier_key_answers_a_pause(self):
        pty = Pty(self, "memory.py --players 2 --seed 1")
        pty.wait()
        pty.type("a1 b2\r")  # and one more Enter
        self.assertIn("Press Enter to go on", pty.type("status", r"(?s)pairs left.*> $"))

    def test_a_line_that_was_typed_before_its_question_is_no_answer(self):
        pty = Pty(self, "golden_flower.py --seed 1 --delay 0")
        pty.wait()
        pty.type("fold\rfold", r"(?s)ignored.*> $")
        pty.type("quit", "Replay")
        self.assertEqual("\n".join(pty.page()).count("You surrendered"), 1)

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

    def test_enter_alone_shows_the_position_again(self):
        for command, shown in (("ninety_nine.py", "Total: 0"), ("memory.py --level 1", "a6")):
            pty = Pty(self, command)
            pty.wait()
            text = pty.type("")
            self.assertIn(shown, text)
            self.assertNotIn("nothing", text)

    def test_ctrl_z_in_the_middle_of_a_write_loses_nothing(self):
        setup = """import io, signal, sys
class Interrupted(io.FileIO):
    def write(self, data):
        if b"a6" in bytes(data) and not stops:
            stops.append(1)
            signal.raise_signal(signal.SIGTSTP)
        return super().write(data)
stops = []
sys.stdout = io.TextIOWrapper(io.BufferedWriter(Interrupted(1, "w", False)), "utf-8")"""
        pty = Pty(self, [*patched(setup, "memory"), "--level", "1"])
        pty.wait(r"\x1b\[\?1049l")
        os.waitpid(pty.process.pid, os.WUNTRACED)
        pty.process.send_signal(signal.SIGCONT)
        self.assertRegex(pty.wait(), r"(?s)\x1b\[\?1049h.*a6.*Flip a card")

    def test_a_hand_over_is_shown_again_after_ctrl_z(self):
        setup = """import signal
def read(terminal):
    signal.raise_signal(signal.SIGTSTP)
    raise cards.Quit
cards.Terminal.read = read"""
        pty = Pty(self, [*patched(setup), "--humans", "2"])
        pty.wait(r"\x1b\[\?1049l")
        os.waitpid(pty.process.pid, os.WUNTRACED)
        pty.process.send_signal(signal.SIGCONT)
        self.assertIn("Pass the keyboard to Player 0", pty.wait("Replay"))

    def test_libedit_leaves_a_hang_up_to_the_system(self):
        for library, status in (("editline", -signal.SIGHUP), ("readline", 128 + signal.SIGHUP)):
            setup = f"""import sys, types
sys.modules["readline"] = types.SimpleNamespace(backend={library!r})"""
            pty = Pty(self, patched(setup))
            pty.wait()
            pty.process.send_signal(signal.SIGHUP)
            os.write(pty.master, b"\r")
            self.assertEqual(pty.process.wait(PATIENCE), status)

    def test_a_winner_is_told_of_the_next_stronger_computer(self):
        flips = flip_lines(1).split()
        for command, lines, tip in (
            (
                "memory.py --level 5 --seed 1",
                map(" ".join, itertools.batched(flips, 2)),
                "--level 6",
            ),
            ("memory.py --level 6 --pairs 2", ["a1 a2", "b1 b2"], None),
            ("golden_flower.py --hands 1 --cpu steady --seed 0", ["call"], "--cpu gambler"),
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
        self.assertEqual((pty.process.wait(PATIENCE), seed == "1"), (0, False))
        self.assertEqual(pty.raw.count(b"Replay"), 1)
        replay = self.output(f"{options} {seed}")
        self.assertEqual(re.findall(CARD, replay), re.findall(CARD, second))

    def test_friends_move_round_the_seats_and_the_printed_flags_replay(self):
        command = "golden_flower.py -n 3 --humans 2 --names Ann,Bob --hands 1 --delay 0"
        pty = Pty(self, unhurried(f"{command} --seed 1"))
        pty.wait()
        for opener, other in (("Ann", "Bob"), ("Bob", "Ann")):
            turn = pty.type("")
            self.assertIn(f"► [0] {opener} (99 chips)   [1] {other} ", turn)
            for line in ("fold", "", "fold"):
                pty.type(line)
            last = pty.type("y") if opener == "Ann" else pty.type("n", r"--seed.*\n")
        again = self.output(f"{command} {last.partition(' with ')[2]}")
        self.assertIn("Your turn, Bob", again)
        self.assertIn(re.search("Your hand: [^\r]*", turn)[0], again)


# ---- The server, on a clock of our own ---------------------------------------------------------


class Peer:
    """A client that speaks the wire by hand. `wait` lets the server get on for a moment."""

    def __init__(self, sock, wait):
        self.sock = sock
        self.wait = wait
        self.unread = b""
        self.heard = ""
        self.is_open = True

    def send(self, line):
        self.sock.sendall(line if isinstance(line, bytes) else f"{line}\r\n".encode())
        self.wait()
        return self

    def receive(self):
        """Take in some of what has come, and say whether there was any."""
        data = b""
        with contextlib.suppress(BlockingIOError):
            data = self.sock.recv(2**20)
            self.is_open = bool(data)
        self.unread += data
        return bool(data)

    def until(self, wanted=r"^\? "):
        """Return all the lines up to one that matches; by default, up to the next question."""
        start = len(self.heard)
        while True:
            for _ in range(40):
                if b"\n" not in self.unread and not self.receive():
                    self.wait()
            line, end, self.unread = self.unread.partition(b"\n")
            assert end, f"{wanted!r} never came in {self.heard[start:]!r}"
            self.heard += f"{line.decode()}\n"
            if re.search(wanted, line.decode()):
                return self.heard[start:]

    def rest(self):
        """Return all that has come and is not yet read. This is for a clock of our own."""
        while self.receive():
            pass
        text = self.unread.decode()
        self.unread = b""
        self.heard += text
        return text

    @property
    def code(self):
        if "Seat code: " not in self.heard:
            self.until("Seat code: ")
        return re.search(r"Seat code: (\w+)", self.heard)[1]

    def close(self):
        self.sock.close()
        self.is_open = False
        self.wait()


class Seating:
    """Ways to get people playing, for a test that has `serve` and `dial`."""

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

    def late(self, name, room="den"):
        peer = self.dial(f"join {name} @{room}")
        peer.until("You are watching")
        return peer


class SkippingSelector(selectors.DefaultSelector):
    """Makes an event loop skip to the end of every wait in which no socket has anything to do."""

    now = 0.0

    def select(self, timeout=None):
        ready = super().select(0)
        self.now += 1e-6 if ready else 1e-6 + timeout
        return ready


class Hosted(Seating, unittest.TestCase):
    """Runs the whole server in this process, on pairs of sockets and with no real waiting."""

    def serve(self, command="golden_flower.py", options="", seed="--seed 1"):
        self.doCleanups()  # of this test's last server
        settings = settings_of(f"{command} serve {seed} {options}")
        selector = SkippingSelector()
        with mock.patch("time.get_clock_info", return_value=mock.Mock(resolution=1e-9)):
            self.loop = asyncio.SelectorEventLoop(selector)
        self.callers = asyncio.Queue()
        self.loop.time = lambda: selector.now
        self.loop.sock_accept = lambda listener: self.callers.get()
        self.loop.add_signal_handler = lambda *_: None
        self.log = ""
        self.server = self.loop.create_task(cards.run_server(settings, None, self.write_log))
        self.addCleanup(self.stop)

    def write_log(self, *words):
        self.log += " ".join(words) + "\n"

    def stop(self):
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        self.wait(2)
        self.loop.close()
        self.assertNotRegex(self.log, "Error|Exception")

    def wait(self, seconds=0.05):
        self.loop.run_until_complete(asyncio.sleep(seconds))

    def dial(self, first_line=b""):
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        if ours.family == socket.AF_INET:  # as on Windows; TCP would hold a short piece back
            ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**16)  # as from the listener
        self.addCleanup(ours.close)
        self.callers.put_nowait((theirs, None))
        return Peer(ours, self.wait).send(first_line)

    def rejoin(self, peer):
        return self.dial(f"rejoin {peer.code}")

    def between_matches(self, room="den"):
        """Seat Ann and Bob for a match of one hand, and play it. Both are asked to play again."""
        ann, bob = self.pair(room)
        ann.send("surrender").until("Play again")
        bob.until("Play again")
        return ann, bob


class Tables(Hosted):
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
            self.assertRegex(self.log, "(?s)Ann joined.*Bob joined.*won by")
            self.assertNotRegex(self.log, "|".join([CARD, *(peer.code for peer in peers)]))
            self.assertNotIn("987654321", peers[0].heard)

    def test_computers_fill_seats(self):
        self.serve("ninety_nine.py", "-n 3 --cpus 2 --cpu greedy,expert --seed 1")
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

    def test_a_line_that_came_before_its_question_is_no_answer(self):
        self.serve()
        ann, bob = self.pair()
        ann.send("call")
        text = bob.send("surrender\nsurrender").rest()  # he opens the next hand
        self.assertEqual((text.count("Bob surrendered"), text.count("ignored")), (1, 1))
        self.assertIn("Bob called", bob.send("status\ncall").rest())

    def test_a_line_that_came_before_a_further_question_is_no_answer_to_it(self):
        game = mock.Mock(return_value=ninety_nine_with("Q 9", "2", total=95))
        with mock.patch("ninety_nine.KIT", ninety_nine.KIT._replace(game=game)):
            self.serve("ninety_nine.py", "-n 2")
        ann, _ = self.pair()
        self.assertRegex(ann.send("Q\nQ").rest(), r"(?s)Are you sure.*ignored.*Are you sure.*\)\n$")
        self.assertIn("BUST", ann.send("Q").rest())

    def test_playing_again(self):
        self.serve(options="--hands 2")
        ann, bob = self.check_a_clean_table()
        ann.send("yes").until("Waiting for Bob")
        bob.send("y").until("The game begins")
        self.play_out(ann, bob)
        first, second = (re.findall(CARD, match) for match in ann.heard.split("Play again")[:2])
        self.assertNotEqual(first, second)
        bob.send("no").until("^Bye: Thanks")
        self.assertIn("begins: Ann and CPU 1", ann.send("yes").until("The game begins"))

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

    def test_without_a_seed_the_system_deals(self):
        game = mock.Mock(wraps=GoldenFlower)
        with mock.patch("golden_flower.KIT", golden_flower.KIT._replace(game=game)):
            self.serve(seed="")
        self.pair()
        self.assertIsInstance(game.call_args.args[0], random.SystemRandom)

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

    def test_wins_follow_the_person(self):
        self.serve(options="--hands 1")
        ann, bob = self.pair()
        for opener, tally in ((ann, "Bob (1)"), (bob, "Bob (1), Ann (1)")):
            opener.send("surrender")
            for peer in (ann, bob):
                self.assertIn(f"Wins so far: {tally}\n", peer.until("Play again"))
                peer.send("yes")
            (bob if opener is ann else ann).until()

    def test_on_quit_a_computer_takes_the_seat_and_an_empty_table_is_freed(self):
        self.serve(options="--hands 3")
        for on_turn in (True, False):
            ann, bob = self.pair()
            leaver, stayer = (ann, bob) if on_turn else (bob, ann)
            leaver.send("quit").until("^Bye: Thanks")
            stayer.until("left. A computer, CPU ., takes the seat")
            if not on_turn:
                stayer.send("call")
            self.assertRegex(self.play_out(stayer), "wins?!")
            stayer.send("quit")
            self.assertRegex(self.log, "left.\n.*closed.\n$")
            self.rejoin(leaver).until("^Bye: No seat")

    def test_enter_alone_shows_the_position_again(self):
        self.serve()
        ann, _ = self.pair()
        self.assertRegex(ann.send("").until(), r"^\n== Where things stand ==\nPot: 2")

    def test_the_table_takes_the_slowest_pace_and_shortens_it_when_big(self):
        for players, pace in ((3, 3), (12, 1.5)):
            self.serve(options=f"-n {players} --cpus {players - 2}")
            ann, bob = self.pair()
            bob.send("delay 3")
            ann.send("delay 1\ncall")
            bob.send("call").rest()
            self.wait(pace - 0.15)
            self.assertEqual(bob.rest(), "")
            self.wait(0.2)
            self.assertRegex(bob.rest(), "^CPU 2 ")
        self.assertIn("from 0 to 3", bob.send("delay 60").rest())

    def test_a_fault_in_the_game_closes_its_own_table_and_is_logged(self):
        for broken, act in (
            ("apply", lambda ann: ann.send("call")),
            ("apply", lambda ann: self.wait(31)),  # in a computer's move
            ("view", lambda ann: ann.send("status")),
            ("view", self.rejoin),
        ):
            self.serve()
            ann, bob = self.pair()
            self.wait(30)
            other, _ = self.pair("attic")
            with mock.patch.object(GoldenFlower, broken, None):
                act(ann)
            self.assertNotIn("TypeError", bob.until("^Bye: Sorry"))
            self.assertIn("TypeError", self.log)
            self.log = ""
            other.send("call").until("Ann called")


class FourRules(Hosted):
    def test_a_table_plays_only_while_one_of_its_players_is_present(self):
        self.serve(options="--cpus 1")
        for go in (Peer.close, Peer.rest):  # a lost link, and silence
            ann = self.dial("join Ann")
            ann.until()
            go(ann)
            self.wait(290)
            text = self.rejoin(ann).until()
            self.assertRegex(text, "(?s)Pot: 2 .*Hand 1 of 10.*You have 60 seconds")

    def test_a_computer_that_was_about_to_move_waits_for_company(self):
        self.serve(options="--cpus 1 --delay 2")
        ann = self.dial("join Ann")
        ann.send("call").until("Ann called")
        ann.close()
        self.wait(100)
        ann = self.rejoin(ann)
        self.assertNotRegex(ann.rest(), r"CPU 1 \w+(ed|id)")
        self.wait(2)
        self.assertRegex(ann.rest(), r"CPU 1 \w+(ed|id)")

    def test_silence_brings_a_warning_and_then_a_computer_plays_that_move(self):
        self.serve(options="--cpu expert --seed 7")
        twin = GoldenFlower(cards.stream("7/0", "deal"))
        move = golden_flower.expert(cards.stream("7/0", 0), twin.view(0))
        self.assertNotEqual(move, "surrender")
        ann, bob = self.pair()
        self.assertIn("You have 60 seconds.", ann.heard)
        self.wait(59)
        self.assertRegex(ann.rest(), "^Time is running out: 10 seconds.*\n$")
        self.wait(1)
        played = golden_flower.show_event(twin.apply(move), NAMES)
        self.assertRegex(bob.until(), f"^Ann .*away.*\n{played}")
        self.assertIn("Press Enter", ann.rest())

    def test_the_move_that_was_missed_is_made_at_once_so_nobody_can_stall_a_table(self):
        self.serve(options="--delay 3")
        ann, bob = self.pair()
        self.wait(60)
        self.assertRegex(ann.send("").rest(), r"(?s)time ran out.*\nAnn \w+ed.*Welcome back")

    def test_being_away_is_said_once_and_again_when_a_match_ends_or_begins(self):
        self.serve(options="--hands 3")
        ann, bob = self.pair()
        self.wait(61)
        self.play_out(bob)
        during, _, between = ann.rest().partition("Wins so far")
        self.assertEqual(during.count("You are away"), 1)
        self.assertRegex(between, "5 minutes, a watcher may get your seat.\nYou are away. Press")
        bob.send("yes")
        self.wait(1)
        self.assertRegex(ann.rest(), "(?s)The game begins.*You are away")
        self.play_out(bob)
        self.assertNotIn("You are away", ann.rest().partition("Wins so far")[0])

    def test_a_question_of_the_last_match_gives_no_move_in_this_one(self):
        self.serve(options="--hands 1 --cpu steady")
        ann, bob = self.pair()
        ann.send("surrender").until("Play again")
        bob.send("yes")
        self.wait(61)
        bob.until("Your turn")
        ann.rest()
        text = ann.send("").send("yes").send("surrender").rest()
        self.assertEqual((text.count("not your turn"), "? " in text), (2, False))
        self.assertNotIn("surrendered", bob.rest())

    def test_nobody_waits_again_for_one_who_is_away(self):
        self.serve()
        ann, bob = self.pair()
        self.wait(61)
        self.play_out(bob)
        self.assertEqual(bob.heard.count("Waiting for Ann"), 1)
        self.assertNotIn("\n? ", ann.rest())

    def test_any_line_brings_a_player_back_and_is_never_a_move(self):
        for line in ("surrender", "surrender\nsurrender", "", "say hi", "who"):
            self.serve(options="--cpus 1")
            ann = self.dial("join Ann")
            self.wait(61)
            ann.rest()
            text = ann.send(line).rest()
            self.assertRegex(text, r"(?s)^Welcome back.*Hand 1 of 10.*\? call")
            self.assertEqual(("ignored" in text, "surrendered" in text), ("surr" in line, False))
            ann.send("call").until("Ann called")

    def test_nothing_but_a_move_stops_the_clock(self):
        self.serve()
        ann, bob = self.pair()
        for line in ("help", "zz", "say hm"):
            ann.send(line)
            self.wait(15)
        self.assertIn("You have 15 seconds", self.rejoin(ann).until())
        self.wait(15)
        self.assertIn("Ann ran out of time", bob.rest())

    def test_at_play_again_the_clock_starts_with_the_first_yes(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        self.wait(3600)
        self.assertEqual(ann.rest(), "")
        ann.send("yes")
        self.assertIn("You have 60 seconds", bob.rest())
        self.wait(59)
        bob.send("yes").until("The game begins: Bob and Ann")
        bob.send("surrender").until("Play again")
        self.wait(3600)  # the last match's yes counts no more
        self.assertEqual(bob.rest(), "")

    def test_no_match_begins_until_someone_who_is_here_has_said_yes(self):
        self.serve(options="--hands 1")
        for room, go in (("a", Peer.close), ("b", lambda peer: peer.send("quit"))):
            ann, bob = self.between_matches(room)
            go(ann.send("yes"))
            self.wait(200)
            self.assertNotIn("The game begins", bob.send("").until("Play again"))
            bob.send("yes").until("The game begins")

    def test_one_who_answers_play_again_late_keeps_the_seat_from_a_watcher(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        cy = self.late("Cy")
        ann.send("yes")
        self.wait(61)
        self.assertIn("The game begins: Bob and Ann.", cy.rest())
        self.assertIn("Welcome back", bob.send("yes").rest())

    def test_between_matches_a_table_is_kept_until_all_have_been_absent_for_30_minutes(self):
        self.serve(options="--hands 1")
        for seconds, is_kept in ((1799, True), (1802, False)):
            ann, bob = self.between_matches(f"a{seconds}")
            ann.close()
            self.wait(3600)
            bob.close()
            self.wait(seconds)
            self.assertEqual("Welcome back" in self.rejoin(ann).rest(), is_kept)
            away, bob = self.between_matches(f"b{seconds}")
            bob.send("yes").close()
            self.wait(60 + seconds)
            self.assertEqual("Bye: Thanks" in away.rest(), not is_kept)

    def test_no_stay_ends_during_a_match_that_others_are_playing(self):
        self.serve(options="--hands 3 --timeout 9999")
        ann, bob = self.pair()
        bob.close()
        self.wait(3600)
        self.assertIn("Bob (dropped)", ann.send("who").until())

    def test_a_place_in_the_queue_is_kept_for_a_while_and_holds_nobody_up(self):
        self.serve()
        for room in ("den", ""):
            ann = self.dial(f"join Ann @{room}")
            ann.until("Waiting")
            ann.close()
            self.dial(f"join Ann @{room}").until("Waiting for 1 more")
            self.rejoin(ann).until("The game begins: Ann and Ann #2")
        cy = self.dial("join Cy")
        cy.until("Waiting")
        cy.close()
        self.wait(302)
        self.rejoin(cy).until("^Bye: No seat")


class Evening(Hosted):
    """Ways to get a table to the point at which people leave it."""

    def sit_down(self, people, hands, options=""):
        """Seat people at Ninety-Nine, with these hands and a total of 95 in the first match."""
        self.game = ninety_nine_with(*hands, total=95)

        def deal(rng, **options):
            return NinetyNine(rng, **options) if self.game.winners else self.game

        with mock.patch("ninety_nine.KIT", ninety_nine.KIT._replace(game=deal)):
            self.serve("ninety_nine.py", f"-n {len(hands)} --cpus {len(hands) - people} {options}")
        peers = [self.dial(f"join {name}") for name in ("Ann", "Bob", "Cy")[:people]]
        for peer in peers:
            peer.until("Seat code")
        return peers

    def after_a_bust(self, people=3, players=3, options=""):
        """Ann goes out, and it is Bob's turn."""
        peers = self.sit_down(people, ["Q", *["9 9 9"] * (players - 1)], options)
        peers[0].send("q").until("Out of the game")
        peers[1].until()
        return peers

    def take_a_break(self, peers, seconds=600):
        self.wait(seconds)
        for peer in peers:
            if peer.is_open:
                peer.rest()

    def come_back(self, peer):
        return peer.send("") if peer.is_open else self.rejoin(peer)

    def finish(self, *peers):
        """Have these play the first move on offer, with no wait for anyone, until the end."""
        for _ in range(999):
            for peer in peers:
                text = peer.rest()
                if "Play again" in text:
                    return
                if re.search(r"(?m)^\? ", text):
                    peer.send(first_move(text))
            self.wait()
        self.fail("the match did not end")


class Breaks(Evening):
    def test_one_who_is_out_misses_no_question_and_is_asked_with_the_rest(self):
        peers = ann, bob, cy = self.after_a_bust()
        self.take_a_break(peers)
        self.finish(bob.send(""), cy.send(""))
        self.wait(600)
        self.assertRegex(ann.rest(), r"Play again.*\n$")
        self.assertNotRegex(ann.heard, "You are away|Bye")
        for peer in peers:
            peer.send("yes")
        self.assertIn("The game begins: Bob, Cy and Ann.", ann.rest())

    def test_a_pause_waits_for_someone_who_is_still_in(self):
        for go, back in itertools.product((Peer.rest, Peer.close), (1, 2)):
            peers = ann, bob, cy = self.after_a_bust()
            go(bob)
            go(cy)
            self.take_a_break(peers)
            self.assertRegex(ann.heard, r"paused until Bob or Cy is back.\n.*\n.*type start.\n$")
            text = ann.send("").send("say anyone back?").send("help").rest()
            ann.close()
            ann = self.rejoin(ann)
            self.wait(600)
            for shown in (text, ann.rest()):
                self.assertRegex(shown, r"paused until Bob or Cy is back.\n.*\n.*type start.\n$")
            self.assertIn("who, start, say", text)
            self.assertNotIn("played", ann.heard.rpartition("ran out of time")[2] + text)
            self.assertIn("The match goes on.", self.come_back(peers[back]).rest())
            self.assertRegex(ann.rest(), r"is back.\nThe match goes on.\nWaiting for \w+...\n$")

    def test_one_who_is_out_can_go_on_without_the_absent_and_waits_no_more(self):
        for go in (Peer.rest, Peer.close):
            peers = ann, bob, cy = self.after_a_bust()
            go(bob)
            go(cy)
            self.take_a_break(peers)
            ann.send("start")
            self.wait(5)
            text = ann.rest()
            self.assertRegex(text, r"(?s)^The match goes on, .* for Bob and Cy.*Play again")
            self.assertNotIn("Waiting", text)

    def test_start_is_no_command_while_the_match_is_being_played(self):
        ann, bob, _ = self.after_a_bust()
        self.assertIn("ignored", ann.send("start").rest())
        bob.send("9").until("Bob played")

    def test_one_slow_move_does_nothing_to_one_who_is_out(self):
        ann, bob = self.after_a_bust(people=2)
        self.wait(70)
        self.finish(bob.send(""))
        bob.send("yes")
        self.wait(50)
        self.assertIn("The game begins: Bob, Ann and CPU 2.", ann.send("yes").rest())
        self.assertNotRegex(ann.heard, "You are away|Welcome back")

    def test_a_long_pause_costs_no_seat_while_one_player_is_present(self):
        peers = ann, bob, _ = self.after_a_bust()
        self.take_a_break(peers, 7200)
        self.assertIn("paused until Bob or Cy is back", ann.send("").rest())
        self.assertIn("The match goes on.", bob.send("").rest())

    def test_a_paused_match_goes_on_when_the_last_who_was_still_in_quits(self):
        peers = ann, bob = self.after_a_bust(people=2)
        self.take_a_break(peers)
        bob.send("quit")
        self.wait(5)
        self.assertRegex(ann.rest(), "(?s)Bob left.*Play again")

    def test_a_table_where_every_person_is_out_goes_on_when_one_rejoins(self):
        (ann,) = self.sit_down(1, ["9 Q", "9", "9"], "--delay 1")
        ann.send("9")
        self.wait(2)
        ann.send("q").send("yes").until("Out of the game")
        ann.close()
        self.wait(600)
        ann = self.rejoin(ann)
        self.assertNotIn("Play again", ann.rest())
        self.wait(60)
        self.assertRegex(ann.rest(), "(?s)played.*Play again")

    def test_after_a_pause_each_has_the_usual_time_and_one_who_has_left_costs_one_wait(self):
        peers = _, bob, cy = self.after_a_bust()
        self.take_a_break(peers)
        cy.send("").until()
        cy.send("9").until("Waiting for Bob")
        self.assertRegex(bob.rest(), "(?s)The match goes on.*You have 60 seconds")
        self.wait(59)
        self.assertNotIn("Bob played", cy.rest())
        self.wait(1)
        self.finish(cy)
        self.assertEqual(cy.heard.partition("goes on")[2].count("Waiting for Bob"), 1)

    def test_a_pause_stops_the_clock(self):
        self.serve()
        ann, bob = self.pair()
        ann.close()
        bob.close()
        self.wait(58)
        bob = self.rejoin(bob)
        self.wait(3)
        self.assertIn("You have 57 seconds", self.rejoin(ann).until())

    def test_a_pause_tells_each_what_is_true_for_them_however_it_began(self):
        for go, awaited in (
            (lambda bob: self.wait(60), "Ann or Bob"),
            (Peer.close, "Ann or Bob"),
            (lambda bob: bob.send("quit"), "Ann"),
        ):
            self.serve()
            ann, bob = self.pair()
            self.wait(60)
            self.assertNotIn("paused", ann.rest())
            go(bob)
            told = f"paused until {awaited} is back.\n.*30 minutes.*\nPress Enter to come back.\n$"
            self.assertRegex(ann.rest(), told)

    def test_a_watcher_is_told_of_a_pause_and_of_its_end(self):
        for back, line in ((0, "start"), (1, "")):
            peers = self.after_a_bust(people=2, options="--delay 1")
            di = self.late("Di", room="")
            self.wait(61)
            self.assertRegex(di.rest(), "Ann and Bob is paused until Bob is back")
            self.assertEqual(di.send("").rest(), "Waiting for Bob to come back...\n")
            peers[back].send(line)
            self.assertRegex(di.rest(), "(?s)The match goes on.*are playing")

    def test_between_matches_the_table_waits_for_those_who_went_out_too(self):
        ann, bob = self.after_a_bust(people=2, players=2)
        ann.close()
        bob.close()
        self.assertIn("paused until Ann or Bob is back", self.dial("join Di").rest())

    def test_computers_hurry_only_when_all_the_people_are_out(self):
        ann, bob = self.after_a_bust(people=2, players=4, options="--delay 1")
        self.wait(61)
        ann.send("start").rest()
        self.wait(8.5)
        self.assertEqual(ann.rest().count(" played "), 8)
        bob.send("quit")
        self.wait(4)
        self.assertIn("Play again", ann.rest())

    def test_a_paused_match_and_its_tally_are_kept_for_30_minutes(self):
        self.serve(options="--hands 1 --cpu steady")
        for room, seconds in (("a", 1795), ("b", 1805)):
            ann, bob = self.between_matches(room)
            ann.send("yes")
            bob.send("yes").close()
            ann.close()
            self.wait(seconds)
            bob = self.rejoin(bob)
            if seconds > 1800:
                bob.until("^Bye: No seat")
            else:
                bob.until()
                self.assertIn("Wins so far: Bob (1), Ann (1)", bob.send("surrender").until())

    def ended_by_a_computer(self, seconds, go=Peer.rest):
        """Everyone leaves, and the computer's move for Bob ends the match. Cy comes back."""
        peers = ann, bob, cy = self.sit_down(3, ["Q", "Q", "9"])
        ann.send("q").send("quit")
        self.game._total = 99
        go(bob)
        self.take_a_break(peers, seconds)
        self.assertRegex(cy.heard, r"(?s)Bob ran out of time.*Cy wins.*Play again")
        self.assertNotRegex(cy.heard, "paused|Bob was absent")
        return bob, cy

    def test_a_break_that_a_computer_ended_the_match_in_counts_against_nobody(self):
        for go, seconds in itertools.product((Peer.rest, Peer.close), (600, 1790)):
            bob, cy = self.ended_by_a_computer(seconds, go)
            self.assertRegex(cy.send("yes").rest(), "again.\nWaiting for Bob to say .*\n$")
            if bob.is_open:
                self.assertRegex(bob.rest(), r"\? Play again.*\nYou have 60 seconds to answer.\n$")
            self.wait(55)
            self.come_back(bob).send("yes")
            self.assertIn("The game begins: Bob, Cy and CPU 2.", cy.rest())

    def test_a_short_wait_for_the_first_yes_is_no_break(self):
        _, cy = self.ended_by_a_computer(175)
        self.assertIn("The game begins: Bob, Cy and CPU 2.", cy.send("yes").rest())

    def test_one_who_is_late_from_a_break_at_play_again_keeps_seat_and_wins_from_a_watcher(self):
        self.serve(options="--hands 1 --delay 3")
        ann, bob = self.between_matches()
        self.late("Gus")
        bob.close()
        self.wait(600)
        ann.send("yes")
        self.wait(59)
        self.assertNotIn("begins", ann.rest())
        self.wait(11)
        self.assertRegex(ann.rest(), r"The game begins: Bob and Ann.\n(.*\n)*Bob \w+ed")
        self.rejoin(bob).until("Welcome back")
        self.assertRegex(ann.send("surrender").rest() + ann.send("status").rest(), r"Bob \(\d\)")

    def waits_after(self, ann, *chats):
        """Ann lets so many seconds pass at each "Play again?". Say when she then had to wait."""
        waits = []
        for seconds in chats:
            self.wait(seconds)
            ann.send("yes")
            waits.append("begins" not in ann.rest())
            self.wait(61 if waits[-1] else 0)
            self.finish(ann.send(""))
        return waits

    def test_breaks_excuse_one_who_has_gone_home_during_one_match_only(self):
        for go, (chats, waits) in itertools.product(
            (Peer.close, Peer.rest),
            (((121, 121, 121), [True, False, False]), ((1, 1, 121, 121), [True, False] * 2)),
        ):
            self.serve(options="--hands 1")
            ann, bob = self.between_matches()
            go(bob)
            self.assertEqual(self.waits_after(ann, *chats), waits)
            self.assertNotIn("again.\nWaiting for Bob", ann.heard.rpartition("ran out")[2])
            self.waits_after(ann, 121)
            self.late("Gus")
            self.wait(121)
            self.assertIn("gives way to a watcher", ann.send("yes").rest())

    def test_a_break_that_excuses_nobody_asks_nobody_twice(self):
        self.serve(options="-n 3 --hands 1")
        ann, bob, cy = (self.dial(f"join {name}") for name in ("Ann", "Bob", "Cy"))
        self.finish(ann, bob, cy)
        cy.close()
        for _ in range(2):
            self.wait(121)
            bob.rest()
            ann.send("yes")
            self.assertNotIn("? Play again", bob.rest())
            bob.send("yes")
            self.wait(61 if "begins" not in ann.rest() else 0)
            self.finish(ann.send(""), bob.send(""))

    def test_one_who_is_heard_from_is_excused_afresh(self):
        for go in (Peer.close, Peer.rest):
            self.serve(options="--hands 1")
            ann, bob = self.between_matches()
            go(bob)
            self.waits_after(ann, 121)
            go(self.come_back(bob))
            self.assertEqual(self.waits_after(ann, 1, 121, 121), [True, True, False])

    def test_a_typed_pause_excuses_everyone_every_time(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        bob.close()
        self.waits_after(ann, 121)
        for _ in range(2):
            ann.send("pause").send("start")
            self.assertEqual(self.waits_after(ann, 1, 121), [True, False])

    def test_a_typed_pause_in_a_later_match_renews_no_excuse_in_that_match(self):
        self.serve(options="--hands 3")
        ann, bob = self.pair()
        bob.close()
        ann.send("pause").send("start").send("call")
        self.wait(61)
        self.finish(ann)
        ann.send("yes").send("pause").send("start").send("call")
        self.wait(61)
        self.finish(ann)
        self.assertEqual(ann.heard.count("Bob ran out"), 2)
        self.wait(121)
        self.assertIn("The game begins", ann.send("yes").rest())

    def test_every_break_in_one_match_excuses(self):
        self.serve()
        ann, bob = self.pair()
        for _ in range(3):
            self.wait(600)
            self.assertIn("[0] Ann | ", bob.send("who").rest())

    def test_the_yes_that_ends_a_break_uses_up_no_excuse(self):
        self.serve(options="--hands 3")
        ann, bob = self.pair()
        self.finish(ann.send(""), bob)
        self.wait(121)
        ann.send("yes")
        bob.send("yes")
        self.wait(600)
        self.assertIn("[1] Ann\n", bob.send("who").rest())

    def test_going_on_without_the_absent_leaves_none_of_them_to_wait_for(self):
        peers = ann, bob, cy = self.sit_down(3, ["Q", "Q", "9", "9"])
        ann.send("q")
        self.game._total = 99
        bob.send("q").close()  # he is out too
        self.take_a_break(peers, 100)
        self.finish(ann.send("start"))
        self.assertIn("The game begins", ann.send("yes").rest())


class Pauses(Evening):
    """The command `pause`."""

    PAUSED = "The table is paused by Bob, until someone with a seat types start.\n"

    def test_everyone_is_told_and_the_turn_comes_again_with_all_of_its_time(self):
        self.serve()
        ann, bob = self.pair("den")
        gus = self.late("Gus")
        self.wait(45)
        self.assertIn("help, pause, ", bob.send("help").rest())
        bob.send("Pause")
        for peer in (ann, bob, gus):
            self.assertEqual(peer.rest().count(self.PAUSED), 1)
        self.wait(7200)
        self.assertEqual(ann.rest() + bob.rest() + gus.rest(), "")
        self.assertRegex(ann.send("start").rest(), r"(?s)^The pause is over.*60 seconds.\n\? call")
        self.assertRegex(gus.rest(), "(?s)^The pause is over.*are playing.*Waiting for Ann...\n$")
        self.wait(59)
        ann.send("call").until("Ann called")

    def test_nothing_but_start_from_a_player_ends_it(self):
        self.serve()
        ann, bob = self.pair("den")
        bob.send("pause")
        self.assertIn("Nobody can move now", ann.send("call").rest())
        for line in ("", "status", "pause\npause"):
            self.assertIn("The table is paused by", ann.send("say hi").send(line).rest())
        self.late_in_a_pause().send("start")
        ann.close()
        bob.close()
        self.wait(1700)
        ann, bob = self.rejoin(ann), self.rejoin(bob)
        self.assertIn("The table is paused by Ann", bob.rest())
        bob.send("quit")
        self.wait(600)
        self.assertNotRegex(ann.rest(), r"is over|called|\n\? ")
        ann.send("start").until()

    def late_in_a_pause(self):
        gus = self.dial("join Gus @den")
        self.assertRegex(gus.rest(), "paused by .*\n.*\nWaiting for Ann or Bob to type start...\n$")
        return gus

    def test_a_computer_that_was_about_to_move_waits(self):
        self.serve(options="-n 3 --cpus 1 --delay 2")
        ann, bob = self.pair()
        ann.send("call")
        bob.send("call").send("pause").rest()
        self.wait(600)
        self.assertEqual(bob.rest(), "")
        bob.send("start")
        self.wait(2.1)
        self.assertRegex(bob.rest(), r"is over.\nCPU 2 ")

    def test_afterwards_nobody_is_away(self):
        self.serve()
        ann, bob = self.pair()
        self.wait(61)
        self.assertIn("Ann (away)", bob.send("pause").send("who").rest())
        self.assertIn(self.PAUSED, ann.rest())
        self.assertIn("[0] Ann | ", bob.send("start").send("who").rest())

    def test_one_who_is_out_can_hold_a_match_that_has_paused_by_itself(self):
        peers = ann, bob, _ = self.after_a_bust()
        self.take_a_break(peers)
        ann.send("pause")
        self.assertNotRegex(bob.send("").rest(), "goes on|is over")
        self.assertIn("The pause is over.\n", ann.send("start").rest())

    def test_it_may_be_asked_for_in_more_words(self):
        for line in ("pause please", "Pause 5 min", "pause, please", "PAUSE!"):
            self.serve()
            _, bob = self.pair()
            self.assertEqual(bob.send(line).rest().count(self.PAUSED), 1)

    def test_one_who_waits_or_watches_gets_a_true_answer(self):
        self.serve()
        ann, _ = self.pair("den")
        for peer in (self.late("Gus"), self.dial("join Cy @attic")):
            peer.rest()
            self.assertRegex(peer.send("pause").rest(), "^You are not playing yet, so you can't")
        self.assertNotIn("paused", ann.rest())

    def test_between_matches_no_clock_runs_and_nothing_is_dealt_until_start(self):
        for steps in (("pause", "yes"), ("yes", "pause")):
            self.serve(options="--hands 1")
            ann, bob = self.between_matches()
            for line in steps:
                (bob if line == "pause" else ann).send(line)
                self.wait(45)
            self.assertIn(self.PAUSED, ann.rest())
            self.assertEqual(bob.rest().count(self.PAUSED), 1)
            self.wait(1700)
            self.assertEqual(ann.rest() + bob.rest(), "")
            self.assertRegex(ann.send("start").rest(), "^The pause is over.\nWaiting for Bob .*\n$")
            self.assertRegex(bob.rest(), r"^The pause is over.\n\? Play again.*\nYou have 60 sec")
            self.wait(59)
            self.assertIn("The game begins: Bob and Ann.", bob.send("yes").rest())
            self.assertNotIn("ran out", ann.rest())

    def test_yes_and_no_are_taken_during_it(self):
        for answer, players in (("yes", "Bob and Ann"), ("no", "Ann and CPU 1")):
            self.serve(options="--hands 1")
            ann, bob = self.between_matches()
            ann.send("yes")
            bob.send("pause").send(answer)
            self.wait(600)
            self.assertNotIn("begins", ann.rest())
            self.assertIn(f"The game begins: {players}.", ann.send("start").rest())

    def test_a_pause_and_a_start_that_arrive_together_leave_nobody_stuck(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        ann.send("yes")
        self.wait(45)
        guests = [each for each in gc.get_objects() if type(each) is cards.Guest]
        (guest,) = (each for each in guests if each.code == ann.code)
        for line in ("pause", "start"):  # so that the table has no turn between the two
            guest.hear(line)
        self.wait(59)
        self.assertNotIn("begins", bob.rest())
        self.assertIn("The game begins: Bob and Ann.", bob.send("yes").rest())
        self.assertNotIn("ran out", bob.heard)

    def test_between_matches_a_watcher_and_one_who_rejoins_are_told_of_no_match(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        ann.close()
        bob.send("pause")
        gus = self.late_in_a_pause()
        ann = self.rejoin(ann)
        self.assertRegex(ann.rest(), rf"{self.PAUSED}.*30 minutes.\n\? Play again.*\n$")
        self.assertEqual(
            ann.send("start").rest(), "The pause is over.\n? Play again? (yes or no)\n"
        )
        self.assertEqual(gus.rest().count("to say whether to play again"), 1)
        for peer in (ann, bob, gus):
            self.assertNotRegex(peer.rest() + peer.heard, "match is|match goes")

    def test_a_paused_table_closes_when_all_have_been_absent_for_30_minutes(self):
        self.serve()
        ann, bob = self.pair()
        bob.send("pause").close()
        ann.close()
        self.wait(1795)
        self.assertNotIn("closed", self.log)
        self.wait(10)
        self.assertIn("closed", self.log)


class Seats(Evening):
    """Rule 4. Bob has won a match, and then Ann plays on without him."""

    def play_on(self, ann, minutes):
        """Play one match a minute, and stop at the question whether to play again."""
        for _ in range(minutes):
            ann.send("yes")
            self.wait(61 if "begins" not in ann.rest() else 0)
            self.finish(ann.send(""))
            self.wait(60)

    def without_bob(self, minutes, go=Peer.close):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        go(bob)
        self.play_on(ann, minutes)
        return ann, bob

    def bobs_wins(self, peer):
        return int(re.findall(r"Bob \((\d+)\)", peer.heard)[-1])

    def test_a_computer_plays_match_after_match_for_one_whose_seat_nobody_wants(self):
        ann, bob = self.without_bob(40, Peer.rest)
        self.assertEqual(ann.heard.count("Bob ran out of time"), 1)
        wins = self.bobs_wins(ann)
        bob.send("").until("Welcome back, Bob")
        self.assertIn(f"Bob ({wins})", bob.send("status").rest())

    def test_a_link_that_drops_for_a_second_does_nothing_to_one_who_is_long_away(self):
        ann, bob = self.without_bob(31, Peer.rest)
        ann.send("yes").close()
        self.wait(1.5)
        self.assertIn("Bob", self.rejoin(ann).send("who").rest())
        self.assertNotIn("Bye", bob.rest())

    def test_after_five_minutes_a_watcher_gets_the_seat_at_once_and_the_wins_are_kept(self):
        for go in (Peer.close, Peer.rest):
            ann, bob = self.without_bob(6, go)
            wins = self.bobs_wins(ann)
            gus = self.late("Gus")
            gus.rest()
            ann.send("yes")
            news = r"^Ann will play again.\nBob .* gives way to a watcher.\nThe game begins: .*Gus"
            self.assertRegex(gus.rest(), news)
            if bob.is_open:
                self.assertRegex(bob.rest(), "Bye: Thanks .* a watcher has your seat.* as Bob.\n")
            gus.send("quit")
            bob = self.late("Bob")
            self.finish(ann.send(""))
            ann.send("yes")
            bob.until("The game begins")
            self.finish(ann.send(""), bob.send(""))
            bob.rest()
            self.assertIn(self.bobs_wins(bob), (wins, wins + 1))
            self.assertGreater(wins, 1)

    def test_the_wins_of_one_who_quits_go_to_no_namesake(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        bob.send("quit")
        namesake = self.late("Bob")
        ann.send("yes")
        self.assertIn("Wins so far: Ann (1)\n", namesake.send("surrender").rest())

    def test_a_shorter_absence_gives_a_watcher_no_seat(self):
        ann, _ = self.without_bob(3)
        gus = self.late("Gus")
        ann.send("yes")
        self.assertRegex(gus.rest(), "begins: (Ann and Bob|Bob and Ann)")

    def test_one_who_was_out_and_has_long_gone_is_not_waited_for(self):
        ann, bob = self.after_a_bust(people=2, options="--timeout 999")
        gus = self.late("Gus", room="")
        ann.close()
        self.wait(301)
        self.finish(bob.send(""))
        bob.send("yes")
        self.assertIn("The game begins: Bob, Gus and CPU 2.", gus.rest())

    def test_only_the_longest_absent_gives_way_and_only_if_no_other_seat_is_free(self):
        for make_a_seat, players in (
            (lambda di: None, {"Ann", "Bob", "Di", "Gus"}),
            (lambda di: di.send("quit"), {"Ann", "Bob", "Cy", "Gus"}),
            (lambda di: self.late("Ed").send("start"), {"Ann", "Bob", "Cy", "Di"}),
            (lambda di: self.late("Ed").send("start").send("pause"), {"Ann", "Bob", "Di", "Gus"}),
        ):
            self.serve(options="-n 4 --hands 1 --timeout 400")
            ann, bob, cy, di = (self.dial(f"join {name} @den") for name in words("Ann Bob Cy Di"))
            cy.close()
            bob.close()
            self.wait(301)
            ann.send("surrender")
            self.wait(801)
            self.finish(di.send(""))
            make_a_seat(di)
            self.dial("join Gus @den")
            for peer in (di, ann):
                if "Bye" not in peer.rest():
                    peer.send("yes")
            seated = re.search("The game begins: (.*)", ann.rest())[1]
            self.assertEqual(set(re.findall(r"[A-Z]\w+", seated)), players)


class ComingBack(Hosted):
    def test_between_matches_the_result_and_the_question_are_told(self):
        self.serve(options="--hands 1")
        peers = self.between_matches()
        for peer in peers:
            peer.close()
        ann, bob = map(self.rejoin, peers)
        for peer in (ann, bob):
            for text in (peer.until("Play again"), peer.send("status").until("Play again")):
                self.assertEqual((text.count("Bob wins!"), text.count("Pot:")), (1, 0))
            peer.send("yes")
        ann.until("The game begins: Bob and Ann")

    def test_only_the_whole_code_gets_a_seat(self):
        self.serve()
        ann, bob = self.pair("den")
        ann.close()
        for wrong in ("", ann.code[:1], ann.code[:-1], ann.code + "0", "Ann"):
            self.assertRegex(self.dial(f"rejoin {wrong}").rest(), "^Bye: No seat")
        namesake = self.dial("join Ann @den").send("who\nstatus").rest()
        self.assertNotRegex(namesake, CARD)
        self.wait(61)
        self.dial(f" REJOIN  {ann.code.upper()} ").until("Welcome back")
        self.assertNotIn(ann.code, namesake + bob.send("who").rest() + self.log)

    def test_a_code_owes_nothing_to_the_clock_or_the_seed(self):
        clocks = ("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns")
        codes = set()
        for _ in range(2):
            self.serve()
            random.seed(1)
            with mock.patch.multiple("time", **dict.fromkeys(clocks, lambda: 10**18)):
                codes.add(self.dial("join Ann").code)
        self.assertRegex(" ".join(codes), r"^[0-9a-f]{16} [0-9a-f]{16}$")

    def test_rejoining_replaces_a_link_that_seemed_alive(self):
        self.serve()
        ann, bob = self.pair()
        new = self.rejoin(ann)
        ann.until("^Bye: Your seat was taken over")
        self.wait(5)
        new.send("raise")
        self.assertIn("Ann is back.\nAnn raised", bob.until())

    def test_a_missed_showdown_is_told_and_then_the_position(self):
        self.serve()
        ann, bob = self.pair()
        ann.send("call").close()
        bob.send("say hi").send("compare")
        text = self.rejoin(ann).rest()
        self.assertRegex(text, "(?s)Ann called.*Bob paid 2.* lost to .*Where things stand")
        self.assertNotRegex(text, "The game begins|says")  # the first was before her last move

    def test_only_so_many_lines_are_told_again(self):
        self.serve(options="--hands 40")
        ann, bob = self.pair()
        ann.close()
        self.wait(61)
        self.play_out(bob)
        missed = re.search(r"(?s)at the table ==\n(.*)\n\? ", self.rejoin(ann).rest())[1]
        self.assertEqual(len(missed.split("\n")), 100)


class Rooms(Hosted):
    def two_tables(self):
        """Seat Ann and Bob, and then Cy and Di, in one room."""
        ann, bob = self.pair("den")
        return ann, bob, self.late("Cy"), self.dial("join Di @den")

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

    def test_who_status_and_help(self):
        self.serve(options="-n 4 --cpus 1")
        ann = self.dial("join Ann @Den")
        self.assertRegex(ann.until("^Waiting"), "(?s)Room: Den.*start.*say")
        self.assertIn("status, who, start, say TEXT, quit", ann.send("help").until("^Waiting"))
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
        self.assertIn(f"Room: Den\n{seats}\nCy is waiting\n", ann.send("who").until())

    def test_latecomers_take_free_seats_in_order_and_everyone_opens_in_turn(self):
        self.serve(options="-n 4 --cpus 1 --hands 1")
        ann = self.dial("join Ann @den")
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

    def test_a_second_table_is_announced_and_listed_and_shares_the_rooms_names(self):
        self.serve()
        ann, *_ = self.two_tables()
        self.assertRegex(ann.rest(), "Cy joined.*watching.\nDi joined.\n.*new table.*Cy and Di")
        self.assertIn("1:\n[0] Ann | [1] Bob\nTable 2:\n[0] Cy | [1] Di\n", ann.send("who").rest())
        self.assertIn("Welcome, ann #2.", self.late("ann").heard)

    def test_talk_reaches_the_whole_room_and_no_further(self):
        self.serve()
        room = [*self.two_tables(), self.late("Ed")]
        other, _ = self.pair("attic")
        for speaker, name in zip(room, ("Ann", "Bob", "Cy", "Di", "Ed")):
            speaker.send("SAY  Hi, it's MÉ!\t:) 你好，")
            for peer in room:
                self.assertIn(f"{name} says: Hi, it's MÉ! :) 你好，\n", peer.rest())
        self.assertEqual(other.rest(), "")
        self.assertNotIn("Hi,", self.log)

    def test_a_late_friend_who_names_no_room_watches_talks_and_takes_a_seat(self):
        self.serve(options="-n 3 --hands 1")
        ann = self.dial("join Ann")
        bob = self.dial("join Bob").send("start")
        self.wait(30)
        cy = self.late("Cy", room="").send("say hi")
        self.assertRegex(ann.rest(), "Cy joined, and is watching.\nCy says: hi")
        for line in ("surrender", "yes"):
            ann.send(line)
            bob.send(line)
        self.assertRegex(cy.rest(), "(?s)Ann surrendered.*The game begins: Bob, Cy and Ann.")
        bob.send("quit")
        self.assertIn("Welcome, Bob.", self.late("Bob", room="").heard)

    def test_those_who_name_no_room_start_a_fresh_one_when_it_is_crowded(self):
        for players, most, first_room in ((2, 200, 20), (3, 200, 21), (17, 30, 30)):
            self.serve(options=f"-n {players}")
            with mock.patch("cards.MAX_ROOM", most):
                peers = [self.dial("join Ann") for _ in range(first_room + 2)]
            peers[0].send("say hi")
            hearing = ["says: hi" in peer.rest() for peer in peers]
            self.assertEqual(hearing, [True] * first_room + [False] * 2)
            self.assertIn("Ann #2 joined", peers[-2].heard)

    def test_a_watcher_gets_the_game_news_of_one_table_only(self):
        self.serve()
        ann, _, cy, _ = self.two_tables()
        ed = self.late("Ed")
        ann.send("call")
        cy.send("raise")
        self.assertIn("Cy raised", ed.rest())
        self.assertNotIn("Ann called", ed.heard + cy.rest())

    def test_a_watcher_sits_at_whichever_table_deals_next(self):
        self.serve(options="--hands 1")
        ann, bob, *_ = self.two_tables()
        ed = self.late("Ed")
        ann.send("surrender").send("no")
        bob.send("yes")
        self.assertIn("The game begins: Bob and Ed.", ed.rest())

    def test_a_dropped_watcher_is_not_seated(self):
        self.serve(options="--hands 1")
        ann, bob = self.between_matches()
        self.late("Cy").close()
        bob.send("no")
        self.assertIn("begins: Ann and CPU 1", ann.send("yes").until())

    def test_start_seats_only_those_who_are_present(self):
        self.serve(options="-n 3")
        self.dial("join Ann @den").close()
        self.assertIn("begins: Bob, CPU 1 and CPU 2.", self.dial("join Bob @den\nstart").until())

    def test_a_newcomer_is_told_that_a_table_is_paused(self):
        self.serve()
        for peer in self.pair("den"):
            peer.close()
        text = self.dial("join Cy @den").rest()
        self.assertRegex(text, "Ann and Bob is paused.*\n.*type start")
        self.assertNotIn("playing", text)

    def test_a_watcher_is_told_whether_there_is_a_seat_to_be_had(self):
        self.serve()
        _, bob = self.pair("den")
        cy = self.late("Cy")
        self.assertIn("the table is full. The host sets its size with -n.", cy.heard)
        self.assertNotIn("free seat", cy.heard)
        bob.send("quit")
        self.assertIn("take any free seat at the next match", cy.rest())

    def test_a_watcher_is_told_what_the_table_waits_for(self):
        self.serve(options="--hands 1")
        self.between_matches()
        self.assertRegex(self.late("Cy").rest(), "Waiting for Ann and Bob .*play again")

    def test_talk_stays_text_and_has_limits(self):
        self.serve()
        ann, bob = self.pair()
        start = len(ann.heard)
        for text in ("\x1b[2J\r? a\u2028Bye: b", "Seat code: 1", "x" * 250):
            bob.send(f"say {text}").until("Bob says")
        for line in ("say " + "y" * 251, "say"):
            bob.send(line).until("not sent: say takes 1 to 250")
        ann.send("call").until("Ann called")
        lines = ann.heard[start:].splitlines()[:-1]
        self.assertEqual((len(lines), set(map(cards.line_kind, lines))), (3, {"text"}))
        self.assertTrue(all(line.startswith("Bob says: ") and line.isprintable() for line in lines))
        terminal = cards.Terminal(ninety_nine.KIT, plain=True)
        terminal.colour = True
        talk = "Ann says: Your hand: K♥ | BUST! == x =="
        self.assertEqual(terminal.render(talk), [talk])


class Limits(Hosted):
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
            self.dial(f"join {name}")
            text = ann.send("compare 1").send("Seat code: 1").rest()
            counts = [text.count(sign) for sign in ("\n? ", "Seat code:", "\nBye: ")]
            self.assertEqual(counts, [3, 1, 0])
            self.assertTrue(text.replace("\n", "").isprintable())

    def test_no_text_of_a_game_can_pass_for_the_wire(self):
        kit = golden_flower.KIT._replace(
            rules="? a\nBye: b\nSeat code: c",
            ask=lambda *_: cards.Question("Play again?\n(yes or no)", str),
        )
        with mock.patch("golden_flower.KIT", kit):
            self.serve()
        ann, _ = self.pair()
        kinds = list(map(cards.line_kind, ann.send("rules").rest().splitlines()))
        self.assertEqual(kinds, ["text"] * 4 + ["move"])

    def test_the_first_line(self):
        self.serve()
        for line, reply in (
            ("join " + "x" * 25, "Bye: A name can have at most 24"),
            ("join A @" + "x" * 41, "Bye: A room can have at most 40"),
            (b"x" * 5000, "Bye: That line is too long"),
            ("hello", "join NAME"),
            ("rules", "best to worst"),
            ("hint", "no hints online"),
            ("quit", "Bye: Thanks"),
        ):
            self.assertIn(reply, self.dial(line).rest())

    def test_one_who_has_not_joined_is_told_how_and_then_let_go(self):
        self.serve()
        halfway = self.dial(b"join An")
        self.wait(1)
        self.assertIn("join NAME", halfway.rest())
        self.wait(19)
        self.assertIn("Bye: No join", halfway.rest())

    def test_odd_lines_keep_the_turn(self):
        self.serve()
        ann, _ = self.pair()
        self.assertIn("could mean surrender or status", ann.send("s").until())
        self.assertIn("not UTF-8", ann.send(b"\xe9\xc3\n").until())
        self.assertIn("is not a move", ann.send("x" * 1024).until())
        self.assertIn("no hints online", ann.send("hint").until())
        self.assertIn("Ann called", ann.send(b"ca").send(b"ll\n").rest())

    def test_one_who_is_cut_off_for_a_long_line_keeps_the_seat(self):
        self.serve()
        ann, bob = self.pair()
        self.assertRegex(ann.send(b"x" * 1025).rest(), "^Bye: .*too long")
        self.assertIn("Ann lost the connection, and keeps the seat", bob.rest())

    def test_a_flood_is_read_slowly_and_delays_nobody_else(self):
        self.serve()
        ann, bob = self.pair()
        bob.send(b"say hi\n" * 500)
        self.assertIn("Ann called", ann.send("call").rest())
        self.wait(1)
        self.assertIn(ann.rest().count("Bob says"), range(50, 101))

    def test_one_who_never_reads_is_cut_off_but_not_by_the_talk_of_others(self):
        self.serve()
        ann, bob = self.pair()
        for _ in range(100):
            bob.send(f"say {'好' * 250}\n".encode() * 4).rest()
        self.assertNotIn("lost the connection", bob.heard)
        ann.send(b"rules\n" * 500)
        self.wait(7)
        self.assertIn("Ann lost the connection", bob.rest())

    def test_a_full_server_counts_the_absent_and_lets_them_back(self):
        self.serve(options="--max-clients 2")
        ann, bob = self.pair()
        bob.close()
        self.dial("join Cy").until("^Bye: The server is full")
        for silent in [self.dial() for _ in range(3)][1:]:
            silent.until("^Bye: The server is full")
        self.rejoin(bob).until("Welcome back")
        ann.send("quit").until("^Bye: ")
        self.dial("join Cy").until("Waiting")

    def test_a_full_room_says_so(self):
        self.serve()
        with mock.patch("cards.MAX_ROOM", 2):
            self.pair("den")
            self.dial("join Cy @den").until("^Bye: That room is full")
            self.dial("join Cy @attic").until("Waiting")

    @posix_only
    def test_a_system_that_refuses_many_descriptors_is_asked_for_fewer(self):
        def set_limit(_, limits):
            if limits[0] > 10_240:
                raise ValueError

        limits = (256, cards.resource.RLIM_INFINITY)
        with mock.patch.multiple("resource", getrlimit=lambda _: limits, setrlimit=set_limit):
            self.serve()
            self.wait()
        self.assertIn("Up to 10,224 clients", self.log)


class Spy:
    """Wraps a Kit, to mark each private line with its game and seat, and note each public one."""

    def __init__(self, kit):
        self.public = set()
        self.numbers = itertools.count()
        self.real = kit
        self.kit = kit._replace(
            game=self.deal,
            show_view=lambda *arguments: self.mark(kit.show_view(*arguments)),
            show_deal=lambda view: self.mark(kit.show_deal(view)),
            show_event=self.show_event,
        )

    def deal(self, rng, **options):
        game = self.real.game(rng, **options)
        game.view = functools.partial(self.view, game.view, next(self.numbers))
        return game

    def view(self, real_view, number, seat):
        self.viewed = f" <{number}/{seat}>"
        return real_view(seat)

    def mark(self, text):
        return "\n".join(line + self.viewed for line in text.splitlines())

    def show_event(self, event, names):
        text = self.real.show_event(event, names)
        self.public.update(text.split("\n"))
        return text


class RandomEvenings(Hosted):
    """People join, move, talk, drop, come back and fall silent, all at random."""

    LINES = (*words("who status help rules pause start start yes zz"), "", "say hi", "delay 1")
    OFFER = r"yes|start|call|raise|surrender|look|all-in|[\dJQKA]+"

    def test_no_card_goes_astray_no_break_costs_a_seat_nobody_is_stuck_and_all_is_freed(self):
        for seed, (module, options) in enumerate((
            (golden_flower, "--hands 2"),
            (golden_flower, "--hands 1 -n 4 --cpus 1 --blind --cpu steady"),
            (ninety_nine, "-n 3 -m 1"),
        ) * 2):  # fmt: skip
            self.evening(seed, module, options)

    def evening(self, seed, module, options):
        spy = Spy(module.KIT)
        with mock.patch.object(module, "KIT", spy.kit):
            self.serve(f"{module.__name__}.py", options, f"--seed {seed}")
        self.rng = random.Random(seed)
        self.codes = {}  # by peer
        self.answered = collections.Counter()  # by peer, how much of what it heard is dealt with
        at_the_start = self.count_objects_and_tasks()
        for _ in range(8):
            for _ in range(70):
                self.do_something()
            self.check_a_break()
        self.check_nobody_is_stuck()
        self.check_the_cards(spy)
        self.check_the_pauses(spy)
        for peer in self.open_peers():
            peer.close()
        self.wait(1802)
        self.assertEqual(self.count_objects_and_tasks(), at_the_start)

    def count_objects_and_tasks(self):
        self.dial().close()  # the server always remembers its latest caller, so make that a nobody
        self.wait(2)
        gc.collect()
        objects = sum(type(each).__module__ == "cards" for each in gc.get_objects())
        return objects, len(asyncio.all_tasks(self.loop))

    def open_peers(self):
        for peer in self.codes:
            if peer.is_open:
                peer.rest()
        return [peer for peer in self.codes if peer.is_open]

    def answer(self, peer):
        """Give some answer to a peer's latest question, unless that has been done."""
        news = peer.heard[self.answered[peer] :]
        questions = re.findall(r"(?m)^\? .*|Press Enter|types start(?=.\nThe table is kept)", news)
        self.answered[peer] = len(peer.heard)
        if questions:
            offers = re.findall(self.OFFER, questions[-1])
            peer.send(self.rng.choice(offers or [""]))

    def do_something(self):
        rng = self.rng
        peers = self.open_peers()
        luck = rng.random()
        if luck < 0.1 or not peers:
            peer = self.dial(f"join {rng.choice(NAMES)} @{rng.choice(['', 'den', 'den', 'attic'])}")
            self.codes[peer] = peer.code
        elif luck < 0.18:
            code = rng.choice(list(self.codes.values())[-8:])
            self.codes[self.dial(f"rejoin {code}")] = code
        elif luck < 0.26:
            rng.choice(peers).close()
        elif luck < 0.28:
            rng.choice(peers).send(rng.choice(["quit", "no", rng.randbytes(40) + b"\n"]))
        elif luck < 0.4:
            self.wait(rng.choice([0.1, 1, 5, 5, 61, 61, 301]))
        elif luck < 0.55:
            rng.choice(peers).send(rng.choice(self.LINES))
        else:
            for peer in rng.sample(peers, len(peers) // 2 + 1):
                self.answer(peer)

    def seats_and_wins(self, codes):
        """Give the table and the wins of each seated guest who has one of these codes."""
        guests = [each for each in gc.get_objects() if type(each) is cards.Guest]
        return {
            guest.code: (guest.table.number, guest.table.wins[guest.name])
            for guest in guests
            if guest.code in codes and guest.table and guest in guest.table.guests
        }

    def check_a_break(self):
        """Everyone leaves, and all are back within a minute. The first play on meanwhile."""
        rng = self.rng
        peers = [peer.send("") for peer in self.open_peers()]
        before = self.seats_and_wins([self.codes[peer] for peer in peers])
        if peers and rng.random() < 0.5:
            rng.choice(peers).send("pause")
        for peer in rng.sample(peers, rng.randint(0, len(peers))):
            peer.close()
        self.wait(rng.uniform(1, 27) * 60)
        rng.shuffle(peers)
        back = []
        for peer in peers:
            code = self.codes[peer]
            is_open = peer in self.open_peers()
            back.append(peer.send("") if is_open else self.dial(f"rejoin {code}"))
            self.codes[back[-1]] = code
            for each in self.open_peers():
                if each in back:
                    self.answer(each)
            self.wait(rng.uniform(0, 50) / len(peers))
        after = self.seats_and_wins(before)
        self.assertEqual(after.keys(), before.keys())
        for code, (table, wins) in before.items():
            self.assertEqual(after[code][0], table)
            self.assertGreaterEqual(after[code][1], wins)

    def check_nobody_is_stuck(self):
        """Whoever is still connected can get a seat, and finish a match."""
        starts = {peer: len(peer.heard) for peer in self.open_peers()}
        for peer in starts:
            peer.send("start")
        for _ in range(2000):
            if all("Play again" in peer.heard[start:] for peer, start in starts.items()):
                return
            self.wait(1)
            for peer in self.open_peers():
                if "To go on now" in peer.heard[self.answered[peer] :]:
                    peer.send("start")
                self.answer(peer)
        self.fail("someone is stuck")

    def check_the_pauses(self, spy):
        """From a `pause` to its `start`, a player hears of no move and gets no question but one."""
        pauses = []
        for peer in self.codes:
            pauses += re.findall(
                r"(?s)types start.\nThe table is kept(.*?)(?:pause is over|$)", peer.heard
            )
        self.assertGreater(len(pauses), 3)
        for pause in pauses:
            self.assertFalse(set(filter(None, pause.splitlines())) & spy.public)
            self.assertNotRegex(pause, r"\n\? (?!Play again)|ran out\.|The game begins")

    def check_the_cards(self, spy):
        """Each seat's private lines reach one guest, who gets no other seat's in that game."""
        owners = {}
        seats = {}
        for peer, code in self.codes.items():
            self.assertLessEqual(set(re.findall("[0-9a-f]{16}", peer.heard)), {code})
            for line in peer.heard.splitlines():
                if mark := re.search(r"<(\d+)/(\d+)>$", line):
                    game, seat = mark.groups()
                    self.assertEqual(owners.setdefault((game, seat), code), code)
                    self.assertEqual(seats.setdefault((game, code), seat), seat)
                elif re.search(CARD, line):
                    self.assertIn(line, spy.public)
        self.assertGreater(len(owners), 20)


# ---- Real sockets ------------------------------------------------------------------------------


class Online(Seating, Processes):
    """Runs a real server, on loopback."""


class Sockets(Online):
    def test_both_ends_keep_the_link_alive(self):
        setup = """import socket
def report(sock, level, option, value, real=socket.socket.setsockopt):
    real(sock, level, option, value)
    if (level, option) == (socket.SOL_SOCKET, socket.SO_KEEPALIVE):
        print("alive", value, flush=True)
socket.socket.setsockopt = report"""
        self.serve(patched(setup), "--cpus 1")
        self.assertIn("alive 1", self.output([*patched(setup), "connect", self.address], by=run))
        self.server.until("alive 1")

    def test_macos_is_asked_to_keep_the_link_alive_by_its_own_name_for_that(self):
        sock = mock.Mock()
        with mock.patch("socket.TCP_KEEPALIVE", 0x10, create=True):
            cards.tune(sock)
        sock.setsockopt.assert_any_call(socket.IPPROTO_TCP, 0x10, 60)

    @unittest.skipUnless(sys.platform == "linux", "macOS closes the callers that it can't accept")
    def test_running_out_of_descriptors_neither_stops_nor_spins(self):
        setup = """import asyncio, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))
cards.room_for_clients = int
sleep = asyncio.sleep
asyncio.sleep = lambda seconds: print("rests", seconds, flush=True) or sleep(seconds)"""
        self.serve(patched(setup))
        ann, _ = self.pair()
        crowd = [self.dial() for _ in range(30)]
        self.server.until("rests 0.25")
        ann.send("call").until("Ann called")
        for peer in crowd:
            peer.close()
        self.check_a_clean_table()
        self.server.terminate()
        self.assertNotRegex("".join(self.server.finish()[1:]), "Error|open files")

    @posix_only
    def test_a_fault_is_logged_though_no_file_can_be_opened(self):
        setup = """import resource
def apply(game, move):
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    raise ValueError("planted")
golden_flower.GoldenFlower.apply = apply"""
        self.serve(patched(setup))
        ann, _ = self.pair()
        ann.send("call").until("^Bye: Sorry")
        self.assertIn("ValueError: planted", self.server.until("closed"))

    def test_a_log_that_nobody_reads_holds_up_no_table_and_no_signal(self):
        self.serve(patched("import time; time.strftime = lambda form: 'x' * 3000"))
        for room in range(20):
            self.pair(room)
        ann, _ = self.pair()
        if os.name == "posix":
            self.server.terminate()
            ann.until("^Bye: The server is shutting down")
            self.assertEqual(self.server.wait(PATIENCE), 0)

    def test_the_log_has_names_in_any_script(self):
        self.serve()
        self.dial("join 张三")
        self.assertIn("张三 joined", self.server.until("joined"))

    @posix_only
    def test_stopping_restarting_and_a_port_in_use(self):
        for sign, status in ((signal.SIGINT, 130), (signal.SIGTERM, 0)):
            self.serve(options=f"--port {getattr(self, 'port', 0)}")
            self.server.until(f" connect {self.address}\n")
            self.assertIn("Only this computer can connect", self.server.until("clients"))
            refusal = f"Can't listen on {self.address}: address already in use.\n"
            self.assertEqual(run(f"golden_flower.py serve --port {self.port}"), (1, "", refusal))
            peers = self.pair()
            self.server.send_signal(sign)
            for peer in peers:
                peer.until("^Bye: The server is shutting down")
            self.assertEqual(self.server.finish()[::2], (status, ""))

    @posix_only
    def test_a_signal_in_the_middle_of_a_bye_breaks_nothing(self):
        setup = """import signal, socket
def shutdown(sock, how, real=socket.socket.shutdown):
    real(sock, how)
    signal.raise_signal(signal.SIGTERM)
socket.socket.shutdown = shutdown"""
        self.serve(patched(setup))
        ann, bob = self.pair()
        ann.send("quit")
        self.assertIn("Ann left", bob.until("^Bye: The server is shutting down"))
        self.assertRegex(self.server.finish()[1], "Ann left.*\n.* Stopped.\n$")

    @posix_only
    def test_a_signal_that_interrupts_no_wait_still_stops_the_server(self):
        another_thread_gets_it = """import signal, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])"""
        for sign in (signal.SIGINT, signal.SIGTERM):
            self.serve(patched(another_thread_gets_it))
            ann, _ = self.pair()
            self.server.send_signal(sign)
            ann.until("^Bye: The server is shutting down")


class Connect(Online):
    def test_two_piped_clients_play_a_match(self):
        for script, typed in ((SCRIPTS[1], CALL_LINES), (SCRIPTS[0], RANK_LINES)):
            self.serve(script, "-n 2")
            clients = []
            for name, looks in (("Ann", ""), ("Bob", "--ascii")):
                with open(self.write("moves", "x" * 2000 + "\n" + typed)) as moves:
                    clients.append(
                        self.start(
                            unhurried(f"{script} connect {self.address} --name {name} {looks}"),
                            stdin=moves,
                        )
                    )
                clients[-1].until("Waiting for")
            with concurrent.futures.ThreadPoolExecutor() as pool:  # a full pipe stops a player
                ends = list(pool.map(Process.finish, clients))
            for (status, out, errors), is_ascii in zip(ends, (False, True)):
                self.assertEqual((status, errors), (0, ""))
                self.assertRegex(out, r"(?s)too long.*wins?!.*Bye: Thanks for playing.\s+$")
                self.assertNotRegex(out, "not your turn|Are you sure|\a")
                self.assertEqual(out.isascii(), is_ascii)

    def test_the_end_of_input_quits_and_ipv6_works(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("no IPv6 loopback")
        self.serve(options="--host ::1 --cpus 1")
        self.assertRegex(
            self.output(unhurried(f"golden_flower.py connect {self.address}"), by=run),
            r"\? call.*\nBye: Thanks",
        )

    def test_no_server_and_no_such_name(self):
        for error, cause in (
            (ConnectionRefusedError(111, "Connection refused"), "refused"),
            (socket.gaierror(-2, ""), "does not resolve"),
        ):
            with mock.patch("socket.create_connection", side_effect=error):
                status, out, errors = call("golden_flower.py connect den")
            self.assertEqual((status, out), (1, ""))
            self.assertRegex(errors, f"^Can't connect to den:8235: .*{cause}.*\n$")

    def test_a_server_that_goes_away(self):
        self.serve(options="--cpus 1")
        client = self.start([*patched("cards.RECONNECT_SECONDS = 0"), "connect", self.address])
        client.until("? call")
        self.server.kill()
        self.assertEqual(client.wait(PATIENCE), 1)
        self.assertRegex(client.finish()[2], r"^The server at \S+ went away.* --rejoin \w{16}\s+$")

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
                self.assertEqual((sock.recv(99), client.wait(PATIENCE)), (b"", 0))
        self.assertIn("\n[2Jred\ufffd\n", client.finish()[1])

    def test_rejoin_can_be_added_to_any_command(self):
        self.serve()
        ann, _ = self.pair("den")
        flags = f"--name Ann --room den --rejoin {ann.code}"
        client = self.start(f"golden_flower.py connect {self.address} {flags}")
        self.assertIn("Welcome back, Ann", client.until("? call"))
        ann.until("^Bye: ")

    def test_piped_commands_go_at_once_and_piped_moves_wait(self):
        self.serve(options="-n 3")
        ann = self.dial("join Ann")
        ann.until("Waiting")
        client = self.start(f"golden_flower.py connect {self.address} --name Bob")
        client.stdin.write(b"\nhint\nsay hi\nstart\nraise\n")
        self.assertRegex(ann.until(), "(?s)Bob says: hi.*The game begins")
        ann.send("call").until("Bob raised")
        client.stdin.write(b"pause\n")
        ann.until("paused by Bob")


@posix_only
class ConnectAtATerminal(Online):
    def test_a_closed_window_keeps_the_seat_and_ctrl_d_gives_it_up(self):
        self.serve()
        for room, news in (("a", "Ann lost the connection, and keeps"), ("b", "Ann left")):
            pty = Pty(self, f"golden_flower.py connect {self.address} --name Ann --room {room}")
            pty.shows("Waiting for 1 more.*\n>$")
            bob = self.dial(f"join Bob @{room}")
            pty.shows("surrender\n>$")
            if room == "a":
                with open(os.devnull) as nothing:
                    os.dup2(nothing.fileno(), pty.master)  # which closes it
                if uses_libedit():  # it never sees the end of input, but a real window hangs up
                    pty.process.send_signal(signal.SIGHUP)
            else:
                os.write(pty.master, b"\x04")
                pty.wait("Bye: Thanks")  # on macOS, libedit waits until its output has been read
            self.assertIn(news, bob.until("^Ann "))

    def test_the_bell_rings_for_a_warning_and_for_a_question_after_a_wait(self):
        terminal = mock.Mock(readline=None)
        with mock.patch("time.monotonic", return_value=0) as clock:
            client = cards.Client(settings_of("golden_flower.py connect"), terminal)
            clock.return_value = 10
            client.send("call")
            for clock.return_value, line, rings in (
                (12.9, "? call", False),
                (12.9, "Time is running out: 10 seconds left.", True),
                (13.1, "Waiting for Bob...", False),
                (13.1, "? call", True),
                (13.1, "? Play again? (yes or no)", True),
            ):
                terminal.write.reset_mock()
                client.ring(cards.line_kind(line))
                self.assertEqual(terminal.write.called, rings, line)

    def test_talk_comes_above_what_is_being_typed_and_a_late_question_rings(self):
        self.serve()
        pty = Pty(self, [*patched("cards.BELL_SECONDS = 0"), "connect", self.address])
        pty.shows("Waiting for 1 more.*\n>$")
        bob = self.dial("join Bob")
        pty.wait("or surrender")
        pty.press("call\r").shows("Waiting for Bob.*\n>$")
        pty.press("rai").shows("> rai$")
        bob.send("say K♥ | go on")
        pty.shows(r"Bob says: K♥ \| go on\n> rai$")
        bob.send("call")
        self.assertEqual(pty.wait("or surrender").count("\a"), 1)

    def test_a_move_that_is_pasted_twice_is_made_once(self):
        self.serve()
        ann = self.dial("join Ann")
        ann.until("Waiting")
        setup = """import time
send = cards.Client.send
cards.Client.send = lambda *both: send(*both) or time.sleep(0.1)  # so the server can't tell"""
        pty = Pty(self, [*patched(setup), "connect", self.address, "--name", "Bob"])
        pty.shows("Waiting for Ann.*\n>$")
        ann.send("call")
        pty.wait("or surrender")
        pty.type("fold\rfold", "(?s)(?=.*ignored).*or surrender")  # he opens the next hand
        pty.type("call", "Bob called")
        self.assertEqual(ann.until("Bob called").count("Bob surrendered"), 1)

    def test_connect_shows_news_while_one_types_and_restores_the_terminal(self):
        self.serve()
        pty = Pty(self, f"golden_flower.py connect {self.address} --name Ann")
        pty.shows("Waiting for 1 more.*\n>$")
        pty.press("ca")
        bob = self.dial("join Bob")
        pty.shows("(?s)Bob joined.*┌─────┐.*surrender\n> ca$")
        pty.type("ll", "Waiting for Bob")
        bob.until("Ann called for 1")
        self.server.terminate()
        pty.wait("Bye: The server is shutting down")
        self.assertEqual(pty.process.wait(PATIENCE), 1)
        self.assertTrue(termios.tcgetattr(pty.slave)[3] & termios.ECHO)

    def beside_bob(self, **size):
        """Seat Bob, whose turn it is, and then Zoe in a window."""
        self.serve()
        bob = self.dial("join Bob")
        bob.until("Waiting")
        zoe = Pty(self, unhurried(f"golden_flower.py connect {self.address}"), **size)
        zoe.shows("Waiting for Bob...\n>$")
        return bob, zoe

    def test_a_line_is_shown_whole_after_typing_at_its_start(self):
        bob, zoe = self.beside_bob()
        zoe.press("hello everybody").shows("> hello everybody$")
        for count, key in enumerate(HOME_KEY + "say "):
            zoe.press(key).shows(f"\n> {'say '[:count]}hello everybody$")
        zoe.press("\r")
        bob.until("^zoe says: hello everybody$")

    def test_what_was_rubbed_out_does_not_come_back(self):
        for key in (BACKSPACE, CTRL_U):
            bob, zoe = self.beside_bob()
            zoe.press("8").shows("> 8$")
            zoe.press(key).shows("\n>$")
            bob.send("call")
            zoe.shows("or surrender\n>")
            self.assertRegex(zoe.press("ca").shows("ca$").text(), "surrender\n> ca$")

    def test_no_news_is_lost_around_a_line_of_two_rows(self):
        bob, zoe = self.beside_bob(columns=40)
        zoe.press("x" * 50 + "!").shows("x!$")
        bob.send("say one")
        zoe.shows(r"Waiting for Bob...\nBob says: one\n> x{38}\nx{12}!$")
        zoe.press(CTRL_U).shows("one\n>$")
        bob.send("say two")
        zoe.shows("says: two")
        rows = zoe.press("z").shows("z$").text().splitlines()
        news = ["Waiting for Bob...", "Bob says: one", "Bob says: two"]
        self.assertEqual((sorted(rows[-4:-1]), rows[-1]), (sorted(news), "> z"))

    def test_news_follows_a_line_of_two_rows_that_was_sent(self):
        bob, zoe = self.beside_bob(columns=40)
        zoe.press(f"say {'x ' * 20}!\r").shows(r"(?s)> say x.*!\nzoe says: .*!\n>$")
        bob.send("say one")
        zoe.shows("!\nBob says: one\n>$")

    def test_news_pushes_no_row_of_a_long_line_off_the_bottom(self):
        bob, zoe = self.beside_bob(columns=40, rows=10)
        zoe.press(f"{'x' * 90}{HOME_KEY}!").shows(r"> !x+\nx+\nx{13}$")
        bob.send("say hi")
        self.assertRegex(zoe.shows("says: hi").text(), r"\n> !x{37}\nx{40}\nx{13}$")

    def test_keys_that_came_before_the_prompt_are_shown_once(self):
        self.serve()
        pty = Pty(self, [*patched("cards.select.select([0], [], [])"), "connect", self.address])
        pty.press("ca\x04")  # Ctrl-D hands them over without an Enter
        self.assertNotIn("ca>", pty.shows("> ca").text())

    def test_news_leaves_the_cursor_where_it_was(self):
        bob, zoe = self.beside_bob()
        zoe.press(f"say helo there{LEFT * 8}{BACKSPACE}E").shows("> say hElo there$")
        bob.send("say hi")
        zoe.shows("says: hi\n> say hElo there$")
        zoe.press("l").shows("says: hi\n> say hEllo there$")
        zoe.press("\r")
        bob.until("^zoe says: hEllo there$")

    def test_a_page_that_is_drawn_more_tightly_keeps_the_typed_line(self):
        bob, zoe = self.beside_bob(rows=13)
        zoe.press("ca").shows("> ca$")
        bob.send("say hi").send("call")
        window = zoe.shows(r"The game begins[^┌]*surrender\n> ca$")  # with no drawn cards
        page = r"^\n*The game begins.*\n(.*\n)*Bob says: hi\nBob called"
        self.assertRegex(window.text(scrollback=False), page)

    def window(self, home, wanted, flags=""):
        """Run `connect` with this home folder, and return it once it has shown that text."""
        command = unhurried(f"golden_flower.py connect {self.address} {flags}")
        pty = Pty(self, command, HOME=str(home))
        pty.wait(wanted)
        return pty

    def close(self, window):
        window.process.kill()
        window.process.wait(PATIENCE)

    def test_an_unlocked_seat_is_ours_though_the_server_thinks_it_in_use(self):
        self.serve()
        ann, _ = self.pair("den")  # as far as the server knows, her link is alive
        saved = f"'{self.address} join ann @den'\n{ann.code}\n"  # as version 1 has it
        home = self.folder({".card-game-seats/seat-1": saved})
        self.window(home, r"(?s)Welcome back, Ann\..*surrender", "--name Ann --room den")
        self.assertEqual((home / ".card-game-seats/seat-1").read_text(), saved)

    def test_no_window_takes_a_seat_that_another_is_using(self):
        self.serve(options="-n 4")
        home = self.folder()
        first = self.window(home, "Waiting for 3 more", "--name Ann")
        rejoin = "--rejoin " + re.search(r"Seat code: (\w+)", first.raw.decode())[1]
        self.window(home, "Another window", rejoin)
        self.close(first)
        self.window(home, "Welcome back, Ann", rejoin)
        self.window(home, "Welcome, Ann #2", "--name Ann")

    def test_any_failure_to_lock_leaves_a_seat_to_its_window(self):
        home = self.folder({".card-game-seats/seat-1": "'a command'\nabc\n"})
        refusal = mock.patch("cards.lock", side_effect=OSError(0, "Error"))  # as under Wine
        with mock.patch.dict(os.environ, HOME=str(home)), refusal:
            self.assertFalse(cards.SeatKeeper("a command").claim("abc"))

    def test_where_no_seat_can_be_saved_ctrl_c_gives_the_code(self):
        self.serve()
        home = self.folder()
        setup = """import errno, fcntl
def flock(*_): raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = flock"""
        pty = Pty(self, [*patched(setup), "connect", self.address], HOME=str(home))
        pty.shows("Waiting for 1 more.*\n>$")
        pty.process.send_signal(signal.SIGINT)
        self.assertRegex(pty.wait("Your seat is kept.*\n"), r"--rejoin \w{16}")
        self.assertEqual(list(home.glob(".card-game-seats/*")), [])

    def test_a_third_window_gets_the_seat_of_whichever_was_closed(self):
        self.serve()
        home = self.folder()
        windows = {"zoe": self.window(home, "Waiting for 1 more")}
        windows["zoe #2"] = self.window(home, "Waiting for zoe")
        for name in ("zoe", "zoe #2"):
            self.close(windows[name])
            windows[name] = self.window(home, "Where things stand|Seat code")
            self.assertIn(f"Welcome back, {name}.", windows[name].raw.decode())
        self.assertEqual(len(list(home.glob(".card-game-seats/*"))), 2)

    def test_a_saved_seat_is_private_and_goes_with_quit(self):
        self.serve()
        home = self.folder()
        pty = self.window(home, "Waiting for 1 more")
        (saved,) = home.glob(".card-game-seats/*")
        self.assertEqual(saved.stat().st_mode & 0o077, 0)
        pty.type("quit", "Bye: Thanks")
        pty.process.wait(PATIENCE)
        self.assertFalse(saved.exists())

    def test_another_command_leaves_a_saved_seat_alone(self):
        self.serve(options="-n 3")
        home = self.folder()
        self.close(self.window(home, "Waiting for 2 more", "--name Ann"))
        self.assertIn(b"Welcome, Bob", self.window(home, "Waiting for", "--name Bob").raw)

    def test_the_plain_command_takes_any_free_seat_of_that_address_and_its_own_last(self):
        self.serve(options="-n 6")
        home = self.folder({".card-game-seats/seat-1": f"'{self.address}9 join zoe'\nabc\n"})
        self.close(self.window(home, "Waiting for"))
        self.close(self.window(home, "Waiting for", "--name Cät's --room den"))
        self.assertIn(b"Welcome, zoe", self.window(home, "Waiting for", "--room attic").raw)
        for answer, owner in (("no", "zoe"), ("yes", "Cät's")):
            asked = self.window(home, r"(?s)in room den. Are you Cät's\?.*> ")
            asked.type(answer, f"Welcome back, {owner}.")
        self.assertIn(b"Welcome, zoe #2.", self.window(home, "Waiting for").raw)
        self.assertTrue((home / ".card-game-seats/seat-1").exists())  # so it was never tried

    def test_one_whose_seat_has_gone_is_asked_before_getting_the_plain_commands(self):
        for answer, welcome in (("no", "Welcome, zoe #2"), ("yes", "Welcome back, zoe")):
            self.serve()
            home = self.folder({".card-game-seats/seat-1": f"'{self.address} join tom'\nabc\n"})
            self.close(self.window(home, "Waiting for", "--name zoe"))  # as a plain one saves it
            tom = self.window(home, r"(?s)Are you Tom\?.*> ")
            self.assertRegex(tom.type("yes"), r"(?s)has gone.*Are you Zoe\?")
            tom.type(answer, welcome)

    def test_one_who_shares_a_login_gets_neither_the_others_cards_nor_her_link(self):
        self.serve()
        home = self.folder()
        tom = self.window(home, "Waiting for 1 more", "--name Tom")
        self.close(self.window(home, "Waiting for Tom", "--name Mum"))
        self.close(tom)
        (saved,) = (path for path in home.glob(".card-game-seats/*") if "mum" in path.read_text())
        os.utime(saved, (time.time() + 9,) * 2)  # so that hers is the newest
        before = saved.read_text()
        laptop = self.dial(f"rejoin {before.split()[-1]}")
        laptop.until("Waiting for Tom")
        tom = self.window(home, r"(?s)Are you Mum\?.*> ")
        tom.type("", r"(?s)Type yes or no.*Are you Mum\?.*> ")
        tom.type("no", r"(?s)Are you Tom\?.*> ")
        self.assertNotRegex(tom.raw.decode(), CARD)
        tom.type("y", "(?s)Welcome back, Tom.*surrender")
        self.assertNotIn("Bye", laptop.until("Tom is back"))
        self.assertEqual(saved.read_text(), before)

    def test_the_question_spells_a_name_promises_nothing_and_holds_no_seat(self):
        self.serve()
        for name in ("José", "李明"):
            saved = f"{self.address} join {name.lower()}"
            files = {"seat-1": f"{saved!a}\nabc\n", "seat-2": "", "seat-3": "'\\x"}
            home = self.folder({f".card-game-seats/{file}": text for file, text in files.items()})
            question = rf"{name} may still have a seat here. Are you {name}\?.*\n.*> "
            first = self.window(home, question)
            self.window(home, question).type("yes", "(?s)That seat has gone.*Welcome, zoe")
            os.kill(first.process.pid, signal.SIGINT)
            self.assertEqual(first.process.wait(PATIENCE), 130)
            os.write(first.slave, b"the end")
            self.assertNotIn("kept", first.wait("the end"))

    def test_stale_and_old_files_are_deleted_and_it_joins(self):
        self.serve()
        heading = ascii(f"{self.address} join zoe")
        files = {"seat-stale": f"{heading}\nabc\n", "seat-old": "", "notes": ""}
        home = self.folder({f".card-game-seats/{name}": text for name, text in files.items()})
        for name in ("seat-old", "notes"):
            os.utime(home / ".card-game-seats" / name, (10**9, 10**9))
        self.assertNotIn(b"Bye", self.window(home, "Waiting for 1 more").raw)
        left = {path.name for path in home.glob(".card-game-seats/*")}
        self.assertEqual(left & set(files), {"notes"})

    def test_piped_connect_remembers_nothing(self):
        self.serve(options="--cpus 1")
        home = self.folder()
        client = self.start(f"golden_flower.py connect {self.address}", env=ENV | {"HOME": home})
        self.assertIn("Welcome, Guest", client.until("? call"))
        self.assertEqual(list(home.iterdir()), [])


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
        out = self.output(self.game(), "x\nrules\nhint\nsw\n")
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

    def test_a_game_that_is_not_for_two_has_no_tournament(self):
        game = self.game('2, "players at the table", (2, 26)', '3, "players at the table", (3, 26)')
        status, _, errors = call([*game, "tournament", "expert", "expert"])
        self.assertEqual(status, 2)
        self.assertIn("High Card is not for two", errors)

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

    def test_an_option_without_limits_is_read_like_its_default(self):
        stake = cards.Option("--stake", 1, "chips")
        self.assertEqual((stake.read("7"), stake._replace(default="").read("7")), (7, "7"))
        self.assertRaisesRegex(ValueError, "'all' is not a number", stake.read, "all")

    def test_a_bot_that_makes_no_move_on_offer_is_named(self):
        game = self.game('return "swap" if', 'return "stay" if True else "swap" if')
        status, _, errors = call(game, "keep\n")
        self.assertEqual((status, errors[:24]), (1, "CPU 1 must choose one of"))

    def test_a_move_that_the_game_refuses_is_asked_for_again(self):
        game = self.asking("Well?", "str")
        self.assertRegex(self.output(game, "fly\nkeep\n"), r"(?s)can't fly now.*\? Well\?.*wins?!")
        self.serve(game)
        ann, bob = self.pair()
        self.assertRegex(ann.send("fly").until(), r"can't fly now.\n.*\n\? Well\?")
        ann.send("keep").until("Ann chose to keep")

    def test_its_own_question_may_start_like_a_confirmation(self):
        game = self.asking("Are you sure? keep or swap", "str")
        self.assertIn("You chose to swap", self.output(game, "swap\n"))
        self.serve(game, "--cpus 1")
        out = self.output([*game, "connect", self.address], "swap\nno\n", by=run)
        self.assertEqual(("Guest chose to swap" in out, "can't yes" in out), (True, False))

    def test_piped_input_answers_a_pause_and_a_confirmation_that_refuses_yes(self):
        for kind in ("pause", "confirm"):
            game = self.asking("Well?", f"lambda text: cards.choose_word(text, ['swap']), {kind!r}")
            self.assertIn("You chose to swap", self.output(game, "swap\n"))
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
        self.serve(self.game('"keep"', '"pause it"'))
        ann, _ = self.pair()
        ann.send("pause it").until("Ann chose to pause it")

    def test_nobody_may_win(self):
        game = self.game("(self.held.index(best),)", "()")
        self.assertIn("Nobody wins!", self.output(game, "keep\n"))
        self.assertIn(" 0.0% ", self.output([*game, "simulate", "--games", "2"]))


if __name__ == "__main__":
    unittest.main()
