"""Tapes, balls, rational functions, lazy series and proofs of signs. Nothing here knows of statistics."""
