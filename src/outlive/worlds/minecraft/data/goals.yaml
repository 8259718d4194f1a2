# Rules of the `goals` guard. The first whose condition holds on the typed state is shown.
goals:
  - goal: escape
    when: vitals.health <= 8 and any(e.type == 'hostile' and e.distance <= 6 for e in entities)
    advice: You are badly hurt with an enemy near. Unless you are walled in, get away.
  - goal: eat
    when: vitals.food <= 4
    advice: You are about to starve. Eat, or kill an animal for its meat.
  - goal: request
    when: request != None
    advice: A person has given you a goal in chat. Do it, and say when it is done.
  - goal: heal
    when: vitals.health <= 12 and vitals.food < 18
    advice: You are hurt, and heal only with food at 18 or more. Eat.
  - goal: shelter
    when: daylight == 'dusk'
    advice: Night is near. Have a weapon, or dig down and close the hole above you.
