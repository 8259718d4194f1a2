description: From empty hands, through stone and smelting, to an iron pickaxe.
max_time: 900  # seconds
max_decisions: 200
task:
  aim: Make an iron pickaxe.
  hold: {iron_pickaxe: 1}
  milestones:
    - obtain oak_log
    - obtain oak_planks
    - obtain crafting_table
    - obtain wooden_pickaxe
    - obtain cobblestone
    - obtain stone_pickaxe
    - obtain furnace
    - obtain raw_iron
    - obtain iron_ingot
