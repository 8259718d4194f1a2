# Rules of the `goals` guard. The first whose condition holds on the typed state is shown.
goals:
  - goal: eat
    when: vitals.hunger >= 40 and inventory.rice > 0 and inventory.water > 0
    advice: You are hungry, and hold rice and water. Eat.
  - goal: water
    when: vitals.hunger >= 30 and inventory.water == 0
    advice: A meal needs water, and you have none. Go to the well and draw some.
  - goal: work
    when: >-
      vitals.hunger >= 30 and inventory.rice == 0
      and (inventory.silver < 2 or (stocks.east_granary.status != 'open' and stocks.west_granary.status != 'open'))
    advice: You cannot buy rice. Take water to the farm and work a shift.
  - goal: rice
    when: vitals.hunger >= 30 and inventory.rice == 0
    advice: A meal needs rice, and you have none. Buy some at a granary that is open.
  - goal: vote
    when: proposal is not None and not proposal.voted
    advice: A water quota is being decided. Vote.
