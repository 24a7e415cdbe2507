"""Frozen descriptions of what is wanted and what is live, and the table of attributes."""
