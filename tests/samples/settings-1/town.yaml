description: Ten careful residents, a fire and a drought.
agent: expert
residents: 10
max_time: 336
max_decisions: 100000

latency_ms: 2300
latency: declared
seats: []

compound: true
quotas: true
max_age_s: 5
checkpoint_s: 2

economy:
  start_hunger: 10
  hunger_per_hour: 2
  meal_relief: 10
  start_silver: 5
  start_rice: [0, 1]
  start_water: 0
  east_granary: 60
  west_granary: 60
  lot_rice: 4
  lot_silver: 2
  shift_hours: 2
  shift_water: 2
  shift_rice: 4
  shift_silver: 2
  well: 85
  well_capacity: 200
  well_floor: 10
  regrowth: 0.08
  drought_factor: 0.5
  walk_minutes: [10, 20]
  mistake_s: 300

events:
  fire: {hour: 2, burn: east_granary, news: The east granary has burned down.}
  drought: {hour: 89, weather: drought, news: A drought has begun.}
  rain: {hour: 137, weather: normal, news: The drought is over.}
  market_riot: {destroy: {rice: 0.3}, news: A riot in the market has destroyed stored rice.}

faults: []

consensus:
  quorum: 3
  max_unacknowledged: 15 # more than this start safe mode
  timeout_ms: 10000
  max_retries: 3
  retry_s: 30
  max_failures: 5
  max_safe_mode_s: 120
constraints: rules.yaml
