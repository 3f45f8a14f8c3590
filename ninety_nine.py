"""Ninety-Nine: play a card, change the total, and don't take it over 99.

From top to bottom: the rules, the computer players, the text, and the command line.
"""

from __future__ import annotations

import contextlib
import functools
import random
import re
from collections.abc import Sequence
from math import floor
from typing import NamedTuple

import cards
from cards import DECK, Card, IllegalMove, Names, Question

__all__ = ["BOTS", "NinetyNine", "main", "total_after"]

# ---- Rules -------------------------------------------------------------------------------------

LIMIT = 99
ADDS = {
    "2": 2, "3": 3, "5": 5, "6": 6, "7": 7, "8": 8, "J": 10, "Q": 10, "A1": 1, "A11": 11,
    "4": 0, "9": 0, "10": -10,
}  # fmt: skip
ACE_MOVES = ("A1", "A11")


def total_after(total: int, move: str) -> int:
    """Return the total once this move is made. Over 99 is a bust."""
    return LIMIT if move == "K" else total + ADDS[move]


@functools.cache
def moves_of(ranks: frozenset[str]) -> tuple[str, ...]:
    """One move for each rank held, but two for an ace."""
    plain = tuple(rank for rank in cards.RANK_WORDS if rank in ranks and rank != "A")
    return plain + ACE_MOVES if "A" in ranks else plain


class View(NamedTuple):
    seat: int
    moves: tuple[str, ...]
    hand: tuple[Card, ...]
    total: int
    direction: int  # 1 or -1
    lives: tuple[int, ...]  # by seat
    history: tuple[tuple[int, str], ...]  # every seat and move so far


class Play(NamedTuple):
    seat: int
    move: str
    card: Card
    total: int  # before a bust resets it
    lives: int  # what this player has left


def next_seat(seat: int, direction: int, lives: tuple[int, ...]) -> int:
    seat = (seat + direction) % len(lives)
    while not lives[seat]:
        seat = (seat + direction) % len(lives)
    return seat


class NinetyNine:
    """One game, dealt from `rng`. It has `turn`, `winners`, `view(seat)` and `apply(move)`."""

    def __init__(
        self, rng: random.Random, players: int = 4, hand_size: int = 3, lives: int = 1
    ) -> None:
        cards.require("players", players, 2, 100)
        cards.require("hand_size", hand_size, 1, 50)
        cards.require("lives", lives, 1)
        self._rng = rng
        self._hands: dict[int, list[Card]] = {}
        self._ranks: dict[int, list[str]] = {}  # of the same cards, since only ranks matter
        for seat in range(players):
            self._deal(seat, hand_size)
        self._lives = (lives,) * players
        self._total = 0
        self._direction = 1
        self._history: tuple[tuple[int, str], ...] = ()
        self._moves = moves_of(frozenset(self._ranks[0]))
        self.turn: int | None = 0
        self.winners: tuple[int, ...] = ()

    def view(self, seat: int) -> View:
        moves = self._moves if seat == self.turn else ()
        hand = tuple(self._hands[seat])
        return View(seat, moves, hand, self._total, self._direction, self._lives, self._history)

    def apply(self, move: str) -> Play:
        seat = self.turn
        if seat is None or move not in self._moves:
            raise IllegalMove(f"{move!r} is not one of the moves on offer.")
        hand, ranks = self._hands[seat], self._ranks[seat]
        place = ranks.index("A" if move in ACE_MOVES else move)
        card = hand[place]
        hand[place] = drawn = DECK[floor(self._rng.random() * 52)]  # quicker than rng.choice
        ranks[place] = drawn.rank
        self._history += ((seat, move),)
        total = self._total = total_after(self._total, move)
        if move == "4":
            self._direction = -self._direction
        if total > LIMIT:
            self._bust(seat)
        if self.winners:
            self.turn = None
        else:
            self.turn = next_seat(seat, self._direction, self._lives)
            self._moves = moves_of(frozenset(self._ranks[self.turn]))
        return Play(seat, move, card, total, self._lives[seat])

    def _deal(self, seat: int, size: int) -> None:
        self._hands[seat] = self._rng.choices(DECK, k=size)  # the pool is infinite
        self._ranks[seat] = [card.rank for card in self._hands[seat]]

    def _bust(self, seat: int) -> None:
        lives = list(self._lives)
        lives[seat] -= 1
        self._lives = tuple(lives)
        self._total = 0
        self._deal(seat, len(self._hands[seat]) if lives[seat] else 0)
        if lives.count(0) == len(lives) - 1:
            self.winners = (lives.index(max(lives)),)


