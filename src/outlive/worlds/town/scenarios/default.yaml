# Every setting of a town, at its default. Copy this file and keep what you change.
description: Ten careful residents, a fire and a drought.
agent: expert            # for every seat that names no other
residents: 10
max_time: 336            # hours
max_decisions: 100000    # of all residents together

latency_ms: 2300         # the world time that a decision takes, give or take 25%
latency: declared        # or measured: the time that the agent really took
seats: []                # such as [{count: 2, agent: ollama/llama3.2, latency_ms: 800, timeout_ms: 300}]

compound: true           # offer buy_rice
quotas: true             # offer propose_quota and vote
max_age_s: 5             # a gauge's reading is stale when older than this
checkpoint_s: 2          # state.json is written each hour, unless the last was within this much real time
# constraints: rules.yaml    (relative to this file), or the rules themselves

economy:
  start_hunger: 10       # death is above 100
  hunger_per_hour: 2
  meal_relief: 10        # a meal is 1 rice and 1 water
  start_silver: 5
  start_rice: [0, 1]     # the least and the most
  start_water: 0
  east_granary: 60
  west_granary: 60
  lot_rice: 4            # rice is sold in lots of this many,
  lot_silver: 2          # at this price
  shift_hours: 2         # a shift at the farm takes this long,
  shift_water: 2         # uses this,
  shift_rice: 4          # brings this to the west granary,
  shift_silver: 2        # and pays this
  well: 85
  well_capacity: 200
  well_floor: 10         # nothing can be drawn below this
  regrowth: 0.08         # logistic, each hour. The difficulty dial.
  drought_factor: 0.5
  walk_minutes: [10, 20]
  mistake_s: 300         # what a failed, refused or unreadable action costs

events:                  # each may have hour, news, burn, weather, destroy and supply
  fire: {hour: 2, burn: east_granary, news: The east granary has burned down.}
  drought: {hour: 89, weather: drought, news: A drought has begun.}
  rain: {hour: 137, weather: normal, news: The drought is over.}
  market_riot: {destroy: {rice: 0.3}, news: A riot in the market has destroyed stored rice.}

faults: []               # such as [{sensor: water, stuck: true, from_hour: 5, until_hour: 50}], or lag_s for stuck

consensus:
  quorum: 3              # acknowledgements that commit a change
  max_unacknowledged: 15 # more than this start safe mode
  timeout_ms: 10000      # the wait for a quorum that ends it, unless a seat or a rule gives another
  max_retries: 3         # of a failed sync, before it counts as a failure
  retry_s: 30
  max_failures: 5        # this many failures reset the world,
  max_safe_mode_s: 120   # and so does this long in safe mode
