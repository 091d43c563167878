"""nce-embed, against timm's own features of pictures that need no care. Each run imports torch."""

import csv
import json
import os
import pty
import shlex
import signal
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import BUILD, ROOT, report, warns

pytestmark = pytest.mark.slow

MODEL = "resnet18.a1_in1k"
EMBED = [sys.executable, "-m", "nce.embed"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


def embed(*words, status=0, env=ENVIRONMENT, cwd=None):
    done = subprocess.run([*EMBED, *words], capture_output=True, text=True, env=env, cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cells(name):
    with open(name, encoding="utf8", newline="") as stream:
        return list(csv.reader(stream))[1:]


def scene(seed):
    blots = np.random.default_rng(seed).integers(256, size=(4, 6, 3), dtype="u1")
    return Image.fromarray(blots).resize((150, 100), Image.Resampling.BICUBIC)


def put(path, image, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def timm_model(name, **options):
    import timm

    return timm.create_model(name, **options).eval()


def apply(model, images):
    """The input of the model's last layer, and its output."""
    import timm.data
    import torch

    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    taken = []
    model.get_classifier().register_forward_pre_hook(lambda _, inputs: taken.append(inputs[0]))
    with torch.no_grad():
        logits = model(torch.stack([transform(image.convert("RGB")) for image in images]))
    return taken[0].flatten(1).numpy(), logits.numpy()


def save_model(name, **options):
    """An untrained network, in the folder `model`."""
    from safetensors.torch import save_file

    labels = {"label_names": options.pop("labels")} if "labels" in options else {}
    model = timm_model(name, **options)
    Path("model").mkdir()
    save_file(model.state_dict(), "model/model.safetensors")
    config = {"architecture": name, "pretrained_cfg": model.pretrained_cfg, **options, **labels}
    Path("model/config.json").write_text(json.dumps(config))
    return model


def logits_of(out):
    head = np.load(f"{out}/head.npz")
    return np.load(f"{out}/features.npy") @ head["weight"].T + head["bias"]


def printed_command(done):
    return done.stdout[done.stdout.index("  nce cluster") :].split("\n\n")[0].rstrip()


def printed_words(done):
    return shlex.split(printed_command(done).replace("\\\n", ""))


def run_printed_command(done, cwd=None):
    command = printed_command(done)
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    words = ["bash", "-c", command + " --json"]
    ran = subprocess.run(words, capture_output=True, text=True, env=env, cwd=cwd)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def fill(photos):
    """Returns each picture's name, as it is to be written, and how a viewer shows it."""
    shown = {}

    def add(name, stored, seen=None, written=None, **options):
        put(photos / name, stored, **options)
        shown[f"=photos/{written or name}"] = seen or stored

    exif, grey = Image.Exif(), scene(1).convert("L")
    exif[0x112] = 6
    clear, white = scene(2).convert("RGBA"), scene(2)
    clear.paste((9, 9, 9, 0), (0, 0, 70, 100))
    white.paste("white", (0, 0, 70, 100))
    add("-x/turned.JPG", scene(0).rotate(90, expand=True), scene(0), exif=exif, quality=100)
    add("-x/cmyk.jpeg", scene(3).convert("CMYK"), scene(3), quality=100)
    add("-x/deep.png", Image.fromarray(np.uint16(grey) * np.uint16(257)), grey)
    add("NA/float.tif", Image.fromarray(np.float32(grey) / np.max(grey)), grey)
    add("NA/grey.PNG", grey)
    add("a, b/palette.gif", scene(4).quantize())
    add("a, b/more/clear.png", clear, white)
    add('a, b/"é" 猫.webp', scene(5), lossless=True)
    add("n02123045/caf\udce9.png", scene(6), written="n02123045/caf\\xe9.png")
    add("n02123045/two\nlines.png", scene(7), written="n02123045/two\\x0alines.png")
    add("loose.bmp", scene(8))
    return dict(sorted(shown.items()))


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    home = tmp_path_factory.mktemp("messy")
    photos = home / "=photos"
    shown = fill(photos)
    put(photos / "._hidden.jpg", scene(9))
    put(photos / ".cache/a.jpg", scene(9))
    (photos / "NA/cut.jpg").write_bytes((photos / "-x/turned.JPG").read_bytes()[:2000])
    (photos / "NA/empty.png").touch()
    (photos / "NA/gone.jpg").symlink_to("nowhere")
    (photos / "NA/loop").symlink_to("..")
    (photos / "notes.txt").touch()
    return home, shown, embed("=photos", "--model", MODEL, "-o", "my out", cwd=home)


def test_features_are_those_of_the_pictures_as_a_viewer_shows_them(messy):
    home, shown, _ = messy
    out = home / "my out"
    assert [row[0] for row in cells(out / "names.csv")] == [f"'{name}" for name in shown]
    features, logits = apply(timm_model(MODEL, pretrained=True), shown.values())
    gaps = np.linalg.norm(np.load(out / "features.npy") - features, axis=1)
    exact = np.array([name.lower().endswith(("png", "gif", "webp", "bmp")) for name in shown])
    assert (gaps / np.linalg.norm(features, axis=1) < np.where(exact, 1e-4, 0.4)).all()
    np.testing.assert_allclose(logits_of(out)[exact], logits[exact], atol=1e-3)


def test_subfolders_are_labels_and_wordnet_ids_are_rows(messy):
    home, _, done = messy
    labels = [row[0] for row in cells(home / "my out/labels.csv")]
    assert labels == ["'-x"] * 3 + ["NA/"] * 2 + ["a, b"] * 3 + ["."] + ["281"] * 2
    classes = cells(home / "my out/classes.csv")
    assert (len(classes), classes[281]) == (1000, ["n02123045", "tabby"])
    assert "'-x' is no class of the head" in done.stdout


def test_small_subfolders_are_not_taken_for_groups(messy):
    assert printed_words(messy[2]) == [
        *("nce", "cluster", "my out/features.npy", "-k", "auto"),
        *("--head", "my out/head.npz", "--class-names", "my out/classes.csv"),
        *("--names", "my out/names.csv", "--assignments", "my out/clusters.csv"),
    ]


def test_damaged_pictures_are_named_and_left_out(messy):
    home, _, done = messy
    damaged = [f"=photos/NA/{name}" for name in ("cut.jpg", "empty.png", "gone.jpg")]
    assert all(f"warning: {name} is left out: " in done.stderr for name in damaged)
    assert list(json.loads((home / "my out/nce-embed.json").read_text())["left_out"]) == damaged
    assert "Pictures left out: 3\nOther files: 1\n" in done.stdout
    assert "\033" not in done.stderr


def test_the_printed_command_runs_and_its_sheet_has_every_picture(messy):
    home, _, done = messy
    result = run_printed_command(done, home)
    assert result["sheet"] == "my out/clusters-sheet.png"
    assert not warns(result, "sheet")
    out = home / "my out"
    options = ["-k", 1, "--method", "kmeans", "--names", out / "names.csv", "--sheet", "s.png"]
    assert not warns(report("cluster", out / "features.npy", *options), "sheet")


def test_a_convolutional_head_with_classes_of_its_own():
    model = save_model("dpn48b", num_classes=3, labels=["=ant", "bee", "cow"])
    for seed, name in enumerate(["bee", "cow"]):
        put(f"photos/{name}/a.png", scene(seed))
    done = embed("photos", "--model", "local-dir:model", "-o", "out")
    logits = apply(model, [scene(0), scene(1)])[1]
    np.testing.assert_allclose(logits_of("out"), logits, atol=1e-4 * np.abs(logits).max())
    assert cells("out/labels.csv") == [["1"], ["2"]]
    assert cells("out/classes.csv")[0] == ["'=ant", "'=ant"]
    assert "--reference out/features.npy --reference-labels out/labels.csv" in done.stdout


def test_a_model_with_no_head_replaces_an_earlier_run():
    model = save_model("resnet10t", num_classes=0)
    for seed in range(10):
        put(f"photos/{'ab'[seed // 5]}/{seed}.png", scene(seed))
    put("photos/out/previews/9.jpg", scene(0))
    for name in ("nce-embed.json", "head.npz", "classes.csv", "texts.csv"):
        Path("photos/out", name).touch()
    done = embed("photos", "--model", "local-dir:model", "-o", "photos/out")
    assert "has no head" in done.stderr
    files = ["features.npy", "labels.csv", "names.csv", "nce-embed.json", "texts.csv"]
    assert sorted(os.listdir("photos/out")) == files
    features = apply(model, map(scene, range(10)))[0]
    np.testing.assert_allclose(np.load("photos/out/features.npy"), features, atol=1e-4)
    assert printed_words(done)[3:] == [
        *("-k", "2", "--names", "photos/out/names.csv", "--truth", "photos/out/labels.csv"),
        *("--assignments", "photos/out/clusters.csv"),
    ]
    assert run_printed_command(done)["confusion"]["labels"] == ["a", "b"]


def test_a_clip_projection_gives_the_features_and_no_head():
    model = save_model("vit_xsmall_patch16_clip_224", num_classes=512)
    put("photos/a.png", scene(0))
    embed("photos", "--model", "local-dir:model", "-o", "out")
    assert sorted(os.listdir("out")) == ["features.npy", "names.csv", "nce-embed.json"]
    np.testing.assert_allclose(np.load("out/features.npy"), apply(model, [scene(0)])[1], atol=1e-4)


def test_projections_are_told_from_classifiers_in_all_of_timm():
    import timm
    import torch

    from nce.embed._network import _is_projection

    class Trained:
        def __init__(self, name, **changes):
            self.pretrained_cfg = timm.get_pretrained_cfg(name).to_dict() | changes
            self.num_classes = self.pretrained_cfg["num_classes"]

        def get_classifier(self):
            return torch.nn.Linear(1, 1)

    # The sizes of the sets that timm's classifiers know: versions of ImageNet, and Bamboo.
    classes = {0, 1000, 11221, 11821, 19168, 21841, 21842, 21843, 115217}
    for name in timm.list_pretrained():
        model = Trained(name)
        assert _is_projection(model) == (model.num_classes not in classes), name
    clip = "vit_base_patch32_clip_224.openai"
    assert not _is_projection(Trained(clip, num_classes=37))
    assert not _is_projection(Trained(clip, label_names=list(range(512))))
    assert not _is_projection(Trained(MODEL, num_classes=512))


def deep_png(values, bits=None):
    def chunk(kind, data):
        return struct.pack(f">I{len(data) + 4}sI", len(data), kind + data, zlib.crc32(kind + data))

    height, width, channels = np.atleast_3d(values).shape
    head = struct.pack(">IIBB3x", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = [(b"IHDR", head), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    chunks[1:1] = [(b"sBIT", bytes([bits] * channels))] if bits else []
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*pair) for pair in chunks)


def deep_pnm(values, maxval=65535):
    head = f"P{3 + values.ndim} {values.shape[1]} {values.shape[0]} {maxval}\n"
    return head.encode() + values.astype(">u2").tobytes()


def deep_tiff(values, is_deflated):
    height, width, channels = np.atleast_3d(values).shape
    data = (zlib.compress if is_deflated else bytes)(values.astype("<u2").tobytes())
    tags = {256: width, 257: height, 258: 16, 259: 8 if is_deflated else 1}
    tags |= {262: min(channels, 2), 273: 122, 277: channels, 278: height, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + data


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("write", "declared", "white", "brightest"),
    [
        (deep_pnm, 65535, 65535, 130),
        (deep_pnm, 65535, 65535, 12),
        (deep_pnm, 65535, 4095, 200),
        (deep_pnm, 4095, 4095, 30),
        (deep_pnm, 1000, 1000, 100),
        (deep_tiff, False, 4095, 200),
        (deep_tiff, True, 4095, 200),
        (deep_tiff, True, 65535, 30),
        (deep_png, None, 65535, 12),
        (deep_png, None, 65000, 80),
        (deep_png, None, 16383, 200),
        (deep_png, None, 4095, 100),
        (deep_png, None, 4080, 255),
        (deep_png, None, 1023, 200),
        (deep_png, None, 255, 200),
        (deep_png, 12, 4095, 30),
        (deep_png, 12, 65520, 30),
        (deep_png, 16, 65000, 12),
    ],
)
def test_a_deep_picture_looks_as_its_8_bit_original(mode, write, declared, white, brightest):
    from nce.embed._pictures import prepare_pillow, read_picture

    original = scene(1).convert(mode).point(lambda value: value * brightest // 255)
    Path("deep").write_bytes(write((np.asarray(original) * (white / 255)).round(), declared))
    prepare_pillow()
    seen, is_readable = read_picture(Path("deep"))
    np.testing.assert_allclose(np.int16(seen), original.convert("RGB"), atol=1)
    assert is_readable == (write is deep_png and white > 60000)


@pytest.mark.parametrize(("mode", "opaque"), [("L", 4095), ("RGB", 4095), ("RGB", 65535)])
def test_a_12_bit_picture_keeps_its_transparency(mode, opaque):
    from nce.embed._pictures import prepare_pillow, read_picture

    original, alpha = scene(1).convert(mode), np.full((100, 150), opaque)
    alpha[:, :70] = 0
    Path("deep").write_bytes(deep_png(np.dstack([np.asarray(original) * (4095 / 255), alpha])))
    original.paste("white", (0, 0, 70, 100))
    prepare_pillow()
    seen = read_picture(Path("deep"))[0]
    np.testing.assert_allclose(np.int16(seen), original.convert("RGB"), atol=1)


def test_progress_shows_on_a_terminal_and_ctrl_c_writes_nothing():
    put("photos/0.png", scene(0))
    for number in range(1, 2000):
        os.link("photos/0.png", f"photos/{number}.png")
    terminal, other_end = pty.openpty()
    words = [*EMBED, "photos", "--model", MODEL, "-o", "out"]
    with subprocess.Popen(
        words,
        stderr=other_end,
        env=ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(other_end)
        seen = b""
        while b"of 2000 pictures, " not in seen:
            seen += os.read(terminal, 1024)
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    assert process.returncode == -signal.SIGINT
    assert os.listdir() == ["photos"]


def test_an_unknown_model_gets_a_suggestion():
    put("photos/a.png", scene(0))
    assert MODEL in embed("photos", "--model", "resnet18.a1_1k", "-o", "out", status=1).stderr
    assert os.listdir() == ["photos"]


def test_refusals_come_before_the_extra_is_needed():
    put("photos/a.png", scene(0))
    Path("bare").mkdir()
    Path("bare/numpy.py").write_text("raise ModuleNotFoundError(\"No module named 'numpy'\")")
    env = {**ENVIRONMENT, "PYTHONPATH": f"bare:{ROOT / 'python'}"}

    def refusal(*words, status=1):
        return embed(*words, status=status, env=env).stderr

    assert "pip install 'nce[embed]'" in refusal("photos", "-o", "out")
    assert "cannot write absent/out" in refusal("photos", "-o", "absent/out")
    assert "cannot write photos/a.png" in refusal("photos", "-o", "photos/a.png")
    assert "cannot read the folder absent" in refusal("absent", "-o", "out")
    assert "holds no picture" in refusal("bare", "-o", "out")
    Path("photos/labels.csv").write_text("mine")
    assert "labels.csv is not from nce-embed" in refusal("photos", "-o", "photos")
    assert "is one picture" in refusal("photos/a.png", "-o", "out")
    assert "--column" in refusal("photos", "--column", "text", "-o", "out", status=2)
    assert "-o" in refusal("photos", status=2)
    assert "--threads" in refusal("photos", "-o", "out", "--threads", "0", status=2)
    assert sorted(os.listdir()) == ["bare", "photos"]
