"""Ninety-Nine: play a card, change the total, and don't take it over 99.

From top to bottom: the rules, the computer players, the text, and the command line.
"""

import contextlib
import functools
import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cards
from cards import DECK, Card, IllegalMove, Names, Question

__all__ = ["BOTS", "NinetyNine", "View", "main", "total_after"]

# ---- Rules -------------------------------------------------------------------------------------

LIMIT = 99
ADDS = {
    "2": 2, "3": 3, "5": 5, "6": 6, "7": 7, "8": 8, "J": 10, "Q": 10, "A1": 1, "A11": 11,
    "4": 0, "9": 0, "10": -10,
}  # fmt: skip
ACE_MOVES = ("A1", "A11")
MOVES = {rank: ACE_MOVES if rank == "A" else (rank,) for rank in cards.RANK_WORDS}  # by rank


def total_after(total: int, move: str) -> int:
    """Return the total once this move is made. Over the limit, 99, is a bust."""
    if move == "K":
        return LIMIT
    return total + ADDS[move]


def moves_of(hand: Sequence[Card]) -> tuple[str, ...]:
    """Return the moves that a hand offers, each once, from the twos to the aces."""
    ranks = {card.rank for card in hand}
    moves: tuple[str, ...] = ()
    for rank in MOVES:
        if rank in ranks:
            moves += MOVES[rank]
    return moves


def card_for(move: str, hand: Sequence[Card]) -> Card:
    """Return the card of this hand that makes a move, or raise IllegalMove."""
    for card in hand:
        if move in MOVES[card.rank]:
            return card
    raise IllegalMove(f"{move!r} is not one of the moves on offer.")


class View(NamedTuple):
    """All that one seat may know. A player is handed this, and returns one of its `moves`."""

    seat: int
    moves: tuple[str, ...]  # empty off turn
    hand: tuple[Card, ...]
    total: int
    direction: int  # 1 or -1
    lives: tuple[int, ...]  # by seat
    history: tuple[tuple[int, str], ...]  # every seat and move so far


class Play(NamedTuple):
    """What the whole table learns from a move."""

    seat: int
    move: str
    card: Card
    total: int  # before a bust resets it
    lives: int  # what this player has left
    is_last: bool  # the game is over


def next_seat(seat: int, direction: int, lives: tuple[int, ...]) -> int:
    """Return the next seat in this direction that is still in."""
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
        self._hands = {seat: rng.choices(DECK, k=hand_size) for seat in range(players)}
        self._lives = (lives,) * players
        self._total = 0
        self._direction = 1
        self._history: tuple[tuple[int, str], ...] = ()
        self.turn: int | None = 0
        self.winners: tuple[int, ...] = ()

    def view(self, seat: int) -> View:
        hand = tuple(self._hands[seat])
        moves = moves_of(hand) if seat == self.turn else ()
        return View(seat, moves, hand, self._total, self._direction, self._lives, self._history)

    def apply(self, move: str) -> Play:
        seat = self.turn
        if seat is None:
            raise IllegalMove("The game is over.")
        hand = self._hands[seat]
        card = card_for(move, hand)
        drawn = DECK[int(self._rng.random() * len(DECK))]  # the pool is infinite
        hand[hand.index(card)] = drawn
        self._history += ((seat, move),)
        total = total_after(self._total, move)
        self._total = total
        if move == "4":
            self._direction = -self._direction
        if total > LIMIT:
            self._bust(seat)
        is_last = bool(self.winners)
        self.turn = None if is_last else next_seat(seat, self._direction, self._lives)
        return Play(seat, move, card, total, self._lives[seat], is_last)

    def _bust(self, seat: int) -> None:
        lives = list(self._lives)
        lives[seat] -= 1
        self._lives = tuple(lives)
        self._total = 0
        if lives[seat]:
            self._hands[seat] = self._rng.choices(DECK, k=len(self._hands[seat]))
        else:
            self._hands[seat] = []
        if lives.count(0) == len(lives) - 1:
            self.winners = (lives.index(max(lives)),)


# ---- Computer players --------------------------------------------------------------------------

ESCAPES = ("4", "9", "10", "K")  # safe whatever the total is
GREEDY_ORDER = ("Q", "J", "8", "7", "6", "5", "3", "2", "A11", "A1", "4", "9", "K", "10")


def safe_moves(view: View) -> list[str]:
    """Return the moves that don't bust or, if there are none, all of them."""
    safe = [move for move in view.moves if total_after(view.total, move) <= LIMIT]
    return safe or list(view.moves)


