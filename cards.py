"""The table that every game is played at. It knows no game.

A game is its rules (a `Game`) and one small bundle (a `Kit`). `main(kit)` does the rest.
Each section below has one job and uses only those above it; a game's author needs the first three.
Only the names in `__all__` are promised to stay.
"""

import argparse
import atexit
import contextlib
import errno
import faulthandler
import gc
import importlib.machinery
import importlib.util
import io
import itertools
import math
import os
import random
import re
import select
import signal
import sys
import time
import unicodedata  # not lazy: results are shown even after a bot has used up the open files
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from functools import cache, cached_property, partial
from types import BuiltinFunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn, Protocol, TextIO

# Each of these is loaded at its first use, so that a game starts quickly.
lazy import ast  # These games need Python 3.15 or later.
lazy import asyncio
lazy import csv
lazy import getpass
lazy import glob
lazy import json
lazy import mmap
lazy import queue
lazy import shlex
lazy import shutil
lazy import socket
lazy import string
lazy import struct
lazy import subprocess
lazy import tempfile
lazy import threading
lazy import traceback
lazy import weakref

if sys.platform == "win32":
    import ctypes
    import msvcrt
else:
    import fcntl
    import resource
    import termios
    import tty

__all__ = [
    "YOU", "align", "bar", "counted", "listing", "quote", "tidy",  # text
    "DECK", "RANK_WORDS", "Card", "parse_hand",  # cards
    "IllegalMove", "Kit", "Names", "Option", "Question", "choose_word", "make_bots", "play",
    "require", "show_winners",  # games
    "Match", "Terminal",  # a screen of a game's own
    "BadUsage", "Mode", "Settings", "main", "usual_modes",  # the command line
]  # fmt: skip

# ---- Text: what people type, names and columns ---------------------------------------------------

MAX_LINE = 1024
MAX_LENGTH = {"name": 24, "room": 40}
TOO_LONG = f"That line is too long: the limit is {MAX_LINE} bytes."
QUIT_WORDS = ("quit", "exit")
YOU = "You"
"""The name of a lone person at the keyboard. Compare with it to get a verb right."""
JOINERS = "\u200c\u200d"  # invisible, but Persian and Indic spelling needs them
INVISIBLE = "[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]"  # marks that come along with pasted text
FULL_WIDTH = "[！-～]"  # ASCII as a Chinese keyboard types it
SAFE_IN_A_NAME = str.maketrans("♠♥♦♣:：\u3164|", "♤♡♢♧   /")


class Retry(ValueError):
    """What was typed won't do. A question is then asked again; a flag is a usage error."""


def printable(text: str) -> str:
    """Drop control characters, which could take over a terminal."""
    return "".join(char for char in text if char.isprintable() or char in JOINERS)


def escaped(text: str) -> str:
    """Spell each character that is not ASCII by its number."""
    return text.encode("ascii", "backslashreplace").decode()


def squeeze(text: str) -> str:
    """Leave one space between words, and none around them."""
    return " ".join(text.split())


