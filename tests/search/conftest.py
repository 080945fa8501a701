import pytest

from rush_agents.search.oracle import Oracle
from rush_agents.search.planner import Planner


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(Planner, "effort", 8000)
    for agent in (Oracle, Planner):
        monkeypatch.setattr(agent, "width", 128)
