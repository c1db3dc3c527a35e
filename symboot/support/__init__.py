"""Text, files, progress and records: what knows nothing of the mathematics."""
