worlds: [nethack:nethack.yaml, town:town.yaml, town:fishery.yaml, minecraft:minecraft.yaml, terminal:terminal.yaml]
seeds: 7
guards: ["all,-loop"]
repeats: 1
scripts: false
max_decisions: 10
max_time: 2
budget: 1
chaos: 0
isolate: false
jobs: 2
out: results
set: {model.temperature: 0.3}
agents:
  - agent: replies:replies.txt
    label: stored
    prompt: prompt.md
    set: {model.max_tokens: 64}
