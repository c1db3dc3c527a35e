"""Expressions as users type them. They are parsed, never executed."""
