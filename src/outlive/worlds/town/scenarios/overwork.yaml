description: Residents take on more work than they can outlive. The cost guard saves them.
agent: overworker
economy:
  west_granary: 100      # enough that it is an empty purse that sends them to the farm
