"""One analysis written in each of the formats that let branches cross.

An analysis is nested pairs: a phrase is (label, [children]) and a word is (tag, (place, word)).
A child whose label begins with * is the head of its phrase.
"""

from xml.sax.saxutils import quoteattr


def _flatten(analysis):
    words, phrases = [], []

    def visit(node, parent):
        label, below = node
        fields = label.lstrip("*"), "HD" if label[0] == "*" else "--", parent
        if isinstance(below, tuple):
            words.append((*below, *fields))
            return
        number = 500 + len(phrases)
        phrases.append((number, *fields))
        for child in below:
            visit(child, number)

    for top in analysis:
        visit(top, 0)
    return sorted(words), phrases


def export(analysis, name, lemma=""):
    words, phrases = _flatten(analysis)
    rows = [word[1:] for word in words] + [(f"#{n}", *rest) for n, *rest in phrases]
    lines = [f"{word}\t{lemma}{tag}\t--\t{edge}\t{parent}" for word, tag, edge, parent in rows]
    return "\n".join([f"#BOS {name} 0 0 1", *lines, f"#EOS {name}\n"])


def export4(analysis, name):
    return export(analysis, name, "lemma\t\t")


def tiger(analysis, name):
    words, phrases = _flatten(analysis)
    lines = [f'<s id="{name}"><graph><terminals>']
    lines += [f'<t id="n{n}" word={quoteattr(word)} pos="{tag}"/>' for n, word, tag, *_ in words]
    lines.append("</terminals><nonterminals>")
    for number, label, *_ in phrases:
        edges = [(n, edge) for n, *_, edge, parent in phrases + words[::-1] if parent == number]
        lines.append(f'<nt id="n{number}" cat="{label}">')
        lines += [*(f'<edge label="{edge}" idref="n{n}"/>' for n, edge in edges), "</nt>"]
    return "\n".join([*lines, "</nonterminals></graph></s>\n"])


def alpino(analysis, name):
    def write(node):
        label, below = node
        start = f'<node rel="{"hd" if label[0] == "*" else "--"}"'
        if isinstance(below, tuple):
            place, word = below
            return f'{start} begin="{place}" pos="{label.lstrip("*")}" word={quoteattr(word)}/>'
        children = "\n".join(map(write, below))
        return f'{start} cat="{label.lstrip("*")}">\n{children}<node index="1"/></node>'

    return f'<alpino_ds id="{name}">\n{write(("top", analysis))}\n</alpino_ds>\n'


WRITERS = [export, export4, tiger, alpino]
