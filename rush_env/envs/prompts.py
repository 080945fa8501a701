"""What a language model reads: the rules, and the table as the player knows it."""

from collections.abc import Collection

from rush_env.engine.step import TAKE_BACK_PENALTY, TURN_UP_POINTS, WASTE_POINTS, foundation_points
from rush_env.envs.replies import ANSWER_RULE
from rush_env.game.game import Game
from rush_env.rules.cards import RANKS
from rush_env.rules.modes import get_mode
from rush_env.rules.moves import DRAW
from rush_env.rules.options import Options

_SUITS = {"C": "clubs", "D": "diamonds", "H": "hearts", "S": "spades"}
_DRAWS_IN_TWO_PASSES = 50


def rules_text(options: Options) -> str:
    """A system prompt for whole games, made from the options and the engine's points."""
    goal = (
        "You play Solitaire Rush, which is Klondike solitaire for points. Get the highest score, "
        "above all by moving every card to the foundations."
    )
    # The rule has no real move as an example, since a small model would answer with that one.
    answer = (
        "You may think first, and give one move or several. They are played in order until one is "
        f"not legal. {ANSWER_RULE}"
    )
    return "\n\n".join([goal, how_to_play(options), _points(options), answer])


def how_to_play(options: Options) -> str:
    """How to read the table, and how each kind of move is written."""
    mode = get_mode(options.mode)
    ranks, highest = RANKS[: mode.ranks], RANKS[mode.ranks - 1]
    cards = [
        f"A card is a rank from {ranks} (T is ten) and a suit from CDHS. D and H are red.",
        "The table shows the top card of each foundation. A column and the waste have their top "
        "card last, and the stock has its next card first.",
        "A card in brackets, such as (7H), lies face down. It turns up when it is uncovered.",
    ]
    if not options.thoughtful:
        cards.append("? is a card that you have not seen.")
    moves = [
        "How a move is written:",
        "- 7H-8C: put a card, with the cards on it, on a column's top card that is one rank higher "
        "and of the other colour. The card is face up in a column, or on top of the waste or of a "
        "foundation.",
        "- AS-up: put the top card of a column or of the waste on its foundation, from the ace up.",
        f"- {highest}D-space: move {'any card' if mode.any_card else f'a {highest}'}, with the "
        "cards on it, to an empty column.",
        f"- draw: turn {mode.draw} from the stock onto the waste. With no stock left, draw is a "
        "reset: the waste becomes the stock again, and no card is turned.",
    ]
    if options.undo_limit != 0 and not options.assisted:
        reach = "to the start" if options.undo_limit is None else count(options.undo_limit, "step")
        moves.append(
            "- undo: take back the last step and its points. Cards that you saw stay known. "
            f"You can go back {reach}."
        )
    if options.go_back:
        moves.append("- back 5: undo that many steps, to an earlier choice.")
    moves.append("- end: stop the game, and keep your score.")
    if options.plain.stock_moves:
        moves.append(
            "A seen card that draws would bring to the top of the waste can be played at once. "
            "Those draws and resets are made for you, and cost what they always do."
        )
    if options.assisted:
        moves.append(
            "Only the listed moves are legal. Forced moves are played for you after each of yours."
        )
    return " ".join(cards) + "\n\n" + "\n".join(moves)


def _points(options: Options) -> str:
    mode = get_mode(options.mode)
    by_rank = [f"{RANKS[rank]} {foundation_points(rank)}" for rank in range(mode.ranks)]
    if mode.aces_up:
        by_rank[0] = "A 0 (the aces start there)"
    sentences = [
        f"Points: a card's first time on its foundation earns {', '.join(by_rank)}.",
        f"Turning up a card earns {TURN_UP_POINTS}, and playing one from the waste {WASTE_POINTS}.",
        f"Taking one off a foundation costs {TAKE_BACK_PENALTY}.",
    ]
    if options.reset_penalty and options.free_resets:
        free = count(options.free_resets, "free reset")
        sentences.append(f"You have {free}, and each later one costs {options.reset_penalty}.")
    elif options.reset_penalty:
        sentences.append(f"Each reset costs {options.reset_penalty}.")
    if options.time_limit is not None:
        sentences.append(
            f"The clock has {options.time_limit:g} s. A card move takes {options.move_seconds:g} "
            f"s, and any other step or a mistaken reply {options.tap_seconds:g} s. Thinking is "
            "free. Clearing the table or ending earns the seconds left, times the cards on the "
            "foundations, over 52."
        )
    if options.step_limit is not None:
        sentences.append(f"The game stops after {count(options.step_limit, 'step')}.")
    return " ".join(sentences)


def piles_text(game: Game) -> str:
    """Where the cards lie, with no unseen card named."""
    known = _known(game)
    tops = {card[1]: card for card in known["foundations"].split()}
    foundations = [tops.get(suit, f"{name} empty") for suit, name in _SUITS.items()]
    stock = known["stock"].replace("?", "").strip()
    if unseen := known["stock"].count("?"):  # they all follow the seen ones
        stock += f"{', then ' if stock else ''}{count(unseen, 'unseen card')}"
    lines = [
        f"foundations: {', '.join(foundations) if tops else 'all empty'}",
        f"stock: {stock or 'empty'}",
        f"waste: {known['waste'] or 'empty'}",
    ]
    lines += [f"column {number}: {known[number]}" for number in "1234567" if known[number]]
    if empty := [number for number in "1234567" if not known[number]]:
        lines.append(f"empty columns: {len(empty)}")
    return "\n".join(lines)


def standing_text(game: Game) -> str:
    """The score, and what is left of the clock, the steps and the free resets."""
    known, options = _known(game), game.options
    lines = [f"score: {game.score}"]
    if options.time_limit is not None:
        lines.append(f"seconds left: {game.seconds_left:g}")
    if options.step_limit is not None:
        lines.append(f"steps left: {max(options.step_limit - int(known['steps']), 0)}")
    if options.reset_penalty and options.free_resets:
        lines.append(f"free resets left: {max(options.free_resets - game.resets, 0)}")
    if "scored" in known:
        lines.append(f"no more foundation points for: {known['scored']}")
    return "\n".join(lines)


def _known(game: Game) -> dict[str, str]:
    """The lines of the position's own text, which has `?` for each unseen card."""
    lines = (line.partition(":") for line in game.to_text(hidden=False).splitlines())
    return {name: value.strip() for name, _, value in lines}


def draw_costs(game: Game, cards: Collection[str]) -> list[str]:
    """What it takes to draw to each of `cards`, of those that draws reach past no unseen card."""
    ahead = Game.from_text(game.to_text(), time_limit=None, max_steps=10**9)
    reached, costs, points = set(game.waste[-1:]), [], 0
    for taps in range(1, _DRAWS_IN_TWO_PASSES if game.stock or game.waste else 0):
        points += ahead.play(DRAW)
        resets = ahead.resets - game.resets
        if ahead.seen != game.seen or resets > 1:
            break
        for card in set(ahead.waste[-1:]) - reached:
            reached.add(card)
            cost = count(taps - resets, "draw")
            if resets:
                cost += f" and a reset for {points} points" if points else " and a free reset"
            if card in cards:
                costs.append(f"{card} takes {cost}")
    return costs


def count(number: int, thing: str) -> str:
    """As in "1 draw" and "2 draws"."""
    return f"{number} {thing}" if number == 1 else f"{number} {thing}s"
