"""The table that every game is played at. It knows no game.

A game is its rules (a `Game`) and one small bundle (a `Kit`). `main(kit)` does the rest.
Each section below depends only on those above it:

    Text          tidying what people type; names; columns
    Cards         the deck, and reading a card
    Games         Game, Kit, Question and the play loop
    Terminal      drawing, wrapping, colour and the input loop
    Local play    people and computers at one keyboard
    Simulation    computers against each other
    Sockets       lines in and out, their limits, and alarms
    Server        tables, seats and clocks
    Client        `connect`
    Command line  modes, options and exit statuses

Only the names in `__all__` are promised to stay. Modules that are slow to load, or that some
systems lack, are imported where they are used.
"""

from __future__ import annotations

import argparse
import contextlib
import heapq
import io
import itertools
import os
import random
import re
import select
import selectors
import shlex
import shutil
import signal
import socket
import sys
import time
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TextIO

__all__ = ["DECK", "Card", "IllegalMove", "Kit", "Option", "Question", "main", "parse_hand", "play"]

# ---- Text --------------------------------------------------------------------------------------

MAX_LINE = 1024
MAX_NAME = 24
TOO_LONG = f"That line is too long: the limit is {MAX_LINE} bytes."
QUIT_WORDS = ("quit", "exit")
YOU = "You"
JOINERS = "\u200c\u200d"  # invisible, but Persian and Indic spelling needs them


class Retry(ValueError):
    """What was typed is not an answer. The message is shown, and the question is asked again."""


def printable(text: str) -> str:
    """Drop control characters, which could take over a terminal."""
    return "".join(char for char in text if char.isprintable() or char in JOINERS)


def tidy(text: str) -> str:
    """Undo letter case, stray spaces, invisible marks and a Chinese keyboard's full widths."""
    if not text.isascii():
        # Normalising all of it would also turn the typo "²" into a move.
        text = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = re.sub("[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]", "", text).replace("、", ",")
    return " ".join(text.casefold().split())


def quote(text: str) -> str:
    """Show what was typed inside a message."""
    return repr(text if len(text) <= 30 else text[:30] + "...")


def clean_name(text: str, limit: int = MAX_NAME, kind: str = "name") -> str:
    """Keep a name in any script, less whatever could pass for a card, a question or a column."""
    name = printable(" ".join(text.split())).translate(str.maketrans("♠♥♦♣:：\u3164|", "♤♡♢♧   /"))
    name = "".join(itertools.dropwhile(lambda char: char in "?？= " or not width(char), name))
    name = " ".join(name.split())
    if len(name) > limit:
        raise Retry(f"A {kind} can have at most {limit} characters.")
    if "@" in name:
        raise Retry(f"A {kind} can't hold an @.")
    return name


def unique_name(name: str, taken: Iterable[str]) -> str:
    used = set(map(tidy, taken))
    tries = itertools.chain([name], (f"{name} #{count}" for count in itertools.count(2)))
    return next(attempt for attempt in tries if tidy(attempt) not in used)


