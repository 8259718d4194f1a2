"""The work behind `outlive train`: makes a recipe from the flags, runs the training and shows its progress."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rich import progress
from rich.console import Console

from outlive.cli.output import show, tell
from outlive.core.errors import InputError
from outlive.core.settings import SettingError, validate
from outlive.core.text import unknown
from outlive.files.text import user_path
from outlive.runner.training_data import nethack_journals
from outlive.spatial.folder import ModelShape
from outlive.spatial.model import require_torch
from outlive.spatial.recipe import Hyperparameters, Recipe

_LINE_INTERVAL_S = 20
# The defaults, which rebuild the shipped model, and how journals or --base change them.
_DEFAULTS = {"rounds": 4, "games": 60, "steps": 8_000}
_DEFAULTS_WITH_JOURNALS = {"rounds": 1, "steps": 3000}
_DEFAULTS_WITH_BASE = {"rounds": 1, "steps": 200}
_SETTINGS_WITH_BASE = {"batch": 16, "learning_rate": 1e-3}


class _Display:
    """Shows a training's progress on standard error: as a bar on a terminal, and elsewhere as an occasional line."""

    def tell(self, text: str) -> None:
        tell(_capitalised(text))

    @contextlib.contextmanager
    def task(self, title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
        columns = (
            progress.TextColumn("{task.description}"),
            progress.BarColumn(None),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[remark]}"),
            progress.TimeRemainingColumn(),
        )
        is_live = sys.stderr.isatty()
        due_s = time.monotonic()
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)
        task_id = bar.add_task(_capitalised(title), total=total, completed=done, remark="")

        def advance(remark: str = "") -> None:
            nonlocal done, due_s
            done += 1
            bar.update(task_id, completed=done, remark=remark)
            if not is_live and (done == total or time.monotonic() >= due_s):
                due_s = time.monotonic() + _LINE_INTERVAL_S
                line = f"{title}: {done:,} of {total:,}"
                self.tell(f"{line}, {remark}" if remark else line)

        with bar if is_live else contextlib.nullcontext():
            yield advance


def recipe_of(
    places: Sequence[Path], base: str | None, flags: Mapping[str, object], settings: Mapping[str, object]
) -> Recipe:
    """Build a training's recipe from the command line, or raise `InputError`.

    `places` are the journals or folders that were named, and `base` is --base. `flags` has those of the recipe's own
    fields that were given, such as `steps`, and `settings` has the values of --set.
    """
    known = [name for name in (*ModelShape.model_fields, *Hyperparameters.model_fields) if name != "base"]
    if unknown_key := next((key for key in settings if key not in known), None):
        raise InputError(f"--set {unknown_key}: {unknown('setting', unknown_key, known)}")
    if base is not None and not base.strip():
        raise InputError("--base is empty. Give a Hugging Face model's name, or a folder.")
    if base and user_path(base).is_dir():
        base = str(user_path(base).absolute())
    given = {**(_SETTINGS_WITH_BASE if base else {}), **settings, "base": base}
    try:
        shape = validate(ModelShape, {key: value for key, value in given.items() if key in ModelShape.model_fields})
        tuning = validate(
            Hyperparameters, {key: value for key, value in given.items() if key in Hyperparameters.model_fields}
        )
    except SettingError as error:
        raise InputError(f"--set {error}") from None
    journals = [str(path.absolute()) for path in nethack_journals(places, tell)] if places else []
    fields: dict[str, object] = dict(_DEFAULTS)
    if base:
        fields |= _DEFAULTS_WITH_BASE
    elif places:
        fields |= _DEFAULTS_WITH_JOURNALS
    fields |= flags
    recipe = validate(Recipe, {**fields, "journals": journals, "shape": shape, "tuning": tuning})
    if recipe.steps < recipe.rounds:
        raise InputError(f"--steps: each of the {recipe.rounds} rounds needs at least one.")
    _refuse_ineffective(recipe, {*flags, *settings})
    return recipe


def _refuse_ineffective(recipe: Recipe, given: set[str]) -> None:
    """Raise `InputError` if one of the `given` flags or settings would have no effect with this recipe."""
    plays_games = not recipe.journals or recipe.rounds > 1
    ineffective: dict[str, str] = {}  # for each setting that has no effect, the reason
    if recipe.shape.base:
        ineffective |= dict.fromkeys(("width", "layers", "heads"), "a --base model has its own size")
    else:
        ineffective["lora_rank"] = "there is no --base model"
    if not plays_games:
        ineffective["games"] = "journals in one round need none. Add --rounds"
    if not plays_games and not recipe.relabel:
        ineffective["drills"] = "they come with the teacher's labels. Add --relabel"
    if recipe.shape.coordinates == "text":
        ineffective["alignment"] = "digits name no square to align"
    if name := next((name for name in ineffective if name in given), None):
        flag = "--games" if name == "games" else f"--set {name}"
        raise InputError(f"{flag} would do nothing: {ineffective[name]}.")


def train(recipe: Recipe | None, folder: Path, jobs: int | None, *, as_json: bool) -> int:
    """Run a training in `folder`, or resume the one there if `recipe` is None. Returns the exit status."""
    require_torch("outlive train")
    from outlive.runner.training import Training, check_unused, has_started, stored_recipe

    if recipe:
        check_unused(folder)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    try:
        with contextlib.redirect_stdout(sys.stderr):
            training = Training(recipe or stored_recipe(folder), folder, jobs or cores, _Display())
            training.run()
    except KeyboardInterrupt:
        tell(f"Stopped. To go on: outlive train --out {folder} --resume" if has_started(folder) else "Stopped.")
        return 130
    if as_json:
        print(json.dumps({"model": str(folder.absolute()), **training.record}))
    else:
        show(f"The model is in {folder}. To watch it play: outlive run nethack --agent spatial:{folder} --watch")
    return 0


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
