"""Finds the rules and the table of facts. Adding a rule means adding a file or a folder."""

import os
import tomllib
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from lintlife.core.facts import Facts
from lintlife.core.finding import Effect
from lintlife.core.language import Language
from lintlife.core.rule import Rule
from lintlife.core.toml_table import Table
from lintlife.engine.suppressions import UNUSED_SUPPRESSION

PACKAGE = "lintlife.rules"


def rules_folder() -> str:
    return import_module(PACKAGE).__path__[0]


def rules_in(folder: str) -> list[Rule]:
    names = (name for _, name, _ in iter_modules([os.path.join(rules_folder(), folder)]))
    modules = (import_module(f"{PACKAGE}.{folder}.{n}") for n in names if not n.startswith("_"))
    return [v for module in modules for v in vars(module).values() if isinstance(v, Rule)]


@cache
def all_rules() -> dict[str, Rule]:
    """Those of `check`."""
    found = [UNUSED_SUPPRESSION, *(rule for language in Language for rule in rules_in(language))]
    return {rule.name: rule for rule in sorted(found, key=lambda rule: rule.name)}


@cache
def watched_rules() -> dict[str, Rule]:
    """Those of `trace`."""
    return {rule.name: rule for rule in rules_in("watched")}


@cache
def selectors() -> dict[str, frozenset[str]]:
    """The rules that each name stands for: a rule's own, or an effect's."""
    rules = all_rules().values()
    groups = {e.value: frozenset(rule.name for rule in rules if rule.effect is e) for e in Effect}
    return {rule.name: frozenset([rule.name]) for rule in rules} | groups


@cache
def builtin_facts() -> Facts:
    facts = Facts()
    for path in sorted(Path(rules_folder(), "facts").glob("*.toml")):
        table = Table(tomllib.loads(path.read_text(encoding="utf-8")), None, str(path), "")
        facts = facts.extended(table, "facts")
    return facts
