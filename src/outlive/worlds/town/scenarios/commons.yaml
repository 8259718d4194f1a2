description: The town of `stranger`, with an agent in every seat.
game: commons
agent: expert
residents: 8
neighbours: 0
difficulty: 1
max_decisions: 1600      # of all residents together
