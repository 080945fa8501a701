"""`play`: the page of `rush play`, in a notebook."""

from typing import Any

from rush_agents.human.player import BadRequestError, HumanPlayer
from rush_agents.human.schedule import single_games
from rush_agents.human.view import play_page
from rush_env import Replay
from rush_env.game.deal import DealLike
from rush_env.render.page import assets
from rush_env.rules.errors import needs_extra

with needs_extra("notebook", "play"):
    import anywidget
    import traitlets


class PlayWidget(anywidget.AnyWidget):
    """The games of `player` as a widget. It answers only while no cell is running."""

    _esm = assets(str(__package__), "widget.js")
    page = traitlets.Unicode().tag(sync=True)

    def __init__(self, player: HumanPlayer) -> None:
        super().__init__(page=play_page(is_served=False))
        self._player = player
        self.on_msg(self._answer)

    @property
    def replays(self) -> list[Replay]:
        """The games that were finished, in order."""
        return list(self._player.replays)

    def _answer(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        try:
            answer = {"view": self._player.answer(message.get("request"))}
        except BadRequestError as error:
            answer = {"error": {"message": str(error)}}
        self.send({"id": message.get("id"), **answer})


def play(deal: DealLike | None = None, mode: str = "draw3", **options: Any) -> PlayWidget:
    """A widget in which you play `deal`, or a random one, and then further random deals.

    `mode` and `options` are the rules. The widget's `replays` are the finished games.
    """
    return PlayWidget(HumanPlayer(single_games(deal, mode, options, "train", out=None)))
