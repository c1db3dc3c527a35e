"""Which theory answers which question, and to what accuracy."""
