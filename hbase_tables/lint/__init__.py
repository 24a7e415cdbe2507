"""Offline checks of what is wanted, grouped by topic."""
