"""Exact expansions, at α → ∞ and at other limits."""
