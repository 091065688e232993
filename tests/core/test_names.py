"""One word is used for one thing, and the layout in docs/design.md is the package's."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import mergemend

PACKAGE = Path(mergemend.__file__).parent
# Each forge has its own of the same thing, and the embedded forge its own records of what a real one tells.
PER_FORGE = ("forges/github/", "forges/gitlab/", "local/forge/")


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        classes = [node.name for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)]
        for each in classes:
            if not each.startswith("_") and not name.startswith(PER_FORGE):
                homes[each].append(name)
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_the_design_names_every_package_and_every_module_at_the_top():
    layout = (PACKAGE.parents[2] / "docs/design.md").read_text().partition("## Layout")[2]
    packages = {f"{path.parent.name}/" for path in PACKAGE.rglob("__init__.py")}
    modules = {path.name for path in PACKAGE.glob("[a-z]*.py")}
    assert packages | modules <= set(re.findall(r"\w+(?:/|\.py)", layout))
