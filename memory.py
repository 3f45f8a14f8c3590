"""Memory: turn over two cards at a time, and find the pairs.

From top to bottom: the rules, the computer players, the text, the screen, and the command line.
"""

import contextlib
import functools
import math
import operator
import random
import re
import string
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cards
from cards import Card, IllegalMove, Names, Option, Question, Terminal

__all__ = ["BOTS", "Memory", "View", "main"]

# ---- Rules -------------------------------------------------------------------------------------

COLUMNS = "abcdefghi"  # from the left
ROWS = "123456"  # from the bottom
JOKER = Card("Joker", "")
MAX_PAIRS = 27
POINTS = 10


def pack(pairs: int) -> list[Card]:
    """Return all four of as many ranks as fit, and the jokers for an odd pair."""
    ranks = pairs // 2
    deck = list(cards.DECK[: 4 * ranks])
    if pairs % 2:
        deck += [JOKER, JOKER]
    return deck


@functools.cache
def layout(pairs: int) -> tuple[str, ...]:
    """Return the locations in use: a whole rectangle if one fits, and as square as can be."""
    count = 2 * pairs
    shapes = []
    for rows in range(1, len(ROWS) + 1):
        columns = math.ceil(count / rows)
        if rows <= columns <= len(COLUMNS):
            has_gaps = columns * rows > count
            shapes.append((has_gaps, columns - rows, columns, rows))
    _, _, columns, rows = min(shapes)
    locations = [column + row for column in COLUMNS[:columns] for row in ROWS[:rows]]
    return tuple(locations[:count])


class View(NamedTuple):
    """All that one seat may know. A player is handed this, and returns one of its `moves`."""

    seat: int
    moves: tuple[str, ...]  # empty off turn
    scores: tuple[int, ...]  # by seat
    first: str | None  # the location that is face up in this turn
    flips: tuple[tuple[str, Card], ...]  # every location and card so far
    face_down: tuple[str, ...]
    pairs: int  # at the start


class Flip(NamedTuple):
    """What the whole table learns from a move."""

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
            del self._board[self._first]
            del self._board[move]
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

CARDS_A_LEVEL = 3  # that the computer remembers


def recall(view: View, size: int) -> dict[str, Card]:
    """Replay the flips into a first-in, first-out queue: a dict keeps the order of arrival."""
    queue: dict[str, Card] = {}
    turns = zip(view.flips[::2], view.flips[1::2])
    for (first, first_card), (second, second_card) in turns:
        if first_card.rank == second_card.rank:
            queue.pop(first, None)
            queue.pop(second, None)
        else:
            queue[first] = first_card  # one that is there already keeps its place
            queue[second] = second_card
            while len(queue) > size:
                oldest = next(iter(queue))
                del queue[oldest]
    return queue


def forgetful(level: int, rng: random.Random, view: View) -> str:
    """Flip any card, and then its match if the queue still holds one."""
    if view.first:
        _, face_up = view.flips[-1]
        for location, card in recall(view, CARDS_A_LEVEL * level).items():
            if card.rank == face_up.rank and location != view.first:
                return location
    return rng.choice(view.moves)


# The master's plan is Zwick and Paterson's dynamic program (The memory game, 1993), extended to
# four of a rank and to more players. It plans for rivals who forget nothing, whatever they do, so
# that none can gain by pretending to forget. It leaves out one of their moves, flipping two known
# cards, so that games end. Its values differ from theirs for that reason.
Outlook = tuple[float, ...]  # the pairs that each player can expect, from the one to move onwards
MAX_PLANNED = 6  # at a bigger table the plan takes too long, and a turn seldom comes round again


class Position(NamedTuple):
    """How many ranks are in each state. None has two cards known: such a pair is taken at once."""

    fours: int  # four cards left, and none known
    known_fours: int  # four left, and one known
    twos: int
    known_twos: int


class Unseen(NamedTuple):
    """One sort of unseen card."""

    number: int  # of such cards
    left: int  # cards of its rank that are in play
    matches: bool  # a known card
    after: Position  # once it has been seen, and any pair taken


@functools.cache
def unseen_cards(position: Position) -> list[Unseen]:
    """List the sorts of unseen card that there are."""
    fours, known_fours, twos, known_twos = position
    sorts = []
    if fours:
        after = Position(fours - 1, known_fours + 1, twos, known_twos)
        sorts.append(Unseen(4 * fours, 4, False, after))
    if known_fours:
        after = Position(fours, known_fours - 1, twos + 1, known_twos)
        sorts.append(Unseen(3 * known_fours, 4, True, after))
    if twos:
        after = Position(fours, known_fours, twos - 1, known_twos + 1)
        sorts.append(Unseen(2 * twos, 2, False, after))
    if known_twos:
        after = Position(fours, known_fours, twos, known_twos - 1)
        sorts.append(Unseen(known_twos, 2, True, after))
    return sorts


