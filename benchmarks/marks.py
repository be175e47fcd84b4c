"""How often the table's marks are false, and how often they find what is there.

    python benchmarks/marks.py [COLUMNS]

Each simulated method gets a share of the images right. Its seeds move that share, smoothly or by a
jump, and which images it gets right depends partly on their difficulty and partly on the method.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from clusterbench.report import stats
from clusterbench.report.resampling import RESAMPLES

MEAN, MARGIN, IMAGES = 0.75, 0.01, 2000
TESTS = ("welch", "paired", "bootstrap")


@dataclass(frozen=True)
class Seeds:
    """How a method's score varies about its mean."""

    deviation: float
    jump_chance: float = 0.0
    jump: float = 0.1

    def draw(self, rng, count):
        jumps = (rng.random(count) < self.jump_chance) - self.jump_chance
        return rng.normal(0, self.deviation, count) - self.jump * jumps


FIXED, STEADY, NORMAL = Seeds(0), Seeds(0.002), Seeds(0.02)
JUMPY, RARELY_JUMPY = Seeds(0.002, 0.5), Seeds(0.002, 0.2)


def column(rng, kinds, means, seeds, test, new_images):
    """Evidence of methods with these true means: on the images at hand, or on all of their kind."""
    scores = np.array([mean + kind.draw(rng, seeds) for kind, mean in zip(kinds, means)])
    own = 0.6 * rng.normal(size=(len(kinds), IMAGES)) + 0.8 * rng.normal(size=IMAGES)
    right = (own < ndtri(np.asarray(means))[:, None]).astype(float)
    scores += (right.mean(axis=1) - means)[:, None] * new_images
    is_exact = np.array([kind is FIXED for kind in kinds])
    resampled = right @ DRAWS.T if test == "bootstrap" else None
    return stats.Evidence(scores, is_exact, test == "paired", resampled)


DRAWS = (
    np.random.default_rng(1).multinomial(IMAGES, np.full(IMAGES, 1 / IMAGES), RESAMPLES) / IMAGES
)


def marks(evidence, baseline):
    """Each method's mark against the first method, or against the one with the best mean."""
    reference = 0 if baseline else int(evidence.samples.mean(axis=1).argmax())
    others = np.delete(np.arange(len(evidence.samples)), reference)
    found = stats.compare(evidence, others, np.full_like(others, reference), MARGIN).verdicts()
    return np.insert(found, reference, "")


def differs(found):
    return np.isin(found, ["better", "worse"]).any()


def first_is_worse(found):
    return found[0] == "worse"


def any_close(found):
    return (found == "close").any()


def last_is(verdict):
    return lambda found: found[-1] == verdict


@dataclass(frozen=True)
class Case:
    title: str
    kinds: list
    gaps: list  # below the first method
    event: object
    baseline: bool = True
    seeds: int = 5
    new_images: bool = False  # for every test; the bootstrap's truth is always about new images

    def rate(self, test, columns):
        rng, means = np.random.default_rng(0), MEAN - np.array(self.gaps, float)
        new_images = self.new_images or test == "bootstrap"
        made = (
            column(rng, self.kinds, means, self.seeds, test, new_images) for _ in range(columns)
        )
        return np.mean([self.event(marks(evidence, self.baseline)) for evidence in made])


EQUAL, AT_MARGIN, FAR = [0] * 5, [0] + [MARGIN] * 4, [0, 0.2, 0.2, 0.2]
UNEQUAL = [Seeds(d) for d in (0.005, 0.01, 0.02, 0.03, 0.05)]
FALSE = [
    Case("Any ↑ or ↓ against a baseline", [NORMAL] * 5, EQUAL, differs),
    Case("The same, spreads from 0.005 to 0.05", UNEQUAL, EQUAL, differs),
    Case("The same, jumping", [JUMPY] * 5, EQUAL, differs),
    Case("The same, jumping, 10 seeds", [JUMPY] * 5, EQUAL, differs, seeds=10),
    Case("The same, jumping, 3 seeds", [JUMPY] * 5, EQUAL, differs, seeds=3),
    Case(
        "A rare jumper marked ↑ or ↓ against a steady equal",
        [STEADY, RARELY_JUMPY],
        [0, 0],
        differs,
    ),
    Case("The same, 15 seeds", [STEADY, RARELY_JUMPY], [0, 0], differs, seeds=15),
    Case(
        "Any ↑ or ↓ that other images would not bear out",
        [STEADY] * 5,
        EQUAL,
        differs,
        new_images=True,
    ),
    Case("The same, deterministic methods", [FIXED] * 5, EQUAL, differs, new_images=True),
    Case("A given method marked ↓ against the best", [NORMAL] * 5, EQUAL, first_is_worse, False),
    Case("The same, jumping", [JUMPY] * 5, EQUAL, first_is_worse, False),
    Case("Any ↓ against the best", [NORMAL] * 5, EQUAL, differs, False),
    Case("The same, 20 methods", [NORMAL] * 20, [0] * 20, differs, False),
    Case("Any † on methods a full margin behind, spread 0.002", [STEADY] * 5, AT_MARGIN, any_close),
    Case("The same, jumping", [JUMPY] * 5, AT_MARGIN, any_close),
    Case("† on a rare jumper that is 0.02 behind", [STEADY, RARELY_JUMPY], [0, 0.02], any_close),
]
FOUND = [
    Case("↓ for a gap of 0.03", [NORMAL] * 5, [*FAR, 0.03], last_is("worse"), False),
    Case("↓ for a gap of 0.05", [NORMAL] * 5, [*FAR, 0.05], last_is("worse"), False),
    Case("The same, 10 seeds", [NORMAL] * 5, [*FAR, 0.05], last_is("worse"), False, 10),
    Case("↓ for a gap of 0.1, jumping", [JUMPY] * 5, [*FAR, 0.1], last_is("worse"), False),
    Case("The same, 10 seeds", [JUMPY] * 5, [*FAR, 0.1], last_is("worse"), False, 10),
    Case("↓ for a gap of 0.03, deterministic", [FIXED] * 5, [*FAR, 0.03], last_is("worse"), False),
    Case("† for an equal method, spread 0.002", [STEADY] * 5, [*FAR, 0], last_is("close")),
    Case("† for an equal method", [NORMAL] * 5, [*FAR, 0], last_is("close")),
]

if __name__ == "__main__":
    columns = int(sys.argv[1]) if sys.argv[1:] else 2000
    for title, cases in (("False marks", FALSE), ("True marks", FOUND)):
        print(f"\n| {title} | Welch | Paired | Bootstrap |\n|---|---|---|---|")
        for case in cases:
            rates = " | ".join(f"{case.rate(test, columns):.1%}" for test in TESTS)
            print(f"| {case.title} | {rates} |", flush=True)
