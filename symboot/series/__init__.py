"""Exact expansions at α → ∞."""
