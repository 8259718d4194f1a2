"""Formats statistics as text, for both the terminal and the HTML report."""

from collections.abc import Iterator

from outlive.analysis.cohorts import is_cut_short
from outlive.analysis.contrasts import Comparison, Effect
from outlive.analysis.formatting import counted, dollars, format_unconfirmed
from outlive.analysis.groups import GroupStats
from outlive.analysis.intervals import ENOUGH_SEEDS, Estimate
from outlive.analysis.ledger import ACTS, Firings
from outlive.analysis.player import whole
from outlive.analysis.study import WorldStats
from outlive.core.world import SCORED

_MAX_NAMED = 3
WAYS = {"together": "together", "alone": "alone", "left_out": "left out"}
_VERDICTS = {
    "helps": "the guard helps",
    "harms": "the guard harms",
    "mixed": "mixed",
    "unclear": "no clear effect",
    "too_few": "too few to tell",
}
EFFECTS_NOTE = (
    "An effect is the result with the guard minus the result without it, seed by seed. "
    "Alone compares that guard with none, and left out compares all those in play with all but it. "
    "Either way, a plus is what the guard adds."
)
LEDGER_NOTE = (
    "The ledger shows correlation, not cause: a guard may fire because an episode is already going badly. "
    "To measure what a guard changes, compare runs with it and without it, as outlive ablate does."
)
PASS_K_NOTE = "pass^k is the chance that all of k tries of a task complete it. Each seed is a task."
AT_LEAST = "≥"


def format_amount(value: float, unit: str = "") -> str:
    """Format a number to about three significant figures. `unit` is `$`, `%` or empty."""
    if unit == "$":
        return f"-{dollars(-value)}" if value < 0 else dollars(abs(value))
    if unit == "%":
        return f"{value:.0%}"
    if abs(value) >= 100 or value == round(value):
        places = 0
    elif abs(value) >= 10:
        places = 1
    else:
        places = 2
    text = f"{value:,.{places}f}"
    return text if text.strip("-0.") else "0"


def format_interval(estimate: Estimate | None, unit: str = "", *, signed: bool = False) -> str:
    """Format an estimate's interval as "low to high", or as "" if it has none.

    An interval of zero width is shown only for a `signed` difference, where it says that nothing changed.
    """
    if not estimate or not estimate.interval or (estimate.low == estimate.high and not signed):
        return ""
    return " to ".join(format_amount(end, unit) for end in estimate.interval)


def format_value(estimate: Estimate | None, unit: str = "", *, signed: bool = False) -> str:
    """Format an estimate's value, or "-" for None. With `signed`, a positive value gets a plus sign."""
    if not estimate:
        return "-"
    text = format_amount(estimate.value, unit)
    return f"+{text}" if signed and estimate.value > 0 and text != "0" else text


def format_estimate(estimate: Estimate | None, unit: str = "", *, signed: bool = False) -> str:
    """Format an estimate as "value (low to high)"."""
    interval = format_interval(estimate, unit, signed=signed)
    return format_value(estimate, unit, signed=signed) + (f" ({interval})" if interval else "")


def bound_mark(group: GroupStats, name: str) -> str:
    """The sign `≥` if the group's measure called `name` is only a lower bound, and otherwise ""."""
    return AT_LEAST if name in group.lower_bounds else ""


def format_endings(group: GroupStats) -> str:
    return ", ".join(f"{count} {ending}" for ending, count in group.endings.items())


def format_verdict(effect: Effect, time_unit: str) -> str:
    """Say in a few words what a guard's effect comes to, such as "the guard helps" or "only costs more"."""
    words = _VERDICTS[effect.verdict]
    if effect.restricted_to is not None and effect.verdict != "too_few":
        return f"{words} in the first {format_amount(effect.restricted_to)} {time_unit}"
    cost = effect.cost_usd if effect.is_priced else effect.decisions
    if effect.verdict == "unclear" and cost and cost.sign:
        return "only costs more" if cost.sign > 0 else "only costs less"
    return words


def format_lead(comparison: Comparison) -> str:
    """Format the first group's lead in progress over the second, or return "" if it is unknown."""
    if comparison.progress_within_cap:
        return f"{format_estimate(comparison.progress_within_cap, signed=True)} within the cap on decisions"
    if not comparison.progress:
        return ""
    lead = format_estimate(comparison.progress, signed=True)
    return f"{lead} before lives were cut short" if comparison.cut_short else lead


def format_log_rank(comparison: Comparison) -> str:
    """Format the p-value of the test of survival, or say why there is none."""
    if comparison.p is None:
        return "no deaths tell them apart"
    return "log-rank p < 0.0001" if comparison.p < 0.0001 else f"log-rank p = {comparison.p:.2g}"


def format_survival_test(comparison: Comparison) -> str:
    """Say which of the two groups the log-rank test found to live longer, if either."""
    if comparison.too_few:
        return "too few runs to tell"
    if comparison.p is None:
        return format_log_rank(comparison)
    finding = f"{comparison.lived_longer} lived longer" if comparison.lived_longer else "neither clearly lived longer"
    return f"{finding} ({format_log_rank(comparison)})"


