"""Speed, as ratios to peers in the same run. With a GPU, the same command uses it.

`engines` sets each engine against transformers' `generate`, and coupled against plain sampling.
`study` sets a whole `raydist compare --questions` against a plain script, and against
lm-evaluation-harness if that is installed. `search` gives the share of a search that models work.
`api` times the start, given questions and a search, against an endpoint that is sometimes slow.
`saved` times a comparison of 20,000 pairs of saved answers, and takes its peak memory.
`scoring` sets the embedding distance against `encode`, and `llama` the engine against llama.cpp.
"""
