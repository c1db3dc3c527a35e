"""Collects `*.claims.toml`."""
