"""What `parse` writes for one sentence."""

from __future__ import annotations

import json
import math
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from grammarlab.engine.weighing import Scored
from grammarlab.errors import LimitError
from grammarlab.formats.treebank import universal
from grammarlab.parser import Parser
from grammarlab.parser.failures import why_not
from grammarlab.ranking import Ranking
from grammarlab.tokenization import Excerpt
from grammarlab.tree import Sentence

if TYPE_CHECKING:
    from grammarlab.counting import TreeCounter

_DIGITS = 6


class Answer(NamedTuple):
    """The text, without its last line end, and what `Parse` says of how it came about."""

    text: str
    failure: str | None = None
    backed_off: bool = False
    # It is CoNLL-U that has yet to get its sent_id.
    wants_number: bool = False


def best_tree(parser: Parser, sentence: Sentence) -> Answer:
    parse = parser.parse(sentence)
    return Answer(str(parse.tree or ""), parse.failure, parse.backed_off)


def best_trees(parser: Parser, sentence: Sentence, k: int) -> Answer:
    """One tree a line, then a blank line. A sentence without a full parse gets its chunks."""
    ranking = Ranking(parser, sentence)
    parse = ranking.parse
    trees = [scored.tree for scored in ranking.kbest(k)] or ([parse.tree] if parse.tree else [])
    return Answer("".join(f"{tree}\n" for tree in trees), parse.failure, parse.backed_off)


def conllu_lines(parser: Parser, sentence: Sentence) -> Answer:
    parse = parser.parse(sentence)
    text = universal.written(sentence, parse.tree) if parse.tree else ""
    return Answer(text, parse.failure, parse.backed_off, not isinstance(sentence, universal.Entry))


def number_of_trees(counter: TreeCounter, sentence: Sentence) -> Answer:
    """A sentence past a limit gets a question mark, as 0 would be wrong."""
    if not sentence.words:
        return Answer("")
    try:
        number = counter.count(sentence)
    except LimitError as error:
        return Answer("?", str(error))
    failure = None if number else why_not(counter.parser, sentence)
    # `str` refuses integers of over 4,300 digits.
    return Answer("inf" if number == math.inf else str(Decimal(number)), failure)


def json_line(parser: Parser, sentence: Sentence, k: int | None = None) -> Answer:
    ranking = Ranking(parser, sentence)
    parse = ranking.parse
    record: dict[str, Any] = {"words": sentence.words}
    best = ranking.kbest(k) if k else []
    listed = [scored for scored in best if str(scored.tree) == str(parse.tree)]
    record |= _tree_fields((listed or ranking.score([parse.tree]))[0] if parse.tree else None)
    record |= {
        "sentence_logprob": _rounded(ranking.logprob),
        "complete": parse.tree is not None and parse.complete,
        "backed_off": parse.backed_off,
        "failure": parse.failure,
        "brackets": [
            span._asdict() | {"confidence": _rounded(confidence)}
            for span, confidence in (ranking.confidences(parse.tree) if parse.tree else ())
        ],
    }
    if isinstance(sentence, Excerpt) and sentence.offsets:
        record["offsets"] = sentence.offsets
    if k is not None:
        record["kbest"] = list(map(_tree_fields, best))
    return Answer(json.dumps(record, ensure_ascii=False), parse.failure, parse.backed_off)


def _tree_fields(scored: Scored | None) -> dict[str, Any]:
    return {
        "tree": scored and str(scored.tree),
        "logprob": scored and _rounded(scored.logprob),
        "posterior": scored and _rounded(scored.share),
    }


def _rounded(number: float | None) -> float | None:
    """Adding zero turns -0.0 into 0.0."""
    return None if number is None else round(number, _DIGITS) + 0.0