def reckless(rng: random.Random, view: View) -> str:
    """Play any card, even if it busts."""
    rank = rng.choice(view.hand).rank
    if rank == "A":
        return rng.choice(ACE_MOVES)
    return rank


def random_safe(rng: random.Random, view: View) -> str:
    """Play any move that does not bust."""
    return rng.choice(safe_moves(view))


def greedy(rng: random.Random, view: View) -> str:
    """Spend the cards that will be the first to bust, and save the escapes."""
    return min(safe_moves(view), key=GREEDY_ORDER.index)


ESCAPE_SHARE = len(ESCAPES) / len(cards.RANK_WORDS)  # the chance that a new card is an escape
ROOMY = LIMIT - max(ADDS["J"], ADDS["Q"])  # up to this total, every card can be played safely

# The expert's numbers came from a search that played millions of games against other bots.
RECALL = 60  # moves that it looks back, so that a long game does not slow it down
BELIEVABLE = 3.2  # the most that one move can raise its guess at a rival's escapes
DUMPING = 0.1  # merit for each point of a plain card, since high cards are the first to bust
SPENDING = {"4": 7.2, "9": 7.0, "K": 8.6, "10": 3.8, "A1": 0.9, "A11": 2.0}  # merit lost
EARLY_KING = 1.6  # more lost for a K on a low total, as it ends our own easy turns too
SPARE_TEN = 1.4  # less lost for a 10, the weakest escape, for each other escape that we hold
# It counts no more escapes than these, or a big hand would outweigh all its other numbers.
MOST_OURS = 2
MOST_THEIRS = 3
NEAR_MISS = 0.076  # the share of the merit of leaving 99 that each point above ROOMY earns


class Push(NamedTuple):
    """The merit of leaving 99, where everyone must spend an escape each turn."""

    base: float
    ours: float  # more for each escape that we keep
    theirs: float  # less for each that the next player seems to hold


DUEL_PUSH = Push(base=8.6, ours=2.6, theirs=2.9)
CROWD_PUSH = Push(base=2.6, ours=1.5, theirs=0.5)  # with three or more players still in


def recent_plays(view: View) -> Iterator[tuple[int, str, int]]:
    """Give the latest moves: who played, what, and on which total."""
    total: int | None = 0
    if len(view.history) > RECALL:
        total = None  # unknown until a K sets it
    for seat, move in view.history[-RECALL:]:
        if total is not None:
            yield seat, move, total
            total = total_after(total, move)
            if total > LIMIT:
                total = 0
        elif move == "K":
            total = LIMIT


def guess_escapes(view: View) -> list[float]:
    """Estimate how many escapes each seat holds, supposing that players save them if they can."""
    size = len(view.hand)
    held = [size * ESCAPE_SHARE] * len(view.lives)
    for seat, move, total in recent_plays(view):
        if total_after(total, move) > LIMIT:
            kept = (size - 1) * ESCAPE_SHARE  # a bust deals a whole new hand
        elif move not in ESCAPES:
            kept = min(held[seat], size - 1)
        elif total <= ROOMY and size - held[seat] < BELIEVABLE:
            kept = size - 1  # they were not pressed, so they had nothing but escapes
        else:
            kept = max(held[seat] - 1, 0)
        held[seat] = kept + ESCAPE_SHARE  # they drew a card
    return held


def rival_after(view: View, move: str) -> int:
    """Return the seat that plays next if this move is made."""
    direction = -view.direction if move == "4" else view.direction
    return next_seat(view.seat, direction, view.lives)


def escapes_after(view: View, move: str) -> int:
    """Count the escapes that we keep if this move is made, up to MOST_OURS."""
    escapes = sum(card.rank in ESCAPES for card in view.hand)
    if move in ESCAPES:
        escapes -= 1
    return min(escapes, MOST_OURS)


def thrift(view: View, move: str) -> float:
    """Return the merit of parting with this card."""
    if move not in SPENDING:
        return DUMPING * ADDS[move]
    merit = -SPENDING[move]
    if move == "10":
        merit += SPARE_TEN * escapes_after(view, move)
    if move == "K" and view.total < ROOMY:
        merit -= EARLY_KING
    return merit


def pressure(view: View, move: str, held: Sequence[float]) -> float:
    """Return the merit of the total that this move leaves, given the escapes that seats hold."""
    total = total_after(view.total, move)
    if total <= ROOMY:
        return 0
    still_in = len(view.lives) - view.lives.count(0)
    push = DUEL_PUSH if still_in == 2 else CROWD_PUSH
    theirs = min(held[rival_after(view, move)], MOST_THEIRS)
    merit = push.base + push.ours * escapes_after(view, move) - push.theirs * theirs
    if total < LIMIT:
        merit *= NEAR_MISS * (total - ROOMY)
    return merit


