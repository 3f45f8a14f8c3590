"""Memory: turn over two cards at a time, and find the pairs.

From top to bottom: the rules, the computer players, the text, the screen, and the command line.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cards
from cards import Card, IllegalMove, Names, Option, Question, Terminal

__all__ = ["BOTS", "Memory", "main"]

# ---- Rules -------------------------------------------------------------------------------------

COLUMNS = "abcdefghi"  # from the left
ROWS = "123456"  # from the bottom
JOKER = Card("Joker", "")
MAX_PAIRS = 27
POINTS = 10


def pack(pairs: int) -> list[Card]:
    """All four of as many ranks as fit, and the jokers for an odd pair."""
    return [*cards.DECK[: pairs // 2 * 4], *[JOKER, JOKER] * (pairs % 2)]


@functools.cache
def layout(pairs: int) -> tuple[str, ...]:
    """Return the locations in use: a whole rectangle if one fits, and as square as can be."""
    count = 2 * pairs
    shapes = [(math.ceil(count / rows), rows) for rows in range(1, len(ROWS) + 1)]
    columns, rows = min(
        ((columns, rows) for columns, rows in shapes if rows <= columns <= len(COLUMNS)),
        key=lambda shape: (shape[0] * shape[1] > count, shape[0] - shape[1]),
    )
    return tuple(column + row for column in COLUMNS[:columns] for row in ROWS[:rows])[:count]


class View(NamedTuple):
    seat: int
    moves: tuple[str, ...]
    scores: tuple[int, ...]  # by seat
    first: str | None  # the location that is face up in this turn
    flips: tuple[tuple[str, Card], ...]  # every location and card so far
    face_down: tuple[str, ...]
    pairs: int  # at the start


class Flip(NamedTuple):
    seat: int
    face_up: tuple[tuple[str, Card], ...]  # this turn's one or two locations and cards
    matched: bool


class Memory:
    """One game, dealt from `rng`. It has `turn`, `winners`, `view(seat)` and `apply(move)`."""

    def __init__(self, rng: random.Random, players: int = 2, pairs: int = MAX_PAIRS) -> None:
        cards.require("pairs", pairs, 2, MAX_PAIRS)
        cards.require(f"with {pairs} pairs, players", players, 2, pairs)
        deck = pack(pairs)
        rng.shuffle(deck)
        self._pairs = pairs
        self._board = dict(zip(layout(pairs), deck))  # the cards still in play
        self._face_down = layout(pairs)
        self._scores = [0] * players
        self._first: str | None = None
        self._flips: tuple[tuple[str, Card], ...] = ()
        self.turn: int | None = 0
        self.winners: tuple[int, ...] = ()

    def view(self, seat: int) -> View:
        moves = self._face_down if seat == self.turn else ()
        scores = tuple(self._scores)
        return View(seat, moves, scores, self._first, self._flips, self._face_down, self._pairs)

    def reveal(self) -> dict[str, Card]:
        """Give away every card that is in play. No player is handed this."""
        return dict(self._board)

    def apply(self, move: str) -> Flip:
        seat = self.turn
        if seat is None or move not in self._face_down:
            raise IllegalMove(f"{move!r} is not a face-down card.")
        self._flips += ((move, self._board[move]),)
        if self._first is None:
            self._first = move
            place = self._face_down.index(move)
            self._face_down = self._face_down[:place] + self._face_down[place + 1 :]
            return Flip(seat, self._flips[-1:], False)

        matched = self._board[self._first].rank == self._board[move].rank
        if matched:
            del self._board[self._first], self._board[move]
            self._scores[seat] += POINTS
        else:
            self.turn = (seat + 1) % len(self._scores)
        self._first = None
        self._face_down = tuple(self._board)
        if not self._board:
            self.turn = None
            best = max(self._scores)
            self.winners = tuple(seat for seat, score in enumerate(self._scores) if score == best)
        return Flip(seat, self._flips[-2:], matched)


# ---- Computer players --------------------------------------------------------------------------


def recall(view: View, size: int) -> dict[str, Card]:
    """Replay the flips into a first-in, first-out queue: a dict keeps the order of arrival."""
    queue: dict[str, Card] = {}
    for (first, a), (second, b) in zip(view.flips[::2], view.flips[1::2]):
        if a.rank == b.rank:
            queue.pop(first, None)
            queue.pop(second, None)
        else:
            queue[first], queue[second] = a, b  # one that is there already keeps its place
            while len(queue) > size:
                del queue[next(iter(queue))]
    return queue


def forgetful(level: int, rng: random.Random, view: View) -> str:
    """Flip any card, and then its match if the queue still holds one."""
    if view.first:
        rank = view.flips[-1][1].rank
        for location, card in recall(view, 3 * level).items():
            if card.rank == rank and location != view.first:
                return location
    return rng.choice(view.moves)


# The master's plan is Zwick and Paterson's dynamic program (The memory game, 1993), extended to
# four of a rank and to more players. Known pairs are taken at once, so a position is four counts:
# the ranks with four cards left and none known, with four left and one known, and the same for two.
Position = tuple[int, int, int, int]
Outlook = tuple[float, ...]  # the pairs that each player can expect, from the one to move onwards
MAX_PLANNED = 6  # at a bigger table the plan takes too long, and a turn seldom comes round again


def unseen_cards(position: Position) -> list[tuple[int, int, bool, Position]]:
    """List the sorts of unseen card: how many, of a rank with how many left, whether they match
    a known card, and the position once one has been seen and any pair taken."""
    fours, known_fours, twos, known_twos = position
    sorts = [
        (4 * fours, 4, False, (fours - 1, known_fours + 1, twos, known_twos)),
        (3 * known_fours, 4, True, (fours, known_fours - 1, twos + 1, known_twos)),
        (2 * twos, 2, False, (fours, known_fours, twos - 1, known_twos + 1)),
        (known_twos, 2, True, (fours, known_fours, twos, known_twos - 1)),
    ]
    return [sort for sort in sorts if sort[0]]


def scoring(later: Outlook) -> Outlook:
    return (later[0] + 1, *later[1:])


def missing(later: Outlook) -> Outlook:
    """Turn the next player's outlook into ours: we come last in it."""
    return (later[-1], *later[:-1])


