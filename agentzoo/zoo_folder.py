"""Where the zoo's configs, suites and results are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the folder inside the package; an editable install reads the clone's.
ZOO_FOLDER = next(
    p for p in (_PACKAGE / "zoo_configs", _PACKAGE.parent / "zoo_configs") if p.is_dir()
)
