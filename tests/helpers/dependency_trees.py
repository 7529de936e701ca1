"""A few model-written sentences in CoNLL-U."""


def conllu(text):
    """From rows of ID, FORM, UPOS, FEATS, HEAD and DEPREL, with ~ for a space in a word."""
    lines = []
    for line in text.strip().split("\n"):
        if line[:1].isdigit():
            number, form, pos, features, head, relation, *misc = line.split()
            form, misc = form.replace("~", " "), misc[0] if misc else "_"
            line = "\t".join((number, form, "_", pos, "_", features, head, relation, "_", misc))
        lines.append(line)
    return "\n".join(lines) + "\n\n"


SIMPLE = conllu("""
# sent_id = a
# text = Die Eule ruft.
1 Die DET Case=Nom|Gender=Fem 2 det
2 Eule NOUN Case=Nom|Gender=Fem 3 nsubj
3 ruft VERB VerbForm=Fin 0 root SpaceAfter=No
4 . PUNCT _ 3 punct
""")
# A multiword token, an empty node, a space in a word, brackets, a subtype, and odd comments.
AWKWARD = conllu("""
# newdoc
# sent_id = b
# no key here
# text = Sie fliegt zum Turm (10 000)
1 Sie PRON Case=Nom|Gender=Fem 2 nsubj
2 fliegt VERB VerbForm=Fin 0 root
3-4 zum _ _ _ _
3 zu ADP _ 5 case
4 dem DET Case=Dat|Gender=Masc,Neut 5 det
5 Turm NOUN Case=Dat|Gender=Masc|Number[psor]=Sing 2 obl:arg
5.1 steht VERB _ _ _
6 ( PUNCT _ 7 punct SpaceAfter=No
7 10~000 NUM _ 5 nummod SpaceAfter=No
8 ) PUNCT _ 7 punct
""")
CROSSING = conllu("""
# sent_id = c
# text = Die Eule ruft die wacht
1 Die DET Case=Nom|Gender=Fem 2 det
2 Eule NOUN Case=Nom|Gender=Fem 3 nsubj
3 ruft VERB VerbForm=Fin 0 root
4 die PRON Case=Nom|Gender=Fem 5 nsubj
5 wacht VERB VerbForm=Fin 2 acl:relcl
""")
OTHER = conllu("""
# sent_id = d
# text = Der Kauz sieht den Turm.
1 Der DET Case=Nom|Gender=Masc 2 det
2 Kauz NOUN Case=Nom|Gender=Masc 3 nsubj
3 sieht VERB VerbForm=Fin 0 root
4 den DET Case=Acc|Gender=Masc 5 det
5 Turm NOUN Case=Acc|Gender=Masc 3 obj SpaceAfter=No
6 . PUNCT _ 3 punct
""")
TREEBANK = SIMPLE + AWKWARD + CROSSING + OTHER