def average(cases: Sequence[tuple[int, Outlook]]) -> Outlook:
    weights, outlooks = zip(*cases)
    return tuple(sum(map(operator.mul, weights, pairs)) / sum(weights) for pairs in zip(*outlooks))


@functools.cache
def outlook(position: Position, players: int) -> Outlook:
    """Value a turn that starts on an unseen card, if everyone plays as well as they can."""
    cases = []
    for count, left, matches, after in unseen_cards(position):
        if matches:
            cases.append((count, scoring(outlook(after, players))))
        else:
            cases.append((count, max(second_flips(after, left, players))))
    return average(cases) if cases else (0,) * players


def second_flips(position: Position, first_left: int, players: int) -> list[Outlook]:
    """Value a gamble on an unseen card, and then a pass on a known one, which gives nothing away.

    The position counts the card that is face up, whose rank has `first_left` cards in play.
    """
    cases = []
    for count, left, matches, after in unseen_cards(position):
        later = outlook(after, players)
        if matches:  # the pair is ours if it is of the first card's rank, or else the next player's
            ours = left - 1 if left == first_left else 0
            cases += [(ours, scoring(later)), (count - ours, missing(scoring(later)))]
        else:
            cases.append((count, missing(later)))
    can_pass = position[1] + position[3] > 1
    return [average(cases), missing(outlook(position, players))] if can_pass else [average(cases)]


def master(rng: random.Random, view: View) -> str:
    """Forget nothing, take every known pair, and gamble only when that pays."""
    seen = dict(view.flips)
    known: dict[str, list[str]] = {}  # face-down locations by rank
    for location in view.moves:
        if location in seen:
            known.setdefault(seen[location].rank, []).append(location)
    unseen = [location for location in view.moves if location not in seen]
    if view.first is None:
        pairs = [locations for locations in known.values() if len(locations) > 1]
        return pairs[0][0] if pairs else rng.choice(unseen)

    rank = seen[view.first].rank
    if rank in known:
        return known[rank][0]
    if len(view.scores) > MAX_PLANNED:
        return rng.choice(unseen)
    left = Counter(card.rank for card in pack(view.pairs))
    left.subtract(seen[each].rank for each in seen if each not in view.moves and each != view.first)
    sorts = Counter((count, each in known or each == rank) for each, count in left.items())
    position = sorts[4, False], sorts[4, True], sorts[2, False], sorts[2, True]
    gamble, *a_pass = second_flips(position, left[rank], len(view.scores))
    if a_pass and a_pass[0] > gamble:
        return rng.choice(list(known.values()))[0]
    return rng.choice(unseen)