def scoring(later: Outlook) -> Outlook:
    """Add a pair for the player to move."""
    return (later[0] + 1, *later[1:])


def missing(later: Outlook) -> Outlook:
    """Turn the next player's outlook into ours: we come last in it."""
    return (later[-1], *later[:-1])


def average(cases: Sequence[tuple[int, Outlook]]) -> Outlook:
    """Average outlooks, each with its weight."""
    weights, outlooks = zip(*cases)
    total = sum(weights)
    by_player = zip(*outlooks)
    return tuple(sum(map(operator.mul, weights, pairs)) / total for pairs in by_player)


@functools.cache
def outlook(position: Position, players: int) -> Outlook:
    """Value a turn that starts on an unseen card, if everyone plays as well as they can."""
    cases = []
    for sort in unseen_cards(position):
        if sort.matches:
            best = scoring(outlook(sort.after, players))
        else:
            best = max(second_flips(sort.after, sort.left, players).values())
        cases.append((sort.number, best))
    if not cases:
        return (0,) * players
    return average(cases)


def second_flips(position: Position, first_left: int, players: int) -> dict[str, Outlook]:
    """Value a "gamble" on an unseen card, and any "pass" on a known one, which gives nothing away.

    The position counts the card that is face up, whose rank has `first_left` cards in play.
    """
    cases = []
    for sort in unseen_cards(position):
        later = outlook(sort.after, players)
        if sort.matches:  # the pair is ours if it is of the first card's rank, or else the next's
            ours = first_left - 1 if sort.left == first_left else 0
            cases.append((ours, scoring(later)))
            cases.append((sort.number - ours, missing(scoring(later))))
        else:
            cases.append((sort.number, missing(later)))
    choices = {"gamble": average(cases)}
    if position.known_fours + position.known_twos > 1:
        choices["pass"] = missing(outlook(position, players))
    return choices


def cards_left(view: View) -> Counter[str]:
    """Count the cards that are in play, by rank."""
    left = Counter(card.rank for card in pack(view.pairs))
    for location, card in dict(view.flips).items():
        if location not in view.face_down and location != view.first:
            left[card.rank] -= 1
    return left


def position_of(view: View) -> Position:
    seen = dict(view.flips)
    known = {seen[at].rank for at in (view.first, *view.face_down) if at in seen}
    ranks = Counter((left, rank in known) for rank, left in cards_left(view).items())
    return Position(ranks[4, False], ranks[4, True], ranks[2, False], ranks[2, True])


def passing_pays(view: View) -> bool:
    """Say whether to pass, when the card that is face up matches no known card."""
    players = len(view.scores)
    if players > MAX_PLANNED:
        return False
    _, face_up = view.flips[-1]
    choices = second_flips(position_of(view), cards_left(view)[face_up.rank], players)
    return "pass" in choices and choices["pass"] > choices["gamble"]


def master(rng: random.Random, view: View) -> str:
    """Forget nothing, take every known pair, and gamble only when that pays.

    Any turn that it can miss starts on an unseen card, so every game ends.
    """
    seen = dict(view.flips)
    unseen = [location for location in view.moves if location not in seen]
    known: dict[str, list[str]] = {}  # face-down locations by rank
    for location in view.moves:
        if location in seen:
            known.setdefault(seen[location].rank, []).append(location)

    if view.first is None:
        for locations in known.values():
            if len(locations) > 1:
                return locations[0]
        return rng.choice(unseen)

    rank = seen[view.first].rank
    if rank in known:
        return known[rank][0]
    if passing_pays(view):
        return rng.choice([location for location in view.moves if location in seen])
    return rng.choice(unseen)


LEVELS = {f"level{level}": functools.partial(forgetful, level) for level in range(1, 6)}
BOTS = cards.make_bots(**LEVELS, master=master)
"""The computer players, weakest first. Each takes an rng, and returns a `view -> move`."""

# ---- Text --------------------------------------------------------------------------------------

CardArt = Callable[[str, "str | None"], list[str]]  # draws a location: a face, "" or no card

TITLE = "===== WELCOME TO THE MEMORY GAME HUMANS AND ROBOTS ====="

INTRO = f"""\
Flip two cards a turn. Two of one rank score {POINTS}, and you go again.
Type a location such as b1, or both at once: a1 b2."""


