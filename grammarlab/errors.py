"""The errors that grammarlab raises on purpose."""


class GrammarlabError(Exception):
    """Something that the user can put right. The message gives the cause and a remedy."""


class InputError(GrammarlabError):
    """A fault at a known place in a file. Lines and columns count from 1."""

    def __init__(
        self,
        message: str,
        source: str | None = None,
        line: int | None = None,
        column: int | None = None,
        text: str | None = None,
    ) -> None:
        super().__init__(message, source, line, column, text)
        self.message = message
        self.source = source
        self.line = line
        self.column = column
        self.text = text

    def __str__(self) -> str:
        place = [self.source] if self.source else []
        if self.line is not None:
            place.append(f"line {self.line}")
        if self.column is not None:
            place.append(f"column {self.column}")
        report = f"{', '.join(place)}: {self.message}" if place else self.message
        if self.text is None or self.column is None:
            return report
        skipped = max(0, self.column - 60)
        shown = self.text[skipped : skipped + 100].replace("\t", " ")
        return f"{report}\n    {shown}\n    {' ' * (self.column - 1 - skipped)}^"


class LimitError(GrammarlabError):
    """The input is past one of the limits in `grammarlab.base.limits`."""
