"""Learned lines joined by a set, and lines with sets as sums of plain ones."""

from random import Random

import oracle
import pytest
from oracle import random_pattern, ways, with_sets

from grammarlab.formats.rulefile import read_rules
from grammarlab.grammar.sets import joined, parted, terms

LEARNED = """%weights counts
PP -> IN NP [1]
PP {if first='of'} [* 2]  # 5 uses
PP {if first='in'} [* 2]  # 8 uses
PP {if first='at'} [* 3]  # 1 use
PP {if first='on'} [* 2 pinned]  # 1 use
PP {if first='by'} [* 2]
PP {if before='a' and first='of'} [* 2]  # 1 use
PP {if before='b' and first='of'} [* 2]  # 1 use
PP {if before='c' and first='of'} [* 2]  # 1 use
PP {if before='a' and first='in'} [* 2]  # 1 use
PP {if first.tag='IN'} [* 2]  # 1 use
PP {if first.tag='TO'} [* 2]  # 1 use
"""


def lines(table):
    return dict(zip(map(str, table), table.factors[0].tolist(), strict=True))


@pytest.mark.parametrize("step", [1, -1])
def test_lines_that_differ_in_one_word_are_joined_and_parted(step):
    table = read_rules(LEARNED).rules
    table = table.take(range(len(table))[::step])
    short = joined(table)
    new = {
        str(rule): uses for rule, uses in zip(short, short.uses, strict=True) if rule not in table
    }
    assert new == {
        "PP {if first in ('in' 'of')}": 13,
        "PP {if before in ('a' 'b' 'c') and first='of'}": 3,
    }
    assert len(short) == len(table) - 3
    assert lines(parted(short)) == lines(table)
    again = joined(parted(short))
    assert (again.rows, again.uses.tolist()) == (short.rows, short.uses.tolist())


def test_a_set_that_someone_wrote_is_not_parted():
    text = "%set L 'a' 'b'\nA -> B\nA {if first in L} [* 2]  # 4 uses\n"
    text += "A {if last in ('a' 'b')} [* 2]\nA {if after in ('a' 'b')} [* 2]  # 4 uses  # mine"
    table = read_rules(text).rules
    assert parted(table).rows == table.rows


def test_the_terms_of_a_line_add_up_to_it():
    negative = 0
    for seed in range(150):
        rng = Random(seed)
        tree = oracle.random_tree(rng, "SA", "xy")
        line = with_sets(rng, random_pattern(rng, tree), tree)
        signed = [sign * ways(term, tree) for term, sign in terms(line)]
        assert sum(signed) == ways(line, tree)
        negative += min(signed) < 0
    assert negative > 5
