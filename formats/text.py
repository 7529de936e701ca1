"""Users' text, made harmless to show."""

import re

# Controls, marks that reverse the direction of text, and code points that XML cannot hold.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str, keep: str = "") -> str:
    """Text with each character that would act and not show spelled out, except those in `keep`."""
    return _HIDDEN.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)
