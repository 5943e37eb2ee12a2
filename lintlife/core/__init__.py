"""Findings, evidence, rules and facts: what every other layer speaks in."""
