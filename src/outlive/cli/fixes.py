"""`outlive fixes`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from outlive.cli.output import show
from outlive.core.errors import InputError
from outlive.scripts.knowledge import KnowledgeBase


def list_fixes(path: Path) -> None:
    fixes = KnowledgeBase(path).read()
    for fix in fixes:
        show(f"{fix.id}  {fix.world}  {fix.use.value}: worked {fix.worked}, failed {fix.failed}")
        show(f"  {fix.signature}\n  {fix}\n")
    show(f"{path} holds {_counted(len(fixes))}.")


def export_fixes(path: Path) -> None:
    for fix in KnowledgeBase(path).read():
        print(json.dumps({"id": fix.id, "use": fix.use.value, **asdict(fix)}))


def forget_fixes(path: Path, ids: Sequence[str], *, every: bool) -> None:
    if bool(ids) == every:
        raise InputError("Give either the ids of the fixes to forget, or --all.")
    base = KnowledgeBase(path)
    known = {fix.id for fix in base.read()}
    if strange := [each for each in ids if each not in known]:
        raise InputError(f"{path} has no fix {strange[0]!r}, so none was forgotten. `outlive fixes list` has the ids.")
    base.forget(chosen := sorted(known if every else set(ids)))
    show(f"Forgot {_counted(len(chosen))}.")


def _counted(number: int) -> str:
    return f"{number:,} fix{'' if number == 1 else 'es'}"
