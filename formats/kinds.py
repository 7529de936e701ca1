"""One table of layouts, to name a file that we do not read or that stands where another belongs."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from grammarlab.errors import InputError

EMPTY = "the input is empty; if it comes from a pipe, an earlier command may have failed"

Wanted = Literal["trees", "sentences", "grammar", "pattern"]


class OtherNotation(InputError):
    """A grammar in one of the `NOTATIONS`."""


class Layout(NamedTuple):
    """How to tell a layout, what to call it, and the remedy for each kind of input that is wanted.

    `signature` is given one line, the lines of one tree, or the rules of a whole grammar. Where
    a kind has no remedy, the layout is not looked for.
    """

    signature: Callable[[str], object]
    finding: str
    trees: str = ""
    sentences: str = ""
    grammar: str = ""
    pattern: str = ""


def _at_start(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"\s*+(?:{pattern})").match


def _anywhere(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).search


def _is_tagged(line: str) -> bool:
    """Whether all tokens are word/TAG. A short line such as "and/or 1/2" is not enough."""
    tokens = re.findall(r"\S+", line, re.ASCII)
    tags = [token.rpartition("/")[2] for token in tokens if "/" in token[1:-1]]
    if len(tags) < max(2, len(tokens)):
        return False
    return any(tag.isupper() or (len(tags) > 2 and tag.isalpha()) for tag in tags)


def _ends_in_number(rules: str) -> re.Match[str] | None:
    """A number after the children is a weight, unless the grammar has numbers for labels."""
    if re.search(rf"^ *{NUMBER}\s*(?:->|→)", rules, re.M):
        return None
    weight = rf"(?:{NUMBER}|[(<]{NUMBER}[)>])"
    return re.search(rf"(?:->|→)[^#\n]*?[^\s|#][ \t]+{weight}[ \t\r]*(?:#|$)", rules, re.M)


NUMBER = r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
SINICA = r"[^\s():]{1,20}\(\w{1,20}:[^\s():]{1,20}[:(]"
_MORPHEME = r"[\uac00-\ud7a3]/(?:NN[GPB]|N[PR]|V[VAX]|MA[GJ]|MM|IC)\b"
_TAG = r"(?:DT|NN[PS]{0,2}|PRP\$?|VB[DGNPZ]?|JJ|RB|NOUN|PROPN|PRON|VERB|DET|AD[JPV]|AUX|NUM)"
_CONLLU_ROW = r"[0-9-]++(?:\t[^\t\n]++){5}\t[0-9_]++\t"
_ORDER = "check the order of the arguments"
_CONVERT = "`grammarlab convert FILE -o new.rules` makes a rule file of it"
_GIVE_TREES = f"give a file of trees, and {_ORDER}"
_SCORE = rf"[\[(]?{NUMBER}[\])]?"

# A sentence may begin with a bracket too.
TREE = Layout(
    _at_start(r"\(\s*\([^\s()]+(?:\s|\Z)|\([^\s()]+\s*\([^\s()]+\s|\([A-Z]+\s*\Z"),
    "this is a tree",
    pattern="write it as a rule: (NP (DT the) NN) is NP -> (DT 'the') NN",
    sentences="use --input trees to parse the words of trees",
    grammar="`grammarlab induce` makes a grammar of a treebank",
)
TAGGED = Layout(
    _is_tagged,
    "these are word/TAG pairs",
    trees="give a treebank, or make trees of them with `grammarlab parse --input tagged`",
    sentences="use --input tagged",
)
UNDERSCORED = Layout(
    _at_start(
        r"(?:\S+[_|](?:[A-Z][A-Z\d$+*-]*|[^\w\s]+|-[LR].B-)(?:\s+|\Z)){2,}+\Z"
        r"|(?:\S+_(?:[a-z][a-z\d$+*-]{0,5}|[^\w\s]+)(?:\s+|\Z)){3,}+\Z"
    ),
    "these are word_TAG or word|TAG pairs",
    trees=TAGGED.trees,
    sentences="use --input tagged",
)
COLUMNS = Layout(
    _at_start(
        r"# ?(?:sent_id ?=|text ?=|newdoc|newpar|global\.columns|begin document)|-DOCSTART-"
        r"|(?:[01]|1-\d)(?:(?:\t[^\t]+)+?\t|(?: +\S+)+? +)(?:_(?:\s|\Z)|" + _TAG + r"\s)"
        r"|\S+\s+\d+\s+0\s+\S+\s+\S+\s+\S*\*"
        r"|(?:\S+\s+){1,3}[BI]-[A-Za-z]+(?:\s+\S+){0,2}\s*\Z|\S+(?:\s+[A-Z$]+)?\s+O\s*\Z"
        r"|(?:[01]\t)?[^\t ]+\t[A-Z][A-Z$.-]+(?:\t|\s*\Z)|\S+ +" + _TAG + r"\s*\Z|[01]\t\S+\Z"
    ),
    "these are CoNLL columns, with one word a line",
    trees="give a treebank in brackets, or in CoNLL-U with its ten columns",
    sentences="use --input conll to parse their words",
)
BNF = Layout(
    _at_start(r"(?:<[^<>\n]++>|[\w-]++)\s*+(?:::?=|[=:][^;>]{1,300};[ \t\r]*+(?:\n|\Z))"),
    "this grammar is in BNF",
    trees=_GIVE_TREES,
    grammar=_CONVERT,
)

# What `convert` reads, and a rule file is not.
NOTATIONS = (
    BNF,
    Layout(
        _at_start(rf"(?!{_CONLLU_ROW}){NUMBER}[ \t]++(?!->|→)\S++[ \t]++\S"),
        "each rule of this grammar has its weight first",
        grammar=f"{_CONVERT} (if its words are in BitPar's lexicon, add --lexicon FILE)",
    ),
    Layout(
        _at_start(r"Grammar with [0-9]+ productions"),
        "this is a grammar as NLTK prints it",
        trees=_GIVE_TREES,
        grammar=_CONVERT,
    ),
    Layout(
        _anywhere(r"(?m)^[ \t]*+[^\s|\\]++\|<\S*+[ \t]++->"),
        "labels such as VP|<NP-NP> come from NLTK's chomsky_normal_form, but here | parts "
        "alternatives",
        grammar=rf"write \| in each such label, or {_CONVERT}",
    ),
    Layout(
        _ends_in_number,
        "this rule ends in a bare number, as in the Berkeley parser's grammars",
        grammar=f"put each final number in square brackets, as in [0.75], or {_CONVERT}",
    ),
)

# The first that fits is named.
LAYOUTS = (
    TREE,
    Layout(
        _anywhere(r"\s\{(?:[A-Za-z]{4,40}=[^{}]*+\}\s*+\)|\w{1,40}=[^{}]*+\}\{\w{1,40}=)"),
        "these are layered leaves, as in the Starlang treebanks, and any layer may be the word",
        trees="keep one layer, so that each leaf is (TAG word)",
    ),
    Layout(
        _anywhere(rf"/[A-Z]{{2,3}} \+ \S{{1,40}}/[A-Z]{{2}}|{_MORPHEME}"),
        "this is the Sejong format, whose leaves are morpheme/TAG + morpheme/TAG",
        trees="convert each word or each morpheme to (TAG word)",
    ),
    Layout(
        _anywhere(r'\(\w++\s++(?::[A-Z][\w-]*+\s++\(|:t\s++")'),
        "this is the CGEL format, with roles before its brackets",
        trees="export the trees as Penn-style brackets",
    ),
    Layout(
        _at_start(rf"(?:#\S{{0,40}}\s?)?{SINICA}"),
        "this is the Sinica format",
        trees="convert it to Penn-style brackets, for instance with NLTK's sinica_treebank reader",
    ),
    Layout(
        _at_start(r"""(?:\[\s*+)++(?:"[^"]*+"|'[^']*+')\s*+,\s*+[\["']"""),
        "these are nested lists, as in JSON",
        trees="""write each as (LABEL children); for JSON, jq -r 'walk(if type == "array" then """
        r""""(" + join(" ") + ")" else sub("^[(]$"; "-LRB-") | sub("^[)]$"; "-RRB-") end)' """
        "FILE does so",
    ),
    Layout(
        _at_start(r"""(?:\[\s*+)?\{\s*+(?:"[^"]*+"\s*+:|\Z)|\[\s*+\Z"""),
        "this is JSON",
        trees="write each tree on a line as (LABEL children); if a key such as tree holds it in "
        "that form, jq -r '.. | .tree? | strings' FILE does so",
    ),
    Layout(
        _at_start(
            rf"(?:(?:[\w.-]{{1,30}}[:=]\s*+)?{_SCORE}[\s:|,]++){{1,4}}\(\s*+[^\s()]*+\s*+(?:\(|\Z)"
            rf"|(?=\S*\.){NUMBER}\s*+\Z|\((?s:.*)\)\s++(?:\w++[:=]\s*+)?{NUMBER}\s*+\Z"
        ),
        "these trees come with scores or numbers, as in a parser's list of its best parses",
        trees="keep one tree for each sentence, and remove the numbers, as "
        "sed -E 's/^[^()]*//; s/[)][^()]*$/)/' FILE does",
    ),
    Layout(
        _at_start(r"={38}\s*\Z|(?:[^\s/]*+/\S++\s++)*+\[\s+(?:\S+/[^\sa-z]+\s+)++\]"),
        "this is chunked text, as in the Penn Treebank's .pos files, where a line is no sentence",
        trees="give the .mrg files, which hold the trees",
        sentences="put each sentence on one line without the square brackets, and use "
        "--input tagged",
    ),
    TAGGED,
    UNDERSCORED,
    COLUMNS,
    Layout(_at_start(_CONLLU_ROW), "this is CoNLL-U", grammar=TREE.grammar),
    *NOTATIONS,
    Layout(
        _at_start(r"[a-z]\w*+(?:\(.*\))?\s*+-->.*[.,]\s*+\Z"),
        "this is a Prolog grammar (DCG)",
        grammar="write s --> np, vp. as s -> np vp, and n --> [owl]. as n -> 'owl'",
    ),
    Layout(
        _at_start(
            r"(?!.*(?:->|→|=>))[^'\"{]*?"
            r"(?:(?<![|^])<|>(?=.*\w)|\$[-+.,$]*+\w|\s\$\S*+\s|(?<!\S)(?:__|@\w|/\S+/)"
            r"|\w\s*+(?:\.\.?|,,?)\s*+[A-Z])"
        ),
        "this looks like Tregex",
        pattern="write a rule instead: NP < PP is NP -> ... PP ..., NP > S is NP {if parent='S'}, "
        "and NP $+ PP in a VP is VP -> ... NP PP ...",
    ),
    Layout(
        _at_start(r"%[a-z]{3,}(?:\s|\Z)|[^\s(#]\S{0,200}?\s*->\s*\S"),
        "this is a grammar",
        trees=_GIVE_TREES,
        sentences="name the grammar first and the sentences second",
    ),
    Layout(
        _at_start(r"<\?xml"),
        "this XML holds no trees in TIGER-XML or Alpino XML",
        trees="convert it to one, or to brackets",
    ),
)


def refusal(text: str, wanted: Wanted, *accepted: Layout) -> str | None:
    """The layout of a line or a tree, with its remedy, if it is not what is wanted or accepted."""
    for layout in LAYOUTS:
        if (remedy := getattr(layout, wanted)) and layout.signature(text):
            return None if layout in accepted else f"{layout.finding}; {remedy}"
    return None


def check_notation(rules: str, source: str) -> None:
    """Refuse a grammar that `convert` must read first. Its comments have been blanked."""
    for layout in NOTATIONS:
        if isinstance(found := layout.signature(rules), re.Match):
            line = rules.count("\n", 0, found.end() - len(found[0].lstrip())) + 1
            raise OtherNotation(f"{layout.finding}; {layout.grammar}", source, line)
