"""Prints docs/rules.md from the rules' own pages."""

import re

from lintlife.core.rule import Rule
from lintlife.engine.registry import all_rules, watched_rules
from lintlife.report.catalogue import scope

SCOPES = ["Python", "C/C++", "trace", "both"]
INTRODUCTION = """\
# Rules

<!-- Generated: python scripts/rule_docs.py > docs/rules.md -->

The default shows findings of high [confidence](output.md#confidence), and each page says which
forms have which. A rule that reaches only medium is shown with `--min-confidence medium`, or if
`--select` names it. Those marked "trace" are reported by [`lintlife trace`](trace.md) alone.
`lintlife explain RULE` prints the same page in a terminal. The tests run each example: the bad form
really misbehaves, and the good form does not.

| Rule | Language | At most | Finds |
|---|---|---|---|
"""
IN_TESTS = "\n\nIn test code, findings of this rule have low confidence."


def highest_level(rule: Rule) -> str:
    return "high" if "## Confidence\n\n- High" in rule.documentation else "medium"


def render() -> str:
    rules = sorted(
        (all_rules() | watched_rules()).values(), key=lambda r: (SCOPES.index(scope(r)), r.name)
    )
    table = (
        f"| [`{r.name}`](#{r.name}) | {scope(r)} | {highest_level(r)} | {r.summary} |\n"
        for r in rules
    )
    pages = (
        f"\n## {rule.name}\n\n{re.sub('(?m)^## ', '### ', rule.documentation)}"
        f"{IN_TESTS if rule.low_in_tests else ''}\n"
        for rule in rules
    )
    return "".join((INTRODUCTION, *table, *pages))


if __name__ == "__main__":
    print(render(), end="")
