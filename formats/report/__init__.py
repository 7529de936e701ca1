"""A society's run as one HTML page that needs no script and no other file."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from grammarlab.formats.drawing import draw_svg
from grammarlab.formats.figures import Figure, contrast
from grammarlab.formats.report.charts import disagreement_chart, fitness_chart, lineage_chart
from grammarlab.formats.text import visible
from grammarlab.formats.views import inspect_text, profile_text
from grammarlab.formats.views.diff_text import (
    SIGNS,
    by_phrase,
    change_text,
    example_text,
    meaning_text,
    rule_summary,
    setting_lines,
    tally_text,
)
from grammarlab.workbench.diff import about_words

if TYPE_CHECKING:
    from grammarlab.workbench.parse_diff import ParseChange
    from grammarlab.workbench.review import Review

_RULES, _WORDS = 25, 12
_SENTENCES = {"better": 4, "worse": 3, "level": 1}


def render_report(review: Review, title: str, treebank_name: str = "the treebank") -> str:
    """The same review gives the same page, byte for byte."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(cell=inspect_text.cell_text, tally=tally_text)
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    facts, several_voices = review.facts, len(review.rules.compared_voices) > 1
    graph, entries = review.lineage, review.parses.rules.entries()
    return environment.from_string(template).render(
        title=title,
        treebank_name=treebank_name,
        review=review,
        tables=inspect_text,
        profiles=profile_text,
        fitness_chart=Markup(fitness_chart(facts.generations) if facts.generations else ""),
        disagreement_chart=Markup(disagreement_chart(facts.generations)),
        lineage_chart=Markup(lineage_chart(graph, facts.generation) if graph.edges else ""),
        settings=[line.plain for line in setting_lines(review.rules, _RULES)],
        groups=by_phrase(entries[:_RULES]),
        on_words=about_words(entries, _RULES, _WORDS),
        rule_summary=rule_summary(review.rules),
        signs=SIGNS,
        numbers=lambda change: change_text(change, several_voices),
        meaning=meaning_text,
        example=example_text,
        examples=[
            (sentence, *_drawings(sentence))
            for outcome, most in _SENTENCES.items()
            for sentence in [s for s in review.parses.sentences if s.outcome == outcome][:most]
        ],
    )


def _drawings(sentence: ParseChange) -> tuple[list[Markup], Markup]:
    assert sentence.gold
    pair = contrast(sentence.before, sentence.after, ("Before", "After"))
    return [Markup(draw_svg([one])) for one in pair], Markup(draw_svg([Figure(sentence.gold)]))


def _shown(value: object) -> object:
    """Escaping leaves control characters as they are."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
