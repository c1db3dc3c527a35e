"""The objects that users hold: models and quantities."""
