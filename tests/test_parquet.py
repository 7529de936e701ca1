import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from grammar_strategies import contents, grammars, seeded, societies
from hypothesis import given

from grammarlab.errors import InputError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.parquet import container as parquet_file
from grammarlab.formats.parquet.fields import from_rows
from grammarlab.grammar import Backbone
from grammarlab.society import Agent, Genes, Knowledge, Society

RULES = b"%weights counts\nTOP -> NN [2]\nNN -> 'tea' [2]\n%trees\n(TOP (NN tea))\n"


@pytest.fixture(scope="module")
def data():
    knowledge = Knowledge(("NN -> 'tea'", "TOP -> NN NN"), *np.array([[2, 1], [0.5, 3], [0, 0.0]]))
    agents = tuple(Agent(number, number, Genes(Backbone()), knowledge) for number in range(2))
    return dump(Society(loads(RULES), np.array([1]), np.array([False]), agents))


def rewritten(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


@seeded(40)
@given(societies() | grammars())
def test_every_field_survives_and_gives_the_same_bytes(value):
    data = dump(value, Path("x.parquet"))
    again = loads(data)
    assert contents(again) == contents(value)
    assert dump(again, Path("x.parquet")) == data


def test_agents_share_their_rule_strings(data):
    first, second = (agent.knowledge.rules for agent in loads(data).agents)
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
        patch.setattr(parquet_file, "FORMAT", 2)
        newer = dump(loads(RULES), Path("x.parquet"))
    with pytest.raises(InputError, match="format 2, newer"):
        loads(newer)


def test_a_field_that_an_older_file_lacks_takes_its_default():
    assert from_rows(Genes, [{"direction": "right"}]) == [Genes(Backbone("right"))]


def test_the_name_picks_the_format():
    grammar = loads(RULES)
    assert dump(grammar).startswith(b"%format")
    packed = dump(grammar, Path("G.PARQUET.gz"))
    assert packed.startswith(b"PAR1")
    assert (len(loads(packed).trees), loads(packed, trees=False).trees) == (1, ())
