import sys

from ..files.text import printable
from ..scores.titles import LABEL_FREE_TITLES, TITLES


def list_names() -> None:
    """List the data sets, encoders, clusterers, metrics and experiments."""
    from ..methods.packages import first_doc_line
    from ..methods.registry import KINDS, Registry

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
