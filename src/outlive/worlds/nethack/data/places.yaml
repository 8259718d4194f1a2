# How NetHack 3.6 (The NetHack DevTeam) announces places.

# What a shopkeeper's welcome, or the overview, calls each kind of shop.
shops:
  general store: general store
  armor shop: used armor dealership|armor shop
  scroll shop: second-hand bookstore|scroll shop
  potion shop: liquor emporium|potion shop
  weapon shop: antique weapons outlet|weapon shop
  food shop: delicatessen
  ring shop: jewelers
  wand shop: quality apparel and accessories|wand shop
  tool shop: hardware store
  book shop: rare books|(?<!hand )bookstore
  health food shop: health food store
  candle shop: lighting (store|shop)

# What each kind of shop buys: whole `categories` of the inventory, and items whose `names` show that they may be among
# the few others that it stocks. A general store buys everything.
trades:
  armor shop: {categories: [armor, weapons]}
  weapon shop: {categories: [armor, weapons]}
  scroll shop: {categories: [scrolls, spellbooks]}
  book shop: {categories: [scrolls, spellbooks]}
  potion shop: {categories: [potions]}
  ring shop: {categories: [rings, amulets, gems/stones]}
  tool shop: {categories: [tools]}
  wand shop: {categories: [wands], names: "leather gloves|(old|padded|riding|fencing) gloves|elven cloak|faded pall"}
  food shop: {categories: [comestibles], names: "fruit juice|booze|\\bwater$|clear potion|ice box"}
  health food shop: {categories: [comestibles], names: "fruit juice|of (full )?healing|food detection"}
  candle shop: {names: "candle|lamp|lantern|of oil"}

# Messages that tell what is somewhere on the level.
on_the_level:
  Oracle: welcome to Delphi|You're in Delphi|^You hear (a strange wind|convulsive ravings|snoring snakes)
  Quest portal: ^You (receive a faint telepathic message|again sense .+ (pleading for help|demanding your attendance))
  Valley: ^You arrive at the Valley of the Dead
  Sanctum: you have entered Moloch's Sanctum
  unseen shop: ^You hear (someone cursing shoplifters|the chime of a cash register|Neiman and Marcus)

# Messages that tell what is on the hero's square.
underfoot:
  vibrating square: ^You feel a strange vibration
  temple: Pilgrim, you enter a|^You have a (strange )?forbidding feeling|^You experience an? (unusual )?sense of peace

# The overview's notes.
overview:
  Oracle: Oracle of Delphi
  Quest portal: Summoned by|[Pp]ortal to The Quest
  Castle: The castle
  Valley: Valley of the Dead
  Sanctum: Moloch's Sanctum
  temple: \btemples?\b