def show_rules(pairs: int) -> str:
    jokers = " Two of them are jokers, which match each other." if pairs % 2 else ""
    return f"""\
{2 * pairs} cards lie face down.{jokers}
On your turn, flip two different cards, one after the other.
Any two of one rank match. A match scores {POINTS}, leaves the board, and you go again. After a \
miss both cards are turned back, and the next player moves.
When all {pairs} pairs are taken the highest score wins; equal scores share the win.
The computer remembers the last {CARDS_A_LEVEL} missed cards for each of its levels, 1 to 5. \
Level 6, the master, forgets nothing."""


def show_scores(view: View, names: Names) -> str:
    """Give each player's score, and mark the view's own seat if it is to move."""
    return score_line(view, names, marked=view.seat if view.moves else None)


def score_line(view: View, names: Names, marked: int | None) -> str:
    cells = [f"{name} ({score})" for name, score in zip(names, view.scores)]
    if marked is not None:
        cells[marked] = f"► {cells[marked]}"
    return " | ".join(cells)


def show_flip(flip: Flip, names: Names) -> str:
    flipped = [f"{location} ({card})" for location, card in flip.face_up]
    text = f"{names[flip.seat]} flipped {cards.listing(flipped, 'and')}"
    if len(flipped) == 1:
        return f"{text}."
    if flip.matched:
        return f"{text}: a pair."
    return f"{text}: a miss."


def short_name(card: Card) -> str:
    return "Jkr" if card == JOKER else str(card)


def faces(view: View, face_up: Mapping[str, Card], revealed: Mapping[str, Card]) -> dict[str, str]:
    """Give what shows at each location that holds a card; "" is the back of one."""
    showing = {}
    for location in view.face_down:
        showing[location] = short_name(revealed[location]) if revealed else ""
    for location, card in face_up.items():
        showing[location] = f"[{short_name(card)}]"
    return showing


def edges(pairs: int) -> tuple[list[str], list[str]]:
    """Return the columns and the rows that are in use."""
    columns = {location[0] for location in layout(pairs)}
    rows = {location[1] for location in layout(pairs)}
    return sorted(columns), sorted(rows)


def big_card(location: str, face: str | None) -> list[str]:
    if face is None:
        return [" " * 8, "·".center(8), " " * 8]
    middle = face or f"░ {location} ░"
    return ["┌──────┐", f"│{middle:^6}│", "└──────┘"]


def small_card(location: str, face: str | None) -> list[str]:
    if face is None:
        return ["  ·  "]
    return [(face or "░░░").center(5)]


def tiny_card(location: str, face: str | None) -> list[str]:
    if face is None:
        text = "·"
    elif not face:
        text = "░░"
    elif face.startswith("["):
        text = face.strip("[]")
    else:  # only revealed, so it leaves a gap: T♥, Jk
        text = face.replace("10", "T")[:2]
    return [text.rjust(3)]


def draw_board(pairs: int, showing: Mapping[str, str], draw: CardArt) -> list[str]:
    """Draw the cards, with the columns' letters above and the rows' numbers on the left."""
    columns, rows = edges(pairs)
    sample = draw("a1", "")
    card_width = len(sample[0])
    card_height = len(sample)
    lines = ["  " + "".join(column.center(card_width) for column in columns)]
    for row in reversed(rows):
        here = [location for location in layout(pairs) if location.endswith(row)]
        drawn = [draw(location, showing.get(location)) for location in here]
        for level, label in enumerate(row.center(card_height)):
            lines.append(label + " " + "".join(card[level] for card in drawn))
    return [line.rstrip() for line in lines]


def board_in_words(view: View, revealed: Mapping[str, Card]) -> list[str]:
    """Give a sentence for each row that has a card face down."""
    columns, rows = edges(view.pairs)
    lines = []
    for row in rows:
        here = [location for location in view.face_down if location.endswith(row)]
        if not here:
            continue
        if revealed:
            named = ", ".join(f"{location} {revealed[location]}" for location in here)
        elif len(here) == len(columns):
            named = f"all, a to {columns[-1]}"
        else:
            named = ", ".join(here)
        lines.append(f"Row {row}, face down: {named}.")
    return lines


LOCATION = "[a-z] ?[0-9]{1,3}|[0-9]{1,3} ?[a-z]"  # "c4", "c 4" or "4c"


def example(view: View) -> str:
    """Return a location that holds a card to flip."""
    return min(view.face_down, default="")


