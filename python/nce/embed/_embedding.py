"""Runs a network over pictures, and saves what `nce cluster` takes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from nce.embed import _output as output
from nce.embed._folder import find_labels
from nce.embed._messages import Failure, Progress, printable, tell
from nce.embed._network import Array, Network
from nce.embed._pictures import prepare_pillow, read_picture

_BATCH = 8
_PREVIEW_SIDE = 256
_READ_AS_MISSING = {"na", "nan", "null", "none", "<na>"}


class Embedding:
    def __init__(self, network: Network, folder: Path, draft: Path) -> None:
        self.network, self.folder, self.draft = network, folder, draft
        self.places: dict[Path, str] = {}  # where the contact sheet finds each picture
        self.left_out: dict[Path, str] = {}
        self.blocks: list[Array] = []

    @property
    def labels(self) -> list[str | int]:
        head = self.network.head
        return find_labels(self.folder, list(self.places), head.ids if head else [])

    def _prepare(self, number: int, path: Path) -> tuple[Any, str]:
        """A preview stands in where the command could not show the picture, or read its path."""
        image, is_readable = read_picture(path)
        prepared, place = self.network.prepare(image), str(path.absolute())
        if not is_readable or printable(place) != place:
            place = f"{output.PREVIEWS}/{number}.jpg"
            (self.draft / output.PREVIEWS).mkdir(exist_ok=True)
            image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
            image.info.clear()
            image.save(self.draft / place, quality=90)
        return prepared, place

    def _add(self, pool: ThreadPoolExecutor, first: int, paths: list[Path]) -> None:
        jobs = [pool.submit(self._prepare, *item) for item in enumerate(paths, first)]
        batch = []
        for path, job in zip(paths, jobs, strict=True):
            try:
                prepared, self.places[path] = job.result()
                batch.append(prepared)
            except Failure as failure:
                self.left_out[path] = str(failure)
                tell("warning", f"{path} is left out: {failure}")
        if batch:
            self.blocks.append(self.network.features(batch))

    def run(self, pictures: list[Path], progress: Progress) -> None:
        prepare_pillow()
        with ThreadPoolExecutor(self.network.threads) as pool:
            for first in range(0, len(pictures), _BATCH):
                progress.reach(first)
                self._add(pool, first, pictures[first : first + _BATCH])
        if not self.blocks:
            raise Failure(f"no picture in {self.folder} can be read")

    def _save_labels(self) -> None:
        rows = [[f"{x}/" if str(x).lower() in _READ_AS_MISSING else x] for x in self.labels]
        if rows:
            output.write_csv(self.draft / output.LABELS, "label", rows)

    def _save_head(self) -> None:
        head = self.network.head
        if head:
            np.savez(self.draft / output.HEAD, weight=head.weight, bias=head.bias)
        if head and head.ids:
            rows = zip(head.ids, head.names, strict=True)
            output.write_csv(self.draft / output.CLASSES, "id,name", rows)

    def save(self) -> None:
        np.save(self.draft / output.FEATURES, np.concatenate(self.blocks))
        names = ((str(path), place) for path, place in self.places.items())
        output.write_csv(self.draft / output.NAMES, "file,picture", names)
        self._save_labels()
        self._save_head()
        left_out = {printable(path): printable(why) for path, why in self.left_out.items()}
        record = {"model": printable(self.network.name), "left_out": left_out}
        output.write_record(self.draft, record)
