"""Parse sentences with a grammar."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from grammarlab.base import loading
from grammarlab.engine.analysis import Analysis, by_brackets, by_viterbi
from grammarlab.engine.compiled import UNLISTED
from grammarlab.engine.weighing import Scored
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import Source
from grammarlab.parser.analyser import EXACT_BEAM, Analyser, stood_in_for
from grammarlab.parser.failures import foreign_tags, joined, why_not
from grammarlab.parser.inputs import Input, as_sentence, several, well_formed
from grammarlab.parser.parse import Parse
from grammarlab.parser.rivals import Rivals
from grammarlab.tokenization import Tokenizer
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import Constraints, constraints_of
from grammarlab.workers import stream

Decoding = Literal["brackets", "viterbi"]
DECODERS = {"brackets": by_brackets, "viterbi": by_viterbi}


class Parser(Analyser):
    """Chooses a tree from a grammar's analyses, or backs off. Threads may share one."""

    def __init__(
        self, grammar: Grammar, decode: Decoding = "brackets", beam: float | None = None
    ) -> None:
        grammar = grammar if isinstance(grammar, Grammar) else loading.loaded(grammar)
        if decode not in DECODERS:
            raise GrammarlabError(f"there is no decoder {decode!r}; use {' or '.join(DECODERS)}")
        super().__init__(grammar, beam)
        self.decode, self._tokenizer = decode, Tokenizer.of(grammar)

    def __reduce__(self) -> tuple:
        return Parser, (self.grammar, self.decode, self.beam)

    def __repr__(self) -> str:
        return f"<Parser ({self.decode}, beam {self.beam:g}) of {self.grammar!r}>"

    def sentence(self, given: Input) -> Sentence:
        """Only a string is tokenized, and only in it are `[NP ...]` and `word/TAG` constraints."""
        return well_formed(as_sentence(given, self._tokenizer), self.grammar)

    def parse(self, sentence: Input) -> Parse:
        sentence = self.sentence(sentence)
        if not sentence.words:
            return Parse(None)
        try:
            if foreign := foreign_tags(self, sentence):
                return Parse(joined(self.grammar.start, sentence, {}), foreign)
            barred: set[tuple[int, str]] = set()
            while True:
                parse = self._parse(sentence, barred)
                if not (more := self._banned_tags(parse, sentence) - barred):
                    return parse
                barred |= more
        except LimitError as error:
            return Parse(joined(self.grammar.start, sentence, {}), str(error))

    def parse_all(self, sentences: Iterable[Input], jobs: int | None = None) -> Iterator[Parse]:
        """In order, each as soon as it is ready."""
        return stream(self.parse, several(sentences), jobs)

    def kbest(self, sentence: Input, k: int) -> list[Scored]:
        """Up to k distinct full parses, the likeliest first."""
        sentence = self.sentence(sentence)
        return Rivals(self, sentence, self.parse(sentence)).kbest(k)

    def rule_uses(self, tree: Tree) -> dict[str, float]:
        """Each rule's and pattern's expected count in the derivations of a tree, given its tags.

        That is the mean over the voices that derive the tree. If none does, it is empty.
        """
        try:
            tagged = self.read(tree.sentence())
        except LimitError:
            return {}
        uses = self.scorer.mean_uses(next(self.scorer.weigh([tree], tagged)), tagged)
        return {str(rule): times for rule, times in uses.items()}

    def _parse(self, sentence: Sentence, barred: set[tuple[int, str]]) -> Parse:
        beam = EXACT_BEAM if self.decode == "viterbi" and self.is_plain else self.beam
        tagged = self.read(sentence, barred)
        if analyses := self.analyses(tagged, beam):
            tree = self.under_start(self._decode(analyses, sentence))
            if stood_in_for(sentence, tagged):
                return Parse(tree, backed_off=True)
            if self._may_stray and not any(next(self.scorer.weigh([tree], tagged))):
                tree = self.under_start(by_viterbi(analyses, sentence))
            return Parse(tree)
        if self.grammar.settings.backoff and (
            analyses := self.loose.analyses(self.loose.read(sentence, barred), self.beam)
        ):
            tree = self.under_start(DECODERS[self.decode](analyses, sentence))
            return Parse(tree, backed_off=True)
        chunks = self.voices[0].chunks(tagged, beam)
        phrases = {(i, j): self._decode([found], sentence) for i, j, found in chunks if found}
        tree = joined(self.grammar.start, sentence, phrases, tagged.lattice.tags)
        return Parse(tree, why_not(self, sentence))

    def _banned_tags(self, parse: Parse, sentence: Sentence) -> set[tuple[int, str]]:
        """Tests see the likeliest tags. These are others, by which the tree falls under a ban."""
        if sentence.tags or not parse.tree or not self._tests_tags:
            return set()
        own, likeliest = parse.tree.sentence().tags or (), self.read(sentence).lattice.tags
        differing = [(i, tag) for i, tag in enumerate(own) if tag != likeliest[i]]
        # Put them in one by one, and bar each that brings about a match.
        found, tags = set(), list(likeliest)
        matches = self.scorer.times_banned(parse.tree, tags)
        for i, tag in differing:
            if self.scorer.times_banned(parse.tree, [*tags[:i], tag, *tags[i + 1 :]]) > matches:
                found.add((i, tag))
            else:
                tags[i] = tag
        return found

    @cached_property
    def _tests_tags(self) -> bool:
        return any(ban.reads(Source.TAG) for ban in self.grammar.bans)

    @cached_property
    def _may_stray(self) -> bool:
        """Whether the best brackets can make a tree that no rules derive.

        That takes a step which is no rule of its own, and so is good only inside a fragment.
        """
        return self.decode == "brackets" and any(
            (engine.weights[UNLISTED : len(engine.parent)] == 0).any()
            and (engine.backbone.horizontal is not None or self.encoding.is_deep.any())
            for engine in (voice.engine for voice in self.voices)
        )

    def _decode(self, analyses: list[Analysis], sentence: Sentence) -> Tree | str:
        tree = DECODERS[self.decode](analyses, sentence)
        # A likely cycle makes its brackets likely, yet the tree is likelier without it. Only where
        # rules see no context is the shorter tree sure to be a parse too.
        context_free = not self.voices[0].in_chart and self.voices[0].engine.backbone.vertical == 1
        if self.decode == "brackets" and self.is_plain and context_free and isinstance(tree, Tree):
            start = int(analyses[0].forest.start[-1])
            return _without_cycles(tree, start, constraints_of(sentence))
        return tree


def _without_cycles(tree: Tree, start: int, constraints: Constraints) -> Tree:
    """Where a unary chain comes back to a label, the lower node takes the upper one's place.

    A cycle stays if it is needed for a given bracket.
    """
    wanted, end = constraints.chains(), start
    stack: list[tuple[Tree, int, list[Tree | str]]] = [(tree, start, [])]
    while True:
        node, start, done = stack[-1]
        if len(done) < len(node.children):
            if isinstance(child := node.children[len(done)], Tree):
                stack.append((child, end, []))
            else:
                done.append(child)
                end += 1
            continue
        chain = [Tree(node.label, tuple(done))]
        while len(below := chain[0].children) == 1 and isinstance(below[0], Tree):
            chain.insert(0, below[0])
        unmet, needed = wanted.get((start, end), ()), 0
        for height, link in enumerate(chain if unmet else ()):
            if unmet and constraints.fits(unmet[0], link.label):
                unmet, needed = unmet[1:], height
        kept = next(link for link in chain[needed:] if link.label == node.label)
        stack.pop()
        if not stack:
            return kept
        stack[-1][2].append(kept)
