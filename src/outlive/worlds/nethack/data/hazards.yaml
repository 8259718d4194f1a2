# Rules of the `hazards` guard. The first whose condition holds refuses the action, and says `why`.
# A rule belongs here only if a strong player who had overlooked the danger would be glad of the refusal.
#
# A condition reads the typed state, `params`, and these names from hazards.py, which `why` may quote in braces:
#   target            the monster that would be harmed
#   things, used      the names of what lies on the square aimed at, and of the item that is used
#   ground, brink     `water` or `lava`, if the hero would sink in the square stepped on, or in one next to it
#   is_buoy           whether the item is all that keeps the hero afloat
#   verb, is_armed, is_gloved, is_shod
#   wields_stoning, touches_stoning    of a cockatrice's corpse
#   backfire          how the wand would harm the hero
#   breaks_elbereth   whether it attacks, from Elbereth, a monster that respects it
#   is_guarded        whether hostiles beside the square could kill the hero in two moves
#   is_below_medusa, is_on_drawbridge, is_at_shop_sign, leaves_shop, cannot_pay, food, why_not_pray, genocides_self
#
# key_check.py translates raw keys into the verb that would do the same. A `move` onto a square that the keys only
# pass over has the parameter `passing`. A yes that matches no verb becomes an `answer`, with the game's question
# in `confirmed`.
hazards:
  # Blows.
  - name: floating eye
    verbs: [attack, fight, move, kick]
    when: >-
      target.name == 'floating eye' and 'Blind' not in vitals.conditions
      and 'reflection' not in memory.traits and 'free action' not in memory.traits
    why: Striking a floating eye paralyses you, often for long enough to be killed. Walk round it, throw something, or blindfold yourself.
  - name: cockatrice
    verbs: [attack, fight, move]
    when: target.name in ['cockatrice', 'chickatrice'] and (vitals.hit_dice is not None or not (is_armed or is_gloved))
    why: Touching a {target[name]} turns you to stone. Strike it only in your own form, with a weapon or gloves, or throw something.
  - name: bare feet
    verbs: [kick]
    when: (target.name in ['cockatrice', 'chickatrice'] or touches_stoning) and not is_shod
    why: Kicking that with bare feet turns you to stone.
  - name: gas spore
    verbs: [attack, fight, move, kick, throw]
    when: target.name == 'gas spore' and vitals.hp <= 24 and (target.distance == 1 or 'item' not in params)
    why: A gas spore explodes for up to 24 HP. Throw something from two squares off.
  - name: gas spore in company
    verbs: [attack, fight, move, kick, throw, shoot]
    when: target.name == 'gas spore' and target.is_beside_keeper
    why: Its blast would catch the peaceful human beside it, who would then attack you. Wait until they part.
  - name: shopkeeper
    verbs: [attack, fight, move, kick, throw, zap]
    when: target.attitude == 'peaceful' and target.note == 'shopkeeper'
    why: "{target[name]} is a shopkeeper, and would kill you."
  - name: peaceful
    verbs: [attack, fight, move, kick, throw, zap]
    when: target.attitude in ['peaceful', 'tame']
    why: The {target[name]} is {target[attitude]}. Attacking it angers your god, and perhaps its friends.
  - name: really attack
    verbs: [answer, keys]  # a verb that a rule names has `force` in its tool's schema
    when: "'Really attack' in confirmed"
    why: It is peaceful. Attacking it angers your god, and perhaps its friends.

  # Stoning.
  - name: bare hands
    verbs: [pickup, wield, throw, shoot]
    when: touches_stoning and not is_gloved
    why: Touching a cockatrice's or chickatrice's corpse turns you to stone. Wear gloves, or choose another item.
  - name: groping
    verbs: [move, travel, explore, descend, ascend, flee, clear_level, goto, dig, cross, seek, forage]
    when: touches_stoning and not is_gloved
    why: Blind, you feel what you step on, and a corpse there would turn you to stone. Wear gloves, wait to see, or step round it with move.
  - name: ungloving
    verbs: [remove]
    when: wields_stoning and ('gloves' in used or 'gauntlets' in used) and 'being worn' in used
    why: The corpse that you wield would turn you to stone. Wield something else first.
  - name: falling downstairs
    verbs: [descend, goto, move]
    when: >-
      wields_stoning and vitals.encumbrance is not None and 'Fly' not in vitals.conditions
      and (verb != 'move' or ('direction' in params and params.direction == 'down'))
    why: With that load you would fall down the stairs, onto the corpse that you wield, and turn to stone. Wield something else first.
  - name: falling in
    verbs: [move, travel]
    when: >-
      wields_stoning and 'Lev' not in vitals.conditions and 'Fly' not in vitals.conditions
      and any(name in ['pit', 'spiked pit', 'hole', 'trap door'] for name in things)
    why: You would fall onto the corpse that you wield, and turn to stone. Wield something else first.
  - name: falling through
    verbs: [dig, zap, seek]
    when: >-
      wields_stoning and 'Lev' not in vitals.conditions and 'Fly' not in vitals.conditions
      and ((verb == 'dig' and 'x' not in params) or (verb == 'seek' and params.goal == 'trap door')
      or ('of digging' in used and 'direction' in params and params.direction == 'down'))
    why: You would fall onto the corpse that you wield, and turn to stone. Wield something else first.
  - name: Medusa
    verbs: [remove, apply]
    when: >-
      'being worn' in used and any(e.name == 'Medusa' and e.kind == 'monster' and e.distance <= 8 for e in entities)
      and ((('blindfold' in used or 'towel' in used) and 'reflection' not in memory.traits)
      or (('reflection' in used or 'silver' in used) and 'Blind' not in vitals.conditions))
    why: Medusa is near, and without that her gaze turns you to stone.
  - name: Medusa's stairs
    verbs: [ascend, move]
    when: >-
      is_below_medusa and 'Blind' not in vitals.conditions and 'reflection' not in memory.traits
      and (verb == 'ascend' or ('direction' in params and params.direction == 'up' and 'up' in underfoot.terrain))
    why: If Medusa lives, she is at the top of these stairs, and her gaze turns you to stone. Be blind or have reflection.

  # Food.
  - name: satiated
    verbs: [eat]
    when: vitals.hunger == 'Satiated' and not food.is_worth_choking
    why: You are Satiated, and could choke to death.
  - name: eating on
    verbs: [answer]
    when: "'Continue eating?' in confirmed and 'magical breathing' not in memory.traits"
    why: You are nearly full, and could choke to death.
  - name: bad smell  # the warning that blessed food detection gives
    verbs: [answer]
    when: "'could be tainted!' in confirmed or 'something very dangerous!' in confirmed"
    why: That food could kill you.
  - name: bad food
    verbs: [eat, answer]
    when: food.harm
    why: "Do not eat {food[name]}: {food[harm]}."

  # Shops and towns.
  - name: eating the stock
    verbs: [eat]
    when: cannot_pay and vitals.hunger not in ['Weak', 'Fainting'] and 'Stone' not in vitals.conditions
    why: That belongs to the shopkeeper, and you lack the gold to pay for it.
  - name: using the stock
    verbs: [read, quaff, zap, apply, throw, shoot, dip]
    when: cannot_pay and 4 * vitals.hp > vitals.max_hp
    why: That belongs to the shopkeeper, who will not let you out until you pay for what you use up, and you lack the gold.
  - name: theft
    verbs: [move, travel, explore, descend, ascend, flee, gather, forage, clear_level, goto, dig, cross, seek, offer, donate]
    when: leaves_shop and any('unpaid' in item.name for item in inventory)
    why: You carry unpaid goods, and shopkeepers kill thieves. Pay, or drop them.
  - name: breaking in
    verbs: [kick]
    when: ('locked door' in things or 'closed door' in things) and (memory.in_town or is_at_shop_sign)
    why: This door is a shop's, or in a town. Its owner or the watch will kill you for breaking it.

  # Ground.
  - name: water and lava
    verbs: [move]
    when: ground
    why: That is {ground}, where you would drown or burn.
  - name: stumbling
    verbs: [move]
    when: >-
      ('Stun' in vitals.conditions or 'Conf' in vitals.conditions) and brink
      and ('direction' not in params or params.direction not in ['up', 'down'])
      and (brink == 'lava' or not any(e.attitude == 'hostile' and e.distance <= 2 for e in entities))
    why: You are unsteady, and a step may go astray into the {brink}. Wait until that passes; attack does not move you.
  - name: sinking
    verbs: [remove]
    when: >-
      underfoot.terrain in ['water', 'lava'] and 'Fly' not in vitals.conditions and is_buoy
      and (underfoot.terrain == 'lava' or 'magical breathing' not in memory.traits)
    why: That keeps you out of the {underfoot[terrain]}, where you would drown or burn. Get over solid ground first.
  - name: polymorph trap
    verbs: [move]
    when: "'polymorph trap' in things and not target.name and 'magic resistance' not in memory.traits"
    why: That polymorph trap would change your shape, and may burst your armor.
  - name: drawbridge
    verbs: [zap, apply]
    when: >-
      is_on_drawbridge
      and (any(word in used for word in ['of striking', 'of locking', 'of opening', 'drum', 'flute', 'harp', 'bugle', 'tooled horn'])
      or ('direction' in params and params.direction == 'down' and any(word in used for word in ['digging', 'pick', 'mattock'])))
    why: That can move or break the drawbridge, which would crush you where you are. Step well clear of it first.
  - name: gold past danger
    verbs: [travel]
    when: is_guarded and any('gold piece' in name for name in things)
    why: The hostiles beside that gold could kill you in two moves, and gold is worth no wound. Deal with them first.
  - name: leaving the dungeon
    verbs: [move]
    when: >-
      'direction' in params and params.direction == 'up' and position.level == 'Dlvl:1'
      and underfoot.terrain == 'staircase up'
      and not any('Amulet of Yendor' in item.name and 'imitation' not in item.name for item in inventory)
    why: These stairs leave the dungeon, which ends the game.
  - name: no return
    verbs: [answer]
    when: >-
      'Still climb?' in confirmed
      and not any('Amulet of Yendor' in item.name and 'imitation' not in item.name for item in inventory)
    why: These stairs leave the dungeon, which ends the game.

  # Magic and gods.
  - name: backfire
    verbs: [zap, shoot]
    when: backfire
    why: Zapped that way, the wand {backfire}. A ray is safe with 6 clear squares ahead, or at a slant to the wall.
  - name: hypocrisy
    verbs: [attack, move, kick, throw, zap, shoot]
    when: breaks_elbereth
    why: An attack from Elbereth erases it, even if it is burned, and costs up to 5 alignment, which can spoil prayer. Step off it first.
  - name: confused genocide
    verbs: [read]
    when: "'of genocide' in used and 'Conf' in vitals.conditions and 'blessed' not in used"
    why: Read while confused, that scroll wipes out your own kind, and you.
  - name: genocide
    verbs: [answer]
    when: genocides_self
    why: That includes your own race or role, so you would die. A dwarf is an h, as a mind flayer is, and every role is an @.
  - name: strangulation
    verbs: [wear]
    when: "'of strangulation' in used"
    why: That amulet kills in 5 turns, and is nearly always cursed.
  - name: prayer
    verbs: [pray]
    when: why_not_pray
    why: "{why_not_pray}"
  - name: defacing an altar
    verbs: [engrave]
    when: "'altar' in underfoot.terrain"
    why: Writing on an altar fails, and angers its god. Step off it first.