def listing(items: Iterable[str], word: str = "or") -> str:
    """Join as in "a, b or c"."""
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def width(text: str) -> int:
    """Count terminal columns: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Set rows of cells in straight, indented columns."""
    widths = [max(map(width, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(pad, row, widths)).rstrip() for row in rows]


def bar(share: float, length: int = 20) -> str:
    return ("█" * int(min(share, 1) * length)).ljust(length, "░")


# ---- Cards -------------------------------------------------------------------------------------

RANK_WORDS = {
    "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven", "8": "eight",
    "9": "nine", "10": "ten", "J": "jack", "Q": "queen", "K": "king", "A": "ace",
}  # fmt: skip
RANKS = tuple(RANK_WORDS)
SUITS = {"♠": "spades", "♥": "hearts", "♦": "diamonds", "♣": "clubs"}


class Card(NamedTuple):
    rank: str
    suit: str

    def __str__(self) -> str:
        return self.rank + self.suit


DECK = tuple(Card(rank, suit) for rank in RANKS for suit in SUITS)


def by_rank(hand: Iterable[Card]) -> list[Card]:
    return sorted(hand, key=DECK.index)


def read_rank(word: str) -> str | None:
    """Return the rank that a tidied word names, if it names one."""
    for rank, name in RANK_WORDS.items():
        if word in (rank.lower(), name):
            return rank
    return "10" if word == "t" else None


def parse_hand(text: str) -> tuple[Card, ...]:
    """Read cards such as `Q♠`, `♠Q`, `qs` or `queen of spades`; raise ValueError for others."""
    suits = dict(zip("♤♡♢♧", SUITS))
    for symbol, word in SUITS.items():
        suits |= dict.fromkeys((word, word[:-1], word[0], symbol), symbol)
    rank = "(" + "|".join([*RANK_WORDS.values(), *RANKS, "t"]).lower() + ")"
    suit = "(" + "|".join(suits) + ")"
    card = re.compile(f"(?:{rank}(?: of | ?){suit}|{suit} ?{rank}) ?")
    text = tidy(tidy(text).replace(",", " "))
    hand: list[Card] = []
    start = 0
    while start < len(text):
        found = card.match(text, start)
        if not found:
            word = text[text.rfind(" ", 0, start) + 1 :].split()[0]
            raise Retry(f"Unknown card {quote(word)}: give a rank and a suit, such as AS or 10H.")
        hand.append(Card(read_rank(found[1] or found[4]) or "", suits[found[2] or found[3]]))
        start = found.end()
    return tuple(hand)


# ---- Games -------------------------------------------------------------------------------------


class IllegalMove(Retry):
    """The move is not on offer, and the message says why. Nothing has changed."""


class Quit(Exception):
    """A person typed `quit`, or their input ended."""


class BadUsage(Exception):
    """The command line asks for something impossible."""


@contextlib.contextmanager
def from_command_line(label: str = "") -> Iterator[None]:
    """A flag can't be asked for again, so a refusal of one is a usage error."""
    try:
        yield
    except Retry as reason:
        raise BadUsage(f"{label}{reason}") from None


class Game(Protocol):
    """The rules. They do no I/O."""

    @property
    def turn(self) -> int | None:
        """The seat to move, or None when the game is over."""

    @property
    def winners(self) -> tuple[int, ...]:
        """The winning seats; empty until the end."""

    def view(self, seat: int) -> Any:
        """All that this seat may know, with its `seat` and its `moves` (empty off turn)."""

    def apply(self, move: str) -> Any:
        """Make a move and return what everyone may learn, or raise IllegalMove."""


Player = Callable[[Any], str]  # from a view to a move
Bot = Callable[[random.Random], Player]  # makes a player for one game
Names = Sequence[str]  # by seat
Hint = Callable[[], str]  # works out a good move, only when someone asks


# `record(View, fields)` is `View(*fields)` at a third of the cost, for what every move builds.
record = tuple.__new__


def play(game: Game, players: Sequence[Player], watch: Callable[[Any], None] | None = None) -> None:
    """Play to the end. `watch` is called with the outcome of each move."""
    while (seat := game.turn) is not None:
        event = game.apply(players[seat](game.view(seat)))
        if watch:
            watch(event)


def make_bots(**strategies: Callable[[random.Random, Any], str]) -> dict[str, Bot]:
    """Turn functions of (rng, view) into bots."""
    return {name: partial(partial, strategy) for name, strategy in strategies.items()}


def stream(seed: object, purpose: object) -> random.Random:
    """Give each purpose its own random numbers, so that one bot's choices never change a deal."""
    return random.SystemRandom() if seed is None else random.Random(f"{seed}/{purpose}")


class Option(NamedTuple):
    """A flag. `limits` makes it a number; a default of False makes it a switch."""

    flags: str  # such as "-n --players"
    default: Any
    help: str
    limits: tuple[float, float] | None = None  # lowest and highest; both whole for a whole number

    @property
    def flag(self) -> str:
        return self.flags.split()[-1]

    @property
    def name(self) -> str:
        return self.flag[2:].replace("-", "_")

    def read(self, text: str) -> float:
        """Read a typed number, or raise Retry with the allowed range."""
        assert self.limits
        low, high = self.limits
        whole = isinstance(low, int)
        with contextlib.suppress(ValueError):
            number = int(tidy(text)) if whole else float(tidy(text))
            if low <= number <= high:
                return number
        kind = "a whole number" if whole else "a number"
        raise Retry(f"{quote(text)} is not {kind} from {low:g} to {high}.")


def require(name: str, value: int, low: int, high: int | None = None) -> None:
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")


class Question(NamedTuple):
    """`read` turns a tidied line into an answer or a further question, or raises IllegalMove."""

    text: str
    read: Callable[[str], str | Question]


def choose_word(text: str, words: Sequence[str]) -> str:
    """Return the word that the text is, or is the start of."""
    exact = [word for word in words if tidy(word) == text]
    fits = exact or [word for word in words if text and tidy(word).startswith(text)]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise IllegalMove(f"{quote(text)} could mean {listing(fits)}. Type a little more.")
    typed = f"{quote(text)} is not a choice here." if text else "You typed nothing."
    raise IllegalMove(f"{typed} Type {listing(words)}.")


def ask_choice(view: Any, names: Names) -> Question:
    return Question(listing(view.moves), partial(choose_word, words=view.moves))


SURE = "Are you sure?"  # how a confirmation starts; piped input is spared them
AGAIN = Question("Play again? (yes or no)", partial(choose_word, words=("yes", "no")))


def confirm(warning: str, move: str, question: Question) -> Question:
    """Ask before a ruinous move. Naming it again means yes; naming another move plays that."""

    def read(text: str) -> str | Question:
        if text in ("y", "ye", "yes"):
            return move
        if text in ("n", "no", ""):
            return question
        answer = question.read(text)
        return move if isinstance(answer, Question) and answer.text == check.text else answer

    check = Question(f"{SURE} {warning} (yes or no)", read)
    return check


class Kit(NamedTuple):
    """All that a game hands over. Its text is plain Unicode; see `Terminal` for how it is drawn."""

    title: str
    rules: str
    game: Callable[..., Game]  # called with a random stream, and the options by name
    options: Sequence[Option]  # the first is --players
    bots: Mapping[str, Bot]  # one named "expert" gives the hints
    show_view: Callable[[Any, Names], str]
    show_event: Callable[[Any, Names], str]
    ask: Callable[[Any, Names], Question] = ask_choice
    intro: str = ""  # the game in a few lines, shown at the start and by `help`
    cpu: str = ""  # the default bot; the first if empty
    fallback: Callable[[Any], str] = lambda view: view.moves[0]  # for when time runs out
    show_deal: Callable[[Any], str] = lambda view: ""  # news for one seat alone, off its turn
    is_out: Callable[[Any], bool] = lambda view: False  # once all people are, computers hurry
    gain: tuple[str, Callable[[Any], tuple[float, int]]] | None = None  # label; (amount, rounds)
    max_moves: int = 1_000_000  # a simulated game this long has stalled
    port: int = 8000


def new_game(kit: Kit, args: argparse.Namespace, seed: object) -> Game:
    settings = {option.name: getattr(args, option.name) for option in kit.options}
    return kit.game(stream(seed, "deal"), **settings)


def show_help(kit: Kit, hints: bool = False) -> str:
    return f"{kit.intro}\nAt any question: help, rules, {'hint, ' * hints}quit.".lstrip()


def respond(kit: Kit, question: Question, line: str, hint: Hint | None = None) -> str | Question:
    """Read one line, from a keyboard or a socket. Raises Quit, or Retry with something to show."""
    if len(line) > MAX_LINE:
        raise Retry(TOO_LONG)
    text = tidy(line)
    if text in QUIT_WORDS:
        raise Quit
    if text in ("help", "?"):
        raise Retry(show_help(kit, bool(hint)))
    if text == "rules":
        raise Retry(kit.rules)
    if text == "hint":
        if hint is None:
            raise Retry("There is no hint for this question.")
        raise Retry(f"The expert's move: {hint()}")
    return question.read(text)


def cpu_name(seat: int) -> str:
    return f"CPU {seat}"


def show_winners(winners: Sequence[int], names: Names) -> str:
    who = listing([names[seat] for seat in winners], "and")
    verb = "share the win" if len(winners) > 1 else "win" if who == YOU else "wins"
    return f"\n{who} {verb}!"


def show_tally(wins: Sequence[int], names: Names) -> str:
    leaders = sorted(range(len(wins)), key=lambda seat: -wins[seat])
    scores = [f"{names[seat]} ({wins[seat]})" for seat in leaders if wins[seat]]
    return f"Wins so far: {', '.join(scores)}"


# ---- Terminal ----------------------------------------------------------------------------------

CARD = "(10|[2-9JQKA])([♠♥♦♣])"
HAND = "Your hand: "
TO_ASCII = str.maketrans("♠♥♦♣┌┐└┘─│█░►·→", "SHDC++++-|#.>.=")
ART = "".join(map(chr, TO_ASCII))
CLEAR_SCREEN, CLEAR_ROW = "\033[H\033[2J", "\r\033[K"
ENTER_FULL_SCREEN, LEAVE_FULL_SCREEN = "\033[?1049h", "\033[?1049l"


def wrap(line: str, columns: int) -> list[str]:
    """Break a line between words. Unlike textwrap, this counts wide characters as two."""
    rows = [""]
    # A word keeps a number or a price that follows it, and is cut if it might fit in no row.
    for word in re.findall(
        rf" *[^ ]{{1,{max(columns // 2 - 6, 4)}}}(?: \(?\d{{1,3}}\)?,?(?!\w))?", line
    ):
        if rows[-1] and width(rows[-1] + word) > columns:
            rows.append(("    " if line.startswith("  ") else "  ") + word.lstrip())
        else:
            rows[-1] += word
    return rows


def grid(cells: Sequence[str], columns: int) -> list[str]:
    """Set cells in one row if they fit, and otherwise in equal columns."""
    if width(row := "   ".join(cells)) <= columns:
        return [row]
    step = max(map(width, cells)) + 2
    across = max((columns + 2) // step, 1)
    rows = (cells[start : start + across] for start in range(0, len(cells), across))
    return ["".join(pad(cell, step) for cell in row).rstrip() for row in rows]


def draw_hand(line: str, columns: int, art: bool) -> list[str]:
    """Draw the cards of a hand, with any note that follows a card in brackets beneath it."""
    noted_card = CARD + r"(?: \(([^()]*)\))?"
    found = list(re.finditer(noted_card, line))
    if not art or not found or 8 * len(found) > columns:
        cells = [card[0] for card in found]
        return [HAND.strip(), *grid(cells, columns)] if cells and width(line) > columns else [line]
    faces = [
        ("┌─────┐", f"│{rank + suit:<5}│", "│     │", f"│{rank + suit:>5}│", "└─────┘", note)
        for rank, suit, note in (card.groups("") for card in found)
    ]
    rows = (" ".join(part.center(7) for part in row).rstrip() for row in zip(*faces))
    return [re.sub(noted_card, r"\1\2", line), *filter(None, rows)]


def in_words(line: str) -> str:
    """Rewrite a line for a screen reader."""
    if line.startswith("? "):
        line = re.sub(r"\b[JQKA]\b(?![♠♥♦♣])", lambda rank: RANK_WORDS[rank[0]], line)
        line = re.sub(r"\bA(11?)\b", r"ace \1", line)
    line = re.sub(r"→ ([-0-9/]+)", lambda totals: "makes " + totals[1].replace("/", " or "), line)
    line = re.sub(f"(?<=[♠♥♦♣)]) +(?={CARD})", ", ", line)
    line = re.sub(CARD, lambda card: f"{RANK_WORDS[card[1]]} of {SUITS[card[2]]}", line)
    line = re.sub("^== (.*) ==$", r"\1.", line).replace(" | ", "; ")
    return re.sub("  +", ", ", re.sub("[█░►]", "", line).strip())


def pack(lines: Iterable[str], longest: int) -> list[str]:
    """Save rows: drop blank lines, and join sentences into lines of up to this width."""
    packed = [""]
    for line in filter(None, lines):
        joined = f"{packed[-1]}  {line}"
        if line.endswith(".") and packed[-1].endswith(".") and width(joined) <= longest:
            packed[-1] = joined
        else:
            packed.append(line)
    return packed[1:]


def can_encode(text: str, encoding: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text


def open_input() -> TextIO:
    """Read standard input in whatever encoding its byte-order mark declares."""
    # Not sys.stdin: Python aborts at exit if another thread is waiting on that.
    raw = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    if not (start := raw.peek(2)[:2]):
        raise EOFError
    marks = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"\xef\xbb": "utf-8"}
    return io.TextIOWrapper(raw, marks.get(start, sys.stdin.encoding), "replace")


class Terminal:
    """A player's screen and keyboard. Games write plain lines, and three kinds are set specially:

    == A heading ==
    a row | of cells | that becomes columns
    Your hand: 7♥ (a note) Q♠
    """

    def __init__(self, ascii_only: bool = False, plain: bool = False) -> None:
        self.encoding = "ascii" if ascii_only else sys.stdout.encoding
        self.ascii = not can_encode(ART, self.encoding)
        self.plain = plain
        self.visible = sys.stdout.isatty()
        self.interactive = sys.stdin.isatty()
        # Of the consoles on Windows, only Windows Terminal is sure to obey escape codes.
        capable = (
            os.environ.get("TERM") != "dumb" if os.name != "nt" else "WT_SESSION" in os.environ
        )
        self.redraws = self.visible and capable and not plain
        self.colour = self.redraws and not os.environ.get("NO_COLOR")
        self.unread: deque[str] = deque(maxlen=200)  # lines since the last answer
        self.unread_rows = 0
        self.drawn_hand = self.question = ""
        self.fills_screen = False
        self.stdin: TextIO | None = None
        self.typed_so_far: Callable[[], str] | None = None
        if self.interactive and self.visible:
            handle_signal("SIGCONT", self.resume)
            with contextlib.suppress(ImportError):
                import readline  # importing it gives input() line editing

                self.typed_so_far = readline.get_line_buffer

    def size(self) -> os.terminal_size:
        return shutil.get_terminal_size()

    def render(self, line: str, art: bool = False) -> list[str]:
        """Turn one line into the rows that this terminal can show."""
        columns = self.size().columns
        if not line.isascii():
            line = "".join(map(self.spell, line))
        if self.plain:
            rows = [in_words(line)]
        elif line.startswith("== ") and line.endswith(" =="):
            rows = [f"── {line[3:-3]} " + "─" * (min(columns, 80) - width(line) + 2)]
        elif line.startswith(HAND):
            rows = draw_hand(line, columns, art and self.visible)
        else:
            rows = grid(line.split(" | "), columns)
        if self.visible or not line.startswith("? "):  # a script wants its question in one line
            rows = [part for row in rows for part in wrap(row, columns)]
        if self.colour:
            rows = [self.paint(row, bold=line.startswith(("? ", "== "))) for row in rows]
        return [row.translate(TO_ASCII) for row in rows] if self.ascii else rows

    def spell(self, char: str) -> str:
        """Keep a character of a name if it can be shown, or else drop its accent, or escape it."""
        if char in ART or can_encode(char, self.encoding):
            return char
        bare = unicodedata.normalize("NFD", char)[0]
        return bare if bare.isascii() else char.encode("ascii", "backslashreplace").decode()

    def paint(self, row: str, bold: bool) -> str:
        row = re.sub(r"(10|[2-9JQKA])[♥♦]|\bBUST\b", "\033[31m\\g<0>\033[39m", row)
        return f"\033[1m{row}\033[0m" if bold else row

    def write(self, text: str) -> None:
        print(text, end="", flush=True)

    def say(self, text: str) -> None:
        rows = []
        for line in text.split("\n"):
            rows += self.render(line, art=line != self.drawn_hand)
            self.unread.append(line)
            if line.startswith(HAND):
                self.drawn_hand = line
        self.unread_rows += len(rows)
        self.write("\n".join(rows) + "\n")

    def show_question(self, line: str) -> None:
        """Show a question. If what came since the last turn scrolled away, set it tighter."""
        self.say(line)
        self.question = line
        columns, height = self.size()
        scrolled = self.redraws and self.interactive and self.unread_rows >= height
        if not scrolled or line.endswith(AGAIN.text):
            return
        lines = list(self.unread)
        if lines.count(self.drawn_hand) > 1:  # at the deal, and again at the turn
            lines.remove(self.drawn_hand)
        for art, longest in ((True, 0), (False, 0), (False, columns), (False, columns * height)):
            rows = [row for each in pack(lines, longest) for row in self.render(each, art)]
            if len(rows) < height:
                self.write(CLEAR_SCREEN + "\n".join(rows) + "\n")
                return

    def show_prompt(self) -> None:
        typed = self.typed_so_far() if self.typed_so_far else ""
        self.write("> " + ("" if typed.endswith("\n") else typed))  # libedit keeps the last line

    def take_back(self) -> None:
        """Erase the last line that was said."""
        rows = len(self.render(self.unread.pop()))
        self.unread_rows -= rows
        self.write(f"\033[A{CLEAR_ROW}" * rows)

    def mark_read(self) -> None:
        self.unread.clear()
        self.unread_rows = 0
        self.drawn_hand = self.question = ""

    def read(self, prompt: str = "> ") -> str:
        """Return the next line, or raise Quit. Of a huge line, only the start is kept."""
        try:
            if self.typed_so_far:
                return input(prompt)
            self.write(prompt * self.interactive)
            self.stdin = self.stdin or open_input()
            line = rest = self.stdin.readline(MAX_LINE + 1)
            while rest and not rest.endswith("\n"):
                rest = self.stdin.readline(65536)
        except (EOFError, OSError):
            line = ""
        if not line:
            self.write("\n" * self.interactive)
            raise Quit
        return line.removesuffix("\n")

    def ask(
        self,
        kit: Kit,
        question: Question,
        hint: Hint | None = None,
        tell: Callable[[str], None] | None = None,
    ) -> str:
        """The input loop: ask until there is an answer. `tell` shows the refusals."""
        while True:
            if question.text.startswith(SURE) and not self.interactive:
                line = "yes"
            else:
                self.show_question(f"? {question.text}")
                line = self.read()
                self.mark_read()
            try:
                answer = respond(kit, question, line, hint)
            except Retry as reason:
                (tell or self.say)(str(reason))
                continue
            if isinstance(answer, str):
                return answer
            question = answer

    def pause(self, seconds: float) -> None:
        if self.interactive and self.visible:
            time.sleep(seconds)

    def drop_typing(self) -> None:
        """Forget keys that were pressed before there was a question for them."""
        if sys.platform != "win32":
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def clear(self) -> None:
        self.write(CLEAR_SCREEN if self.redraws else "\n" * self.size().lines)
        self.mark_read()

    @contextlib.contextmanager
    def full_screen(self) -> Iterator[None]:
        """Use the second screen, which has no scrollback, and give the first back afterwards."""

        def suspend(*_: object) -> None:  # Ctrl-Z
            self.write(LEAVE_FULL_SCREEN)
            signal.raise_signal(signal.SIGSTOP)

        self.fills_screen = True
        handler = handle_signal("SIGTSTP", suspend)
        try:
            self.write(ENTER_FULL_SCREEN + CLEAR_SCREEN)
            yield
        finally:
            self.fills_screen = False
            handle_signal("SIGTSTP", handler)
            self.write(LEAVE_FULL_SCREEN)

    def resume(self, *_: object) -> None:
        """Show where things stand after Ctrl-Z and `fg`."""
        if self.fills_screen:
            rows = [row for line in self.unread for row in self.render(line, art=True)]
            self.write(ENTER_FULL_SCREEN + CLEAR_SCREEN + "\n".join(rows) + "\n")
        elif self.question:
            self.write("\n".join(self.render(self.question)) + "\n")
        if self.question:
            self.show_prompt()


def handle_signal(name: str, handler: Any) -> Any:
    """Set a handler if this system has the signal, and return the old one."""
    return signal.signal(getattr(signal, name), handler) if hasattr(signal, name) else None


# ---- Local play --------------------------------------------------------------------------------


HURRY = 0.7  # once all the people are out, each pause is this share of the last


def new_seed(rng: random.Random) -> int:
    return rng.randrange(1_000_000_000)


def first_seed(args: argparse.Namespace) -> int:
    return new_seed(random.SystemRandom()) if args.seed is None else int(args.seed)


class BotError(Exception):
    """A computer player went wrong, and the game can't go on."""


def describe_error(error: BaseException, path: str) -> str:
    """Name an exception, and the last line of the bot's own file that it passed through."""
    import traceback

    steps = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in steps if frame.f_code.co_filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        return f"{path}, line {error.lineno}: SyntaxError: {error.msg}"
    where = f"{path}, line {lines[-1]}" if lines else path
    return f"{where}: {type(error).__name__}: {error}"


def load_bot(path: str) -> Bot:
    """Make a bot of a Python file that defines `choose(view)`."""
    import runpy

    if not os.path.isfile(path):
        raise BadUsage(f"there is no bot file {path}")
    sys.path.append(os.path.dirname(os.path.abspath(path)))  # for helpers that it imports
    random.seed(0)
    try:
        choose = runpy.run_path(path).get("choose")
    except (Exception, SystemExit) as error:
        raise BadUsage(describe_error(error, path)) from None
    if not callable(choose):
        raise BadUsage(f"{path} must define a function choose(view)")

    def player(view: Any) -> str:
        try:
            move = choose(view)
        except (Exception, SystemExit) as error:
            raise BotError(describe_error(error, path)) from None
        if isinstance(move, str) and move in view.moves:
            return move
        raise BotError(f"{path} chose {move!r}, but the moves were {', '.join(view.moves)}")

    def bot(rng: random.Random) -> Player:
        random.seed(rng.random())  # so that --seed repeats a bot that uses the random module
        return player

    return bot


def find_bot(kit: Kit, name: str) -> Bot:
    if tidy(name) in kit.bots:
        return kit.bots[tidy(name)]
    if name.endswith(".py") or os.path.isfile(name):
        return load_bot(name)
    raise BadUsage(f"--cpu: {quote(name)} is not {listing([*kit.bots, 'a .py file'])}")


def cpu_names(kit: Kit, args: argparse.Namespace) -> list[str]:
    given = args.cpu if args.cpu is not None else kit.cpu or next(iter(kit.bots))
    return [name.strip() for name in given.split(",")]


def seat_bots(kit: Kit, args: argparse.Namespace, people: int) -> list[tuple[str, Bot]]:
    """Name a bot for each seat after the people's. Without --players, a list sets the size."""
    names = cpu_names(kit, args)
    bots = {name: find_bot(kit, name) for name in dict.fromkeys(names)}
    if len(names) > 1 and "players" not in args.given:
        with from_command_line("--cpu names too many players: "):
            args.players = kit.options[0].read(str(people + len(names)))
    seats = args.players - people
    if seats < 0:
        raise BadUsage(f"--humans must be from 0 to {args.players}; --players adds seats")
    if not seats and args.cpu is not None and "humans" in args.given:
        raise BadUsage("--cpu does nothing when people take every seat")
    if len(names) not in (1, seats):
        raise BadUsage(f"--cpu names {len(names)} bots for {counted(seats, 'computer seat')}")
    return [(name, bots[name]) for name in itertools.islice(itertools.cycle(names), seats)]


def given_names(args: argparse.Namespace) -> list[str]:
    with from_command_line("--names: "):
        return [clean_name(name) for name in re.split("[,，、]", args.names)] if args.names else []


def seat_names(args: argparse.Namespace) -> list[str]:
    given = given_names(args)
    if len(given) > args.players:
        raise BadUsage(f"--names can have 1 to {args.players} names, one for each player")
    names: list[str] = []
    for seat, name in itertools.zip_longest(range(args.players), given):
        person = YOU if args.humans == 1 else f"Player {seat}"
        names.append(unique_name(name or (person if seat < args.humans else cpu_name(seat)), names))
    return names


def all_out(kit: Kit, game: Game, people: Sequence[int]) -> bool:
    return bool(people) and all(kit.is_out(game.view(seat)) for seat in people)


def table_delay(delay: float, players: int) -> float:
    """Shorten a delay so that a round of a big table takes no longer than one of six."""
    return delay * min(6 / players, 1)


def turn_heading(name: str) -> str:
    return "\n== Your turn ==" if name == YOU else f"\n== Your turn, {name} =="


class Match(NamedTuple):
    """One local game, and who is playing it. People take the first seats."""

    kit: Kit
    game: Game
    names: Names
    people: int
    computers: Sequence[Player]
    seed: int
    delay: float
    first: bool  # of this sitting

    def hint(self, view: Any) -> Hint | None:
        expert = self.kit.bots.get("expert")
        # A stream of its own: asking changes nothing, and asking again gives the same hint.
        return (lambda: expert(stream(self.seed, repr(view)))(view)) if expert else None


def host(match: Match, terminal: Terminal) -> None:
    """Play a match as a story that scrolls, and pass the keyboard if there are several people."""
    kit, game, names = match.kit, match.game, match.names
    people = range(match.people)
    hot_seat = match.people > 1 and terminal.interactive
    unseen: list[list[str]] = [[] for _ in people]  # since each person's last turn
    last_to_move = None
    delay = match.delay

    def person(view: Any) -> str:
        nonlocal last_to_move
        if hot_seat and view.seat != last_to_move:
            handover = f"Pass the keyboard to {names[view.seat]}, then press Enter."
            terminal.ask(kit, Question(handover, str))
            terminal.clear()
            for text in unseen[view.seat]:
                terminal.say(text)
        terminal.say(f"{turn_heading(names[view.seat])}\n{kit.show_view(view, names)}")
        move = terminal.ask(kit, kit.ask(view, names), match.hint(view))
        if hot_seat:
            terminal.clear()
            unseen[view.seat].clear()
        last_to_move = view.seat
        return move

    def computer(view: Any) -> str:
        seat: int = view.seat
        nonlocal last_to_move, delay
        delay = delay * HURRY if all_out(kit, game, people) else match.delay
        terminal.pause(delay)
        last_to_move = seat
        return match.computers[seat - match.people](view)

    def show_deal() -> None:
        if match.people == 1 and (text := kit.show_deal(game.view(0))):
            terminal.say(text)

    def watch(event: Any) -> None:
        text = kit.show_event(event, names)
        terminal.say(text)
        for story in unseen if hot_seat else ():
            story.append(text)
        show_deal()

    hidden = hot_seat and terminal.redraws  # so that no hand is left in the scrollback
    with terminal.full_screen() if hidden else contextlib.nullcontext():
        if match.first:
            terminal.say(f"== {kit.title} ==\n{show_help(kit, hints='expert' in kit.bots)}")
            terminal.mark_read()
        show_deal()
        play(game, [person] * match.people + [computer] * len(match.computers), watch)
    if hidden:
        ending = min(unseen, key=len)
        terminal.say("\n".join(ending))


def play_matches(
    kit: Kit, args: argparse.Namespace, terminal: Terminal, play_match: Callable[[Match], None]
) -> None:
    """Play one match after another, for as long as the people like."""
    bots = seat_bots(kit, args, args.humans)
    names = seat_names(args)
    wins = [0] * args.players
    seed = first_seed(args)
    delay = args.delay if "delay" in args.given else table_delay(args.delay, args.players)
    while True:
        game = new_game(kit, args, seed)
        computers = [bot(stream(seed, seat)) for seat, (_, bot) in enumerate(bots, args.humans)]
        try:
            play_match(Match(kit, game, names, args.humans, computers, seed, delay, not any(wins)))
            terminal.say(show_winners(game.winners, names))
            if not terminal.interactive:
                return
            for seat in game.winners:
                wins[seat] += 1
            terminal.say(show_tally(wins, names))
            if terminal.ask(kit, AGAIN) == "no":
                return
        except BotError as error:
            raise BotError(f"{error}\nThis happens again with --seed {seed}") from None
        except KeyboardInterrupt:
            terminal.write("\n")
            raise
        finally:
            terminal.say(f"Replay this game with --seed {seed}")
        seed = new_seed(stream(seed, "next"))


def play_locally(kit: Kit, args: argparse.Namespace, terminal: Terminal) -> None:
    play_matches(kit, args, terminal, partial(host, terminal=terminal))


# ---- Simulation --------------------------------------------------------------------------------


class Entrant:
    """One bot's running totals."""

    def __init__(self, name: str, bot: Bot) -> None:
        self.name = name
        self.bot = bot
        self.wins = 0.0
        self.gain = 0.0
        self.rounds = 0


def interval(wins: float, games: int) -> tuple[float, float]:
    """Wilson's 95% interval for a win rate. It stays honest near 0% and 100%."""
    z = 1.96
    centre = wins + z * z / 2
    spread = z * (max(wins * (games - wins), 0) / games + z * z / 4) ** 0.5
    return max(centre - spread, 0) / (games + z * z), (centre + spread) / (games + z * z)


def show_entrants(kit: Kit, entrants: Sequence[Entrant], games: int) -> str:
    rows = [["bot", "  wins", "95% interval", "", kit.gain[0] if kit.gain else ""]]
    for entrant in entrants:
        rate = entrant.wins / games
        low, high = interval(entrant.wins, games)
        gain = f"{entrant.gain / entrant.rounds:+.3f}" if entrant.rounds else ""
        rows.append([entrant.name, f"{rate:6.1%}", f"{low:.1%} to {high:.1%}", bar(rate), gain])
    return "\n".join(align(rows))


def play_seated(kit: Kit, game: Game, seated: Sequence[Entrant], seed: str) -> int:
    """Play one game, add it to the entrants' totals, and return how many moves it took."""
    moves = 0

    def count(event: object) -> None:
        nonlocal moves
        moves += 1
        if moves >= kit.max_moves and game.turn is not None:
            raise BotError(f"The game stalled: it was stopped, unfinished, after {moves:,} moves")

    play(game, [entrant.bot(stream(seed, seat)) for seat, entrant in enumerate(seated)], count)
    for seat in game.winners:
        seated[seat].wins += 1 / len(game.winners)
    if kit.gain:
        for seat, entrant in enumerate(seated):
            amount, rounds = kit.gain[1](game.view(seat))
            entrant.gain += amount
            entrant.rounds += rounds
    return moves


def simulate(kit: Kit, args: argparse.Namespace, terminal: Terminal) -> None:
    entrants = [Entrant(printable(name), bot) for name, bot in seat_bots(kit, args, people=0)]
    seated = deque(entrants)
    seed = first_seed(args)
    games = moves = 0
    started = shown = time.perf_counter()
    try:
        while games < args.games:
            game_seed = f"{seed}/{games}"
            moves += play_seated(kit, new_game(kit, args, game_seed), seated, game_seed)
            games += 1
            seated.rotate()
            if terminal.redraws and time.perf_counter() > shown + 0.2:
                shown = time.perf_counter()
                progress = f"{bar(games / args.games)} {games:,} of {args.games:,}"
                terminal.write(CLEAR_ROW + terminal.render(progress)[0])
    except BotError as error:
        raise BotError(f"{error}\nThis happens in game {games + 1} of --seed {seed}") from None
    finally:  # Ctrl-C too: what was played so far is worth seeing
        seconds = time.perf_counter() - started
        terminal.write(CLEAR_ROW * terminal.redraws)
        terminal.say(f"{kit.title}: {counted(games, 'game')} with --seed {seed}")
        if games:
            terminal.say(show_entrants(kit, entrants, games))
            terminal.say(f"{games / seconds:,.0f} games and {moves / seconds:,.0f} moves a second")


# ---- Sockets -----------------------------------------------------------------------------------

MAX_CLIENTS = 20_000
MAX_QUEUED = 64 * 1024  # bytes waiting for a client that does not read
MAX_UNASKED = 100  # lines a second that answer no question
SPARE_FILES = 16  # descriptors kept for the server's own use
LINGER = 1.0  # seconds for a last line to arrive; closing at once could reset it away

# What `connect` looks for in a server's lines, along with SURE, AGAIN and HAND.
QUESTION, BYE, SEAT_CODE, BEGINS = "? ", "Bye: ", "Seat code: ", "The game begins: "
THANKS = "Thanks for playing."  # starts the reason of every Bye that is no error
NO_SEAT = "No seat has that code. It is mistyped, or the seat was given up."


def show_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def explain(error: Exception) -> str:
    """Say why an address could not be used. A malformed name raises UnicodeError."""
    if isinstance(error, (socket.gaierror, UnicodeError)):
        return "that name does not resolve"
    return str(getattr(error, "strerror", None) or error).lower()


def tune(sock: socket.socket) -> None:
    """Send short lines at once, and notice in two minutes a peer that has silently gone."""
    with contextlib.suppress(OSError, AttributeError):  # not every system has the last three
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in (("TCP_KEEPINTVL", 15), ("TCP_KEEPCNT", 4), ("TCP_KEEPIDLE", 60)):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        both = host == "::" and socket.has_dualstack_ipv6()
        # This sets SO_REUSEADDR where that is safe, so a restart can take the port at once.
        listener = socket.create_server(address, family=family, backlog=4096, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        reason = explain(error).partition(" (while")[0]
        sys.exit(printable(f"Can't listen on {show_address(host, port)}: {reason}."))
    # Clients inherit this. Without it the system would queue megabytes for one who doesn't read.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MAX_QUEUED)
    listener.setblocking(False)
    return listener


def room_for_clients(wanted: int) -> int:
    """Ask the system for enough file descriptors, and return how many clients they allow."""
    if sys.platform == "win32":
        return min(wanted, 512 - SPARE_FILES)  # select() takes no more there
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = wanted + 1024  # some more, for those who are being turned away
    if soft != resource.RLIM_INFINITY and soft < needed:
        with contextlib.suppress(ValueError, OSError):
            raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        return max(min(wanted, soft - SPARE_FILES), 1)
    return wanted


class Alarms:
    """At most one alarm for each owner. Unlike `sched`, cancelling one does not cost a search."""

    def __init__(self) -> None:
        self.pending: dict[object, list[Any]] = {}  # owner: [time, serial, owner, action]
        self.heap: list[list[Any]] = []
        self.serials = itertools.count()

    def set(self, owner: object, seconds: float, action: Callable[[], None]) -> None:
        self.cancel(owner)
        alarm = [time.monotonic() + seconds, next(self.serials), owner, action]
        self.pending[owner] = alarm
        heapq.heappush(self.heap, alarm)

    def left(self, owner: object) -> float:
        return max(float(self.pending[owner][0]) - time.monotonic(), 0)

    def cancel(self, owner: object) -> None:
        if alarm := self.pending.pop(owner, None):
            alarm[2:] = None, None  # it stays in the heap, but keeps nothing alive
        if len(self.heap) > 2 * len(self.pending) + 100:
            self.heap = list(self.pending.values())
            heapq.heapify(self.heap)

    def ring(self) -> None:
        """Run what is due. An alarm that is set meanwhile waits, so that sockets get a turn."""
        now = time.monotonic()
        while self.heap and self.heap[0][0] <= now:
            _, _, owner, action = heapq.heappop(self.heap)
            if action:
                del self.pending[owner]
                action()

    def wait(self) -> float | None:
        """Return the seconds until the next alarm, if there is one."""
        while self.heap and not self.heap[0][3]:
            heapq.heappop(self.heap)
        return max(self.heap[0][0] - time.monotonic(), 0) if self.heap else None


def ignore(*_: object) -> None:
    pass


class Connection:
    """One client's socket, as lines. Sending only queues, so it never blocks and never fails."""

    def __init__(self, hub: Hub, sock: socket.socket) -> None:
        self.hub = hub
        self.sock = sock
        self.on_line: Callable[[str], None] = ignore
        self.on_lost: Callable[[], None] = ignore
        self.inbox = b""
        self.outbox = bytearray()
        self.stuck = False  # waiting until the socket takes more
        self.asked = False
        self.unasked = 0
        self.second = 0.0  # when the second began that `unasked` counts

    def send(self, text: str) -> None:
        if self in self.hub.clients:
            self.outbox += f"{text}\n".encode(errors="replace")
            self.hub.unsent.add(self)

    def tell(self, text: str) -> None:
        """Send text to show. Whatever names are in it, none of it can pass for anything else."""
        text = re.sub(f"(?m)^(?={re.escape(QUESTION)}|{BYE})", " ", text)
        self.send(text.replace(SEAT_CODE.strip(), "Seat code;"))

    def ask(self, text: str) -> None:
        self.send(QUESTION + text)
        self.asked = True

    def bye(self, reason: str) -> None:
        """Send the last line. Nothing more is heard from this connection."""
        if self in self.hub.clients:
            self.send(BYE + reason)
            self.detach()
            self.hub.alarms.set(self, LINGER, self.close)

    def cut_off(self, reason: str) -> None:
        on_lost = self.on_lost
        self.bye(reason)
        on_lost()

    def detach(self) -> None:
        self.hub.clients.discard(self)
        self.on_line = self.on_lost = ignore

    def close(self) -> None:
        on_lost = self.on_lost
        self.detach()
        self.hub.unsent.discard(self)
        self.hub.alarms.cancel(self)
        self.hub.selector.unregister(self.sock)
        self.sock.close()
        on_lost()

    def receive(self) -> None:
        try:
            data = self.sock.recv(65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return
        *lines, self.inbox = (self.inbox + data).split(b"\n")
        if time.monotonic() > self.second + 1:
            self.second, self.unasked = time.monotonic(), 0
        if lines:  # only the first can be an answer, as no later question has gone out yet
            self.unasked += len(lines) - self.asked
            self.asked = False
        if any(len(line.removesuffix(b"\r")) > MAX_LINE for line in (*lines, self.inbox)):
            self.inbox = b""
            self.cut_off(TOO_LONG)
        elif self.unasked > MAX_UNASKED:
            self.cut_off(f"Too many lines: the limit is {MAX_UNASKED} a second.")
        for line in lines:
            self.on_line(line.removesuffix(b"\r").decode(errors="replace"))

    def flush(self) -> None:
        try:
            with contextlib.suppress(BlockingIOError):
                del self.outbox[: self.sock.send(self.outbox)]
            if not self.outbox and self not in self.hub.clients:
                self.sock.shutdown(socket.SHUT_WR)
        except OSError:
            self.close()
            return
        if len(self.outbox) > MAX_QUEUED:
            self.cut_off(f"You are not reading: over {MAX_QUEUED // 1024} KB is waiting for you.")
        if self.stuck != bool(self.outbox):
            self.stuck = bool(self.outbox)
            events = selectors.EVENT_READ | selectors.EVENT_WRITE * self.stuck
            self.hub.selector.modify(self.sock, events, self)


class Hub:
    """Every socket, served by one thread: `selectors` is far lighter than threads or asyncio."""

    def __init__(self, listener: socket.socket, welcome: Callable[[Connection], None]) -> None:
        self.listener = listener
        self.welcome = welcome
        self.selector = selectors.DefaultSelector()
        self.alarms = Alarms()
        self.clients: set[Connection] = set()  # not those who have had their Bye
        self.unsent: set[Connection] = set()

    def open_door(self) -> None:
        self.selector.register(self.listener, selectors.EVENT_READ)

    def run(self) -> None:
        self.open_door()
        while True:
            wait = self.alarms.wait()
            if os.name == "nt":  # where Ctrl-C does not end a wait
                wait = 0.5 if wait is None else min(wait, 0.5)
            for key, _ in self.selector.select(wait):
                if key.data is None:
                    self.accept()
                    continue
                if key.data.stuck:
                    self.unsent.add(key.data)
                key.data.receive()
            self.alarms.ring()
            self.flush()

    def flush(self) -> None:
        while self.unsent:
            self.unsent.pop().flush()

    def accept(self) -> None:
        for _ in range(64):  # then those already here get a turn
            try:
                sock, _ = self.listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError:  # out of descriptors: stop looking for a moment, rather than spin
                self.selector.unregister(self.listener)
                self.alarms.set(self, 0.25, self.open_door)
                return
            sock.setblocking(False)
            tune(sock)
            connection = Connection(self, sock)
            self.selector.register(sock, selectors.EVENT_READ, connection)
            self.clients.add(connection)
            self.welcome(connection)


# ---- Server ------------------------------------------------------------------------------------

MAX_ROOM = 40
JOIN_SECONDS = 20  # to send the first line
HOLD_SECONDS = 300  # for which a table waits when all of its players have dropped
MAX_HELD = 20_000  # such tables; beyond this nobody may join, so they can't fill the memory
MIN_DELAY = 0.002  # before any automatic move, or a table could outrun its readers
AWAY_AFTER = 2  # time-outs in a row
# The server does the pacing: a client that lagged behind would answer questions it hadn't shown.
PACE = Option("--delay", 0.7, "seconds before each computer move", (0.0, 3))
FULL = "The server is full. Try again later."
HOW_TO_JOIN = "To play, send: join NAME, join NAME @ROOM or rejoin CODE"


def log(text: str) -> None:
    """Write to the log, unless nobody is reading it: that must never hold up the tables."""
    with contextlib.suppress(OSError):
        if os.name == "nt" or select.select([], [sys.stdout], [], 0)[1]:
            line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n"
            os.write(sys.stdout.fileno(), line.encode(sys.stdout.encoding, "backslashreplace"))


class Guest:
    """A person at a table. They outlast any one connection."""

    def __init__(self, table: Table, name: str) -> None:
        import secrets

        self.table = table
        self.name = name
        self.code = secrets.token_hex(8)
        self.seat = 0
        self.connection: Connection | None = None
        self.question: Question | None = None
        self.timeouts = 0  # in a row
        self.delay = 0.0  # the pace that they asked for

    @property
    def is_away(self) -> bool:
        return self.timeouts >= AWAY_AFTER

    def tell(self, text: str) -> None:
        if self.connection and text:
            self.connection.tell(text)


class Table:
    """Waits for its guests, then plays matches. Once it has begun, its alarm is always set."""

    def __init__(self, server: Server, room: str) -> None:
        self.server = server
        self.kit = server.kit
        self.room = room
        self.number = next(server.table_numbers)
        self.guests: list[Guest] = []
        self.names: list[str] = []
        self.wins = [0] * server.args.players
        self.game: Game | None = None
        self.seed: str | None = None
        self.between_matches = False  # while the guests are asked whether to play again
        self.computers: dict[int, Player] = {}
        self.delay = 0.0  # before the latest computer move
        self.next_action: Callable[[], None] = ignore
        self.paused_with = 0.0  # the seconds that were left on the alarm

    def guard(self, action: Callable[..., None], *arguments: Any) -> None:
        """Every call from outside comes through here, so that a fault closes this table alone."""
        try:
            action(*arguments)
        except Exception:
            import traceback

            self.log(f"closed by an error\n{traceback.format_exc(limit=-3)[-2000:]}")
            self.close("Sorry, the game at this table failed. Please join again.")

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        self.next_action = action
        self.server.hub.alarms.set(self, seconds, partial(self.guard, action))

    def tell(self, text: str, but: Guest | None = None) -> None:
        for guest in self.guests:
            if guest is not but:
                guest.tell(text)

    def log(self, text: str) -> None:
        log(f"table {self.number}: {text}")

    def announce(self, text: str, but: Guest | None = None) -> None:
        self.tell(text, but)
        self.log(text)

    # Coming and going

    def join(self, name: str, connection: Connection) -> None:
        reserved = [YOU, *map(cpu_name, range(len(self.wins)))]
        name = unique_name(name, reserved + [guest.name for guest in self.guests])
        guest = Guest(self, name)
        self.guests.append(guest)
        self.server.guests[guest.code] = guest
        self.attach(guest, connection)
        guest.tell(f"== {self.kit.title} ==\n{show_help(self.kit)}")
        guest.tell(f"Welcome, {name}. If you drop, this secret code gets your seat back.")
        connection.send(SEAT_CODE + guest.code)
        self.announce(f"{name} joined.", but=guest)
        if len(self.guests) < self.server.people:
            self.tell(self.status())
            return
        del self.server.waiting[self.room]
        self.names = [cpu_name(seat) for seat in range(len(self.wins))]
        for seat, each in enumerate(self.guests):
            each.seat, self.names[seat] = seat, each.name
        self.begin()

    def attach(self, guest: Guest, connection: Connection) -> None:
        guest.connection = connection
        connection.on_line = partial(self.guard, self.hear, guest)
        connection.on_lost = partial(self.guard, self.drop, guest)

    def rejoin(self, guest: Guest, connection: Connection) -> None:
        if guest.connection:
            guest.connection.bye("Your seat was taken over from another connection.")
        self.attach(guest, connection)
        if self in self.server.held:
            self.server.held.remove(self)
            self.after(self.paused_with, self.next_action)
        self.come_back(guest)
        if self.game:
            view = self.kit.show_view(self.game.view(guest.seat), self.names)
            guest.tell(f"\n== Where things stand ==\n{view}")
            if self.game.winners:
                guest.tell(show_winners(self.game.winners, self.names))
        self.prompt(guest)

    def come_back(self, guest: Guest) -> None:
        guest.timeouts = 0
        guest.tell(f"Welcome back, {guest.name}.")
        self.announce(f"{guest.name} is back.", but=guest)

    def drop(self, guest: Guest) -> None:
        guest.connection = None
        if self.game is None:
            self.leave(guest)
        else:
            self.announce(f"{guest.name} lost the connection, and keeps the seat.")
            self.carry_on()

    def leave(self, guest: Guest, reason: str = THANKS) -> None:
        self.dismiss(guest, reason)
        if self.game is None:
            self.announce(f"{guest.name} left.")
            self.tell(self.status())
        else:
            name = self.names[guest.seat] = cpu_name(guest.seat)
            self.wins[guest.seat] = 0
            went = "left" if self.between_matches else "quit"
            heir = f" A computer, {name}, takes the seat." if self.guests else ""
            self.announce(f"{guest.name} {went}.{heir}")
            if guest.question and not self.between_matches:
                self.after(0, self.step)
        self.carry_on()

    def dismiss(self, guest: Guest, reason: str) -> None:
        self.guests.remove(guest)
        del self.server.guests[guest.code]
        if guest.connection:
            guest.connection.bye(reason)

    def carry_on(self) -> None:
        """After a change of company: close, pause or play again, whichever is now called for."""
        if not any(guest.connection for guest in self.guests):
            if self.guests and not self.between_matches:
                self.pause()
            else:
                self.close()
        elif self.between_matches and not any(guest.question for guest in self.guests):
            self.begin()

    def pause(self) -> None:
        self.paused_with = self.server.hub.alarms.left(self)
        self.server.hub.alarms.set(self, HOLD_SECONDS, self.close)
        self.server.held.add(self)

    def close(self, reason: str = THANKS) -> None:
        for guest in self.guests[:]:
            self.dismiss(guest, reason)
        self.server.hub.alarms.cancel(self)
        self.next_action = ignore  # with no cycle left, the table is freed at once
        self.server.held.discard(self)
        if self.server.waiting.get(self.room) is self:
            del self.server.waiting[self.room]
        self.log("closed.")

    # Playing

    def begin(self) -> None:
        self.seed = self.server.next_seed()
        self.game = new_game(self.kit, self.server.args, self.seed)
        self.computers, self.between_matches = {}, False
        self.tell(f"{BEGINS}{listing(self.names, 'and')}.")
        self.next_turn(self.game)

    def next_turn(self, game: Game) -> None:
        for each in self.guests:
            each.tell(self.kit.show_deal(game.view(each.seat)))
        # Never at once: lines that were sent before the next question must not answer it.
        guest = None if game.turn is None else self.guest_at(game.turn)
        if guest or game.turn is None:
            self.after(MIN_DELAY if guest and guest.is_away else 0, self.step)
            return
        if all_out(self.kit, game, [each.seat for each in self.guests]):
            self.delay *= HURRY
        else:
            wanted = table_delay(max(each.delay for each in self.guests), len(self.names))
            self.delay = max(wanted, self.server.args.delay)
        self.after(max(self.delay, MIN_DELAY), self.step)

    def guest_at(self, seat: int) -> Guest | None:
        return next((guest for guest in self.guests if guest.seat == seat), None)

    def step(self) -> None:
        assert self.game
        seat = self.game.turn
        if seat is None:
            self.finish(self.game.winners)
            return
        view, guest = self.game.view(seat), self.guest_at(seat)
        if guest is None:
            if seat not in self.computers:
                self.computers[seat] = self.server.bots[seat](stream(self.seed, seat))
            self.move(self.computers[seat](view))
        elif guest.is_away:
            self.move(self.kit.fallback(view))
        else:
            guest.question = self.kit.ask(view, self.names)
            guest.tell(f"{turn_heading(guest.name)}\n{self.kit.show_view(view, self.names)}")
            self.after(self.server.args.timeout, partial(self.time_out, guest))
            for each in self.guests:
                self.prompt(each)

    def move(self, move: str) -> None:
        assert self.game
        self.tell(self.kit.show_event(self.game.apply(move), self.names))
        self.next_turn(self.game)

    def time_out(self, guest: Guest) -> None:
        assert self.game
        guest.question = None
        guest.timeouts += 1
        self.tell(f"{guest.name} ran out of time.")
        if guest.is_away:
            self.announce(f"{guest.name} is away, and their turns are now played at once.")
            guest.tell("Press Enter to come back.")
        self.move(self.kit.fallback(self.game.view(guest.seat)))

    def finish(self, winners: Sequence[int]) -> None:
        for seat in winners:
            self.wins[seat] += 1
        self.tell(f"{show_winners(winners, self.names)}\n{show_tally(self.wins, self.names)}")
        self.log(f"won by {listing([self.names[seat] for seat in winners], 'and')}.")
        self.between_matches = True
        self.after(self.server.args.timeout, self.time_out_again)
        for guest in self.guests:
            guest.question = AGAIN
            self.prompt(guest)

    def time_out_again(self) -> None:
        for guest in [guest for guest in self.guests if guest.question]:
            if guest in self.guests:  # the table may have closed meanwhile
                self.leave(guest, f"{THANKS} The time to answer ran out.")

    # Talking

    def status(self) -> str:
        if self.game is None:
            missing = counted(self.server.people - len(self.guests), "more player")
            return (
                f"At the table: {', '.join(g.name for g in self.guests)}\nWaiting for {missing}..."
            )
        asked = [guest.name for guest in self.guests if guest.question]
        return f"Waiting for {listing(asked, 'and')}..." if asked else ""

    def prompt(self, guest: Guest) -> None:
        """Put this guest's question, or say what they are waiting for."""
        if guest.question and guest.connection:
            seconds = max(round(self.server.hub.alarms.left(self)), 1)
            guest.tell(f"You have {counted(seconds, 'second')}.")
            guest.connection.ask(guest.question.text)
        else:
            guest.tell(self.status())

    def hear(self, guest: Guest, line: str) -> None:
        was_away = guest.is_away
        if was_away:
            self.come_back(guest)
        try:
            if line.startswith("delay "):
                guest.delay = PACE.read(line.removeprefix("delay "))
                return
            answer = respond(self.kit, guest.question or Question("", self.out_of_turn), line)
        except Quit:
            self.leave(guest)
            return
        except Retry as reason:
            if tidy(line) or not was_away:
                guest.tell(str(reason))
            self.prompt(guest)
            return
        if isinstance(answer, Question):
            guest.question = answer
            self.prompt(guest)
            return
        guest.question, guest.timeouts = None, 0
        if not self.between_matches:
            self.move(answer)
        elif answer == "no":
            self.leave(guest)
        else:
            self.tell(f"{guest.name} will play again.")
            self.prompt(guest)
            self.carry_on()

    def out_of_turn(self, text: str) -> str:
        why = "It is not your turn" if self.game else "The game has not begun"
        raise Retry(f"{why}, so that line was ignored.")


class Server:
    """Reads each connection's first line, and sends it to a table."""

    def __init__(self, kit: Kit, args: argparse.Namespace) -> None:
        if args.cpus >= args.players:
            raise BadUsage(f"--cpus must be from 0 to {args.players - 1}; --players adds seats")
        if not all(tidy(name) in kit.bots for name in cpu_names(kit, args)):
            raise BadUsage(
                f"--cpu must be {listing(kit.bots)}; serve takes no bot file,"
                " since a slow bot would stall every table"
            )
        self.kit = kit
        self.args = args
        args.given.add("players")  # a list of bots must fit --cpus, and can't resize the table
        self.people = args.players - args.cpus
        stand_in = find_bot(kit, cpu_names(kit, args)[0])  # for those who quit
        self.bots = [stand_in] * self.people + [bot for _, bot in seat_bots(kit, args, self.people)]
        self.guests: dict[str, Guest] = {}  # by seat code
        self.waiting: dict[str, Table] = {}  # by room
        self.held: set[Table] = set()  # paused, with every guest dropped
        self.table_numbers = itertools.count(1)
        self.match_numbers = itertools.count()
        listener = listen(args.host, args.port)
        self.limit = room_for_clients(args.max_clients)
        self.hub = Hub(listener, self.welcome)

    def next_seed(self) -> str | None:
        """Return None, which stands for the system's randomness, unless --seed was given."""
        return None if self.args.seed is None else f"{self.args.seed}/{next(self.match_numbers)}"

    def welcome(self, connection: Connection) -> None:
        def explain_joining() -> None:  # `connect` has long since spoken, so this is a person
            connection.tell(HOW_TO_JOIN)
            too_slow = f"No join or rejoin came within {JOIN_SECONDS} seconds."
            self.hub.alarms.set(connection, JOIN_SECONDS - 1, partial(connection.bye, too_slow))

        full = len(self.hub.clients) > self.limit or len(self.held) >= MAX_HELD
        if full:  # but those who have a seat get a moment to say so
            self.hub.alarms.set(connection, 0.5, partial(connection.bye, FULL))
        else:
            self.hub.alarms.set(connection, 1, explain_joining)
        connection.on_line = partial(self.hear_first, connection, full)

    def hear_first(self, connection: Connection, full: bool, line: str) -> None:
        word, rest = [*line.split(None, 1), "", ""][:2]
        try:
            if tidy(word) == "rejoin":
                self.rejoin(connection, tidy(rest))
            elif full or tidy(line) in QUIT_WORDS:
                connection.bye(FULL if full else THANKS)
            elif tidy(word) == "join":
                self.join(connection, rest)
            else:
                about = {"help": show_help(self.kit), "rules": self.kit.rules}.get(tidy(line), "")
                connection.tell(f"{about}\n{HOW_TO_JOIN}".lstrip())
        except Retry as reason:
            connection.bye(str(reason))

    def join(self, connection: Connection, text: str) -> None:
        name, _, room = text.partition("@")
        name, room = clean_name(name) or "Guest", tidy(clean_name(room, MAX_ROOM, "room"))
        if room not in self.waiting:
            self.waiting[room] = Table(self, room)
        table = self.waiting[room]
        self.hub.alarms.cancel(connection)
        table.guard(table.join, name, connection)

    def rejoin(self, connection: Connection, code: str) -> None:
        if code not in self.guests:
            raise Retry(NO_SEAT)
        guest = self.guests[code]
        self.hub.alarms.cancel(connection)
        guest.table.guard(guest.table.rejoin, guest, connection)


def command() -> str:
    """Return the command that started this program, as its user typed it."""
    script = os.environ.get("CARDS_COMMAND") or sys.argv[0]  # memory.sh passes on its own name
    if script.endswith(".py"):
        python = os.path.basename(sys.executable)
        module = getattr(sys.modules["__main__"], "__spec__", None)
        return f"{python} -m {module.name}" if module else f"{python} {shlex.quote(script)}"
    folder, name = os.path.split(script)
    return name if folder in os.get_exec_path() else shlex.quote(script)


def connect_command(host: str, port: int) -> str:
    return f"{command()} connect {shlex.quote(printable(show_address(host, port)))}"


def invitation(host: str, port: int) -> str:
    everywhere = host in ("0.0.0.0", "::")
    text = f"Friends run: {connect_command(socket.gethostname() if everywhere else host, port)}"
    if host.startswith("127.") or host == "::1":
        text += "\nOnly this computer can connect. To let your network in, add --host 0.0.0.0"
    return text


def serve(kit: Kit, args: argparse.Namespace, terminal: Terminal) -> None:
    # Out of file descriptors, Python could no longer import these.
    import secrets  # noqa: F401
    import traceback  # noqa: F401

    server = Server(kit, args)
    hub = server.hub
    host, port = hub.listener.getsockname()[:2]
    handle_signal("SIGTERM", lambda *_: sys.exit(0))
    try:
        terminal.write(f"Listening on {show_address(host, port)}\n{invitation(host, port)}\n")
        log(f"Up to {counted(server.limit, 'client')}. Ctrl-C stops the server.")
        hub.run()
    finally:
        for connection in list(hub.clients):
            connection.bye("The server is shutting down.")
        hub.flush()
        log("Stopped.")


# ---- Client ------------------------------------------------------------------------------------

CONNECT_SECONDS = 10  # for a server to answer at all
RECONNECT_SECONDS = 15


def read_address(text: str, default_port: int) -> tuple[str, int]:
    """Read HOST, HOST:PORT, :PORT, an IPv6 address, or [IPv6]:PORT."""
    text = tidy(text)
    found = re.fullmatch(r"\[(.*)\](?::(.*))?", text) or re.fullmatch(r"([^:]*):([^:]*)", text)
    host, port = found.groups() if found else (text, None)
    if host.isdigit():
        raise BadUsage(f"{quote(host)} is not a host; for a port on this computer, write :{host}")
    with from_command_line("the port "):
        number = default_port if port is None else Option("", 0, "", (1, 65535)).read(port)
    return host or "127.0.0.1", int(number)


class Client:
    """Shows the server's lines while a second thread waits for typing.

    A thread, because Windows can't `select` on a keyboard, and line editing needs `input`.
    """

    def __init__(self, terminal: Terminal, address: tuple[str, int], delay: float) -> None:
        import threading

        self.terminal = terminal
        self.address = address
        self.delay = delay
        self.sock: socket.socket | None = None
        self.code = ""
        self.question = ""
        self.asked = threading.Event()
        self.has_seat = False  # for good: one who drops before the game begins loses the place
        self.leaving = False
        # With line editing, news can go above a half-typed line, which is then drawn again.
        self.typed_so_far = terminal.typed_so_far if terminal.redraws else None
        self.drawing = threading.Lock()
        self.prompt_drawn = threading.Event()  # news waits for this, or readline would cut into it
        self.prompt_drawn.set()
        self.typist = threading.Thread(target=self.type_lines, daemon=True)

    def lines(self, greeting: str) -> Iterator[str]:
        """Connect, and yield lines until the connection ends. Raises OSError if none came."""
        heard = False
        with socket.create_connection(self.address, CONNECT_SECONDS) as sock:
            tune(sock)
            watching = self.terminal.interactive and self.terminal.visible
            pace = f"delay {self.delay}\n" if self.delay and watching else ""
            sock.sendall(f"{greeting}\n{pace}".encode())
            with sock.makefile("rb") as incoming, contextlib.suppress(OSError):
                while line := incoming.readline(MAX_QUEUED):
                    if not heard:
                        heard, self.sock = True, sock
                        sock.settimeout(None)
                    yield printable(line.decode(errors="replace"))
        self.sock = None
        if not heard:
            raise ConnectionError("no game server answered")

    def session(self, greeting: str) -> Iterator[str]:
        """Yield the server's lines, and take the seat back whenever the connection is lost."""
        place = printable(show_address(*self.address))
        try:
            yield from self.lines(greeting)
        except (OSError, UnicodeError) as error:
            sys.exit(f"Can't connect to {place}: {explain(error)}.")
        while self.code and not self.leaving:
            self.asked.clear()
            yield "The connection was lost. Trying to get your seat back..."
            deadline = time.monotonic() + RECONNECT_SECONDS
            while not self.leaving:
                time.sleep(0.25)
                with contextlib.suppress(OSError):
                    yield from self.lines(f"rejoin {self.code}")
                    break
                if time.monotonic() > deadline:
                    sys.exit(f"The server at {place} went away. {self.way_back()}")
        if not self.leaving:
            sys.exit(f"The server at {place} went away.")

    def way_back(self) -> str:
        return f"To come back: {connect_command(*self.address)} --rejoin {self.code}"

    def run(self, greeting: str) -> None:
        for line in self.session(greeting):
            if line == BYE + NO_SEAT and not self.has_seat:
                self.code = ""
                self.run(greeting)  # the place was only in the queue, so queue again
            if line.startswith(BEGINS):
                self.has_seat = True
                self.terminal.mark_read()
            if SEAT_CODE in line and not self.code:
                self.code = line.partition(SEAT_CODE)[2].strip()
            self.show(line)
            if line.startswith(BYE):
                sys.exit(0 if self.leaving or line.startswith(BYE + THANKS) else 1)
            if not self.typist.ident:
                self.typist.start()

    def show(self, line: str) -> None:
        terminal = self.terminal
        is_question = line.startswith(QUESTION)
        if line.startswith(QUESTION + SURE) and not terminal.interactive:
            self.send("yes")
            return
        with self.drawing:
            self.prompt_drawn.wait(0.1)  # not for ever: libedit never calls its hook
            self.prompt_drawn.set()
            if self.typed_so_far:
                terminal.write(CLEAR_ROW)
                if terminal.unread and re.fullmatch(r"Waiting for .*\.\.\.", terminal.unread[-1]):
                    terminal.take_back()  # it is out of date
            if is_question:
                terminal.show_question(line)
            else:
                terminal.say(line)
            if self.typed_so_far or (is_question and terminal.interactive):
                terminal.show_prompt()
        if is_question:
            self.question = line
            self.asked.set()

    def send(self, line: str) -> None:
        with contextlib.suppress(OSError):  # after a reconnection the question comes again
            if self.sock:
                self.sock.sendall(f"{line}\n".encode(errors="replace"))

    def edit_line(self) -> str:
        import readline

        with self.drawing:
            self.prompt_drawn.clear()
        if hasattr(readline, "set_pre_input_hook"):
            readline.set_pre_input_hook(self.prompt_drawn.set)
        # \001 and \002 tell readline that what is between them takes up no room.
        return self.terminal.read(f"\001{CLEAR_ROW}\002> ")

    def next_line(self) -> str:
        terminal = self.terminal
        if terminal.interactive:
            line = self.edit_line() if self.typed_so_far else terminal.read("")
            terminal.mark_read()
            return line
        self.asked.wait()
        line = terminal.read()
        self.asked.clear()
        if self.question == QUESTION + AGAIN.text and tidy(line) not in ("y", "yes"):
            return "no"  # moves left over from the match
        return line

    def type_lines(self) -> None:
        with contextlib.suppress(Quit, OSError):
            while not self.leaving and tidy(line := self.next_line()) not in QUIT_WORDS:
                if len(line.encode(errors="replace")) <= MAX_LINE:
                    self.send(line)
                else:  # the server would hang up
                    self.show(TOO_LONG)
                    self.show(self.question)
        self.leaving = True
        self.send("quit")
        time.sleep(2)  # should no Bye come, stop waiting for it
        with contextlib.suppress(OSError):
            if self.sock:
                self.sock.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def keyboard_restored(terminal: Terminal) -> Iterator[None]:
    """Put echo back, which readline leaves off if the program ends while it waits."""
    if sys.platform == "win32" or not terminal.typed_so_far:
        yield
        return
    import termios

    settings = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        time.sleep(0.05)  # let the typing thread settle, or it could turn echo off again
        with contextlib.suppress(termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)
        terminal.write(CLEAR_ROW * terminal.redraws)


def connect(kit: Kit, args: argparse.Namespace, terminal: Terminal) -> None:
    if len(args.operands) > 1:
        raise BadUsage("connect takes one address, as HOST or HOST:PORT")
    if args.rejoin is not None and args.given & {"name", "room"}:
        raise BadUsage("--name and --room do nothing with --rejoin")
    with from_command_line():
        name, room = clean_name(args.name), clean_name(args.room, MAX_ROOM, "room")
    client = Client(terminal, read_address("".join(args.operands), kit.port), args.delay)
    greeting = f"join {name} @{room}" if room else f"join {name}"
    if args.rejoin is not None:
        client.code, client.has_seat = printable(tidy(args.rejoin)), True
        greeting = f"rejoin {client.code}"
    try:
        with keyboard_restored(terminal):
            try:
                client.run(greeting)
            finally:
                client.leaving = True
    except KeyboardInterrupt:
        if client.has_seat:
            terminal.write(f"\nYour seat is kept. {client.way_back()}\n")
        raise


# ---- Command line ------------------------------------------------------------------------------

SEED = Option("--seed", None, "replay the games that this number names", (0, 10**20))
CPU = Option("--cpu", None, "the computer player, or one for each computer seat, with commas")
NAMES = Option("--names", "", "the players' names in seat order, with commas")
DELAY = PACE._replace(limits=(0.0, 60))
GAMES = Option("--games", 1000, "games to simulate", (1, 10**9))
LOOKS = (
    Option("--ascii", False, "draw with ASCII characters only"),
    Option("--plain", False, "for screen readers: words, and no art or redrawing"),
)


class Mode(NamedTuple):
    help: str
    run: Callable[[Kit, argparse.Namespace, Terminal], None]
    options: Sequence[Option]
    operands: str = ""  # what may follow the mode's name


def usual_modes(kit: Kit) -> dict[str, Mode]:
    seats = (kit.options[0].limits or (2, 100))[1]
    humans = Option("--humans", 1, "people at this keyboard; 0 to watch the computers", (0, seats))
    serving = (
        Option("--host", "127.0.0.1", "the address to listen on; 0.0.0.0 for your network"),
        Option("--port", kit.port, "the port to listen on; 0 picks a free one", (0, 65535)),
        Option("--cpus", 0, "seats of each table that computers fill", (0, seats - 1)),
        Option("--timeout", 60, "seconds to answer a question", (0.01, 86400)),
        Option("--max-clients", MAX_CLIENTS, "connections at once", (1, 1_000_000)),
        DELAY._replace(default=0),  # `connect` asks for its own pace
    )
    joining = (
        Option("--name", "Guest", "your name at the table"),
        Option("--room", "", "sit with the others who name this room"),
        Option("--rejoin", None, "take back the seat that has this code"),
    )
    local = (*kit.options, humans, NAMES, CPU, SEED, DELAY, *LOOKS)
    simulating = (*kit.options, CPU, SEED, GAMES, *LOOKS)
    return {
        "play": Mode("play at this keyboard (the default)", play_locally, local),
        "serve": Mode(
            "host tables for friends; its --delay defaults to 0",
            serve,
            (*kit.options, CPU, SEED, *serving),
        ),
        "connect": Mode("join a server", connect, (*joining, PACE, *LOOKS), "[HOST[:PORT]]"),
        "simulate": Mode("pit computer players against each other", simulate, simulating),
    }


def make_parser(kit: Kit, modes: Mapping[str, Mode]) -> argparse.ArgumentParser:
    """One parser for all modes: with subparsers, an option before the mode could be lost."""
    summary = align([(f"{name} {mode.operands}", mode.help) for name, mode in modes.items()])
    bots = [f"{name} (the default)" if name == kit.cpu else name for name in kit.bots]
    epilog = f"--cpu takes {listing([*bots, 'a Python file that defines choose(view)'])}."
    parser = argparse.ArgumentParser(
        prog=command(),
        usage="%(prog)s [mode] [options]",
        description="\n".join(
            [kit.title, *wrap(kit.intro.split("\n")[0], 79), "\nmodes:", *summary]
        ),
        epilog="\n".join(wrap(epilog, 79)),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("words", nargs="*", default=[], help=argparse.SUPPRESS)
    options: dict[str, Option] = {}
    users: dict[str, list[str]] = {}
    for name, mode in modes.items():
        for option in mode.options:
            options.setdefault(option.name, option)
            users.setdefault(option.name, []).append(name)
    groups = {}
    for name, option in options.items():
        title = f"for {listing(users[name], 'and')}"
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        notes = (
            ["{:g} to {:,}".format(*option.limits)] if option.limits and option is not SEED else []
        )
        notes += [f"default {option.default}"] if option.default else []
        text = f"{option.help} ({', '.join(notes)})" if notes else option.help
        kind: dict[str, Any] = {"metavar": "N"} if option.limits else {}
        if option.default is False:
            kind = {"action": "store_true"}
        groups[title].add_argument(*option.flags.split(), help=text.replace("%", "%%"), **kind)
    return parser


def read_arguments(typed: dict[str, Any], modes: Mapping[str, Mode]) -> tuple[Mode, Any]:
    """Check what the parser found against the chosen mode, and fill in the defaults."""
    name, *operands = typed.pop("words") or ["play"]
    if name not in modes:
        raise BadUsage(f"{quote(name)} is not a mode: choose {listing(modes)}")
    mode = modes[name]
    if operands and not mode.operands:
        raise BadUsage(f"{name} takes only options, not {quote(operands[0])}")
    args = argparse.Namespace(operands=operands, given=set(typed))
    for option in mode.options:
        value = typed.pop(option.name, option.default)
        with from_command_line(f"{option.flag}: "):
            is_number = option.limits and option.name in args.given
            setattr(args, option.name, option.read(value) if is_number else value)
    if typed:
        takes = f", which takes {mode.operands}" if mode.operands else ""
        raise BadUsage(f"--{min(typed).replace('_', '-')} does nothing in {name} mode{takes}")
    return mode, args


def run(kit: Kit, modes: Mapping[str, Mode]) -> None:
    parser = make_parser(kit, modes)
    try:
        mode, args = read_arguments(vars(parser.parse_intermixed_args()), modes)
        mode.run(kit, args, Terminal("ascii" in args.given, "plain" in args.given))
    except BadUsage as error:
        parser.error(printable(str(error)))
    except BotError as error:
        sys.exit(str(error))
    except Quit:
        pass
    finally:
        sys.stdout.flush()


def main(kit: Kit, modes: Mapping[str, Mode] | None = None) -> None:
    """Run a game's command line. However that ends, a player sees no traceback."""
    # A stream that was closed before the start is None.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    for text_stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if hasattr(text_stream, "reconfigure"):
            text_stream.reconfigure(errors=errors)
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):  # unwind, so that the terminal is restored
        if signal.getsignal(getattr(signal, name, signal.SIGTERM)) != signal.SIG_IGN:  # nohup
            handle_signal(name, lambda number, _: sys.exit(128 + number))
    try:
        run(kit, modes or usual_modes(kit))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        # Or else Python would complain once more, as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0 if isinstance(error, BrokenPipeError) else f"Can't go on: {error}")
