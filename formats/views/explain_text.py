"""An explanation as text that fits a screen or two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from grammarlab.formats.views.display import doubt_text, doubts, line, span_text, weight_text
from grammarlab.formats.views.growth_text import mending_lines
from grammarlab.formats.views.remedy_text import proposal_lines
from grammarlab.grammar.rules import Kind

if TYPE_CHECKING:
    from grammarlab.engine.weighing import Scored
    from grammarlab.formats.treebank import Located
    from grammarlab.tree.cases import Case
    from grammarlab.workbench.accounting import Use
    from grammarlab.workbench.completion import Cause
    from grammarlab.workbench.explanation import Explanation, Intended, Rival, Verdict

_SPANS = 4
FINDINGS = {
    "forbidden": "is banned by",
    "lacking": "needs what the grammar lacks. Add these lines, each with a count:",
    "untagged": "needs tags that these words are not offered. Give the tags, or raise:",
    "scattered": "needs rules of several voices, and no one voice has them all.",
    "outvoted": "is derived by some voices, but others found no parse, so the parser backed off.",
    "pruned": "is no lighter than the parse, but the beam pruned it. Try a wider --beam.",
    "decoded": "is no lighter than the parse, but the decoder goes by brackets or by one "
    "derivation, not by whole trees.",
}


def explanation_lines(
    explanation: Explanation,
    limit: int = 8,
    patterns: int = 3,
    located: Sequence[Located] = (),
    suite: Sequence[Case] = (),
) -> Iterator[Text]:
    """So many `patterns` are listed for each phrase, and half of `limit` lines for each side of a
    contrast. Where the lines belong to no one phrase, the parse gets `limit` of them. `located`
    and `suite` are what the proposals were tried on.
    """
    parse, words = explanation.parse, explanation.sentence.words
    if parse.failure:
        yield line(f"No full parse: {parse.failure}. The best chunks:", "bold")
    elif parse.backed_off:
        yield line("Parse (by backing off, as the grammar itself gives none)", "bold")
    else:
        yield line(f"Parse ({_numbers(explanation.scored)})", "bold")
    yield line(f"  {parse.tree}")
    if doubted := doubts(explanation.confidences):
        yield line(f"  {doubt_text(doubted[:_SPANS], words)}")
    # The contrast with the intended tree is what was asked for, so it gets the room.
    intended = explanation.intended
    contested = intended is not None and intended.verdict != "chosen"
    if not contested and explanation.phrases:
        yield from _phrases(explanation, limit // 2, patterns)
    elif not contested:
        yield from use_lines("It rests on", explanation.uses, limit)
    for number, rival in enumerate(explanation.rivals, 1):
        yield line()
        yield line(f"Rival {number} ({_numbers(rival.scored)})", "bold")
        yield from _differences(rival, words)
        if number == 1 and not contested:
            yield from _contrast(rival, "the rival", -(-limit // 2))
    if intended is not None:
        yield line()
        yield from _intended(intended, explanation, limit)
    if explanation.proposals is not None:
        aim = "the parse as intended" if explanation.case else "the intended tree the parse"
        yield from proposal_lines(explanation.proposals, located, explanation.grammar, suite, aim)
    if explanation.growth:
        yield from mending_lines(explanation.growth)


def _phrases(explanation: Explanation, on_tags: int, most: int) -> Iterator[Text]:
    yield line()
    yield line("Phrase by phrase: its rule, then the patterns most in its favour", "bold")
    for span, rule, sources, patterns in explanation.phrases:
        heading = line(span_text(span, explanation.sentence.words), "cyan")
        if len(patterns) > most:
            together = _times(sum(use.nats for use in patterns))
            heading += line(f"  {most} of {len(patterns)} patterns, together * {together}", "dim")
        yield heading
        yield _row(rule, "" if rule.weight else "recombined" if sources else "by backing off")
        yield from (_row(source, "a source") for source in sources)
        yield from (_row(use) for use in patterns[:most])
    labels = {phrase.span.label for phrase in explanation.phrases}
    tagging = [
        use
        for use in explanation.uses
        if use.guessed or (use.is_pattern and use.subject.label not in labels)
    ]
    yield from use_lines("Behind the tags", tagging, on_tags)


def _intended(intended: Intended, explanation: Explanation, limit: int) -> Iterator[Text]:
    rival, verdict = intended.rival, intended.verdict
    if verdict == "chosen":
        finding = (
            "The parse is as intended" if explanation.case else "The intended tree is the parse"
        )
        yield line(f"{finding}.", "bold green")
        return
    if explanation.case:
        yield line(f"The best tree for {explanation.case}", "bold")
        yield line(f"  {rival.scored.tree}")
    if verdict == "outweighed":
        gap = (explanation.scored.logprob or 0.0) - (rival.scored.logprob or 0.0)
        finding = f"lost: the parse weighs {_times(gap)} times as much ({_numbers(rival.scored)})."
    else:
        finding = FINDINGS[verdict]
    yield line(f"The intended tree {finding}", "bold")
    yield from cause_lines(intended.causes, verdict)
    if explanation.parse.complete:
        yield from _differences(rival, explanation.sentence.words)
    yield from _contrast(rival, "the intended tree", -(-limit // 2) + 1)


def cause_lines(causes: Sequence[Cause], verdict: Verdict) -> Iterator[Text]:
    for cause in causes:
        rule, is_forbid = cause.subject, cause.is_forbid
        text = f"%forbid {rule}" if is_forbid else str(rule)
        if verdict == "forbidden" and not is_forbid:
            text += f" [{weight_text(rule, 0, float(rule.kind is not Kind.PATTERN))}]"
        yield line(f"  {cause.heading}{text}", "red")


def _differences(rival: Rival, words: Sequence[str]) -> Iterator[Text]:
    for name, spans, style in (("with", rival.gained, "green"), ("without", rival.lost, "red")):
        if spans:
            more = f" and {len(spans) - _SPANS} more" if len(spans) > _SPANS else ""
            listed = ", ".join(span_text(span, words) for span in spans[:_SPANS])
            yield line(f"  {name} {listed}{more}", style)


def _contrast(rival: Rival, name: str, limit: int) -> Iterator[Text]:
    yield from use_lines(f"More in {name}", rival.own, limit)
    yield from use_lines("More in the parse", rival.of_parse, limit)


def use_lines(title: str, uses: Sequence[Use], limit: int) -> Iterator[Text]:
    """Patterns are ranked apart from rules, and get up to half of the lines."""
    patterns = [use for use in uses if use.is_pattern]
    rules = [use for use in uses if not use.is_pattern]
    rules = rules[: limit - min(len(patterns), limit // 2)]
    shown = rules + patterns[: limit - len(rules)]
    if shown:
        part = f" ({len(shown)} of {len(uses)})" if len(shown) < len(uses) else ""
        yield line(f"{title}{part}", "cyan")
    for use in shown:
        yield _row(use, "guessed" if use.guessed else "" if use.weight else "recombined")


def _row(use: Use, note: str = "") -> Text:
    weight = f"{'* ' * use.is_pattern}{use.weight:.3g}" if use.weight else ""
    notes = ", ".join(filter(None, (note, f"{use.times:.3g} times" * (round(use.times, 2) != 1))))
    place = use.place.ljust(22 if use.file else 10)
    return line(f"  {place} {weight:>8}  {use.rule}{f'  ({notes})' * bool(notes)}")


def _numbers(scored: Scored) -> str:
    if scored.logprob is None or scored.share is None:
        return "no weight"
    share = f"{scored.share:.1%}" if scored.share >= 0.001 else "under 0.1%"
    return f"{share} of the sentence, log-weight {scored.logprob:.2f}"


def _times(gap: float) -> str:
    if abs(gap) > math.log(1e6):
        return f"10^{gap / math.log(10):.0f}"
    return f"{math.exp(gap):,.0f}" if gap > math.log(100) else f"{math.exp(gap):.3g}"
