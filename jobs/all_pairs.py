"""Rank models on a cluster. It takes the arguments of `raydist rank`.

ray job submit --working-dir . -- python jobs/all_pairs.py MODEL... --out s3://BUCKET/RUN
"""

import sys

from raydist.cli import main

main(["rank", *sys.argv[1:]])
