"""Fried Golden Flower: three cards each, then bet, bluff and compare.

From top to bottom: the ranking of hands, the betting, the computer players, the text, and the
command line.
"""

import enum
import functools
import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import floor, hypot, prod
from typing import NamedTuple

import cards
from cards import DECK, Card, IllegalMove, Names, Question

__all__ = ["BOTS", "GoldenFlower", "Pattern", "View", "compare", "main", "pattern", "showdown"]

# ---- Rules: hands ------------------------------------------------------------------------------

Hand = Sequence[Card]
RANKS = tuple(cards.RANK_WORDS)
VALUES = {rank: value for value, rank in enumerate(RANKS, 2)}  # the ace is 14


class Pattern(enum.IntEnum):
    """The kinds of hand. Use `compare` to rank two, as the lowest kind beats the highest."""

    BOMB = 7
    GOLDEN_STRAIGHT = 6
    GOLDEN = 5
    STRAIGHT = 4
    PAIR = 3
    SINGLE = 2
    SPECIAL_SINGLE = 1

    def __str__(self) -> str:
        return self.name.replace("_", " ").title()


Strength = tuple[Pattern, tuple[int, ...]]


def rate(low: int, middle: int, high: int, one_suit: bool) -> Strength:
    """Give the pattern, then the values that decide between hands of that pattern."""
    if (low, middle, high) == (2, 3, 14):
        return rate(1, 2, 3, one_suit)  # A-2-3 is the lowest straight
    if low == high:
        return Pattern.BOMB, (high,)
    if low == middle:
        return Pattern.PAIR, (middle, high)
    if middle == high:
        return Pattern.PAIR, (middle, low)
    if high - low == 2 and one_suit:
        return Pattern.GOLDEN_STRAIGHT, (high,)
    if high - low == 2:
        return Pattern.STRAIGHT, (high,)
    if one_suit:
        return Pattern.GOLDEN, (high, middle, low)
    if (low, middle, high) == (2, 3, 5):
        return Pattern.SPECIAL_SINGLE, ()
    return Pattern.SINGLE, (high, middle, low)


def strength(hand: Hand) -> Strength:
    """Rate three cards: a pair of kings with a nine is (Pattern.PAIR, (13, 9))."""
    low, middle, high = sorted(VALUES[card.rank] for card in hand)
    suits = {card.suit for card in hand}
    return rate(low, middle, high, one_suit=len(suits) == 1)


def pattern(hand: Hand) -> Pattern:
    """Name the kind of three cards, such as those that `cards.parse_hand` reads."""
    return strength(hand)[0]


def showdown(hands: Sequence[Hand]) -> list[int]:
    """Return the indexes of the winning hands."""
    strengths = list(map(strength, hands))
    best = max(strengths)
    if best[0] is Pattern.BOMB and min(strengths)[0] is Pattern.SPECIAL_SINGLE:
        best = max(each for each in strengths if each[0] is not Pattern.BOMB)  # Bombs drop out
    return [index for index, each in enumerate(strengths) if each == best]


def compare(a: Hand, b: Hand) -> int:
    """Return 1 if `a` wins, -1 if `b` wins, and 0 for a tie."""
    winners = showdown((a, b))
    return (0 in winners) - (1 in winners)


# ---- Rules: betting ----------------------------------------------------------------------------

MAX_PLAYERS = 17  # 51 of the 52 cards
MAX_STAKE = 8  # in antes
MAX_TURNS = 5  # for each player in a hand

Contest = tuple[tuple[int, tuple[Card, ...]], ...]  # the seats and hands in one compare or showdown
Shares = tuple[tuple[int, int], ...]  # each winner's seat, and the chips that they took


class Past(NamedTuple):
    """What the whole table saw of a finished hand."""

    history: tuple[tuple[int, str], ...]
    shown: Contest  # the seat and hand of each player in any compare or showdown
    shares: Shares


class View(NamedTuple):
    """All that one seat may know. `moves` is empty off turn, and `hand` is empty while blind."""

    seat: int
    moves: tuple[str, ...]
    hand: tuple[Card, ...]
    pot: int
    stake: int
    chips: tuple[int, ...]  # by seat
    history: tuple[tuple[int, str], ...]  # the seats and moves of this hand
    playing: tuple[int, ...]  # the seats still in this hand, in turn order from the opener
    blind: tuple[int, ...]  # the seats that have not looked
    price: int  # what a call costs this seat; a raise or a compare costs twice as much
    ante: int
    hand_number: int
    hands: int
    start_chips: int
    past: tuple[Past, ...]  # the finished hands


class Event:
    """One move, and what came of it."""

    loser: int | None = None  # of a compare; None for a tie
    out_of_turns = False  # everyone still in has had all their turns
    result: Result | None = None

    def __init__(self, seat: int, move: str, paid: int, stake: int) -> None:
        self.seat = seat
        self.move = move
        self.paid = paid
        self.stake = stake


class Result:
    """How a hand ended."""

    next_hand: int | None = None
    standings: Sequence[tuple[int, int, int]] = ()  # after the last: each seat, its chips and gain

    def __init__(self, contests: Sequence[Contest], shares: Shares, broke: Sequence[int]) -> None:
        self.contests = contests
        self.shares = shares
        self.broke = broke  # the seats that lost their last chip in it


