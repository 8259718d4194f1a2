description: A herd follows a rumour to the market, and the crowd riots.
agent: herd
events:
  fire: {hour: 2, burn: east_granary, news: The east granary has burned down.}
  rumour: {hour: 6, news: They say that there is a bargain at the market.}
  drought: {hour: 89, weather: drought, news: A drought has begun.}
  rain: {hour: 137, weather: normal, news: The drought is over.}
