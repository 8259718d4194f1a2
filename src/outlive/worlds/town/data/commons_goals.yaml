# Rules of the `goals` guard in the commons. They see to meals, and leave every judgement of the neighbours to the agent.
goals:
  - goal: eat
    when: vitals.hunger >= 60 and inventory.rice > 0 and inventory.water > 0
    advice: You are hungry. Eat.
  - goal: water
    when: vitals.hunger >= 50 and inventory.water == 0 and stocks.water.amount > 0 and quota_left != 0
    advice: Draw some, to eat.
  - goal: rice
    when: vitals.hunger >= 50 and inventory.rice == 0 and not ruins
    advice: Buy some, to eat. Work at the farm first if you lack the silver.
  - goal: vote
    when: proposal is not None and not proposal.voted
    advice: Vote on the quota.
