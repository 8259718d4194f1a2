# Hostile monsters that do not come after the hero, or do no harm when they do.
# Skills walk round them, and `fight` takes one on only when given its square.
passive:
  - floating eye
  - gas spore
  - brown mold
  - yellow mold
  - green mold
  - red mold
  - shrieker
  - blue jelly
  - spotted jelly
  - acid blob
