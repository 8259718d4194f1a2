description: Residents retry a burned granary until they starve. The fallback guard saves them.
agent: stubborn
economy:
  start_rice: [0, 2]
