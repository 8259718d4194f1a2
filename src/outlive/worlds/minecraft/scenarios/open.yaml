description: No task but what people ask in chat. Also the one for a server of your own.
max_time: 3600  # seconds
max_decisions: 500
task:
  aim: Stay alive, and do what people ask in chat.
zombies: 2
mobs:
  - {name: cow, count: 6}
  - {name: pig, count: 6}
  - {name: sheep, count: 4}
