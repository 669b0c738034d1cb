"""Running jobs: the protocol, the entrants and the worker processes."""
