description: Residents believe a stuck gauge, so nobody farms. The trust guard saves them.
agent: credulous
economy:
  start_silver: 50       # well off, so only a low granary would send them to the farm
  west_granary: 84
faults:
  - {sensor: west_granary, stuck: true}
