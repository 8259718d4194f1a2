"""The agents `spatial` and `spatial:DIR`, which let the spatial model make every decision."""

import json
import time
from collections.abc import Sequence

import numpy as np

from outlive.core.action import Action, Outcome
from outlive.core.agent import Agent, Reply, Seat, Tokens
from outlive.core.observation import Observation, State
from outlive.spatial import chain
from outlive.spatial.model import SpatialModel
from outlive.spatial.moment import Moment
from outlive.spatial.scene import scene_of
from outlive.spatial.tokenizer import NAMES, Ids, numbers_of_kind
from outlive.spatial.vocabulary import split_token, token

_STUCK_STEPS = 3  # after this many actions within one game turn, the agent samples its reply


class SpatialAgent(Agent):
    """An agent that plays NetHack with a spatial model. It keeps no state: the observation's history is its memory."""

    def __init__(self, model: SpatialModel, seat: Seat) -> None:
        self._model = model
        self._seat = seat
        self._verbs = seat.rulebook.verbs
        # The action tokens of the verbs that this scenario offers.
        self._actions = np.array(
            [each for each in numbers_of_kind("ACTION") if self._verbs.get(split_token(NAMES[each])[1])]
        )

    async def reply(self, observation: Observation[State], outcome: Outcome | None) -> Reply:
        start_s = time.perf_counter()
        moment = Moment.of(observation, outcome)
        # If no game time passes, the scene stays the same, and so would the likeliest reply, for ever.
        is_stuck = sum(step.time == observation.time for step in observation.history) >= _STUCK_STEPS
        actions, tokens = self.decide(moment, observation.decision if is_stuck else None)
        text = as_tokens(actions) if not self._seat.rulebook.demands else None
        text = text or self._seat.reply(observation, *actions).text
        return Reply(text, tokens, latency_s=time.perf_counter() - start_s)

    async def recall(self, observation: Observation[State], outcome: Outcome | None, reply: Reply) -> None:
        """Do nothing when a recorded decision is replayed, since this agent has no state to rebuild."""

    def decide(self, moment: Moment, sample_seed: int | None = None) -> tuple[list[Action], Tokens]:
        """Run the model on one decision's facts, and return its actions and how many tokens it read and wrote.

        It takes the likeliest tokens, unless `sample_seed` is given to seed a random sampling of them.
        """

        def choices(so_far: Sequence[str]) -> Ids:
            kinds = sorted(chain.next_kinds(so_far, moment, self._verbs))
            return np.concatenate([self._actions if kind == "ACTION" else numbers_of_kind(kind) for kind in kinds])

        scene = scene_of(moment)
        hero = moment.state.position
        random = None if sample_seed is None else np.random.default_rng([self._seat.seed, sample_seed])
        written = self._model.generate(scene, (hero.x, hero.y), choices, random)
        return chain.decode(written, moment), Tokens(input=sum(map(len, scene)), output=len(written))


def as_tokens(actions: Sequence[Action]) -> str | None:
    """Write actions as a reply of action tokens, such as `<ACTION:attack><SPATIAL:31-10>`.

    Returns None if an action has what those tokens cannot say: force, or a parameter but a square or an item.
    """
    text = ""
    for action in actions:
        params = action.params
        if action.force or not params.keys() <= {"x", "y", "item"} or "-" in json.dumps(params):
            return None
        text += token("ACTION", action.verb)
        if "x" in params:
            text += token("SPATIAL", f"{params['x']}-{params['y']}")
        if "item" in params:
            text += token("ITEM", params["item"])
    return text
