"""Makes examples/fashion/: trains a small network on Fashion-MNIST, and saves its features.

Needs PyTorch, NumPy and Debian's dataset-fashion-mnist. The demo uses the saved files.
"""

import gzip
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

DATASET = Path("/usr/share/datasets/fashion-mnist")
OUT = Path(__file__).parent / "fashion"
CLASSES = "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot".split(",")
CLUSTERED = ["pullover", "coat", "sneaker", "ankle boot"]
REFERENCE_ROWS = 5000


def read_idx(name: str, header: int) -> Tensor:
    data = gzip.decompress((DATASET / name).read_bytes())
    return torch.frombuffer(bytearray(data[header:]), dtype=torch.uint8)


def read_split(split: str) -> tuple[Tensor, Tensor]:
    images = read_idx(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    return images, read_idx(f"{split}-labels-idx1-ubyte.gz", 8).long()


def train(images: Tensor, labels: Tensor) -> tuple[nn.Sequential, nn.Linear]:
    body = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU()),
    )
    head = nn.Linear(128, len(CLASSES))
    optimizer = torch.optim.Adam([*body.parameters(), *head.parameters()])
    for _ in range(6):
        for batch in torch.randperm(len(images)).split(128):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(head(body(images[batch])), labels[batch])
            torch.autograd.backward(loss)
            optimizer.step()
    return body, head


def main() -> None:
    torch.manual_seed(0)
    images, labels = read_split("train")
    body, head = train(images, labels)
    test_images, test_labels = read_split("t10k")
    chosen = torch.isin(test_labels, torch.tensor([CLASSES.index(name) for name in CLUSTERED]))

    OUT.mkdir(exist_ok=True)
    with torch.no_grad():
        np.savez_compressed(OUT / "features.npz", features=body(test_images[chosen]).half().numpy())
        np.savez_compressed(
            OUT / "reference.npz",
            features=body(images[:REFERENCE_ROWS]).half().numpy(),
            labels=labels[:REFERENCE_ROWS].byte().numpy(),
        )
        np.savez(OUT / "head.npz", weight=head.weight.numpy(), bias=head.bias.numpy())
    (OUT / "classes.txt").write_text("".join(f"{name}\n" for name in CLASSES))
    (OUT / "truth.txt").write_text("".join(f"{CLASSES[i]}\n" for i in test_labels[chosen]))


if __name__ == "__main__":
    main()
