"""Finite n and d: draw data, fit, and run each procedure as a user would. No formula is the theory's."""

from symboot.simulation.support import supports

__all__ = ["supports"]
