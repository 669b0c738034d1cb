"""A zoo of policy-search algorithms for Gymnasium. `__init__.pyi` lists the public names."""

import lazy_loader

from agentzoo.envs.ids import register_tasks as _register_tasks

_register_tasks()

# Importing torch takes over a second, which `agentzoo --help` should not wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
