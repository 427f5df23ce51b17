"""Complete one matrix from stored runs or tables. It takes the arguments of `raydist complete`.

ray job submit --working-dir . -- python jobs/complete_matrix.py RUN... --out s3://BUCKET/ALL
"""

import sys

from raydist.cli import main

main(["complete", *sys.argv[1:]])
