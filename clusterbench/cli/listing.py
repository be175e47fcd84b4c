import sys

from ..metric_titles import LABEL_FREE_TITLES, TITLES
from ..text import printable


def list_names() -> None:
    """List the data sets, encoders, clusterers, metrics and experiments."""
    from ..registry import KINDS, Registry
    from ..sources import first_doc_line

    registry = Registry()
    for kind in KINDS:
        print(f"{kind.capitalize()}s")
        if kind == "metric":
            print(f"  {', '.join(TITLES | LABEL_FREE_TITLES)}")
        for name, offers in registry.offers[kind].items():
            for offer in offers:
                summary = first_doc_line(offer.target) if isinstance(offer.target, str) else ""
                origin = "" if offer.package == "clusterbench" else f" [{offer.package}]"
                print(printable(f"  {name:<19} {summary}{origin}").rstrip())
    for problem in registry.problems():
        print(printable(f"warning: {problem}"), file=sys.stderr)
