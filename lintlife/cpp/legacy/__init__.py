"""The hand-written parser, until every rule reads the syntax tree."""
