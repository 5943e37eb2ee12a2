"""The public Python entry point."""

import os
from collections.abc import Iterable

from lintlife.core.errors import UsageError, did_you_mean
from lintlife.core.finding import Confidence, Result

PathLike = str | os.PathLike[str]


def check(
    paths: PathLike | Iterable[PathLike] = ".",
    *,
    select: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    min_confidence: Confidence | str | None = None,
    config: PathLike | None = None,
    baseline: PathLike | None = None,
    changed_since: str | None = None,
    jobs: int | None = None,
    cache: bool = True,
    follow_imports: bool | None = None,
) -> Result:
    """Check files and folders as `lintlife check` does, and print nothing.

    Each keyword means what the flag of the same name means, and wins over the settings file.
    Raises `UsageError` for a missing path, an unknown rule, or bad settings or baseline. A file
    that cannot be judged raises nothing: it is listed in `Result.not_checked`.
    """
    from lintlife.engine.run import Options, Run
    from lintlife.project.settings import Flags

    levels = [level.value for level in Confidence]
    if min_confidence is not None and min_confidence not in levels:
        hint = did_you_mean(str(min_confidence), levels) or f"; use one of {', '.join(levels)}"
        raise UsageError(f"unknown confidence `{min_confidence}`{hint}")
    if jobs is not None and jobs < 1:
        raise UsageError("`jobs` must be at least 1")
    named = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not named:
        raise UsageError("no paths to check")
    flags = Flags(
        config=None if config is None else os.fspath(config),
        select=None if select is None else _names(select),
        ignore=_names(ignore),
        min_confidence=None if min_confidence is None else Confidence(min_confidence),
        follow_imports=follow_imports,
        baseline=None if baseline is None else os.fspath(baseline),
    )
    return Run(named, flags, Options(jobs=jobs, cache=cache, changed_since=changed_since)).execute()


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
