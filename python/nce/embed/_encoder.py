"""Runs a model of sentence-transformers over texts, and saves what `nce cluster` takes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers
import torch
import transformers
from numpy.typing import NDArray

from nce.embed import _output as output
from nce.embed._messages import Failure, Progress, cause, printable, tell

_CHUNK = 256  # the model sorts these by length, so that its batches need little padding
_ROWS_NAMED = 5
# By the model's name. These ask for a prefix on their cards, and not in their configuration.
_PREFIXES = {
    r"(?<![a-z0-9])e5-(small|base|large)(?!-instruct)": "query: ",
    r"nomic-embed-text-v1": "clustering: ",
}


def choose_prefix(name: str, prompts: Mapping[str, str], default: str | None) -> str:
    """What a model wants before a text that is to be clustered. `default` names a prompt."""
    own = {task.casefold(): prompt for task, prompt in prompts.items()}
    carded = (prefix for pattern, prefix in _PREFIXES.items() if re.search(pattern, name.lower()))
    needs_one = own.get("document") or own.get("passage")  # else only searches have a prefix
    return (
        own.get("clustering")
        or prompts.get(default or "")
        or next(carded, "")
        or (own.get("query", "") if needs_one else "")
    )


class Encoder:
    def __init__(self, name: str, threads: int | None, prefix: str | None) -> None:
        if threads:
            torch.set_num_threads(threads)
            os.environ["RAYON_NUM_THREADS"] = str(threads)  # the tokenizer's
        transformers.logging.disable_progress_bar()
        self.name = name
        try:
            self._model: Any = sentence_transformers.SentenceTransformer(name, device="cpu")
        except Exception as error:  # from the library, the hub, the network or the disk
            raise Failure(f"cannot load the model {name}: {cause(error)}") from error
        wanted = choose_prefix(name, self._model.prompts, self._model.default_prompt_name)
        self.prefix = wanted if prefix is None else prefix
        self._tokenizer = getattr(self._model, "tokenizer", None)
        cuts = isinstance(self._tokenizer, transformers.PreTrainedTokenizerBase)
        self.limit: int | None = self._model.max_seq_length if cuts else None

    def features(self, texts: list[str]) -> NDArray[np.float32]:
        try:
            features = self._model.encode(texts, prompt=self.prefix, show_progress_bar=False)
            return np.asarray(features, "f4")
        except (IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise Failure(f"cannot take features from {self.name}: {cause(error)}") from error

    def count_cut(self, texts: list[str]) -> int:
        if not self.limit or not self._tokenizer:
            return 0
        whole = self._tokenizer([self.prefix + text for text in texts], verbose=False)
        return sum(len(tokens) > self.limit for tokens in whole["input_ids"])


class TextEmbedding:
    def __init__(self, encoder: Encoder, texts: list[str], draft: Path) -> None:
        self.encoder, self.texts, self.draft = encoder, texts, draft
        self.empty = [row for row, text in enumerate(texts, 1) if not text]
        self.cut = 0
        width = encoder.features(["text"]).shape[1]
        self.features = np.full((len(texts), width), np.nan, "f4")

    def _warn_of_empty(self) -> None:
        rows = ", ".join(map(str, self.empty[:_ROWS_NAMED]))
        more = len(self.empty) - _ROWS_NAMED
        rows += f" and {more} more" if more > 0 else ""
        plural = "s" if len(self.empty) > 1 else ""
        tell(
            "warning",
            f"the text is empty in row{plural} {rows}: "
            "such a row is NaN, which nce cluster leaves out and keeps in place",
        )

    def run(self, progress: Progress) -> None:
        if self.empty:
            self._warn_of_empty()
        for first in range(0, len(self.texts), _CHUNK):
            progress.reach(first)
            chunk = enumerate(self.texts[first : first + _CHUNK], first)
            if filled := {row: text for row, text in chunk if text}:
                self.features[list(filled)] = self.encoder.features(list(filled.values()))
                self.cut += self.encoder.count_cut(list(filled.values()))
        if self.cut:
            tell(
                "warning",
                f"{self.cut} of {len(self.texts)} texts {'were' if self.cut > 1 else 'was'} cut "
                f"at the model's limit of {self.encoder.limit} tokens",
            )

    def save(self, source: Path, column: str | None) -> None:
        np.save(self.draft / output.FEATURES, self.features)
        rows = ([" ".join(text.split())] for text in self.texts)
        output.write_csv(self.draft / output.TEXTS, "text", rows)
        record = {
            "model": printable(self.encoder.name),
            "prefix": self.encoder.prefix,
            "file": printable(source),
            "column": column and printable(column),
            "empty_rows": self.empty,
            "cut": self.cut,
            "token_limit": self.encoder.limit,
        }
        output.write_record(self.draft, record)
