"""Runs compiled tasks and updates on an NVIDIA GPU."""
