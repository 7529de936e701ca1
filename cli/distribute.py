"""`grammarlab distribute`: a grammar to a society."""

from grammarlab.cli import console
from grammarlab.cli.options import (
    DEFAULT_SEED,
    Add,
    Encoding,
    Jobs,
    Output,
    Replace,
    Seed,
    Treebank,
)
from grammarlab.cli.stages import Agents, Source, read_with_trees, result_to


def command(
    source: Source = None,
    output: Output = None,
    agents: Agents = None,
    treebank: Treebank = None,
    replace: Replace = False,
    add: Add = False,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    encoding: Encoding = None,
) -> None:
    """Deal a grammar's trees, at random and evenly, to a society of agents.

    Example:
      grammarlab distribute before.rules --agents 20 -o society.parquet
    """
    from grammarlab.distribution import distribute

    with result_to(output, jobs) as write:
        value, (trees,) = read_with_trees(source, encoding, treebank)
        write(
            distribute(
                value,
                agents,
                seed=seed,
                trees=trees,
                add=add,
                replace=replace,
                jobs=jobs,
                notice=console.notice,
            )
        )