def read_locations(view: View, text: str) -> list[str]:
    """Turn "c4, 2b" into ["c4", "b2"]."""
    spellings = re.findall(LOCATION, text)
    left_over = re.sub(LOCATION, "", text).strip(" ,;")
    if left_over or not spellings:
        typed = f"{cards.quote(text)} is not a location." if text else "You typed nothing."
        raise IllegalMove(f"{typed} Type a letter and a number, such as {example(view)}.")
    locations = []
    for spelling in spellings:
        column = spelling.strip(" " + string.digits)
        row = spelling.replace(column, "").strip()
        locations.append(column + row)
    return locations


def read_flips(view: View, text: str) -> str:
    """Return the location that was typed, or two with a space between."""
    columns, rows = edges(view.pairs)
    locations = read_locations(view, text.removeprefix("flip "))  # as the question has it
    for location in locations:
        if location[0] not in columns or location[1:] not in rows:
            corner = columns[-1] + rows[-1]
            raise IllegalMove(f"{location} is off the board, which runs from a1 to {corner}.")
        if location not in layout(view.pairs):
            raise IllegalMove(f"No card was dealt to {location}.")
        if location == view.first or locations.count(location) > 1:
            raise IllegalMove(f"You can't flip {location} twice: pick two different cards.")
        if location not in view.moves:
            raise IllegalMove(f"{location} is already taken.")
    if view.first and len(locations) > 1:
        raise IllegalMove("Too many cards: flip one more.")
    if len(locations) > 2:
        raise IllegalMove("Too many cards: flip one or two.")
    return " ".join(locations)


def ask(view: View, names: Names) -> Question:
    name = names[view.seat]
    order = "Flip" if name == cards.YOU else f"{name}, flip"
    what = "a second card" if view.first else f"a card (such as {example(view)})"
    return Question(f"{order} {what}", functools.partial(read_flips, view))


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
        self.last_told: tuple[str, ...] = ()  # the face-down cards, as a turn last began

    def play(self) -> None:
        screen = self.terminal.full_screen() if self.redraws else contextlib.nullcontext()
        with screen:
            self.match.play(self.person, self.computer, self.watch, self.tell)
        standings = list(zip(self.match.names, self.game.view(0).scores))
        standings.sort(key=operator.itemgetter(1), reverse=True)
        rows = cards.align([(name, str(score)) for name, score in standings])
        self.terminal.say("\n".join(["\n== Scores ==", *rows]))

    def scores_in_words(self) -> str:
        return "Scores: " + score_line(self.game.view(0), self.match.names, marked=None)

    def draw(self, note: str = "") -> str:
        """Return the scores and the biggest board that leaves room for a note and a question."""
        seat = self.game.turn or 0
        if self.flip.face_up:  # after a miss the turn has passed, but the cards are still theirs
            seat = self.flip.seat
        view = self.game.view(seat)
        if self.terminal.plain:
            return "\n".join([self.scores_in_words(), *board_in_words(view, self.revealed)])
        scores = score_line(view, self.match.names, marked=seat)
        question = ask(view, self.match.names)
        other_lines = [scores, *note.split("\n"), f"? {question.text}", ">"]
        other_rows = sum(len(self.terminal.render(line)) for line in other_lines)
        return "\n".join([scores, *self.biggest_board(view, other_rows)])

    def biggest_board(self, view: View, other_rows: int) -> list[str]:
        """Draw the board in the biggest cards that fit the window, beside so many other rows."""
        showing = faces(view, dict(self.flip.face_up), self.revealed)
        columns, rows = self.terminal.size()
        big = draw_board(view.pairs, showing, big_card)
        if self.redraws and max(map(len, big)) <= columns and len(big) + other_rows <= rows:
            return big
        small = draw_board(view.pairs, showing, small_card)
        if max(map(len, small)) <= columns:
            return small
        return draw_board(view.pairs, showing, tiny_card)

    def tell(self, note: str) -> None:
        """Show a note: under a fresh board, where the screen is redrawn."""
        if self.redraws:
            self.terminal.clear()
            note = f"{self.draw(note)}\n{note}"
        self.terminal.say(note)

    def turn_back(self) -> None:
        self.flip = self.flip._replace(face_up=())

    def status(self) -> str:
        """Say where things stand. The cards of a miss are turned back first."""
        if len(self.flip.face_up) == 2:
            self.turn_back()
        pairs = math.ceil(len(self.game.view(0).face_down) / 2)
        note = f"{cards.counted(pairs, 'pair')} left."
        if self.flip.face_up:
            note += " " + show_flip(self.flip, self.match.names)
        if self.redraws:
            return note  # `tell` adds the board
        return f"{self.draw()}\n{note}"

    def begin_turn(self, view: View) -> None:
        """Show the board as text that scrolls. A screen reader is spared rows that it has read."""
        if self.terminal.plain and view.face_down == self.last_told:
            self.terminal.say("\n" + self.scores_in_words())
        else:
            self.terminal.say("\n" + self.draw())
        self.last_told = view.face_down

    def person(self, view: View) -> str:
        """Return a person's flip: the next that they typed ahead, or else one that is asked for."""
        if not self.typed_ahead:
            if self.redraws:
                self.tell(self.note)
            elif view.first is None:
                self.begin_turn(view)
            answer = self.terminal.ask(ask(view, self.match.names), self.tell, status=self.status)
            self.typed_ahead = answer.split()
        return self.typed_ahead.pop(0)

    def computer(self, view: View) -> str:
        if self.redraws:
            self.tell(self.note)
        self.terminal.pause(self.delay)
        return self.match.computer_move(view)

    def watch(self, flip: Flip) -> None:
        """Show a flip. After a second one, give everyone time to see both cards."""
        self.flip = flip
        self.note = show_flip(flip, self.match.names)
        if len(flip.face_up) == 1:
            if not self.typed_ahead:
                self.tell(self.note)
            return
        self.tell(self.note)
        if self.redraws and flip.matched:
            self.terminal.pause(self.delay)
        elif self.redraws:
            go_on = Question("Press Enter to go on", self.read_on, "pause")
            self.terminal.ask(go_on, self.tell, status=self.status)
            self.note = f"{self.match.names[flip.seat]} missed."
        self.turn_back()

    def read_on(self, text: str) -> str:
        """Read the line that ends a pause. Whoever is next may type their flips in it."""
        seat = self.game.turn
        if text and seat is not None and seat < self.match.people:
            self.typed_ahead = read_flips(self.game.view(seat), text).split()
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
    """Ask for a number within an option's limits."""

    def read(typed: str) -> str:
        typed = typed.removeprefix(f"{option.name} ")  # as in "level 3"
        if option is LEVEL and typed == "master":
            return str(len(BOTS))
        return str(option.read(typed))

    return int(terminal.ask(Question(text, read)))