def expert(rng: random.Random, view: View) -> str:
    """Dump high cards, hoard escapes, and push the total to 99 at a rival who seems short."""
    held = guess_escapes(view)
    return max(safe_moves(view), key=lambda move: thrift(view, move) + pressure(view, move, held))


BOTS = cards.make_bots(reckless=reckless, random=random_safe, greedy=greedy, expert=expert)
"""The computer players, weakest first. Each takes an rng, and returns a `view -> move`."""

# ---- Text --------------------------------------------------------------------------------------

INTRO = f"""\
Take turns to play a card onto the total. Take it over {LIMIT} and you bust.
Cards add their number, J adds {ADDS["J"]}, Q adds {ADDS["Q"]}, and an ace adds 1 or 11.
4 reverses play, 9 passes, 10 subtracts {-ADDS["10"]}, and K jumps to {LIMIT}.
Type a card's rank, such as 7, q or a11."""

RULES = f"""\
The total starts at 0. On your turn, play a card and draw another.
  2 3 5 6 7 8  add their number
  J            adds {ADDS["J"]}
  Q            adds {ADDS["Q"]}
  A            adds 1 or 11, as you choose
  4            keeps the total, reverses play
  9            keeps the total
  10           subtracts {-ADDS["10"]}, even below 0
  K            sets the total to {LIMIT}
{LIMIT} is safe. Going over is a bust, and with no safe card you must bust.
A bust costs a life and sets the total back to 0. With a life left you get a new hand; with \
none you are out. The last player in wins.
The cards never run out: every draw can be any of the 52."""

REMARKS = {"A1": " as 1", "A11": " as 11", "4": " and reversed play"}  # by move


def show_outcome(total: int, moves: Sequence[str]) -> str:
    """Show the safe totals that these moves make, as in "→ 51/61", or else "BUST"."""
    totals = [total_after(total, move) for move in moves]
    safe = [str(each) for each in totals if each <= LIMIT]
    if not safe:
        return "BUST"
    return "→ " + "/".join(safe)


def show_direction(view: View, names: Names) -> str:
    way = "forward" if view.direction == 1 else "reversed"
    if not view.moves:
        return way
    following = next_seat(view.seat, view.direction, view.lives)
    return f"{way}, so {names[following]} is next"


def lives_at_the_start(view: View) -> int:
    """Add the lives that busts have cost to those that are left, and share them out."""
    lives = sum(view.lives)
    total = 0
    for _, move in view.history:
        total = total_after(total, move)
        if total > LIMIT:
            lives += 1
            total = 0
    return lives // len(view.lives)


def show_lives(lives: int) -> str:
    return "1 life" if lives == 1 else f"{lives} lives"


def show_players(view: View, names: Names) -> str:
    still_in = [(name, lives) for name, lives in zip(names, view.lives) if lives]
    if lives_at_the_start(view) == 1:
        return ", ".join(name for name, _ in still_in)
    return ", ".join(f"{name} ({show_lives(lives)})" for name, lives in still_in)


def show_hand(view: View) -> str:
    if not view.hand:
        return "You are out."
    hand = sorted(view.hand, key=DECK.index)
    noted = [f"{card} ({show_outcome(view.total, MOVES[card.rank])})" for card in hand]
    return "Your hand: " + " ".join(noted)


def show_view(view: View, names: Names) -> str:
    lines = [
        f"Total: {view.total}  {cards.bar(view.total / LIMIT)}",
        f"Direction: {show_direction(view, names)}",
        f"Still in: {show_players(view, names)}",
        show_hand(view),
    ]
    return "\n".join(lines)


def show_play(play: Play, names: Names) -> str:
    remark = REMARKS.get(play.move, "")
    text = f"{names[play.seat]} played {play.card}{remark}: total {play.total}."
    if play.total <= LIMIT:
        return text
    fate = f"{show_lives(play.lives)} left" if play.lives else "Out of the game"
    new_total = "" if play.is_last else " Back to 0."
    return f"{text} BUST! {fate}.{new_total}"


