"""Writes the first inputs of each target: python fuzz/seeds.py FOLDER"""

import gzip
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import edfio
import numpy as np
from PIL import Image
from safetensors.numpy import save

VALUES = np.arange(12).reshape(4, 3)
HEAD = {"weight": VALUES.astype("f4"), "bias": np.ones(4)}
TEXTS = [
    "a,b\n1.5,2\n-3,4e2\n0.1234567890123456789,1E-5\n",
    '\ufeff"a","b"\r\n"1.5","x ""y""\nz"\r\n\r\n−3,NA',
    "A title\n\na;b;\n1,5;TRUE;\n-3;no;\n;;\n",
    "# a b\n1.5   2\n -3 #N/A\n# note\n",
    ",0,1\n0,1.5,2\n1,-3,400\n",
    '"a"\t"b"\n"1"\t1,500\t2\n"2"\t-3\tinf\n',
    "Unnamed: 0|x\n0|1\n",
    "cat\ndog\ncat\n",
    "#4 1\n>ss_conf\n9988\n>a b\nAC-\r\nD*\n>c\nAk.CXE\n",
    "# STOCKHOLM 1.0\na/3-6 A.c\nb -Dc\n#=GC RF x.x\n\na/3-6 DE\nb D-\n//\n",
    "ACDE\nA-DF\n",
    "1\n" * 130 + '-1.25e3\n"NA"\n\n0.000123456789012345678\n',
    ",a,b\n" + "0,1,x\n" * 128 + '"r", 2.5,"é, y" \r\n,,\n3,,NA,\n4,yes,z',
    "1;2,5\n" * 130 + "-3;4,25E-2\n" * 9,
    "1 2\n" * 130 + ' -3   "4" \n' * 9,
    "1\tx\n" * 130 + "\t y \n3.5\t\n" * 9,
]
FORMULAS = [
    "(a-1)*log(x) - b*x\na=1,b=1\na>0, 0<b<=9\npositive",
    "a*cos(x - b*y) - log1p((y/s)^2)\na=1, b=0, s=1e0\n\nx=circle,y=0..1\nx+y<3",
    "-max(a*`wait time`, min(x, pi))^2 + softplus(-x)/cosh(a)\na=.5\n\nreal\n\n`wait time`, x",
    "exp(-abs(x)) + sqrt(lgamma(a + 3)) * tanh(sin(a*x))\na=2\n\ncount",
    "z[i]=v[i]-m[i]; -sum(i<=j, P[i,j]*z[i]*z[j+1])\nm[v]=0,P[v,v]=spd\nm<9\nreal\n\n\nv=x..y",
]


def arrays() -> Iterator[bytes]:
    for values in (VALUES, VALUES.T.astype(">f2"), VALUES[0] > 0, np.ones((2, 1, 2), "g")):
        np.save(file := io.BytesIO(), values)
        yield file.getvalue()
    np.savez(file := io.BytesIO(), VALUES)
    yield file.getvalue()
    np.savez_compressed(file := io.BytesIO(), weight=HEAD["weight"], bias=HEAD["bias"])
    yield file.getvalue()


def recordings() -> Iterator[bytes]:
    notes = [edfio.EdfAnnotation(1, 0.5, "bad µ")]
    values = np.arange(6.0)
    signals = [edfio.EdfSignal(values, 2, label="C3"), edfio.EdfSignal(values[:3], 1)]
    yield edfio.Edf(signals).to_bytes()
    yield (whole := edfio.Edf(signals[:1], annotations=notes).to_bytes())
    yield whole.replace(b"EDF+C", b"EDF+D").replace(b"+2\x14", b"+7\x14")
    yield edfio.Bdf([edfio.BdfSignal(values, 2)], annotations=notes).to_bytes()


def pictures() -> Iterator[bytes]:
    exif = Image.Exif()
    exif[0x112] = 6
    for kind, modes in {"jpeg": ["L", "RGB", "CMYK"], "png": ["P", "RGBA", "I;16"]}.items():
        for mode in modes:
            Image.new(mode, (12, 7), 99).save(file := io.BytesIO(), kind, exif=exif, optimize=True)
            yield file.getvalue()


def models() -> Iterator[bytes]:
    """With few digits, more of the changes fall on the structure."""
    for path in sorted(Path(__file__).parents[1].glob("tests/released/*.json")):
        model = json.loads(path.read_text(), parse_float=lambda text: float(f"{float(text):.1g}"))
        yield json.dumps(model, separators=(",", ":")).encode()


def main(folder: Path) -> None:
    seeds = {
        "text": [*map(str.encode, TEXTS), TEXTS[0].encode("utf-16"), gzip.compress(b"a\n1\n")],
        "npy": [*arrays()],
        "safetensors": [save(HEAD, {"note": "x"}), save({"x": VALUES})],
        "edf": [*recordings()],
        "names": [b"a.jpg\r\n/b/\xe9.png\n", b'picture;file\nx;"\'=1"\n', b"\xef\xbb\xbffile\n-\n"],
        "picture": [*pictures()],
        "formula": [*map(str.encode, FORMULAS)],
        "model": [*models()],
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / target / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
