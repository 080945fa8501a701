"""The table of the shipped agents. It imports nothing heavy, since the help reads it."""

SHIPPED = {
    "random": "rush_agents.players.baselines:Random",
    "uniform": "rush_agents.players.baselines:Uniform",
    "first": "rush_agents.players.baselines:First",
    "tips": "rush_agents.players.tips:Tips",
    "pretrained": "rush_agents.network.agent:Pretrained",
    "explorer": "rush_agents.network.agent:Explorer",
    "unassisted": "rush_agents.network.agent:Unassisted",
    "afterstate": "rush_agents.players.afterstate.agent:Afterstate",
    "planner": "rush_agents.players.search.planner:Planner",
    "hindsight": "rush_agents.players.search.planner:Hindsight",
    "oracle": "rush_agents.players.search.planner:Oracle",
}


def is_shipped(name: object) -> bool:
    """Whether `name` means a shipped agent, perhaps with an effort, as in `hindsight@5`."""
    return isinstance(name, str) and name.partition("@")[0] in SHIPPED