LEVELS = {f"level{level}": functools.partial(forgetful, level) for level in range(1, 6)}
BOTS = cards.make_bots(**LEVELS, master=master)
"""The computer players, weakest first. Each takes an rng, and returns a `view -> move`."""

# ---- Text --------------------------------------------------------------------------------------

CardArt = Callable[[str, "str | None"], list[str]]  # draws a location: a face, "" or no card

TITLE = "===== WELCOME TO THE MEMORY GAME HUMANS AND ROBOTS ====="

INTRO = """\
Flip two cards a turn. Two of one rank score 10, and you go again.
Type a location such as b1, or both at once: a1 b2."""


def show_rules(pairs: int) -> str:
    jokers = " Two of them are jokers, which match each other." if pairs % 2 else ""
    return f"""\
{2 * pairs} cards lie face down.{jokers}
On your turn, flip two different cards, one after the other.
Any two of one rank match. A match scores 10, leaves the board, and you go again. After a miss \
both cards are turned back, and the next player moves.
When all {pairs} pairs are taken the highest score wins; equal scores share the win.
The computer remembers the last 3 missed cards for each of its levels, 1 to 5. Level 6, the \
master, forgets nothing."""


def show_scores(view: View, names: Names) -> str:
    """The view's own seat is marked if it is to move."""
    return " | ".join(
        f"{'► ' if seat == view.seat and view.moves else ''}{name} ({score})"
        for seat, (name, score) in enumerate(zip(names, view.scores))
    )


def show_flip(flip: Flip, names: Names) -> str:
    flipped = cards.listing([f"{location} ({card})" for location, card in flip.face_up], "and")
    outcome = "" if len(flip.face_up) == 1 else ": a pair" if flip.matched else ": a miss"
    return f"{names[flip.seat]} flipped {flipped}{outcome}."


def faces(view: View, face_up: Mapping[str, Card], revealed: Mapping[str, Card]) -> dict[str, str]:
    """Give what shows at each location that holds a card; "" is the back of one."""

    def short(card: Card) -> str:
        return "Jkr" if card == JOKER else str(card)

    down = {at: short(revealed[at]) if revealed else "" for at in view.face_down}
    return down | {at: f"[{short(card)}]" for at, card in face_up.items()}


def edges(pairs: int) -> tuple[list[str], list[str]]:
    """Return the columns and the rows that are in use."""
    return sorted({at[0] for at in layout(pairs)}), sorted({at[1] for at in layout(pairs)})


def big_card(location: str, face: str | None) -> list[str]:
    if face is None:
        return [" " * 8, "·".center(8), " " * 8]
    return ["┌──────┐", f"│{face or f'░ {location} ░':^6}│", "└──────┘"]


def small_card(location: str, face: str | None) -> list[str]:
    return [("·" if face is None else face or "░░░").center(5)]


def tiny_card(location: str, face: str | None) -> list[str]:
    if face and not face.startswith("["):  # only revealed, so it leaves a gap: T♥, Jk
        face = face.replace("10", "T")[:2]
    return [("·" if face is None else face.strip("[]") or "░░").rjust(3)]


def draw_board(pairs: int, showing: Mapping[str, str], draw: CardArt) -> list[str]:
    columns, rows = edges(pairs)
    wide = len(draw("a1", "")[0])
    lines = ["  " + "".join(column.center(wide) for column in columns)]
    for row in reversed(rows):
        here = [column + row for column in columns if column + row in layout(pairs)]
        parts = ["".join(part) for part in zip(*(draw(at, showing.get(at)) for at in here))]
        lines += [f"{label} {part}" for label, part in zip(row.center(len(parts)), parts)]
    return [line.rstrip() for line in lines]


def board_in_words(view: View, revealed: Mapping[str, Card]) -> list[str]:
    lines, (columns, rows) = [], edges(view.pairs)
    for row in rows:
        here = [at for at in view.face_down if at.endswith(row)]
        named = ", ".join(f"{at} {revealed[at]}" if revealed else at for at in here)
        if len(here) == len(columns) and not revealed:
            named = f"all, a to {columns[-1]}"
        if here:
            lines.append(f"Row {row}, face down: {named}.")
    return lines


def read_locations(text: str, example: str) -> list[str]:
    """Read `c4`, `4c` or `c 4`, once or more."""
    location = "([a-z]) ?([0-9]{1,3})|([0-9]{1,3}) ?([a-z])"
    if not text or re.sub(location, "", text).strip(" ,;"):
        typed = f"{cards.quote(text)} is not a location." if text else "You typed nothing."
        raise IllegalMove(f"{typed} Type a letter and a number, such as {example}.")
    return [(a or d) + (b or c) for a, b, c, d in re.findall(location, text)]


