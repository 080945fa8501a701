"""The `afterstate` agent: a beam search on a learned chance of winning.

An afterstate is the position after a move that cannot be taken back, before the card that it
uncovers is seen. Once the stock is known, that card is the only chance in the game.

`positions` has the afterstates and their moves, `features` and `value` the network, `search` the
beam and the chance ply, and `agent` plays the best line. `training/afterstates.py` trains it.
"""
