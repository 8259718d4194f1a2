"""The four metrics of scripts, from the counts that `script` lines add up to."""

from collections import Counter
from collections.abc import Iterable, Mapping

from outlive.journal.lines import ScriptLine

COUNTS = (
    "scripts",
    "intercepted",
    "first_attempts",
    "first_passes",
    "failures",
    "fix_hits",
    "recoveries",
    "recovery_ms",
)
_RATES = {
    "interception_rate": ("intercepted", "scripts", 1),
    "first_pass_rate": ("first_passes", "first_attempts", 1),
    "mean_recovery_s": ("recovery_ms", "recoveries", 1000),
    "fix_hit_rate": ("fix_hits", "failures", 1),
}


def count(line: ScriptLine) -> Counter[str]:
    """A script counts as it was written. A run after a fix adds only its success."""
    counts, error = Counter[str](), line.error
    if line.recovery_s is not None:
        counts.update(recoveries=1, recovery_ms=round(line.recovery_s * 1000))
    if line.trial > 1:
        counts["fix_hits"] += line.ok
    elif not error or error.kind != "EpisodeOver":
        counts.update(
            scripts=1,
            intercepted=bool(error and (error.limit or error.stage == "precheck")),
            first_attempts=not line.retry,
            first_passes=not line.retry and line.ok and not line.repairs,
            failures=bool(error and error.mistake),
        )
    return counts


def script_metrics(counts: Mapping[str, int]) -> dict[str, float | dict[str, int] | None]:
    """A rate of nothing is None."""
    whole = {name: int(counts.get(name, 0)) for name in COUNTS}
    rates = {name: whole[part] / whole[of] / unit if whole[of] else None for name, (part, of, unit) in _RATES.items()}
    return {**rates, "script_counts": whole}


def pooled(metrics: Iterable[Mapping[str, object]]) -> dict[str, float | dict[str, int] | None] | None:
    """Over all the scripts of several episodes. None if scripts were off."""
    parts = [counts for each in metrics if isinstance(counts := each.get("script_counts"), dict)]
    return script_metrics({name: sum(part.get(name, 0) for part in parts) for name in COUNTS}) if parts else None
