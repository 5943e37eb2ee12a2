- id: lintlife
  name: lintlife
  description: Find object-lifetime hazards in Python, C, C++ and the boundary between them.
  entry: lintlife check --force-exclude --quiet
  language: python
  types_or: [python, c, c++, cuda]
  require_serial: true
  # pre-commit hides the output of a passing hook, and with it any "not checked" warning.
  verbose: true
