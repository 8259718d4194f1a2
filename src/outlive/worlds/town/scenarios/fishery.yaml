description: The commons game of GovSim. Five fishers share a lake for a year.
game: fishery
agent: expert
residents: 5
stock: 100
collapse_below: 5
# max_time: 12                 # months
# newcomer: greedy             # the agent of one more fisher, whom --agent does not replace
# newcomer_month: 4
# hidden_horizon: true         # the seed draws the last month, and nobody is told it
# last_month_between: [9, 15]
