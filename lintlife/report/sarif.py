"""SARIF 2.1.0, in the form that GitHub code scanning displays."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lintlife.core.finding import ALSO_HERE, Finding, Location, NotChecked, Result
from lintlife.core.rule import Rule
from lintlife.core.version import VERSION
from lintlife.report.json_report import dump
from lintlife.report.style import doubt, level, printable, with_unique_fingerprints

Json = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MOST_RESULTS = 25_000
_MOST_LOCATIONS = 99
_LONGEST_DESCRIPTION = 1024


def render(result: Result, rules: Mapping[str, Rule]) -> str:
    numbered = list(with_unique_fingerprints(result.findings))
    notifications = [_notification(gap) for gap in result.not_checked]
    notifications += [_remark("error", f"lintlife has a bug: {e}") for e in result.internal_errors]
    if len(numbered) > _MOST_RESULTS:  # GitHub would refuse the whole upload
        left_out = f"{len(numbered) - _MOST_RESULTS} findings were left out. Use --shard."
        notifications.append(_remark("warning", left_out))
        numbered = sorted(numbered, key=lambda pair: -pair[0].confidence.rank)[:_MOST_RESULTS]
    driver = {
        "name": "lintlife",
        "version": VERSION,
        "semanticVersion": VERSION,
        "rules": [_rule(rule) for rule in rules.values()],
    }
    # An upload that passed for complete would close the alerts that the bug hid.
    invocation = {
        "executionSuccessful": not result.internal_errors,
        "toolExecutionNotifications": notifications,
        "toolConfigurationNotifications": [_remark("warning", text) for text in result.warnings],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [invocation],
        "results": [_result(f, key, rules) for f, key in numbered],
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    reason = rule.documentation.partition("## Why it matters")[2].strip().split("\n\n")[0]
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": _doubled(rule.summary)},
        "fullDescription": {"text": _doubled(" ".join(reason.split()))[:_LONGEST_DESCRIPTION]},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
        "properties": {
            "tags": [
                "reliability",
                rule.language or ("python" if rule.is_watched else "maintainability"),
                *filter(None, [rule.effect]),
            ],
            "effect": rule.effect,
        },
    }


def _result(finding: Finding, fingerprint: str, rules: Mapping[str, Rule]) -> Json:
    trail = finding.trail[:_MOST_LOCATIONS]
    links = [f"[{_text(step.label)}]({number})" for number, step in enumerate(trail, 1)]
    sentences = [_text(finding.message), *([f"Trail: {'; '.join(links)}"] if links else [])]
    if why := doubt(finding):
        sentences.append(_text(why[0].upper() + why[1:]))
    sentences.append(f"Help: {_text(finding.help)}")
    result: Json = {
        "ruleId": finding.rule,
        "ruleIndex": list(rules).index(finding.rule),
        "level": level(finding),
        "message": {"text": ". ".join(sentences) + "."},
        "locations": [_location(finding.location, finding.label)],
        "partialFingerprints": {"lintlife/v1": fingerprint},
        "properties": {
            "confidence": finding.confidence,
            "effect": finding.effect,
            "proof": finding.proof,
        },
    }
    if trail:
        steps = [_location(step.location, step.label) for step in trail]
        path = [step for step, link in zip(steps, trail, strict=True) if link.label != ALSO_HERE]
        path.insert(len(path) if rules[finding.rule].ends_trail else 0, result["locations"][0])
        flow = [{"location": step} for step in path]
        result["relatedLocations"] = [{"id": n, **step} for n, step in enumerate(steps, 1)]
        result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
    return result


def _remark(severity: str, text: str) -> Json:
    return {"level": severity, "message": {"text": _text(text)}}


def _notification(gap: NotChecked) -> Json:
    physical: Json = {"artifactLocation": _artifact(gap.path)}
    if gap.line:
        physical["region"] = {"startLine": gap.line}
    return {
        **_remark("warning", f"Not checked: {gap.cause}. Help: {gap.remedy}."),
        "locations": [{"physicalLocation": physical}],
        **({"associatedRule": {"id": gap.rule}} if gap.rule else {}),
    }


def _location(at: Location, label: str) -> Json:
    region = {
        "startLine": at.line,
        "startColumn": at.column,
        "endLine": at.end_line,
        "endColumn": at.end_column,
    }
    return {
        "physicalLocation": {"artifactLocation": _artifact(at.path), "region": region},
        "message": {"text": _text(label)},
    }


def _artifact(path: str) -> Json:
    return {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))}


def _doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _text(text: str) -> str:
    """Neither a placeholder nor a link, whatever code it quotes."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return _doubled(escaped).replace("](", "] (")