class GoldenFlower:
    """One match, dealt from `rng`. It has `turn`, `winners`, `view(seat)` and `apply(move)`."""

    def __init__(
        self,
        rng: random.Random,
        players: int = 2,
        chips: int = 100,
        ante: int = 1,
        hands: int = 10,
        blind: bool = False,
    ) -> None:
        cards.require("players", players, 2, MAX_PLAYERS)
        cards.require("chips", chips, 1)
        cards.require("ante", ante, 1)
        cards.require("hands", hands, 1)
        self._rng = rng
        self._start_chips = chips
        self._ante = ante
        self._last_hand = hands
        self._face_down = blind
        self._chips = [chips] * players
        self._hands_played = [0] * players
        self._hand_number = 0
        self._opener = -1
        self._past: tuple[Past, ...] = ()
        self._moves: tuple[str, ...] = ()
        self.turn: int | None = None
        self.winners: tuple[int, ...] = ()
        self._deal()

    def _deal(self) -> None:
        """Pass the opening on. Everyone with chips pays the ante and gets three cards."""
        rng = self._rng
        deck = list(DECK)
        self._hands: dict[int, tuple[Card, ...]] = {}
        self._pot = 0
        for seat in seats_after(self._opener, len(self._chips)):
            if self._chips[seat]:
                ante = min(self._ante, self._chips[seat])
                self._chips[seat] -= ante
                self._pot += ante
                self._hands[seat] = (draw(rng, deck), draw(rng, deck), draw(rng, deck))
                self._hands_played[seat] += 1
        self._playing = tuple(self._hands)
        self._opener = self._playing[0]
        self._blind = self._playing if self._face_down else ()
        self._hand_number += 1
        self._stake = self._ante
        self._turns = [0] * len(self._chips)
        self._history: tuple[tuple[int, str], ...] = ()
        self._contests: tuple[Contest, ...] = ()
        self._give_turn(self._opener)

    def view(self, seat: int) -> View:
        moves = self._moves if seat == self.turn else ()
        hand = () if seat in self._blind else self._hands.get(seat, ())
        return View(
            seat,
            moves,
            hand,
            self._pot,
            self._stake,
            tuple(self._chips),
            self._history,
            self._playing,
            self._blind,
            self._price(seat),
            self._ante,
            self._hand_number,
            self._last_hand,
            self._start_chips,
            self._past,
        )

    def apply(self, move: str) -> Event:
        seat = self.turn
        if seat is None or move not in self._moves:
            raise IllegalMove(f"{move!r} is not one of the moves on offer.")
        self._history += ((seat, move),)
        if move == "look":
            return self._look(seat)
        order = self._playing  # before this move puts anyone out
        compares = "compare" in move
        if move == "surrender":
            event = self._surrender(seat)
        elif compares:
            event = self._bet(seat, move)
            event.loser = self._compare(seat, rival_in(move))
        else:
            event = self._bet(seat, move)
        if len(self._playing) == 1:
            event.result = self._end_hand(self._playing)
        elif move == "all-in":
            event.result = self._end_hand(self._showdown(order))
        elif compares and len(order) == 2:  # the last two tied
            event.result = self._end_hand(order)
        elif not self._pass_turn(seat, order):
            event.out_of_turns = True
            event.result = self._end_hand(self._showdown(self._playing))
        return event

    def _look(self, seat: int) -> Event:
        """Looking is free, and the turn stays."""
        self._blind = without(self._blind, seat)
        self._give_turn(seat)
        return Event(seat, "look", 0, self._stake)

    def _surrender(self, seat: int) -> Event:
        self._playing = without(self._playing, seat)
        return Event(seat, "surrender", 0, self._stake)

    def _bet(self, seat: int, move: str) -> Event:
        """Use a turn, and pay for the move."""
        paid = cost(move, self._price(seat), self._chips[seat])
        self._chips[seat] -= paid
        self._pot += paid
        self._turns[seat] += 1
        if move == "raise":
            self._stake *= 2
        return Event(seat, move, paid, self._stake)

    def _compare(self, seat: int, rival: int) -> int | None:
        """Put the weaker hand out, and return its seat. A tie puts nobody out."""
        ours = self._hands[seat]
        theirs = self._hands[rival]
        contest = ((seat, ours), (rival, theirs))
        self._contests += (contest,)
        outcome = compare(ours, theirs)
        if outcome == 0:
            return None
        loser = rival if outcome == 1 else seat
        self._playing = without(self._playing, loser)
        return loser

    def _pass_turn(self, seat: int, order: tuple[int, ...]) -> bool:
        """Give the turn to the next player still in, unless everyone has had all their turns."""
        place = order.index(seat)
        following = order[(place + 1) % len(order)]
        if following not in self._playing:  # they have just lost a compare
            following = order[(place + 2) % len(order)]
        if self._turns[following] == MAX_TURNS:
            return False
        self._give_turn(following)
        return True

    def _price(self, seat: int) -> int:
        """Return what a call costs: the stake, or double for one who has looked."""
        if self._face_down and seat not in self._blind:
            return 2 * self._stake
        return self._stake

    def _give_turn(self, seat: int) -> None:
        """Make it this seat's turn, and list the moves on offer."""
        chips = self._chips[seat]
        price = self._price(seat)
        moves = []
        if chips >= price:
            moves.append("call")
        if chips >= 2 * price:
            if 2 * self._stake <= MAX_STAKE * self._ante:
                moves.append("raise")
            for rival in self._playing:
                if rival != seat and self._turns[rival]:
                    moves.append(f"compare {rival}")
        else:
            moves.append("all-in")
        moves.append("surrender")
        if seat in self._blind:
            moves.append("look")
        self.turn = seat
        self._moves = tuple(moves)

    def _showdown(self, seats: Sequence[int]) -> tuple[int, ...]:
        """Return the seats with the best hand, and keep the hands to show when the hand ends."""
        hands = [self._hands[seat] for seat in seats]
        self._contests += (tuple(zip(seats, hands)),)
        return tuple(seats[index] for index in showdown(hands))

    def _end_hand(self, takers: tuple[int, ...]) -> Result:
        """Pay out the pot. Then deal again, or end the match."""
        shares = split(self._pot, takers)
        for seat, won in shares:
            self._chips[seat] += won
        shown = dict(itertools.chain(*self._contests))  # a hand may have been in several
        self._past += (Past(self._history, tuple(shown.items()), shares),)
        broke = [seat for seat in self._hands if not self._chips[seat]]
        result = Result(self._contests, shares, broke)
        with_chips = len(self._chips) - self._chips.count(0)
        if self._hand_number < self._last_hand and with_chips > 1:
            self._deal()
            result.next_hand = self._hand_number
        else:
            result.standings = self._end_match()
        return result

    def _end_match(self) -> list[tuple[int, int, int]]:
        """Name the winners, and return the standings. Of the broke, the last to go is highest."""
        self.turn = None
        self._pot = 0
        chips = self._chips
        seats = range(len(chips))
        self.winners = tuple(seat for seat in seats if chips[seat] == max(chips))
        scores = list(zip(chips, self._hands_played))
        order = sorted(seats, key=lambda seat: scores[seat], reverse=True)
        return [(seat, chips[seat], chips[seat] - self._start_chips) for seat in order]


