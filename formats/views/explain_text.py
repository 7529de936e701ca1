"""An explanation as text that fits about one screen."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from grammarlab.formats.views.display import line
from grammarlab.grammar.rules import is_condition
from grammarlab.ranking import Scored
from grammarlab.tree.spans import Span
from grammarlab.workbench.explanation import Explanation, Intended, Rival, Use

_SURE = 0.9
_SPANS = 4
_FINDINGS = {
    "forbidden": "is banned by",
    "lacking": "needs what the grammar lacks. Add these lines, each with a count:",
    "untagged": "needs tags that these words are not offered. Give the tags, or raise:",
    "scattered": "needs rules of several voices, and no one voice has them all.",
    "outvoted": "is derived by some voices, but others found no parse, so the parser backed off.",
    "pruned": "is no lighter than the parse, but the beam pruned it. Try a wider --beam.",
    "decoded": "is no lighter than the parse, but the decoder goes by brackets or by one "
    "derivation, not by whole trees.",
}


def explanation_lines(explanation: Explanation, limit: int = 8) -> Iterator[Text]:
    """`limit` rules are listed for the parse, and half as many for each side of a contrast."""
    parse, words = explanation.parse, explanation.sentence.words
    if parse.failure:
        yield line(f"No full parse: {parse.failure}. The best pieces:", "bold")
    elif parse.backed_off:
        yield line("Parse (by backing off, as the grammar itself gives none)", "bold")
    else:
        yield line(f"Parse ({_numbers(explanation.scored)})", "bold")
    yield line(f"  {parse.tree}")
    doubts = sorted((c, span) for span, c in explanation.confidences if c < _SURE)[:_SPANS]
    if doubts:
        yield line("  least sure: " + ", ".join(f"{_span(s, words)} {c:.0%}" for c, s in doubts))
    # The contrast with the intended tree is what was asked for, so it gets the room.
    intended = explanation.intended
    contested = intended is not None and intended.verdict != "chosen"
    if not contested:
        yield from _uses("rests on", explanation.uses, limit)
    for number, rival in enumerate(explanation.rivals, 1):
        yield line()
        yield line(f"Rival {number} ({_numbers(rival.scored)})", "bold")
        yield from _differences(rival, words)
        if number == 1 and not contested:
            yield from _contrast(rival, "the rival", -(-limit // 2))
    if intended is not None:
        yield line()
        yield from _intended(intended, explanation, limit)


def _intended(intended: Intended, explanation: Explanation, limit: int) -> Iterator[Text]:
    rival, verdict = intended.rival, intended.verdict
    if verdict == "chosen":
        yield line("The intended tree is the parse.", "bold green")
        return
    if verdict == "outweighed":
        gap = (explanation.scored.logprob or 0.0) - (rival.scored.logprob or 0.0)
        finding = f"lost: the parse weighs {_times(gap)} times as much ({_numbers(rival.scored)})."
    else:
        finding = _FINDINGS[verdict]
    yield line(f"The intended tree {finding}", "bold")
    for cause in intended.causes:
        yield line(f"  %forbid {cause}" if verdict == "forbidden" else f"  {cause}", "red")
    if explanation.parse.complete:
        yield from _differences(rival, explanation.sentence.words)
    yield from _contrast(rival, "the intended tree", -(-limit // 2) + 1)


def _differences(rival: Rival, words: Sequence[str]) -> Iterator[Text]:
    for name, spans, style in (("with", rival.gained, "green"), ("without", rival.lost, "red")):
        if spans:
            more = f" and {len(spans) - _SPANS} more" if len(spans) > _SPANS else ""
            listed = ", ".join(_span(span, words) for span in spans[:_SPANS])
            yield line(f"  {name} {listed}{more}", style)


def _contrast(rival: Rival, name: str, limit: int) -> Iterator[Text]:
    yield from _uses(f"more in {name}", rival.own, limit)
    yield from _uses("more in the parse", rival.of_parse, limit)


def _uses(title: str, uses: Sequence[Use], limit: int) -> Iterator[Text]:
    """Conditions are ranked apart from rules, and get up to half of the lines."""
    conditions = [use for use in uses if is_condition(use.rule)]
    rules = [use for use in uses if not is_condition(use.rule)]
    rules = rules[: limit - min(len(conditions), limit // 2)]
    shown = rules + conditions[: limit - len(rules)]
    if shown:
        part = f" ({len(shown)} of {len(uses)})" if len(shown) < len(uses) else ""
        yield line(f"  {'uses':>6} {'weight':>10}  {title}{part}", "dim")
    for use in shown:
        weight = f"{'* ' if is_condition(use.rule) else ''}{use.weight:.3g}"
        yield line(f"  {use.times:6.2f} {weight:>10}  {use.rule}{'  (guessed)' * use.guessed}")


def _numbers(scored: Scored) -> str:
    if scored.logprob is None or scored.share is None:
        return "no weight"
    share = f"{scored.share:.1%}" if scored.share >= 0.001 else "under 0.1%"
    return f"{share} of the sentence, log-weight {scored.logprob:.2f}"


def _times(gap: float) -> str:
    if gap > math.log(1e6):
        return f"10^{gap / math.log(10):.0f}"
    return f"{math.exp(gap):,.0f}" if gap > math.log(100) else f"{math.exp(gap):.3g}"


def _span(span: Span, words: Sequence[str]) -> str:
    own = words[span.start : span.end]
    return f"[{span.label} {' '.join(own if len(own) <= 6 else (*own[:3], '...', *own[-2:]))}]"
