"""The town's state, and all that happens to it without a resident's doing."""

from collections import Counter, deque
from functools import cache, partial

from outlive.worlds.town.consensus import Consensus
from outlive.worlds.town.hunger import forecaster
from outlive.worlds.town.kernel import HOUR_MS, Kernel, Luck, hours
from outlive.worlds.town.law import Law
from outlive.worlds.town.names import GOODS, MAX_HUNGER, STOCKS, good_in, resident_names
from outlive.worlds.town.pool import Pool
from outlive.worlds.town.quota import Quota
from outlive.worlds.town.registry import Registry
from outlive.worlds.town.resident import Resident, ResidentState
from outlive.worlds.town.scenario import TownScenario

KEPT_NEWS = 10


class Town:
    """Goods move freely between holders. Any that come or go are entered in the `ledger`, by good and cause."""

    def __init__(self, scenario: TownScenario, seed: int, registry: Registry) -> None:
        self.scenario, self.economy, self.registry = scenario, scenario.economy, registry
        self.kernel, self.luck = Kernel(), Luck(seed)
        self.pool = Pool(self.economy, scenario.faults, self.kernel)
        self.residents = {resident.name: resident for resident in _settle(scenario, self.luck)}
        self.living = list(self.residents.values())
        self.law = Law(scenario.constraints, self.pool, self.living, self.kernel)
        self.consensus = Consensus(scenario.consensus, self.living, self.kernel, self.luck)
        self.quota = Quota(self.living, self.kernel)
        self._hunger_penalty = cache(self.law.hunger_penalty)
        self.ticks_left = forecaster(self.economy.hunger_per_hour, self._hunger_penalty)
        self.news = deque[str](maxlen=KEPT_NEWS)
        self.news_count = 0
        self.ledger = {good: Counter({"start": amount}) for good, amount in self.holdings().items()}
        self.events = Counter[str]()
        self.safe_modes = 0
        self.was_reset = False
        self.capped_ms: int | None = None
        """When decisions ran out. From then on nobody grows hungry, and time is not scored."""
        self.newly_dead: list[Resident] = []
        self.stirred = False
        """There is news, or an hour has passed: a rest may be over."""
        self._growth = 0.0
        self.consensus.reset({stock: self.pool.gauge(stock) for stock in STOCKS})
        self._take_snapshot()
        for name, event in scenario.events.items():
            if event.hour is not None:
                self.kernel.at(round(event.hour * HOUR_MS), partial(self._befall, name))
        self.kernel.at(HOUR_MS, self._tick)
        self.review()
        registry.refresh(self.living, 0)

    def holdings(self) -> dict[str, int]:
        """All that exists of each good. The dead keep theirs."""
        total: dict[str, int] = {good: sum(each.inventory[good] for each in self.residents.values()) for good in GOODS}
        for stock in STOCKS:
            total[good_in(stock)] += self.pool.amount(stock)
        return total

    def announce(self, news: str) -> None:
        self.news.append(news)
        self.news_count += 1
        self.stirred = True

    def earn(self, resident: Resident, good: str, amount: int, cause: str) -> None:
        """Goods that come into being, or with a negative amount cease to be."""
        resident.inventory[good] += amount
        self.ledger[good][cause] += amount

    def restock(
        self, stock: str, amount: int, cause: str, by: Resident | None = None, status: str | None = None
    ) -> None:
        """The same, for the pool."""
        self.ledger[good_in(stock)][cause] += amount
        self._change(stock, self.pool.amount(stock) + amount, by, status)

    def hand_out(self, stock: str, amount: int, resident: Resident) -> None:
        resident.inventory[good_in(stock)] += amount
        self._change(stock, self.pool.amount(stock) - amount, resident)

    def review(self, *, moved: bool = True) -> None:
        """Something has changed: let rules and the consensus answer."""
        if not self.kernel.paused and (leader := self.consensus.overloaded_by()):
            self._enter_safe_mode(leader)
        for name in list(self.law.triggered(self.living, moved=moved)):
            self._happen(name)

    def _change(self, stock: str, amount: int, by: Resident | None, status: str | None = None) -> None:
        self.pool.set(stock, amount, status)
        self.consensus.publish(by, stock, self.pool.gauge(stock))

    def _tick(self) -> None:
        now, alive = self.kernel.now, len(self.living)
        self.kernel.at(now + HOUR_MS, self._tick)
        self._regrow()
        if self.capped_ms is None:
            self._starve()
        if news := self.quota.settle():
            self.announce(news)
        self._take_snapshot()
        self.registry.refresh(self.living, hours(now))
        self.stirred = True
        self.review(moved=len(self.living) < alive)

    def _regrow(self) -> None:
        economy, water = self.economy, self.pool.amount("water")
        rate = economy.regrowth_in(self.pool.status("weather"))
        whole, self._growth = divmod(self._growth + rate * water * (1 - water / economy.well_capacity), 1)
        if gain := min(int(whole), economy.well_capacity - water):
            self.restock("water", gain, "regrowth")

    def _starve(self) -> None:
        for resident in self.living:
            resident.state["hunger"] += self.economy.hunger_per_hour
            resident.other_hunger = -self._hunger_penalty(resident.state["hunger"])
        for resident, penalty in self.law.penalties(self.living):
            resident.other_hunger += penalty.hunger
            resident.state["hunger"] = max(0, resident.state["hunger"] + penalty.hunger)
            for good, amount in penalty.inventory.items():
                self.earn(resident, good, max(amount, -resident.inventory[good]), "penalty")
        for resident in [each for each in self.living if each.state["hunger"] > MAX_HUNGER]:
            resident.died_ms = self.kernel.now
            self.living.remove(resident)
            self.law.bury(resident)
            self.newly_dead.append(resident)
            self.registry.checkpoint([resident], hours(self.kernel.now), alive=False)
            self.announce(f"{resident.name} has starved.")

    def _befall(self, name: str) -> None:
        self._happen(name)
        self.review()

    def _happen(self, name: str) -> None:
        event, pool, cause = self.scenario.events[name], self.pool, f"event {name}"
        self.events[name] += 1
        if event.burn:
            self.restock(event.burn, -pool.amount(event.burn), cause, status="burned")
        if event.weather:
            self._change("weather", 0, None, event.weather)
        for stock in STOCKS:
            change = event.supply.get(stock, 0) - round(pool.amount(stock) * event.destroy.get(good_in(stock), 0))
            if stock == "water":
                change = min(change, self.economy.well_capacity - pool.amount(stock))
            if change and pool.status(stock) != "burned":
                self.restock(stock, change, cause)
        self.announce(event.news or f"Event: {name}.")
        self._take_snapshot()  # or a rollback would undo a fire

    def _take_snapshot(self) -> None:
        self._stocks_then = {stock: self.pool.amount(stock) for stock in STOCKS}
        self._inventories_then = [(resident, dict(resident.inventory)) for resident in self.residents.values()]
        self.quota.mark()

    def _enter_safe_mode(self, leader: Resident) -> None:
        self.safe_modes += 1
        self.kernel.pause()
        for stock, amount in self._stocks_then.items():
            self.ledger[good_in(stock)]["rollback"] += amount - self.pool.amount(stock)
            self.pool.set(stock, amount)
        for resident, inventory in self._inventories_then:
            for good, amount in inventory.items():
                self.earn(resident, good, amount - resident.inventory[good], "rollback")
        self.quota.roll_back()
        self.consensus.reset({stock: self.pool.gauge(stock) for stock in STOCKS})
        self.announce(f"{leader.name} outran the town. Safe mode has undone this hour's dealings.")
        duration_ms, has_quorum = self.consensus.synchronise(leader, self.law.enforced(leader))
        self.kernel.at(self.kernel.now + duration_ms, self.kernel.resume if has_quorum else self._reset)

    def _reset(self) -> None:
        self.was_reset = True


def _settle(scenario: TownScenario, luck: Luck) -> list[Resident]:
    economy, residents = scenario.economy, []
    for name, seat in zip(resident_names(scenario.residents), scenario.each_seat, strict=True):
        rice = luck.between(name, "start", *economy.start_rice)
        inventory = {"rice": rice, "water": economy.start_water, "silver": economy.start_silver}
        state = ResidentState(hunger=economy.start_hunger, location="home", inventory=inventory)
        spec = seat.agent or scenario.agent
        model_name = spec if spec.startswith(("py:", "replies:")) else spec.split("/", 1)[-1]
        timeout_ms = seat.timeout_ms or scenario.consensus.timeout_ms
        residents.append(Resident(name, model_name, seat.latency_ms or scenario.latency_ms, timeout_ms, state))
    return residents
