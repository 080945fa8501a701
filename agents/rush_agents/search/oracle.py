"""`oracle`: the planner's search for the best score, wider, with every card shown to it."""

from types import MappingProxyType

from rush_agents.search.planner import Planner


class Oracle(Planner):
    """Sees hidden cards, so it is a reference and not a rival."""

    needs = MappingProxyType({"thoughtful": True})
    width = 4096