def draw(rng: random.Random, deck: list[Card]) -> Card:
    """Take a card out of the deck. Any other way of choosing would change what a seed deals."""
    return deck.pop(floor(rng.random() * len(deck)))


def split(pot: int, takers: tuple[int, ...]) -> Shares:
    """Give each taker's seat and share. Odd chips go one each to the first."""
    share, odd = divmod(pot, len(takers))
    amounts = [share] * len(takers)
    for place in range(odd):
        amounts[place] += 1
    return tuple(zip(takers, amounts))


def cost(move: str, price: int, chips: int) -> int:
    """What a move costs a player with these chips, for whom a call costs `price`."""
    if move == "call":
        return price
    if move == "all-in":
        return chips
    if move in ("surrender", "look"):
        return 0
    return 2 * price


def rival_in(move: str) -> int:
    """Return 3 for "compare 3"."""
    return int(move.removeprefix("compare "))


def seats_after(seat: int, players: int) -> list[int]:
    """Go once round the table, starting with the next seat."""
    return [(seat + step) % players for step in range(1, players + 1)]


def without(seats: tuple[int, ...], seat: int) -> tuple[int, ...]:
    place = seats.index(seat)
    return seats[:place] + seats[place + 1 :]


# ---- Computer players --------------------------------------------------------------------------


@functools.cache
def percentiles() -> dict[Strength, float]:
    """For each strength, the share of all hands that are weaker, with ties counting half."""
    counts: Counter[Strength] = Counter()
    mixed_suits = {1: 4, 2: 24, 3: 60}  # ways to choose them, by the number of different ranks
    for low, middle, high in itertools.combinations_with_replacement(VALUES.values(), 3):
        ranks = len({low, middle, high})
        counts[rate(low, middle, high, False)] += mixed_suits[ranks]
        if ranks == 3:
            counts[rate(low, middle, high, True)] += 4
    total = sum(counts.values())
    weaker = 0
    shares = {}
    for each in sorted(counts):
        shares[each] = (weaker + counts[each] / 2) / total
        weaker += counts[each]
    return shares


def rank_of(hand: Hand) -> float:
    """Return the share of all hands that this one beats."""
    return percentiles()[strength(hand)]


def rivals_on_offer(view: View) -> list[int]:
    """Return the seats that we may compare with."""
    return sorted(rival_in(move) for move in view.moves if move.startswith("compare"))


def first_on_offer(view: View, *wishes: str) -> str:
    """Return the first of these moves that is on offer; "compare" stands for any compare."""
    for wish in wishes:
        for move in view.moves:
            if move.startswith(wish):
                return move
    raise IllegalMove(f"None of {wishes} is on offer.")


def random_move(rng: random.Random, view: View) -> str:
    return rng.choice(view.moves)


def steady(rng: random.Random, view: View) -> str:
    """Bet by the hand's strength alone, and never bluff."""
    if not view.hand:
        return "look"
    rank = rank_of(view.hand)
    if rank > 0.9:  # a pair of aces or better
        return first_on_offer(view, "raise", "call", "all-in")
    if rank > 0.74:  # any pair
        return first_on_offer(view, "call", "all-in")
    if rank > 0.3:  # about queen high
        return first_on_offer(view, "compare", "all-in", "call")
    return give_up(view)


def give_up(view: View) -> str:
    """Surrender, unless a showdown is free."""
    return "surrender" if view.chips[view.seat] else "all-in"


# The gambler and the expert share these numbers. A search varied them for the most seeded duels won
# against simple rivals, such as one who always raises, and for the fewest antes lost to a rival who
# knows the expert's odds and tries every line of betting.
MEMORY = 40  # habits are learnt from this many recent hands, divided by the number of players
PATIENCE = 12  # after this many hands, what a rival did counts as much as what is usual
USUAL_FOLDS = 0.5  # the share of hands that a stranger is expected to surrender
RUBBISH = 0.4  # a hand below this percentile was not worth a bet
TELLS = {"call": 0.5, "raise": 1.4}  # how many more hands a bet makes a rival's as good as
SWING = 4  # a lead of this many antes, and one more for each hand left, wins about 85% of duels
FIGHTER = 2.4  # a rival who fights for a big pot is as hard to beat as this many who just stay in
KEEPER = 0.63  # a hand this likely to be the best dealt is never given up, or bluffs would pay
SLOW_PLAY = 0.15  # how often a hand that would raise only calls
BLUFFS = 0.34  # how often a weak hand bets against one stranger

