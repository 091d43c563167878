"""--names, and the contact sheet, on which each picture is found by a colour of its own."""

import csv
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage
from support import refusal, report, run, save, warns

KMEANS = ["cluster", "rows.npy", "-k", 1, "--method", "kmeans"]
NAMED = [*KMEANS, "--names", "names.txt"]
CORNERS = [(200, 30, 30), (30, 160, 30), (30, 30, 200), (200, 30, 200)]
VERMILION = (0xD5, 0x5E, 0x00)


def name_rows(*names):
    save("rows.npy", np.random.default_rng(1).normal(size=(max(len(names), 4), 3)))
    padded = [*names, *names[-1:] * (4 - len(names))]
    Path("names.txt").write_bytes(b"".join(os.fsencode(name) + b"\n" for name in padded))


def cells(name):
    with open(name, encoding="utf8", newline="") as stream:
        return list(csv.reader(stream))


def patches(sheet, colour, slack=0):
    """The top, left, height and width of each patch of a colour, in reading order."""
    pixels = np.asarray(Image.open(sheet).convert("RGB"), np.int16)
    found = ndimage.label((np.abs(pixels - np.int16(colour)) <= slack).all(2))[0]
    boxes = [
        (y.start, x.start, y.stop - y.start, x.stop - x.start)
        for y, x in ndimage.find_objects(found)
    ]
    return [box for box in boxes if min(box[2:]) > 30]


def quartered(width=120, height=80):
    corners = np.uint8(CORNERS).reshape(2, 2, 3)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.NEAREST)


def colour_of(row):
    return (20 + 3 * row, 250 - 3 * row, 7)


@pytest.fixture
def album(rng):
    """Two clusters on a line, which overlap. Two rows at the far ends have the other's label."""
    truth = np.repeat([0, 1], [36, 24])
    rows = np.where(truth, 2.2, -2.2) + rng.normal(size=60)
    truth[[rows.argmin(), rows.argmax()]] = [1, 0]
    Path("photos").mkdir()
    for row in range(60):
        Image.new("RGB", (20, 20), colour_of(row)).save(f"photos/{row}.png")
    Path("photos/names.txt").write_text("".join(f"{row}.png\n" for row in range(60)))
    Path("truth.txt").write_text("".join(["cat\n", "dog\n"][label] for label in truth))
    command = ["cluster", save("rows.npy", rows), "-k", 2, "--method", "gmm-iso"]
    return [*command, "--names", "photos/names.txt"], truth


def strips(sheet):
    """The rows of the album in each line of the sheet."""
    pixels = np.asarray(Image.open(sheet).convert("RGB")).astype(int)
    ours = (pixels[..., 2] == 7) & (pixels[..., 0] + pixels[..., 1] == 270)
    lines = {}
    for y, x in ndimage.find_objects(ndimage.label(ours)[0]):
        lines.setdefault(y.start, []).append((pixels[y.start, x.start, 0] - 20) // 3)
    return list(lines.values())


def test_names_come_first_in_the_assignments(network):
    names = [f"item {row}" for row in range(1500)]
    Path("names.txt").write_text("\n".join(names))
    run(*network.command, "-k", 3, "--assignments", "plain.csv", "-o", "model.json")
    result = report(*network.command, "-k", 3, "--names", "names.txt", "--assignments", "out.csv")
    plain = cells("plain.csv")
    assert cells("out.csv") == [[n, *row] for n, row in zip(["file", *names], plain, strict=True)]
    assert result["sheet"] is None
    run("predict", "model.json", "data.npy", "--names", "names.txt", "-o", "again.csv")
    assert [row[:2] for row in cells("again.csv")] == [row[:2] for row in cells("out.csv")]
    assert not list(Path().glob("*.png"))


def test_names_stay_text():
    kept = ["# 1", "007", "1e3", "NA", "a,b", 'say "x', " é猫 ", "x;y"]
    name_rows(*kept, "=1+1", "@x", b"caf\xe9", b"\xed\xa0\x80")
    run(*NAMED, "--assignments", "out.csv")
    escaped = ["'=1+1", "'@x", "caf\\xe9", "\\xed\\xa0\\x80"]
    assert [row[0] for row in cells("out.csv")] == ["file", *kept, *escaped]
    run(*KMEANS, "--names", "out.csv", "--assignments", "again.csv")
    assert cells("again.csv") == cells("out.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\ufeffé\r\nb\r\n\r\nc\r\nd", None),
        (",size,File\n0,1,é\n1,1,b\n2,1,c\n3,1,d\n", None),
        ('file;note\n"é";1,5\nb;\nc;\nd;\n', "windows-1252"),
        ("sep=,\nMy photos\n\nfile,size\né,1\nb,1\nc,1\nd,1\n", None),
        ("file\né\nb\nc\nd\n", "utf-16"),
    ],
)
def test_lists_and_tables_of_names(text, encoding):
    name_rows("x")
    Path("names.txt").write_bytes(text.encode(encoding or "utf8"))
    run(*NAMED, "--assignments", "out.csv", *(["--encoding", encoding] if encoding else []))
    assert [row[0] for row in cells("out.csv")] == ["file", "é", "b", "c", "d"]


