"""Usage: python -m bench BUILD [NAME...]"""

import sys
from pathlib import Path

from bench import commands, gradients
from bench.driver import Host

BENCHMARKS = {
    "cluster-gradient": gradients.cluster,
    "ica-gradient": gradients.ica,
    "poster": commands.poster,
    "scaling": commands.scaling,
}

names = sys.argv[2:] or list(BENCHMARKS)
if not set(names) <= set(BENCHMARKS):
    sys.exit(f"The benchmarks are: {' '.join(BENCHMARKS)}")
host = Host(Path(sys.argv[1]).resolve())
for name in names:
    print(f"\n{name}", flush=True)
    BENCHMARKS[name](host)
