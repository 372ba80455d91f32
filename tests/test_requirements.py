"""What pyproject.toml and constraints.txt promise."""

import tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
TESTED = [Requirement(each) for each in PROJECT["dependencies"] + EXTRAS["parquet"] + EXTRAS["test"]]
PINS = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#")


def test_every_pin_installs_on_every_python_that_we_admit():
    """A package can ask for a later patch release than Debian's, which goes unnoticed on any newer Python."""
    pythons = [f"3.{minor}.{patch}" for minor in range(30) for patch in range(30)]
    admitted = list(SpecifierSet(PROJECT["requires-python"]).filter(pythons))
    needs = {
        each.name: SpecifierSet(each.metadata.get("Requires-Python", ""))
        for each in distributions()
        if PINS.get(canonicalize_name(each.name)) == each.version.partition("+")[0]
    }
    assert admitted and needs
    assert {name: str(need) for name, need in needs.items() if not all(each in need for each in admitted)} == {}


def test_every_dependency_has_a_lower_bound_and_a_pin_within_its_bounds():
    for each in TESTED:
        if each.name != PROJECT["name"]:
            assert {">=", "=="} & {bound.operator for bound in each.specifier}, each
            assert PINS[each.name] in each.specifier, each
