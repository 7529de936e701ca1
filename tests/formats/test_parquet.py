import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from grammar_strategies import contents, grammars, seeded, societies
from hypothesis import given

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.load import dump, load, load_grammar, loads, save
from grammarlab.formats.parquet import container as parquet_file
from grammarlab.formats.parquet.fields import from_rows
from grammarlab.formats.rulefile import read_rule
from grammarlab.grammar import Backbone
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent, Genes, Society

RULES = b"%weights counts\nTOP -> NN [2]\nNN -> 'tea' [2]\n%trees\n(TOP (NN tea))\n"


@pytest.fixture(scope="module")
def data():
    rules = map(read_rule, ("NN -> 'tea'", "TOP -> NN NN"))
    knowledge = RuleTable.of(rules, [2, 1], factors=[0.5, 3])
    agents = tuple(Agent(number, number, Genes(Backbone()), knowledge) for number in range(2))
    return dump(Society(loads(RULES), np.array([1]), np.array([False]), agents))


def rewritten(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


@seeded(25)
@given(societies() | grammars())
def test_every_field_survives_and_gives_the_same_bytes(value):
    data = dump(value, Path("x.parquet"))
    again = loads(data)
    assert contents(again) == contents(value)
    assert dump(again, Path("x.parquet")) == data


def test_agents_share_their_rules(data):
    first, second = (agent.knowledge for agent in loads(data).agents)
    assert first[1] is second[1]


def test_other_programs_can_query_it(data):
    table = pq.read_table(io.BytesIO(data), page_checksum_verification=True)
    rules = table.filter(pc.field("kind") == "rule").select(["rule_id", "rule"])
    known = table.filter((pc.field("kind") == "knowledge") & (pc.field("agent") == 1))
    joined = known.select(["rule_id", "factor"]).join(rules, "rule_id").sort_by("factor")
    assert joined.select(["rule", "factor"]).to_pydict() == {
        "rule": ["NN -> 'tea'", "TOP -> NN NN"],
        "factor": [0.5, 3],
    }


def test_any_cut_or_flipped_byte_is_refused(data):
    for at in range(1, len(data)):
        with pytest.raises(InputError, match="cut short"):
            loads(data[:at])
    for at in range(len(data)):
        with pytest.raises(InputError, match="damaged"):
            loads(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])


def test_a_file_from_another_program_is_named_as_such(data):
    for table in (pq.read_table(io.BytesIO(data)), pa.table({"price": [1, 2]})):
        with pytest.raises(InputError, match="another program"):
            loads(rewritten(table))


def test_a_newer_format_is_named_as_such(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parquet_file, "FORMAT", 4)
        newer = dump(loads(RULES), Path("x.parquet"))
    with pytest.raises(InputError, match="format 4, newer"):
        loads(newer)


def test_a_field_that_an_older_file_lacks_takes_its_default():
    assert from_rows(Genes, [{"direction": "right"}]) == [Genes(Backbone("right"))]


def test_the_name_picks_the_format():
    grammar = loads(RULES)
    assert dump(grammar).startswith(b"%format")
    packed = dump(grammar, Path("G.PARQUET.gz"))
    assert packed.startswith(b"PAR1")
    assert (len(loads(packed).trees), loads(packed, trees=False).trees) == (1, ())


@pytest.mark.parametrize("name", ["g.rules", "g.parquet", "g.rules.gz"])
def test_what_is_saved_loads(tmp_path, name):
    save(loads(RULES), str(tmp_path / name))
    assert dump(load(str(tmp_path / name))) == dump(loads(RULES))


def test_a_society_is_no_grammar_until_it_is_selected(data, tmp_path):
    save(loads(data), tmp_path / "society.parquet")
    with pytest.raises(GrammarlabError, match="select"):
        load_grammar(tmp_path / "society.parquet")
    with pytest.raises(GrammarlabError, match="select"):
        save(loads(data), tmp_path / "best.rules")
    assert [path.name for path in tmp_path.iterdir()] == ["society.parquet"]
