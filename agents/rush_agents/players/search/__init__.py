"""The agents that search: `planner`, `hindsight` and `oracle`, over the solver's positions."""