def test_the_sheet_shows_the_surest_the_most_doubtful_and_the_wrong(album):
    command, truth = album
    result = report(*command, "--truth", "truth.txt", "--assignments", "out.csv")
    assert result["sheet"] == "out-sheet.png"
    table = np.array([row[1:] for row in cells("out.csv")[1:]], float)
    expected = []
    for cluster in (0, 1):
        rows = np.flatnonzero(table[:, 0] == cluster)
        order = list(rows[np.argsort(table[rows, 2 - cluster])])
        expected += [order[:10], order[:-11:-1], [row for row in order if truth[row] != cluster]]
    assert strips("out-sheet.png") == expected
    framed = sum(truth[row] != table[row, 0] for line in expected for row in line)
    assert len(patches("out-sheet.png", VERMILION)) == framed


def test_predict_draws_the_same_sheet_from_another_folder(album):
    run(*album[0], "--sheet", "first.png", "-o", "model.json")
    assert not patches("first.png", VERMILION)
    Path("other").mkdir()
    predict = ["predict", "../model.json", "../rows.npy", "--names", "../photos/names.txt"]
    assert "Contact sheet: a-sheet.png" in run(*predict, "-o", "a.csv", cwd="other").stdout
    assert Path("other/a-sheet.png").read_bytes() == Path("first.png").read_bytes()
    assert run(*predict, cwd="other").stdout.startswith(
        "file,log_density,cluster,p0,p1,outlier\n0.png,"
    )


def test_where_the_sheet_goes(album):
    command = album[0]
    assert report(*command)["sheet"] is None
    assert report(*command, "--assignments", "/dev/null")["sheet"] is None
    assert report(*command, "--plot", "photos/p.svg")["sheet"] == "photos/p-sheet.png"
    assert report(*command, "--assignments", "a", "--sheet", "s.SVG")["sheet"] == "s.SVG"
    assert len(ElementTree.parse("s.SVG").findall(".//{*}image")) == 40
    assert not list(Path().glob("*.png"))


def test_a_small_cluster_shows_each_picture_once(album):
    run(*album[0], "-k", 6, "--method", "kmeans", "--sheet", "s.png")
    assert sorted(sum(strips("s.png"), [])) == list(range(60))


@pytest.mark.parametrize("ending", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(orientation, ending):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x112] = orientation
    quartered(1001, 667).save(f"a.{ending}", exif=exif)
    name_rows(f"a.{ending}", "absent")
    run(*NAMED, "--sheet", "s.png")
    boxes = np.array([patches("s.png", colour, 12)[0] for colour in CORNERS])
    top, left = boxes[:, :2].min(0)
    bottom, right = (boxes[:, :2] + boxes[:, 2:]).max(0)
    shown = Image.open("s.png").convert("RGB").crop((left, top, right, bottom))
    upright = ImageOps.exif_transpose(Image.open(f"a.{ending}"))
    assert shown.width / shown.height == pytest.approx(upright.width / upright.height, rel=0.05)
    assert np.abs(np.int16(shown) - np.int16(upright.resize(shown.size))).mean() < 5


