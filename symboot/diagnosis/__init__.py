"""Standard errors and intervals for a user's own data, from one fit."""
