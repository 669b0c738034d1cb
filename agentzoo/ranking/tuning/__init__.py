"""Searches for an algorithm's best settings on an env."""
