import pytest

from rush_agents.search.hindsight import Hindsight
from rush_agents.search.oracle import Oracle
from rush_agents.search.planner import Planner


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(Hindsight, "effort", 4000)
    for agent in (Hindsight, Oracle, Planner):
        monkeypatch.setattr(agent, "width", 128)
