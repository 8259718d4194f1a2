"""The `repair` guard."""

import re
from typing import ClassVar

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.core.reply import Reading
from outlive.core.verb import Verbs
from outlive.replies import markup
from outlive.replies.coercion import visible
from outlive.replies.commands import read_command
from outlive.replies.envelopes import PARAMS_KEYS, Envelopes, Plan, fold
from outlive.replies.exact import read_exact
from outlive.replies.literals import Malformed, Parser
from outlive.replies.problems import NO_ACTION, SEVERAL, STRAY_PARAMETERS, Unreadable, check_length
from outlive.replies.repairs import Repair
from outlive.replies.scanner import TAKEN, Findings, Scanner
from outlive.replies.values import same

_NOT_PROSE = re.compile(rf"[\s{TAKEN}]+")


class RepairGuard:
    """Read a malformed reply when only one meaning is possible, and name each repair."""

    name: ClassVar[str] = "repair"

    def read(self, text: str, verbs: Verbs) -> Reading:
        exact = read_exact(text, verbs)
        if exact.actions and all(isinstance(verbs.normalise(each), Action) for each in exact.actions):
            return exact
        envelopes = Envelopes(verbs)
        try:
            check_length(text)
            plan = _read(text, verbs, envelopes)
        except Unreadable as problem:
            # Of an exact reply, the Router's refusal says more.
            return exact if exact.actions else problem.reading
        return Reading(plan, tuple(str(repair) for repair in dict.fromkeys(envelopes.repairs)))


def _read(text: str, verbs: Verbs, envelopes: Envelopes) -> Plan:
    trial = Envelopes(verbs)  # a failed reading must leave no repairs behind
    if command := read_command(text, trial):
        envelopes.repairs += trial.repairs
        return (command,)
    inner = _unquote(text)
    found = Scanner(inner or text, envelopes).scan()
    if found.problem:
        raise found.problem
    if inner:
        envelopes.repairs.append(Repair.ENCODED_TWICE)
    prose = "".join(found.prose)
    if found.plans:
        plan = _the_one_plan(found.plans, verbs, envelopes)
        _note_prose(prose, envelopes)
    else:
        plan = (_bare_verb(prose, envelopes),)
    _check_labels(prose, plan, envelopes)
    _check_strays(found, plan, envelopes)
    return plan


def _unquote(text: str) -> str | None:
    """The content of a reply that is one JSON string."""
    if not text.lstrip().startswith('"'):
        return None
    try:
        return str(Parser(text).whole())
    except Malformed:
        return None


def _the_one_plan(plans: list[Plan], verbs: Verbs, envelopes: Envelopes) -> Plan:
    first, *others = plans
    if others:
        meaning = _meaning(first, verbs)
        if not all(same(meaning, _meaning(other, verbs)) for other in others):
            raise Unreadable(SEVERAL)
        envelopes.repairs.append(Repair.REPEATED_ACTION)
    return first


def _meaning(plan: Plan, verbs: Verbs) -> Json:
    """The plan with aliases resolved and defaults filled in, where it is valid."""
    normal = (verbs.normalise(action) if verbs.get(action.verb) else action for action in plan)
    return [(new if isinstance(new, Action) else old).to_json() for old, new in zip(plan, normal, strict=True)]


def _note_prose(prose: str, envelopes: Envelopes) -> None:
    written = _NOT_PROSE.sub("", prose)
    if visible(written) != written:
        envelopes.repairs.append(Repair.INVISIBLE_CHARACTERS)
    if visible(written):
        envelopes.repairs.append(Repair.PROSE)


def _bare_verb(prose: str, envelopes: Envelopes) -> Action:
    """A verb that is the whole reply, or that ends it after a label. Elsewhere, it is only mentioned."""
    found = markup.BARE_VERB.fullmatch(prose)
    if not found:
        labelled = list(markup.LABELLED_VERB.finditer(prose))
        # Anything after it but a remark may be its parameters, in a form that is not read.
        if not labelled or not markup.REMARK.fullmatch(prose, labelled[-1].end()):
            verb = envelopes.verb(next(iter(prose.split()), ""))
            raise Unreadable(f"{NO_ACTION} For {verb.signature[:80]}, name each parameter." if verb else NO_ACTION)
        found = labelled[-1]
    envelopes.repairs.append(Repair.BARE_VERB)
    return envelopes.named(found[1], {})


def _check_labels(prose: str, plan: Plan, envelopes: Envelopes) -> None:
    """A line such as `Action: pray` must agree with the plan."""
    planned = [envelopes.verb(action.verb) for action in plan]
    for labelled in markup.LABELLED_VERB.finditer(prose):
        if (verb := envelopes.verb(labelled[1])) and verb not in planned:
            raise Unreadable(SEVERAL)


def _check_strays(found: Findings, plan: Plan, envelopes: Envelopes) -> None:
    """Data beside the plan may be a parameter that it lacks, for which a default must not stand in."""
    if any(fold(key) in PARAMS_KEYS for key in found.stray_keys) and not all(step.params for step in plan):
        raise Unreadable(STRAY_PARAMETERS)
    strays = {fold(key) for key in found.stray_keys}
    for action in plan:
        if verb := envelopes.verb(action.verb):
            given = action.params.keys()
            for shape in ({parameter.name for parameter in shape} for shape in verb.shapes()):
                if shape >= given and any(fold(name) in strays for name in shape - given):
                    raise Unreadable(STRAY_PARAMETERS)
