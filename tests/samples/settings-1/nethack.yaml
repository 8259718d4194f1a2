description: The whole game, as a lawful dwarven Valkyrie.
agent: expert
max_decisions: 10000
max_time: 100000
role: valkyrie
skills: true