def count_names(flags: Mapping[str, Any]) -> int:
    commas = "[,，、]"  # also those of a Chinese keyboard
    return len(re.split(commas, flags.get("names", "")))


def check_flags(flags: Mapping[str, Any], pairs: int) -> None:
    """Raise BadUsage if these flags can't go together."""
    people = flags.get("players", 1)
    if "level" in flags and "cpu" in flags:
        raise cards.BadUsage("--level and --cpu both choose the computer: give only one")
    for flag in ("level", "cpu"):
        if flag in flags and people > 1:
            raise cards.BadUsage(f"--{flag} does nothing unless --players is 1")
    if max(people, count_names(flags)) > pairs:
        raise cards.BadUsage(f"{pairs} pairs are for at most {pairs} players")


def ask_how_many(terminal: Terminal, named: int, pairs: int) -> int:
    """Ask how many people will play. Two names may be a person's and the computer's."""
    fewest = named if named > 2 else 1
    friends = f"2 to {pairs}" if pairs > 2 else "2"
    text = f"How many will play? (1 against the computer, or {friends} friends)"
    return ask_number(terminal, text, PLAYERS._replace(limits=(fewest, pairs)))


def ask_who_plays(given: Mapping[str, Any], terminal: Terminal) -> dict[str, Any]:
    """Ask whatever the flags left open, and return them in the terms of the other games."""
    flags = dict(given)
    pairs = flags.get("pairs", MAX_PAIRS)
    check_flags(flags, pairs)
    terminal.commands["rules"] = functools.partial(show_rules, pairs)
    terminal.introduce(TITLE)
    if "players" in flags:
        people = flags.pop("players")  # here it counts no computer
    elif "level" in flags or "cpu" in flags:
        people = 1
    else:
        people = ask_how_many(terminal, count_names(flags), pairs)
    flags["humans"] = people
    if people > 1:
        flags["players"] = people
    elif "cpu" not in flags:
        text = "Which level? (1 is forgetful, 5 is sharp, 6 is the master)"
        level = flags.get("level") or ask_number(terminal, text, LEVEL)
        flags["cpu"] = list(BOTS)[level - 1]
    return flags


def main() -> None:
    """Run the command line."""
    modes = cards.usual_modes(KIT)
    del modes["serve"]  # a stream of text would keep every flip in view
    del modes["connect"]
    usual = [each for each in modes["play"].options if each.name not in ("players", "humans")]
    options = (PLAYERS, LEVEL, REVEAL, *usual)
    modes["play"] = modes["play"]._replace(options=options, opening=ask_who_plays)
    cards.main(KIT, modes)


if __name__ == "__main__":
    main()
