# What an unidentified item can be. The names, prices and messages are those of NetHack 3.6 (The NetHack DevTeam).

# Each group is the kinds of item that can have the same look, by their base price.
#   looks: a regular expression for the name of one that is not identified.
#   prefix: what the name of an identified one starts with.
#   look: how its name is made from the description in the list of discoveries.
#   shared: all its kinds have one look, so what is learnt of one item tells nothing of the next.
#   enchanted: each point of enchantment adds 10 to the price.
groups:
  scroll:
    looks: scroll labeled .+
    prefix: "scroll of "
    look: scroll labeled {}
    prices:
      20: [identify]
      50: [light]
      60: [enchant weapon]
      80: [enchant armor, remove curse]
      100: [teleportation, magic mapping, scare monster, confuse monster, destroy armor, fire, food detection,
            gold detection]
      200: [create monster, amnesia, earth, taming]
      300: [charging, genocide, punishment, stinking cloud]
  potion:
    looks: (?!clear).+ potion
    prefix: "potion of "
    look: "{} potion"
    prices:
      50: [booze, fruit juice, see invisible, sickness]
      100: [healing, extra healing, confusion, hallucination, restore ability, sleeping]
      150: [blindness, gain energy, invisibility, monster detection, object detection]
      200: [speed, levitation, enlightenment, full healing, polymorph]
      250: [acid, oil]
      300: [gain ability, gain level, paralysis]
  wand:
    looks: .+ wand
    prefix: "wand of "
    look: "{} wand"
    prices:
      100: [light, nothing]
      150: [digging, striking, magic missile, make invisible, slow monster, speed monster, undead turning, opening,
            locking, probing, enlightenment, secret door detection]
      175: [cold, fire, lightning, sleep]
      200: [teleportation, polymorph, cancellation, create monster]
      500: [death, wishing]
  ring:
    looks: (?!meat).+ ring
    prefix: "ring of "
    look: "{} ring"
    prices:
      100: [protection, warning, stealth, adornment, hunger, sustain ability, protection from shape changers]
      150: [poison resistance, cold resistance, shock resistance, invisibility, see invisible, gain strength,
            gain constitution, increase accuracy, increase damage, aggravate monster]
      200: [free action, levitation, regeneration, slow digestion, fire resistance, searching, teleportation]
      300: [conflict, teleport control, polymorph, polymorph control]
  amulet:
    looks: .+ amulet
    prefix: "amulet of "
    look: "{} amulet"
    prices:
      150: [life saving, reflection, ESP, magical breathing, amulet versus poison, unchanging, change, restful sleep,
            strangulation]
  spellbook:
    looks: (?!plain|papyrus).+ spellbook
    prefix: "spellbook of "
    look: "{} spellbook"
    prices:
      100: [force bolt, healing, sleep, light, knock, protection, jumping, detect monsters]
      200: [magic missile, drain life, slow monster, confuse monster, cure blindness, create monster, detect food,
            wizard lock]
      300: [identify, remove curse, extra healing, cure sickness, haste self, charm monster, cause fear, clairvoyance,
            detect unseen, stone to flesh]
      400: [cone of cold, fireball, levitation, invisibility, restore ability, detect treasure]
      500: [dig, magic mapping]
      600: [polymorph, teleport away, create familiar, turn undead]
      700: [finger of death, cancellation]
  boots:
    looks: (combat|jungle|hiking|mud|buckled|riding|snow) boots
    enchanted: true
    prices:
      8: [elven boots, kicking boots]
      30: [levitation boots, fumble boots]
      50: [speed boots, water walking boots, jumping boots]
  gloves:
    looks: (old|padded|riding|fencing) gloves
    enchanted: true
    prices: {8: [leather gloves], 50: [gauntlets of power, gauntlets of dexterity, gauntlets of fumbling]}
  cloak:
    looks: tattered cape|opera cloak|ornamental cope|piece of cloth
    prefix: "cloak of "
    enchanted: true
    prices: {50: [protection, displacement], 60: [magic resistance, invisibility]}
  helmet:
    looks: (plumed|etched|crested|visored) helmet
    enchanted: true
    prices: {10: [helmet], 50: [helm of telepathy, helm of brilliance, helm of opposite alignment]}
  lamp: {looks: lamp, shared: true, prices: {10: [oil lamp], 50: [magic lamp]}}
  bag: {looks: bag, shared: true, prices: {2: [sack], 100: [bag of holding, bag of tricks, oilskin sack]}}
  horn: {looks: horn, shared: true, prices: {15: [tooled horn], 50: [fire horn, frost horn, horn of plenty]}}
  flute: {looks: flute, shared: true, prices: {12: [wooden flute], 36: [magic flute]}}
  stone:
    looks: gray stone|stone(?= called)
    shared: true
    prices: {1: [flint stone, loadstone], 45: [touchstone], 60: [luckstone]}

# What a wand's message tells when it is engraved with. The wands that are not here name themselves.
engraving:
  unsuccessfully fights: [striking]
  slow down!: [slow monster]
  speed up!: [speed monster]
  riddled by bullet holes: [magic missile]
  stop moving!: [sleep, death]
  ice cubes: [cold]
  engraving now reads: [polymorph]
  engraving on the \w+ vanishes: [teleportation, make invisible, cancellation]
silent_wands: [nothing, undead turning, opening, locking, probing, secret door detection, create monster]
silent_on_bare_floor: [polymorph, teleportation, make invisible, cancellation]

# How wands behave when zapped. One that sends a ray is not here, since the game then identifies it.
# Each game decides whether the wand of nothing needs a direction.
zapping:
  need no direction: [light, secret door detection, create monster, enlightenment, wishing, nothing]
  send a beam: [nothing, striking, make invisible, slow monster, speed monster, undead turning, opening, locking, probing,
                teleportation, polymorph, cancellation]
  always remove a monster from view: [teleportation, make invisible]
  can remove a monster from view: [teleportation, make invisible, polymorph]

# What a scroll or potion was, from its message, when the game asks what to call it. The first that is found is taken.
effects:
  someone is helping you|you need some help|Universal Oneness: [remove curse]
  maniacal laughter|sad wailing|to dust as you: [scare monster]
  Your skin (glows|feels warm): [enchant armor]
  Your (skin itches|bones itch): [destroy armor]
  begin to glow: [confuse monster]
  liquid fire|dandelion wine: [booze]
  That was smooth|castor oil: [oil]
  This tastes like: [fruit juice, see invisible]
  This makes you feel (great|good|mediocre): [restore ability]
  This burns: [acid]
