"""A pretrained network of timm, cut before its last layer."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset

from nce.embed._messages import Failure, cause, tell

Array = NDArray[np.float32]

_LONGEST = 20  # times the shorter side
_CONTRASTIVE = re.compile("clip|siglip|pe_core")  # in timm's architecture or tag
_WIDTH_STEP = 128  # every projection in timm is a multiple of this wide, and no classifier is


@dataclass
class Head:
    weight: Array
    bias: Array
    ids: list[str]  # both are empty if the classes are unknown
    names: list[str]


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name, timm.list_pretrained(), 3)
    advice = f"try {' or '.join(close)}" if close else "timm.list_pretrained() lists them"
    return f"timm has no pretrained model '{name}': {advice}"


def _load(name: str) -> Any:
    known = timm.list_pretrained()
    if not set(name) & set(":/") and name not in known + [n.partition(".")[0] for n in known]:
        raise Failure(_unknown(name))
    try:
        return timm.create_model(name, pretrained=True).eval()
    except Exception as error:  # from timm, the hub, the network or the disk
        raise Failure(f"cannot load the model {name}: {cause(error)}") from error


def _classes(model: Any, count: int) -> tuple[list[str], list[str]]:
    """A model's own labels come first: timm guesses ImageNet from the number of classes alone."""
    ids = model.pretrained_cfg.get("label_names")
    if isinstance(ids, list) and len(ids) == count:
        described = model.pretrained_cfg.get("label_descriptions")
        names = described if isinstance(described, dict) else {}
        return [str(i) for i in ids], [str(names.get(i, i)) for i in ids]
    subset = infer_imagenet_subset({"num_classes": count})
    if not subset:
        return [], []
    imagenet: Any = ImageNetInfo(subset)
    return imagenet.label_names(), [text.split(",")[0] for text in imagenet.label_descriptions()]


def _last_layer(model: Any) -> Head | None:
    """After pooling, a 1 x 1 convolution is a linear layer."""
    layer = model.get_classifier()
    if not isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
        return None
    weight = layer.weight.detach().flatten(1).numpy()
    bias = np.zeros(len(weight), "f4") if layer.bias is None else layer.bias.detach().numpy()
    return Head(weight, bias, *_classes(model, len(weight)))


def _is_projection(model: Any) -> bool:
    """timm keeps CLIP's projection where a classifier would be, and calls its width num_classes.

    A fine-tuned model keeps the name, but has labels or another width, and a trained bias."""
    config, count = model.pretrained_cfg, model.num_classes
    if not count or not _CONTRASTIVE.search(f"{config.get('architecture')}.{config.get('tag')}"):
        return False
    if _classes(model, count)[0]:
        return False
    bias = getattr(model.get_classifier(), "bias", None)
    return bool(count % _WIDTH_STEP == 0 or bias is None or not bias.any())


class Network:
    def __init__(self, name: str, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        self.threads: int = torch.get_num_threads()
        self.name = name
        self._model = _load(name)
        data: Any = timm.data
        settings = data.resolve_model_data_config(self._model)
        self._transform = data.create_transform(**settings)
        self._shape = tuple(settings["input_size"])
        try:
            self._projects = _is_projection(self._model)
            self.head = self._checked_head()
        except (AttributeError, RuntimeError, TypeError) as error:
            raise Failure(f"cannot take features from {name}: {cause(error)}") from error

    def prepare(self, image: Image.Image) -> Any:
        """Of a thin strip only the middle is kept, since resizing all of it could fill memory."""
        width, height = (min(side, _LONGEST * min(image.size)) for side in image.size)
        left, top = (image.width - width) // 2, (image.height - height) // 2
        if left or top:
            image = image.crop((left, top, left + width, top + height))
        return self._transform(image.convert("L") if self._shape[0] == 1 else image)

    def features(self, prepared: Sequence[Any]) -> Array:
        with torch.inference_mode():
            hidden = self._model.forward_features(torch.stack(list(prepared)))
            features = self._model.forward_head(hidden, pre_logits=not self._projects)
            return np.asarray(features.flatten(1), "f4")

    def _checked_head(self) -> Head | None:
        probe = torch.randn(2, *self._shape, generator=torch.Generator().manual_seed(1))
        features, head = self.features(list(probe)), _last_layer(self._model)
        if self._projects or not self._model.num_classes:
            tell("warning", f"{self.name} has no head, so none is written")
            return None
        with torch.inference_mode():
            logits = self._model(probe).numpy()
        if head and head.weight.shape == (logits.shape[1], features.shape[1]):
            gaps = features @ head.weight.T + head.bias - logits
            if np.abs(gaps).max() <= 1e-3 * np.abs(logits).max():
                return head
        tell("warning", f"the head of {self.name} is not one linear layer, so it is not written")
        return None