def tidy(text: str) -> str:
    """Undo letter case, stray spaces, invisible marks and a Chinese keyboard's full widths.

    A `Question` gets its lines tidied, so tidy any name or word that you compare them with.
    """
    if not text.isascii():
        # Normalising all of it would also turn the typo "²" into a move.
        text = re.sub(FULL_WIDTH, lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = re.sub(INVISIBLE, "", text)
        text = text.replace("、", ",")
    return squeeze(text.casefold())


def brief(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def quote(text: str) -> str:
    """Show what was typed inside a message: in quotes, and cut short if it is long."""
    return repr(brief(text, 30))


def clean_name(text: str, kind: str = "name") -> str:
    """Keep a name in any script, less whatever could pass for a card, a question or a column."""
    name = printable(squeeze(text)).translate(SAFE_IN_A_NAME)
    while name and (name[0] in "?？= " or width(name[0]) == 0):
        name = name[1:]
    name = squeeze(name)
    if len(name) > MAX_LENGTH[kind]:
        raise Retry(f"A {kind} can have at most {MAX_LENGTH[kind]} characters.")
    if "@" in name:
        raise Retry(f"A {kind} can't hold an @.")
    return name


def unique_name(name: str, taken: Iterable[str]) -> str:
    """Return the name, or else the first of "Ann #2", "Ann #3" and so on that is not taken."""
    used = set(map(tidy, taken))
    attempt = name
    count = 1
    while tidy(attempt) in used:
        count += 1
        attempt = f"{name} #{count}"
    return attempt


def listing(items: Iterable[str], word: str = "or") -> str:
    """Join one or more items as in "a, b or c", or with another last `word`."""
    *others, last = items
    if not others:
        return last
    return f"{', '.join(others)} {word} {last}"


def counted(count: int, noun: str) -> str:
    """Give "1 chip" or "2 chips" for `counted(count, "chip")`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def width(text: str) -> int:
    """Count terminal columns: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf")]
    wide = [char for char in spacing if unicodedata.east_asian_width(char) in ("W", "F")]
    return len(spacing) + len(wide)


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Set rows of cells in straight, indented columns, and return a line for each row."""
    widths = [max(map(width, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(pad, row, widths)).rstrip() for row in rows]


def bar(share: float, length: int = 20) -> str:
    """Draw a share from 0 to 1 as a bar, which a screen reader is spared."""
    filled = int(min(share, 1) * length)
    return ("█" * filled).ljust(length, "░")


def shell_words(*words: object) -> str:
    """Write words so that they can be pasted into a shell."""
    texts = map(str, words)
    if os.name != "nt":
        return shlex.join(texts)
    special = r"[\s&|<>^()]"  # to cmd, which knows only double quotes
    return " ".join(f'"{text}"' if re.search(special, text) else text for text in texts)


def is_hosted() -> bool:
    """Whether Python was started for something else, such as an editor, which runs this game."""
    files = [step.filename for step in traceback.extract_stack()]
    first = next(file for file in files if "runpy" not in os.path.basename(file))  # as for -m
    started = first.removesuffix(r".exe\__main__.py")  # as for a command installed on Windows
    return os.path.abspath(started) != os.path.abspath(sys.argv[0])


def command() -> str:
    """Return the command that started this program, as its user typed it."""
    script = os.environ.get("CARDS_COMMAND") or sys.argv[0]  # memory.sh passes on its own name
    if script.endswith(".py"):
        python = os.path.basename(sys.executable)
        module = getattr(sys.modules["__main__"], "__spec__", None)
        if module and not is_hosted():
            return shell_words(python, "-m", module.name)
        return shell_words(python, script)
    folder, name = os.path.split(script)
    return shell_words(name if folder in os.get_exec_path() else script)


# ---- Cards: the deck, and reading a card ---------------------------------------------------------

RANK_WORDS = {
    "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven", "8": "eight",
    "9": "nine", "10": "ten", "J": "jack", "Q": "queen", "K": "king", "A": "ace",
}  # fmt: skip
"""Each rank and its word, from the lowest to the highest."""
SUITS = {"♠": "spades", "♥": "hearts", "♦": "diamonds", "♣": "clubs"}
SUIT_LETTERS = str.maketrans("♠♥♦♣", "SHDC")
CARD = "(10|[2-9JQKA])([♠♥♦♣])"  # such as 10♥: its rank, and its suit


class Card(NamedTuple):
    """`Card("Q", "♠")`. Its `str` is `Q♠`, which is how a game's text should show it."""

    rank: str
    suit: str

    def __str__(self) -> str:
        return self.rank + self.suit

    def in_words(self) -> str:
        return f"{RANK_WORDS[self.rank]} of {SUITS[self.suit]}"


DECK = tuple(Card(rank, suit) for rank in RANK_WORDS for suit in SUITS)
"""The 52 cards, from the twos to the aces: `key=DECK.index` sorts a hand."""


def cards_in_words(text: str) -> str:
    """Turn "play Q♠" into "play queen of spades"."""
    return re.sub(CARD, lambda found: Card(*found.groups()).in_words(), text)


@cache
def rank_spellings() -> dict[str, str]:
    """Give each rank by all the ways to type it."""
    ranks = {word: rank for rank, word in RANK_WORDS.items()}
    for rank in RANK_WORDS:
        ranks[rank.lower()] = rank
    ranks["t"] = "10"
    return ranks


@cache
def suit_spellings() -> dict[str, str]:
    """Give each suit by all the ways to type it. The longest come first, to be tried first."""
    suits = dict(zip("♤♡♢♧", SUITS))
    for symbol, word in SUITS.items():
        for spelling in (word, word.removesuffix("s"), word[0], symbol):
            suits[spelling] = symbol
    return suits


def parse_hand(text: str) -> tuple[Card, ...]:
    """Read cards such as `Q♠`, `♠Q`, `qs` or `queen of spades`; raise ValueError for others."""
    ranks = rank_spellings()
    suits = suit_spellings()
    rank = "|".join(ranks)
    suit = "|".join(suits)
    rank_first = re.compile(f"(?P<rank>{rank})(?: of | ?)(?P<suit>{suit}) ?")
    suit_first = re.compile(f"(?P<suit>{suit}) ?(?P<rank>{rank}) ?")
    text = squeeze(tidy(text).replace(",", " "))
    hand: list[Card] = []
    start = 0
    while start < len(text):
        found = rank_first.match(text, start) or suit_first.match(text, start)
        if not found:
            word_start = text.rfind(" ", 0, start) + 1
            word = text[word_start:].split()[0]
            raise Retry(f"Unknown card {quote(word)}: give a rank and a suit, such as AS or 10H.")
        hand.append(Card(ranks[found["rank"]], suits[found["suit"]]))
        start = found.end()
    return tuple(hand)


# ---- Games: what a game is, and what it hands over -----------------------------------------------


class IllegalMove(Retry):
    """Raise it from `apply` or `Question.read`, before changing anything, and say why."""


class Quit(Exception):
    """A person typed `quit`, or their input ended."""


class BadUsage(Exception):
    """Raise it from a `Mode` when the command line asks for something impossible."""


class Fault(Exception):
    """A bot or a game's own code went wrong, and play can't go on."""


class RefusedMove(Fault):
    """The game has refused a computer's move."""


class Game(Protocol):
    """The rules. They do no I/O. Beside `view` and `apply`, a game has these:

    turn     The seat to move, or None when the game is over.
    winners  The winning seats: none until the end, and several if they share the win.
    """

    turn: int | None
    winners: tuple[int, ...]

    def view(self, seat: int) -> Any:
        """All that this seat may know, with its `seat` and its `moves` (empty off turn).

        It must be a copy. If it shared a list with the game, a bot could change the game.
        """

    def apply(self, move: str) -> Any:
        """Make a move and return what everyone may learn, or raise IllegalMove."""


Player = Callable[[Any], str]  # from a view to a move
Bot = Callable[[random.Random], Player]  # makes a player for one game
Strategy = Callable[[random.Random, Any], str]  # from random numbers and a view to a move
Watcher = Callable[[Any], None]
Names = Sequence[str]
"""The players' names, by seat, as a `Kit`'s functions get them."""


def ignore(*_: object, **__: object) -> None:
    pass


def play(game: Game, players: Sequence[Player], watch: Watcher | None = None) -> None:
    """Play to the end, with a player for each seat. `watch` gets the outcome of each move."""
    while (seat := game.turn) is not None:
        move = players[seat](game.view(seat))
        event = game.apply(move)
        if watch:
            watch(event)


def make_bots(**strategies: Strategy) -> dict[str, Bot]:
    """Turn functions of (rng, view) into a `Kit`'s bots: `make_bots(expert=choose_well)`."""

    def bot_for(strategy: Strategy) -> Bot:
        def new_player(rng: random.Random) -> Player:
            return partial(strategy, rng)

        return new_player

    return {name: bot_for(strategy) for name, strategy in strategies.items()}


def require(name: str, value: int, low: int, high: int | None = None) -> None:
    """Raise ValueError unless an argument is in its range: `require("players", players, 2, 6)`."""
    if high is None and value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    if high is not None and not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")


class Option(NamedTuple):
    """A flag of the command line: `Option("-n --players", 2, "seats", (2, 6))`.

    A default of False makes a switch. `limits` are a number's lowest and highest value; if they
    are whole numbers, the number must be whole too.
    """

    flags: str
    default: Any
    help: str
    limits: tuple[float, float] | None = None

    @property
    def flag(self) -> str:
        """The long spelling, if there is one: "--players" for "-n --players"."""
        spellings = self.flags.split()
        long_ones = [flag for flag in spellings if flag.startswith("--")]
        return (long_ones or spellings)[-1]

    @property
    def name(self) -> str:
        """The name that a game gets it by: "hand_size" for "--hand-size"."""
        return self.flag.lstrip("-").replace("-", "_")

    def read(self, text: str, label: str = "") -> Any:
        """Read what was typed: a number within its limits, or one like its default, or a text."""
        if self.limits:
            return read_number(text, *self.limits, label)
        kind = type(self.default)
        try:
            return kind(text) if kind in (int, float) else text
        except ValueError:
            raise Retry(f"{label}{quote(text)} is not a number such as {self.default}.") from None


def read_number(text: str, low: float, high: float, label: str = "") -> Any:
    """Return a number from low to high, which is whole if `low` is; or raise Retry."""
    whole = isinstance(low, int)
    convert = int if whole else float
    with contextlib.suppress(ValueError):
        number = convert(tidy(text))
        if low <= number <= high:
            return number
    kind = "a whole number" if whole else "a number"
    raise Retry(f"{label}{quote(text)} is not {kind} from {low:g} to {high}.")


class Question(NamedTuple):
    """`read` turns a tidied line into an answer or a further question, or raises IllegalMove.

    A `kind` of "confirm" checks on a rash move, and piped input answers it "yes" unasked.
    One of "pause" is not shown until no key is held down.
    Any of its `words` goes to `read` even if a command, such as `status`, is spelt the same.
    A line that is only the start of both is refused as unclear.
    """

    text: str
    read: Callable[[str], str | Question]
    kind: str = "move"
    words: Sequence[str] = ()


def names_same_cards(text: str, word: str) -> bool:
    """Whether a tidied text is this word, with the cards in it written in some other way."""
    if text in (tidy(word.translate(SUIT_LETTERS)), tidy(cards_in_words(word))):
        return True
    try:
        return bool(text) and parse_hand(text) == parse_hand(word)
    except ValueError:
        return False


def starting_with(text: str, words: Iterable[str]) -> list[str]:
    return [word for word in words if tidy(word).startswith(text)]


def could_mean(text: str, words: Iterable[str]) -> str:
    return f"{quote(text)} could mean {listing(words)}. Type a little more."


def choose_word(text: str, words: Sequence[str]) -> str:
    """Return the word that a tidied text is, or is the start of; or else raise IllegalMove.

    A word such as `2♦` can also be typed as `2d`, or in any other way that `parse_hand` reads.
    """
    fits = [word for word in words if tidy(word) == text]
    if not fits:
        fits = [word for word in words if names_same_cards(text, word)]
    if not fits and text:
        fits = starting_with(text, words)
    if len(set(fits)) == 1:
        return fits[0]
    if fits:
        raise IllegalMove(could_mean(text, fits))
    typed = f"{quote(text)} is not a choice here." if text else "You typed nothing."
    raise IllegalMove(f"{typed} Type {listing(words)}.")


def ask_choice(view: Any, names: Names) -> Question:
    """Offer the view's moves. This is a `Kit`'s `ask`, unless it has one of its own."""
    return Question(listing(view.moves), partial(choose_word, words=view.moves))


class Kit(NamedTuple):
    """All that a game hands to `main`. The first seven fields are needed; the rest may be left out.

    title       The game's name.
    rules       The text that the command `rules` shows.
    game        Deals a game, given a `random.Random` and each option by name. All of the game's
                chance must come from that rng. It may refuse the options with a ValueError.
                `pydoc cards.Game` says what a game must have.
    options     The game's `Option`s. One must be --players. One that is named like a flag of ours
                takes the place of that flag.
    bots        The computer players, by name. Each takes an rng and returns a player, which is a
                function from a view to a move. One named "expert" gives the hints.
    show_view   `show_view(view, names)` returns the text that a player sees on their turn.
    show_event  `show_event(event, names)` returns the text for what `apply` returned. At a shared
                keyboard, a text of several lines stays on screen until the next hand-over.
    ask         `ask(view, names)` returns the `Question` for a turn. Its answer must be a move as
                the game spells it. The default offers `view.moves`.
    intro       The game in a few lines, shown at the start and by `help`.
    cpu         The name of the default bot. Without it, the first bot is the default.
    show_deal   `show_deal(view)` returns a text for one seat alone, or "" for none. It is asked
                after every move, so that a player can see new cards before their turn.
    is_out      `is_out(view)` says that a seat has no more turns to come. Once that holds for
                all the people, the computers hurry.
    gain        A further column for `simulate`: its label, and a function from the last view to
                (amount, rounds). The column shows the amount for each round.
    max_moves   A simulated game that takes this many moves has stalled, and is stopped.
    port        The port that `serve` and `connect` use by default.
    alarm       A regular expression for a word to paint red.
    spoken      `spoken(line)` puts the game's own signs into words, for --plain.
    screen      `screen(match, terminal)` plays a local match in the game's own way, as Memory
                does. `pydoc cards.Match` and `pydoc cards.Terminal` say what it may use.
    hint        `hint(rng, view, names)` returns the expert's move and why: "swap. It is low."
    stronger    By the name of a bot, the flag to suggest to whoever beats that bot.

    A game's text is plain Unicode, but a terminal draws three kinds of line:

        == A heading ==
        cells | that wrap | in columns
        Your hand: 7♥ (a note) Q♠

    A line of the form `NAME says: TEXT` is talk, and is always left as it is.
    """

    title: str
    rules: str
    game: Callable[..., Game]
    options: Sequence[Option]
    bots: Mapping[str, Bot]
    show_view: Callable[[Any, Names], str]
    show_event: Callable[[Any, Names], str]
    ask: Callable[[Any, Names], Question] = ask_choice
    intro: str = ""
    cpu: str = ""
    show_deal: Callable[[Any], str] = lambda view: ""
    is_out: Callable[[Any], bool] = lambda view: False
    gain: tuple[str, Callable[[Any], tuple[float, int]]] | None = None
    max_moves: int = 1_000_000
    port: int = 8000
    alarm: str = ""
    spoken: Callable[[str], str] = str
    screen: Callable[[Match, Terminal], None] | None = None
    hint: Callable[[random.Random, Any, Names], str] | None = None
    stronger: Mapping[str, str] = frozendict()


def players_option(kit: Kit) -> Option:
    return {option.name: option for option in kit.options}["players"]


def show_winners(winners: Sequence[int], names: Names) -> str:
    """Say who won, given their seats."""
    who = listing([names[seat] for seat in winners] or ["Nobody"], "and")
    if len(winners) > 1:
        return f"\n{who} share the win!"
    if who == YOU:
        return "\nYou win!"
    return f"\n{who} wins!"


# ---- Typed lines: a command, or an answer --------------------------------------------------------

Commands = Mapping[str, Callable[[], object]]  # by its word, a function that returns the reply
AGAIN = Question("Play again? (yes or no)", partial(choose_word, words=("yes", "no")), "again")
TOO_SOON = "That line came before the question, so it was ignored."


def show_help(kit: Kit, commands: Iterable[str]) -> str:
    words = ", ".join(["help", *commands, "quit"])
    return f"{kit.intro}\nYou can also type: {words}.".lstrip()


def is_own_word(line: str, words: Iterable[str]) -> bool:
    """Whether a line is one of a question's words, which no command may take from it."""
    return tidy(line) in map(tidy, words)


def run_command(line: str, commands: Commands, help_text: str, words: Sequence[str]) -> str | None:
    """Return the reply to a command such as `help`, or None if the line is for the question."""
    text = tidy(line)
    if not text or is_own_word(line, words):
        return None
    if text in QUIT_WORDS:
        raise Quit
    if text in ("help", "?"):
        return help_text
    if text in commands:
        return str(commands[text]())
    if text == "hint":
        return "There is no hint for this question."
    moves = starting_with(text, words)
    others = starting_with(text, ["help", *commands, *QUIT_WORDS])
    if moves and others:  # or an `s` that was meant as `status` could surrender
        return could_mean(text, moves + others)
    return None


def read_answer(question: Question, line: str) -> str | Question:
    """Return the answer or a further question, or raise Retry and say what is wrong."""
    if len(line) > MAX_LINE:
        raise Retry(TOO_LONG)
    if "\ufffd" in line or "\0" in line:  # what is left of the bytes of another encoding
        raise Retry("That line is not UTF-8 text.")
    return question.read(tidy(line))


def is_bare_enter(question: Question, line: str) -> bool:
    """Whether this is Enter alone at a move. If that is no answer, it shows the position."""
    return question.kind == "move" and not tidy(line)


# ---- Signals: ending tidily ----------------------------------------------------------------------

ENDINGS = ("SIGTERM", "SIGHUP", "SIGQUIT")  # beside Ctrl-C's SIGINT


class Stopped(SystemExit):
    """A signal has asked the program to end."""


def stop(signal_number: int, _: object) -> None:
    raise Stopped(128 + signal_number)


def handle_signal(name: str, handler: Any) -> Any:
    """Set a handler and return the old one, if this system has the signal and heeds it."""
    if not is_heeded(name):
        return None
    return signal.signal(getattr(signal, name), handler)


def is_heeded(name: str) -> bool:
    """Whether this system has the signal, and we were not told to ignore it, as by `nohup`."""
    return hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN


# ---- Drawing: wrapping, cards, colour and plain words --------------------------------------------

HAND = "Your hand: "
SAYS = " says: "
TO_ASCII = SUIT_LETTERS | str.maketrans("┌┐└┘─│█░►·→", "++++-|#.>.=")
ART = "".join(map(chr, TO_ASCII))
CARD_WIDTH = 7

CLEAR_SCREEN = "\033[H\033[2J"
CLEAR_ROW = "\r\033[K"
RED = "\033[31m{}\033[39m"
BOLD = "\033[1m{}\033[0m"
OBEY_ESCAPES = 4  # Windows' ENABLE_VIRTUAL_TERMINAL_PROCESSING

SMALL_NUMBER = r" \(?\d{1,3}\)?[,.]?(?![^ ])"  # as in "CPU 12" or "call (4),"
WORD = f" *[^ ]+(?:{SMALL_NUMBER})?"  # with the spaces before it, and any small number after it
NOTED_CARD = CARD + r"(?: \(([^()]*)\))?"  # "7♥" or "7♥ (BUST)": its rank, suit and note
GAP_BETWEEN_CARDS = f"(?<=[♠♥♦♣)]) +(?={CARD})"
RED_CARD = "(10|[2-9JQKA])[♥♦]"
HEADING = "^== (.*) ==$"
TALK = f"[^:]*{SAYS}"  # the start of "Ann says: hello"


def wrap(line: str, columns: int) -> list[str]:
    """Break a line between words. Unlike textwrap, this counts wide characters as two."""
    indent = "    " if line.startswith("  ") else "  "
    pieces = []
    for word in re.findall(WORD, line):
        if width(indent + word.lstrip()) <= columns:
            pieces.append(word)
        else:  # it fits on no row, so it may break after any letter
            pieces.extend(word)
    rows = [""]
    for piece in pieces:
        if rows[-1] and width(rows[-1] + piece) > columns:
            rows.append(indent + piece.lstrip())
        else:
            rows[-1] += piece
    return rows


def grid(cells: Sequence[str], columns: int) -> list[str]:
    """Set cells in one row if they fit, and otherwise in equal columns."""
    one_row = "   ".join(cells)
    if width(one_row) <= columns:
        return [one_row]
    step = max(map(width, cells)) + 2
    across = max((columns + 2) // step, 1)
    rows = []
    for row in itertools.batched(cells, across):
        padded = [pad(cell, step) for cell in row]
        rows.append("".join(padded).rstrip())
    return rows


def draw_card(rank: str, suit: str, note: str) -> list[str]:
    face = rank + suit
    return ["┌─────┐", f"│{face:<5}│", "│     │", f"│{face:>5}│", "└─────┘", note]


def draw_hand(line: str, columns: int) -> list[str]:
    """Draw the cards of a hand side by side, each above its note, if there is room."""
    hand = re.findall(NOTED_CARD, line)
    too_many = len(hand) * (CARD_WIDTH + 1) > columns
    if too_many or any(len(note) > CARD_WIDTH for _, _, note in hand):
        return list_hand(line, columns)
    rows = [re.sub(NOTED_CARD, r"\1\2", line)]  # the line itself, less the notes
    for parts in zip(*(draw_card(*card) for card in hand)):
        row = " ".join(part.center(CARD_WIDTH) for part in parts)
        if row.strip():
            rows.append(row.rstrip())
    return rows


def list_hand(line: str, columns: int) -> list[str]:
    """Set the cards of a hand in columns, if they are too many for a row."""
    if width(line) <= columns or not re.search(CARD, line):
        return [line]
    before, *between, after = re.sub(NOTED_CARD, "\n", line).split("\n")
    if "".join(between).strip(", "):  # columns would lose the words between the cards
        return [line]
    hand = [card[0] for card in re.finditer(NOTED_CARD, line)]
    rows = [before, *grid(hand, columns), after.strip(", ")]
    return [row for row in rows if row]


def in_words(line: str) -> str:
    """Rewrite a line for a screen reader."""
    line = re.sub(GAP_BETWEEN_CARDS, ", ", line)
    line = cards_in_words(line)
    line = re.sub(HEADING, r"\1.", line)
    line = line.replace(" | ", "; ")
    line = re.sub("[█░►]", "", line).strip()
    return re.sub("  +", ", ", line)  # the gaps between columns


def join_sentences(lines: Iterable[str], longest: int) -> list[str]:
    """Drop blank lines, and join sentences into lines of up to this width, to save rows."""
    joined: list[str] = []
    for line in filter(None, lines):
        if joined and joined[-1].endswith(".") and line.endswith("."):
            both = f"{joined[-1]}  {line}"
            if width(both) <= longest and SAYS not in both:
                joined[-1] = both
                continue
        joined.append(line)
    return joined


def has_descriptor(stream: TextIO) -> bool:
    """Whether a stream is a real file. An editor's is not, even if it lends the editor's own."""
    with contextlib.suppress(OSError):
        return isinstance(stream, io.TextIOWrapper) and stream.fileno() >= 0
    return False


def is_terminal(stream: TextIO, console_mode: int = 0) -> bool:
    """Whether a stream is a terminal, and on Windows one that accepts this mode."""
    if sys.platform == "win32" and stream.isatty() and has_descriptor(stream):  # NUL says so too
        kernel = ctypes.windll.kernel32
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        mode = ctypes.c_ulong()
        if not kernel.GetConsoleMode(handle, ctypes.byref(mode)):
            return False
        return bool(kernel.SetConsoleMode(handle, mode.value | console_mode))
    return stream.isatty()


class Screen:
    """What this player's screen can show, and how a line of a game's text looks on it."""

    def __init__(self, kit: Kit, ascii_only: bool = False, plain: bool = False) -> None:
        self.kit = kit
        self.encoding = "ascii" if ascii_only else sys.stdout.encoding or "utf-8"
        self.ascii = not all(map(self.can_show, ART))
        self.plain = plain
        self.visible = is_terminal(sys.stdout)
        capable = has_descriptor(sys.stdout) and os.environ.get("TERM") != "dumb"
        self.redraws = capable and not plain and is_terminal(sys.stdout, OBEY_ESCAPES)
        self.colour = self.redraws and not os.environ.get("NO_COLOR")
        self.progress_shown = time.monotonic()

    @staticmethod
    def size() -> tuple[int, int]:
        """Return the columns and the rows."""
        return shutil.get_terminal_size()

    def render(self, line: str, art: bool = False) -> list[str]:
        """Turn one line into the rows that this screen can show. `art` draws a hand's cards."""
        columns, _ = self.size()
        if not line.isascii():
            line = "".join(map(self.spell, line))
        is_talk = re.match(TALK, line)
        rows = [line] if is_talk else self.lay_out(line, columns, art)
        if self.visible or not line.startswith("? "):  # a script wants its question in one line
            rows = [*wrap(row, columns) for row in rows]
        if self.colour and not is_talk:
            rows = [self.paint(row, line) for row in rows]
        if self.ascii:
            rows = [row.translate(TO_ASCII) for row in rows]
        return rows

    def lay_out(self, line: str, columns: int, art: bool) -> list[str]:
        if self.plain:
            return [in_words(self.kit.spoken(line))]
        if heading := re.match(HEADING, line):
            start = f"── {heading[1]} "
            return [start + "─" * (min(columns, 80) - width(start))]
        if line.startswith(HAND) and art and self.visible:
            return draw_hand(line, columns)
        if line.startswith(HAND):
            return list_hand(line, columns)
        return grid(line.split(" | "), columns)

    def can_show(self, char: str) -> bool:
        return bool(char.encode(self.encoding, "ignore"))

    def spell(self, char: str) -> str:
        """Keep a character if it can be shown, or else give its escape."""
        if char in ART or self.can_show(char):
            return char
        return escaped(char)

    def paint(self, row: str, line: str) -> str:
        """Colour one row of this line."""
        red = RED_CARD
        if self.kit.alarm and (alarm := re.search(self.kit.alarm, line)):
            red += "|" + re.escape(alarm[0])
        row = re.sub(red, lambda found: RED.format(found[0]), row)
        if line.startswith(("? ", "== ")):
            return BOLD.format(row)
        return row

    def write(self, text: str) -> None:
        print(text, end="", flush=True)

    def show_progress(self, done: float, total: int, note: str = "") -> None:
        """Redraw one row. Its bar shrinks to make room for the note."""
        if self.redraws and time.monotonic() > self.progress_shown + 0.2:
            self.progress_shown = time.monotonic()
            columns, _ = self.size()
            text = f" {done:,.0f} of {total:,}{note}"
            bar_length = min(columns - width(text + "^C"), 20)  # Ctrl-C is echoed in this row
            rows = self.render(bar(done / total, bar_length) + text)
            self.write(CLEAR_ROW + rows[0])

    def clear_row(self) -> None:
        if self.redraws:
            self.write(CLEAR_ROW)


# ---- Terminal: the keyboard, and the input loop --------------------------------------------------

KEY_REPEAT = 0.7  # seconds, at most, before a held key comes again
PROMPT = "> "
MAX_UNREAD = 200  # lines
ENTER_FULL_SCREEN = "\033[?1049h" + CLEAR_SCREEN
LEAVE_FULL_SCREEN = "\033[?1049l"


def typed_lines() -> Iterator[str]:
    """Read standard input as UTF-8, line by line."""
    stdin = sys.stdin
    if has_descriptor(stdin):
        # Not sys.stdin itself: Python aborts at exit if another thread is waiting on that.
        stdin = open(stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
    while line := stdin.readline(MAX_LINE + 1):
        rest = line
        while rest and not rest.endswith("\n"):  # of a huge line, only the start is kept
            rest = stdin.readline(65536)
        yield line.removesuffix("\n")


def is_input_replaced() -> bool:
    """Whether a host has replaced `input`. A notebook's user can be asked in no other way."""
    return not isinstance(input, BuiltinFunctionType) and not is_terminal(sys.stdin)


def take_key() -> bool:
    """Discard a key that is waiting, and say whether there was one."""
    if sys.platform == "win32":
        return bool(msvcrt.kbhit() and msvcrt.getwch())
    waiting, _, _ = select.select([sys.stdin], [], [], 0)
    return bool(waiting and os.read(sys.stdin.fileno(), 4096))


def drop_keys() -> bool:
    """Discard all the keys that are waiting, and say whether there were any."""
    found = False
    while take_key():
        found = True
    return found


def no_status() -> str:
    return "No game has begun."


class Terminal(Screen):
    """A player's screen and keyboard, as a `Mode` or a `Kit.screen` is handed them.

    They may call `say`, `ask`, `introduce`, `pause`, `clear`, `full_screen`, `size` and `render`.
    They may read these, and change the last:

    interactive  A person is typing; the input is not piped.
    redraws      The screen can be cleared and drawn again.
    plain        The player has asked for words and no art, with --plain.
    commands     By word, the function that gives the reply to a command such as `rules`.
    """

    def __init__(self, kit: Kit, ascii_only: bool = False, plain: bool = False) -> None:
        super().__init__(kit, ascii_only, plain)
        self.commands = {"rules": lambda: kit.rules, "status": no_status}
        self.uses_input = is_input_replaced()
        self.interactive = self.uses_input or is_terminal(sys.stdin)
        self.has_keys = is_terminal(sys.stdin) and has_descriptor(sys.stdin)
        self.lines = typed_lines()
        self.answered = time.monotonic()  # when the last line was typed
        self.unread: deque[str] = deque(maxlen=MAX_UNREAD)  # the lines shown since then

    @cached_property
    def readline(self) -> Any:
        """The module that gives `input` line editing, or None where it can't be used."""
        if not (self.has_keys and self.visible):
            return None
        try:
            import readline
        except ImportError:
            return None
        if readline.backend == "editline":
            # Once the window has closed, libedit spins and lets no handler of ours run.
            handle_signal("SIGHUP", signal.SIG_DFL)
        return readline

    def say(self, text: str, kind: str = "") -> None:
        """Show one or more lines, or a question of this kind. A hand is drawn once a turn."""
        self.write("\n".join(self.add_unread(text)) + "\n")
        if page := self.tighter_page(kind):
            self.write(CLEAR_SCREEN + "\n".join(page) + "\n")

    def add_unread(self, text: str) -> list[str]:
        """Note that these lines are about to be shown, and return their rows."""
        rows = []
        for line in text.split("\n"):
            rows += self.render(line, art=line not in self.unread)
            self.unread.append(line)
        return rows

    def mark_read(self) -> None:
        """Note that what has been shown so far need not be kept in sight."""
        self.unread = deque(maxlen=MAX_UNREAD)  # a new one: another thread may be using the old

    def tighter_page(self, kind: str) -> list[str]:
        """Return rows that fit the screen, if news has scrolled away by this kind of question."""
        if not (kind in ("move", "confirm", "pause") and self.redraws and self.interactive):
            return []
        columns, height = self.size()
        lines = list(self.unread)
        # A hand that was shown at the deal, and again at the turn, is needed only once.
        repeated = {line for line in lines if line.startswith(HAND) and lines.count(line) > 1}
        for hand in repeated:
            lines.remove(hand)
        if len(self.render_all(lines, art=True)) + len(repeated) < height:
            return []
        layouts = (  # from the loosest: whether cards are drawn, and how long a joined line may be
            (True, 0),
            (False, 0),
            (False, columns),
            (False, columns * height),
        )
        for art, longest in layouts:
            rows = self.render_all(join_sentences(lines, longest), art)
            if len(rows) < height:
                return rows
        return []

    def render_all(self, lines: Iterable[str], art: bool) -> list[str]:
        return [*self.render(line, art) for line in lines]

    def ask(self, question: Question, tell: Watcher | None = None, **commands: Any) -> str:
        """Ask until a question has its answer, and return that. This is the input loop.

        `commands` are more commands for this question alone, such as `status=show_position`.
        `tell` shows their replies, and why a line was refused; by default that is `say`.
        """
        tell = tell or self.say
        known = self.commands | commands
        help_text = show_help(self.kit, known)
        while True:
            if question.kind == "confirm" and not self.interactive:
                line = "yes"
                question = question._replace(kind="move")  # so it is asked, if that is refused
            else:
                line = self.put(question, tell)
            if (reply := run_command(line, known, help_text, question.words)) is not None:
                tell(reply)
                continue
            try:
                answer = read_answer(question, line)
            except Retry as reason:
                status = known.get("status", no_status)
                if self.interactive and is_bare_enter(question, line) and status is not no_status:
                    tell(status())  # and no scolding
                else:
                    tell(str(reason))
                continue
            if not isinstance(answer, Question):
                return answer
            question = answer

    def put(self, question: Question, tell: Watcher) -> str:
        """Show a question, and return a line that is typed after it has appeared."""
        is_pause = question.kind == "pause" and self.interactive
        while True:
            if self.has_keys and is_pause:
                self.drop_typing()
            elif self.has_keys and drop_keys():
                tell(TOO_SOON)
            earliest = self.answered + KEY_REPEAT
            self.say(f"? {question.text}", question.kind)
            line = self.read()
            # In IDLE keys can't be dropped beforehand, so a held one is known by its haste.
            if not is_pause or self.answered >= earliest:
                return line

    def read(self, prompt: str = PROMPT) -> str:
        """Return the next line, or raise Quit."""
        try:
            if self.readline or self.uses_input:
                line = input(prompt)
            else:
                if self.interactive:
                    self.write(prompt)
                line = next(self.lines)
        # A notebook that has no input box, as when it is being exported, raises the last of these.
        except EOFError, StopIteration, OSError, NotImplementedError:
            if self.interactive:
                self.write("\n")
            raise Quit from None
        self.answered = time.monotonic()
        self.mark_read()
        return line

    def introduce(self, title: str, *commands: str) -> None:
        """Show a title, the game in a few lines, and what can be typed."""
        self.say(title)
        self.say(show_help(self.kit, [*self.commands, *commands]))
        self.mark_read()

    def pause(self, seconds: float) -> None:
        """Wait, if someone is there to watch."""
        if self.interactive and self.visible:
            time.sleep(seconds)

    def drop_typing(self) -> None:
        """Forget the keys that were pressed, and wait until none is held."""
        quiet_from = max(self.answered + KEY_REPEAT, time.monotonic() + KEY_REPEAT / 5)
        with self.keyboard_restored(echo=False):
            while time.monotonic() < quiet_from:
                time.sleep(0.005)
                if drop_keys():
                    quiet_from = time.monotonic() + KEY_REPEAT

    @contextlib.contextmanager
    def keyboard_restored(self, echo: bool = True) -> Iterator[None]:
        """Put the keyboard's settings back afterwards, whatever has changed them."""
        if sys.platform == "win32" or not self.has_keys:
            yield
            return
        settings = termios.tcgetattr(sys.stdin)
        try:
            if not echo:
                tty.setcbreak(sys.stdin, termios.TCSANOW)
            yield
        finally:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)

    @contextlib.contextmanager
    def no_history(self) -> Iterator[None]:
        """Keep what is typed meanwhile from whoever presses Up later."""
        keep_history = getattr(self.readline, "set_auto_history", ignore)  # Windows has none
        keep_history(False)
        try:
            yield
        finally:
            keep_history(True)

    def clear(self) -> None:
        """Wipe the screen or, where that can't be done, scroll it out of sight."""
        _, height = self.size()
        self.write(CLEAR_SCREEN if self.redraws else "\n" * height)
        self.mark_read()

    @contextlib.contextmanager
    def full_screen(self) -> Iterator[None]:
        """Use the second screen, which has no scrollback, and give the first back afterwards."""
        usual_handler = handle_signal("SIGTSTP", self.suspend)
        try:
            self.write(ENTER_FULL_SCREEN)
            yield
        finally:
            handle_signal("SIGTSTP", usual_handler)
            self.write(LEAVE_FULL_SCREEN)

    def suspend(self, *_: object) -> None:
        """Give the first screen back at Ctrl-Z, and draw the second again after `fg`.

        Enter can't be left to do that: at a hand-over it would show the next player's cards.
        """
        # The signal may have come in the middle of a print, so another print would fail.
        os.write(sys.stdout.fileno(), LEAVE_FULL_SCREEN.encode())
        signal.raise_signal(signal.SIGSTOP)
        page = "\n".join(self.render_all(self.unread, art=True))
        os.write(sys.stdout.fileno(), f"{ENTER_FULL_SCREEN}{page}\n{PROMPT}".encode(self.encoding))


# ---- Computers: built-in bots and bot files ------------------------------------------------------

BOT_MODULE = "__bot__"
HASH_SEED = {"PYTHONHASHSEED": "0"}  # with it, a set of strings has the same order in every run
ADDRESS = " at 0x[0-9a-fA-F]+"  # in the repr of an object; it differs from run to run
bots_streams: set[object] = set()
bots_endings = contextlib.ExitStack()  # closing it ends the bot files that were loaded in a host


def keep_streams() -> None:
    """Keep the streams that a module has set as it loaded: a dropped one closes what it wraps."""
    bots_streams.update((sys.stdin, sys.stdout, sys.stderr))


def game_script(kit: Kit) -> str:
    """Return the file that Python can run to start this game again."""
    if os.path.isfile(sys.argv[0]):
        return sys.argv[0]
    return str(sys.modules[kit.game.__module__].__file__)  # as for a command installed on Windows


def show_place(bot_path: str, steps: Iterable[tuple[str, object]]) -> str:
    """Name the last of these steps that is a bot's own: "line 3" or "in helper.py, line 7"."""
    ours = (__file__, getattr(sys.modules["__main__"], "__file__", ""))
    place = ""
    for path, line in steps:
        folder, file = os.path.split(path)
        if path == bot_path:
            place = f"line {line}"
        elif bot_path and folder == os.path.dirname(bot_path) and path not in ours:
            place = f"in {file}, line {line}"
    return place


def quote_bot(text: str, each_end: int) -> str:
    """Make a bot's own words fit to show: short, on one line, and the same in every run."""
    text = re.sub(ADDRESS, "", text)
    if len(text) > 2 * each_end:  # the end is kept too, since Python's hints come last
        text = f"{text[:each_end]}...{text[-each_end:]}"
    return printable(squeeze(text))


def prepare_for_tracebacks() -> None:
    """Format an error now. The first one loads modules, and later no file may be left for that."""
    traceback.format_exception_only(Exception())


def describe_error(error: BaseException, name: str, path: str = "") -> str:
    """Say whose exception it is, the last line of their code that it passed, and what it is."""
    report = traceback.TracebackException.from_exception(error)
    steps = [(step.filename, step.lineno) for step in report.stack]
    # Formatting the report would load a module, and the bot may have used up the open files.
    what = f"{report.exc_type_str}: {report}".removesuffix(": ")
    if isinstance(error, SyntaxError):
        steps.append((error.filename or "", error.lineno or 1))
        # Indented lines of code come before the error itself, and notes after it.
        what = next(line for line in report.format_exception_only() if not line.startswith(" "))
    if path:  # a copy of the bot, in another folder, must fail in the same words
        what = what.replace(os.path.dirname(path) + os.sep, "")
    place = show_place(path, steps)
    where = f"{name}, {place}" if place else name
    return f"{where}: {quote_bot(what, 100)}"


def copy_module(module: ModuleType) -> ModuleType:
    """Copy a module's names and its tables, so that what a bot does to them changes no rule."""
    copy = ModuleType(module.__name__)
    for name, value in vars(module).items():
        is_table = isinstance(value, (dict, list, set))
        setattr(copy, name, value.copy() if is_table else value)
    return copy


def own_random(rng: random.Random) -> ModuleType:
    """Return a copy of the module `random`, whose functions draw from this rng."""
    module = copy_module(random)
    for name in random.__all__:
        if hasattr(rng, name):
            setattr(module, name, getattr(rng, name))
    return module


class Handler(NamedTuple):
    """What `atexit.register` was given, and the name of the module that gave it."""

    function: Callable[..., object]
    arguments: Sequence[object]
    named: Mapping[str, object]
    module: str

    def run(self) -> None:
        self.function(*self.arguments, **self.named)


def flush_files() -> None:
    """Flush every open file. Python may drop what is unwritten in one that it has to collect."""
    for thing in gc.get_objects():
        if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):  # such as one that is closed
                thing.flush()


def awaited_threads() -> set[object]:
    """Return the threads that Python waits for before it runs any `atexit` handler."""
    return {thread for thread in threading.enumerate() if not thread.daemon}


def is_standard_library(folder: str) -> bool:
    """Whether this is where Python keeps its own modules, or those of them that are compiled."""
    is_compiled = os.path.basename(folder) in ("lib-dynload", "DLLs")
    return is_compiled or folder == os.path.dirname(random.__file__)


def running_game(kit: Kit) -> tuple[str, ModuleType]:
    """Return the name by which a bot imports the game, and the module that is running it."""
    module = sys.modules[kit.game.__module__]
    name, _ = os.path.splitext(os.path.basename(getattr(module, "__file__", "__main__")))
    return name, module


class BotFile:
    """One seat's own copy of a bot's file, of its helpers, of `random`, `atexit` and the game.

    It works in the folder that holds the file, wherever the command was run.
    """

    def __init__(self, kit: Kit, name: str) -> None:
        path = os.path.abspath(name)
        self.name = name  # as it was typed
        self.path = path
        self.folder = os.path.dirname(path)
        standard = filter(is_standard_library, sys.path)
        games_folder = sys.path[:1]
        installed = sys.path[1:]
        self.search = [*standard, self.folder, *installed, *games_folder]
        self.rng = random.Random(0)
        game_name, game = running_game(kit)
        self.handlers: dict[object, Handler] = {}  # by ticket, those that are yet to run
        self.originals: dict[str, ModuleType] = {"random": random, "atexit": atexit}
        self.copies = {"random": own_random(self.rng), "atexit": copy_module(atexit)}
        vars(self.copies["atexit"]).update(register=self.register, unregister=self.unregister)
        loader = importlib.machinery.SourceFileLoader(BOT_MODULE, path)
        spec = importlib.machinery.ModuleSpec(BOT_MODULE, loader, origin=path)
        spec.has_location = True  # so that it gets a __file__
        module = importlib.util.module_from_spec(spec)
        self.modules = {BOT_MODULE: module}
        if game_name in sys.modules:
            self.originals[game_name] = sys.modules[game_name]
            self.copies[game_name] = copy_module(game)
        else:  # it runs as __main__, and a notebook must not be left with it under another name
            copy = copy_module(game)
            copy.__name__ = game_name
            copy.__spec__ = importlib.machinery.ModuleSpec(game_name, None)  # `traceback` needs one
            self.modules[game_name] = copy
        self.globals = vars(module)
        self.usual_folder = os.getcwd()
        self.working_folder = self.folder
        self.changes_folder = True  # it may, while it loads
        # `is_hosted` also loads `traceback` for `describe_error`, before the files can run out.
        if is_hosted():  # then Python may not end for hours
            bots_endings.callback(self.end_in_a_host, awaited_threads())
        else:
            atexit.register(self.end)
        self.call(self.run_file, loader)
        keep_streams()
        self.changes_folder = self.working_folder != self.usual_folder
        if not callable(self.globals.get("new_player", self.globals.get("choose"))):
            raise Fault(f"{name} must define a function choose(view) or new_player(rng)")

    def run_file(self, loader: importlib.machinery.SourceFileLoader) -> None:
        # Not exec_module, which would leave a __pycache__ in a folder of entries.
        code = loader.source_to_code(loader.get_data(self.path), self.path)
        exec(code, self.globals)
        for name in ("choose", "new_player"):
            if name in self.globals:
                getattr(self.modules[BOT_MODULE], name)  # which finishes a lazy import of it

    def call(self, function: Callable[[Any], Any], argument: object) -> Any:
        """Run the bot's code. Only meanwhile does Python know its modules and its folder."""
        usual_search = sys.path
        shared = len(sys.modules)
        sys.path = self.search
        sys.modules.update(self.copies)
        sys.modules.update(self.modules)
        try:
            if self.changes_folder:  # a bot in the usual folder is spared the system calls
                self.enter_folder()
            return function(argument)
        except Stopped:
            raise
        except KeyboardInterrupt as error:
            raise KeyboardInterrupt(describe_error(error, self.name, self.path)) from error
        except BaseException as error:
            raise Fault(describe_error(error, self.name, self.path)) from error
        finally:
            self.search = sys.path
            sys.path = usual_search
            sys.modules.update(self.originals)
            for name in self.modules:
                sys.modules.pop(name, None)
            if len(sys.modules) > shared:
                self.keep_own_modules(list(sys.modules)[shared:])
                keep_streams()
            if self.changes_folder:
                self.leave_folder()

    def enter_folder(self) -> None:
        try:
            os.chdir(self.working_folder)
        except FileNotFoundError:  # it was working in a temporary folder, which has been removed
            os.chdir(self.folder)

    def leave_folder(self) -> None:
        try:
            self.working_folder = os.getcwd()
        except FileNotFoundError:
            self.working_folder = self.folder
        os.chdir(self.usual_folder)

    def keep_own_modules(self, imported: Iterable[str]) -> None:
        """Take out of Python's sight those of these modules that came from the bot's folders."""
        added = [folder for folder in self.search if folder not in sys.path]
        for name in imported:
            package, _, _ = name.partition(".")
            homes = [os.path.join(folder, package) for folder in (self.folder, *added)]
            if any(os.path.isfile(f"{home}.py") or os.path.isdir(home) for home in homes):
                self.modules[name] = sys.modules.pop(name)
        for folder in added:  # a rival's "lib" may be another folder than this bot's "lib"
            sys.path_importer_cache.pop(folder, None)

    def new_player(self, rng: random.Random) -> Player:
        self.rng.seed(rng.random())  # so that --seed repeats a bot that uses the random module
        choose = self.globals.get("choose")
        if "new_player" in self.globals:
            returned = self.call(self.globals["new_player"], rng)
            choose = returned or choose  # it may only reset the notes of the file's own `choose`
        if not callable(choose):
            raise Fault(f"{self.name}: new_player(rng) must return a function choose(view)")
        return partial(self.move, choose)

    def move(self, choose: Player, view: Any) -> str:
        move = self.call(choose, view)
        if isinstance(move, str):
            offers: Sequence[str] = view.moves
            for offered in offers:
                if offered == move:
                    return offered  # and not the bot's object, which a rival would get to see
        chosen = quote_bot(self.call(repr, move), 40)
        moves = brief(", ".join(map(repr, view.moves)), 60)
        raise Fault(f"{self.name} chose {chosen}, but the moves were the strings {moves}")

    def register(self, function: Any, /, *arguments: object, **named: object) -> Any:
        """This is its `atexit.register`. A library that it is the first to import gets it too."""
        caller = sys._getframe(1).f_globals.get("__name__", "")
        ticket = object()
        self.handlers[ticket] = Handler(function, arguments, named, caller)
        atexit.register(self.run_handler, ticket)
        return function

    def unregister(self, function: object) -> None:
        for ticket, handler in list(self.handlers.items()):
            if handler.function == function:
                del self.handlers[ticket]

    def run_handler(self, ticket: object) -> None:
        handler = self.handlers.pop(ticket, None)
        if handler is None:  # it has run already, or was unregistered
            return
        if handler.module not in self.modules:  # a library may work for a rival too
            handler.run()
            return
        try:
            self.call(Handler.run, handler)
        except Fault as error:
            print(error, file=sys.stderr)

    def end_in_a_host(self, hosts_threads: set[object]) -> None:
        if awaited_threads() <= hosts_threads:
            self.end()
        else:  # its threads may still be saving
            flush_files()
            atexit.register(self.end)

    def end(self) -> None:
        """Run its own handlers, flush the files, and drop all else.

        A library's handlers wait for Python's own end, since a host may use that library again.
        """
        own = [ticket for ticket, each in self.handlers.items() if each.module in self.modules]
        for ticket in reversed(own):
            self.run_handler(ticket)
        flush_files()
        self.enter_folder()  # a shelf, for one, saves as it is dropped
        gc.collect()  # as Python does; it puts each owner ahead of what it owns, to be closed first
        self.modules = {}
        self.globals = {}
        gc.collect()
        os.chdir(self.usual_folder)


def built_in_bot(kit: Kit, name: str) -> Bot | None:
    for known, bot in kit.bots.items():
        if tidy(known) == tidy(name):
            return bot
    return None


def require_bot(kit: Kit, name: str) -> None:
    if not built_in_bot(kit, name) and not os.path.isfile(name):
        raise BadUsage(f"there is no bot file {name}; the built-in bots are {', '.join(kit.bots)}")


def load_bot(kit: Kit, name: str) -> Bot:
    if bot := built_in_bot(kit, name):
        return bot
    require_bot(kit, name)
    return BotFile(kit, name).new_player


def split_bots(text: str) -> tuple[str, ...]:
    """Split the text of --cpu at its commas, except for those in the name of a file."""
    parts = text.split(",")
    names = []
    while parts:
        name = parts[0].strip()
        used = 1
        for count in range(1, len(parts) + 1):
            longer = ",".join(parts[:count])
            if os.path.isfile(longer):
                name = longer
                used = count
        names.append(name)
        del parts[:used]
    return tuple(names)


# ---- Matches: the settings, and one game with its players ----------------------------------------

HURRY = 0.7  # once all the people are out, each pause is this share of the last
SEEDS = 1_000_000_000  # of those that we choose
SYSTEM_RANDOM = random.SystemRandom()


class Settings(NamedTuple):
    """The command line, worked out once. A `Mode` is handed it, and can't change it.

    kit        The game's `Kit`.
    options    The values of the game's options, by name.
    flags      The values of the mode's other options, by name. "cpu" is a tuple of bots' names.
    operands   The words that followed the mode's name.
    names      The players' names, by seat. The people come first, and `people` counts them.
    computers  A bot for each seat after the people's.

    The last two are empty in a mode that does not take --cpu.
    """

    kit: Kit
    options: Mapping[str, Any]
    flags: Mapping[str, Any]
    operands: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    computers: tuple[Bot, ...] = ()

    @property
    def people(self) -> int:
        return len(self.names) - len(self.computers)


def with_players(settings: Settings, players: int) -> Settings:
    """Return the settings for so many players, or raise BadUsage if the game refuses them."""
    options = frozendict(settings.options, players=players)
    try:
        settings.kit.game(random.Random(0), **options)
    except ValueError as error:
        raise BadUsage(error) from None
    return settings._replace(options=options)


def stream(seed: object, purpose: object) -> random.Random:
    """Give each purpose its own random numbers, so that one bot's choices never change a deal."""
    if seed is None:
        return SYSTEM_RANDOM
    return random.Random(f"{seed}/{purpose}")


def cpu_name(seat: int) -> str:
    return f"CPU {seat}"


def table_delay(delay: float, players: int) -> float:
    """Shorten a delay so that a round of a big table takes no longer than one of six."""
    return delay * min(6 / players, 1)


class Match:
    """One game and who plays it, at a keyboard, on a server or in a simulation.

    A `Kit.screen` is handed one. It calls `play`, with `computer_move` for the computers, and it
    may read these:

    game      The game, freshly dealt.
    names     The players' names, by seat.
    people    How many of the first seats are people's.
    settings  The command line, as `Settings`.
    """

    def __init__(self, settings: Settings, seed: object) -> None:
        self.settings = settings
        self.kit = settings.kit
        self.seed = seed
        self.names = list(settings.names)
        self.people = settings.people
        self.game = self.kit.game(stream(seed, "deal"), **settings.options)
        self.computers: dict[int, Player] = {}  # by seat
        for seat, bot in enumerate(settings.computers, self.people):
            self.computers[seat] = bot(stream(seed, seat))
        self.delay = 0.0  # before the latest computer move

    def play(self, person: Player, computer: Player, watch: Watcher, tell: Watcher) -> None:
        """Play to the end.

        `person(view)` gets a move from a person, and `computer(view)` from a computer.
        `watch(event)` shows what came of a move. `tell(text)` shows a person why the game refused
        their move, and they are then asked again.
        """
        while (seat := self.game.turn) is not None:
            player = computer if seat in self.computers else person
            try:
                move = player(self.game.view(seat))
                event = self.game.apply(move)
                watch(event)
            except IllegalMove as refusal:
                if seat in self.computers:
                    advice = f"{self.names[seat]} must choose one of view.moves"
                    raise RefusedMove(f"{advice}: {refusal}") from None
                tell(str(refusal))

    def computer_move(self, view: Any) -> str:
        """Return the move of the computer whose turn it is."""
        seat = self.game.turn
        assert seat is not None
        return self.computers[seat](view)

    def pace(self, delay: float, people: Sequence[int]) -> float:
        """Return the pause before a computer moves: this delay, unless all these seats are out."""
        if people and all(self.kit.is_out(self.game.view(seat)) for seat in people):
            self.delay *= HURRY
        else:
            self.delay = delay
        return self.delay

    def question(self, view: Any) -> Question:
        """Return the game's question. Its moves are answers even if they are spelt as commands."""
        question = self.kit.ask(view, self.names)
        return question._replace(words=[*question.words, *view.moves])

    def show_event(self, event: Any) -> str:
        return self.kit.show_event(event, self.names)

    def show_view(self, seat: int, heading: str = "Where things stand") -> str:
        return f"\n== {heading} ==\n" + self.kit.show_view(self.game.view(seat), self.names)

    def show_winners(self) -> str:
        return show_winners(self.game.winners, self.names)

    def show_hint(self, view: Any) -> str:
        rng = stream(self.seed, repr(view))  # so asking changes nothing, and gives the same again
        if self.kit.hint:
            advice = self.kit.hint(rng, view, self.names)
        else:
            expert = self.kit.bots["expert"](rng)
            advice = expert(view)
        return f"The expert's move: {advice}"

    def add_win(self, wins: Counter[str]) -> None:
        wins.update(self.names[seat] for seat in self.game.winners)

    def show_tally(self, wins: Counter[str]) -> str:
        scores = [f"{name} ({count})" for name, count in wins.most_common() if name in self.names]
        return f"Wins so far: {', '.join(scores) or 'none'}"


# ---- Local play: people and computers at one keyboard --------------------------------------------


class Story:
    """Plays a match as text that scrolls, and passes the keyboard if there are several people."""

    def __init__(self, match: Match, terminal: Terminal) -> None:
        self.match = match
        self.terminal = terminal
        can_hide_hands = terminal.interactive and not terminal.uses_input
        self.shares_keyboard = match.people > 1 and can_hide_hands
        self.has_hints = bool(match.kit.hint) or "expert" in match.kit.bots
        self.told: list[str] = []  # a text for each move
        self.seen: dict[int, int] = {}  # by seat, how many came before that person's latest move

    def play(self, is_first: bool) -> None:
        if not self.shares_keyboard:
            self.tell(is_first)
            return
        with self.terminal.no_history():  # a typed line can name a card that is still held
            if self.terminal.redraws:
                self.tell_on_second_screen(is_first)
            else:
                self.tell(is_first)

    def tell_on_second_screen(self, is_first: bool) -> None:
        with self.terminal.full_screen():  # so that no hand is left in the scrollback
            self.tell(is_first)
        last_move = max(self.seen.values(), default=0)
        self.terminal.say("\n".join(self.told[last_move:]))

    def tell(self, is_first: bool) -> None:
        if is_first:
            commands = ["hint"] if self.has_hints else []
            self.terminal.introduce(f"== {self.match.kit.title} ==", *commands)
            if self.match.people > 1 and not self.shares_keyboard:
                self.terminal.say("This is not a real terminal, so no hand can be hidden.")
        self.show_deal()
        self.match.play(
            person=self.ask_person,
            computer=self.ask_computer,
            watch=self.show_event,
            tell=self.terminal.say,
        )

    def ask_person(self, view: Any) -> str:
        match = self.match
        seat = match.game.turn
        assert seat is not None
        if self.shares_keyboard and not self.keeps_keyboard(seat):
            self.hand_over(seat)
        name = match.names[seat]
        heading = "Your turn" if name == YOU else f"Your turn, {name}"
        self.terminal.say(match.show_view(seat, heading))
        commands = {"status": partial(match.show_view, seat)}
        if self.has_hints:
            commands["hint"] = partial(match.show_hint, view)
        move = self.terminal.ask(match.question(view), None, **commands)
        if self.shares_keyboard:
            self.terminal.clear()
        self.seen[seat] = len(self.told)
        return move

    def keeps_keyboard(self, seat: int) -> bool:
        """Whether this person needs no hand-over, since they were the last person to move.

        While a friend is still in, a new deal or news for everyone calls for one all the same.
        """
        if seat not in self.seen or self.seen[seat] < max(self.seen.values()):
            return False
        views = [self.match.game.view(person) for person in range(self.match.people)]
        others = views[:seat] + views[seat + 1 :]
        if all(map(self.match.kit.is_out, others)):
            return True
        news = "\n".join(self.told[self.seen[seat] :])
        is_new_deal = any(map(self.match.kit.show_deal, views))
        return "\n" not in news and not is_new_deal

    def hand_over(self, seat: int) -> None:
        """Wait until this person has the keyboard, and tell them what they have missed."""
        name = self.match.names[seat]
        question = Question(f"Pass the keyboard to {name}, then press Enter.", str, "pause")
        self.terminal.ask(question, status=lambda: f"{name} is next.")
        self.terminal.clear()
        for text in self.told[self.seen.get(seat, 0) :]:
            self.terminal.say(text)

    def ask_computer(self, view: Any) -> str:
        delay = self.match.settings.flags["delay"]
        self.terminal.pause(self.match.pace(delay, range(self.match.people)))
        return self.match.computer_move(view)

    def show_event(self, event: Any) -> None:
        text = self.match.show_event(event)
        self.told.append(text)
        self.terminal.say(text)
        self.show_deal()

    def show_deal(self) -> None:
        """Show new cards at once to someone who plays alone, as nobody else can see them."""
        if self.match.people == 1 and (text := self.match.kit.show_deal(self.match.game.view(0))):
            self.terminal.say(text)


def stronger_computer(match: Match) -> str:
    """If only people won, return the flag for a computer that is stronger than all they beat."""
    winners = match.game.winners
    if not winners or not match.computers or any(seat in match.computers for seat in winners):
        return ""
    beaten = set(map(tidy, match.settings.flags["cpu"]))
    if not beaten <= set(match.kit.stronger):
        return ""
    flags = [flag for name, flag in match.kit.stronger.items() if name in beaten]
    return flags[-1]


def wants_another(match: Match, terminal: Terminal, wins: Counter[str]) -> bool:
    """Add a finished match to the wins, and ask whether to play again."""
    if not terminal.interactive:
        return False
    if flag := stronger_computer(match):
        terminal.say(f"For a stronger computer, try {flag}")
    match.add_win(wins)
    tally = match.show_tally(wins)
    terminal.say(tally)
    return terminal.ask(AGAIN, status=lambda: tally) == "yes"


def play_locally(settings: Settings, terminal: Terminal) -> None:
    """Play for as long as the people like, and give the flags that replay the last match."""
    wins: Counter[str] = Counter()
    seed = settings.flags["seed"]
    people = deque(settings.names[: settings.people])
    computers = settings.names[settings.people :]
    try:
        for number in itertools.count():
            names = (*people, *computers)
            replay = f"--seed {seed}"
            if names != settings.names:
                replay += " --names " + shell_words(",".join(people))
            match = Match(settings._replace(names=names), seed)
            if settings.kit.screen:
                settings.kit.screen(match, terminal)
            else:
                Story(match, terminal).play(is_first=number == 0)
            terminal.say(match.show_winners())
            if not wants_another(match, terminal, wins):
                return
            seed = stream(seed, "next").randrange(SEEDS)
            people.rotate(-1)  # so that each opens in turn
    except KeyboardInterrupt:
        terminal.write("\n")
        raise
    finally:
        terminal.write(f"Replay this game with {replay}\n")


# ---- Simulation: computers against each other ----------------------------------------------------

FEW_PLAYERS = 4  # up to this many, a short series has time for every order round the table


def interval(wins: float, games: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a share of wins. It stays honest near 0% and 100%."""
    z = 1.96
    losses = max(games - wins, 0)
    centre = wins + z * z / 2
    spread = z * math.sqrt(wins * losses / games + z * z / 4)
    scale = games + z * z
    return max(centre - spread, 0) / scale, (centre + spread) / scale


SHARE_HEADINGS = ("  wins", "95% interval", "")
MAX_LABEL = 26  # columns, for a name that shares its row


def show_share(wins: float, games: int, bar_length: int = 20) -> list[str]:
    """Give a share of wins, its interval and its bar."""
    low, high = interval(wins, games)
    return [f"{wins / games:6.1%}", f"{low:.1%} to {high:.1%}", bar(wins / games, bar_length)]


def count_shared_folders(paths: Iterable[Sequence[str]]) -> int:
    """Count the folders that all these paths start with. A path is its folders, and then a file."""
    folders = [[os.path.normcase(folder) for folder in path[:-1]] for path in paths]
    count = 0
    for at_one_depth in zip(*folders):
        if len(set(at_one_depth)) > 1:
            break
        count += 1
    return count


def short_names(kit: Kit, names: Iterable[str]) -> dict[str, str]:
    """Give each bot a name of its own: for a file, its path less the folders that all share."""
    paths = {}
    for name in names:
        paths[name] = [name] if built_in_bot(kit, name) else os.path.abspath(name).split(os.sep)
    files = [path for name, path in paths.items() if not built_in_bot(kit, name)]
    shared = count_shared_folders(files)
    short: dict[str, str] = {}
    for name, (*parents, last) in paths.items():
        text = "/".join([*parents[shared:], last])
        text = text.encode(errors="backslashreplace").decode()  # spells bytes that are not UTF-8
        short[name] = unique_name(printable(text), short.values())
    return short


def show_table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows that start with a name. One that is too wide goes above its figures."""
    narrow = [[name if width(name) <= MAX_LABEL else "", *figures] for name, *figures in rows]
    lines = []
    for (name, *_), line in zip(rows, align(narrow)):
        if width(name) > MAX_LABEL:
            lines.append(f"  {name}")
        lines.append(line)
    return "\n".join(lines)


def replay_command(settings: Settings, bots: Sequence[str], seed: int, number: int) -> str:
    """Return the command that shows one game of these bots."""
    cpu = ",".join(bots)
    words: list[object] = [f"--cpu={cpu}"] if cpu.startswith("-") else ["--cpu", cpu]
    for option in settings.kit.options:
        value = settings.options[option.name]
        implied = option.default
        if option.name == "players" and len(bots) > 1:
            implied = len(bots)
        if value != implied:
            words.append(option.flag)
            if value is not True:
                words.append(value)
    words += ["--seed", seed, "--show", number]
    return f"{command()} simulate {shell_words(*words)}"


def seating(players: int, seed: object, number: int) -> Sequence[int]:
    """Return which bot has each seat in this game of a series.

    The bots keep one order until each has opened. Then they take another, since it can matter
    whom one follows.
    """
    lap, shift = divmod(number, players)
    others = range(1, players)
    if players <= FEW_PLAYERS:
        orders = list(itertools.permutations(others))
        order = deque([0, *orders[lap % len(orders)]])
    else:
        order = deque([0, *stream(seed, f"order {lap}").sample(others, len(others))])
    order.rotate(shift)
    return order


class Series:
    """Deals one game after another, and keeps what the bots have won, each by its name."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.games = 0  # that are over
        self.moves = 0
        self.wins: dict[str, float] = defaultdict(float)  # a shared win is split
        self.gains: dict[str, float] = defaultdict(float)
        self.rounds: dict[str, int] = defaultdict(int)

    def deal(self) -> Match:
        settings = self.settings
        seed = settings.flags["seed"]
        order = seating(len(settings.names), seed, self.games)
        names = tuple(settings.names[bot] for bot in order)
        computers = tuple(settings.computers[bot] for bot in order)
        return Match(settings._replace(names=names, computers=computers), f"{seed}/{self.games}")

    def play(self, match: Match, watch: Watcher = ignore) -> None:
        """Play the game that has just been dealt, and add it to the totals."""
        moves = 0

        def count(event: object) -> None:
            nonlocal moves
            moves += 1
            watch(event)
            if moves >= match.kit.max_moves and match.game.turn is not None:
                raise Fault(f"The game stalled: it was stopped, unfinished, after {moves:,} moves")

        match.play(match.computer_move, match.computer_move, watch=count, tell=ignore)
        for seat in match.game.winners:
            self.wins[match.names[seat]] += 1 / len(match.game.winners)
        if match.kit.gain:
            _, measure = match.kit.gain
            for seat, name in enumerate(match.names):
                gain, rounds = measure(match.game.view(seat))
                self.gains[name] += gain
                self.rounds[name] += rounds
        self.moves += moves
        self.games += 1

    def show_totals(self) -> str:
        settings = self.settings
        gain_label = settings.kit.gain[0] if settings.kit.gain else ""
        rows = [["bot", *SHARE_HEADINGS, gain_label]]
        bar_length = 8 if gain_label else 20  # so that a row fits in 80 columns
        labels = short_names(settings.kit, settings.flags["cpu"])
        for name, bot in zip(settings.names, itertools.cycle(settings.flags["cpu"])):
            gain = ""
            if self.rounds[name]:
                gain = f"{self.gains[name] / self.rounds[name]:+.3f}"
            rows.append([labels[bot], *show_share(self.wins[name], self.games, bar_length), gain])
        return show_table(rows)


def show_traceback(error: BaseException) -> str:
    """Give the last steps that led to an error, less those in this file."""
    steps = traceback.extract_tb(error.__traceback__, limit=-20)
    theirs = [step for step in steps if step.filename != __file__]
    if not theirs:
        return ""
    return "Traceback:\n" + "".join(traceback.format_list(theirs))


@contextlib.contextmanager
def hushed() -> Iterator[None]:
    """Have `print` and `breakpoint` do nothing meanwhile."""
    usual_hook = sys.breakpointhook
    sys.breakpointhook = ignore
    try:
        with open(os.devnull, "w", errors="ignore") as nowhere, contextlib.redirect_stdout(nowhere):
            yield
    finally:
        sys.breakpointhook = usual_hook


def show_game(settings: Settings, terminal: Terminal, number: int) -> None:
    """Tell one game of a simulation. Those before it are played too, as a bot may remember them."""
    prepare_for_tracebacks()
    series = Series(settings)
    match = None
    try:
        with hushed():
            while series.games < number - 1:
                series.play(series.deal())
        match = series.deal()
        terminal.say(f"== Game {number} ==\n{' | '.join(match.names)}")
        series.play(match, lambda event: terminal.say(match.show_event(event)))
        terminal.say(match.show_winners())
    except (Fault, KeyboardInterrupt) as error:  # Ctrl-C shows where a bot is stuck
        if match and (seat := match.game.turn) is not None:
            terminal.write(f"\n{match.names[seat]} was given {match.game.view(seat)!r}\n")
        terminal.write(show_traceback(error.__cause__ or error))
        raise


def simulate(settings: Settings, terminal: Terminal) -> None:
    flags = settings.flags
    if flags["show"]:
        show_game(settings, terminal, flags["show"])
        return
    series = Series(settings)
    started = time.perf_counter()
    try:
        while series.games < flags["games"]:
            series.play(series.deal())
            terminal.show_progress(series.games, flags["games"])
    except Fault as error:
        failed = series.games + 1
        where = f"This happens in game {failed} of --seed {flags['seed']}. To see it:"
        way = replay_command(settings, flags["cpu"], flags["seed"], failed)
        raise Fault(f"{error}\n{where}\n{way}") from None
    finally:  # Ctrl-C too: what was played so far is worth seeing
        seconds = time.perf_counter() - started
        terminal.clear_row()
        played = counted(series.games, "game")
        terminal.say(f"{settings.kit.title}: {played} with --seed {flags['seed']}")
        if series.games:
            terminal.say(series.show_totals())
            speed = f"{series.games / seconds:,.0f} games and {series.moves / seconds:,.0f} moves"
            terminal.say(f"{speed} a second")


# ---- Referee: the game's script, run again for one side of a pair --------------------------------
#
# Each bot has a process of its own, so nothing that it does to Python can harm its rival. The first
# side's referee starts the second's. Both deal the same games, and they pass only the moves.
#
# Their standard error is their report: a file that starts with a score for each, and goes on with
# lines of text. A score is mapped into memory, so it outlasts a bot that ends the process. The
# tournament maps it too, to ask for a stop. A stop cuts no bot's save, and begins none.

JOB = "CARDS_REFEREE_JOB"  # the environment variable that says what to play
FIRST, SECOND, NEITHER = 0, 1, -1  # the sides
# The places in a score. SIDE says whose bot is running. BLAME says whose fault it is if the games
# go no further. WINS holds the first side's wins, and the place after it holds the second's.
SIDE, BLAME, IS_LOADED, IS_ENDING, MUST_STOP, GAMES, WINS = range(7)
NEW_SCORE = array("d", [NEITHER, FIRST, False, False, False, 0, 0, 0])
NEW_SCORES = bytes(NEW_SCORE * 2)
ONE_LINE = "unicode_escape"  # an encoding that puts any move on one line
READY = b"The referee is ready.\n"
FAILED = b"The referee has failed.\n"
GAME_FAILED = "the game itself failed"
GAMES_DIFFER = f"{GAME_FAILED}: all of its chance must come from its rng, and a view must be a copy"
LOAD_SECONDS = 5  # the least time that a bot gets to load
REAL_TIME = 5  # times its limit, which a bot may take by the clock on the wall
ALARM_SECONDS = 1  # between settings of the alarm, since setting it is slow


class Job(NamedTuple):
    """What a referee is to play."""

    options: dict[str, Any]  # those that differ from their defaults
    bots: Sequence[str]  # their names; a bot's place here is its side
    seed: int
    games: int
    timeout: float
    side: int = FIRST  # whose bot it runs

    def time_limit(self, is_loaded: float) -> float:
        return self.timeout if is_loaded else max(self.timeout, LOAD_SECONDS)


def score_of(side: int, scores: Any) -> Any:
    """Return the numbers that this side's referee keeps, from the bytes that start a report."""
    start = side * len(NEW_SCORE)
    return memoryview(scores).cast("d")[start : start + len(NEW_SCORE)]


def too_slow(limit: float) -> str:
    return f"it took over {limit:g} s of processor time, or {REAL_TIME * limit:g} s in all"


def start_referee(kit: Kit, job: Job, **how: Any) -> subprocess.Popen[bytes]:
    script = [sys.executable, game_script(kit)]
    environment = os.environ | HASH_SEED | {JOB: json.dumps(job)}
    return subprocess.Popen(script, env=environment, stdin=subprocess.PIPE, **how)


def end_group(leader: int) -> None:
    """On POSIX, end both referees of a pair at once, and whatever their bots have started."""
    with contextlib.suppress(OSError):  # all have gone
        if sys.platform != "win32":
            os.killpg(leader, signal.SIGKILL)


def end_with_tournament(pipe: int) -> None:
    """Have this process and all that it starts end when the tournament's end of a pipe closes."""

    def wait_and_end() -> None:
        os.read(pipe, 1)
        end_group(os.getpid())
        os._exit(0)

    threading.Thread(target=wait_and_end, daemon=True).start()
    if sys.platform == "linux":  # a bot that is stuck in C code can block a thread, but not SIGKILL
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
    if sys.platform == "win32":  # it can't end a group, but it ends a "job object" with its owner
        kernel = ctypes.windll.kernel32
        group = kernel.CreateJobObjectW(None, None)
        extended_limits = 9
        kill_on_close = 0x2000
        layout = "2qI2NIN2I6Q4N"  # of Windows' JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits = struct.pack(layout, 0, 0, kill_on_close, *[0] * 16)  # only LimitFlags is set
        kernel.SetInformationJobObject(group, extended_limits, limits, len(limits))
        kernel.AssignProcessToJobObject(group, ctypes.c_void_p(kernel.GetCurrentProcess()))


def silence_streams() -> None:
    """Let a bot print anything, to nobody, and give it nothing to read and no debugger."""
    sys.breakpointhook = ignore
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def checked_move(player: Player, view: Any) -> str:
    """Return a move that is on offer, so that the game is to blame for any trouble with it."""
    move = player(view)
    if move not in view.moves:
        raise Fault(f"it chose {quote_bot(repr(move), 40)}, which is not one of view.moves")
    return move


class RivalEnded(Exception):
    """The other side's referee can't go on."""


class Referee:
    """Plays a job in silence. It runs and times one bot, and is told the moves of the other."""

    def __init__(self, kit: Kit, job: Job) -> None:
        self.kit = kit
        self.job = job
        self.pid = os.getpid()
        self.rival = SECOND if job.side == FIRST else FIRST
        self.limit = job.time_limit(is_loaded=False)
        self.alarm_due = 0.0  # to be set again
        self.score = score_of(job.side, mmap.mmap(2, len(NEW_SCORES)))  # 2 is standard error
        # Windows rewinds a file to map it, so the text is appended, or it would spoil the score.
        self.report = open(os.dup(2), "a", buffering=1, encoding="utf-8")  # noqa: SIM115
        print("it ended its process", file=self.report)  # unless a later line gives a cause
        if job.side == FIRST:
            self.start_second()
        else:
            self.join_first()
        silence_streams()

    def start_second(self) -> None:
        end_with_tournament(os.dup(0))
        job = self.job._replace(side=SECOND)
        self.second = start_referee(self.kit, job, stdout=subprocess.PIPE, stderr=self.report)
        assert self.second.stdin and self.second.stdout
        self.to_rival = self.second.stdin
        self.from_rival = self.second.stdout
        for line in self.from_rival:
            if line.endswith(READY):  # the game's script may have printed something first
                break

    def join_first(self) -> None:
        self.from_rival = open(os.dup(0), "rb")  # noqa: SIM115
        self.to_rival = open(os.dup(1), "wb")  # noqa: SIM115
        self.send(READY)

    def send(self, line: bytes) -> None:
        try:
            self.to_rival.write(line)
            self.to_rival.flush()
        except OSError:
            self.lose_rival()

    def receive(self) -> bytes:
        """Wait for the rival's next line, on its clock."""
        self.start_clock(self.rival)
        line = self.from_rival.readline()
        if not line:
            self.lose_rival()
        if line == FAILED:
            raise RivalEnded
        self.score[SIDE] = NEITHER
        return line

    def lose_rival(self) -> NoReturn:
        """Stop, since the other referee has gone without a word."""
        if self.job.side == SECOND:
            os._exit(0)  # this process is about to be killed, so its bot must not begin to save
        raise RivalEnded

    def start_clock(self, side: int) -> float:
        """Note whose bot is running, and have the alarm end this process if that bot is stuck."""
        self.score[SIDE] = side
        now = time.monotonic()
        if now > self.alarm_due:
            self.alarm_due = now + ALARM_SECONDS
            self.set_alarm(self.report)
        return now

    def set_alarm(self, report: TextIO | int) -> None:
        # The second's alarm rings sooner, so the report ends with the stuck bot's steps.
        spare = ALARM_SECONDS * (4 if self.job.side == FIRST else 2)
        faulthandler.dump_traceback_later(REAL_TIME * self.limit + spare, exit=True, file=report)

    def call(self, function: Callable[[Any], Any], argument: object) -> Any:
        """Run our bot's code, on its clock. Then send the rival the move, if there is one."""
        if self.score[MUST_STOP]:
            self.send(FAILED)  # so that the rival stops waiting for a move
            self.end()
        started = self.start_clock(self.job.side)
        thought_from = time.thread_time()
        try:
            result = function(argument)
        finally:
            if os.getpid() != self.pid:  # the bot has forked, and its child must not play on too
                os._exit(0)
        seconds = time.monotonic() - started
        if seconds > self.limit:  # or else it can't have thought for that long
            thought = time.thread_time() - thought_from
            if thought > self.limit or seconds > REAL_TIME * self.limit:
                raise Fault(too_slow(self.limit))
        self.score[SIDE] = NEITHER  # after a failure, the score still says whose code it was
        move = result if isinstance(result, str) else ""
        self.send(move.encode(ONE_LINE) + b"\n")
        return result

    def load(self, side: int) -> Bot:
        """Return this side's bot: ours on its clock, or a stand-in for the rival's."""
        if side == self.rival:
            self.receive()  # that its bot has loaded
            return self.new_stand_in
        bot = self.call(partial(load_bot, self.kit), self.job.bots[side])
        return partial(self.new_player, bot)

    def new_player(self, bot: Bot, rng: random.Random) -> Player:
        player = self.call(bot, rng)
        return partial(self.call, partial(checked_move, player))

    def new_stand_in(self, _: random.Random) -> Player:
        self.receive()  # that its bot is ready for a new game
        return self.rivals_move

    def rivals_move(self, view: Any) -> str:
        move = self.receive().removesuffix(b"\n").decode(ONE_LINE)
        if move not in view.moves:
            raise Fault(GAMES_DIFFER)
        return move

    def play(self) -> None:
        job = self.job
        computers = (self.load(FIRST), self.load(SECOND))
        self.score[IS_LOADED] = True
        self.limit = job.time_limit(is_loaded=True)
        self.alarm_due = 0.0
        options = {option.name: option.default for option in self.kit.options} | job.options
        names = tuple(job.bots)
        series = Series(Settings(self.kit, options, {"seed": job.seed}, (), names, computers))
        while series.games < job.games:
            random.seed(job.seed + series.games)  # in case the game shuffles with that module
            series.play(series.deal())
            wins = [series.wins[name] for name in names]
            result = f"{wins}\n".encode()
            self.send(result)
            if self.receive() != result:
                raise Fault(GAMES_DIFFER)
            self.score[GAMES:] = array("d", [series.games, *wins])

    def run(self) -> NoReturn:
        try:
            self.play()
        except RivalEnded:
            self.score[BLAME] = self.rival
        except RefusedMove:  # though it was on offer
            self.give_up(Fault(GAMES_DIFFER))
        except BaseException as error:
            self.give_up(error)
        finally:
            self.end()

    def end(self) -> NoReturn:
        """Give our bot its usual time to end. Nothing that it does now goes into the report."""
        self.score[IS_ENDING] = True
        nowhere = 2  # standard error, which has been silenced
        self.set_alarm(nowhere)
        with contextlib.suppress(OSError):
            self.to_rival.close()
        if self.job.side == FIRST:
            self.second.wait()  # before our bot can end this process, and so cut its rival short
            self.set_alarm(nowhere)
        flush_files()  # now, since Python first waits for threads, and one may never end
        if self.score[MUST_STOP]:
            os._exit(0)  # which runs no handler
        sys.exit(0)

    def give_up(self, error: BaseException) -> None:
        """Leave the cause as the report's last line. If both sides fail, the game is to blame."""
        is_between_calls = self.score[SIDE] == NEITHER
        name = "" if is_between_calls else self.job.bots[self.job.side]
        cause = str(error)
        if not isinstance(error, (Fault, BadUsage, KeyboardInterrupt)):
            cause = describe_error(error, name or GAME_FAILED)
        cause = cause.removeprefix(name).lstrip(",: ")  # the tournament names the entry itself
        print(printable(cause), file=self.report)
        self.send(FAILED)
        if is_between_calls and self.from_rival.readline() == FAILED:
            self.score[BLAME] = NEITHER


# ---- Tournament: every pair of bots plays, and the results are ranked ----------------------------

TICK = 0.005  # seconds between looks at the referees
STOP_SECONDS = 2  # for a move that is under way at a stop, since its bot may be writing a file
# What faulthandler writes: a heading, and then each thread's steps, the last first.
ALARM = "\nTimeout ("
STEP = r'File "(.*)", line (\d+)'


class Entry(NamedTuple):
    """A bot in a tournament."""

    name: str  # as it was typed
    label: str  # in the results


class Failure(NamedTuple):
    entries: tuple[Entry, ...]  # the one to blame, or both if the game stalled or failed
    cause: str
    notes: Sequence[str] = ()  # for the screen alone, since they can differ from run to run


def stopped_at(entry: Entry, report: str) -> str:
    """Name the place in an entry's code at which faulthandler ended a referee."""
    path = os.path.abspath(entry.name)
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*.py"))
    files = {escaped(file): file for file in (path, *beside)}  # as the report spells them
    _, _, last_steps = report.rpartition("most recent call first")  # those of its main thread
    found = re.findall(STEP, last_steps)
    steps = [(files[file], line) for file, line in found if file in files]
    return show_place(path, reversed(steps))


class Pair:
    """Two entries, and the first of the two referees that play their games."""

    def __init__(self, settings: Settings, entries: Sequence[Entry]) -> None:
        """Give the pair deals that depend on no third entry, and on no folder that both share."""
        flags = settings.flags
        short = short_names(settings.kit, [entry.name for entry in entries])
        entries = sorted(entries, key=lambda entry: short[entry.name])
        rng = stream(flags["seed"], ascii(sorted(short.values())))
        seed = rng.randrange(SEEDS)
        # They go by side. Of an odd number of games, the first opens one more.
        self.entries = tuple(rng.sample(entries, 2))
        self.settings = settings
        options = {}
        for option in settings.kit.options:
            if settings.options[option.name] != option.default:
                options[option.name] = settings.options[option.name]
        bots = [entry.name for entry in self.entries]
        self.job = Job(options, bots, seed, flags["games"], flags["timeout"])
        self.files = {name for name in bots if not built_in_bot(settings.kit, name)}
        self.is_over = False
        self.is_replay = False
        self.failure: Failure | None = None

    def start(self) -> None:
        self.report = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.report.write(NEW_SCORES)
        scores = mmap.mmap(self.report.fileno(), len(NEW_SCORES))
        self.report.seek(0, os.SEEK_END)  # Windows has rewound it
        self.score = score_of(FIRST, scores)
        self.other_score = score_of(SECOND, scores)
        self.referee = start_referee(
            self.settings.kit,
            self.job,
            stdout=subprocess.DEVNULL,
            stderr=self.report,
            # Ctrl-C is for the tournament to answer. Each system heeds one of these.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.is_over = False

    def look(self) -> None:
        """Take the result, if the referee has just ended."""
        if self.is_over or self.referee.poll() is None:
            return
        self.close()
        if self.games == self.job.games:
            return
        if self.ran_out_of_time() and not self.is_replay:  # the computer may have been asleep
            self.is_replay = True
            self.start()
        else:
            self.failure = self.find_failure()

    def ask_to_stop(self) -> None:
        if not self.is_over:
            self.score[MUST_STOP] = True
            self.other_score[MUST_STOP] = True

    def wait(self, deadline: float) -> None:
        """Wait for the referees to leave. If a bot may be saving, only their alarm limits that."""
        while self.referee.poll() is None:
            may_be_saving = self.score[IS_ENDING] or self.other_score[IS_ENDING]
            if time.monotonic() > deadline and not may_be_saving:
                return
            time.sleep(TICK)

    def close(self) -> None:
        """End the referees and whatever their bots started, and read the report."""
        if self.is_over:
            return
        self.is_over = True
        end_group(self.referee.pid)
        self.referee.kill()
        self.referee.communicate()
        with self.report:
            self.report.seek(0)
            scores = self.report.read(len(NEW_SCORES))  # a copy, so that the map is freed
            self.text = self.report.read().decode(errors="replace")
        self.score = score_of(FIRST, scores)
        self.other_score = score_of(SECOND, scores)
        self.games = int(self.score[GAMES])
        self.wins = self.score[WINS:]  # by side

    def too_slow(self) -> str:
        return too_slow(self.job.time_limit(self.score[IS_LOADED]))

    def ran_out_of_time(self) -> bool:
        return ALARM in self.text or self.too_slow() in self.text

    def games_differ(self) -> bool:
        """Whether a referee has found that it plays another game, or each waited for the other."""
        each_waits = self.score[SIDE] == SECOND and self.other_score[SIDE] == FIRST
        return (each_waits and ALARM in self.text) or GAMES_DIFFER in self.text.splitlines()

    def find_failure(self) -> Failure:
        """Work out why the games were not all played."""
        is_stuck = ALARM in self.text
        side = int(self.score[SIDE if is_stuck else BLAME])
        blamed = self.entries if side == NEITHER else (self.entries[side],)
        _, _, cause = self.text.strip().rpartition("\n")
        if side != NEITHER:  # it failed in one process alone, as when a bot has used up the memory
            cause = cause.removeprefix(f"{GAME_FAILED}: ")
        notes = []
        if self.games_differ():
            blamed = self.entries
            cause = GAMES_DIFFER
        elif is_stuck:
            cause = self.too_slow()
            if side == NEITHER:
                cause = "the game itself got stuck"
            elif place := stopped_at(self.entries[side], self.text):
                notes.append(f"Where it was stopped: {place}")
        if not self.score[IS_LOADED]:
            return Failure(blamed, f"while loading, {cause}", notes)
        number = self.games + 1
        pair = " against ".join(entry.label for entry in self.entries)
        replay = replay_command(self.settings, self.job.bots, self.job.seed, number)
        notes.append(f"To see it: {replay}")
        return Failure(blamed, f"in game {number} of {pair}, {cause}", notes)


def find_entries(kit: Kit, words: Sequence[str]) -> list[Entry]:
    """Return the entries that these words name, each once, in the order of their labels."""
    names = []
    for word in words:
        found = glob.glob(word, recursive=True)  # cmd leaves a * or a ** to us
        files = list(filter(os.path.isfile, found))
        if files and not os.path.isfile(word):
            names += files
        else:
            require_bot(kit, word)
            names.append(word)
    by_bot: dict[str, str] = {}
    for name in sorted(names):
        bot = tidy(name) if built_in_bot(kit, name) else os.path.normcase(os.path.abspath(name))
        by_bot.setdefault(bot, name)
    names = list(by_bot.values())
    if len(names) < 2:
        raise BadUsage(
            "a tournament takes two or more different bots: built-in names, or .py files"
        )
    entries = [Entry(name, label) for name, label in short_names(kit, names).items()]
    return sorted(entries, key=lambda entry: entry.label)


def in_rounds(entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Return every pair, in rounds in which nobody plays twice."""
    places = list(itertools.combinations(range(len(entries)), 2))
    places.sort(key=lambda pair: sum(pair) % len(entries))
    return [(entries[first], entries[second]) for first, second in places]


def cut_middle(label: str) -> str:
    """Shorten a name for the progress row. Its two ends are the likeliest to tell whose it is."""
    while width(label) > MAX_LABEL:
        label = label[:9] + "..." + label[13:]
    return label


class Tournament:
    """Plays the pairs, and counts the games between entries that failed nowhere."""

    def __init__(self, settings: Settings, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.waiting = deque(Pair(settings, pair) for pair in in_rounds(entries))
        self.started: deque[Pair] = deque()
        self.wins: dict[tuple[Entry, Entry], float] = {}  # by entry and rival
        self.games: Counter[tuple[Entry, Entry]] = Counter()
        self.out: dict[Entry, Failure] = {}  # those who failed by themselves
        self.stalls: list[Failure] = []  # of both entries
        self.signal = 0
        self.stopped_early = False

    def note_signal(self, number: int, _: object) -> None:
        self.signal = number

    def play(self, jobs: int, terminal: Terminal) -> None:
        """Keep so many pairs going at once, until all are over or a signal comes."""
        waiting = self.waiting
        started = self.started
        total = len(waiting)
        try:
            while (waiting or started) and not self.signal:
                for pair in started:
                    pair.look()
                # They are taken in their order, so that the results don't depend on the timing.
                while started and started[0].is_over:
                    self.take(started.popleft())
                running = sum(not pair.is_over for pair in started)
                if not waiting or running >= jobs or self.must_wait(waiting[0]):
                    time.sleep(TICK)
                elif self.is_needless(waiting[0]):
                    waiting.popleft()
                else:
                    waiting[0].start()  # if this fails, it is still among the unfinished
                    started.append(waiting.popleft())
                terminal.show_progress(total - len(waiting) - running, total, self.show_slowest())
            terminal.clear_row()
            if started and terminal.visible:
                terminal.say("Stopping. A bot that is saving will finish first.")
        finally:  # even if the window has closed
            self.stopped_early = bool(waiting or started)
            self.stop_pairs()

    def stop_pairs(self) -> None:
        for pair in self.started:
            pair.ask_to_stop()
        deadline = time.monotonic() + STOP_SECONDS
        for pair in self.started:
            pair.wait(deadline)
            self.take(pair)

    def show_slowest(self) -> str:
        """Name the pair that has been playing the longest."""
        if not self.started:
            return ""
        first, second = (cut_middle(entry.label) for entry in self.started[0].entries)
        return f", slowest: {first} and {second}"

    def must_wait(self, pair: Pair) -> bool:
        """Whether one of its bot files is playing, or has a failure that is yet to be counted.

        So each has its pairs one at a time and in one order, as it must if it saves what it learns.
        """
        unsettled = [other for other in self.started if not other.is_over or other.failure]
        return any(pair.files & other.files for other in unsettled)

    def is_needless(self, pair: Pair) -> bool:
        return any(entry in self.out for entry in pair.entries)

    def take(self, pair: Pair) -> None:
        pair.close()
        if self.is_needless(pair):
            return
        for entry, rival, wins in zip(pair.entries, reversed(pair.entries), pair.wins):
            self.wins[entry, rival] = wins
            self.games[entry, rival] = pair.games
        if pair.failure and len(pair.failure.entries) == 1:
            self.out[pair.failure.entries[0]] = pair.failure
        elif pair.failure:
            self.stalls.append(pair.failure)

    @cached_property
    def failures(self) -> dict[Entry, Failure]:
        """Each failed entry's first failure. A stall is held against both, unless one is out."""
        failures = dict(self.out)
        for stall in self.stalls:
            if not any(entry in self.out for entry in stall.entries):
                for entry in stall.entries:
                    failures.setdefault(entry, stall)
        return {entry: failures[entry] for entry in self.entries if entry in failures}

    def score(self, entry: Entry, rivals: Iterable[Entry]) -> tuple[float, int]:
        """Return the wins and the games that count for an entry, against these rivals."""
        wins = 0.0
        games = 0
        for rival in rivals:
            if entry not in self.failures and rival not in self.failures:
                wins += self.wins.get((entry, rival), 0)
                games += self.games[entry, rival]
        return wins, games

    def share(self, entry: Entry) -> float:
        wins, games = self.score(entry, self.entries)
        return wins / games if games else 0

    def ranking(self) -> list[Entry]:
        sound = [entry for entry in self.entries if entry not in self.failures]
        return sorted(sound, key=self.share, reverse=True)


def show_results(results: Tournament, terminal: Terminal) -> None:
    ranking = results.ranking()
    rows = [["bot", *SHARE_HEADINGS]]
    for entry in ranking:
        wins, games = results.score(entry, ranking)
        if games:
            rows.append([entry.label, *show_share(wins, games)])
    if len(ranking) < 2:
        terminal.say("Fewer than two entries are left, so there is no ranking.")
    else:
        terminal.say(show_table(rows))
    if results.failures:
        terminal.say("\nThese entries failed, and their games count for nobody:")
    for entry, failure in results.failures.items():
        terminal.write(f"{entry.label} failed: {failure.cause}\n")  # unwrapped, as is a command
        for note in failure.notes:
            terminal.write(f"  {printable(note)}\n")


# ---- Gradebook: a tournament's results as a CSV file ---------------------------------------------


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell


def gradebook_row(results: Tournament, entry: Entry, rivals: Sequence[Entry]) -> list[object]:
    wins, games = results.score(entry, rivals)
    shares = ["", "", ""]
    if games:
        shares = [f"{share:.4f}" for share in (wins / games, *interval(wins, games))]
    cause = ""
    if entry in results.failures:
        cause = results.failures[entry].cause
    elif results.stopped_early:
        cause = "the tournament was stopped early"
    row: list[object] = [as_text(entry.label), *shares, games, as_text(cause)]
    for rival in rivals:
        wins, games = results.score(entry, [rival])
        row.append(f"{wins / games:.4f}" if games else "")
    return row


def write_gradebook(results: Tournament, path: str) -> None:
    """Write a row for each entry. Every share is a number from 0 to 1."""
    entries = [*results.ranking(), *results.failures]
    rivals = [as_text(entry.label) for entry in entries]
    with open(path, "w", encoding="utf-8-sig", newline="") as file:  # Excel needs the -sig
        writer = csv.writer(file)
        writer.writerow(["name", "share", "low", "high", "games", "failure", *rivals])
        writer.writerows(gradebook_row(results, entry, entries) for entry in entries)


def has_content(path: str) -> bool:
    return os.path.exists(path) and os.path.getsize(path) > 0


def path_beside(path: str) -> str:
    """Return the first path such as marks-partial.csv or marks-partial-2.csv that is free."""
    stem, extension = os.path.splitext(path)
    beside = f"{stem}-partial{extension}"
    count = 1
    while os.path.lexists(beside):
        count += 1
        beside = f"{stem}-partial-{count}{extension}"
    return beside


def write_beside(results: Tournament, path: str) -> str:
    """Write the gradebook to a new file that is as private as this one, and return its path."""
    beside = path_beside(path)
    try:
        open(beside, "x").close()
        with contextlib.suppress(OSError):  # some disks keep no such rights
            shutil.copystat(path, beside)
        write_gradebook(results, beside)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.remove(beside)
        trouble = f"Can't save the results: {error.strerror}. {path} is unchanged."
        raise Fault(printable(trouble)) from None
    return beside


def can_be_replaced(path: str) -> bool:
    """Whether this is in a folder that we may write in, and is no device such as /dev/stdout."""
    is_on_disk = os.path.isfile(path) or os.path.isdir(path)
    folder = os.path.dirname(os.path.abspath(path))
    return is_on_disk and os.access(folder, os.W_OK)


def save_results(results: Tournament, path: str, terminal: Terminal) -> None:
    """Write the gradebook beside its place, and copy it there unless that would lose marks."""
    place = os.path.realpath(path) if os.path.islink(path) else path
    keeps_old = results.stopped_early and has_content(path)
    if not keeps_old and not can_be_replaced(place):
        write_gradebook(results, path)
        return
    beside = write_beside(results, place)
    if keeps_old:
        terminal.say(printable(f"{path} is unchanged. The results so far are in {beside}"))
        return
    try:
        # A move would lose the file's links, owner and access list, and Windows often refuses one.
        shutil.copyfile(beside, place)
    except OSError as error:  # as when Excel has it open
        trouble = f"Can't replace {path}: {error.strerror}. The results are in {beside}"
        raise Fault(printable(trouble)) from None
    with contextlib.suppress(OSError):  # the marks are saved, whatever else has this copy open
        os.remove(beside)


def check_gradebook(path: str) -> None:
    """Refuse a path that can't be written, and leave as it is whatever the file holds."""
    if path.endswith(".py"):  # as from `--csv bots/*.py`
        raise BadUsage(f"--csv would write over {path}; give it a name such as results.csv")
    try:
        open(path, "a").close()
    except OSError as error:
        raise BadUsage(f"--csv can't write {path}: {error.strerror}") from None


# ---- Holding a tournament: its signals, and its results ------------------------------------------


def run_tournament(tournament: Tournament, settings: Settings, terminal: Terminal) -> None:
    flags = settings.flags
    try:
        tournament.play(flags["jobs"] or os.process_cpu_count() or 1, terminal)
        terminal.clear_row()  # of any further Ctrl-C
        games = counted(flags["games"], "game")
        entries = f"{len(tournament.entries):,} entries"
        title = f"{settings.kit.title}: {entries}, {games} a pair with --seed {flags['seed']}"
        terminal.say(f"{title}, stopped early" if tournament.stopped_early else title)
        show_results(tournament, terminal)
    finally:  # even if the window has closed
        if flags["csv"] is not None:
            save_results(tournament, flags["csv"], terminal)


def hold_tournament(settings: Settings, terminal: Terminal) -> None:
    kit = settings.kit
    flags = settings.flags
    fewest, most = players_option(kit).limits or (2, 2)
    if not fewest <= 2 <= most:
        raise BadUsage(f"a tournament is played in pairs, and {kit.title} is not for two")
    tournament = Tournament(with_players(settings, 2), find_entries(kit, settings.operands))
    if flags["csv"] is not None:
        check_gradebook(flags["csv"])
    usual = {name: handle_signal(name, tournament.note_signal) for name in ("SIGINT", *ENDINGS)}
    try:
        run_tournament(tournament, settings, terminal)
    finally:
        if tournament.signal and not is_hosted():
            # Python is about to end, and its own handler would show a traceback for a held Ctrl-C.
            usual = dict.fromkeys(usual, signal.SIG_DFL)
        for name, handler in usual.items():
            handle_signal(name, handler)
    if tournament.signal:
        sys.exit(128 + tournament.signal)


# ---- Wire: the lines that server and client agree on ---------------------------------------------

QUESTION = "? "
BYE = "Bye: "
SEAT_CODE = "Seat code: "
BEGINS = "The game begins: "
SURE = "Are you sure?"
WARNING = "Time is running out: "
THANKS = "Thanks for playing."  # starts the reason of every Bye that is no error
NO_SEAT = "No seat has that code. It is mistyped, or the seat was given up."
SHUTTING_DOWN = "The server is shutting down."
LINE_KINDS = {  # the first pattern that fits decides
    "confirm": re.escape(QUESTION + SURE),
    "again": re.escape(QUESTION + AGAIN.text) + "$",
    "move": re.escape(QUESTION),
    "bye": BYE,
    "code": ".*" + SEAT_CODE,
    "begins": BEGINS,
    "warning": WARNING,
}


def line_kind(line: str) -> str:
    for kind, pattern in LINE_KINDS.items():
        if re.match(pattern, line):
            return kind
    return "text"


def question_line(question: Question) -> str:
    """Write a question as one line, which `line_kind` reads as the kind that it is."""
    text = question.text.replace("\n", " ")
    if question.kind == "confirm" and not text.startswith(SURE):
        text = f"{SURE} {text}"
    if line_kind(QUESTION + text) not in (question.kind, "move"):
        text = " " + text
    return QUESTION + text


def first_word(line: str) -> tuple[str, str]:
    """Split "Say Hi there" into ("say", "Hi there")."""
    word, _, rest = squeeze(line).partition(" ")
    return tidy(word), rest


def show_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def connect_command(host: str, port: int) -> str:
    return f"{command()} connect {shell_words(printable(show_address(host, port)))}"


# ---- Sockets: lines in and out, and their limits -------------------------------------------------

MAX_CLIENTS = 20_000
MAX_QUEUED = 64 * 1024  # bytes waiting for a client that does not read
LINE_SECONDS = 0.01  # between one line from a client and its next
SPARE_FILES = 16  # descriptors kept for the server's own use
MACOS_MAX_FILES = 10_240  # it may refuse more, whatever it gives as its limit
LINGER = 1.0  # seconds for a last line to arrive; closing at once could reset it away


def explain(error: Exception) -> str:
    """Say why an address could not be used. A malformed name raises UnicodeError."""
    if isinstance(error, (socket.gaierror, UnicodeError)):
        return "that name does not resolve"
    return str(getattr(error, "strerror", None) or error).lower()


def tune(sock: socket.socket, **more: int) -> None:
    """Send short lines at once, and notice in two minutes a peer that has silently gone."""
    options = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4, **more}
    options["TCP_KEEPALIVE"] = options["TCP_KEEPIDLE"]  # as macOS calls it
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in options.items():
        if number := getattr(socket, name, None):  # no system has them all
            with contextlib.suppress(OSError):
                sock.setsockopt(socket.IPPROTO_TCP, number, value)


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        ipv4 = [each for each in found if each[0] == socket.AF_INET]
        family, _, _, _, address = (ipv4 or found)[0]
        both = host == "::" and socket.has_dualstack_ipv6()
        # This sets SO_REUSEADDR where that is safe, so a restart can take the port at once.
        listener = socket.create_server(address, family=family, backlog=4096, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        reason, _, _ = explain(error).partition(" (while")
        sys.exit(printable(f"Can't listen on {show_address(host, port)}: {reason}."))
    # Clients inherit this. Without it the system would queue megabytes for one who doesn't read.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MAX_QUEUED)
    listener.setblocking(False)
    return listener


def room_for_clients(wanted: int) -> int:
    """Ask the system for enough file descriptors, and return how many clients they allow."""
    if sys.platform == "win32":
        return wanted
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    needed = wanted + 1024  # some more, for those who are being turned away
    if hard != resource.RLIM_INFINITY:
        needed = min(needed, hard)
    for files in (needed, min(needed, MACOS_MAX_FILES)):
        if files > soft:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
                soft = files
    return max(min(wanted, soft - SPARE_FILES), 1)


class Link:
    """One client's socket, as lines. Sending never waits and never fails."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.loop = asyncio.get_running_loop()
        self.reader = reader
        self.writer = writer
        self.is_open = True
        self.is_stale = False  # the lines that are being heard came before the latest question

    async def lines(self) -> AsyncIterator[str]:
        """Give each line until the link ends. They come slowly, so a flood delays only itself."""
        rest = b""
        with contextlib.suppress(OSError):
            while self.is_open and (data := await self.reader.read(MAX_LINE)):
                self.is_stale = False
                *lines, rest = (rest + data).split(b"\n")
                if any(len(line.removesuffix(b"\r")) > MAX_LINE for line in (*lines, rest)):
                    self.bye(TOO_LONG)
                for line in lines:
                    if self.is_open:
                        yield line.removesuffix(b"\r").decode(errors="replace")
                        await asyncio.sleep(LINE_SECONDS)

    def unsent(self) -> int:
        """Count the bytes that wait for this client to read."""
        return self.writer.transport.get_write_buffer_size()

    def is_behind(self) -> bool:
        """Whether this client has so much to read that it should be spared small talk."""
        return self.unsent() > MAX_QUEUED // 8

    def send(self, text: str) -> None:
        if self.is_open and not self.writer.is_closing():
            self.writer.write(f"{text}\n".encode(errors="replace"))
            if self.unsent() > MAX_QUEUED:
                self.close()

    def tell(self, text: str) -> None:
        """Send text to show. Whatever names are in it, none of it can pass for anything else."""
        lines = text.replace(SEAT_CODE.strip(), "Seat code;").split("\n")
        safe = [" " + line if line.startswith((QUESTION, BYE)) else line for line in lines]
        self.send("\n".join(safe))

    def bye(self, reason: str) -> None:
        self.send(BYE + reason)
        self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.loop.call_later(LINGER, self.abort)
            with contextlib.suppress(OSError):
                self.writer.write_eof()

    def abort(self) -> None:
        self.writer.transport.abort()  # closing would wait for one who never reads


# ---- Server: guests, tables and rooms ------------------------------------------------------------
#
# A guest is absent while their link is lost, or while they are away. There are four rules:
#
# 1. A question waits for --timeout. Whoever has not answered is away until their next line, and a
#    computer plays for them from the move that they missed.
# 2. `pause` holds a table until someone with a seat types `start`, though "Play again?" can still
#    be answered. A match also pauses by itself when nobody is present, or when a clock runs out and
#    nobody who is still in is present. Then it goes on when one of those is back. A player who is
#    out may instead type `start`, and then the absent are away.
# 3. A break counts against nobody: when it ends, nobody is away, and absence is counted afresh. A
#    break is a pause that does not end by going on without the absent, or a wait of over two
#    minutes for the first yes to "Play again?". But someone who was excused in an earlier match,
#    and has not been heard from since, is excused again only by a typed `pause`.
# 4. A seat is kept until its owner quits, or the whole table has been absent for 30 minutes. But as
#    a match begins, someone who has been absent for five gives way to a watcher for whom there is
#    no other seat. Someone who has no seat stays through five minutes of absence.

JOIN_SECONDS = 20  # to send the first line
BREAK_SECONDS = 120  # in rule 3
SHORT_ABSENCE = 5  # minutes, in rule 4
LONG_ABSENCE = 30
MIN_DELAY = 0.002  # before a computer's move, or a table could outrun its readers
MAX_MISSED = 100  # lines of news that are told again to one who comes back
MAX_TALK = 250  # characters a line
MAX_ROOM = 200  # people; each hears of every other, so a crowd is much work
CROWD = 20  # people who named no room, after which newcomers start a fresh one
# The server does the pacing: a client that lagged behind would answer questions it hadn't shown.
PACE = Option("--delay", 0.7, "seconds before each computer move", (0.0, 3))
FULL = "The server is full. Try again later."
HOW_TO_JOIN = "To play, send: join NAME, join NAME @ROOM or rejoin CODE"
AWAY = "You are away. Press Enter to come back."
GIVES_WAY = f"If you are absent for {SHORT_ABSENCE} minutes, a watcher may get your seat."
KEPT = f"The table is kept until all its players have been absent for {LONG_ABSENCE} minutes."
NO_HINTS = {"hint": lambda: "There are no hints online."}


class Guest:
    """A person who has joined. They outlast any one link."""

    def __init__(self, room: Room, name: str, link: Link) -> None:
        self.server = room.server
        self.room = room
        self.name = name
        self.code = SYSTEM_RANDOM.randbytes(8).hex()
        self.link: Link | None = link  # None while it is lost
        self.is_away = False
        self.absent_since = 0.0
        self.excused_in: Match | None = None  # by the first break since they were last heard from
        self.table: Table | None = None  # None while they wait or watch
        self.seat = -1
        self.is_out = False  # of this match; noted, since a game's code must run inside `guard`
        self.question: Question | None = None  # that they have yet to answer
        self.plays_again = False  # they have said yes, since the last match
        self.news: list[str] = []  # the lines of news since their last move
        self.notice = ""  # what they were last told of their wait for a seat
        self.delay = 0.0  # the pace that they asked for

    @property
    def is_present(self) -> bool:
        return self.link is not None and not self.is_away

    @property
    def is_awaited(self) -> bool:
        return self.question is not None and not self.is_away

    @property
    def minutes_absent(self) -> int:
        if self.is_present:
            return 0
        return int(self.server.loop.time() - self.absent_since) // 60

    # What they are told.

    def tell(self, text: str) -> None:
        if self.link and text:
            self.link.tell(text)

    def tell_news(self, text: str) -> None:
        """Tell what has happened, and keep it in case it never reaches them."""
        if text:
            self.tell(text)
            self.news += text.split("\n")
            del self.news[:-MAX_MISSED]

    def ask(self, question: Question) -> None:
        """Give this guest a new question, which no line that has come already can answer."""
        self.question = question
        if self.link:
            self.link.is_stale = True

    def prompt(self) -> None:
        """Put this guest's question, or say what they are waiting for."""
        if self.table and self.table.is_paused:
            self.tell(self.table.show_pause(self))
        elif self.table and self.is_awaited:
            self.tell(self.table.show_time())
        elif not self.is_away:
            table = self.table or self.room.watched()
            self.tell(table.show_wait() if table else self.room.show_wait())
        if self.question and self.link and not self.is_away:
            self.link.send(question_line(self.question))

    def show_status(self) -> str:
        if self.table:
            return self.table.show_status(self.seat)
        return self.room.show_company()

    def show_name(self) -> str:
        if not self.link:
            return f"{self.name} (dropped)"
        if self.is_away:
            return f"{self.name} (away)"
        return self.name

    # Coming and going.

    def announce(self, news: str) -> None:
        """Tell the rest of the room, and the log, that this guest has come or gone."""
        self.room.announce(f"{self.name} {news}", but=[self])
        (self.table or self.server).log(self.name, news)
        if self.table:
            self.table.note_company()

    def note_absence(self) -> None:
        if self.is_present:
            self.absent_since = self.server.loop.time()

    def drop(self) -> None:
        self.note_absence()
        self.link = None
        kept = ", and keeps the seat" if self.table else ""
        self.announce(f"lost the connection{kept}.")
        self.room.see_to_queue()

    def go_away(self) -> None:
        self.note_absence()
        self.is_away = True
        self.tell(f"Your time ran out. If others play on, a computer plays for you.\n{AWAY}")
        self.announce("ran out of time, and is away.")
        self.room.see_to_queue()

    def come_back(self) -> None:
        self.is_away = False
        self.tell(f"Welcome back, {self.name}.")
        self.announce("is back.")

    def rejoin(self, link: Link) -> None:
        if self.link:
            self.link.bye("Your seat was taken over from another connection.")
        self.link = link
        self.notice = ""
        self.come_back()
        self.excused_in = None
        if self.news:
            self.tell("\n".join(["\n== What happened at the table ==", *self.news]))
        if self.table:
            with self.table.guard():
                if self.table.is_in_a_match():  # between matches, the news ends with the result
                    self.tell(self.show_status())
                self.prompt()
        self.room.see_to_queue()

    def leave(self, news: str, reason: str) -> None:
        if self.table:
            del self.table.wins[self.name]
            self.table.give_up_seat(self, news)
        else:
            self.announce(news)
        self.check_out(reason)
        self.room.see_to_queue()

    def leave_for_absence(self) -> None:
        absence = f"absent for {self.minutes_absent} minutes"
        self.leave(f"was {absence}, and has left.", f"{THANKS} You were {absence}.")

    def give_way(self) -> None:
        """Leave for a watcher. The queue is told nothing, since it is about to be seated."""
        assert self.table
        absence = f"absent for {self.minutes_absent} minutes"
        self.table.give_up_seat(self, f"was {absence}, and gives way to a watcher.")
        way_back = f"To get your wins back, join again as {self.name}."
        self.check_out(f"{THANKS} You were {absence}, so a watcher has your seat. {way_back}")

    def is_overdue(self) -> bool:
        """Whether rule 4 ends this stay, though no new match is beginning."""
        if not self.table:
            return self.minutes_absent >= SHORT_ABSENCE
        if self.minutes_absent < LONG_ABSENCE:  # as for most, whose table need not be looked at
            return False
        return all(guest.minutes_absent >= LONG_ABSENCE for guest in self.table.guests)

    def check_out(self, reason: str) -> None:
        """End this guest's stay. Their code gets nothing any more."""
        if self.link:
            self.link.bye(reason)
        self.link = None
        self.room.guests.remove(self)
        del self.server.guests[self.code]

    # What they type.

    def hear(self, line: str) -> None:
        with self.table.guard() if self.table else contextlib.nullcontext():
            why_not = self.why_no_move()
            if self.is_away:
                self.come_back()
                self.room.see_to_queue()
            try:
                self.obey(line, why_not)
            except Quit:
                self.leave("left.", THANKS)
            except Retry as reason:
                if self.question and is_bare_enter(self.question, line):
                    self.reply(self.show_status())
                else:
                    self.reply(str(reason))
        self.excused_in = None  # last, since this very line may have ended a break

    def why_no_move(self) -> str:
        """Say why the line that has just come can't be a move, or return "" if it can."""
        if not self.table:
            return "You are not playing yet, so that line was ignored. To talk, start it with say."
        if self.is_away:
            return "You were away, so that line was ignored."
        if self.table.is_paused and not self.question:
            return "Nobody can move now, so that line was ignored. To talk, start it with say."
        if not self.question:
            return "It is not your turn, so that line was ignored. To talk, start it with say."
        if self.link and self.link.is_stale:
            return TOO_SOON
        return ""

    def obey(self, line: str, why_not: str) -> None:
        word, rest = first_word(line)
        moves = self.question.words if self.question else ()
        if line == "quit":  # `connect` sends it for Ctrl-D, whatever the question
            raise Quit
        if line.startswith("delay "):
            self.delay = PACE.read(rest)
        elif word == "say" and not is_own_word(line, moves):
            self.say(rest)
        elif word.rstrip(",.!") == "pause" and not is_own_word(line, moves):
            self.pause()  # whatever follows, as in "pause, please"
        elif (reply := self.run_command(line, moves)) is not None:
            if word != "start":  # which tells everyone how things stand
                self.reply(reply)
        elif not why_not:
            self.answer(line)
        elif word:
            self.reply(why_not)
        else:
            self.prompt()

    def reply(self, text: str) -> None:
        self.tell(text)
        if text or self.question:
            self.prompt()

    def commands(self) -> dict[str, Callable[[], object]]:
        commands: dict[str, Callable[[], object]] = {
            "pause": self.pause,
            "rules": lambda: self.server.settings.kit.rules,
            "status": self.show_status,
            "who": self.room.show_company,
        }
        if not self.table:
            commands["start"] = self.room.open_table
        elif self.table.is_paused:
            commands["start"] = self.table.start
        return commands

    def pause(self) -> None:
        if self.table:
            self.table.pause_on_request(self)
        else:
            self.reply("You are not playing yet, so you can't pause.")

    def show_help(self) -> str:
        return show_help(self.server.settings.kit, [*self.commands(), "say TEXT"])

    def run_command(self, line: str, moves: Sequence[str]) -> str | None:
        return run_command(line, self.commands() | NO_HINTS, self.show_help(), moves)

    def answer(self, line: str) -> None:
        assert self.table and self.question
        answer = read_answer(self.question, line)
        if isinstance(answer, Question):
            self.ask(answer)
        else:
            self.question = self.table.question  # which stands if the game refuses this answer
            self.table.take_answer(self, answer)
        self.prompt()

    def say(self, text: str) -> None:
        text = printable(text)
        if not 0 < len(text) <= MAX_TALK:
            raise Retry(f"That was not sent: say takes 1 to {MAX_TALK} characters, as in say hi.")
        for guest in self.room.listeners():
            guest.tell(self.name + SAYS + text)  # not as news: it would crowd out the game's
        self.reply("")


class Table:
    """Plays one match after another. `play` is the story of its evening."""

    match: Match
    question: Question  # the latest that it put

    def __init__(self, room: Room) -> None:
        self.server = room.server
        self.loop = room.server.loop
        self.room = room
        self.number = next(self.server.table_numbers)
        self.guests: list[Guest] = []  # in the order of their seats
        self.wins: Counter[str] = Counter()
        self.is_paused = False
        self.paused_by = ""  # the name of whoever typed `pause`, if that is why
        self.deadline: float | None = None  # while the clock runs
        self.change = asyncio.Event()  # someone has answered, come or gone

    async def play(self) -> None:
        with self.guard():
            while True:
                while (seat := self.match.game.turn) is not None:
                    await self.wait(self.is_playing)
                    await self.take_turn(seat)
                self.tell_result()
                await self.ask_who_stays()
                self.make_room()
                self.deal()
                self.room.see_to_queue()

    def make_room(self) -> None:
        """Have the longest absent give way to any watchers for whom there is no other seat."""
        tables = [table for table in self.room.tables if table is self or table.is_playing()]
        for guest in sorted(self.guests, key=lambda guest: guest.absent_since):
            free = sum(table.free_seats() for table in tables)
            if guest.minutes_absent >= SHORT_ABSENCE and len(self.room.queue()) > free:
                guest.give_way()

    def deal(self) -> None:
        """Seat the people, with computers in any seats that are left, and begin a match."""
        settings = self.server.settings
        opener = self.guest_at(0)  # of the last match
        self.guests += self.room.queue()[: self.free_seats()]
        if opener:  # they go last, so that each opens in turn
            self.guests.remove(opener)
            self.guests.append(opener)
        for seat, guest in enumerate(self.guests):
            guest.table = self
            guest.seat = seat
            guest.question = None
            guest.plays_again = False
        people = tuple(guest.name for guest in self.guests)
        stand_ins = (self.server.stand_in,) * (settings.people - len(people))
        settings = settings._replace(
            names=people + settings.names[len(people) :],
            computers=stand_ins + settings.computers,
        )
        self.match = Match(settings, self.server.next_seed())
        self.publish(f"{BEGINS}{listing(self.match.names, 'and')}.")
        for guest in self.guests:
            if guest.is_away:
                guest.tell(AWAY)

    async def take_turn(self, seat: int) -> None:
        """Wait for a person's move, or make a computer's. If none is made, the turn comes again."""
        match = self.match
        if guest := self.player_at(seat):
            guest.tell(match.show_view(seat, f"Your turn, {guest.name}"))
            self.ask([guest], match.question(match.game.view(seat)))
            await self.run_clock()
            guest.question = None
            if not guest.is_away:
                return
            if not self.has_a_player_in():
                self.pause_for_absence()
                self.room.see_to_queue()
        else:
            await self.wait(lambda: False, self.pace())
        if self.is_playing() and not self.player_at(seat):
            if seat not in match.computers:
                match.computers[seat] = self.server.stand_in(stream(match.seed, seat))
            event = match.game.apply(match.computer_move(match.game.view(seat)))
            self.publish(match.show_event(event))

    async def ask_who_stays(self) -> None:
        for guest in self.guests:
            if guest.minutes_absent >= SHORT_ABSENCE:  # one who was out has missed no question
                guest.is_away = True
        self.ask(self.guests, AGAIN)
        for guest in self.guests:
            if guest.is_away:
                guest.tell(f"{GIVES_WAY}\n{AWAY}")
        # A pause can stop the clock, and whoever said yes may have gone by the end of it.
        while self.awaited() or not self.may_play_again():
            await self.wait_for_a_yes()
            for guest in self.awaited():
                guest.tell(f"You have {show_seconds(self.timeout)} to answer.")
            await self.run_clock()

    async def wait_for_a_yes(self) -> None:
        started = self.loop.time()
        await self.wait(self.may_play_again)
        if self.loop.time() - started > BREAK_SECONDS:
            awaited_before = self.awaited()
            self.end_break()
            if self.awaited() != awaited_before:  # some who were away are asked after all
                self.prompt_all()

    # Pauses and breaks, by rules 2 and 3.

    def is_playing(self) -> bool:
        return self.is_in_a_match() and not self.is_paused

    def is_at_a_standstill(self) -> bool:
        """Whether nothing will happen for now, in a match or between two."""
        return self.is_paused or not self.has_company()

    def still_in(self) -> list[Guest]:
        """Return the players who are still in the match. If none is, they all count."""
        return [guest for guest in self.guests if not guest.is_out] or self.guests

    def has_a_player_in(self) -> bool:
        return any(guest.is_present for guest in self.still_in())

    def note_company(self) -> None:
        """Pause the match or go on with it, now that someone has come or gone."""
        if not self.has_company():
            self.pause_for_absence()
        elif self.is_paused and not self.paused_by and self.has_a_player_in():
            self.end_break()
            self.go_on("The match goes on.")
        self.wake()

    def pause_for_absence(self) -> None:
        if self.is_playing():
            self.stop_play()

    def pause_on_request(self, guest: Guest) -> None:
        self.paused_by = guest.name
        self.stop_play()
        self.room.see_to_queue()

    def stop_play(self) -> None:
        self.is_paused = True
        self.deadline = None
        for guest in self.guests:
            if self.is_in_a_match():
                guest.question = None  # the turn will come again, with all of its time
            guest.prompt()

    def end_break(self) -> None:
        for guest in self.guests:
            if self.paused_by or guest.excused_in in (None, self.match):
                guest.is_away = False  # they may be only a few steps behind
                guest.absent_since = self.loop.time()
            if not guest.excused_in and not guest.plays_again:  # a yes needs no excuse
                guest.excused_in = self.match

    def go_on(self, news: str) -> None:
        self.is_paused = False
        self.paused_by = ""
        for guest in self.audience():
            guest.tell(news)
        self.wake()

    def start(self) -> str:
        """This is the command `start` at a paused table, which has no reply."""
        if self.paused_by:
            self.end_break()
            self.go_on("The pause is over.")
            for guest in self.guests:
                guest.prompt()
        else:
            for guest in self.guests:
                guest.is_away = not guest.is_present  # or each lost link would cost another wait
            self.go_on(f"The match goes on, and computers play for {self.show_still_in('and')}.")
        self.room.see_to_queue()
        return ""

    # Waiting.

    async def wait(self, until: Callable[[], object], seconds: float = math.inf) -> None:
        """Wait until something is so, or for this long."""
        end = self.loop.time() + seconds
        while not until() and self.loop.time() < end:
            self.change.clear()
            alarm = self.loop.call_at(end, self.wake)
            try:
                await self.change.wait()
            finally:
                alarm.cancel()

    def wake(self) -> None:
        self.change.set()

    def present(self) -> list[Guest]:
        return [guest for guest in self.guests if guest.is_present]

    def has_company(self) -> bool:
        return any(guest.is_present for guest in self.guests)

    def is_in_a_match(self) -> bool:
        return self.match.game.turn is not None

    def may_play_again(self) -> bool:
        """Whether someone who is present wants another match, and no pause holds it up."""
        return not self.is_paused and any(guest.plays_again for guest in self.present())

    def awaited(self) -> list[Guest]:
        return [guest for guest in self.guests if guest.is_awaited]

    def on_the_clock(self) -> list[Guest]:
        return [] if self.deadline is None else self.awaited()

    def pace(self) -> float:
        """Return the pause before a computer's move: the longest that anyone has asked for."""
        slowest = max(guest.delay for guest in self.present())
        wanted = table_delay(slowest, len(self.match.names))
        delay = max(wanted, self.server.settings.flags["delay"])
        return max(self.match.pace(delay, [guest.seat for guest in self.guests]), MIN_DELAY)

    # Questions and answers.

    @property
    def timeout(self) -> float:
        seconds: float = self.server.settings.flags["timeout"]
        return seconds

    def ask(self, guests: Iterable[Guest], question: Question) -> None:
        self.question = question
        self.deadline = None if question is AGAIN else self.loop.time() + self.timeout
        for guest in guests:
            guest.ask(question)
        self.prompt_all()

    def prompt_all(self) -> None:
        for guest in self.audience():
            guest.prompt()

    async def run_clock(self) -> None:
        """Wait for the answers, with a warning near the end. Whoever gives none is away."""
        self.deadline = self.loop.time() + self.timeout
        grace = min(self.timeout / 4, 10)
        await self.wait(lambda: not self.on_the_clock(), self.timeout - grace)
        for guest in self.on_the_clock():
            guest.tell(f"{WARNING}{show_seconds(grace)} left.")
        await self.wait(lambda: not self.on_the_clock(), grace)
        for guest in self.on_the_clock():
            guest.go_away()
        self.deadline = None

    def take_answer(self, guest: Guest, answer: str) -> None:
        """Act on an answer. A move that the game refuses raises IllegalMove."""
        if self.question is not AGAIN:
            event = self.match.game.apply(answer)
            guest.news = []
            self.publish(self.match.show_event(event))
        elif answer == "yes":
            guest.plays_again = True
            self.tell(f"{guest.name} will play again.")
        else:
            raise Quit
        guest.question = None
        self.wake()

    # What it tells.

    def audience(self) -> list[Guest]:
        """Return its players and its watchers."""
        if self is self.room.watched():
            return self.guests + self.room.unseated()
        return self.guests

    def tell(self, text: str) -> None:
        for guest in self.audience():
            guest.tell_news(text)

    def publish(self, news: str) -> None:
        """Tell everyone what happened, and each player what is theirs alone. Note who is out."""
        self.tell(news)
        for guest in self.guests:
            view = self.match.game.view(guest.seat)
            guest.is_out = self.is_in_a_match() and self.match.kit.is_out(view)
            guest.tell(self.match.kit.show_deal(view))

    def tell_result(self) -> None:
        self.match.add_win(self.wins)
        self.tell(self.show_result())
        winners = [self.match.names[seat] for seat in self.match.game.winners]
        self.log(f"won by {listing(winners or ['nobody'], 'and')}.")

    def log(self, *words: str) -> None:
        self.server.log(f"table {self.number}:", *words)

    def show_result(self) -> str:
        return f"{self.match.show_winners()}\n{self.match.show_tally(self.wins)}"

    def show_status(self, seat: int) -> str:
        return self.match.show_view(seat) if self.is_in_a_match() else self.show_result()

    def show_time(self) -> str:
        if self.deadline is None:
            return ""
        return f"You have {show_seconds(self.deadline - self.loop.time())}."

    def show_people(self, word: str = "and") -> str:
        return listing([guest.name for guest in self.guests], word)

    def show_still_in(self, word: str = "or") -> str:
        return listing([guest.name for guest in self.still_in()], word)

    def show_standstill(self) -> str:
        if self.paused_by:
            until = "until someone with a seat types start"
            return f"The table is paused by {self.paused_by}, {until}."
        return f"The table of {self.show_people()} is paused until {self.show_still_in()} is back."

    def show_pause(self, guest: Guest) -> str:
        if self.paused_by:
            return f"{self.show_standstill()}\n{KEPT}"
        lines = [f"The match is paused until {self.show_still_in()} is back.", KEPT]
        if guest.is_away:
            lines.append("Press Enter to come back.")
        if guest not in self.still_in():
            lines.append("You are out. To go on now, with computers for the absent, type start.")
        return "\n".join(lines)

    def show_wait(self) -> str:
        if self.paused_by:
            return f"Waiting for {self.show_people('or')} to type start..."
        if self.is_at_a_standstill():
            return f"Waiting for {self.show_still_in()} to come back..."
        names = [guest.name for guest in self.awaited()]
        if not names:
            return ""
        if self.question is AGAIN:
            return f"Waiting for {listing(names, 'and')} to say whether to play again..."
        return f"Waiting for {listing(names, 'and')}..."

    def show_seats(self) -> str:
        cells = []
        for seat, name in enumerate(self.match.names):
            if guest := self.guest_at(seat):
                cells.append(f"[{seat}] {guest.show_name()}")
            elif name == cpu_name(seat):
                cells.append(f"[{seat}] {name} (computer)")
            else:
                cells.append(f"[{seat}] {name} (left)")
        return " | ".join(cells)

    # Its company.

    def free_seats(self) -> int:
        return self.server.settings.people - len(self.guests)

    def guest_at(self, seat: int) -> Guest | None:
        for guest in self.guests:
            if guest.seat == seat:
                return guest
        return None

    def player_at(self, seat: int) -> Guest | None:
        """Return the guest who moves for this seat, or None if a computer does."""
        guest = self.guest_at(seat)
        return None if guest and guest.is_away else guest

    def give_up_seat(self, guest: Guest, news: str) -> None:
        self.guests.remove(guest)
        if self.guests and self.is_in_a_match():
            self.match.names[guest.seat] = cpu_name(guest.seat)
            news += f" A computer, {cpu_name(guest.seat)}, takes the seat."
        guest.announce(news)
        if not self.guests:
            self.close()

    def close(self) -> None:
        self.tell("The table has closed.")
        self.room.tables.pop(self).cancel()
        self.log("closed.")

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Close this table, and no other, if the game's code fails in here."""
        try:
            yield
        except Exception:
            self.log(f"failed:\n{traceback.format_exc(limit=-3)[-2000:]}")
            while self.guests:
                self.guests.pop().check_out("Sorry, the game at this table failed. Join again.")
            self.close()
            self.room.see_to_queue()


def show_seconds(seconds: float) -> str:
    return counted(max(round(seconds), 1), "second")


class Room:
    """One group of friends: their tables, and those who wait."""

    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name  # "" for those who named none
        self.guests: list[Guest] = []  # all of them; those with no seat get one in this order
        self.tables: dict[Table, asyncio.Task[None]] = {}  # each with the task that plays it

    def unseated(self) -> list[Guest]:
        return [guest for guest in self.guests if not guest.table]

    def queue(self) -> list[Guest]:
        """Return those who are present and want a seat."""
        return [guest for guest in self.unseated() if guest.is_present]

    def missing(self) -> int:
        """Count the people that the queue lacks for a full table."""
        return self.server.settings.people - len(self.queue())

    def is_crowded(self) -> bool:
        """Whether a newcomer had better start a fresh room. Nobody is left waiting, if possible."""
        return len(self.guests) >= (MAX_ROOM if self.unseated() else CROWD)

    def watched(self) -> Table | None:
        """Return the table that those with no seat watch: the newest, but best not a paused one."""
        for table in reversed(self.tables):
            if not table.is_at_a_standstill():
                return table
        return next(reversed(self.tables), None)

    def free_name(self, name: str) -> str:
        taken = [YOU, *self.server.settings.names]  # those are the computers' names
        taken += [guest.name for guest in self.guests]
        return unique_name(name, taken)

    def listeners(self) -> list[Guest]:
        """Return the guests, less any who are behind in reading and might be cut off for more."""
        return [guest for guest in self.guests if not (guest.link and guest.link.is_behind())]

    def announce(self, text: str, but: Collection[Guest]) -> None:
        for guest in self.listeners():
            if guest not in but:
                guest.tell_news(text)

    def see_to_queue(self) -> None:
        """Seat the queue if it fills a table, or else tell it of any change in how things stand."""
        if self.missing() < 1:
            self.open_table()
        for guest in self.queue():
            notice = self.show_wait()
            if notice != guest.notice:
                guest.notice = notice
                guest.tell(notice)
                if self.tables:
                    guest.prompt()

    def open_table(self) -> str:
        """Seat those who are in the queue. This is the command `start`, which has no reply."""
        table = Table(self)
        self.tables[table] = self.server.loop.create_task(table.play())
        with table.guard():
            table.deal()  # at once, so that nobody is ever at a table that has no match
            self.announce(f"A new table has opened for {table.show_people()}.", but=table.guests)
        return ""

    def show_wait(self) -> str:
        """Tell someone with no seat how things stand, and what they can do."""
        where = f"Room: {self.name}. " if self.name else ""
        table = self.watched()
        if table and table.is_at_a_standstill():
            return (
                f"{where}{table.show_standstill()}\n"
                "You can wait for it to go on, or type start for a table of your own."
            )
        if table:
            return (
                f"{where}{listing(table.match.names, 'and')} are playing.\n"
                f"{self.show_prospects()}\n"
                "Type say TEXT to talk, or start for a table of your own."
            )
        return (
            f"{where}At the table: {', '.join(guest.name for guest in self.queue())}\n"
            "Type start to begin now with computers in the empty seats, or say TEXT to talk.\n"
            f"Waiting for {counted(self.missing(), 'more player')}..."
        )

    def show_prospects(self) -> str:
        """Tell a watcher whether there is a seat to be had."""
        if any(table.free_seats() for table in self.tables):
            return "You are watching, and take any free seat at the next match."
        flag, *_ = players_option(self.server.settings.kit).flags.split()
        return f"You are watching, since the table is full. The host sets its size with {flag}."

    def show_company(self) -> str:
        lines = [f"Room: {self.name or 'none'}"]
        for place, table in enumerate(self.tables, 1):
            if len(self.tables) > 1:
                lines.append(f"Table {place}:")
            lines.append(table.show_seats())
        if waiting := self.unseated():
            lines.append(" | ".join(f"{guest.show_name()} is waiting" for guest in waiting))
        return "\n".join(lines)


class Server:
    """Reads each link's first line, and sends it to a room or back to its seat."""

    def __init__(
        self, settings: Settings, loop: asyncio.AbstractEventLoop, log: Callable[..., None]
    ) -> None:
        self.settings = settings
        self.loop = loop
        self.log = log
        self.max_guests = room_for_clients(settings.flags["max_clients"])
        self.stand_in = load_bot(settings.kit, settings.flags["cpu"][0])  # for empty seats
        self.links: dict[Link, asyncio.Task[None]] = {}  # each with the task that reads it
        self.guests: dict[str, Guest] = {}  # by seat code
        self.rooms = weakref.WeakValueDictionary[str, Room]()  # each lasts as long as its guests
        self.table_numbers = itertools.count(1)
        self.match_numbers = itertools.count()

    def next_seed(self) -> str | None:
        """Return the seed for a new match. None stands for the system's randomness."""
        seed = self.settings.flags["seed"]
        return None if seed is None else f"{seed}/{next(self.match_numbers)}"

    def end_overdue_stays(self) -> None:
        """Apply rule 4 to everyone, now and once a second."""
        self.loop.call_later(1, self.end_overdue_stays)
        for guest in list(self.guests.values()):
            if guest.is_overdue():
                guest.leave_for_absence()

    async def attend(self, link: Link) -> None:
        """Hear one link from its first line to its last."""
        lines = link.lines()
        if guest := await self.greet(link, lines):
            async for line in lines:
                guest.hear(line)
            if guest.link is link:
                guest.drop()
        link.close()
        del self.links[link]

    async def greet(self, link: Link, lines: AsyncIterator[str]) -> Guest | None:
        """Return the guest who joins or rejoins on this link, if one does so in time."""
        if len(self.links) > self.max_guests:  # then only those who have a seat can be let in
            limit = self.loop.call_later(0.5, link.bye, FULL)
        else:
            too_slow = f"No join or rejoin came within {JOIN_SECONDS} seconds."
            limit = self.loop.call_later(JOIN_SECONDS, link.bye, too_slow)
        advice = self.loop.call_later(1, link.tell, HOW_TO_JOIN)  # for a person at `nc`
        guest = None
        async for line in lines:
            if guest := self.hear_first(link, line):
                break
        limit.cancel()
        advice.cancel()
        return guest

    def hear_first(self, link: Link, line: str) -> Guest | None:
        kit = self.settings.kit
        word, rest = first_word(line)
        try:
            if word == "rejoin":
                return self.rejoin(link, tidy(rest))
            if word == "join":
                return self.join(link, rest)
            commands = {"rules": lambda: kit.rules} | NO_HINTS
            reply = run_command(line, commands, show_help(kit, ["rules"]), words=())
            link.tell(f"{reply}\n{HOW_TO_JOIN}" if reply else HOW_TO_JOIN)
        except Quit:
            link.bye(THANKS)
        except Retry as reason:
            link.bye(str(reason))
        return None

    def rejoin(self, link: Link, code: str) -> Guest:
        guest = self.guests.get(code)
        if not guest:
            raise Retry(NO_SEAT)
        guest.rejoin(link)
        return guest

    def join(self, link: Link, text: str) -> Guest:
        if len(self.guests) >= self.max_guests:
            raise Retry(FULL)
        name, _, place = text.partition("@")
        room = self.find_room(clean_name(place, "room"))
        if len(room.guests) >= MAX_ROOM:
            raise Retry(f"That room is full: it holds {MAX_ROOM} people.")
        guest = Guest(room, room.free_name(clean_name(name) or "Guest"), link)
        self.guests[guest.code] = guest
        room.guests.append(guest)
        guest.tell(f"== {self.settings.kit.title} ==\n{guest.show_help()}")
        guest.tell(f"Welcome, {guest.name}.")
        guest.tell("If you drop, connect again. From another computer, add --rejoin and this code.")
        link.send(SEAT_CODE + guest.code)
        watches = room.tables and room.missing()
        guest.announce("joined, and is watching." if watches else "joined.")
        room.see_to_queue()
        return guest

    def find_room(self, name: str) -> Room:
        """Return the room of this name. Those who name none share one, until it is crowded."""
        room = self.rooms.get(tidy(name))
        if room is None or (not name and room.is_crowded()):
            room = Room(self, name)
            self.rooms[tidy(name)] = room
        return room

    def say_goodbye(self) -> None:
        self.log = ignore  # or it would be told that everyone has lost the connection
        for link in self.links:
            link.bye(SHUTTING_DOWN)


# ---- Serving: the listener, the log and the signals ----------------------------------------------

MAX_LOG_LINES = 10_000  # that wait to be written


@contextlib.contextmanager
def open_log() -> Iterator[Callable[..., None]]:
    """Give a function that logs. A log that nobody reads loses lines, and holds up no table.

    With `logging`'s QueueListener, such a log would keep the server from ever ending.
    """
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def log(*words: str) -> None:
        if lines.qsize() < MAX_LOG_LINES:
            now = time.strftime("%Y-%m-%d %H:%M:%S")
            lines.put(" ".join([now, *words]) + "\n")

    def write() -> None:
        # No buffer: Python aborts at exit if this thread is holding the lock of one.
        with contextlib.suppress(OSError), open(sys.stdout.fileno(), "wb", 0, closefd=False) as out:
            while line := lines.get():
                out.write(line.encode(sys.stdout.encoding, "backslashreplace"))

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield log
    finally:
        log("Stopped.")
        lines.put("")
        writer.join(0.5)


async def accept_clients(server: Server, listener: socket.socket) -> None:
    """Let clients in. asyncio's start_server would log thousands of errors if files ran out."""
    while True:
        try:
            sock, _ = await server.loop.sock_accept(listener)
            tune(sock)
            reader, writer = await asyncio.open_connection(sock=sock, limit=MAX_LINE)
            link = Link(reader, writer)
            server.links[link] = server.loop.create_task(server.attend(link))
        except OSError as error:
            # A caller may just have hung up. But if no file can be opened, wait for one to close.
            out_of_files = error.errno in (errno.EMFILE, errno.ENFILE)
            await asyncio.sleep(0.25 if out_of_files else 0.002)


async def run_server(settings: Settings, listener: socket.socket, log: Callable[..., None]) -> int:
    """Serve until a signal comes, say goodbye to everyone, and return the exit status."""

    def report(_: object, context: dict[str, Any]) -> None:
        """Log a fault, but no OSError: Windows raises one for each client that vanishes."""
        error = context.get("exception")
        if not isinstance(error, OSError):
            log(f"{context['message']}: {error!r}")

    loop = asyncio.get_running_loop()
    loop.set_exception_handler(report)
    statuses: asyncio.Queue[int] = asyncio.Queue()
    if sys.platform != "win32":  # the loop takes a signal between steps, and never inside one
        for name, status in {"SIGTERM": 0, "SIGHUP": 129, "SIGINT": 130, "SIGQUIT": 131}.items():
            if is_heeded(name):
                loop.add_signal_handler(getattr(signal, name), statuses.put_nowait, status)
    server = Server(settings, loop, log)
    log(f"Up to {counted(server.max_guests, 'client')}. Ctrl-C stops the server.")
    server.end_overdue_stays()
    door = loop.create_task(accept_clients(server, listener))
    try:
        return await statuses.get()
    finally:
        door.cancel()
        links = list(server.links)
        server.say_goodbye()
        await asyncio.sleep(0.02)  # on Windows, sending takes turns of the loop
        for link in links:
            link.abort()


def refuse_notebook(terminal: Terminal) -> None:
    """A notebook runs an event loop already, and can't close an input box when a game ends."""
    if terminal.uses_input and is_in_an_event_loop():
        raise BadUsage("a notebook can't play online; run this command in a terminal")


def is_in_an_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def serve(settings: Settings, terminal: Terminal) -> None:
    refuse_notebook(terminal)
    prepare_for_tracebacks()
    handle_signal("SIGTERM", lambda *_: sys.exit(0))  # until the loop takes it over
    # A full garbage collection stops every table, so keep the others short and make it rare.
    gc.set_threshold(200, 3, 1000)
    with listen(settings.flags["host"], settings.flags["port"]) as listener, open_log() as log:
        host, port, *_ = listener.getsockname()
        known_as = socket.gethostname() if host in ("0.0.0.0", "::") else host
        terminal.write(f"Listening on {show_address(host, port)}\n")
        terminal.write(f"Friends run: {connect_command(known_as, port)}\n")
        if host.startswith("127.") or host == "::1":
            terminal.say("Only this computer can connect. For your network, add --host 0.0.0.0")
        status = asyncio.run(run_server(settings, listener, log))
    sys.exit(status)


# ---- Saved seats: how `connect` finds its way back -----------------------------------------------

SEAT_FOLDER = "~/.card-game-seats"
STALE_SECONDS = 24 * 3600  # after which a saved seat is deleted unread
LOCKED_BYTE = 2**20  # far past the text, since Windows lets nobody read what is locked


def lock(file: TextIO) -> None:
    """Lock a file until it is closed. Raise an OSError, of any kind, if it is locked."""
    if sys.platform == "win32":
        file.seek(LOCKED_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        file.seek(0)
    else:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


class SavedSeat(NamedTuple):
    """A file that is its user's alone. It has two lines: the command, and the code."""

    path: str
    command: str  # tidied, as in "den:8099 join ann @attic"
    code: str


def saved_seats() -> list[SavedSeat]:
    """Return the saved seats, the newest first, and delete any that are too old to be of use."""
    folder = os.path.expanduser(SEAT_FOLDER)
    paths = []
    with contextlib.suppress(OSError):
        paths = [file.path for file in os.scandir(folder) if file.name.startswith("seat-")]
        paths.sort(key=os.path.getmtime, reverse=True)
    seats = []
    for path in paths:
        with contextlib.suppress(OSError, SyntaxError, ValueError):  # such as a file that is empty
            if os.path.getmtime(path) < time.time() - STALE_SECONDS:
                os.remove(path)
                continue
            with open(path, encoding="ascii", errors="replace") as file:
                command_line = str(ast.literal_eval(file.readline()))
                seats.append(SavedSeat(path, command_line, printable(file.readline(100))))
    return seats


class SeatKeeper:
    """Keeps this window's seat code in a locked file, so that no other window takes the seat.

    A file is a convenience, so any other trouble with one is passed over.
    """

    def __init__(self, command_line: str) -> None:
        self.command = command_line
        self.files: dict[str, TextIO] = {}  # by path, those that hold our code

    def claim(self, code: str) -> bool:
        """Lock the files that hold this code, or return False if another window has done so."""
        for seat in saved_seats():
            if seat.code == code:
                with contextlib.suppress(OSError):
                    self.files[seat.path] = open(seat.path, "r+", encoding="ascii")  # noqa: SIM115
                    try:
                        lock(self.files[seat.path])
                    except OSError:
                        self.release()
                        return False
        return True

    def save(self, code: str) -> None:
        """Write the code to a new file, or else keep its file from growing stale."""
        folder = os.path.expanduser(SEAT_FOLDER)
        try:
            if not self.files:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                descriptor, path = tempfile.mkstemp(prefix="seat-", dir=folder)
                self.files[path] = open(descriptor, "w", encoding="ascii", errors="replace")  # noqa: SIM115
                lock(self.files[path])
                print(f"{self.command!a}\n{code}", file=self.files[path], flush=True)
            for path in self.files:
                os.utime(path)
        except OSError:  # such as a network drive that has no locks
            self.forget()

    def release(self) -> None:
        while self.files:
            _, file = self.files.popitem()
            with contextlib.suppress(OSError):  # on a full disk, closing tries to write again
                file.close()

    def forget(self) -> None:
        paths = list(self.files)
        self.release()  # first, since Windows deletes no file that is open
        for path in paths:
            with contextlib.suppress(OSError):
                os.remove(path)


# ---- Client: `connect` ---------------------------------------------------------------------------

CONNECT_SECONDS = 10  # for a server to answer at all
RECONNECT_SECONDS = 15
BYE_SECONDS = 2  # for the server to answer a quit
SILENT_SECONDS = 20  # for a line to be acknowledged: meanwhile keep-alive sends no probes
REPLY_SECONDS = 0.2  # after a piped command, so that a question put again is not answered twice
BELL_SECONDS = 3  # since the last typed line, after which a question rings
QUESTION_KINDS = ("move", "confirm", "again")
COMMAND_WORDS = (
    "say",
    "pause",
    "start",
    "who",
    "status",
    "rules",
    "help",
    "?",
    "hint",
    "delay",
    *QUIT_WORDS,
)
ROW_UP = "\033[A"
ROW_DOWN = "\033D"  # it keeps the column, and scrolls at the bottom of the screen
SAVE_CURSOR = "\N{ESC}7"
RESTORE_CURSOR = "\N{ESC}8"
INSERT_ROW = "\033[L"
CLEAR_ABOVE = "\033[1J"
IN_BRACKETS = r"\[(.*)\](?::(.*))?"  # "[::1]" or "[::1]:80"
WITH_PORT = r"([^:]*):([^:]*)"  # "den:80" or ":80"


def read_address(text: str, default_port: int) -> tuple[str, int]:
    """Read HOST, HOST:PORT, :PORT, an IPv6 address, or [IPv6]:PORT."""
    host = tidy(text)
    port = str(default_port)
    if found := re.fullmatch(IN_BRACKETS, host) or re.fullmatch(WITH_PORT, host):
        host, port = found.groups(port)
    if host.isdigit():
        raise BadUsage(f"{quote(host)} is not a host; for a port on this computer, write :{host}")
    return host or "127.0.0.1", read_number(port, 1, 65535, "the port ")


def login_name() -> str:
    """Return the user's login name, or "" if they have none that will do at a table."""
    try:
        name, _, _ = getpass.getuser().partition("@")
    except OSError:
        return ""
    return clean_name(name[: MAX_LENGTH["name"]])


def ask_if_owner(owner: str) -> Question:
    """Ask whether the player is "ann @attic". People who share a login share their saved seats."""
    name, _, room = printable(owner).partition(" @")
    name = string.capwords(name)  # it was saved in lower case
    where = f"in room {room}" if room else "here"
    return AGAIN._replace(text=f"{name} may still have a seat {where}. Are you {name}? (yes or no)")


def needs_turn(line: str) -> bool:
    word, _ = first_word(line)
    return bool(word) and word not in COMMAND_WORDS


class Prompt:
    """The line that is being typed. One thread reads it, while another inserts news above it.

    Only readline draws that line, since only it knows the text and the cursor for certain.
    """

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.edits = bool(terminal.readline) and terminal.redraws
        self.drawing = threading.Lock()

    def read(self) -> str:
        if not self.edits:
            return self.terminal.read("")
        self.terminal.clear_row()  # of keys that came early, which readline will show again
        return self.terminal.read()

    def show(self, line: str, kind: str = "text") -> None:
        with self.drawing:
            if self.edits:
                self.insert(self.terminal.add_unread(line))
                if page := self.terminal.tighter_page(kind):
                    self.clear_above()
                    self.insert(page)
            else:
                self.terminal.say(line, kind)
                if kind in QUESTION_KINDS and self.terminal.interactive:
                    self.terminal.write(PROMPT)

    def height(self) -> int:
        """Count the typed line's rows. A wrong count misplaces news, but loses none."""
        typed = self.terminal.readline.get_line_buffer()
        if typed.endswith("\n"):  # libedit keeps the last line
            return 1
        columns, _ = self.terminal.size()
        return width(PROMPT + typed) // columns + 1

    def insert(self, rows: Iterable[str]) -> None:
        """Push the typed line down. Each row is one write, so readline can't cut into it."""
        for row in rows:
            height = self.height()
            make_room = ROW_DOWN * height + ROW_UP * height
            go_to_prompt = SAVE_CURSOR + ROW_UP * (height - 1) + "\r"
            go_back = RESTORE_CURSOR + ROW_DOWN
            self.terminal.write(f"{make_room}{go_to_prompt}{INSERT_ROW}{row}\n{go_back}")

    def clear_above(self) -> None:
        go_above_prompt = SAVE_CURSOR + ROW_UP * self.height()
        self.terminal.write(go_above_prompt + CLEAR_ROW + CLEAR_ABOVE + RESTORE_CURSOR)


def lines_from(sock: socket.socket) -> Iterator[str]:
    """Give the server's lines until the connection ends, and then close it."""
    rest = b""
    with sock, contextlib.suppress(OSError):
        while data := sock.recv(MAX_QUEUED):
            *lines, rest = (rest[-MAX_QUEUED:] + data).split(b"\n")
            for line in lines:
                yield printable(line.decode(errors="replace"))
            # On Windows, Ctrl-C can't end a wait, and would pass for a Ctrl-D.
            waits_for_ever = os.name == "nt" and sock.gettimeout() is None
            while waits_for_ever and not select.select([sock], [], [], 0.05)[0]:
                pass


class Client:
    """Shows the server's lines while a second thread waits for typing.

    A thread, because Windows can't `select` on a keyboard, and line editing needs `input`.
    """

    def __init__(self, settings: Settings, terminal: Terminal) -> None:
        flags = settings.flags
        self.terminal = terminal
        self.prompt = Prompt(terminal)
        self.address = read_address("".join(settings.operands), settings.kit.port)
        self.place = printable(show_address(*self.address))
        name = clean_name(flags["name"])
        if not name and terminal.interactive:
            name = login_name()
        self.join = f"join {name or 'Guest'}"
        if room := clean_name(flags["room"], "room"):
            self.join += f" @{room}"
        self.delay = flags["delay"] if terminal.interactive and terminal.visible else 0
        self.code = printable(tidy(flags["rejoin"] or ""))
        self.keeper = SeatKeeper(tidy(f"{self.place} {self.join}"))
        self.takes_any_seat = not flags["name"] and not flags["room"]
        self.sock: socket.socket | None = None  # while the server is answering
        self.question = ""  # the latest
        self.asked = threading.Event()
        self.last_typed = time.monotonic()
        self.leaving = False
        self.typist = threading.Thread(target=self.type_lines, daemon=True)

    def run(self) -> None:
        """Play until the server's Bye, and take the seat back whenever the connection is lost."""
        try:
            lines = self.enter()
        except (OSError, UnicodeError) as error:
            sys.exit(f"Can't connect to {self.place}: {explain(error)}.")
        while True:
            for line in lines:
                self.hear(line)
            if self.leaving:
                return
            if not self.code:
                sys.exit(f"What answered at {self.place} is no game server.")
            lines = self.reconnect()

    def enter(self) -> Iterable[str]:
        """Take the seat of --rejoin, or a saved one that no other window has, or else a new one."""
        if self.code:
            if not self.keeper.claim(self.code):
                sys.exit("Another window on this computer is using that seat. Close it first.")
            lines = self.dial(f"rejoin {self.code}")
            self.remember()
            return lines
        for code in self.saved_codes():
            if self.keeper.claim(code):
                lines = self.dial(f"rejoin {code}")
                first = next(lines)
                if first != BYE + NO_SEAT:
                    self.code = code
                    self.remember()
                    return itertools.chain([first], lines)
                self.keeper.forget()
        return self.dial(self.join)

    def saved_codes(self) -> Iterator[str]:
        """Give the codes to try: any that the player says yes to, and then this very command's."""
        if not self.terminal.interactive:
            return
        seats = saved_seats()
        own = [seat for seat in seats if seat.command == self.keeper.command]
        others = []
        if self.takes_any_seat:
            others = [seat for seat in seats if seat not in own]
        has_said_yes = False  # after that, this command's seat may well be someone else's
        for seat in others + own:
            if seat in own and not has_said_yes:
                yield seat.code
            elif self.offer(seat):
                has_said_yes = True
                yield seat.code
                self.terminal.say("That seat has gone.")  # we get here only if the code failed

    def offer(self, seat: SavedSeat) -> bool:
        """If a seat is at this address and no window has it, ask whether it is the player's."""
        place, _, owner = seat.command.partition(" join ")
        if place != tidy(self.place):
            return False
        is_free = self.keeper.claim(seat.code)
        self.keeper.release()  # its owner may come for it while we wait for an answer
        return is_free and self.terminal.ask(ask_if_owner(owner)) == "yes"

    def reconnect(self) -> Iterable[str]:
        self.sock = None
        self.asked.clear()
        self.prompt.show("The connection was lost. Trying to get your seat back...")
        deadline = time.monotonic() + RECONNECT_SECONDS
        while time.monotonic() < deadline and not self.leaving:
            time.sleep(0.25)
            with contextlib.suppress(OSError):
                return self.dial(f"rejoin {self.code}")
        if self.leaving:
            return []
        sys.exit(f"The server at {self.place} went away. {self.way_back()}")

    def way_back(self) -> str:
        return f"To come back: {connect_command(*self.address)} --rejoin {self.code}"

    def dial(self, greeting: str) -> Iterator[str]:
        """Connect, and return the server's lines once the first has come; or raise OSError."""
        sock = socket.create_connection(self.address, CONNECT_SECONDS)
        tune(sock, TCP_USER_TIMEOUT=1000 * SILENT_SECONDS)
        pace = f"delay {self.delay}\n" if self.delay else ""
        sock.sendall(f"{greeting}\n{pace}".encode())
        lines = lines_from(sock)
        first = next(lines, None)
        if first is None:
            raise OSError("no game server answered")
        sock.settimeout(None)
        self.sock = sock
        return itertools.chain([first], lines)

    def remember(self) -> None:
        if self.code and self.terminal.interactive:
            self.keeper.save(self.code)

    def hear(self, line: str) -> None:
        kind = line_kind(line)
        if kind == "code" and not self.code:
            self.code = line.partition(SEAT_CODE)[2].strip()
            self.remember()
        if kind == "begins":
            self.remember()  # again, so that the file never grows stale while it is in use
            self.terminal.mark_read()
        self.ring(kind)
        if kind == "confirm" and not self.terminal.interactive and line != self.question:
            self.question = line  # if it comes again, "yes" was refused
            self.send("yes")
            return
        self.prompt.show(line, kind)
        if kind in QUESTION_KINDS:
            self.question = line
            self.asked.set()
        if kind == "bye":
            self.end(line.removeprefix(BYE))
        if not self.typist.ident:
            self.typist.start()

    def ring(self, kind: str) -> None:
        """Ring the bell for a warning, and for a question that comes after a wait."""
        has_waited = time.monotonic() - self.last_typed > BELL_SECONDS
        rings = kind == "warning" or (kind in QUESTION_KINDS and has_waited)
        if rings and self.terminal.visible:
            self.terminal.write("\a")

    def end(self, reason: str) -> NoReturn:
        if reason.startswith((THANKS, NO_SEAT, SHUTTING_DOWN)):  # after any other it may be kept
            self.keeper.forget()
        sys.exit(0 if self.leaving or reason.startswith(THANKS) else 1)

    def send(self, line: str) -> None:
        self.last_typed = time.monotonic()
        if not line.startswith("delay "):  # that alone leaves the question standing
            self.asked.clear()
        with contextlib.suppress(OSError):  # after a reconnection the question comes again
            if self.sock:
                self.sock.sendall(f"{line}\n".encode(errors="replace"))

    # The rest runs in the second thread.

    def piped_lines(self) -> Iterator[str]:
        """Give a command at once, and a move once its question has come."""
        for line in self.terminal.lines:
            if not needs_turn(line):
                yield line
                time.sleep(REPLY_SECONDS)
                continue
            self.asked.wait()
            is_left_over = line_kind(self.question) == "again" and tidy(line) not in ("y", "yes")
            yield "no" if is_left_over else line
        self.asked.wait()  # so that what came of the last move is shown

    def keyboard_lines(self) -> Iterator[str]:
        """Give each line, but none that came along with a move: no question was shown for it."""
        for line in iter(self.prompt.read, None):
            if needs_turn(line) and self.terminal.has_keys and drop_keys():
                self.prompt.show(TOO_SOON)
            yield line

    def pass_on_lines(self) -> None:
        """Send each line to the server, until the player quits."""
        lines = self.keyboard_lines() if self.terminal.interactive else self.piped_lines()
        for line in lines:
            quits = line.strip() == "quit" or (not self.sock and tidy(line) in QUIT_WORDS)
            if quits or self.leaving:
                return
            if len(line.encode(errors="replace")) <= MAX_LINE:
                self.send(line)
            else:  # the server would hang up
                self.prompt.show(TOO_LONG)
                self.prompt.show(self.question, line_kind(self.question))
                self.asked.set()

    def type_lines(self) -> None:
        try:
            self.pass_on_lines()
        except Quit, OSError:
            time.sleep(0.2)  # a window that closes ends the input first, and hangs up after
        window_closed = self.terminal.interactive and not sys.stdin.isatty()
        keeps_seat = self.leaving or window_closed
        self.leaving = True
        if not keeps_seat:
            self.send("quit")
            time.sleep(BYE_SECONDS)
        with contextlib.suppress(OSError):
            if self.sock:
                self.sock.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        self.leaving = True
        self.keeper.release()
        time.sleep(0.05)  # let the typing thread settle, or it could turn echo off again
        self.terminal.clear_row()


def connect(settings: Settings, terminal: Terminal) -> None:
    if len(settings.operands) > 1:
        raise BadUsage("connect takes one address, as HOST or HOST:PORT")
    refuse_notebook(terminal)
    if type(sys.stdin).__module__ == "idlelib.run":  # it shows nothing while a thread reads
        raise BadUsage("IDLE can't show an online game; run this command in a terminal")
    if terminal.uses_input:  # as in Eclipse, whose console is a pipe behind its own `input`
        terminal.interactive = False
    client = Client(settings, terminal)
    with terminal.keyboard_restored():  # readline leaves echo off if we end while it waits
        try:
            client.run()
        except KeyboardInterrupt:
            if client.keeper.files:
                terminal.write("\nYour seat is kept. To come back, run the same command again.\n")
            elif client.code:
                terminal.write(f"\nYour seat is kept. {client.way_back()}\n")
            raise
        finally:
            client.stop()


# ---- Seating: a table here, or one online --------------------------------------------------------

Typed = Collection[str]  # the names of the options that were typed, and not left to their defaults
COMMAS = str.maketrans("，、", ",,")


def seat(settings: Settings, names: Names, people: int) -> Settings:
    """Name the seats, and put a computer in each one after the people's."""
    bots = settings.flags["cpu"]
    free = len(names) - people
    if len(bots) not in (1, free):
        raise BadUsage(f"--cpu names {len(bots)} bots for {counted(free, 'computer seat')}")
    chosen = bots if len(bots) == free else bots * free
    try:
        computers = tuple(load_bot(settings.kit, name) for name in chosen)
    except Fault as error:
        raise BadUsage(error) from None
    unique: list[str] = []
    for name in names:
        unique.append(unique_name(name, unique))
    return with_players(settings, len(names))._replace(names=tuple(unique), computers=computers)


def name_seats(text: str, players: int, people: int) -> list[str]:
    """Take the names from the text of --names, and make up the rest."""
    given = [clean_name(name) for name in text.translate(COMMAS).split(",")]
    if len(given) > players:
        raise BadUsage(f"--names can have 1 to {players} names, one for each player")
    names = []
    for place, name in itertools.zip_longest(range(players), given):
        if name:
            names.append(name)
        elif place >= people:
            names.append(cpu_name(place))
        elif people == 1:
            names.append(YOU)
        else:
            names.append(f"Player {place}")
    return names


def seat_here(settings: Settings, typed: Typed) -> Settings:
    """Seat --humans people and some computers. A mode may have left any flag but --cpu out."""
    flags = settings.flags
    bots = flags["cpu"]
    people = flags.get("humans", 0)
    players = settings.options["players"]
    if "players" not in typed and len(bots) > 1:  # then each bot that is named gets a seat
        needed = str(people + len(bots))
        players = players_option(settings.kit).read(needed, "--cpu names too many: ")
    if people > players:
        raise BadUsage(f"--humans must be from 0 to {players}; --players adds seats")
    if people == players and "cpu" in typed and "humans" in typed:
        raise BadUsage("--cpu does nothing when people take every seat")
    if "delay" in flags and "delay" not in typed:
        flags = frozendict(flags, delay=table_delay(flags["delay"], players))
    if people or "names" in flags:
        names = name_seats(flags.get("names", ""), players, people)
    else:  # as in a simulation, each goes by the name of its bot
        names = [printable(bots[place % len(bots)]) for place in range(players)]
    return seat(settings._replace(flags=flags), names, people)


def seat_online(settings: Settings) -> Settings:
    """Seat the --cpus computers, and leave the other seats for people."""
    kit = settings.kit
    if not all(built_in_bot(kit, name) for name in settings.flags["cpu"]):
        why = "serve takes no bot file, since a slow bot would stall every table"
        raise BadUsage(f"--cpu must be {listing(kit.bots)}; {why}")
    players = settings.options["players"]
    people = players - settings.flags["cpus"]
    if people < 1:
        raise BadUsage(f"--cpus must be from 0 to {players - 1}; --players adds seats")
    return seat(settings, [cpu_name(place) for place in range(players)], people)


# ---- Command line: modes, options and exit statuses ----------------------------------------------

SEED = Option("--seed", None, "the same number always deals the same cards", (0, 10**20))
LOOKS = (
    Option("--ascii", False, "use only ASCII, for a terminal that can't show suits"),
    Option("--plain", False, "use words and no pictures, for a screen reader"),
)
Given = Mapping[str, Any]  # the values of the options that were typed, by name
OPERANDS = "the operands"  # it has a space, so no option can have the same name
ABOUT_MODES = """\
With no mode as the first word, you play. To see a mode's options, put --help after its name. \
Moves can be piped in as UTF-8 text, one to a line. That plays one game, with no pauses or \
confirmations. The exit status is 0 after quit or the end of the input, 1 after a failure, 2 for a \
bad option and 130 after Ctrl-C. Set the environment variable NO_COLOR to turn colour off."""


class Mode(NamedTuple):
    """A word of the command line, such as `play`. Hand `main` a dict of them, by word.

    help      What the mode does, in a few words.
    run       `run(settings, terminal)` does it. It may raise BadUsage. `pydoc cards.Settings` and
              `pydoc cards.Terminal` say what it may use.
    options   The `Option`s that it takes. If --cpu is among them, its settings have seats.
    operands  What may follow the mode's name, as --help should show it.
    opening   `opening(given, terminal)` may ask for what the typed options leave open. It gets
              their values by name, and returns all that should count as typed.
    """

    help: str
    run: Callable[[Settings, Terminal], None]
    options: Sequence[Option] = LOOKS
    operands: str = ""
    opening: Callable[[Given, Terminal], Given] = lambda given, terminal: given


def usual_modes(kit: Kit) -> dict[str, Mode]:
    """Return the modes that `main` offers by default, for a game to add to, change or drop."""
    _, seats = players_option(kit).limits or (2, 100)
    delay = PACE._replace(limits=(0.0, 60))
    games = Option("--games", 1000, "games to play", (1, 10**9))
    timeout = Option("--timeout", 60, "seconds for a move", (0.01, 86400))
    bots = listing([*kit.bots, "a .py file that defines choose(view) or new_player(rng)"])
    each = "for one in each computer's seat, list them with commas"
    cpu = Option("--cpu", kit.cpu, f"the computer player: {bots}; {each}")
    playing = (
        *kit.options,
        Option("--humans", 1, "people at this keyboard; 0 to watch the computers", (0, seats)),
        Option("--names", "", "the players' names, people first, with commas"),
        cpu,
        SEED,
        delay,
        *LOOKS,
    )
    serving = (
        *kit.options,
        Option("--host", "127.0.0.1", "the address to listen on; 0.0.0.0 for your network"),
        Option("--port", kit.port, "the port to listen on; 0 picks a free one", (0, 65535)),
        Option("--cpus", 0, "computer seats at each table", (0, seats - 1)),
        cpu._replace(help=f"the computer player: {listing(kit.bots)}; {each}"),
        timeout,
        Option("--max-clients", MAX_CLIENTS, "people at once, the absent too", (1, 1_000_000)),
        SEED,
        delay._replace(default=0),  # `connect` asks for its own pace
    )
    connecting = (
        Option("--name", "", "your name; without it, that of a saved seat, or your login name"),
        Option("--room", "", "sit with the others who name this room"),
        Option("--rejoin", None, "take back the seat that has this code"),
        PACE,
        *LOOKS,
    )
    simulating = (
        *kit.options,
        cpu,
        games,
        SEED,
        Option("--show", None, "print this game of the simulation, move by move", (1, 10**9)),
        *LOOKS,
    )
    thinking = (
        f"seconds of processor time for a move, and at least {LOAD_SECONDS} to load; "
        f"a bot may take {REAL_TIME} times as long in real time"
    )
    ranking = (
        *[option for option in kit.options if option.name != "players"],
        games._replace(help="games for each pair to play"),
        Option("--csv", None, "also write the results to this file, for a spreadsheet"),
        SEED,
        Option("--jobs", None, "pairs that play at once; without it, one a core", (1, 1000)),
        timeout._replace(default=2, help=thinking),
        *LOOKS,
    )
    return {
        "play": Mode("play at this keyboard", play_locally, playing),
        "serve": Mode("host tables for friends", serve, serving),
        "connect": Mode("join a friend's table", connect, connecting, "[HOST[:PORT]]"),
        "simulate": Mode("pit computer players against each other", simulate, simulating),
        "tournament": Mode(
            f"rank bots, each of them {bots}", hold_tournament, ranking, "BOT BOT..."
        ),
    }


def describe_option(option: Option) -> str:
    """Give an option's help, with its limits and its default."""
    notes = []
    if option.limits and option is not SEED:
        low, high = option.limits
        notes.append(f"{low:g} to {high:,}")
    if option.default:
        notes.append(f"default {option.default}")
    if not notes:
        return option.help
    return f"{option.help} ({', '.join(notes)})"


def read_argument(option: Option, text: str) -> Any:
    try:
        return option.read(text)
    except Retry as reason:
        raise argparse.ArgumentTypeError(reason) from None


def make_parser(kit: Kit, word: str, mode: Mode) -> argparse.ArgumentParser:
    """Return the parser for one mode. It finds only the options that were typed."""
    parser = argparse.ArgumentParser(
        prog=command() if word == "play" else f"{command()} {word}",
        usage=f"%(prog)s [options] {mode.operands}".strip(),
        description=f"{kit.title}: {mode.help}.",
        conflict_handler="resolve",  # a game may have -h
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        color=False,  # or --help would be coloured, even with --plain
    )
    if mode.operands:
        parser.add_argument(OPERANDS, nargs="*", default=[], help=argparse.SUPPRESS)
    by_name: dict[str, Option] = {}
    for option in mode.options:
        by_name.setdefault(option.name, option)  # a game's own comes before ours of that name
    for name, option in by_name.items():
        how: dict[str, Any] = {"dest": name, "help": describe_option(option).replace("%", "%%")}
        if option.default is False:
            how["action"] = "store_true"
        else:
            how["type"] = partial(read_argument, option)
            how["metavar"] = "N" if option.limits else None
        parser.add_argument(*option.flags.split(), **how)
    return parser


def describe_modes(parser: argparse.ArgumentParser, modes: Mapping[str, Mode]) -> None:
    """Add to the help of playing, which is what a newcomer asks for, all else that there is."""
    for word, mode in modes.items():
        if word != "play":
            parser.add_argument_group(f"{word} {mode.operands}".strip(), mode.help)
    parser.epilog = ABOUT_MODES


def read_arguments(
    parser: argparse.ArgumentParser, arguments: Sequence[str], modes: Collection[str]
) -> dict[str, Any]:
    """Return the values that were typed, by name."""
    found, left_over = parser.parse_known_intermixed_args(arguments)
    for word in left_over:
        if word in modes:
            raise BadUsage(f"{word} must be the first word, with its options after it")
    if left_over and left_over[0] == sys.argv[1] and not left_over[0].startswith("-"):
        raise BadUsage(f"{quote(left_over[0])} is not a mode: choose {listing(modes)}")
    if left_over:
        raise BadUsage(f"this mode does not take {' '.join(left_over)}; --help lists its options")
    return vars(found)


def settle(kit: Kit, mode: Mode, given: Given, operands: Sequence[str]) -> Settings:
    """Fill in the defaults, and lay the table."""
    options = {option.name: given.get(option.name, option.default) for option in kit.options}
    flags = {option.name: option.default for option in mode.options if option not in kit.options}
    # A game's option takes the place of any flag of its name, which then keeps its default.
    games_own = {option.name for option in mode.options if option in kit.options}
    replaced = games_own.intersection(flags)
    typed = set(given) - replaced
    for name in typed - games_own:
        flags[name] = given[name]
    if mode.run is simulate and "show" in typed and "seed" not in typed:
        raise BadUsage("--show needs the --seed of the simulation")
    is_online = "cpus" in flags  # there, without a seed, the system's randomness deals
    if "seed" in flags and flags["seed"] is None and not is_online:
        flags["seed"] = SYSTEM_RANDOM.randrange(SEEDS)  # so that any game can be replayed
    if "cpu" in flags:
        flags["cpu"] = split_bots(flags["cpu"] or kit.cpu or next(iter(kit.bots)))
    settings = Settings(kit, frozendict(options), frozendict(flags), tuple(operands))
    if "cpu" not in flags:
        return settings
    return seat_online(settings) if is_online else seat_here(settings, typed)


def fix_hash_seed(kit: Kit) -> None:
    """Start Python again with the hash seed of a tournament, so that a bot file's games repeat."""
    if HASH_SEED.items() <= os.environ.items() or is_hosted():
        return
    os.environ.update(HASH_SEED)
    again = [sys.executable, game_script(kit), *sys.argv[1:]]
    if sys.platform == "win32":  # there exec would not wait
        signal.signal(signal.SIGINT, ignore)
        sys.exit(subprocess.call(again))
    os.execv(sys.executable, again)


def run_mode(kit: Kit, mode: Mode, given: dict[str, Any]) -> None:
    operands = given.pop(OPERANDS, ())
    if any(map(os.path.isfile, split_bots(str(given.get("cpu", ""))))):
        fix_hash_seed(kit)
    terminal = Terminal(kit, ascii_only="ascii" in given, plain="plain" in given)
    with bots_endings, contextlib.suppress(Quit):
        mode.run(settle(kit, mode, mode.opening(given, terminal), operands), terminal)


def prepare_process() -> None:
    """Make sure that no odd stream crashes us, and that no signal leaves the terminal in a mess."""
    # A stream that was closed before the start is None.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdin, io.TextIOWrapper):
        with contextlib.suppress(io.UnsupportedOperation):  # a debugger has begun to read it
            sys.stdin.reconfigure(errors="replace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ENDINGS:
        handle_signal(name, stop)


def run_command_line(kit: Kit, modes: Mapping[str, Mode] | None) -> None:
    if JOB in os.environ:
        Referee(kit, Job(*json.loads(os.environ.pop(JOB)))).run()
    prepare_process()
    modes = modes or usual_modes(kit)
    arguments = sys.argv[1:]
    word = arguments.pop(0) if arguments and arguments[0] in modes else "play"
    mode = modes.get(word, Mode("name one of its modes", ignore, options=()))
    parser = make_parser(kit, word, mode)
    if word == "play":
        describe_modes(parser, modes)
    try:
        try:
            given = read_arguments(parser, arguments, modes)
        finally:
            sys.stdout.flush()  # --help may have met a closed pipe
        if word not in modes:
            raise BadUsage(f"the first word must be {listing(modes)}")
        run_mode(kit, mode, given)
    except (BadUsage, Retry) as error:
        parser.error(printable(str(error)))
    except Fault as error:
        print(error, file=sys.stderr)  # a profiler would not show a text that was given to `exit`
        sys.exit(1)
    except KeyboardInterrupt as interruption:
        if interruption.args:  # it says where a bot was
            print(interruption, file=sys.stderr)
        sys.exit(130)
    except OSError as error:
        if has_descriptor(sys.stdout):  # or Python would complain again, as it flushes at the end
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or closed_on_windows:
            sys.exit(0)
        sys.exit(f"Can't go on: {error}")


def main(kit: Kit, modes: Mapping[str, Mode] | None = None) -> None:
    """Run a game's command line: `cards.main(KIT)`. Without `modes` it has the usual ones."""
    try:
        run_command_line(kit, modes)
    except SystemExit as end:
        raise end from None  # or IPython would try to show the error that led to it
