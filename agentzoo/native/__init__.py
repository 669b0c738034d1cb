"""Numba code: the compiled actor, the compiled tasks and the rollout kernel."""
