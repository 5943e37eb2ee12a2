"""Finds the rules and the table of facts. Adding a rule means adding a file."""

import os
import tomllib
from functools import cache
from importlib import import_module

from lintlife.engine.suppressions import UNUSED_SUPPRESSION
from lintlife.facts import Facts
from lintlife.language import Language
from lintlife.rule import Rule
from lintlife.schema import Table

PACKAGE = "lintlife.rules"


def rules_folder() -> str:
    return import_module(PACKAGE).__path__[0]


@cache
def all_rules() -> dict[str, Rule]:
    found = [UNUSED_SUPPRESSION]
    for language in Language:
        for name in os.listdir(os.path.join(rules_folder(), language)):
            if name.endswith(".py") and not name.startswith(("_", ".")):
                module = import_module(f"{PACKAGE}.{language}.{name[:-3]}")
                found += [value for value in vars(module).values() if isinstance(value, Rule)]
    return {rule.name: rule for rule in sorted(found, key=lambda rule: rule.name)}


@cache
def builtin_facts() -> Facts:
    path = os.path.join(rules_folder(), "facts.toml")
    with open(path, "rb") as file:
        return Facts().extended(Table(tomllib.load(file), None, path, ""), "facts")
