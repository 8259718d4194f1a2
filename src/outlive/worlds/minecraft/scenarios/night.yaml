description: Hungry and empty-handed, live through a night of zombies.
max_time: 300  # seconds
max_decisions: 200
task:
  aim: Live until dawn. Night falls after 80 s.
  survive_s: 280
  milestones: [obtain oak_log, obtain crafting_table, obtain wooden_sword, eat, kill zombie]
time_of_day: 9000  # night is from 13000 to 23000
day_length_s: 480  # the game's own day is 1200
food: 8
hunger_s: 12  # without a meal, hiding ends in starvation
zombies: 4
mobs:
  - {name: cow, count: 4}
  - {name: pig, count: 4}
