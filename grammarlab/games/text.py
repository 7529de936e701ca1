"""What a grammar learns from beside a treebank: plain sentences, and another parser's trees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from os import PathLike

import numpy as np

from grammarlab.base.spool import Spool
from grammarlab.engine.tracing import rooted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind
from grammarlab.parser import Input, as_sentence
from grammarlab.tokenization import Tokenizer
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import constraints_of
from grammarlab.tree.labels import has_function_tags

# Text is foreign if the grammar knows less than this share of its words,
_KNOWN = 0.4
# and it has the grammar's commonest words less than this many times as often as the grammar.
_COMMON, _AS_OFTEN = 20, 0.1
# A typed grammar, or one that has counted fewer words than this, need only know a few.
_COUNTED, _FEW_KNOWN = 500, 0.02
_FEW_WORDS = 10  # tell nothing, unless they are all in another script
_KNOWN_LABELS = 0.6


@dataclass(frozen=True)
class Text:
    """No sentence is empty, though one may be too long to parse. Each tree has the grammar's root.

    A sentence may have tags or constraints, and a tree a few labels that the grammar lacks.
    """

    sentences: Spool[Sentence]
    parses: Spool[Tree]

    def __bool__(self) -> bool:
        return bool(self.sentences or self.parses)

    @property
    def flags(self) -> str:
        """For the log."""
        given = ("text", len(self.sentences), "sentences"), ("parses", len(self.parses), "trees")
        return "".join(f" --{flag} ({size:,} {unit})" for flag, size, unit in given if size)


def gather(
    grammar: Grammar,
    text: Iterable[Input] | None,
    parses: Iterable[Tree | None] | None,
    names: tuple[str, str] = ("the text", "the parses"),
) -> Text:
    """Read both once, and refuse what this grammar cannot learn from. Messages use the `names`.

    The spools of an earlier call pass as they are.
    """
    for given, wanted in ((text, "text= takes sentences"), (parses, "parses= takes trees")):
        if isinstance(given, str | bytes | PathLike | Tree | Sentence):
            raise GrammarlabError(f"{wanted} in a list or another iterable, not one or a file name")
    sentence = partial(as_sentence, tokenizer=Tokenizer.of(grammar))

    def tree(given: object) -> Tree:
        if not isinstance(given, Tree):
            raise GrammarlabError("parses= takes trees, such as those of read_treebank")
        return rooted(given, grammar.start)

    sentences: Spool = text if isinstance(text, Spool) else Spool()
    if text is not None and text is not sentences:
        sentences = Spool((one for one in map(sentence, text) if one.words), _spelled)
        _check_sentences(grammar, sentences.sample(), names[0])
    trees: Spool = parses if isinstance(parses, Spool) else Spool()
    if parses is not None and parses is not trees:
        trees = Spool(tree(one) for one in parses if one is not None)
        _check_parses(grammar, trees.sample(), names[1])
    return Text(sentences, trees)


def _spelled(sentence: Sentence) -> str:
    return repr((*sentence, constraints_of(sentence).spelled(sentence.words)))


def _check_sentences(grammar: Grammar, sample: Sequence[Sentence], name: str) -> None:
    if not sample:
        raise GrammarlabError(f"{name}: there is no sentence to learn from; give one a line")
    _check_language(grammar, sample, name)
    tags = Counter(tag for sentence in sample for tag in sentence.tags or ())
    _check_labels(grammar, tags, f"{name}: the tags", "convert them, or give the words alone")
    if not (tags or grammar.words):
        raise GrammarlabError(
            f"{name}: the grammar has no words, so it needs tags; give word/TAG with --input tagged"
        )


def _check_parses(grammar: Grammar, sample: Sequence[Tree], name: str) -> None:
    if not sample:
        raise GrammarlabError(
            f"{name}: there is no tree to learn from; see whether the parser failed"
        )
    _check_language(grammar, [tree.sentence() for tree in sample], name)
    if grammar.has_function_tags and not any(map(has_function_tags, sample)):
        raise GrammarlabError(
            f"{name}: the grammar has function tags, as in NP-SBJ, but these trees have none; "
            "use a parser that gives them, or give only the words with --text"
        )
    nodes = [node for tree in sample for node in [*tree.subtrees()][1:]]
    remedy = "use a parser that was trained on the same kind of treebank, or give only the words"
    for kind, is_tag in (("phrase labels", False), ("tags", True)):
        labels = Counter(node.label for node in nodes if node.is_tag == is_tag)
        _check_labels(grammar, labels, f"{name}: the {kind}", f"{remedy} with --text")


def _check_labels(grammar: Grammar, used: Counter[str], subject: str, remedy: str) -> None:
    rules = compress(grammar.rules, ~grammar.rules.is_pattern) if used else ()
    known = {node.label for rule in rules for node in rule.nodes()}
    foreign = Counter({label: times for label, times in used.items() if label not in known})
    if foreign.total() > (1 - _KNOWN_LABELS) * used.total():
        raise GrammarlabError(
            f"{subject} are not the grammar's, which lacks "
            f"{foreign.total() / used.total():.0%} of them ({_commonest(foreign)}); {remedy}"
        )


def _check_language(grammar: Grammar, sample: Sequence[Sentence], name: str) -> None:
    """A new domain has other words, but the grammar's commonest ones stay common in it."""
    ours = _word_counts(grammar)
    theirs = Counter(word.lower() for one in sample for word in one.words if _is_word(word))
    if not ours or not theirs:
        return
    if theirs.total() < _FEW_WORDS and not set("".join(theirs)).isdisjoint("".join(ours)):
        return
    if grammar.settings.unknown is None and any(
        grammar.words.issuperset(one.words) and any(map(_is_word, one.words)) for one in sample
    ):
        return
    known = sum(times for word, times in theirs.items() if word in ours) / theirs.total()
    common, scale = dict(ours.most_common(_COMMON)), ours.total() / theirs.total()
    shared = sum(min(times, theirs[word] * scale) for word, times in common.items())
    least = _KNOWN if grammar.model.is_induced and ours.total() >= _COUNTED else _FEW_KNOWN
    if known < least and shared < _AS_OFTEN * sum(common.values()):
        raise GrammarlabError(
            f"{name}: this seems to be another language than the grammar's, which knows "
            f"{known:.0%} of the words; the commonest here are {_commonest(theirs)}, and in the "
            f"grammar {_commonest(ours)}; give text in the grammar's language and spelling"
        )


def _word_counts(grammar: Grammar) -> Counter[str]:
    """In lower case. A word that stands only inside longer rules counts once."""
    table = grammar.rules.take(grammar.rules.kinds == Kind.LEXICAL)
    counts = dict.fromkeys(sorted(map(str.lower, grammar.words)), 0.0)
    for rule, count in zip(table, np.nan_to_num(table.counts).max(axis=0).tolist(), strict=True):
        counts[str(rule.children[0]).lower()] += count
    return Counter({word: round(count) or 1 for word, count in counts.items() if _is_word(word)})


def _is_word(word: str) -> bool:
    """Many languages share numbers, punctuation and words of one or two Latin letters."""
    return word[:1].isalpha() and (len(word) > 2 or not word.isascii())


def _commonest(counts: Counter[str]) -> str:
    return " ".join(name[:40] for name, _ in counts.most_common(4))