def ask(view: View, names: Names) -> Question:
    """The answer is one location, or two with a space between."""

    board, (columns, rows) = layout(view.pairs), edges(view.pairs)
    example = "c4" if "c4" in board else "b1"

    def read(text: str) -> str:
        locations = read_locations(text, example)
        for location in locations:
            if location[0] not in columns or location[1:] not in rows:
                corner = columns[-1] + rows[-1]
                raise IllegalMove(f"{location} is off the board, which runs from a1 to {corner}.")
            if location not in board:
                raise IllegalMove(f"No card was dealt to {location}.")
            if location == view.first or locations.count(location) > 1:
                raise IllegalMove(f"You can't flip {location} twice: pick two different cards.")
            if location not in view.moves:
                raise IllegalMove(f"{location} is already taken.")
        if len(locations) > (1 if view.first else 2):
            raise IllegalMove(f"Too many cards: flip {'one more' if view.first else 'one or two'}.")
        return " ".join(locations)

    what = "a second card" if view.first else f"a card (such as {example})"
    name = names[view.seat]
    return Question(f"Flip {what}" if name == cards.YOU else f"{name}, flip {what}", read)


# ---- The screen --------------------------------------------------------------------------------


class Board:
    """Plays a match on a screen that is redrawn or, where that can't be, as text that scrolls.

    The other games only scroll, but here a missed card must not stay in sight.
    """

    def __init__(self, match: cards.Match, terminal: Terminal) -> None:
        assert isinstance(match.game, Memory)
        self.match = match
        self.game = match.game
        self.terminal = terminal
        self.redraws = terminal.redraws and terminal.interactive
        self.revealed = self.game.reveal() if match.settings.flags["reveal"] else {}
        self.delay: float = match.settings.flags["delay"]
        self.flip = Flip(0, (), False)  # the latest, for as long as its cards are face up
        self.note = INTRO
        self.typed_ahead: list[str] = []

    def play(self) -> None:
        with self.terminal.full_screen() if self.redraws else contextlib.nullcontext():
            self.match.play(self.person, self.computer, self.watch, self.tell)
        scores, names = self.game.view(0).scores, self.match.names
        order = sorted(range(len(names)), key=lambda seat: -scores[seat])
        rows = cards.align([(names[seat], str(scores[seat])) for seat in order])
        self.terminal.say("\n".join(["\n== Scores ==", *rows]))

    def draw(self, note: str = "") -> str:
        """Return the scores and the biggest board that leaves room for a note and a question."""
        seat = self.flip.seat if self.flip.face_up else self.game.turn or 0
        view = self.game.view(seat)._replace(moves=("any",))  # so that its seat is marked
        scores = show_scores(view, self.match.names)
        if self.terminal.plain:
            return "\n".join([f"Scores: {scores}", *board_in_words(view, self.revealed)])
        showing = faces(view, dict(self.flip.face_up), self.revealed)
        columns, height = self.terminal.size()
        lines = [scores, *note.split("\n"), f"? {ask(view, self.match.names).text}", ">"]
        room = height - sum(len(self.terminal.render(line)) for line in lines)
        for art in (big_card, small_card, tiny_card) if self.redraws else (small_card, tiny_card):
            board = draw_board(view.pairs, showing, art)
            if max(map(len, board)) <= columns and (art is not big_card or len(board) <= room):
                break
        return "\n".join([scores, *board])

    def tell(self, note: str) -> None:
        if self.redraws:
            self.terminal.clear()
            note = f"{self.draw(note)}\n{note}"
        self.terminal.say(note)

    def status(self) -> str:
        """Say where things stand. The cards of a miss are turned back first."""
        if len(self.flip.face_up) == 2:
            self.flip = Flip(self.flip.seat, (), False)
        left = cards.counted((len(self.game.view(0).face_down) + 1) // 2, "pair") + " left."
        note = f"{left} {show_flip(self.flip, self.match.names)}" if self.flip.face_up else left
        return note if self.redraws else f"{self.draw()}\n{note}"

    def person(self, view: View) -> str:
        if not self.typed_ahead:
            if self.redraws:
                self.tell(self.note)
            elif view.first is None:
                self.terminal.say("\n" + self.draw())
            answer = self.terminal.ask(ask(view, self.match.names), self.tell, status=self.status)
            self.typed_ahead = answer.split()
        return self.typed_ahead.pop(0)

    def computer(self, view: View) -> str:
        if self.redraws:
            self.tell(self.note)
        self.terminal.pause(self.delay)
        return self.match.computer_move(view)

    def watch(self, flip: Flip) -> None:
        self.flip, self.note = flip, show_flip(flip, self.match.names)
        if len(flip.face_up) == 2 or not self.typed_ahead:
            self.tell(self.note)
        if len(flip.face_up) == 1:
            return
        if self.redraws and flip.matched:
            self.terminal.pause(self.delay)
        elif self.redraws:
            go_on = Question("Press Enter to go on", self.read_on, "pause")
            self.terminal.ask(go_on, self.tell, status=self.status)
            self.note = f"{self.match.names[flip.seat]} missed."
        self.flip = Flip(flip.seat, (), False)

    def read_on(self, text: str) -> str:
        """Whoever is next may skip the Enter and type their flips."""
        seat = self.game.turn
        if text and seat is not None and seat < self.match.people:
            self.typed_ahead = str(ask(self.game.view(seat), self.match.names).read(text)).split()
        return ""


# ---- Command line ------------------------------------------------------------------------------

PLAYERS = Option("-n --players", None, "1 plays the computer; more are friends", (1, MAX_PAIRS))
LEVEL = Option("--level", None, "how good the computer is; 6 is the master", (1, len(BOTS)))
PAIRS = Option("--pairs", MAX_PAIRS, "pairs on the board", (2, MAX_PAIRS))
REVEAL = Option("--reveal", False, "show every card, to learn how the game works")

KIT = cards.Kit(
    title="Memory",
    rules=show_rules(MAX_PAIRS),
    intro=INTRO,
    game=Memory,
    options=(PLAYERS._replace(default=2, limits=(2, MAX_PAIRS)), PAIRS),
    bots=BOTS,
    show_view=show_scores,
    show_event=show_flip,
    ask=ask,
    max_moves=10_000,  # flipping at random takes about a thousand
    screen=lambda match, terminal: Board(match, terminal).play(),
    stronger={f"level{level}": f"--level {level + 1}" for level in range(1, len(BOTS))},
)


def ask_number(terminal: Terminal, text: str, option: Option) -> int:
    def read(typed: str) -> str:
        return str(option.read("6" if typed == "master" and option is LEVEL else typed))

    return int(terminal.ask(Question(text, read)))


def ask_who_plays(given: Mapping[str, Any], terminal: Terminal) -> dict[str, Any]:
    """Ask whatever the flags left open, and return them in the terms of the other games."""
    flags = dict(given)
    people = flags.pop("players", None)  # here it counts no computer
    against_computer = {"level", "cpu"} & set(flags)
    if len(against_computer) == 2:
        raise cards.BadUsage("--level and --cpu both choose the computer: give only one")
    if against_computer and people not in (None, 1):
        raise cards.BadUsage(f"--{min(against_computer)} does nothing unless --players is 1")
    pairs = flags.get("pairs", MAX_PAIRS)
    named = len(re.split("[,，、]", flags.get("names", "")))
    if max(named, people or 0) > pairs:
        raise cards.BadUsage(f"{pairs} pairs are for at most {pairs} players")
    terminal.commands["rules"] = functools.partial(show_rules, pairs)
    terminal.introduce(TITLE)
    if people is None and not against_computer:
        option = PLAYERS._replace(limits=(named if named > 2 else 1, pairs))
        friends = f"2 to {pairs}" if pairs > 2 else "2"
        text = f"How many will play? (1 against the computer, or {friends} friends)"
        people = ask_number(terminal, text, option)
    if people not in (None, 1):
        return flags | {"humans": people, "players": people}
    if "cpu" not in flags:
        text = "Which level? (1 is forgetful, 5 is sharp, 6 is the master)"
        flags["cpu"] = list(BOTS)[(flags.get("level") or ask_number(terminal, text, LEVEL)) - 1]
    return flags | {"humans": 1}


def main() -> None:
    """Run the command line."""
    modes = cards.usual_modes(KIT)
    del modes["serve"], modes["connect"]  # a stream of text would keep every flip in view
    usual = [each for each in modes["play"].options if each.name not in ("players", "humans")]
    options = (PLAYERS, LEVEL, REVEAL, *usual)
    modes["play"] = modes["play"]._replace(options=options, opening=ask_who_plays)
    cards.main(KIT, modes)


if __name__ == "__main__":
    main()
