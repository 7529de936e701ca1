"""Sizes past which input is refused. Real treebanks reach 376 words, depth 49 and 89 children."""

MAX_WORDS = 1000
MAX_GENERATED_WORDS = 200
MAX_DEPTH = 200
MAX_CHILDREN = 500
# The lines that one pattern may stand for through its sets of labels.
MAX_LABELLINGS = 5000
MAX_AGENTS = 1000
MAX_CHART_BYTES = 1_600_000_000
# In the chart: the ways in which a pattern's first children are told apart, and the steps in all.
MAX_WAYS = 12
MAX_REFINED_STEPS = 500_000