def explain(view: View, move: str, names: Names) -> str:
    """Give a reason for the expert's move, from nothing but what is on the screen."""
    total = total_after(view.total, move)
    rival = names[rival_after(view, move)]
    escape = f"escape ({cards.listing(ESCAPES)})"
    if total > LIMIT:
        return f"Every card you hold goes over {LIMIT}, so you can't avoid a bust."
    if len(safe_moves(view)) == 1:
        return f"It is your only move that stays within {LIMIT}."
    if move == "10":
        return f"It is the weakest {escape}, since it helps the next player too."
    if total == LIMIT:
        return f"It leaves {total}, so {rival} needs an {escape} to avoid a bust."
    if total > ROOMY:
        return f"It leaves {total}, so {rival} may need an {escape} to avoid a bust."
    if move in ESCAPES:
        return f"You have to spend an {escape}, and this is the one you will miss least."
    return f"It is the card you will miss least. High cards bust first, and an {escape} never does."


def hint(rng: random.Random, view: View, names: Names) -> str:
    """Give the expert's move, and why."""
    move = expert(rng, view)
    return f"{move}. {explain(view, move, names)}"


CARD_AND_VALUE = r"(.*?[^0-9 ]) ?(?:as )?(11?)"  # "a11", "a♠ 1" or "ace as 11"


def rank_named(text: str) -> str | None:
    """Return the rank of the one card that a text names, with its suit or without."""
    for spelling in (text, f"{text} of spades"):
        with contextlib.suppress(ValueError):
            (card,) = cards.parse_hand(spelling)
            return card.rank
    return None


def read_rank(text: str) -> tuple[str, str]:
    """Return the rank that was typed, and an ace's value if that was given too."""
    if text in ("1", "11"):
        return "A", text
    if rank := rank_named(text):
        return rank, ""
    found = re.fullmatch(CARD_AND_VALUE, text)
    if found and rank_named(found[1]) == "A":
        return "A", found[2]
    typed = f"{cards.quote(text)} is not one card." if text else "You typed nothing."
    raise IllegalMove(f"{typed} Type a rank, such as 7 or q, or help.")


def read_move(view: View, text: str, warned_of: str = "") -> str | Question:
    """Return the move that was typed, or ask about an ace's value or a needless bust."""
    text = text.removeprefix("play ")  # copied from the question
    rank, value = read_rank(text)
    if all(card.rank != rank for card in view.hand):
        article = "an" if rank in ("A", "8") else "a"
        refusal = f"You don't hold {article} {cards.RANK_WORDS[rank]}."
        if text in ("1", "2", "3"):
            refusal += " A card is named by its rank, not its place."
        raise IllegalMove(refusal)
    if rank == "A" and not value:
        low = show_outcome(view.total, ["A1"])
        high = show_outcome(view.total, ["A11"])
        return Question(f"Ace as 1 ({low}) or 11 ({high})?", functools.partial(read_move, view))
    move = rank + value
    if move in safe_moves(view) or move == warned_of:
        return move
    warning = f"{move} busts at {total_after(view.total, move)}, and you have a safe move."
    read = functools.partial(read_confirmation, view, move)
    return Question(f"Are you sure? {warning} (yes or no)", read, "confirm")


def read_confirmation(view: View, move: str, text: str) -> str | Question:
    """Read yes or no. Naming the move again means yes; naming another move plays that."""
    if text in ("y", "ye", "yes"):
        return move
    if text in ("n", "no", ""):
        return ask(view)
    return read_move(view, text, warned_of=move)


def ask(view: View, names: Names = ()) -> Question:
    return Question(f"Play {cards.listing(view.moves)}", functools.partial(read_move, view))


LONE_LETTER = r"\b[JQKA]\b(?![♠♥♦♣])"  # "Q", but not "Q♠"
ACE_MOVE = r"\bA(11?)\b"  # "A1" or "A11"
OUTCOME = r"→ (\S+)"  # "→ 51/61"


def spoken(line: str) -> str:
    """Put this game's signs into words. They are in its questions and hands, which hold no name."""
    if line.startswith(("? Play ", "? Ace as ", "? Are you sure? ", "Your hand: ")):
        line = re.sub(LONE_LETTER, lambda rank: cards.RANK_WORDS[rank[0]], line)
        line = re.sub(ACE_MOVE, r"ace \1", line)
        line = re.sub(OUTCOME, lambda totals: "makes " + totals[1].replace("/", " or "), line)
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
    is_out=lambda view: not view.lives[view.seat],
    port=8099,
    alarm=r"BUST(?=! |\))",  # in "BUST! " or "(BUST)", but not as a player's name
    spoken=spoken,
    hint=hint,
    stronger={"reckless": "--cpu random", "random": "--cpu greedy", "greedy": "--cpu expert"},
)


def main() -> None:
    """Run the command line."""
    cards.main(KIT)


if __name__ == "__main__":
    main()
