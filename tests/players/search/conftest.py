import pytest

from rush_agents.players.search.planner import Oracle, Planner


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(Planner, "solver_nodes", 8000)
    for agent in (Oracle, Planner):
        monkeypatch.setattr(agent, "width", 128)
