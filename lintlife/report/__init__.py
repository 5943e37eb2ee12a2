"""One file for each output format."""

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab")
