"""The rules, as `lintlife rules` and `lintlife explain EFFECT` show them."""

from collections.abc import Collection

from lintlife.core.finding import Effect
from lintlife.core.language import Language
from lintlife.core.rule import Rule

_LANGUAGES = {Language.PYTHON: "Python", Language.CPP: "C/C++", None: "both"}
_SYMPTOMS = {
    Effect.LEAK: "Memory, threads or handles grow, because something is never freed.",
    Effect.CRASH: "The process dies or raises, because something is used after its end.",
    Effect.HANG: "The process stops making progress, often at exit.",
    Effect.WRONG_RESULT: "Work is lost or state is wrong, often only now and then.",
}


def scope(rule: Rule) -> str:
    return "trace" if rule.is_watched else _LANGUAGES[rule.language]


def table(rules: Collection[Rule]) -> str:
    width = max((len(rule.name) for rule in rules), default=0)
    return "".join(
        f"{r.name:{width}}  {scope(r):6}  {r.effect or '-':12}  {r.summary}\n" for r in rules
    )


def effect_page(effect: Effect, rules: Collection[Rule]) -> str:
    return (
        f"# {effect}\n\n{_SYMPTOMS[effect]}\n\n"
        f"{table([rule for rule in rules if rule.effect is effect])}\n"
        f"To see every suspect: lintlife check --select {effect} "
        "--min-confidence low --no-baseline\n"
    )
