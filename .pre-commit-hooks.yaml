- id: lintlife
  name: lintlife
  description: Find object-lifetime hazards in Python, C, C++ and the boundary between them.
  entry: lintlife check --affected --force-exclude --quiet
  language: python
  # pre-commit has no type for some headers. A name without a suffix may be a Python script.
  files: (?i)\.(pyw?|c|cc|cpp|cxx|c\+\+|cu|cppm|ixx|h|hh|hpp|hxx|h\+\+|cuh|inc|inl|ipp|tpp|tcc)$|(^|/)[^./]+$
  types: [text]
  require_serial: true
  # pre-commit hides the output of a passing hook, and with it any "not checked" warning.
  verbose: true