def format_rank(group: GroupStats) -> str:
    """Format a group's place, such as "2" or "tied 2", or "-" if it is not ranked."""
    if not group.rank:
        return "-"
    return f"tied {group.rank}" if group.tied else str(group.rank)


def format_firings(firings: Firings) -> str:
    """Say in how many episodes a guard fired, as in "3 of 4 (75%)", or "-" if there were none to fire in."""
    if not firings.episodes:
        return "-"
    return f"{firings.fired_in:,} of {firings.episodes:,} ({firings.fired_in / firings.episodes:.0%})"


def format_firing_counts(firings: Firings) -> str:
    """Say how often a guard fired in all, as in "5 warned, 2 refused", or "" if it never did."""
    counts = {act: getattr(firings, act) for act in ACTS}
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def not_recorded_note(world: WorldStats) -> str:
    """A sentence on the episodes whose journals do not count what the guards did, or "" if there are none."""
    count = world.ledger.not_recorded
    if not count:
        return ""
    return f"What the guards did is not recorded for {counted(count, 'episodes')}, which the ledger leaves out."


def guards_note(world: WorldStats) -> str:
    """A sentence that lists the guards used in this world."""
    if _is_imported(world):
        return "The guards only watched these runs."
    differ = any(group.cohort.guards != world.guards for group in world.groups)
    return f"{'Guards in play' if differ else 'Guards'}: {', '.join(world.guards) or 'none'}."


def too_few_warning(world: WorldStats) -> str:
    """A warning that names the groups with too few seeds, or "" if there are none."""
    few = [group.label for group in world.groups if group.cohort.too_few]
    if not few:
        return ""
    whose = "" if len(few) == len(world.groups) else f" of {', '.join(few)}"
    what = "tasks" if _is_imported(world) else "seeds (run --seeds)"
    return f"Too few runs{whose} to tell: it takes scored episodes on {ENOUGH_SEEDS} or more {what}."


def _is_imported(world: WorldStats) -> bool:
    return all(group.cohort.agent.startswith("import:") for group in world.groups)


def cut_short_warning(world: WorldStats) -> str:
    """A warning that some results are lower bounds and may be ranked too low, or "" if none is."""
    if not any(group.lower_bounds for group in world.groups):
        return ""
    words = f"{AT_LEAST} marks a lower bound: the cap on decisions or the budget cut lives short."
    doubtful = [group.label for group in world.groups if group.may_outrank]
    if not doubtful:
        return words
    who = ", ".join(doubtful) if len(doubtful) <= _MAX_NAMED else f"{len(doubtful)} groups"
    return f"{words} So the order is not settled: {who} may belong higher."


def caveats(group: GroupStats, *, in_report: bool = False) -> str:
    """Write the notes under a group's row in the ranking, such as its unscored episodes and invalid replies.

    With `in_report`, for the HTML report, the share of actions chosen by guards is left out, and the total cost is
    added if part of it is uncertain.
    """
    return "; ".join(dict.fromkeys(_caveats(group, in_report))).removesuffix(".")


def _caveats(group: GroupStats, in_report: bool) -> Iterator[str]:
    rows, measured = group.cohort.rows, group.cohort.measured_rows
    if means := group.everyone:
        lived = counted(means.mean_survived, group.cohort.time_unit)
        until = "" if all(whole(row).ending in SCORED for row in measured) else ", until play stopped,"
        progress = format_amount(means.mean_progress)
        yield f"these are the results of its own seat; the mean of all actors{until} is {lived} and progress {progress}"
    left_out = len(rows) - len(measured)
    if left_out:
        yield f"{left_out} of {len(rows)} episodes were not scored, and are left out of the means"
    seeds = len(group.cohort.measured)
    if seeds < len(measured):
        yield f"{len(measured)} episodes share {counted(seeds, 'seeds')}, and each seed counts once"
    actors = [life for row in measured for life in row.actors]
    lost = sum(life.ending not in SCORED and not is_cut_short(life) for life in actors)
    if lost:
        yield f"the means leave out {counted(lost, 'actors')} whose process was given up"
    invalid_counts = (row.metrics.get("invalid_replies") for row in rows)
    invalid = sum(count for count in invalid_counts if isinstance(count, int))
    if invalid:
        yield f"{invalid:,} of {sum(row.decisions for row in rows):,} replies were invalid"
    harness_share = group.value("mean_harness_share") or 0
    if not in_report and harness_share >= 0.005:
        yield f"the harness chose {harness_share:.0%} of the actions"
    for row in rows:
        yield from row.caveats
    if in_report and group.unconfirmed_usd:
        yield f"in all it cost {dollars(group.cost_usd)} {format_unconfirmed(group.unconfirmed_usd)}"
    tokens = group.tokens
    if tokens.input:
        yield f"{tokens.input:,} input tokens ({tokens.cached:,} cached) and {tokens.output:,} output"
