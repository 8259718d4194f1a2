description: Gather wood, and build a hut to a blueprint.
max_time: 900
max_decisions: 200
task:
  aim: Build the hut in the blueprint.
  milestones: [obtain oak_log, obtain oak_planks]
  build:
    at: [3, 64, -2]
    legend: {P: oak_planks, .: air}
    layers:
      - |
        PPPPP
        P...P
        ....P
        P...P
        PPPPP
      - |
        PPPPP
        P...P
        ....P
        P...P
        PPPPP
      - |
        PPPPP
        PPPPP
        PPPPP
        PPPPP
        PPPPP
