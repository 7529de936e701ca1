"""Why a sentence has no parse, and the tree that it gets in place of one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from grammarlab.base.frozen import abridged
from grammarlab.grammar.attributes import tag_class
from grammarlab.grammar.rules import ANY_START, open_node
from grammarlab.parser.analyser import EXACT_BEAM, Analyser, stood_in_for
from grammarlab.parser.clashes import clashes
from grammarlab.tree import ROOT, Sentence, Tree
from grammarlab.tree.constraints import ANY_LABEL, annotated, constraints_of
from grammarlab.tree.morphology import part_of_speech

UNKNOWN_TAG = "X"


def joined(
    root: str,
    sentence: Sentence,
    phrases: Mapping[tuple[int, int], Tree | str],
    likeliest: Sequence[str] = (),
) -> Tree:
    """The phrases, by start and end, and the other words with their tags, all under the root.

    A given bracket that lies in no phrase is put around its chunks.
    """
    constraints = constraints_of(sentence)
    tags = dict(enumerate(sentence.tags or likeliest)) | dict(constraints.tags)
    chunks: dict[int, Tree | str] = {  # by their first word
        i: Tree(tags.get(i) or UNKNOWN_TAG, (word,)) for i, word in enumerate(sentence.words)
    }
    unmet = constraints.from_below()
    for (start, end), phrase in phrases.items():
        for i in range(start, end):
            del chunks[i]
        chunks[start] = phrase
        unmet = [span for span in unmet if span.start < start or span.end > end]
    for label, start, end in unmet:
        within = tuple(chunks.pop(i) for i in range(start, end) if i in chunks)
        chunks[start] = Tree(UNKNOWN_TAG if label == ANY_LABEL else label, within)
    return Tree(ROOT if root == ANY_START else root, tuple(chunks[i] for i in sorted(chunks)))


def why_not(analyser: Analyser, sentence: Sentence) -> str:
    """The cause, for a sentence that the grammar does not derive."""
    if foreign := foreign_tags(analyser, sentence):
        return foreign
    if unmet := _unmet(analyser, sentence):
        return unmet
    tagged = analyser.read(sentence)
    lost = [
        i
        for i in np.setdiff1d(np.arange(len(sentence.words)), tagged.lattice.position).tolist()
        if not any(voice.knows(int(tagged.names[i])) for voice in analyser.voices)
    ]
    lost += stood_in_for(sentence, tagged)
    if not lost:
        return clashes(analyser.grammar, sentence) or "no rules join these words into a sentence"
    kind, given = ("tag", sentence.tags) if sentence.tags else ("word", sentence.words)
    listed = list(dict.fromkeys(given[i] for i in lost))
    return f"unknown {kind}{'s' * (len(listed) > 1)}: {' '.join(listed)}"


def foreign_tags(analyser: Analyser, sentence: Sentence) -> str | None:
    """A complaint if most tags are unknown, and two do not even have a known tag's class."""
    number, lexicon = analyser.encoding.number, analyser.tagger.lexicon
    unknown = [tag for tag in sentence.tags or () if open_node(tag) not in number]
    unknown = [tag for tag in unknown if part_of_speech(tag) not in analyser.tagger.parts_of_speech]
    if 2 * len(unknown) <= len(sentence.words) or not lexicon.tags:
        return None
    classes = set(map(tag_class, lexicon.tags))
    foreign = [tag for tag in dict.fromkeys(unknown) if tag_class(tag) not in classes]
    if len(foreign) < 2:
        return None
    own = [lexicon.tags[tag] for tag in np.argsort(-lexicon.totals, kind="stable")[:4].tolist()]
    return (
        f"the tags ({' '.join(foreign[:4])}) are of another tag set than the grammar's "
        f"({' '.join(own)}); convert them, or give the words without tags"
    )


def _unmet(analyser: Analyser, sentence: Sentence) -> str | None:
    """The constraint that leaves no parse, if it is not the words themselves that have none."""
    if not (constraints := constraints_of(sentence)):
        return None
    known = [*filter(None, analyser.encoding.labels), *analyser.tagger.parts_of_speech]
    unknown = [tag for _, tag in constraints.tags if tag not in known]
    for label, _, _ in constraints.brackets:
        unknown += [] if any(constraints.fits(label, own) for own in known) else [label]
    if unknown:
        return f"impossible as annotated: the grammar has no {' '.join(dict.fromkeys(unknown))}"
    # A word that the grammar lacks needs its tag even to be tried.
    offered = analyser.read(Sentence(sentence.words)).lattice.tags
    needed = tuple((i, tag) for i, tag in constraints.tags if not offered[i])
    if _derives(analyser, sentence) or not _derives(
        analyser, annotated(sentence.words, (), needed)
    ):
        return None
    for one in constraints.singly():
        alone = annotated(sentence.words, one.brackets, needed + one.tags, one.functions)
        if not _derives(analyser, alone):
            _, start, end = one.brackets[0] if one.brackets else ("", one.tags[0][0], 0)
            text = " ".join(one.spelled(sentence.words)[start : end or start + 1])
            return f"impossible as annotated: no parse has {abridged(text, 100)}"
    return "impossible as annotated: each mark fits some parse, but no parse has them all"


def _derives(analyser: Analyser, sentence: Sentence) -> bool:
    if analyser.analyses(analyser.read(sentence), EXACT_BEAM):
        return True
    backoff = analyser.grammar.settings.backoff
    return backoff and bool(analyser.loose.analyses(analyser.loose.read(sentence), EXACT_BEAM))
