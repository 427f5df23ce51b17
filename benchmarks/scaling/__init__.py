"""`rank` through `ray job submit`, on a cluster whose nodes are all on this machine.

`hundred` measures the time and memory of 100 models. `nodes` sets one node against four, with
scoring that waits instead of computing, so that two cores can stand for any number.
"""
