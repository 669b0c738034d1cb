"""Writes a policy as a file that runs without agentzoo."""

from agentzoo.export.files import export
from agentzoo.export.standalone import Standalone

__all__ = ["Standalone", "export"]