def test_pictures_of_every_kind_keep_their_colour():
    size = (40, 30)
    Image.new("RGB", size, CORNERS[0]).convert("CMYK").save("cmyk.JPG")
    Image.new("CMYK", size, (255, 0, 0, 102)).save("black.jpg")
    Image.new("RGB", size, CORNERS[1]).quantize().save("palette.png")
    Image.new("RGB", (1, 1), CORNERS[2]).save("dot.png")
    Image.new("RGBA", size, (255, 0, 0, 102)).save("clear.png")
    Image.new("LA", size, (0, 102)).save("veil.png")
    Image.new("L", size, 60).save("grey.jpeg", progressive=True)
    Image.new("I;16", size, 100 * 257).save("deep.png")
    Image.new("RGB", (3000, 1)).save("thin.jpg")
    name_rows(*os.listdir())
    assert not warns(report(*NAMED, "--sheet", "s.png"), "sheet")
    for colour in [*CORNERS[:3], (0, 153, 153), (255, 153, 153), 153, 60, 100]:
        assert len(patches("s.png", colour, 3)) == 1, colour


def test_odd_names_and_damaged_metadata_are_drawn():
    names = [b"caf\xe9.jpg", "\uffff\x1b.jpg", "猫" * 80 + ".jpg", "-", "a:b%s.jpg"]
    tiffs = [b"", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01", b"II", b"x" * 40]
    for name, tiff in zip(names, tiffs, strict=True):
        quartered().save(b"./" + os.fsencode(name), "JPEG", exif=b"Exif\0\0" + tiff)
    name_rows(*names)
    assert not warns(report(*NAMED, "--sheet", "s.png"), "sheet")
    assert len(patches("s.png", CORNERS[0], 12)) == 5


def test_a_picture_that_cannot_be_shown_costs_nothing_else():
    quartered().save("good.jpg")
    quartered().save("other.webp")
    Path("cut.jpg").write_bytes(Path("good.jpg").read_bytes()[:-150])
    name_rows("cut.jpg", "good.jpg", "other.webp", "absent.jpg")
    result = report(*NAMED, "--assignments", "out.csv")
    assert warns(result, "several pictures, such as cut.jpg, which is damaged")
    assert len(patches("out-sheet.png", CORNERS[0], 12)) == 1
    assert len(cells("out.csv")) == 5


def test_a_picture_column_stands_in_for_the_file():
    name_rows("x")
    Path("out").mkdir()
    quartered().save("out/preview.jpg")
    quartered().save("moved.jpg")
    Path("out/n.csv").write_text("file,picture\na.webp,preview.jpg\nmoved.jpg,gone.jpg\nc,\nd\n")
    run(*KMEANS, "--names", "out/n.csv", "--sheet", "s.png")
    assert len(patches("s.png", CORNERS[0], 12)) == 2


def test_refusals(album):
    command = album[0]
    assert "--sheet needs --names" in refusal(*KMEANS, "--sheet", "s.png", status=2)
    assert "--sheet takes a .png or .svg" in refusal(*command, "--sheet", "s.pdf", status=2)
    assert "is an input" in refusal(*command, "--sheet", "photos/3.png", status=2)
    assert "is an input" in refusal(*command, "--assignments", "photos/names.txt", status=2)
    both = ["--assignments", "a.csv", "--plot", "a-sheet.png"]
    assert "two outputs" in refusal(*command, *both, status=2)
    assert "cannot write" in refusal(*command, "--sheet", "absent/s.png")
    assert "such as 'cat'" in refusal(*KMEANS, "--names", "truth.txt", "--sheet", "s.png")
    assert "is not UTF-8 text" in refusal(*KMEANS, "--names", "rows.npy")
    Path("names.txt").write_text("name\n" * 61)
    assert "61 names, but rows.npy has 60 rows; a header" in refusal(*NAMED)
    Path("names.txt").write_text("file,size\na,b,1\n")
    assert "line 2 has more cells" in refusal(*NAMED)
    assert not list(Path().glob("*.png"))


def test_a_density_gets_names_but_no_sheet(album):
    run("fit", "rows.npy", "--model", "gaussian", "-o", "model.json")
    predict = ["predict", "model.json", "rows.npy", "--names", "photos/names.txt"]
    assert report(*predict, "-o", "out.csv")["sheet"] is None
    assert cells("out.csv")[0] == ["file", "log_density"]
    assert "a model with clusters" in refusal(*predict, "--sheet", "s.png", status=2)
