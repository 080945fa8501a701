"""The window of `rush watch`, driven by synthetic input events."""

import pygame

from rush_env import Replay
from rush_env.render.window import Playback
from viewer import PEEKING, played


def test_playback_runs_pauses_and_steps():
    now = [0.0]
    playback = Playback(Replay.of(played(*PEEKING)), 2, lambda: now[0])

    def after(seconds, *keys):
        for key in keys:
            playback.handle(pygame.Event(pygame.KEYDOWN, key=key), (0, 0))
        now[0] += seconds
        playback.frame(1)
        return playback.step

    assert [after(1.25), after(0.25), after(0.5)] == [0, 1, 2]
    assert [after(9, pygame.K_SPACE), after(9, pygame.K_LEFT), after(9, pygame.K_END)] == [2, 1, 7]
    assert [after(0, pygame.K_SPACE), after(0.25, pygame.K_PLUS)] == [0, 1]
