"""Rate claims: statements, verdicts, claims files and the pytest plugin."""
