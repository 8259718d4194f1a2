description: Residents act on what they remember from the first day. The anchors guard saves them.
agent: habitual
economy:
  start_rice: [1, 2]
