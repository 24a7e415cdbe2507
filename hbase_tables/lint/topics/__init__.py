"""Lint rules, one module for each topic."""
