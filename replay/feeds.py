from replay.operations.folding import FEED

FEEDS = [FEED]
