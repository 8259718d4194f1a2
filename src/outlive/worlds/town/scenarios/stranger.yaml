# Every setting of the commons that is not as in default.yaml. Copy this file and keep what you change.
description: One seat among seven scripted neighbours, in a town that one good resident can save.
game: commons
agent: expert
residents: 8
neighbours: 7            # scripts of hidden kinds, in the last seats
difficulty: 1            # scales the public works, the drought and the false rumours. At 0 there is no crisis.
max_decisions: 150
