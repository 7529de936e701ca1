"""What the customary names of labels say. Ten rules are too few to show where an adverb belongs.

Nothing here knows a word order. A label with another name has no category, and is judged only by
the rules that it stands in.
"""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache

from grammarlab.grammar.rules import Child, Node


class Category(Enum):
    """Each with the names of its tags and phrases. The first that matches counts."""

    DETERMINER = r"det\w*|d|dt|art\w*|dem|poss|prp\$"
    PRONOUN = r"pro|pron\w*|prp"
    ADJECTIVE = r"adj\w*|ap?|jj[rs]?|num\w*|cd"
    ADVERB = r"adv\w*|rb[rs]?|neg"
    AUXILIARY = r"aux\w*|mod|modal|md"
    CONJUNCTION = r"c?conj\w*|cc|coord\w*"
    COMPLEMENTIZER = r"c|comp|sconj|rel|relpro\w*"
    PREPOSITION = r"pp?|prep\w*|in|adp"
    NOUN = r"n|n[npo1]\w*|name|pn|propn\w*|dp"
    VERB = r"v\w*|[itd]v|cop\w*"
    CLAUSE = r"s|sq|sbar|[cit]p|sent\w*|clause"


C = Category
# The categories in whose phrases these may stand, beside their own.
HOSTS = {
    C.DETERMINER: {C.NOUN},
    C.ADJECTIVE: {C.NOUN, C.VERB},
    C.ADVERB: {C.VERB, C.ADJECTIVE, C.CLAUSE},
    C.AUXILIARY: {C.VERB, C.CLAUSE},
    C.CONJUNCTION: set(),
    C.VERB: {C.CLAUSE},
    C.PRONOUN: {C.NOUN},
    C.CLAUSE: {C.VERB, C.PREPOSITION, C.ADJECTIVE},
}
# These seldom take a new word.
CLOSED = {C.DETERMINER, C.PRONOUN, C.AUXILIARY, C.CONJUNCTION, C.COMPLEMENTIZER, C.PREPOSITION}
# A phrase has a fixed number of these, so they are not stacked on it.
UNSTACKED = {C.NOUN, C.PRONOUN, C.CLAUSE, C.VERB, C.DETERMINER, C.ADJECTIVE}

# By its place alone, "and" in "owls and voles sleep" could be a verb like "think". So a grammar of
# English is told its function words, each class with a label for it in case there is none.
_BE_DO_HAVE = "am|is|are|was|were|be|do|does|did|has|have|had"
_ENGLISH = {
    "Det": "an?|the|this|that|these|those|every|each|some|any|no|all|my|your|his|her|its|our|their",
    "Pron": "i|you|s?he|it|we|they|me|him|her|us|them|this|(some|every|any|no)(one|body|thing)",
    "Adv": r"not|very|too|so|quite|often|never|always|again|here|there|now|today|\w{4,}ly",
    "Aux": "will|would|can|could|may|might|must|shall|should|" + _BE_DO_HAVE,
    "V": _BE_DO_HAVE,
    "Conj": "and|or|but",
    "Comp": "that|whether|if|because|while|when|although|who|which|to",
    "P": "to|in|on|at|of|with|without|by|for|from|into|under|over|near|behind|about|between",
}
ENGLISH_LABELS = frozenset(_ENGLISH)


@lru_cache(maxsize=1 << 12)
def english_tags(word: str) -> frozenset[Node]:
    """None for a content word."""
    return frozenset(Node(tag) for tag, own in _ENGLISH.items() if re.fullmatch(own, word, re.I))


@lru_cache(maxsize=1 << 12)
def category(child: Child) -> Category | None:
    if not isinstance(child, Node):
        return None
    name = re.sub(r"(?<=.)('+|-?bar)$", "", child.label.lower())
    return next((one for one in Category if re.fullmatch(one.value, name)), None)