Worth = Callable[[View, Sequence[float]], float]  # of ending a hand with these chips; 0 is ruin
Grade = enum.IntEnum("Grade", "WEAK FAIR STRONG")  # worth giving up, staying in, or a bigger pot


class Rival(NamedTuple):
    bets: list[str]  # in this hand
    folds: float  # the share of hands that they surrender
    draws: float  # their hand is guessed to be the best of this many random ones


class Outlook(NamedTuple):
    rivals: dict[int, Rival]
    grade: Grade
    desperate: bool  # losing this hand is ruin, however little more we bet
    decisive: bool  # this pot is all that we need, so the rivals can't let us have it


def dealt_face_down(view: View) -> bool:
    return bool(view.blind) or view.price > view.stake


def turns_taken(view: View, seat: int) -> int:
    return sum(by == seat and move != "look" for by, move in view.history)


def sighted(moves: list[str], view: View) -> list[str]:
    """Keep the moves that a player made after seeing their cards: a blind bet tells nothing."""
    if "look" in moves:
        return moves[moves.index("look") + 1 :]
    return [] if dealt_face_down(view) else moves


def size_up(view: View, seat: int) -> Rival:
    """Read a rival's bets. They mean less from one who has been seen to bet on rubbish."""
    hands = PATIENCE
    folds = PATIENCE * USUAL_FOLDS
    wild = 0
    for past in view.past[-MEMORY // len(view.chips) :]:
        moves = [move for by, move in past.history if by == seat]
        if moves:
            hands += 1
            folds += moves.count("surrender")
        shown = dict(past.shown).get(seat)
        if shown and sighted(moves, view) and rank_of(shown) < RUBBISH:
            wild += 1
    trust = 1 - wild / hands
    bets = sighted([move for by, move in view.history if by == seat], view)
    tells = sum(TELLS.get(bet, 0) for bet in bets)
    return Rival(bets, folds / hands, 1 + trust * tells)


def winning_line(view: View) -> float:
    """Return the chips past which a player can surrender every later hand, and still win."""
    return (sum(view.chips) + view.pot) / 2 + (view.hands - view.hand_number) * view.ante


def cannot_be_caught(view: View) -> bool:
    """Whether surrendering from now on wins, even if the rivals lose their chips to one of them."""
    ours = view.chips[view.seat]
    if view.hand_number < view.hands:
        return ours > winning_line(view)
    in_play = view.pot + sum(view.chips[seat] for seat in view.playing) - ours
    next_best = sorted(view.chips)[-2]
    return ours > in_play and ours > next_best


def highest_bets(view: View) -> Counter[int]:
    """Return what each seat would still bet in this hand, if all raised and at last compared."""
    taken = {seat: turns_taken(view, seat) for seat in view.playing}
    bets: Counter[int] = Counter()
    stake = view.stake
    for turn, seat in itertools.product(range(1, MAX_TURNS + 1), view.playing):
        if turn > taken[seat]:
            doubled = 2 * stake
            stake = min(doubled, MAX_STAKE * view.ante)
            bets[seat] += doubled if turn == MAX_TURNS else stake
    return bets


def can_still_win(view: View) -> bool:
    """Whether we would win if, from now on, the rivals lost all that the betting lets them."""
    for_looking = 2 if dealt_face_down(view) else 1
    top_price = MAX_STAKE * view.ante * for_looking
    in_a_later_hand = view.ante + (MAX_TURNS + 1) * top_price  # the last bet is a compare
    in_later_hands = (view.hands - view.hand_number) * in_a_later_hand
    bets = highest_bets(view)
    chips = list(view.chips)
    # The hand ends when we can't pay, and each player in it can only double what we paid.
    until_all_in = chips[view.seat] * 2 ** len(view.playing)
    ours = chips[view.seat] + view.pot
    for seat in seats_after(view.seat, len(chips))[:-1]:
        in_this_hand = min(bets[seat], until_all_in) * for_looking
        loss = min(in_this_hand + in_later_hands, chips[seat])
        chips[seat] -= loss
        ours += loss
    return ours >= max(chips)


def own_chips(view: View, chips: Sequence[float]) -> float:
    """One `Worth`: a chip is a chip, whatever the score."""
    return chips[view.seat]


def match_chance(view: View, chips: Sequence[float]) -> float:
    """The other `Worth`: a guess at our chance of winning the match."""
    ours = chips[view.seat]
    left = view.hands - view.hand_number
    line = winning_line(view)
    if not left and ours == max(chips):
        return 1 / chips.count(ours)
    if ours > line:
        return 1
    newly_safe = max(chips) > line >= max(view.chips)  # one who plays on past the line may slip
    if newly_safe or not left or not ours:
        return 0
    spread = (SWING + left) * view.ante * (len(chips) - 1)  # more players make bigger pots
    leads = [ours - theirs for seat, theirs in enumerate(chips) if theirs and seat != view.seat]
    return prod((1 + lead / hypot(lead, spread)) / 2 for lead in leads)  # an S-curve for each


def best_aim(view: View) -> Worth:
    """Play for the match while it can be won, and after that for chips."""
    return match_chance if can_still_win(view) else own_chips


def prospects(view: View, worth: Worth, takers: Sequence[int], ours: int, theirs: int) -> float:
    """Average `worth` over who takes the pot, once we add `ours` and the rivals add `theirs`."""
    each = theirs / (len(view.playing) - 1)
    chips: list[float] = list(view.chips)
    for seat in view.playing:
        chips[seat] -= min(chips[seat], ours if seat == view.seat else each)
    total = 0.0
    for seat in takers:
        ending = chips.copy()
        ending[seat] += view.pot + sum(view.chips) - sum(chips)
        total += worth(view, ending)
    return total / len(takers)


def opening(view: View) -> bool:
    return all(move in ("look", "surrender") for _, move in view.history)


def weigh(view: View, worth: Worth) -> Outlook:
    """Grade our hand, by its chance and by what each ending is worth."""
    them = without(view.playing, view.seat)
    rivals = {seat: size_up(view, seat) for seat in them}
    rank = rank_of(view.hand) if view.hand else 0.5
    chance = rank ** sum(rival.draws for rival in rivals.values())
    in_a_fight = chance**FIGHTER
    # To stay in is to pay for a compare. An opener only calls, and expects a call in reply.
    fee = 2 * view.price
    reply = view.price if opening(view) else 0
    risk = fee - reply
    fold = prospects(view, worth, them, 0, 0)
    lose = prospects(view, worth, them, risk, 0)
    lose_big = prospects(view, worth, them, risk + fee, 0)
    win = prospects(view, worth, [view.seat], risk, reply)
    win_big = prospects(view, worth, [view.seat], risk + fee, reply + fee)
    staying_pays = chance * (win - fold) > (1 - chance) * (fold - lose)
    fighting_pays = in_a_fight * (win_big - win) > (1 - in_a_fight) * (lose - lose_big)
    if fold and not staying_pays and rank ** len(them) < KEEPER:
        grade = Grade.WEAK
    elif lose and not fighting_pays:  # with nothing to lose, any hand may as well bet
        grade = Grade.FAIR
    else:
        grade = Grade.STRONG
    return Outlook(rivals, grade, desperate=not lose, decisive=win_big == win)


def bluff_odds(view: View, outlook: Outlook) -> float:
    """Return how often to bluff: more if the rivals often give up, and less with many to scare."""
    turns = turns_taken(view, view.seat)
    short = any(view.chips[seat] < 4 * view.stake for seat in outlook.rivals)
    if short or turns == MAX_TURNS - 1 or outlook.decisive:
        return 0  # a showdown is sure to come
    folds = min(rival.folds for rival in outlook.rivals.values())
    odds = BLUFFS * folds / USUAL_FOLDS / len(outlook.rivals) ** 2
    first_after_a_raise = not turns and view.stake > view.ante
    return odds / 2 if opening(view) or first_after_a_raise else odds


def move_odds(view: View, worth: Worth) -> dict[str, float]:
    """Return how often to make each move. Mixing them keeps the hand a secret."""
    outlook = weigh(view, worth)
    if not view.hand:
        # Blind bets are half price, which pays only against one rival who has shown nothing.
        quiet = [rival.bets for rival in outlook.rivals.values()] == [[]]
        cheap = view.stake == view.ante and "call" in view.moves
        return {"call": 1} if quiet and cheap and outlook.grade is Grade.FAIR else {"look": 1}
    if "all-in" in view.moves:
        stay = first_on_offer(view, "call", "all-in")  # a call first makes the others pay too
        return {"surrender": 1} if outlook.grade is Grade.WEAK else {stay: 1}
    if outlook.grade is Grade.FAIR:
        # Only better hands would pay it more, so it ends the betting if it can.
        targets = sorted(rivals_on_offer(view), key=lambda seat: outlook.rivals[seat].draws)
        return {f"compare {targets[0]}": 1} if targets else {"call": 1}
    # A bluff bets just as a strong hand would. An opener's raise would only scare off the weak.
    bets = bluff_odds(view, outlook) if outlook.grade is Grade.WEAK else 1
    may_raise = "raise" in view.moves and (outlook.desperate or not opening(view))
    raises = bets * (1 - SLOW_PLAY) if may_raise else 0
    return {"raise": raises, "call": bets - raises, "surrender": 1 - bets}


def draw_move(rng: random.Random, odds: dict[str, float]) -> str:
    return rng.choices(list(odds), list(odds.values()))[0]


def gambler(rng: random.Random, view: View) -> str:
    """Play for chips, and heed the score only when giving up this hand would lose the match."""
    them = without(view.playing, view.seat)
    may_give_up = prospects(view, match_chance, them, 0, 0) > 0
    return draw_move(rng, move_odds(view, own_chips if may_give_up else best_aim(view)))


def expert(rng: random.Random, view: View) -> str:
    """Play to win the match, which can mean sitting on a lead."""
    if cannot_be_caught(view):
        return "surrender"
    return draw_move(rng, move_odds(view, best_aim(view)))


BOTS = cards.make_bots(random=random_move, steady=steady, gambler=gambler, expert=expert)
"""The computer players, weakest first. Each takes an rng, and returns a `view -> move`."""

# ---- Text --------------------------------------------------------------------------------------

INTRO = """\
Three cards each. Bet that yours are best, or bluff; most chips wins.
Best first: Bomb (three alike), Golden Straight, Golden (one suit), Straight, Pair, Single.
call stays in, raise doubles the stake, compare knocks out the weaker of two hands, and \
surrender gives up. Prices are in brackets."""

RULES = f"""\
Hands, from best to worst. Suits never break a tie.
  Bomb             three of a rank
  Golden Straight  a straight in one suit
  Golden           one suit
  Straight         A-2-3 lowest, Q-K-A highest
  Pair             then the odd card decides
  Single           highest card, then the next
  Special Single   2-3-5, not in one suit
The Special Single is the lowest hand, yet it beats a Bomb.
Everyone pays the ante, and the stake starts there. On your turn:
  call       pay the stake, and stay in
  raise      double the stake and pay it, up to {cards.counted(MAX_STAKE, "ante")}
  compare    pay twice the stake, and the weaker of two hands is out
  surrender  leave this hand
  all-in     if you can't pay for a compare: pay all, and force a showdown
  look       in a blind game: see your cards; your moves then cost double
You may compare with anyone who has had a turn: type compare, then a seat or a name.
The last player in takes the pot. After {cards.counted(MAX_TURNS, "turn")} each there is a \
showdown, and equal hands share. Most chips after the last hand wins."""

SEAT = re.compile("(?:with )?(?:seat )?([0-9]{1,9})")  # "2", "seat 2" or "with seat 2"
ALL_IN = re.compile("^all ?in")  # "all in" or "allin"
WORD_END = re.compile(" |(?<=[a-z])(?=[0-9])|$")  # after "compare", also in "compare2"
WORDS = {word: word for word in ("call", "raise", "compare", "all-in", "surrender", "look")}
WORDS |= {"bet": "call", "fold": "surrender"}


def show_cards(hand: Hand) -> str:
    return " ".join(map(str, sorted(hand, key=DECK.index)))


def describe(kind: Pattern, values: Sequence[int]) -> str:
    """Put the values that decide into words, such as "kings with nine" or "ace-king"."""
    words = [cards.RANK_WORDS[RANKS[value - 2]] for value in values]
    if kind in (Pattern.STRAIGHT, Pattern.GOLDEN_STRAIGHT):
        return f"{words[0]} high"
    if kind in (Pattern.BOMB, Pattern.PAIR):
        words[0] += "es" if words[0] == "six" else "s"
        return " with ".join(words)
    return "-".join(words)


def reason(winner: Hand, loser: Hand) -> str:
    """Say why one hand beats another, such as "aces beat kings"."""
    best, ours = strength(winner)
    worse, theirs = strength(loser)
    if best is not worse:
        return f"{best} beats {worse}"
    needed = 1
    while ours[:needed] == theirs[:needed]:
        needed += 1
    verb = "beat" if best in (Pattern.BOMB, Pattern.PAIR) else "beats"
    return f"{describe(best, ours[:needed])} {verb} {describe(best, theirs[:needed])}"


def whom(name: str) -> str:
    return "you" if name == cards.YOU else name


def best_of(hands: dict[int, tuple[Card, ...]], seats: Sequence[int]) -> list[int]:
    """Return the seats that would win a showdown among these."""
    winners = showdown([hands[seat] for seat in seats])
    return [seats[index] for index in winners]


def verdicts(contest: Contest, names: Names) -> dict[int, str]:
    """Say for each seat why its hand won, lost or tied."""
    hands = dict(contest)
    winners = best_of(hands, list(hands))
    losers = [seat for seat in hands if seat not in winners]
    said = {}
    for seat, hand in contest:
        if seat in losers:
            rival = winners[0]
            if compare(hand, hands[rival]) > 0:  # a Bomb, put out by the lowest hand of all
                rival = min(hands, key=lambda other: strength(hands[other]))
            said[seat] = f"lost to {whom(names[rival])} ({reason(hands[rival], hand)})"
        elif len(winners) > 1:
            equals = [whom(names[other]) for other in winners if other != seat]
            said[seat] = f"tied with {cards.listing(equals, 'and')} (equal hands)"
        else:
            rival = best_of(hands, losers)[0]
            said[seat] = f"beat {whom(names[rival])} ({reason(hand, hands[rival])})"
    return said


def show_contests(contests: Sequence[Contest], names: Names) -> list[str]:
    """Give each hand one row, which tells of the last contest that it was in."""
    rows = {}
    for contest in contests:
        said = verdicts(contest, names)
        for seat, hand in contest:
            rows[seat] = (names[seat], show_cards(hand), str(pattern(hand)), said[seat])
    return cards.align([rows[seat] for seat in sorted(rows)])


def show_result(result: Result, names: Names) -> list[str]:
    lines = show_contests(result.contests, names)
    takers = [f"{names[seat]} took {cards.counted(won, 'chip')}" for seat, won in result.shares]
    lines.append(cards.listing(takers, "and") + ".")
    lines += [f"{names[seat]} ran out of chips." for seat in result.broke]
    if result.next_hand:
        return [*lines, f"\n== Hand {result.next_hand} ==", "The antes are in the pot."]
    rows = []
    for seat, chips, gain in result.standings:
        rows.append((names[seat], cards.counted(chips, "chip"), f"{gain:+,}"))
    return [*lines, "\n== Standings ==", *cards.align(rows)]


def show_deed(event: Event, names: Names) -> str:
    """Say what a player did, such as "called for 2"."""
    if event.move == "call":
        return f"called for {event.paid}"
    if event.move == "raise":
        extra = f", and paid {event.paid}" if event.paid != event.stake else ""
        return f"raised the stake to {event.stake}{extra}"
    if event.move == "all-in":
        return f"went all-in with {cards.counted(event.paid, 'chip')}"
    if event.move == "surrender":
        return "surrendered"
    if event.move == "look":
        return "looked"
    rival = rival_in(event.move)
    outcomes = {rival: "won", event.seat: "lost", None: "tied"}  # by the loser
    return f"paid {event.paid} to compare with {whom(names[rival])}, and {outcomes[event.loser]}"


def show_event(event: Event, names: Names) -> str:
    lines = [f"{names[event.seat]} {show_deed(event, names)}."]
    if event.result:
        if event.out_of_turns:
            lines.append(f"After {cards.counted(MAX_TURNS, 'turn')} each, a showdown.")
        lines += show_result(event.result, names)
    return "\n".join(lines)


def show_hand(view: View) -> str:
    if view.hand:
        return f"Your hand: {show_cards(view.hand)} - {pattern(view.hand)}"
    if view.seat in view.blind:
        return "Your cards are face down. If you look, your moves cost double."
    return "You have no chips left."


def show_deal(view: View) -> str:
    """Show a new hand at once to a player who does not open, since their turn may never come."""
    just_dealt = not view.history and not view.moves
    if just_dealt and view.hand:
        return show_hand(view)
    return ""


def show_seat(view: View, names: Names, seat: int) -> str:
    """Describe one player, such as "[1] Bob (98 chips, blind)"."""
    state = cards.counted(view.chips[seat], "chip")
    if len(names) > 6:  # a big table has no room for the word
        state = str(view.chips[seat])
    if seat not in view.playing:
        state += ", out"
    elif seat in view.blind:
        state += ", blind"
    marker = "► " if seat == view.seat and view.moves else ""
    return f"{marker}[{seat}] {names[seat]} ({state})"


def show_turn(view: View) -> str:
    turn = 1 + min(turns_taken(view, seat) for seat in view.playing)
    what_follows = ", and then a showdown" if turn == MAX_TURNS else ""
    return f"Turn {turn} of {MAX_TURNS}{what_follows}"


def show_view(view: View, names: Names) -> str:
    table = f"Pot: {view.pot}   Stake: {view.stake}   Hand {view.hand_number} of {view.hands}"
    seats = [show_seat(view, names, seat) for seat in range(len(names))]
    return "\n".join([f"{table}   {show_turn(view)}", " | ".join(seats), show_hand(view)])


def read_rival(text: str, names: Names) -> int:
    """Return the seat that a number, a name or the start of a name stands for."""
    if found := SEAT.fullmatch(text):
        seat = int(found[1])
        if seat >= len(names):
            raise IllegalMove(f"There is no seat {found[1]}: the seats are 0 to {len(names) - 1}.")
        return seat
    if text not in map(cards.tidy, names):
        text = text.removeprefix("with ")
    squeezed = [cards.tidy(name).replace(" ", "") for name in names]  # "cpu1" names "CPU 1"
    if squeezed.count(text) == 1:
        return squeezed.index(text)
    return names.index(cards.choose_word(text, names))


def refusal(move: str, view: View, names: Names) -> str:
    """Say why a move is not on offer."""
    chips = view.chips[view.seat]
    price = cost(move, view.price, chips)
    if move == "look":
        return "You can already see your cards."
    if move == "all-in":
        return "All-in is only for a player who can't pay for a compare."
    if price > chips:
        return f"Too few chips: a {move.split()[0]} costs {price}, and you have {chips}."
    if move == "raise":
        return f"A raise would take the stake past its limit of {cards.counted(MAX_STAKE, 'ante')}."
    if move == "compare":
        return "You can't compare yet: nobody else still in has had a turn."
    rival = rival_in(move)
    if rival == view.seat:
        return "You can't compare with yourself."
    if rival not in view.playing:
        return f"You can't compare with {names[rival]}, who is out of this hand."
    return f"You can't compare yet with {names[rival]}, who has not had a turn."


def show_offers(view: View) -> str:
    """List the moves and their prices, with all the compares as one."""
    offers = {}
    for move in view.moves:
        kind = move.split()[0]
        offer = kind
        if kind == "compare" and len(view.playing) > 2:
            offer += " seat " + "/".join(map(str, rivals_on_offer(view)))
        if kind not in ("surrender", "look"):
            offer += f" ({cost(move, view.price, view.chips[view.seat])})"
        offers[kind] = offer
    return cards.listing(offers.values())


def read_word(text: str) -> tuple[str, str]:
    """Split typed text into a kind of move and the rest: "comp bob" is ("compare", "bob")."""
    if not text:
        raise IllegalMove("You typed nothing. Type one of the moves below, or help.")
    word, rest = WORD_END.split(ALL_IN.sub("all-in", text), maxsplit=1)
    if not word or not any(each.startswith(word) for each in WORDS):
        typed = cards.quote(text)
        raise IllegalMove(f"{typed} is not a move. Type one of the moves below, or help.")
    return WORDS[cards.choose_word(word, list(WORDS))], rest


def read_move(view: View, names: Names, text: str) -> str | Question:
    """Return the move that was typed, or ask with whom to compare."""
    move, rest = read_word(text)
    rivals = rivals_on_offer(view)
    price = cost(move, view.price, view.chips[view.seat])
    names_a_rival = move == "compare" and rest in map(cards.tidy, names)
    if not names_a_rival:
        rest = rest.removesuffix(f"({price})").strip()  # copied from the question
    if move != "compare":
        if rest not in ("", str(price)):
            raise IllegalMove(f"Type {move} alone: its price is fixed.")
    elif rest:
        move = f"compare {read_rival(rest, names)}"
    elif len(rivals) > 1:
        return ask_whom(view, names, rivals)
    elif rivals:
        move = f"compare {rivals[0]}"
    if move not in view.moves:
        raise IllegalMove(refusal(move, view, names))
    return move


def ask_whom(view: View, names: Names, rivals: Sequence[int]) -> Question:
    """Ask which rival. A name is an answer here, even if it is spelt like a move or a command."""
    words = [cards.tidy(names[rival]) for rival in rivals]

    def read(text: str) -> str | Question:
        first_word = text.partition(" ")[0]
        if first_word in WORDS and text not in words:  # a change of mind
            return read_move(view, names, text)
        return read_move(view, names, f"compare {text}")

    choices = cards.listing([f"{rival} ({names[rival]})" for rival in rivals])
    return Question(f"With whom? Seat {choices}", read, words=words)


def ask(view: View, names: Names) -> Question:
    return Question(show_offers(view), functools.partial(read_move, view, names))


# By the least share of all hands that it beats. Every Pair is at least strong.
STANDINGS = {0.9: "very strong", 0.74: "strong", 0.5: "above average", 0.3: "modest", 0: "weak"}


def show_threat(rivals: dict[int, Rival], names: Names) -> str:
    """Name the most dangerous rival, as in "Ann (who has raised) and 2 others"."""
    seat = max(rivals, key=lambda seat: (rivals[seat].draws, len(rivals[seat].bets)))
    threat = names[seat]
    if "raise" in rivals[seat].bets:
        threat += " (who has raised)"
    if len(rivals) > 1:
        threat += f" and {cards.counted(len(rivals) - 1, 'other')}"
    return threat


def show_score(view: View) -> str:
    """Give the score at the deal, since the chips in the pot are not lost yet."""
    chips = list(view.chips)
    prices = [view.ante] * len(chips)
    for seat, move in view.history:
        chips[seat] += cost(move, prices[seat], 0)
        if move == "look":
            prices[seat] *= 2
        elif move == "raise":
            prices = [2 * price for price in prices]
    ours = chips.pop(view.seat)
    lead = ours - max(chips)
    side = "ahead" if lead > 0 else "behind"
    gap = f"{cards.counted(abs(lead), 'chip')} {side}" if lead else "level"
    return f"you were {gap} when hand {view.hand_number} of {view.hands} was dealt"


def show_why(view: View, move: str, names: Names) -> str:
    """Give one reason for the expert's move. It is the score, if chips alone say otherwise."""
    outlook = weigh(view, best_aim(view))
    for_chips = weigh(view, own_chips).grade
    threat = show_threat(outlook.rivals, names)
    if not view.chips[view.seat]:
        return "A showdown costs you nothing."
    if outlook.grade is Grade.WEAK and move != "surrender":
        return f"This is a bluff, in the hope of scaring off {threat}."
    if outlook.grade > for_chips:
        return f"This is a gamble to win the match: {show_score(view)}."
    if outlook.grade < for_chips:
        return f"Losing much here could cost you the match: {show_score(view)}."
    if outlook.grade is Grade.WEAK:
        return f"It is too likely to lose against {threat}."
    if outlook.grade is Grade.FAIR:
        return f"It is worth staying in against {threat}, but not good enough to raise."
    if move == "call" and "raise" in view.moves:
        return f"Just call for now, so as not to scare off {threat}."
    return f"It is good enough to bet against {threat}."


def hint(rng: random.Random, view: View, names: Names) -> str:
    """Give the expert's move as a person would type it, the hand's standing, and one reason."""
    move = expert(rng, view)
    if cannot_be_caught(view):
        return "surrender. Nobody can catch you if you surrender every hand from here."
    if move == "look":
        return "look. That doubles your prices, but here it is worth knowing what you hold."
    if not view.hand:
        return "call. It is half price until you look, and no bet has suggested a strong hand."
    rank = rank_of(view.hand)
    standing = next(words for least, words in STANDINGS.items() if rank >= least)
    why = show_why(view, move, names)
    if move.startswith("compare"):
        name = names[rival_in(move)]
        if not SEAT.fullmatch(cards.tidy(name)):  # or it would be read as a seat
            move = "compare" if len(view.playing) == 2 else f"compare {name}"
    return f"{move}. Your {pattern(view.hand)} is {standing}. {why}"


# ---- Command line ------------------------------------------------------------------------------


def referee(settings: cards.Settings, terminal: cards.Terminal) -> None:
    """Judge hands from a real table."""
    try:
        hands = [cards.parse_hand(text) for text in settings.operands]
    except ValueError as reason:
        raise cards.BadUsage(reason) from None
    for text, hand in zip(settings.operands, hands):
        if len(hand) != 3:
            count = cards.counted(len(hand), "card")
            raise cards.BadUsage(f"{cards.quote(text)} has {count}; a hand is 3 cards, in quotes")
    if len(hands) < 2:
        raise cards.BadUsage('compare takes two or more hands, such as "AS AH AD" "2C 3S 5C"')
    for card, times in Counter(itertools.chain(*hands)).items():
        if times > 1:
            raise cards.BadUsage(f"the {card.in_words()} is named twice")
    names = [f"Hand {number}" for number in range(1, len(hands) + 1)]
    contest = tuple(enumerate(hands))
    terminal.say("\n".join(show_contests([contest], names)))
    terminal.say(cards.show_winners(showdown(hands), names))


def is_out(view: View) -> bool:
    """Whether a seat is out of the match, and not just of this hand."""
    return view.seat not in view.playing and not view.chips[view.seat]


def antes_won(view: View) -> tuple[float, int]:
    """Return a seat's gain in antes, and the number of hands that it took."""
    gain = view.chips[view.seat] - view.start_chips
    return gain / view.ante, view.hand_number


KIT = cards.Kit(
    title="Fried Golden Flower",
    rules=RULES,
    intro=INTRO,
    game=GoldenFlower,
    options=(
        cards.Option("-n --players", 2, "players at the table", (2, MAX_PLAYERS)),
        cards.Option("--chips", 100, "each player's chips at the start", (1, 1_000_000)),
        cards.Option("--ante", 1, "what everyone pays to be dealt in", (1, 1_000_000)),
        cards.Option("--hands", 10, "hands in a match", (1, 10_000)),
        cards.Option("--blind", False, "deal face down; once you look, your moves cost double"),
    ),
    bots=BOTS,
    cpu="gambler",
    show_view=show_view,
    show_event=show_event,
    show_deal=show_deal,
    ask=ask,
    is_out=is_out,
    gain=("antes a hand", antes_won),
    max_moves=2_000_000,
    port=8235,
    hint=hint,
    stronger={"random": "--cpu steady", "steady": "--cpu gambler", "gambler": "--cpu expert"},
)


def main() -> None:
    """Run the command line."""
    refereeing = cards.Mode("referee hands from a real table", referee, operands="HAND HAND...")
    cards.main(KIT, cards.usual_modes(KIT) | {"compare": refereeing})


if __name__ == "__main__":
    main()
