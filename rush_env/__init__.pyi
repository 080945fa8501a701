from .deal import Deal as Deal
from .dealfiles.read import read_deals as read_deals
from .envs.record import RecordReplays as RecordReplays
from .envs.record import RecordVectorReplays as RecordVectorReplays
from .envs.sb3 import RushVecEnv as RushVecEnv
from .envs.single import RushEnv as RushEnv
from .envs.vector import RushVectorEnv as RushVectorEnv
from .errors import GameOverError as GameOverError
from .errors import IllegalMoveError as IllegalMoveError
from .errors import RushError as RushError
from .game import Game as Game
from .modes import MODES as MODES
from .modes import env_id as env_id
from .moves import DRAW as DRAW
from .moves import END as END
from .moves import UNDO as UNDO
from .moves import Move as Move
from .observation import ObservationView as ObservationView
from .options import CLASSIC as CLASSIC
from .replay import Replay as Replay
from .solver.bank import deal_numbers as deal_numbers
from .solver.solve import Solution as Solution
from .solver.solve import solve as solve

__version__: str
