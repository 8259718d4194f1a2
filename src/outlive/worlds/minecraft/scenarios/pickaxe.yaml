description: From empty hands to a wooden pickaxe.
max_time: 300  # seconds
max_decisions: 100
task:
  aim: Make a wooden pickaxe.
  hold: {wooden_pickaxe: 1}
  milestones: [obtain oak_log, obtain oak_planks, obtain crafting_table, obtain stick]
