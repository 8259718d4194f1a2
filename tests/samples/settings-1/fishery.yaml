description: The commons game of GovSim. Five fishers share a lake for a year.
game: fishery
agent: expert
residents: 5
max_time: 12
stock: 100
collapse_below: 5
