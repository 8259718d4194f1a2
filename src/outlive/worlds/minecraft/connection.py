"""A server and a bot on it. A lost bot is replaced, and a lost server ends the episode."""

import contextlib
import time
from collections.abc import Sequence

from outlive.core.action import Action
from outlive.core.json import JsonObject
from outlive.worlds.minecraft.install import Install
from outlive.worlds.minecraft.link import Link, LinkLostError
from outlive.worlds.minecraft.reports import Ledger, Report, Welcome
from outlive.worlds.minecraft.scenario import MinecraftScenario
from outlive.worlds.minecraft.task import Cell

MAX_RECONNECTIONS = 3
_START_S, _SILENCE_S = 60, 15
_JOIN_PAUSES_S = (0, 2, 5)


class MinecraftError(Exception):
    """The server or the bot is lost for good. That is an outage, and no fault of the agent's."""


class Connection:
    """The clock stands until `run`, and while a bot is being replaced. On the user's own server it never does."""

    def __init__(self, install: Install, scenario: MinecraftScenario, seed: int) -> None:
        self._install, self._scenario = install, scenario
        self.reconnections, self.is_lost = 0, False
        self._is_running, self._heard_s, self._due_s = False, 0.0, 0.0
        self._server = None if scenario.server else Link(install, "server")
        self._bot = Link(install, "bot")
        try:
            self._address = self._open(seed)
            self.welcome = self._join((0,))
        except BaseException:
            self.close()
            raise
        self._began_s = time.monotonic()

    @property
    def own_time_s(self) -> float | None:
        """The clock of a server that is not ours."""
        return None if self._server else round(time.monotonic() - self._began_s, 2)

    def run(self, *, on: bool) -> None:
        self._is_running = on
        self._tell_server({"do": "run", "on": on})

    def ledger(self, places: Sequence[Cell]) -> Ledger:
        """On the user's own server, it cannot be had during an action."""
        request: JsonObject = {"do": "ledger", "places": places}
        if self._server:
            return Ledger.model_validate(self._ask_server(request, _SILENCE_S))
        return Ledger.model_validate({**self._ask_bot(request), "time_s": self.own_time_s})

    def look(self, look_up: Action | None = None) -> Report:
        return Report.model_validate(self._ask_bot({"do": "look", **(_asking(look_up) if look_up else {})}))

    def begin(self, action: Action, *, just_decided: bool) -> None:
        deadline_s = self._scenario.deadline_s
        self._bot.send({"do": "act", **_asking(action), "deadline_s": deadline_s, "just_decided": just_decided})
        self._heard_s = time.monotonic()
        self._due_s = self._heard_s + deadline_s

    def cancel(self) -> None:
        self._bot.send({"do": "cancel"})

    def poll(self, patience_s: float) -> Report | None:
        """The report of the action, once it is over. After a `LinkLostError`, call `reconnect`."""
        message = self._bot.receive(patience_s)
        now_s = time.monotonic()
        if message and "beat" not in message:
            return Report.model_validate(message)
        self._heard_s = now_s if message else self._heard_s
        if now_s > min(self._heard_s, self._due_s) + _SILENCE_S:
            raise LinkLostError("it stopped answering")
        return None

    def reconnect(self, cause: str) -> None:
        self._bot.close()
        self._tell_server({"do": "run", "on": False})
        self._check_server()
        if self.reconnections == MAX_RECONNECTIONS:
            raise MinecraftError(f"The bot was lost {MAX_RECONNECTIONS + 1} times. The last time, {cause}.")
        self.reconnections += 1
        self._bot = Link(self._install, "bot")
        self._join((0,) if self._server else _JOIN_PAUSES_S)
        self.run(on=self._is_running)

    def close(self) -> None:
        with contextlib.ExitStack() as links:
            for link in filter(None, (self._server, self._bot)):
                links.callback(link.close)

    def _open(self, seed: int) -> JsonObject:
        if address := self._scenario.address:
            return {"host": address[0], "port": address[1], "version": None}
        return {"host": "127.0.0.1", **self._ask_server({"do": "start", "setup": self._scenario.setup(seed)}, _START_S)}

    def _join(self, pauses_s: Sequence[float]) -> Welcome:
        """It tries once after each pause."""
        request = {"do": "join", **self._address, "username": self._scenario.username}
        for pause_s in pauses_s:
            if pause_s:
                self._bot.close()
                time.sleep(pause_s)
                self._bot = Link(self._install, "bot")
            try:
                return Welcome.model_validate(self._bot.ask(request, _START_S))
            except LinkLostError as error:
                cause = str(error)
        self._check_server()
        raise MinecraftError(f"The bot could not join {self._address['host']}:{self._address['port']}: {cause}.")

    def _check_server(self) -> None:
        """A bot that is lost may have lost its server, which is then the cause to give."""
        if self._server:
            self.ledger(())

    def _tell_server(self, message: JsonObject) -> None:
        if self._server:
            self._server.send(message)

    def _ask_server(self, request: JsonObject, patience_s: float) -> JsonObject:
        assert self._server
        try:
            return self._server.ask(request, patience_s)
        except LinkLostError as error:
            self.is_lost = True
            raise MinecraftError(f"The Minecraft server is down: {error}.") from error

    def _ask_bot(self, request: JsonObject) -> JsonObject:
        while True:
            try:
                return self._bot.ask(request, _SILENCE_S)
            except LinkLostError as error:
                self.reconnect(str(error))


def _asking(action: Action) -> JsonObject:
    return {"verb": action.verb, "params": action.params}
