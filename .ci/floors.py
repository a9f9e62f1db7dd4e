"""Print a pin for the lowest version of everything to which pyproject.toml gives a floor."""

import shlex
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
needs = project["dependencies"] + project["optional-dependencies"]["test"]
print(*(shlex.quote(need.split(";")[0].replace(">=", "==")) for need in needs if ">=" in need))
