"""Pure functions from what is live and what is wanted to typed steps."""
