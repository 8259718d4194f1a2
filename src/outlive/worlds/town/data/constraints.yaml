# The rules of a town that names no others. `--set constraints=FILE` replaces this file whole.
global_rules:
  - id: market_collapse
    condition: "len([a for a in agent_registry if a.state['location'] == 'market']) > 8"
    action: {trigger_event: market_riot}
agent_rules:
  - id: starvation
    condition: "agent.state['hunger'] > 80"
    action: {penalty: {hunger: 5, inventory: {rice: -1}}}
