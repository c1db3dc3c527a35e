"""Optima and roots in numbers, for any engine."""
