"""Pulumi: the program plans, and the provider applies."""
