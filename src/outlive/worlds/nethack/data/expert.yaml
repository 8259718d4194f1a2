# What the expert believes about items. Each entry is a regular expression for a name.
food_to_carry: >-
  ration|lembas|pancake|cream pie|candy bar|fortune cookie|apple|orange(?! (gem|potion|spellbook))|pear\b|melon|banana|carrot|slime mold|lichen corpse|lizard corpse|royal jelly|meatball
bad_corpses: >-
  kobold|\bbat\b|\bcat\b|housecat|kitten|\bdog\b|atrice|Medusa|zombie|mummy|dwar|were|human|mold|jelly|blob|ooze|pudding|slime|bee\b|soldier ant|scorpion|centipede|giant spider|giant beetle|snake|viper|python|cobra|moccasin|homunculus|yellow light|nymph|leprechaun|mimic|stalker|chameleon|doppel|violet fungus|rabid|salamander|xan\b|tengu|gremlin|vampire|quantum
# By where it is worn. The expert wears the first that it finds for each place.
armor:
  helmet: orcish helm|iron skull cap|dwarvish iron helm|hard hat|leather hat|dented pot
  boots: iron shoes|walking shoes|jackboots|low boots|high boots
  body: mithril|ring mail|scale mail|studded leather|leather armor|chain mail|banded mail|splint mail
