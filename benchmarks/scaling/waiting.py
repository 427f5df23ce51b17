"""A job that ranks by a distance which takes its time. It has the arguments of `raydist rank`."""

import sys
import time
from collections.abc import Sequence

from raydist.cli import main
from raydist.distances import DISTANCES, DistanceKind
from raydist.distances.base import AnswerPair
from raydist.distances.estimators import Measurement, Scoring
from raydist.distances.lexical import LexicalDistance

SECONDS_A_CASE = 0.16


class WaitingDistance(LexicalDistance):
    def measure(self, cases: Sequence[AnswerPair], scoring: Scoring) -> list[Measurement]:
        time.sleep(SECONDS_A_CASE * len(cases))
        return super().measure(cases, scoring)


if __name__ == "__main__":
    DISTANCES["waiting"] = DistanceKind("benchmarks.scaling.waiting:WaitingDistance")
    main(["rank", "--distance", "waiting", *sys.argv[1:]])