# ---- Computer players --------------------------------------------------------------------------

ESCAPES = ("4", "9", "10", "K")  # safe whatever the total is
GREEDY_ORDER = ("Q", "J", "8", "7", "6", "5", "3", "2", "A11", "A1", "4", "9", "K", "10")


def safe_moves(view: View) -> list[str]:
    """The moves that don't bust or, if there are none, all of them."""
    safe = [move for move in view.moves if total_after(view.total, move) <= LIMIT]
    return safe or list(view.moves)


def reckless(rng: random.Random, view: View) -> str:
    """Play any card, even if it busts."""
    rank = rng.choice(view.hand).rank
    return rng.choice(ACE_MOVES) if rank == "A" else rank


def random_safe(rng: random.Random, view: View) -> str:
    """Play any move that does not bust."""
    return rng.choice(safe_moves(view))


def greedy(rng: random.Random, view: View) -> str:
    """Spend the cards that will be the first to bust, and save the escapes."""
    return min(safe_moves(view), key=GREEDY_ORDER.index)


# The expert's numbers came from a search that played millions of games against the other three.
# These are what it costs to spend a card that is worth keeping.
SPENDING = {"4": 5.0, "9": 4.6, "K": 5.6, "10": 2.0, "A1": 0.8, "A11": 1.8}


def expert(rng: random.Random, view: View) -> str:
    """Dump high cards, hoard escapes, and push the total to 99 when that will hurt the others."""
    escapes = sum(card.rank in ESCAPES for card in view.hand)
    duel = len(view.lives) - view.lives.count(0) == 2

    def merit(move: str) -> float:
        total = total_after(view.total, move)
        spare = escapes - (move in ESCAPES)
        score = -SPENDING[move] if move in SPENDING else ADDS[move] / 10
        if move == "10":  # the weakest escape, as it frees the next player too: spend it first
            score += spare
        if move == "K" and view.total < 89:  # it also ends our own free turns
            score -= 1.6
        # At 99 everyone must spend an escape each turn, and whoever has the most outlasts the rest.
        squeeze = 1 if total == LIMIT else max(total - 90, 0) * 0.095
        return score + squeeze * (2.3 + 0.85 * spare + 1.2 * duel)

    return max(safe_moves(view), key=merit)


BOTS = cards.make_bots(reckless=reckless, random=random_safe, greedy=greedy, expert=expert)
"""The computer players, weakest first. Each takes an rng, and returns a `view -> move`."""

# ---- Text --------------------------------------------------------------------------------------

INTRO = """\
Take turns to play a card onto the total. Take it over 99 and you bust.
Cards add their number, J and Q add 10, and an ace adds 1 or 11.
4 reverses play, 9 passes, 10 subtracts 10, and K jumps to 99.
Type a card's rank, such as 7, q or a11."""

RULES = """\
The total starts at 0. On your turn, play a card and draw another.
  2 3 5 6 7 8  add their number
  J Q          add 10
  A            adds 1 or 11, as you choose
  4            keeps the total, reverses play
  9            keeps the total
  10           subtracts 10, even below 0
  K            sets the total to 99
99 is safe. Going over is a bust, and with no safe card you must bust.
A bust costs a life and sets the total back to 0. With a life left you get a new hand; with \
none you are out. The last player in wins.
The cards never run out: every draw can be any of the 52."""


def show_outcome(total: int, moves: Sequence[str]) -> str:
    totals = [total_after(total, move) for move in moves]
    safe = "/".join(str(each) for each in totals if each <= LIMIT)
    return f"→ {safe}" if safe else "BUST"


def show_view(view: View, names: Names) -> str:
    way = "forward" if view.direction == 1 else "reversed"
    if view.moves:
        way += f", so {names[next_seat(view.seat, view.direction, view.lives)]} is next"
    players = [
        f"{name} ({lives} lives)" if lives > 1 else name
        for name, lives in zip(names, view.lives)
        if lives
    ]
    hand = [
        f"{card} ({show_outcome(view.total, ACE_MOVES if card.rank == 'A' else [card.rank])})"
        for card in sorted(view.hand, key=DECK.index)
    ]
    lines = [
        f"Total: {view.total}  {cards.bar(view.total / LIMIT)}",
        f"Direction: {way}",
        f"Still in: {', '.join(players)}",
        f"Your hand: {' '.join(hand)}" if hand else "You are out.",
    ]
    return "\n".join(lines)


