description: One fast hoarder drives the town into a reset. The backpressure guard saves it.
agent: expert
seats:
  - {agent: hoarder, latency_ms: 800, timeout_ms: 300}
quotas: false            # or the careful residents would vote the hoarding down
