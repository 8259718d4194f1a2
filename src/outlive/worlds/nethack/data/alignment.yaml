# What the game says about the hero's alignment record, by the rules of NetHack 3.6 (The NetHack DevTeam).
# alignment.py works out what attacks and kills are worth, from alignments.tsv.

# These roles start at 0, and the others at 10.
start_at_zero: [Caveman, Cavewoman, Priest, Priestess, Tourist, Valkyrie, Wizard]

# The first entry whose `message` is found counts.
#   change:   the least by which the record changes
#   at_least: what the record is shown to be, or more
#   lawful:   it counts only for a lawful hero
signs:
  - {message: ^You feel like a hypocrite, change: -5}  # an attack from Elbereth
  - {message: ^You hear the (rumble of distant thunder|studio audience applaud), change: -24}  # killing a pet
  - {message: ^You feel guilty about losing your pet, change: -15}
  - {message: "^The .*priest(ess)? .*gets angry", change: -6}
  - {message: ^That was (probably )?a bad idea|^Whoopsie-daisy, change: -60}  # killing the Quest's own people
  - {message: ^You (caitiff|dishonorably)|^You feel like (an evil coward|a common thief), change: -1}
  - {message: ^You feel guilty(\.$| about damaging| that the historic), change: -1}
  - {message: ^You feel like a despicable grave-robber, change: -3}
  - {message: ^You (disturb the honorable dead|have violated the sanctity), change: -1}
  - {message: ^You stole \d+|^The headstone topples|"I don't know you, change: -1, lawful: true}
  - {message: How darest thou desecrate|Thou shalt regret thine action, change: -1}
  - {message: regret this infamous offense|rejects your sacrifice, change: -5}
  - {message: ^So this is how you repay loyalty, change: -3}
  - {message: ^You feel (appropriately (lawful|neutral|chaotic)|you are thoroughly on the right path), change: 5}
  - {message: ^You feel partially absolved, change: 1}

  # A prayer's answer, a sacrifice that is welcome, enlightenment and a stethoscope.
  - {message: ^You feel that .+ is (well-pleased|pleased as punch), at_least: 14}
  - {message: ^You feel that .+ is (pleased|ticklish), at_least: 4}
  - {message: ^You feel that .+ is (satisfied|full)|^You are surrounded by a shimmering light, at_least: 0}
  - {message: ^You (glimpse a four-leaf clover|see crabgrass|think something brushed your), at_least: 0}
  - {message: ^You have a (feeling of reconciliation|hopeful feeling)|^You can safely pray, at_least: 0}
  - {message: '(^You are |^Status of .+\()piously', at_least: 20}
  - {message: '(^You are |^Status of .+\()devoutly', at_least: 14}
  - {message: '(^You are |^Status of .+\()fervently', at_least: 9}
  - {message: '(^You are |^Status of .+\()stridently', at_least: 4}
  - {message: '(^You are |^Status of .+\()(haltingly|nominally|aligned)', at_least: 0}
