description: The town of `stranger`, with an agent in every seat.
game: commons
agent: expert
residents: 8
neighbours: 0
difficulty: 1.08         # players build more than scripts do
max_decisions: 1600      # of all residents together
economy:
  savings_goal: 160      # higher than the stranger's, as nobody has to be hired or won over with gifts