def show_play(play: Play, names: Names) -> str:
    name = names[play.seat]
    how = {"A1": " as 1", "A11": " as 11", "4": " and reversed play"}.get(play.move, "")
    text = f"{name} played {play.card}{how}: total {play.total}."
    if play.total <= LIMIT:
        return text
    fate = {0: "Out of the game", 1: "1 life left"}.get(play.lives, f"{play.lives} lives left")
    return f"{text} BUST! {fate}. Back to 0."


def read_rank(text: str) -> tuple[str, str]:
    """Return the rank that was typed, and an ace's value if that was given too."""
    if text in ("1", "11"):
        return "A", text
    card, value = text, ""
    if found := re.fullmatch(r"(.*?[^0-9 ]) ?(?:as )?(11?)", text):
        card, value = found.groups()
    rank = None
    # Suits play no part, so one may be typed or left out.
    for spelling in (card, f"{card} of spades"):
        with contextlib.suppress(ValueError):
            (named,) = cards.parse_hand(spelling)
            rank = named.rank
    if rank is None or (value and rank != "A"):
        typed = f"{cards.quote(text)} is not one card." if text else "You typed nothing."
        raise IllegalMove(f"{typed} Type a rank, such as 7 or q, or help.")
    return rank, value


def read_move(view: View, text: str, warned_of: str = "") -> str | Question:
    rank, value = read_rank(text)
    if all(card.rank != rank for card in view.hand):
        article = "an" if rank in ("A", "8") else "a"
        aside = " A card is named by its rank, not its place." if text in ("1", "2", "3") else ""
        raise IllegalMove(f"You don't hold {article} {cards.RANK_WORDS[rank]}.{aside}")
    if rank == "A" and not value:
        low, high = (show_outcome(view.total, [move]) for move in ACE_MOVES)
        return Question(f"Ace as 1 ({low}) or 11 ({high})?", functools.partial(read_move, view))
    move = rank + value
    if move in safe_moves(view) or move == warned_of:
        return move
    warning = f"{move} busts at {total_after(view.total, move)}, and you have a safe move."
    read = functools.partial(read_confirmation, view, move)
    return Question(f"Are you sure? {warning} (yes or no)", read, "confirm")


def read_confirmation(view: View, move: str, text: str) -> str | Question:
    """Naming the move again means yes; naming another move plays that."""
    if text in ("y", "ye", "yes"):
        return move
    if text in ("n", "no", ""):
        return ask(view)
    return read_move(view, text, warned_of=move)


def ask(view: View, names: Names = ()) -> Question:
    return Question(f"Play {cards.listing(view.moves)}", functools.partial(read_move, view))


def spoken(line: str) -> str:
    """Put this game's signs into words. They are in its questions and hands, which hold no name."""
    if line.startswith(("? Play ", "? Ace as ", "? Are you sure? ", "Your hand: ")):
        line = re.sub(r"\b[JQKA]\b(?![♠♥♦♣])", lambda rank: cards.RANK_WORDS[rank[0]], line)
        line = re.sub(r"\bA(11?)\b", r"ace \1", line)
        line = re.sub(r"→ (\S+)", lambda totals: "makes " + totals[1].replace("/", " or "), line)
    return line


# ---- Command line ------------------------------------------------------------------------------

KIT = cards.Kit(
    title="Ninety-Nine",
    rules=RULES,
    intro=INTRO,
    game=NinetyNine,
    options=(
        cards.Option("-n --players", 4, "players at the table", (2, 100)),
        cards.Option("-m --hand-size", 3, "cards in each hand", (1, 50)),
        cards.Option("--lives", 1, "busts that put a player out", (1, 20)),
    ),
    bots=BOTS,
    cpu="random",
    show_view=show_view,
    show_event=show_play,
    ask=ask,
    fallback=lambda view: safe_moves(view)[0],
    is_out=lambda view: not view.lives[view.seat],
    port=8099,
    alarm=r"BUST(?=! |\))",
    spoken=spoken,
)


def main() -> None:
    """Run the command line."""
    cards.main(KIT)


if __name__ == "__main__":
    main()
