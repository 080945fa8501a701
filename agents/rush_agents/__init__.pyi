from .agent import Agent as Agent
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.report import Report as Report
from .network.policy import MoveScorerPolicy as MoveScorerPolicy
from .offline import export_minari as export_minari
from .registry import load as load
from .training.config import TrainConfig as TrainConfig
from .training.run import train as train
