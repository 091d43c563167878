"""The clustering and its map against umap-learn, whose code is compiled before the clock starts."""

import sys
import warnings
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from bench.cluster_sets import IMAGES, TEXTS, VARIED, named, path_of
from bench.commands import fastest
from bench.driver import Host


def share_kept(rows: Any, places: Any) -> float:
    """Of each row's 15 nearest neighbours."""
    before, after = (
        NearestNeighbors(n_neighbors=15).fit(points).kneighbors_graph() for points in (rows, places)
    )
    return float(before.multiply(after).sum() / before.sum())


def against_umap(host: Host) -> None:
    sys.path.insert(0, str(host.build / "python"))
    from umap import UMAP

    import nce

    warnings.simplefilter("ignore")
    for count in (500, 5000):  # it searches for neighbours in another way from 4,096 rows
        UMAP().fit(np.random.default_rng(0).random((count, 10), "f4"))
    print("| data | neighbours kept | by UMAP | the map's time | the clustering's |")
    names, found = VARIED + TEXTS + IMAGES, []
    for whole, (name, (rows, truth)) in zip(names, named(names), strict=True):
        k = len(set(truth))
        model = nce.DeepClustering(k).fit(rows)
        clock = [perf_counter()]
        ours = model.map(rows)
        clock.append(perf_counter())
        theirs = UMAP().fit_transform(rows)
        clock.append(perf_counter())
        KMeans(k, n_init=10).fit(theirs)
        clock.append(perf_counter())
        drawing, peer, kmeans = np.diff(clock)
        clustering = fastest(host, "cluster", path_of(whole), "-k", k).seconds
        times = drawing / peer, clustering / (peer + kmeans)
        found.append((share_kept(rows, ours), share_kept(rows, theirs), *times))
        print(f"| {name} |", *(f"{figure:.2f} |" for figure in found[-1]), flush=True)
    print("| mean |", *(f"{figure:.2f} |" for figure in np.mean(found, 0)))
