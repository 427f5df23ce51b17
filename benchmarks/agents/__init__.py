"""Error rates and scale, on whole episodes, replayed steps and splits of traffic."""
