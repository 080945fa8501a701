"""Rendering for environments. The renderer is loaded with the first frame."""

from typing import Any

from rush_env.game import Game


class Display:
    """Renders games in one `render_mode`. A copy or pickle of it has no window until it draws."""

    def __init__(self, render_mode: str | None) -> None:
        self.render_mode = render_mode

    def render(self, game: Game) -> Any:
        return game.to_text() if self.render_mode == "ansi" else None

    def close(self) -> None:
        pass
