"""Checks for a world, agent or guard of your own. Public."""

from outlive.testing.conformance import WorldConformance
from outlive.testing.players import AgentConformance, GuardConformance

__all__ = ["AgentConformance", "GuardConformance", "WorldConformance"]
