"""Usage: python -m bench BUILD [NAME...]"""

import os
import sys
from pathlib import Path

from bench import (
    clustering,
    commands,
    crowd,
    fields,
    fits,
    gpu,
    gradients,
    graphs,
    images,
    jobs,
    maps,
    package,
    proteins,
    ranks,
    reading,
    regression,
    scaling,
    sites,
    states,
    tables,
    wide,
)
from bench.driver import Host

BENCHMARKS = {
    "jobs": jobs.whole,
    "cluster-gradient": gradients.cluster,
    "ica-gradient": gradients.ica,
    "formula-gradient": gradients.formulas,
    "array-gradient": gradients.arrays,
    "sites-gradient": sites.contrast,
    "neighbours": sites.neighbours,
    "crowd": crowd.four_at_once,
    "ica-fit": fits.whole_ica,
    "regression": regression.counts,
    "one-column": regression.one_column,
    "chain": wide.chain,
    "typed-ising": wide.typed_ising,
    "function": wide.function,
    "image-gradients": images.gradients,
    "images": images.runs,
    "states-epoch": states.epoch,
    "states": states.whole,
    "states-night": states.night,
    "tables": tables.times,
    "senate": tables.senate,
    "ising": graphs.ising,
    "ising-accuracy": graphs.accuracy,
    "fields": fields.on_a_map,
    "proteins": proteins.alignments,
    "poster": commands.poster,
    "no-head": clustering.speed,
    "accuracy": clustering.accuracy,
    "labels": clustering.with_labels,
    "set-aside": clustering.on_sets_aside,
    "map": maps.against_umap,
    "python": package.against_command,
    "ranks": ranks.two_against_one,
    "reading": reading.against_pandas,
    "scaling": scaling.ten_times,
    "gpu": gpu.everything,
}
NEED_DATA = (
    "images tables senate ising-accuracy proteins poster no-head accuracy labels set-aside map "
    "python ranks"
).split()

names = sys.argv[2:] or list(BENCHMARKS)
if not set(names) <= set(BENCHMARKS):
    sys.exit(f"The benchmarks are: {' '.join(BENCHMARKS)}")
host = Host(Path(sys.argv[1]).resolve())
for name in names:
    print(f"\n{name}", flush=True)
    if name in NEED_DATA and "NCE_TEST_DATA" not in os.environ:
        print("  skipped: NCE_TEST_DATA is not set")
    else:
        BENCHMARKS[name](host)
