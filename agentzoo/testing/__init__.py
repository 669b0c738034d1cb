"""A conformance kit for algorithms: what `agentzoo check` runs, for use in pytest too."""

from agentzoo.testing.checks import CHECKS, Result, check, run_checks
from agentzoo.testing.subject import ConformanceError

__all__ = ["CHECKS", "ConformanceError", "Result", "check", "run_checks"]
