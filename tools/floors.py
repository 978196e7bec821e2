"""Prints the oldest version that pyproject.toml allows of each dependency, as pip constraints."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
wanted = [*project["dependencies"], *chain(*project["optional-dependencies"].values())]
floors = (re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", each) for each in wanted)
print("\n".join(sorted({f"{found[1]}=={found[2]}.*" for found in floors if found})))
