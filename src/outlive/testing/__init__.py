"""Checks for a world of your own. Public."""

from outlive.testing.conformance import WorldConformance

__all__ = ["WorldConformance"]
