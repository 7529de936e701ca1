"""A small grammar of whole rules and patterns, with a line of each kind that evolution learns."""

RULES = """\
%format 3
%start S
%model patterns
%weights counts
%unknown 1
%recombine horizontal=1
S -> NP VP [40]
NP -> NN [50]
NP -> DT NN [30]
NP -> DT JJ NN [8]
NP -> JJ JJ NN [2]
NP -> DT JJ NN CC NN [3]
NP -> NP PP [12]
NP -> NP SBAR [2]
VP -> VB [6]
VP -> VB NP [24]
VP -> VB NP PP [10]
PP -> IN NP [22]
SBAR -> IN S [2]
CC -> 'and' [3]
DT -> 'the' [38]
IN -> 'of' [10]
IN -> 'on' [12]
IN -> 'that' [2]
JJ -> 'grey' [8]
JJ -> 'small' [4]
NN -> 'feathers' [20]
NN -> 'mice' [30]
NN -> 'owls' [30]
NN -> 'water' [16]
VB -> 'catch' [20]
VB -> 'put' [14]
VB -> 'water' [6]
"""
PATTERNS = """\
NP {if before='of'} [* 1.3]  # 10 uses
NP {if before.tag='IN' and first.tag='DT'} [* 0.8]  # 9 uses
NP {if length='3'} [* 1.1]  # 18 uses
NP -> ... PP ... {if PP.first='of'} [* 6.2]  # 8 uses
VP -> ... PP ... {if first='put' and PP.first='on'} [* 4]  # 7 uses
NP -> DT ... {if after=''} [* 1.2]  # 20 uses
NP -> ... NN {if last.suffix1='s'} [* 1.02]  # 2,000 uses
NP -> ... NN CC ... {if CC.after.tag='DT'} [* 0.2]  # 2 uses
NP -> NP PP {if NP.last='mice'} [* 0.5]  # 3 uses
SBAR -> ... S ... {if parent='NP'} [* 2.5]  # 2 uses
NN {if first.suffix2='er'} [* 9]  # 30 uses
"""
END = "%end rules\n"
BEFORE, AFTER = RULES + END, RULES + PATTERNS + END


def _tree(verb, preposition, attach):
    phrase = f"(PP (IN {preposition}) (NP (NN water)))"
    objects = attach.format("(NP (DT the) (NN feathers))", phrase)
    return f"(S (NP (NN owls)) (VP (VB {verb}) {objects}))"


LOW, HIGH = _tree("catch", "of", "(NP {} {})"), _tree("put", "on", "{} {}")


def line_of(text, start):
    """The number of the one line that starts so."""
    (number,) = (n for n, line in enumerate(text.splitlines(), 1) if line.startswith(start))
    return number
