"""The table that every game is played at. It knows no game.

A game is its rules (a `Game`) and one small bundle (a `Kit`). `main(kit)` does the rest.
Each section below has one job and uses only those above it; a game's author needs the first three.
Only the names in `__all__` are promised to stay. Modules that are slow to load, or that some
systems lack, are imported where they are used.
"""

from __future__ import annotations

import argparse
import contextlib
import errno
import gc
import io
import itertools
import os
import random
import re
import shlex
import signal
import sys
import time
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from types import MappingProxyType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TextIO

if TYPE_CHECKING:
    import asyncio
    import socket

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


class Retry(ValueError):
    """What was typed won't do. A question is then asked again; a flag is a usage error."""


def printable(text: str) -> str:
    """Drop control characters, which could take over a terminal."""
    return "".join(char for char in text if char.isprintable() or char in JOINERS)


def tidy(text: str) -> str:
    """Undo letter case, stray spaces, invisible marks and a Chinese keyboard's full widths.

    A `Question` gets its lines tidied, so tidy any name or word that you compare them with.
    """
    if not text.isascii():
        # Normalising all of it would also turn the typo "²" into a move.
        text = re.sub("[！-～]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = re.sub("[\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]", "", text).replace("、", ",")
    return " ".join(text.casefold().split())


def brief(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def quote(text: str) -> str:
    """Show what was typed inside a message: in quotes, and cut short if it is long."""
    return repr(brief(text, 30))


def clean_name(text: str, kind: str = "name") -> str:
    """Keep a name in any script, less whatever could pass for a card, a question or a column."""
    name = printable(" ".join(text.split())).translate(str.maketrans("♠♥♦♣:：\u3164|", "♤♡♢♧   /"))
    name = "".join(itertools.dropwhile(lambda char: char in "?？= " or not width(char), name))
    name = " ".join(name.split())
    if len(name) > MAX_LENGTH[kind]:
        raise Retry(f"A {kind} can have at most {MAX_LENGTH[kind]} characters.")
    if "@" in name:
        raise Retry(f"A {kind} can't hold an @.")
    return name


def unique_name(name: str, taken: Iterable[str]) -> str:
    used = set(map(tidy, taken))
    tries = itertools.chain([name], (f"{name} #{count}" for count in itertools.count(2)))
    return next(attempt for attempt in tries if tidy(attempt) not in used)


def listing(items: Iterable[str], word: str = "or") -> str:
    """Join one or more items as in "a, b or c", or with another last `word`."""
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Give "1 chip" or "2 chips" for `counted(count, "chip")`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def width(text: str) -> int:
    """Count terminal columns: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def pad(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Set rows of cells in straight, indented columns, and return a line for each row."""
    widths = [max(map(width, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(pad, row, widths)).rstrip() for row in rows]


def bar(share: float, length: int = 20) -> str:
    """Draw a share from 0 to 1 as a bar, which a screen reader is spared."""
    return ("█" * int(min(share, 1) * length)).ljust(length, "░")


def shell_words(*words: object) -> str:
    """Write words so that they can be pasted into a shell."""
    if os.name == "nt":  # cmd knows only double quotes
        return " ".join(f'"{w}"' if re.search(r"[\s&|<>^()]", f"{w}") else f"{w}" for w in words)
    return shlex.join(map(str, words))


def command() -> str:
    """Return the command that started this program, as its user typed it."""
    script = os.environ.get("CARDS_COMMAND") or sys.argv[0]  # memory.sh passes on its own name
    if script.endswith(".py"):
        python = os.path.basename(sys.executable)
        module = getattr(sys.modules["__main__"], "__spec__", None)
        return shell_words(python, "-m", module.name) if module else shell_words(python, script)
    folder, name = os.path.split(script)
    return shell_words(name if folder in os.get_exec_path() else script)


# ---- Cards: the deck, and reading a card ---------------------------------------------------------

RANK_WORDS = {
    "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven", "8": "eight",
    "9": "nine", "10": "ten", "J": "jack", "Q": "queen", "K": "king", "A": "ace",
}  # fmt: skip
"""Each rank and its word, from the lowest to the highest."""
SUITS = {"♠": "spades", "♥": "hearts", "♦": "diamonds", "♣": "clubs"}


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


def parse_hand(text: str) -> tuple[Card, ...]:
    """Read cards such as `Q♠`, `♠Q`, `qs` or `queen of spades`; raise ValueError for others."""
    suits = dict(zip("♤♡♢♧", SUITS))
    for symbol, word in SUITS.items():
        suits |= dict.fromkeys((word, word[:-1], word[0], symbol), symbol)
    ranks = {word: rank for rank, word in RANK_WORDS.items()}
    ranks |= {rank.lower(): rank for rank in RANK_WORDS} | {"t": "10"}
    rank, suit = f"({'|'.join(ranks)})", f"({'|'.join(suits)})"
    card = re.compile(f"(?:{rank}(?: of | ?){suit}|{suit} ?{rank}) ?")
    text = tidy(tidy(text).replace(",", " "))
    hand: list[Card] = []
    start = 0
    while start < len(text):
        if not (found := card.match(text, start)):
            word = text[text.rfind(" ", 0, start) + 1 :].split()[0]
            raise Retry(f"Unknown card {quote(word)}: give a rank and a suit, such as AS or 10H.")
        hand.append(Card(ranks[found[1] or found[4]], suits[found[2] or found[3]]))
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


class Stopped(SystemExit):
    """A signal has asked the program to end."""


class Game(Protocol):
    """The rules. They do no I/O."""

    turn: int | None  # the seat to move, or None when the game is over
    winners: tuple[int, ...]  # seats; empty until the end

    def view(self, seat: int) -> Any:
        """All that this seat may know, with its `seat` and its `moves` (empty off turn)."""

    def apply(self, move: str) -> Any:
        """Make a move and return what everyone may learn, or raise IllegalMove."""


Player = Callable[[Any], str]  # from a view to a move
Bot = Callable[[random.Random], Player]  # makes a player for one game
Watcher = Callable[[Any], None]
Names = Sequence[str]
"""The players' names, by seat, as a `Kit`'s functions get them."""


def ignore(*_: object) -> None:
    pass


def play(game: Game, players: Sequence[Player], watch: Watcher | None = None) -> None:
    """Play to the end, with a player for each seat. `watch` gets the outcome of each move."""
    while (seat := game.turn) is not None:
        event = game.apply(players[seat](game.view(seat)))
        if watch:
            watch(event)


def make_bots(**strategies: Callable[[random.Random, Any], str]) -> dict[str, Bot]:
    """Turn functions of (rng, view) into a `Kit`'s bots: `make_bots(expert=choose_well)`."""
    return {name: partial(partial, strategy) for name, strategy in strategies.items()}


def require(name: str, value: int, low: int, high: int | None = None) -> None:
    """Raise ValueError unless an argument is in its range: `require("players", players, 2, 6)`."""
    if value < low or (high is not None and value > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be {allowed}, not {value}")


class Option(NamedTuple):
    """A flag: `Option("-n --players", 2, "seats", (2, 6))`. A default of False makes a switch."""

    flags: str
    default: Any
    help: str
    limits: tuple[float, float] | None = None  # lowest and highest; both whole for a whole number

    @property
    def flag(self) -> str:
        return sorted(self.flags.split(), key=lambda flag: flag.startswith("--"))[-1]

    @property
    def name(self) -> str:
        return self.flag.lstrip("-").replace("-", "_")

    def read(self, text: str, label: str = "") -> Any:
        """Read what was typed: a number within its limits, or one like its default, or a text."""
        if not self.limits:
            with contextlib.suppress(ValueError):
                if type(self.default) in (int, float):
                    return type(self.default)(text)
            return text
        low, high = self.limits
        whole = isinstance(low, int)
        with contextlib.suppress(ValueError):
            if low <= (number := int(tidy(text)) if whole else float(tidy(text))) <= high:
                return number
        kind = "a whole number" if whole else "a number"
        raise Retry(f"{label}{quote(text)} is not {kind} from {low:g} to {high}.")


class Question(NamedTuple):
    """`read` turns a tidied line into an answer or a further question, or raises IllegalMove.

    A `kind` of "confirm" checks on a rash move, and piped input answers it "yes" unasked.
    One of "pause" is never answered by a key that was pressed before it was shown.
    Any of its `words` goes to `read` even if a command, such as `status`, is spelt the same.
    """

    text: str
    read: Callable[[str], str | Question]
    kind: str = "move"
    words: Sequence[str] = ()


def choose_word(text: str, words: Sequence[str]) -> str:
    """Return the word that a tidied text is, or is the start of; or else raise IllegalMove."""
    exact = [word for word in words if tidy(word) == text]
    fits = exact or [word for word in words if text and tidy(word).startswith(text)]
    if len(set(fits)) == 1:
        return fits[0]
    if fits:
        raise IllegalMove(f"{quote(text)} could mean {listing(fits)}. Type a little more.")
    typed = f"{quote(text)} is not a choice here." if text else "You typed nothing."
    raise IllegalMove(f"{typed} Type {listing(words)}.")


def ask_choice(view: Any, names: Names) -> Question:
    moves = list(getattr(view, "moves", ()))
    if not moves or not all(isinstance(move, str) for move in moves):
        raise Fault("The view of the seat to move needs `moves`: one or more strings.")
    return Question(listing(moves), partial(choose_word, words=moves))


AGAIN = Question("Play again? (yes or no)", partial(choose_word, words=("yes", "no")), "again")


class Kit(NamedTuple):
    """All that a game hands to `main`. Its text is plain Unicode, and `Terminal` draws it."""

    title: str
    rules: str
    game: Callable[..., Game]  # called with a random stream, and the options by name
    options: Sequence[Option]  # one of them is --players
    bots: Mapping[str, Bot]  # one named "expert" gives the hints
    show_view: Callable[[Any, Names], str]
    show_event: Callable[[Any, Names], str]
    ask: Callable[[Any, Names], Question] = ask_choice
    intro: str = ""  # the game in a few lines, shown at the start and by `help`
    cpu: str = ""  # the default bot; the first if empty
    fallback: Callable[[Any], str] = lambda view: next(iter(view.moves))  # if time runs out
    show_deal: Callable[[Any], str] = lambda view: ""  # news for one seat alone, off its turn
    is_out: Callable[[Any], bool] = lambda view: False  # once all people are, computers hurry
    gain: tuple[str, Callable[[Any], tuple[float, int]]] | None = None  # label; (amount, rounds)
    max_moves: int = 1_000_000  # a simulated game this long has stalled
    port: int = 8000
    alarm: str = ""  # a regular expression for a word to paint red
    spoken: Callable[[str], str] = str  # rewrites a line's own signs for a screen reader
    screen: Callable[[Match, Terminal], None] | None = None  # plays a local match its own way
    hint: Callable[[random.Random, Any, Names], str] | None = None  # the expert's move, and why
    stronger: Mapping[str, str] = {}  # by bot, the flag for the next stronger one


def show_help(kit: Kit, commands: Iterable[str]) -> str:
    return f"{kit.intro}\nYou can also type: {', '.join(['help', *commands, 'quit'])}.".lstrip()


def respond(kit: Kit, question: Question, line: str, commands: Mapping[str, Any]) -> str | Question:
    """Read one line, from a keyboard or a socket. Raises Quit, or Retry with a reply to show."""
    if len(line) > MAX_LINE:
        raise Retry(TOO_LONG)
    text = tidy(line)
    if text not in map(tidy, question.words):
        if text in QUIT_WORDS:
            raise Quit
        if text in ("help", "?"):
            raise Retry(show_help(kit, commands))
        if text in commands or text == "hint":
            raise Retry(commands.get(text, lambda: "There is no hint for this question.")())
    try:
        return question.read(text)
    except ValueError as reason:  # also from a plain int(text)
        raise Retry(reason) from None


def show_winners(winners: Sequence[int], names: Names) -> str:
    """Say who won, given their seats."""
    who = listing([names[seat] for seat in winners] or ["Nobody"], "and")
    verb = "share the win" if len(winners) > 1 else "win" if who == YOU else "wins"
    return f"\n{who} {verb}!"


# ---- Terminal: drawing, wrapping, colour and the input loop --------------------------------------

CARD = "(10|[2-9JQKA])([♠♥♦♣])"
HAND, SAYS = "Your hand: ", " says: "
TO_ASCII = str.maketrans("♠♥♦♣┌┐└┘─│█░►·→", "SHDC++++-|#.>.=")
ART = "".join(map(chr, TO_ASCII))
CLEAR_SCREEN, CLEAR_ROW, ERASE_ROW_ABOVE = "\033[H\033[2J", "\r\033[K", "\033[A\r\033[K"
OBEY_ESCAPES = 4  # Windows' ENABLE_VIRTUAL_TERMINAL_PROCESSING
KEEP_BYTES = "surrogateescape"
KEY_REPEAT = 0.7  # seconds, at most, before a held key comes again
ENTER_FULL_SCREEN, LEAVE_FULL_SCREEN = "\033[?1049h", "\033[?1049l"


def wrap(line: str, columns: int) -> list[str]:
    """Break a line between words. Unlike textwrap, this counts wide characters as two."""
    rows, indent = [""], "    " if line.startswith("  ") else "  "
    for word in re.findall(r" *[^ ]+(?: \(?\d{1,3}\)?[,.]?(?![^ ]))?", line):  # and its price
        for piece in [word] if width(indent + word.lstrip()) <= columns else word:
            if rows[-1] and width(rows[-1] + piece) > columns:
                rows.append(indent + piece.lstrip())
            else:
                rows[-1] += piece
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
    if not art and width(line) <= columns:
        return [line]
    noted_card = CARD + r"(?: \(([^()]*)\))?"
    found = list(re.finditer(noted_card, line))
    if not art or 8 * len(found) > columns or any(len(card[3] or "") > 7 for card in found):
        before, *words = re.sub(noted_card, "\n", line).split("\n")
        if width(line) <= columns or not found or "".join(words[:-1]).strip(", "):
            return [line]
        rows = [before, *grid([card[0] for card in found], columns), words[-1].strip(", ")]
        return list(filter(None, rows))
    faces = [
        ("┌─────┐", f"│{rank + suit:<5}│", "│     │", f"│{rank + suit:>5}│", "└─────┘", note)
        for rank, suit, note in (card.groups("") for card in found)
    ]
    rows = [" ".join(part.center(7) for part in row).rstrip() for row in zip(*faces)]
    return [re.sub(noted_card, r"\1\2", line), *filter(None, rows)]


def in_words(line: str) -> str:
    """Rewrite a line for a screen reader."""
    line = re.sub(f"(?<=[♠♥♦♣)]) +(?={CARD})", ", ", line)
    line = re.sub(CARD, lambda card: Card(*card.groups()).in_words(), line)
    line = re.sub("^== (.*) ==$", r"\1.", line).replace(" | ", "; ")
    return re.sub("  +", ", ", re.sub("[█░►]", "", line).strip())


def pack(lines: Iterable[str], longest: int) -> list[str]:
    """Save rows: drop blank lines, and join sentences into lines of up to this width."""
    packed = [""]
    for line in filter(None, lines):
        joined = f"{packed[-1]}  {line}"
        if line[-1] == packed[-1][-1:] == "." and width(joined) <= longest and SAYS not in joined:
            packed[-1] = joined
        else:
            packed.append(line)
    return packed[1:]


def has_descriptor(stream: TextIO) -> bool:
    """IDLE's streams have none, though they are a screen and a keyboard."""
    with contextlib.suppress(OSError, AttributeError):
        return stream.fileno() >= 0
    return False


def is_terminal(stream: TextIO, console_mode: int = 0) -> bool:
    """On Windows NUL claims to be one, so there it must also accept a console's mode."""
    if sys.platform == "win32" and stream.isatty() and has_descriptor(stream):
        import ctypes
        import msvcrt

        kernel, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        found = kernel.GetConsoleMode(handle, ctypes.byref(mode))
        return bool(found and kernel.SetConsoleMode(handle, mode.value | console_mode))
    return stream.isatty()


def typed_lines() -> Iterator[str]:
    """Read standard input as its byte-order mark says; or as UTF-8; or else as the system does."""
    stdin = sys.stdin
    if has_descriptor(stdin):
        # Not sys.stdin: Python aborts at exit if another thread is waiting on that.
        raw = open(stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
        if not (start := raw.peek(2)[:2]):
            return
        wide = start in (b"\xff\xfe", b"\xfe\xff")
        stdin = io.TextIOWrapper(raw, *("utf-16", "replace") if wide else ("utf-8", KEEP_BYTES))
    while line := (rest := stdin.readline(MAX_LINE + 1)):
        while rest and not rest.endswith("\n"):  # of a huge line, only the start is kept
            rest = stdin.readline(65536)
        if re.search("[\udc80-\udcff]", line):
            line = line.encode(errors=KEEP_BYTES).decode(sys.stdin.encoding, "replace")
        yield line.removesuffix("\n")


def handle_signal(name: str, handler: Any) -> Any:
    """Set a handler if this system has the signal, and return the old one."""
    return signal.signal(getattr(signal, name), handler) if hasattr(signal, name) else None


class Terminal:
    """A player's screen and keyboard, as a `Mode` or a `Kit.screen` is handed them.

    They may call `say`, `ask`, `introduce`, `pause`, `clear`, `full_screen`, `size` and `render`,
    read `interactive`, `redraws` and `plain`, and change `commands`.
    """

    def __init__(self, kit: Kit, ascii_only: bool = False, plain: bool = False) -> None:
        self.kit = kit
        self.commands = {"rules": lambda: kit.rules, "status": lambda: "No game has begun."}
        self.encoding = "ascii" if ascii_only else sys.stdout.encoding or "utf-8"
        self.ascii = ART.encode(self.encoding, "ignore").decode(self.encoding) != ART
        self.plain = plain
        self.visible = is_terminal(sys.stdout)
        self.interactive = is_terminal(sys.stdin)
        self.has_keys = self.interactive and has_descriptor(sys.stdin)
        capable = has_descriptor(sys.stdout) and os.environ.get("TERM") != "dumb"
        self.redraws = capable and not plain and is_terminal(sys.stdout, OBEY_ESCAPES)
        self.colour = self.redraws and not os.environ.get("NO_COLOR")
        self.unread: deque[str] = deque(maxlen=200)  # lines since the last answer
        self.fills_screen = False
        self.progress_shown = self.answered = time.monotonic()
        self.lines = typed_lines()
        self.readline: Any = None
        if self.has_keys and self.visible:
            handle_signal("SIGCONT", self.resume)
            with contextlib.suppress(ImportError):
                self.readline = __import__("readline")  # which gives input() line editing
        self.edits = self.readline and self.redraws

    @staticmethod
    def size() -> tuple[int, int]:
        """Return the columns and the rows, as `shutil` would; it is slow to load."""
        found: Sequence[int] = (0, 0)
        with contextlib.suppress(OSError, AttributeError):
            found = os.get_terminal_size(sys.stdout.fileno())
        wanted = [os.environ.get(name, "") for name in ("COLUMNS", "LINES")]
        columns, rows = (int(text) if text.isdecimal() else 0 for text in wanted)
        return columns or found[0] or 80, rows or found[1] or 24

    def render(self, line: str, art: bool = False) -> list[str]:
        """Turn one line into the rows that this terminal can show."""
        columns, _ = self.size()
        if not line.isascii():
            line = "".join(map(self.spell, line))
        if talk := re.match(f"[^:]*{SAYS}", line):
            rows = [line]
        elif self.plain:
            rows = [in_words(self.kit.spoken(line))]
        elif line.startswith("== ") and line.endswith(" =="):
            rows = [f"── {line[3:-3]} " + "─" * (min(columns, 80) - width(line) + 2)]
        elif line.startswith(HAND):
            rows = draw_hand(line, columns, art and self.visible)
        else:
            rows = grid(line.split(" | "), columns)
        if self.visible or not line.startswith("? "):  # a script wants its question in one line
            rows = [part for row in rows for part in wrap(row, columns)]
        if self.colour and not talk:
            rows = [self.paint(row, line) for row in rows]
        return [row.translate(TO_ASCII) for row in rows] if self.ascii else rows

    def spell(self, char: str) -> str:
        """Keep a character of a name if it can be shown, or else drop its accent, or escape it."""
        if char in ART or char.encode(self.encoding, "ignore"):
            return char
        bare = unicodedata.normalize("NFD", char)[0]
        return bare if bare.isascii() else char.encode("ascii", "backslashreplace").decode()

    def paint(self, row: str, line: str) -> str:
        red = "(10|[2-9JQKA])[♥♦]"
        if self.kit.alarm and (alarm := re.search(self.kit.alarm, line)):
            red += "|" + re.escape(alarm[0])
        row = re.sub(red, "\033[31m\\g<0>\033[39m", row)
        return f"\033[1m{row}\033[0m" if line.startswith(("? ", "== ")) else row

    def write(self, text: str) -> None:
        print(text, end="", flush=True)

    def say(self, text: str, kind: str = "") -> None:
        """Show one or more lines, or a question of this kind. A hand is drawn once a turn."""
        rows = []
        for line in text.split("\n"):
            rows += self.render(line, art=line not in self.unread)
            self.unread.append(line)
        self.write("\n".join(rows) + "\n")
        if kind in ("move", "confirm", "pause") and self.redraws and self.interactive:
            self.fit()

    def fit(self) -> None:
        """If what came since the last answer has scrolled away, set it tighter."""
        (columns, height), lines = self.size(), list(self.unread)
        twice = {line for line in lines if line.startswith(HAND) and lines.count(line) > 1}
        for hand in twice:  # at the deal, and again at the turn
            lines.remove(hand)
        if sum(len(self.render(line, art=True)) for line in lines) + len(twice) < height:
            return
        for art, longest in ((True, 0), (False, 0), (False, columns), (False, columns * height)):
            rows = [row for each in pack(lines, longest) for row in self.render(each, art)]
            if len(rows) < height:
                self.write(CLEAR_SCREEN + "\n".join(rows) + "\n")
                return

    def show_prompt(self) -> None:
        typed = self.readline.get_line_buffer() if self.readline else ""
        self.write("> " + ("" if typed.endswith("\n") else typed))  # libedit keeps the last line

    def show_progress(self, done: float, total: int) -> None:
        if self.redraws and time.monotonic() > self.progress_shown + 0.2:
            self.progress_shown = time.monotonic()
            self.write(CLEAR_ROW + self.render(f"{bar(done / total)} {done:,.0f} of {total:,}")[0])

    def clear_row(self) -> None:
        self.write(CLEAR_ROW if self.redraws else "")

    def read(self, prompt: str = "> ") -> str:
        """Return the next line, or raise Quit."""
        try:
            if self.readline:
                return input(prompt)
            self.write(prompt if self.interactive else "")
            return next(self.lines)
        except (EOFError, StopIteration, OSError):
            self.write("\n" if self.interactive else "")
            raise Quit from None

    def ask(self, question: Question, tell: Watcher | None = None, **commands: Any) -> str:
        """The input loop. `tell` shows refusals, and what any command's function returns."""
        while True:
            before, is_pause = self.answered, question.kind == "pause" and self.interactive
            if is_pause and self.has_keys:
                self.drop_typing()
            if question.kind == "confirm" and not self.interactive:
                line, question = "yes", question._replace(kind="move")  # to ask, if that is refused
            else:
                self.say(f"? {question.text}", question.kind)
                line, self.answered = self.read(), time.monotonic()
                self.unread.clear()
            if is_pause and self.answered < before + KEY_REPEAT:
                continue  # in IDLE, where keys can't be dropped beforehand
            try:
                answer = respond(self.kit, question, line, self.commands | commands)
            except Retry as reason:
                (tell or self.say)(str(reason))
                continue
            if not isinstance(answer, Question):
                return answer
            question = answer

    def introduce(self, title: str, *commands: str) -> None:
        """Show a title, the game in a few lines, and what can be typed."""
        self.say(f"{title}\n{show_help(self.kit, [*self.commands, *commands])}")
        self.unread.clear()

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
                while self.take_key():
                    quiet_from = time.monotonic() + KEY_REPEAT

    def take_key(self) -> bool:
        """Discard a key that is waiting, if there is one."""
        if sys.platform == "win32":
            import msvcrt

            return bool(msvcrt.kbhit() and msvcrt.getwch())
        import select

        return bool(select.select([sys.stdin], [], [], 0)[0] and os.read(sys.stdin.fileno(), 4096))

    @contextlib.contextmanager
    def keyboard_restored(self, echo: bool = True) -> Iterator[None]:
        if sys.platform == "win32" or not self.has_keys:
            yield
            return
        import termios
        import tty

        settings = termios.tcgetattr(sys.stdin)
        try:
            if not echo:
                tty.setcbreak(sys.stdin, termios.TCSANOW)
            yield
        finally:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)

    def clear(self) -> None:
        """Wipe the screen or, where that can't be done, scroll it out of sight."""
        self.write(CLEAR_SCREEN if self.redraws else "\n" * self.size()[1])
        self.unread.clear()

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
        asking = bool(self.unread) and self.unread[-1].startswith("? ")
        if self.fills_screen:
            rows = [row for line in self.unread for row in self.render(line, art=True)]
            self.write(ENTER_FULL_SCREEN + CLEAR_SCREEN + "\n".join(rows) + "\n")
        elif asking:
            self.say(self.unread.pop())
        if asking:
            self.show_prompt()


# ---- Computers: built-in bots and bot files ------------------------------------------------------

starting_folder = cache(os.getcwd)


def describe_error(error: BaseException, path: str) -> str:
    """Name an exception briefly, and the last line of the bot's own file that it passed through."""
    import traceback

    steps = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in steps if frame.f_code.co_filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines.append(error.lineno or 1)
    what = " ".join(brief(traceback.format_exception_only(type(error), error)[-1], 100).split())
    return f"{path}, line {lines[-1]}: {printable(what)}" if lines else f"{path}: {printable(what)}"


class BotFile:
    """One seat's own copy of a bot's file, and of any module that it imports from beside it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.folder = os.path.dirname(os.path.abspath(path))
        self.search = [*sys.path[1:], self.folder, *sys.path[:1]]  # the standard library first
        self.modules = {"__bot__": ModuleType("__bot__")}
        self.names = vars(self.modules["__bot__"])
        self.names["__file__"] = path
        random.seed(0)
        with open(path, "rb") as file:
            self.call(lambda: exec(compile(file.read(), path, "exec", 0, True), self.names))
        if not callable(self.names.get("choose", self.names.get("new_player"))):
            raise Fault(f"{path} must define a function choose(view) or new_player(rng)")

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Run the bot's code. Only meanwhile does Python know its modules and its folder."""
        shared, usual_search, sys.path = len(sys.modules), sys.path, self.search
        sys.modules.update(self.modules)
        try:
            return function(*arguments)
        except (KeyboardInterrupt, Stopped):
            raise
        except BaseException as error:
            raise Fault(describe_error(error, self.path)) from error
        finally:
            sys.path = usual_search
            for name in list(sys.modules)[shared:]:
                home = os.path.join(self.folder, name.partition(".")[0])
                if name in self.modules or os.path.isfile(f"{home}.py") or os.path.isdir(home):
                    self.modules[name] = sys.modules.pop(name)

    def sit(self, rng: random.Random) -> Player:
        random.seed(rng.random())  # so that --seed repeats a bot that uses the random module
        choose = self.names.get("choose") or self.call(self.names["new_player"], rng)
        if not callable(choose):
            raise Fault(f"{self.path}: new_player(rng) must return a function choose(view)")
        return partial(self.move, choose)

    def move(self, choose: Player, view: Any) -> str:
        move = self.call(choose, view)
        if isinstance(move, str) and move in view.moves:
            return move
        chosen, moves = printable(brief(self.call(repr, move), 40)), ", ".join(view.moves)
        raise Fault(f"{self.path} chose {chosen}, but the moves were {brief(moves, 60)}")


def find_bot(kit: Kit, name: str) -> Bot:
    """Return a built-in bot, once it has shown that it makes a player, or else load a file."""
    if bot := {tidy(known): bot for known, bot in kit.bots.items()}.get(tidy(name)):
        cause: object = "it returned no player"
        try:
            if callable(bot(random.Random(0))):
                return bot
        except (AttributeError, TypeError) as error:
            cause = error
        raise Fault(f"A bot takes rng and returns a player, and {name} does not ({cause}).")
    os.chdir(starting_folder())  # an earlier bot may have left it, to be beside its own files
    if not os.path.isfile(name):
        raise BadUsage(f"there is no bot file {name}; the built-in bots are {', '.join(kit.bots)}")
    try:
        return BotFile(name).sit
    except Fault as error:
        raise BadUsage(error) from None


# ---- Matches: the settings, and one game with its players ----------------------------------------

HURRY = 0.7  # once all the people are out, each pause is this share of the last
SEEDS = 1_000_000_000  # of those that we choose
SYSTEM_RANDOM = random.SystemRandom()


class Settings(NamedTuple):
    """The command line, worked out once. A `Mode` is handed it, and can't change it."""

    kit: Kit
    options: Mapping[str, Any]  # the game's, by name
    flags: Mapping[str, Any]  # the mode's, by name
    operands: tuple[str, ...] = ()  # the words after the mode
    names: tuple[str, ...] = ()  # by seat; people come first
    computers: tuple[Bot, ...] = ()  # for the seats after the people's

    @property
    def people(self) -> int:
        return len(self.names) - len(self.computers)


def stream(seed: object, purpose: object) -> random.Random:
    """Give each purpose its own random numbers, so that one bot's choices never change a deal."""
    return SYSTEM_RANDOM if seed is None else random.Random(f"{seed}/{purpose}")


def cpu_name(seat: int) -> str:
    return f"CPU {seat}"


def table_delay(delay: float, players: int) -> float:
    """Shorten a delay so that a round of a big table takes no longer than one of six."""
    return delay * min(6 / players, 1)


def expect(value: Any, kind: Any, cure: str) -> Any:
    """Catch a slip in a new game where it is made, and not further on in this file."""
    if not isinstance(value, kind):
        raise Fault(f"{cure}, not {quote(str(value))}.")
    return value


def call_kit(kit: Kit, field: str, takes: str, /, *arguments: object, **options: object) -> Any:
    """Call a function of the Kit, and say what it must take if it can't be called so."""
    try:
        return getattr(kit, field)(*arguments, **options)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:  # it is from the game's own code
            raise
        raise Fault(f"The Kit's {field} must take {takes}: {error}.") from None


def try_out(kit: Kit, options: Mapping[str, Any]) -> None:
    """Deal once, so that a game that can't be played says so before anyone sits down."""
    try:
        game = call_kit(kit, "game", "rng and each option by name", random.Random(0), **options)
    except ValueError as error:
        raise BadUsage(error) from None
    expect(getattr(game, "turn", "nothing"), (int, type(None)), "The game needs a `turn`: a seat")


class Match:
    """One game and who plays it, at a keyboard, on a server or in a simulation.

    A `Kit.screen` is handed one. It may read `game`, `names`, `people` and `settings`, and it
    calls `play`, with `computer_move` for the computers.
    """

    def __init__(self, settings: Settings, seed: object) -> None:
        self.settings = settings
        self.kit = settings.kit
        self.seed = seed
        self.names = list(settings.names)
        self.people = settings.people
        self.game = self.kit.game(stream(seed, "deal"), **settings.options)
        bots = enumerate(settings.computers, self.people)
        self.players = {seat: bot(stream(seed, seat)) for seat, bot in bots}  # the computers'
        self.delay = 0.0  # before the latest computer move

    def computer_move(self, view: Any) -> str:
        return self.players[self.game.turn or 0](view)

    def play(self, person: Player, computer: Player, watch: Watcher, tell: Watcher) -> None:
        """Play to the end. A person whose move is refused is told why, and moves again."""
        while self.game.turn is not None:
            try:
                play(self.game, [person] * self.people + [computer] * len(self.players), watch)
            except IllegalMove as refusal:
                if self.game.turn in self.players:
                    name = self.names[self.game.turn]
                    raise Fault(f"{name} must choose one of view.moves: {refusal}") from None
                tell(str(refusal))
            except (IndexError, TypeError):
                if self.game.turn in (None, *range(len(self.names))):
                    raise
                seats = f"a seat from 0 to {len(self.names) - 1}, or None at the end"
                raise Fault(f"The game's turn must be {seats}, not {self.game.turn!r}.") from None
        expect(self.game.winners, Collection, "The game's winners must be a tuple of seats")

    def pace(self, delay: float) -> float:
        """Return the pause before a computer moves: this delay, unless every person is out."""
        people = [seat for seat in range(self.people) if seat not in self.players]
        all_out = people and all(self.kit.is_out(self.game.view(seat)) for seat in people)
        self.delay = self.delay * HURRY if all_out else delay
        return self.delay

    def question(self, view: Any) -> Question:
        question: Question = call_kit(self.kit, "ask", "(view, names)", view, self.names)
        expect(question, Question, "The Kit's ask must return a cards.Question")
        return question._replace(words=[*question.words, *map(str, getattr(view, "moves", ()))])

    def show_event(self, event: Any) -> str:
        text: str = call_kit(self.kit, "show_event", "(event, names)", event, self.names)
        return text

    def show_view(self, seat: int, heading: str = "Where things stand") -> str:
        view = call_kit(self.kit, "show_view", "(view, names)", self.game.view(seat), self.names)
        expect(view, str, "The Kit's show_view must return its text")
        result = show_winners(self.game.winners, self.names) if self.game.turn is None else ""
        return f"\n== {heading} ==\n{view}{result}"

    def show_hint(self) -> str:
        kit, view = self.kit, self.game.view(self.game.turn or 0)
        rng = stream(self.seed, repr(view))  # so asking changes nothing, and gives the same again
        advice = kit.hint(rng, view, self.names) if kit.hint else kit.bots["expert"](rng)(view)
        return f"The expert's move: {advice}"

    def tally(self, wins: Counter[str]) -> str:
        """Add the result to the wins by name, and say how they stand."""
        wins.update(self.names[seat] for seat in self.game.winners)
        scores = [f"{name} ({count})" for name, count in wins.most_common() if name in self.names]
        return f"Wins so far: {', '.join(scores) or 'none'}"


# ---- Local play: people and computers at one keyboard --------------------------------------------


def tell_story(match: Match, terminal: Terminal, first: bool) -> None:
    """Play a match as text that scrolls, and pass the keyboard if there are several people."""
    kit, game, names = match.kit, match.game, match.names
    hot_seat = match.people > 1 and terminal.interactive
    hints = {"hint": match.show_hint} if kit.hint or "expert" in kit.bots else {}
    story: list[str] = []  # a text for each move
    seen: dict[int, int] = {}  # by seat, how much of it came before that person's latest move

    def person(view: Any) -> str:
        seat = game.turn or 0
        unseen = story[seen.get(seat, 0) :]
        if hot_seat and (seat not in seen or len(unseen) > 1):  # unless they have just moved
            text = f"Pass the keyboard to {names[seat]}, then press Enter."
            terminal.ask(Question(text, str, "pause"), status=lambda: f"{names[seat]} is next.")
            terminal.clear()
            for text in unseen:
                terminal.say(text)
        heading = "Your turn" if names[seat] == YOU else f"Your turn, {names[seat]}"
        terminal.say(match.show_view(seat, heading))
        status = partial(match.show_view, seat)
        move = terminal.ask(match.question(view), None, status=status, **hints)
        if hot_seat:
            terminal.clear()
        seen[seat] = len(story)
        return move

    def computer(view: Any) -> str:
        terminal.pause(match.pace(match.settings.flags["delay"]))
        return match.computer_move(view)

    def show_deal() -> None:
        if match.people == 1 and (text := kit.show_deal(game.view(0))):
            terminal.say(text)

    def watch(event: Any) -> None:
        story.append(match.show_event(event))
        terminal.say(expect(story[-1], str, "The Kit's show_event must return its text"))
        show_deal()

    hidden = hot_seat and terminal.redraws  # so that no hand is left in the scrollback
    with terminal.full_screen() if hidden else contextlib.nullcontext():
        if first:
            terminal.introduce(f"== {kit.title} ==", *hints)
        show_deal()
        match.play(person, computer, watch, terminal.say)
    if hidden:
        terminal.say("\n".join(story[max(seen.values(), default=0) :]))


def play_locally(settings: Settings, terminal: Terminal) -> None:
    """Play one match after another, for as long as the people like."""
    wins: Counter[str] = Counter()
    seed, people = settings.flags["seed"], deque(settings.names[: settings.people])
    for number in itertools.count():
        names = (*people, *settings.names[len(people) :])
        replay = f"--seed {seed}"
        if names != settings.names:
            replay += " --names " + shell_words(",".join(people))
        match = Match(settings._replace(names=names), seed)
        try:
            if settings.kit.screen:
                settings.kit.screen(match, terminal)
            else:
                tell_story(match, terminal, first=number == 0)
            terminal.say(show_winners(match.game.winners, names))
            if not terminal.interactive:
                return
            beaten = set(map(tidy, settings.flags["cpu"] if settings.computers else ()))
            tips = [flag for name, flag in settings.kit.stronger.items() if name in beaten]
            won = match.game.winners and set(match.game.winners).isdisjoint(match.players)
            if won and tips and len(tips) == len(beaten):
                terminal.say(f"For a stronger computer, try {tips[-1]}")
            terminal.say(tally := match.tally(wins))
            if terminal.ask(AGAIN, status=partial(str, tally)) == "no":
                return
        except Fault as error:
            raise Fault(f"{error}\nThis happens again with {replay}") from None
        except KeyboardInterrupt:
            terminal.write("\n")
            raise
        finally:
            terminal.write(f"Replay this game with {replay}\n")
        seed = stream(seed, "next").randrange(SEEDS)
        people.rotate(-1)  # so that each opens in turn


# ---- Simulation: computers against each other ----------------------------------------------------

Totals = defaultdict[tuple[str, str], float]  # by a bot's name, and "wins", "gain" or "rounds"


def show_share(wins: float, games: float) -> list[str]:
    """Give a win rate, its bar, and Wilson's 95% interval, which stays honest near 0% and 100%."""
    z = 1.96
    centre = wins + z * z / 2
    spread = z * (max(wins * (games - wins), 0) / games + z * z / 4) ** 0.5
    low, high = max(centre - spread, 0) / (games + z * z), (centre + spread) / (games + z * z)
    return [f"{wins / games:6.1%}", f"{low:.1%} to {high:.1%}", bar(wins / games)]


def replay_command(settings: Settings, bots: Sequence[str], number: int) -> str:
    words: list[object] = ["--cpu", ",".join(bots)]
    for option in settings.kit.options:
        value = settings.options[option.name]
        if value != (len(bots) if option.name == "players" and len(bots) > 1 else option.default):
            words += [option.flag] if value is True else [option.flag, value]
    words += ["--seed", settings.flags["seed"], "--show", number]
    return f"{command()} simulate {shell_words(*words)}"


def matches(settings: Settings, numbers: range) -> Iterator[Match]:
    """Deal these games of a series. With each, the bots move one seat on."""
    names, bots = settings.names, settings.computers
    for number in numbers:
        cut = -number % len(names)
        seated = settings._replace(
            names=names[cut:] + names[:cut], computers=bots[cut:] + bots[:cut]
        )
        yield Match(seated, f"{settings.flags['seed']}/{number}")


def play_out(match: Match, totals: Totals, watch: Watcher = ignore) -> int:
    """Play a match of computers, add it to their totals, and count its moves."""
    kit, game, moves = match.kit, match.game, 0

    def count(event: object) -> None:
        nonlocal moves
        moves += 1
        watch(event)
        if moves >= kit.max_moves and game.turn is not None:
            raise Fault(f"The game stalled: it was stopped, unfinished, after {moves:,} moves")

    match.play(match.computer_move, match.computer_move, count, ignore)
    for seat, name in enumerate(match.names):
        gain, rounds = kit.gain[1](game.view(seat)) if kit.gain else (0, 0)
        totals[name, "wins"] += 1 / len(game.winners) if seat in game.winners else 0
        totals[name, "gain"] += gain
        totals[name, "rounds"] += rounds
    return moves


def show_game(settings: Settings, terminal: Terminal, number: int) -> None:
    """Tell one game of a simulation. Those before it are played too, as a bot may remember them."""
    import traceback

    games, totals, match = matches(settings, range(number)), Totals(float), None
    try:
        with open(os.devnull, "w", errors="ignore") as hush, contextlib.redirect_stdout(hush):
            for earlier in itertools.islice(games, number - 1):
                play_out(earlier, totals)
        names = (match := next(games)).names
        terminal.say(f"== Game {number} ==\n{' | '.join(names)}")
        play_out(match, totals, lambda event: terminal.say(match.show_event(event)))
        terminal.say(show_winners(match.game.winners, names))
    except (Fault, KeyboardInterrupt) as error:  # Ctrl-C shows where a bot is stuck
        if match and (seat := match.game.turn) is not None:
            terminal.write(f"\n{names[seat]} was given {match.game.view(seat)!r}\n")
        steps = traceback.extract_tb((error.__cause__ or error).__traceback__, limit=-20)
        steps[:] = [step for step in steps if step.filename != __file__]
        terminal.write("".join(["Traceback:\n", *steps.format()] if steps else []))
        raise


def simulate(settings: Settings, terminal: Terminal) -> None:
    kit, flags = settings.kit, settings.flags
    if flags["show"]:
        show_game(settings, terminal, flags["show"])
        return
    totals, games, moves, started = Totals(float), 0, 0, time.perf_counter()
    try:
        for match in matches(settings, range(flags["games"])):
            moves += play_out(match, totals)
            games += 1
            terminal.show_progress(games, flags["games"])
    except Fault as error:
        where = f"This happens in game {games + 1} of --seed {flags['seed']}. To see it:"
        way = replay_command(settings, flags["cpu"], games + 1)
        raise Fault(f"{error}\n{where}\n{way}") from None
    finally:  # Ctrl-C too: what was played so far is worth seeing
        seconds = time.perf_counter() - started
        terminal.clear_row()
        terminal.say(f"{kit.title}: {counted(games, 'game')} with --seed {flags['seed']}")
        if games:
            rows = [["bot", "  wins", "95% interval", "", kit.gain[0] if kit.gain else ""]]
            for name, bot in zip(settings.names, itertools.cycle(flags["cpu"])):
                rounds = totals[name, "rounds"]
                gain = f"{totals[name, 'gain'] / rounds:+.3f}" if rounds else ""
                rows.append([printable(bot), *show_share(totals[name, "wins"], games), gain])
            terminal.say("\n".join(align(rows)))
            terminal.say(f"{games / seconds:,.0f} games and {moves / seconds:,.0f} moves a second")


# ---- Tournament: every pair of bots, each pair in a process of its own ---------------------------

WORKER = "tournament worker"
LOADS = 2  # a pairing's first calls
LOAD_SECONDS = 5  # the least time that a bot gets to load
CALLS, SIDE, GAMES, WINS = range(4)  # places in a pairing's shared memory; WINS has one a side
handed_over: list[Kit] = []  # by `main`, when a spawned worker runs the game's script


def kit_address(kit: Kit) -> str:
    """Say where a spawned process can find this Kit, as its lambdas can't be pickled."""
    scopes = {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}
    found = (f"{name}:{key}" for name in scopes for key in scopes[name] if scopes[name][key] is kit)
    return next(found, "")


def find_kit(address: str) -> Any:
    import pkgutil
    import runpy

    with contextlib.suppress(ValueError, AttributeError):
        return pkgutil.resolve_name(address)
    with contextlib.suppress(SystemExit):  # no module holds it, but the script will hand it over
        runpy.run_path(sys.argv[0], run_name="__main__")
    return handed_over[0]


def work(settings: Settings, games: range, state: Any, cause: Any) -> None:
    """Play a pairing. Whose code runs, and the score, are always in shared memory."""

    def timed(side: int, function: Callable[..., Any], *arguments: object) -> Any:
        state[SIDE] = side
        state[CALLS] += 1
        try:
            return function(*arguments)
        except (Fault, BadUsage) as error:
            raise Fault(error) from None
        except Exception as error:  # a built-in bot's
            raise Fault(describe_error(error, settings.operands[side])) from None

    def moved(event: object) -> None:
        state[SIDE] = -1  # if the game now stalls, that is no one bot's doing

    def load(side: int, name: str) -> Bot:
        bot = timed(side, find_bot, kit, name)
        return lambda rng: partial(timed, side, timed(side, bot, rng))

    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for number in range(3):
        os.dup2(sys.stdout.fileno(), number)
    kit = find_kit(settings.kit) if isinstance(settings.kit, str) else settings.kit
    try:
        computers = tuple(load(side, name) for side, name in enumerate(settings.operands))
        totals = Totals(float)
        for match in matches(settings._replace(kit=kit, computers=computers), games):
            play_out(match, totals, moved)
            state[GAMES:] = state[GAMES] + 1, *(totals[name, "wins"] for name in settings.names)
        note = ""
    except Fault as error:
        note = str(error)
    except Exception as error:
        state[SIDE], note = -1, describe_error(error, "the game itself failed")
    cause.value = note.encode(errors="replace")[: len(cause) - 1]
    os._exit(0)  # a bot's threads are not waited for


class Pairing:
    """Some games of two entries, each given as its label and its name."""

    def __init__(self, settings: Settings, games: range, *entries: tuple[str, str]) -> None:
        labels, names = zip(*entries)
        self.settings = settings._replace(names=labels, operands=names)
        self.games = games
        self.state: Any = [0] * (WINS + 2)
        self.forfeits: dict[str, str] = {}  # by label: why that entry loses the rest of it

    def run(self) -> Iterator[int]:
        """Start its process, and yield that one's handle until it ends or a bot is stuck."""
        import multiprocessing

        settings = self.settings
        state = self.state = multiprocessing.RawArray("d", self.state)
        forks = multiprocessing.get_start_method() == "fork"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        kit: Any = settings.kit if forks else kit_address(settings.kit)
        cause = context.RawArray("c", b"it ended its process".ljust(500, b"\0"))  # or it says why
        arguments = settings._replace(kit=kit), self.games, state, cause
        process = context.Process(target=work, name=WORKER, args=arguments)
        if sys.platform != "win32":  # the worker inherits this, so Ctrl-C is for us alone
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        process.start()
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        stuck = 0.0
        limit = timeout = settings.flags["timeout"]
        while stuck <= limit and process.is_alive():
            calls, looked = state[CALLS], time.monotonic()
            yield process.sentinel
            passed = min(time.monotonic() - looked, 0.1)  # no bot pays for a Ctrl-Z
            stuck = stuck + passed if 0 < calls == state[CALLS] else 0
            limit = max(timeout, LOAD_SECONDS) if calls <= LOADS else timeout
        process.kill()
        process.join()
        note = f"it took over {limit:g} s" if stuck > limit else cause.value.decode(errors="ignore")
        if note and stuck <= limit and state[CALLS] > LOADS:
            number = self.games.start + int(state[GAMES]) + 1
            note += f". To see it: {replay_command(settings, settings.operands, number)}"
        for side, (label, name) in enumerate(zip(settings.names, settings.operands)):
            if note and state[SIDE] in (side, -1):
                self.forfeits[label] = printable(note.removeprefix(name).lstrip(",: "))


def run_pairings(pairings: Sequence[Pairing], jobs: int, terminal: Terminal) -> None:
    from multiprocessing import active_children, connection

    waiting, running = [each.run() for each in pairings], dict[Iterator[int], int]()
    try:
        while waiting or running:
            free = jobs - len(running)
            runs, waiting = [*running, *waiting[:free]], waiting[free:]
            running = {run: handle for run in runs if (handle := next(run, None)) is not None}
            if len(running) == len(runs):
                connection.wait(list(running.values())[:60], 0.02)  # Windows takes no more
            terminal.show_progress(len(pairings) - len(waiting) - len(running), len(pairings))
    finally:
        for process in active_children():
            process.kill()
            process.join()


def find_entries(kit: Kit, words: Sequence[str]) -> dict[str, str]:
    """Return each entry by a short label: its name, with its folder if another has that name."""
    import glob

    names, entries = [], dict[str, str]()
    for word in words:
        files = [word] if os.path.isfile(word) else sorted(filter(os.path.isfile, glob.glob(word)))
        if not files:
            find_bot(kit, word)  # which says what is wrong with it, unless it is built in
        names += files or [word]
    if len(names) < 2:
        raise BadUsage("a tournament takes two or more bots: built-in names, or .py files")
    for name in names:
        alike = [each for each in names if os.path.basename(each) == os.path.basename(name)]
        label = printable(name[len(os.path.dirname(os.path.commonprefix(alike))) :].lstrip("/\\"))
        while width(label) > 26:
            label = label[:9] + "..." + label[13:]
        entries[unique_name(label, entries)] = name
    return entries


def show_ranking(pairings: Sequence[Pairing]) -> list[str]:
    wins, played = defaultdict[str, float](float), defaultdict[str, float](float)
    for each in pairings:
        rest = len(each.games) - each.state[GAMES] if each.forfeits else 0
        for side, label in enumerate(each.settings.names):
            played[label] += each.state[GAMES] + rest
            wins[label] += each.state[WINS + side] + (0 if label in each.forfeits else rest)
    order = sorted(filter(played.get, played), key=lambda label: -wins[label] / played[label])
    rows = [[label, *show_share(wins[label], played[label])] for label in order]
    return align([["bot", "  wins", "95% interval", ""], *rows])


def tournament(settings: Settings, terminal: Terminal) -> None:
    entries, flags = find_entries(settings.kit, settings.operands), settings.flags
    settings = settings._replace(options={**settings.options, "players": 2}, flags=dict(flags))
    try_out(settings.kit, settings.options)
    games, jobs = flags["games"], flags["jobs"] or os.cpu_count() or 1
    trials = {entry[0]: Pairing(settings, range(1), entry, entry) for entry in entries.items()}
    pairings = []
    for two in itertools.combinations(entries.items(), 2):
        # Built-in bots keep nothing from game to game, so their games can be shared among cores.
        step = max(games // 4, 1000) if all(name in settings.kit.bots for _, name in two) else games
        parts = (range(games)[start : start + step] for start in range(0, games, step))
        pairings += [Pairing(settings, part, *two) for part in parts]
    title = f"{settings.kit.title}: {counted(games, 'game')} a pair with --seed {flags['seed']}"
    try:
        run_pairings(list(trials.values()), jobs, terminal)
        unfit = {label for label, trial in trials.items() if trial.state[CALLS] <= LOADS}
        run_pairings([p for p in pairings if unfit.isdisjoint(p.settings.names)], jobs, terminal)
        for each in pairings:  # one that fails a game against itself is handed no forfeited games
            if each.forfeits or unfit.intersection(each.settings.names):
                for label in each.settings.names:
                    each.forfeits = trials[label].forfeits | each.forfeits
    except KeyboardInterrupt:
        title += ", stopped early"
        raise
    finally:
        terminal.clear_row()
        terminal.say("\n".join([title, *show_ranking(pairings)]))
        for label in entries:
            if notes := [each.forfeits[label] for each in pairings if label in each.forfeits]:
                terminal.write(f"{label} forfeited: {notes[0]}\n")


# ---- Wire: the lines that server and client agree on ---------------------------------------------

QUESTION, BYE, SEAT_CODE, BEGINS = "? ", "Bye: ", "Seat code: ", "The game begins: "
SURE, WARNING = "Are you sure?", "Time is running out: "
THANKS = "Thanks for playing."  # starts the reason of every Bye that is no error
NO_SEAT = "No seat has that code. It is mistyped, or the seat was given up."
# Released programs go by these words, so they can't change. The first pattern that fits decides.
LINE_KINDS = {
    "confirm": re.escape(QUESTION + SURE),
    "again": re.escape(QUESTION + AGAIN.text) + "$",
    "move": re.escape(QUESTION),
    "thanks": BYE + THANKS,
    "no seat": BYE + NO_SEAT,
    "bye": BYE,
    "code": ".*" + SEAT_CODE,
    "begins": BEGINS,
    "warning": WARNING,
    "waiting": r"Waiting for [^:]*\.\.\.$",
}


def line_kind(line: str) -> str:
    return next((kind for kind, words in LINE_KINDS.items() if re.match(words, line)), "text")


def question_line(question: Question) -> str:
    """Write a question as one line, which `line_kind` reads as the kind that it is."""
    text = question.text.replace("\n", " ")
    if question.kind == "confirm" and not text.startswith(SURE):
        text = f"{SURE} {text}"
    looks_like = line_kind(QUESTION + text)
    return QUESTION + (text if looks_like in (question.kind, "move") else f" {text}")


# ---- Sockets: lines in and out, and their limits -------------------------------------------------

MAX_CLIENTS = 20_000
MAX_QUEUED = 64 * 1024  # bytes waiting for a client that does not read
MAX_UNASKED = 100  # lines a second that answer no question
SPARE_FILES = 16  # descriptors kept for the server's own use
TELNET = rb"(?s)\xff(\xfa.{0,99}?\xff\xf0|[\xfb-\xfe].|[\xf0-\xf9])"  # its negotiation
LINGER = 1.0  # seconds for a last line to arrive; closing at once could reset it away


def first_word(line: str) -> tuple[str, str]:
    word, rest, *_ = *line.split(None, 1), "", ""
    return tidy(word), rest


def show_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def explain(error: Exception) -> str:
    """Say why an address could not be used. A malformed name raises UnicodeError."""
    import socket

    if isinstance(error, (socket.gaierror, UnicodeError)):
        return "that name does not resolve"
    return str(getattr(error, "strerror", None) or error).lower()


def tune(sock: socket.socket, **more: int) -> None:
    """Send short lines at once, and notice in two minutes a peer that has silently gone."""
    import socket

    options = {"SO_KEEPALIVE": 1, "TCP_NODELAY": 1, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}
    options |= {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60}  # the second is what macOS calls it
    for name, value in (options | more).items():
        level = socket.IPPROTO_TCP if name.startswith("TCP") else socket.SOL_SOCKET
        with contextlib.suppress(OSError, AttributeError):  # no system has them all
            sock.setsockopt(level, getattr(socket, name), value)


def listen(host: str, port: int) -> socket.socket:
    import socket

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
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = wanted + 1024  # some more, for those who are being turned away
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with contextlib.suppress(ValueError, OSError):
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return max(min(wanted, soft - SPARE_FILES), 1)


class Timer:
    """At most one pending call."""

    handle: asyncio.TimerHandle | None = None

    def set(self, seconds: float, action: Callable[..., None], *arguments: object) -> None:
        import asyncio

        self.cancel()
        self.handle = asyncio.get_running_loop().call_later(seconds, action, *arguments)

    def cancel(self) -> None:
        if self.handle:
            self.handle.cancel()


class Connection:
    """One client's socket, as lines: an asyncio protocol. Sending never blocks and never fails."""

    def __init__(self, clients: set[Connection], welcome: Watcher) -> None:
        self.clients = clients  # all who have not had their Bye
        self.welcome = welcome
        self.on_line: Watcher = ignore
        self.on_lost: Callable[[], None] = ignore
        self.timer = Timer()
        self.inbox = b""
        self.asked = False
        self.unasked = 0
        self.second = 0.0  # when the second began that `unasked` counts

    def send(self, text: str) -> None:
        if self in self.clients and not self.transport.is_closing():
            self.transport.write(f"{text}\n".encode(errors="replace"))

    def tell(self, text: str) -> None:
        """Send text to show. Whatever names are in it, none of it can pass for anything else."""
        text = re.sub(f"(?m)^(?={re.escape(QUESTION)}|{BYE})", " ", text)
        self.send(text.replace(SEAT_CODE.strip(), "Seat code;"))

    def bye(self, reason: str, is_loss: bool = False) -> None:
        """Send the last line. Nothing more is heard from this connection."""
        if self in self.clients:
            self.send(BYE + reason)
            self.on_lost = self.on_lost if is_loss else ignore
            with contextlib.suppress(OSError):
                self.transport.write_eof()
            self.eof_received()

    # asyncio calls the rest.

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        transport.set_write_buffer_limits(MAX_QUEUED)
        self.clients.add(self)
        self.welcome(self)

    def data_received(self, data: bytes) -> None:
        data = self.inbox + data
        joined = self.on_lost is not ignore
        *lines, self.inbox = (data if joined else re.sub(TELNET, b"", data)).split(b"\n")
        if time.monotonic() > self.second + 1:
            self.second, self.unasked = time.monotonic(), 0
        if lines:  # only the first can be an answer, as no later question has gone out yet
            self.unasked += len(lines) - self.asked
            self.asked = False
        if any(len(line.removesuffix(b"\r")) > MAX_LINE for line in (*lines, self.inbox)):
            self.inbox = b""
            self.bye(TOO_LONG, is_loss=True)
        elif self.unasked > MAX_UNASKED:
            self.bye(f"Too many lines: the limit is {MAX_UNASKED} a second.", is_loss=True)
        for line in lines:
            self.on_line(line.removesuffix(b"\r").decode(errors="replace"))

    def pause_writing(self) -> None:
        reason = f"You are not reading: over {MAX_QUEUED // 1024} KB is waiting for you."
        # Not now, in the middle of a table's news; nor on our timer, which a join cancels.
        Timer().set(0, self.bye, reason, True)

    resume_writing = ignore

    def eof_received(self) -> None:
        self.connection_lost(None)
        self.timer.set(LINGER, self.transport.abort)  # close() would wait on one who won't read

    def connection_lost(self, error: Exception | None) -> None:
        on_lost, self.on_line, self.on_lost = self.on_lost, ignore, ignore
        self.clients.discard(self)
        self.timer.cancel()
        on_lost()


# ---- Server: guests, tables and rooms ------------------------------------------------------------

JOIN_SECONDS = 20  # to send the first line
HOLD_SECONDS = 300  # for which the seat of one who has dropped is kept, at the least
# Any table may come to be paused, so all of them count against the memory that they may hold.
MAX_HELD, TABLE_BYTES, GUEST_BYTES, MOVE_BYTES = 400_000_000, 4000, 2000, 300
MAX_TALK, TALK_LINES, TALK_SECONDS = 250, 10, 5  # characters a line; so many lines in so long
MIN_DELAY = 0.002  # before any automatic move, or a table could outrun its readers
AWAY_AFTER = 2  # time-outs in a row
# The server does the pacing: a client that lagged behind would answer questions it hadn't shown.
PACE = Option("--delay", 0.7, "seconds before each computer move", (0.0, 3))
FULL = "The server is full. Try again later."
HOW_TO_JOIN = "To play, send: join NAME, join NAME @ROOM or rejoin CODE"


@contextlib.contextmanager
def open_log() -> Iterator[Callable[..., None]]:
    """Write in a thread, and drop lines that nobody reads: that must never hold up the tables."""
    import queue
    import threading

    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def log(*words: str) -> None:
        if lines.qsize() < 10_000:
            lines.put(" ".join([time.strftime("%Y-%m-%d %H:%M:%S"), *words]) + "\n")

    def write() -> None:
        with contextlib.suppress(OSError):
            while line := lines.get():
                os.write(sys.stdout.fileno(), line.encode(sys.stdout.encoding, "backslashreplace"))

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield log
    finally:
        log("Stopped.")
        lines.put("")
        writer.join(0.5)


class Guest:
    """A person who has joined. They outlast any one connection."""

    def __init__(self, room: Room, name: str) -> None:
        self.server, self.room, self.name = room.server, room, name
        self.code = SYSTEM_RANDOM.randbytes(8).hex()
        self.table: Table | None = None  # None while they wait
        self.seat = -1
        self.connection: Connection | None = None
        self.question: Question | None = None
        self.timeouts = 0  # in a row
        self.delay = 0.0  # the pace that they asked for
        self.told = ""  # last, of how the queue stands
        self.talked: list[float] = []  # when, of late
        self.hold = Timer()  # runs while they are dropped
        self.overdue = False  # it has run out

    @property
    def is_away(self) -> bool:
        return self.timeouts >= AWAY_AFTER

    def tell(self, text: str) -> None:
        if self.connection and text:
            self.connection.tell(text)

    def chatter(self, text: str) -> None:
        """Tell the others. One who is behind in reading misses it, and is not cut off for it."""
        for other in self.room.company(self.table):
            backlog = other.connection.transport.get_write_buffer_size() if other.connection else 0
            if other is not self and backlog < MAX_QUEUED // 8:
                other.tell(text)

    def announce(self, news: str) -> None:
        self.chatter(f"{self.name} {news}")
        (self.table or self.server).log(self.name, news)

    def attach(self, connection: Connection) -> None:
        if self.connection:
            self.connection.bye("Your seat was taken over from another connection.")
        self.connection, self.overdue, self.told = connection, False, ""
        self.hold.cancel()
        connection.timer.cancel()
        connection.on_line, connection.on_lost = self.hear, self.drop

    def rejoin(self, connection: Connection) -> None:
        self.attach(connection)
        self.come_back()
        if self.table:
            self.table.carry_on()
            with self.table.guard():
                self.tell(self.show_status())
            self.prompt()
        else:
            self.room.waiting.setdefault(self)
            self.room.gather()

    def come_back(self) -> None:
        self.timeouts = 0
        self.tell(f"Welcome back, {self.name}.")
        self.announce("is back.")

    def drop(self) -> None:
        self.connection = None
        self.hold.set(HOLD_SECONDS, self.expire)
        self.announce("lost the connection, and keeps the seat.")
        if self.table:
            self.table.carry_on()
            return
        if not self.room.name or len(self.room.waiting) > self.room.people:
            del self.room.waiting[self]  # until they are back: a list of the absent can't grow
        self.room.gather()

    def expire(self) -> None:
        self.overdue = True
        if self.table:
            self.table.carry_on()
        else:
            self.leave()

    def forget(self, reason: str) -> None:
        if self.connection:
            self.connection.bye(reason)
        self.hold.cancel()
        del self.server.guests[self.code]

    def leave(self) -> None:
        self.forget(THANKS)
        if self.table:
            self.table.replace(self)
        elif self in self.room.waiting:
            del self.room.waiting[self]
            self.announce("left.")
            self.room.gather()

    def prompt(self) -> None:
        """Put this guest's question, or say what they are waiting for."""
        if self.table and self.question and self.connection:
            self.tell(f"You have {self.table.show_time()}.")
            self.connection.send(question_line(self.question))
            self.connection.asked = True
        else:
            self.tell((self.table or self.room.watched() or self.room).show_wait())

    def commands(self) -> dict[str, Callable[[], str]]:
        usual = {"rules": lambda: self.server.settings.kit.rules, "status": self.show_status}
        waiting = {} if self.table else {"start": partial(self.room.gather, at_once=True)}
        return {**usual, "who": self.show_company, "say TEXT": str, **waiting}

    def hear(self, line: str) -> None:
        with self.table.guard() if self.table else contextlib.nullcontext():
            if was_away := self.is_away:
                self.come_back()
            try:
                self.obey(line)
            except Quit:
                self.leave()
            except Retry as reply:
                if tidy(line) or not was_away:
                    self.tell(str(reply))
                if str(reply) or self.question:
                    self.prompt()

    def obey(self, line: str) -> None:
        """Act on a line. As `respond` does, this raises Quit, or Retry with a reply to show."""
        commands, (word, rest) = self.commands(), first_word(line)
        if line == "quit":  # `connect` sends it for Ctrl-D, whatever the question
            raise Quit
        if line.startswith("delay "):
            self.delay = PACE.read(rest)
            return
        if word == "say":
            commands[tidy(line)] = partial(self.say, rest)
        question = self.question or Question("", self.out_of_turn)
        answer = respond(self.server.settings.kit, question, line, commands)
        if isinstance(answer, Question):
            self.question = answer
            self.prompt()
        elif self.table:
            self.table.answer(self, answer)

    def out_of_turn(self, text: str) -> str:
        why = "It is not your turn" if self.table else "You are not playing yet"
        raise Retry(f"{why}, so that line was ignored. To talk, start it with say.")

    def say(self, text: str) -> str:
        text, now = printable(" ".join(text.split())), time.monotonic()
        self.talked = [then for then in self.talked if then > now - TALK_SECONDS]
        if not 0 < len(text) <= MAX_TALK:
            return f"That was not sent: say takes 1 to {MAX_TALK} characters, as in say hello."
        if len(self.talked) == TALK_LINES:
            return f"That was not sent: the limit is {TALK_LINES} lines in {TALK_SECONDS} seconds."
        self.talked.append(now)
        self.tell(self.name + SAYS + text)
        self.chatter(self.name + SAYS + text)
        return ""

    def show_status(self) -> str:
        return self.table.match.show_view(self.seat) if self.table else self.show_company()

    def show_name(self) -> str:
        state = " (dropped)" if not self.connection else " (away)" if self.is_away else ""
        return self.name + state

    def show_company(self) -> str:
        table, company = self.table or self.room.watched(), self.room.company(self.table)
        seats = [
            f"{name} ({'computer' if table and seat in table.match.players else 'left'})"
            for seat, name in enumerate(table.match.names if table else ())
        ]
        for guest in table.guests if table else ():
            seats[guest.seat] = guest.show_name()
        cells = [f"[{seat}] {text}" for seat, text in enumerate(seats)]
        cells += [f"{guest.show_name()} is waiting" for guest in company if not guest.table]
        return f"Room: {self.room.name or 'none'}\n{' | '.join(cells)}"


class Table:
    """Plays one match after another. `play` is the story, and yields each wait in seconds."""

    def __init__(self, room: Room, guests: list[Guest]) -> None:
        self.server, self.room = room.server, room
        self.log = partial(self.server.log, f"table {next(self.server.table_numbers)}:")
        self.guests: list[Guest] = []
        self.wins: Counter[str] = Counter()
        self.story = self.play(guests)
        self.timer = Timer()
        self.due = 0.0  # when the story goes on
        self.grace = 0.0  # the seconds on a clock after its warning
        self.paused_with: float | None = None  # the seconds left when the last guest dropped
        self.bytes = 0  # about what its match holds

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """A game's code runs only in here, so that a fault closes this table alone."""
        try:
            yield
        except Exception:
            import traceback

            self.log(f"closed by an error\n{traceback.format_exc(limit=-3)[-2000:]}")
            self.close("Sorry, the game at this table failed. Please join again.")

    def wait(self, seconds: float) -> None:
        self.due = time.monotonic() + seconds
        self.timer.set(seconds, self.go_on)

    def go_on(self) -> None:
        with self.guard():
            if self.paused_with is None:
                self.wait(next(self.story))

    def tell(self, text: str) -> None:
        for guest in self.room.company(self):
            guest.tell(text)

    def weigh(self, size: int) -> None:
        self.server.held += size - self.bytes
        self.bytes = size

    def play(self, newcomers: list[Guest]) -> Iterator[float]:
        while True:
            match = self.deal(newcomers)
            while match.game.turn is not None:
                yield from self.take_turn(match, match.game.turn)
            yield 0
            result = show_winners(match.game.winners, match.names)
            self.tell(f"{result}\n{match.tally(self.wins)}")
            names = [match.names[seat] for seat in match.game.winners] or ["nobody"]
            self.log(f"won by {listing(names, 'and')}.")
            here = [g for g in self.guests if g.connection or not (g.is_away or g.overdue)]
            for guest in (yield from self.ask(here, AGAIN)):
                guest.timeouts = AWAY_AFTER
                if guest.connection:
                    way_back = f"For five minutes, --rejoin {guest.code} gets your seat back."
                    guest.connection.bye(f"{THANKS} The time to answer ran out. {way_back}", True)
            yield 0
            for guest in [guest for guest in self.guests if guest.overdue]:
                guest.leave()
            newcomers = self.room.present() if self is self.room.watched() else []

    def deal(self, newcomers: list[Guest]) -> Match:
        for guest in newcomers[: self.room.people - len(self.guests)]:
            del self.room.waiting[guest]
            guest.table, guest.name = self, unique_name(guest.name, [g.name for g in self.guests])
            self.guests.append(guest)
        self.guests.sort(key=lambda guest: guest.seat == 0)  # the last to open goes to the back
        self.match = Match(self.server.settings, next(self.server.seeds))
        self.weigh(self.server.match_bytes)
        for seat, guest in enumerate(self.guests):
            guest.seat, self.match.names[seat] = seat, guest.name
        for seat in range(len(self.guests), self.room.people):
            self.seat_computer(seat)
        self.publish(f"{BEGINS}{listing(self.match.names, 'and')}.")
        return self.match

    def seat_computer(self, seat: int) -> None:
        self.match.names[seat] = cpu_name(seat)
        self.match.players[seat] = self.server.stand_in(stream(self.match.seed, seat))

    def publish(self, news: str) -> None:
        """Tell everyone what happened, and then each guest what is theirs alone."""
        self.tell(news)
        for guest in self.guests:
            guest.tell(self.match.kit.show_deal(self.match.game.view(guest.seat)))

    def take_turn(self, match: Match, seat: int) -> Iterator[float]:
        view, guest = match.game.view(seat), next((g for g in self.guests if g.seat == seat), None)
        if guest is None:
            wanted = table_delay(max(each.delay for each in self.guests), len(match.names))
            yield max(match.pace(max(wanted, match.settings.flags["delay"])), MIN_DELAY)
            self.move(match.computer_move(view))
            return
        # Never at once: lines that were sent before a question must not answer it.
        yield MIN_DELAY if guest.is_away else 0
        if guest not in self.guests:
            return
        if not guest.is_away:
            guest.tell(match.show_view(seat, f"Your turn, {guest.name}"))
            if not (yield from self.ask([guest], match.question(view))):
                return
            guest.timeouts += 1
            self.tell(f"{guest.name} ran out of time.")
            if guest.is_away:
                guest.announce("is away, and their turns are now played at once.")
                guest.tell("You are away: your turns are played at once until you press Enter.")
        self.move(match.kit.fallback(view))

    def move(self, move: str) -> None:
        self.publish(self.match.show_event(self.match.game.apply(move)))
        self.weigh(self.bytes + MOVE_BYTES)

    def ask(self, guests: list[Guest], question: Question) -> Generator[float, None, list[Guest]]:
        """Wait until these guests have answered or their time is up, and return the silent ones."""
        timeout = self.server.settings.flags["timeout"]
        self.question, self.grace = question, min(timeout / 4, 10)
        self.due = time.monotonic() + timeout - self.grace
        for guest in guests:
            guest.question = question
        for guest in self.room.company(self):
            guest.prompt()
        yield timeout - self.grace
        if self.asked():
            self.due, self.grace = time.monotonic() + self.grace, 0
            for guest in self.asked():
                guest.tell(f"{WARNING}{self.show_time()} left.")
            yield self.due - time.monotonic()
        silent = self.asked()
        for guest in silent:
            guest.question = None
        return silent

    def asked(self) -> list[Guest]:
        return [guest for guest in self.guests if guest.question]

    def show_time(self) -> str:
        return counted(max(round(self.due + self.grace - time.monotonic()), 1), "second")

    def show_wait(self) -> str:
        names = [guest.name for guest in self.asked()]
        return f"Waiting for {listing(names, 'and')}..." if names else ""

    def answer(self, guest: Guest, answer: str) -> None:
        if self.match.game.turn is not None:
            guest.question = self.question  # which stands if the game refuses this answer
            self.move(answer)
        elif answer == "no":
            raise Quit
        else:
            self.tell(f"{guest.name} will play again.")
        guest.question, guest.timeouts = None, 0
        guest.prompt()
        if not self.asked():
            self.wait(0)

    def replace(self, guest: Guest) -> None:
        """Give to a computer the seat of a guest who has gone for good."""
        self.guests.remove(guest)
        del self.wins[guest.name]
        over = self.match.game.turn is None  # then the people will close ranks, and watchers sit
        if not over:
            self.seat_computer(guest.seat)
        heir = f" A computer, {cpu_name(len(self.guests) if over else guest.seat)}, takes the seat."
        if not self.guests or (over and self.room.company(self) != self.guests):
            heir = ""
        guest.announce(f"{'left' if over else 'quit'}.{heir}")
        if guest.question and not self.asked():
            self.wait(0)
        self.carry_on()

    def carry_on(self) -> None:
        """After a change of company: close, pause or go on, whichever is now called for."""
        connected = any(guest.connection for guest in self.guests)
        if all(guest.overdue for guest in self.guests):
            self.close()
        elif connected and self.paused_with is not None:
            self.wait(self.paused_with)
            self.paused_with = None
        elif not connected and self.paused_with is None:
            self.paused_with = self.due - time.monotonic()

    def close(self, reason: str = THANKS) -> None:
        for guest in self.guests:
            guest.forget(reason)
        self.guests, self.story = [], iter(())  # with no cycle left, the table is freed at once
        self.timer.cancel()
        self.weigh(0)
        self.tell("The table has closed.")
        self.room.tables.remove(self)
        self.room.gather()
        self.log("closed.")


class Room:
    """The tables of those who named one room, and its queue. Strangers share a nameless one."""

    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self.people = server.settings.people  # at a full table
        self.waiting: dict[Guest, None] = {}  # in order of arrival
        self.tables: list[Table] = []

    def present(self) -> list[Guest]:
        return [guest for guest in self.waiting if guest.connection]

    def watched(self) -> Table | None:
        return self.tables[-1] if self.name and self.tables else None

    def company(self, table: Table | None) -> list[Guest]:
        """Return those who hear what happens at a table or, given None, in the queue."""
        table = table or self.watched()
        watchers = self.waiting if table is self.watched() else {}
        return [*(table.guests if table else ()), *watchers]

    def gather(self, at_once: bool = False) -> str:
        """Open a table if enough are here, or else tell them how things stand."""
        if not at_once and len(self.present()) < self.people:
            text = self.show_wait()
            for guest in self.waiting:
                if guest.told != text:
                    guest.told = text
                    guest.tell(text)
        elif at_once and self.server.is_full():
            return FULL
        else:
            self.tables.append(Table(self, sorted(self.waiting, key=lambda g: not g.connection)))
            self.tables[-1].go_on()
        return ""

    def show_wait(self) -> str:
        where = f"Room: {self.name}. " if self.name else ""
        if table := self.watched():
            return (
                f"{where}{listing(table.match.names, 'and')} are playing.\n"
                "You are watching, and take any free seat at the next match.\n"
                "Type say TEXT to talk, or start for a table of your own."
            )
        return (
            f"{where}At the table: {', '.join(guest.show_name() for guest in self.waiting)}\n"
            "Type start to begin now with computers in the empty seats, or say TEXT to talk.\n"
            f"Waiting for {counted(self.people - len(self.present()), 'more player')}..."
        )


class Server:
    """Reads each connection's first line, and sends it to a room or back to its seat."""

    def __init__(self, settings: Settings, log: Callable[..., None]) -> None:
        import tracemalloc
        import weakref

        self.settings = settings
        self.log = log
        self.limit = room_for_clients(settings.flags["max_clients"])
        self.stand_in = find_bot(settings.kit, settings.flags["cpu"][0])  # for empty seats
        computers = (self.stand_in,) * settings.people + settings.computers
        tracemalloc.start()
        Match(settings._replace(computers=computers), settings.flags["seed"])
        self.match_bytes = tracemalloc.get_traced_memory()[1] + TABLE_BYTES
        tracemalloc.stop()
        self.clients: set[Connection] = set()
        self.guests: dict[str, Guest] = {}  # by seat code
        self.rooms = weakref.WeakValueDictionary[str, Room]()  # each lasts as long as its guests
        self.held = 0  # bytes, by all the tables
        self.table_numbers = itertools.count(1)
        seed = settings.flags["seed"]  # None stands for the system's randomness
        self.seeds = (None if seed is None else f"{seed}/{number}" for number in itertools.count())

    def is_full(self) -> bool:
        return self.held + GUEST_BYTES * len(self.guests) >= MAX_HELD

    async def run(self, listener: socket.socket) -> None:
        """Serve until cancelled, and then say goodbye to everyone."""
        import asyncio

        def report(_: object, context: dict[str, Any]) -> None:
            """Windows reports each client that vanishes, and a full stderr would block."""
            if not isinstance(error := context.get("exception"), OSError):
                self.log(f"{context['message']}: {error!r}")

        loop = asyncio.get_running_loop()
        loop.set_exception_handler(report)
        if sys.platform != "win32":  # with no handler at all, the loop can sleep through a Ctrl-C
            loop.add_signal_handler(signal.SIGWINCH, ignore)
        protocol: Any = partial(Connection, self.clients, self.welcome)
        try:
            while True:  # not create_server, which logs thousands of errors if descriptors run out
                try:
                    sock, _ = await loop.sock_accept(listener)
                    tune(sock)
                    await loop.connect_accepted_socket(protocol, sock)
                except OSError as error:  # or it is only that a caller has given up already
                    out_of_files = error.errno in (errno.EMFILE, errno.ENFILE)
                    await asyncio.sleep(0.25 if out_of_files else 0.002)
        finally:
            for connection in list(self.clients):
                connection.bye("The server is shutting down.")
            await asyncio.sleep(0.02)  # on Windows, sending takes turns of the loop

    def welcome(self, connection: Connection) -> None:
        def explain_joining() -> None:  # `connect` has long since spoken, so this is a person
            connection.tell(HOW_TO_JOIN)
            too_slow = f"No join or rejoin came within {JOIN_SECONDS} seconds."
            connection.timer.set(JOIN_SECONDS - 1, connection.bye, too_slow)

        full = len(self.clients) > self.limit or self.is_full()
        if full:  # but those who have a seat get a moment to say so
            connection.timer.set(0.5, connection.bye, FULL)
        else:
            connection.timer.set(1, explain_joining)
        connection.on_line = partial(self.hear_first, connection, full)

    def hear_first(self, connection: Connection, full: bool, line: str) -> None:
        kit, (word, rest) = self.settings.kit, first_word(line)
        if word == "rejoin" and tidy(rest) in self.guests:
            self.guests[tidy(rest)].rejoin(connection)
        elif word == "rejoin":
            connection.bye(NO_SEAT)
        elif tidy(line) in QUIT_WORDS:
            connection.bye(THANKS)
        elif full or self.is_full():
            connection.bye(FULL)
        elif word == "join":
            try:
                self.join(connection, *rest.partition("@")[::2])
            except Retry as reason:
                connection.bye(str(reason))
        else:
            about = {"help": show_help(kit, ["rules"]), "rules": kit.rules}.get(tidy(line), "")
            connection.tell(f"{about}\n{HOW_TO_JOIN}".lstrip())

    def join(self, connection: Connection, name: str, place: str) -> None:
        kit, place = self.settings.kit, clean_name(place, "room")
        room = self.rooms.setdefault(tidy(place), Room(self, place))
        taken = [YOU, *map(cpu_name, range(len(self.settings.names)))]
        taken += [guest.name for guest in room.company(None)]
        guest = Guest(room, unique_name(clean_name(name) or "Guest", taken))
        self.guests[guest.code] = guest
        room.waiting[guest] = None
        guest.attach(connection)
        guest.tell(f"== {kit.title} ==\n{show_help(kit, guest.commands())}")
        guest.tell(f"Welcome, {guest.name}.")
        guest.tell("Note this code: if you drop, --rejoin CODE gets your seat back for 5 minutes.")
        connection.send(SEAT_CODE + guest.code)
        guest.announce("joined, and is watching." if room.watched() else "joined.")
        room.gather()


def connect_command(host: str, port: int) -> str:
    return f"{command()} connect {shell_words(printable(show_address(host, port)))}"


def serve(settings: Settings, terminal: Terminal) -> None:
    import asyncio
    import socket

    gc.set_threshold(200, 3, 100)  # short pauses: with 10,000 clients the usual ones take 30 ms
    handle_signal("SIGTERM", lambda *_: sys.exit(0))
    with listen(settings.flags["host"], settings.flags["port"]) as listener, open_log() as log:
        server, (host, port) = Server(settings, log), listener.getsockname()[:2]
        way = connect_command(socket.gethostname() if host in ("0.0.0.0", "::") else host, port)
        terminal.write(f"Listening on {show_address(host, port)}\nFriends run: {way}\n")
        if host.startswith("127.") or host == "::1":
            terminal.say("Only this computer can connect. For your network, add --host 0.0.0.0")
        log(f"Up to {counted(server.limit, 'client')}. Ctrl-C stops the server.")
        asyncio.run(server.run(listener))


# ---- Client: `connect` ---------------------------------------------------------------------------

CONNECT_SECONDS = 10  # for a server to answer at all
RECONNECT_SECONDS = 15
SILENT_SECONDS = 20  # for a line to be acknowledged: meanwhile keep-alive sends no probes
BELL_SECONDS = 3  # of watching computers, after which a question rings


def read_address(text: str, default_port: int) -> tuple[str, int]:
    """Read HOST, HOST:PORT, :PORT, an IPv6 address, or [IPv6]:PORT."""
    text = tidy(text)
    found = re.fullmatch(r"\[(.*)\](?::(.*))?", text) or re.fullmatch(r"([^:]*):([^:]*)", text)
    host, port = found.groups(str(default_port)) if found else (text, str(default_port))
    if host.isdigit():
        raise BadUsage(f"{quote(host)} is not a host; for a port on this computer, write :{host}")
    return host or "127.0.0.1", Option("", 0, "", (1, 65535)).read(port, "the port ")


class Client:
    """Shows the server's lines while a second thread waits for typing.

    A thread, because Windows can't `select` on a keyboard, and line editing needs `input`.
    """

    def __init__(self, settings: Settings, terminal: Terminal) -> None:
        import threading

        flags = settings.flags
        name, room = clean_name(flags["name"]) or "Guest", clean_name(flags["room"], "room")
        self.terminal = terminal
        self.address = read_address("".join(settings.operands), settings.kit.port)
        self.join = f"join {name} @{room}" if room else f"join {name}"
        self.delay = flags["delay"] if terminal.interactive and terminal.visible else 0
        self.code = printable(tidy(flags["rejoin"] or ""))
        self.has_seat = bool(self.code)  # and not just a place in a queue, which can be lost
        self.sock: socket.socket | None = None  # once the server has spoken
        self.question = ""  # the latest
        self.asked = threading.Event()
        self.bell_from = time.monotonic() + BELL_SECONDS
        self.leaving = False
        self.drawing = threading.Lock()
        self.prompt_drawn = threading.Event()  # news waits for this, or readline would cut into it
        self.prompt_drawn.set()
        self.typist = threading.Thread(target=self.type_lines, daemon=True)

    def run(self) -> None:
        """Play until the server's Bye, and take the seat back whenever the connection is lost."""
        place, deadline = printable(show_address(*self.address)), None
        while not self.leaving:
            cause = "no game server answered"
            try:
                self.listen()
            except (OSError, UnicodeError) as error:
                cause = explain(error)
            if self.leaving:
                return
            if self.sock and (self.code or deadline):
                self.sock, deadline = None, time.monotonic() + RECONNECT_SECONDS
                self.asked.clear()
                self.show("The connection was lost. Trying to get your seat back...")
            elif deadline is None:
                sys.exit(f"Can't connect to {place}: {cause}.")
            elif time.monotonic() > deadline:
                sys.exit(f"The server at {place} went away. {self.way_back()}")
            time.sleep(0.25)

    def way_back(self) -> str:
        return f"To come back: {connect_command(*self.address)} --rejoin {self.code}"

    def listen(self) -> None:
        import select
        import socket

        with socket.create_connection(self.address, CONNECT_SECONDS) as sock:
            tune(sock, TCP_USER_TIMEOUT=1000 * SILENT_SECONDS)
            greeting = f"rejoin {self.code}" if self.code else self.join
            pace = f"delay {self.delay}\n" if self.delay else ""
            sock.sendall(f"{greeting}\n{pace}".encode())
            rest = b""
            while data := sock.recv(MAX_QUEUED):
                *lines, rest = (rest[-MAX_QUEUED:] + data).split(b"\n")
                for line in lines:
                    self.sock = sock
                    sock.settimeout(None)
                    self.hear(printable(line.decode(errors="replace")))
                while os.name == "nt" and self.sock and not select.select([sock], [], [], 0.05)[0]:
                    pass  # there Ctrl-C can't end a wait, and would pass for a Ctrl-D

    def hear(self, line: str) -> None:
        kind = line_kind(line)
        if kind == "no seat" and not self.has_seat:
            self.code = ""  # so the next connection joins anew
            return
        if kind == "begins":
            self.has_seat = True
            self.terminal.unread.clear()
        if kind == "code" and not self.code:
            self.code = line.partition(SEAT_CODE)[2].strip()
        now, is_question = time.monotonic(), kind in ("move", "again")
        if self.terminal.visible and (kind == "warning" or (is_question and now > self.bell_from)):
            self.terminal.write("\a")
        if is_question or kind == "waiting":
            self.bell_from = now + BELL_SECONDS if is_question else 0
        if kind == "confirm" and not self.terminal.interactive and line != self.question:
            self.question = line  # if it comes again, "yes" was refused
            self.send("yes")
        else:
            self.show(line)
        if kind in ("thanks", "no seat", "bye"):
            sys.exit(0 if self.leaving or kind == "thanks" else 1)
        if not self.typist.ident:
            self.typist.start()

    def show(self, line: str) -> None:
        """With line editing, news goes above a half-typed line, which is then drawn again."""
        terminal, kind = self.terminal, line_kind(line)
        is_question = kind in ("move", "confirm", "again")
        with self.drawing:
            if terminal.edits:
                self.prompt_drawn.wait(0.1)  # not for ever: libedit never calls its hook
                self.prompt_drawn.set()
                terminal.clear_row()
                was_waiting = terminal.unread and line_kind(terminal.unread[-1]) == "waiting"
                if was_waiting and SAYS not in line:  # then that line is out of date
                    terminal.write(ERASE_ROW_ABOVE * len(terminal.render(terminal.unread.pop())))
            terminal.say(line, kind)
            if terminal.edits or (is_question and terminal.interactive):
                terminal.show_prompt()
        if is_question:
            self.question = line
            self.asked.set()

    def send(self, line: str) -> None:
        if self.bell_from:  # talk does not end a wait for another person
            self.bell_from = time.monotonic() + BELL_SECONDS
        self.asked.clear()
        with contextlib.suppress(OSError):  # after a reconnection the question comes again
            if self.sock:
                self.sock.sendall(f"{line}\n".encode(errors="replace"))

    def next_line(self) -> str:
        terminal = self.terminal
        if not terminal.interactive:
            self.asked.wait()
            line = terminal.read()
            left_over = line_kind(self.question) == "again" and tidy(line) not in ("y", "yes")
            return "no" if left_over else line
        with self.drawing:
            self.prompt_drawn.clear()
        if hasattr(terminal.readline, "set_pre_input_hook"):
            terminal.readline.set_pre_input_hook(self.prompt_drawn.set)
        # \001 and \002 tell readline that what is between them takes up no room.
        line = terminal.read(f"\001{CLEAR_ROW}\002> " if terminal.edits else "")
        with self.drawing:
            terminal.unread.clear()
        return line

    def type_lines(self) -> None:
        try:
            while not self.leaving and (line := self.next_line()).strip() != "quit":
                if not self.sock and tidy(line) in QUIT_WORDS:
                    break
                if len(line.encode(errors="replace")) <= MAX_LINE:
                    self.send(line)
                else:  # the server would hang up
                    self.show(TOO_LONG)
                    self.show(self.question)
        except (Quit, OSError):
            time.sleep(0.2)  # a window that closes ends the input first, and hangs up after
        gone = self.leaving or (self.terminal.interactive and not sys.stdin.isatty())
        self.leaving = True
        if not gone:
            self.send("quit")
        time.sleep(2)  # should no Bye come, stop waiting for it
        with contextlib.suppress(OSError):
            if self.sock:
                self.sock.shutdown(2)  # both ways


def connect(settings: Settings, terminal: Terminal) -> None:
    if len(settings.operands) > 1:
        raise BadUsage("connect takes one address, as HOST or HOST:PORT")
    if settings.flags["rejoin"] and (settings.flags["name"] or settings.flags["room"]):
        raise BadUsage("--name and --room do nothing with --rejoin")
    client = Client(settings, terminal)
    with terminal.keyboard_restored():  # readline leaves echo off if we end while it waits
        try:
            client.run()
        except KeyboardInterrupt:
            if client.code:
                terminal.write(f"\nYour seat is kept. {client.way_back()}\n")
            raise
        finally:
            client.leaving = True
            time.sleep(0.05)  # let the typing thread settle, or it could turn echo off again
            terminal.clear_row()


# ---- Command line: modes, options and exit statuses ----------------------------------------------

SEED = Option("--seed", None, "replay the games that this number names", (0, 10**20))
LOOKS = (
    Option("--ascii", False, "draw with ASCII characters only"),
    Option("--plain", False, "for screen readers: words, and no art or redrawing"),
)
COMMAS = str.maketrans("，、", ",,")
Given = Mapping[str, Any]  # the flags that were typed, by name


class Mode(NamedTuple):
    """A word of the command line, such as `play`. Hand `main` a dict of them, by word."""

    help: str
    run: Callable[[Settings, Terminal], None]
    options: Sequence[Option] = LOOKS
    operands: str = ""  # what may follow the mode's name
    # Asks for what the typed flags leave open, and returns all that should count as typed.
    opening: Callable[[Given, Terminal], Given] = lambda given, terminal: given


def players_option(kit: Kit) -> Option:
    for option in kit.options:
        if option.name == "players":
            return option
    sys.exit('The Kit needs --players in its options: Option("--players", 2, "seats", (2, 6)).')


def usual_modes(kit: Kit) -> dict[str, Mode]:
    """Return the modes that `main` offers by default, for a game to add to, change or drop."""
    seats = (players_option(kit).limits or (2, 100))[1]
    cpu = Option("--cpu", None, "the computer player, or one for each computer seat, with commas")
    delay = PACE._replace(limits=(0.0, 60))
    games = Option("--games", 1000, "games to play, or for each pair to play", (1, 10**9))
    show = Option("--show", None, "print this game of the simulation, move by move", (1, 10**9))
    jobs = Option("--jobs", None, "pairs that play at once; one a core without it", (1, 1000))
    timeout = Option("--timeout", 60, "seconds for a move; 2 in a tournament", (0.01, 86400))
    humans = Option("--humans", 1, "people at this keyboard; 0 to watch the computers", (0, seats))
    names = Option("--names", "", "the players' names in seat order, with commas")
    serving = (
        Option("--host", "127.0.0.1", "the address to listen on; 0.0.0.0 for your network"),
        Option("--port", kit.port, "the port to listen on; 0 picks a free one", (0, 65535)),
        Option("--cpus", 0, "seats of each table that computers fill", (0, seats - 1)),
        timeout,
        Option("--max-clients", MAX_CLIENTS, "connections at once", (1, 1_000_000)),
        delay._replace(default=0),  # `connect` asks for its own pace
    )
    joining = (
        Option("--name", "", "your name at the table; Guest without it"),
        Option("--room", "", "sit with the others who name this room"),
        Option("--rejoin", None, "take back the seat that has this code"),
    )
    playing = (*kit.options, humans, names, cpu, SEED, delay, *LOOKS)
    hosting = (*kit.options, cpu, SEED, *serving)
    simulating = (*kit.options, cpu, SEED, games, show, *LOOKS)
    duel = [option for option in kit.options if option.name != "players"]
    ranking = (*duel, SEED, games, jobs, timeout._replace(default=2), *LOOKS)
    return {
        "play": Mode("play at this keyboard (the default)", play_locally, playing),
        "serve": Mode("host tables for friends; its --delay defaults to 0", serve, hosting),
        "connect": Mode("join a server", connect, (*joining, PACE, *LOOKS), "[HOST[:PORT]]"),
        "simulate": Mode("pit computer players against each other", simulate, simulating),
        "tournament": Mode("rank bots: every pair plays", tournament, ranking, "BOT BOT..."),
    }


def make_parser(kit: Kit, modes: Mapping[str, Mode]) -> argparse.ArgumentParser:
    """One parser for all modes: with subparsers, an option before the mode could be lost."""
    summary = align([(f"{word} {mode.operands}", mode.help) for word, mode in modes.items()])
    about = [kit.title, *wrap(kit.intro.split("\n")[0], 79), "\nmodes:", *summary]
    bots = [f"{name} (the default)" if name == kit.cpu else name for name in kit.bots]
    epilog = f"--cpu takes {listing([*bots, 'a .py file with choose(view) or new_player(rng)'])}."
    parser = argparse.ArgumentParser(
        prog=command(),
        usage="%(prog)s [mode] [options]",
        description="\n".join(about),
        epilog="\n".join(wrap(epilog, 79)),
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=Terminal.size()[0] - 2),
        conflict_handler="resolve",  # a game may have -h
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("mode words", nargs="*", default=[], help=argparse.SUPPRESS)
    users: dict[str, dict[str, Option]] = defaultdict(dict)  # by the option's name, then by mode
    for word, mode in modes.items():
        for option in mode.options:
            users[option.name].setdefault(word, option)
    group = cache(parser.add_argument_group)
    for name, by_mode in users.items():
        option = next(iter(by_mode.values()))
        notes = ["{:g} to {:,}".format(*option.limits)] if option.limits and name != "seed" else []
        notes += [f"default {option.default}"] if option.default else []
        text = f"{option.help} ({', '.join(notes)})" if notes else option.help
        kind: dict[str, Any] = {"metavar": "N"} if option.limits else {}
        if option.default is False:
            kind = {"action": "store_true"}
        add = group(f"for {listing(by_mode, 'and')}").add_argument
        add(*option.flags.split(), dest=name, help=text.replace("%", "%%"), **kind)
    return parser


def read_words(typed: dict[str, Any], modes: Mapping[str, Mode]) -> tuple[Mode, Given, list[str]]:
    """Check what the parser found against the chosen mode. Return that, its flags and operands."""
    word, *operands = typed.pop("mode words") or ["play"]
    if word not in modes:
        raise BadUsage(f"{quote(word)} is not a mode: choose {listing(modes)}")
    mode, given = modes[word], {}
    if operands and not mode.operands:
        raise BadUsage(f"{word} takes only options, not {quote(operands[0])}")
    for option in mode.options:
        if (text := typed.pop(option.name, None)) is not None:
            given[option.name] = True if text is True else option.read(text, f"{option.flag}: ")
    if typed:
        takes = f", which takes {mode.operands}" if mode.operands else ""
        raise BadUsage(f"--{min(typed).replace('_', '-')} does nothing in {word} mode{takes}")
    return mode, given, operands


def seat_players(kit: Kit, flags: Given, players: int | None) -> tuple[Names, list[Bot]]:
    """Name every seat, and find its computers. Without --players, a list of bots sets the size."""
    bots, people, serving = flags["cpu"], flags.get("humans", 0), "cpus" in flags
    if players is None and len(bots) > 1 and not serving:
        players = players_option(kit).read(str(people + len(bots)), "--cpu names too many: ")
    players = players or players_option(kit).default
    if serving and not set(map(tidy, bots)) <= set(map(tidy, kit.bots)):
        why = "serve takes no bot file, since a slow bot would stall every table"
        raise BadUsage(f"--cpu must be {listing(kit.bots)}; {why}")
    if serving and (people := players - flags["cpus"]) < 1:
        raise BadUsage(f"--cpus must be from 0 to {players - 1}; --players adds seats")
    if (seats := players - people) < 0:
        raise BadUsage(f"--humans must be from 0 to {players}; --players adds seats")
    if len(bots) not in (1, seats):
        raise BadUsage(f"--cpu names {len(bots)} bots for {counted(seats, 'computer seat')}")
    given = [clean_name(name) for name in flags.get("names", "").translate(COMMAS).split(",")]
    if len(given) > players:
        raise BadUsage(f"--names can have 1 to {players} names, one for each player")
    names: list[str] = []
    for seat, name in itertools.zip_longest(range(players), given):
        person = YOU if people == 1 else f"Player {seat}"
        computer = printable(bots[seat % len(bots)]) if "show" in flags else cpu_name(seat)
        names.append(unique_name(name or (person if seat < people else computer), names))
    return names, [find_bot(kit, bots[place % len(bots)]) for place in range(seats)]


def settle(kit: Kit, mode: Mode, given: Given, operands: Sequence[str]) -> Settings:
    """Fill in the defaults, and work out who sits where."""
    options = {option.name: given.get(option.name, option.default) for option in kit.options}
    # A game's option takes the place of any flag of its name, which then keeps its default.
    taken = {option.name for option in mode.options if option in kit.options}
    typed = {name: value for name, value in given.items() if name not in taken}
    flags = {each.name: each.default for each in mode.options if each not in kit.options} | typed
    if flags.get("seed", 0) is None and flags.get("show"):
        raise BadUsage("--show needs the --seed of the simulation")
    if flags.get("seed", 0) is None and "cpus" not in flags:  # a server deals with no seed at all
        flags["seed"] = SYSTEM_RANDOM.randrange(SEEDS)
    names: Names = ()
    computers: Sequence[Bot] = ()
    if "cpu" in flags:  # then the mode has a table
        if not kit.bots:
            raise Fault("The Kit needs a bot, such as `lambda rng: lambda view: view.moves[0]`.")
        cpu = typed.get("cpu", kit.cpu or next(iter(kit.bots)))
        flags["cpu"] = tuple(name.strip() for name in cpu.split(","))
        names, computers = seat_players(kit, flags, given.get("players"))
        if not computers and "cpu" in typed and "humans" in typed:
            raise BadUsage("--cpu does nothing when people take every seat")
        if "delay" in flags and "delay" not in typed:
            flags["delay"] = table_delay(flags["delay"], len(names))
        options["players"] = len(names)
        try_out(kit, options)
    fixed = MappingProxyType(options), MappingProxyType(flags)
    return Settings(kit, *fixed, tuple(operands), tuple(names), tuple(computers))


def stop(signal_number: int, _: object) -> None:
    raise Stopped(128 + signal_number)


def main(kit: Kit, modes: Mapping[str, Mode] | None = None) -> None:
    """Run a game's command line: `cards.main(KIT)`. Without `modes` it has the usual ones."""
    processes = sys.modules.get("multiprocessing")
    if processes and processes.current_process().name == WORKER:
        handed_over.append(kit)
        return
    # A stream that was closed before the start is None.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    for text_stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if hasattr(text_stream, "reconfigure"):
            text_stream.reconfigure(errors=errors)
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):  # unwind, so that the terminal is restored
        if signal.getsignal(getattr(signal, name, signal.SIGTERM)) != signal.SIG_IGN:  # nohup
            handle_signal(name, stop)
    modes = modes or usual_modes(kit)
    parser = make_parser(kit, modes)
    try:
        try:
            mode, given, operands = read_words(vars(parser.parse_intermixed_args()), modes)
        finally:
            sys.stdout.flush()  # --help may have gone to a closed pipe
        terminal = Terminal(kit, "ascii" in given, "plain" in given)
        with contextlib.suppress(Quit):
            mode.run(settle(kit, mode, mode.opening(given, terminal), operands), terminal)
    except (BadUsage, Retry) as error:
        parser.error(printable(str(error)))
    except Fault as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        # Or else Python would complain once more, as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
        closed = isinstance(error, BrokenPipeError) or closed_on_windows
        sys.exit(0 if closed else f"Can't go on: {error}")
