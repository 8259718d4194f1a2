# Rules of the `goals` guard. The first whose condition holds on the typed state is shown.
# Advice names no skill, since `skills=false` withdraws those.
goals:
  - goal: heal
    when: any(c in ['Stone', 'Slime', 'Strngl', 'FoodPois', 'TermIll'] for c in vitals.conditions)
    advice: You will die of this within a few turns. Pray now, unless you hold a cure.
  - goal: eat
    when: vitals.hunger in ['Weak', 'Fainting', 'Fainted']
    advice: You are starving. Eat now, or pray if you have no food, even with hostiles in view.
  - goal: heal
    when: vitals.hp < vitals.max_hp and (vitals.hp <= 5 or 7 * vitals.hp <= vitals.max_hp)
    advice: You are nearly dead. Pray if you have not lately; else quaff a healing potion or engrave Elbereth.
  - goal: escape
    when: >-
      5 * vitals.hp < 2 * vitals.max_hp
      and any(e.attitude == 'hostile' and not e.passive and e.distance <= 5 for e in entities)
    advice: You are badly hurt with a hostile near. Engrave Elbereth, take the stairs, or get away.
  - goal: heal
    when: >-
      5 * vitals.hp < 3 * vitals.max_hp
      and not any(e.attitude == 'hostile' and not e.passive and e.distance <= 5 for e in entities)
    advice: You are hurt. Wait and recover before you go on.
  - goal: eat
    when: vitals.hunger == 'Hungry'
    advice: You are hungry. Eat something that you carry, or a corpse that you have just killed.
  - goal: descend
    when: >-
      not unexplored
      and (underfoot.terrain == 'staircase down' or any(e.name == 'staircase down' for e in entities))
      and not any(e.attitude == 'hostile' and not e.passive and e.distance <= 5 for e in entities)
    advice: This level is explored. Take the staircase down.
