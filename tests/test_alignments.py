"""Residues' numbers, whole sequences, mutants, and the formats of alignments."""

import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import refusal, report, run, shared, warns

from experiments import graphs

FIT = ["--model=potts", "--method=pl"]
TARGET = "SLKEEAAADSLEKL"
LEFT_OUT = (0, 1, 7)


@pytest.fixture
def family(rng):
    """The fifth and the twelfth letters go together."""
    letters = rng.choice(list("ADEGKLRSV"), (300, len(TARGET)))
    letters[:, 11] = letters[:, 4]
    return [TARGET] + ["".join(row) for row in letters]


def focused(sequence):
    return "".join(c.lower() if j in LEFT_OUT else c for j, c in enumerate(sequence))


def write(name, sequences, header="TARGET/24-37"):
    Path(name).write_text(graphs.fasta(list(sequences)).replace(">s0\n", f">{header}\n"))
    return name


def fitted(path, *words):
    return report("fit", path, *FIT, "-o", "m.json", "--edges=e.csv", *words)


def contact():
    return Path("e.csv").read_text().splitlines()[1].split(",")[:2]


def predicted(*words):
    done = run("predict", "m.json", *words)
    return pd.read_csv(io.StringIO(done.stdout), skip_blank_lines=False), done.stderr


def scores(sequences):
    return predicted(write("new.fa", sequences, "new"))[0].log_density.to_numpy()


@pytest.fixture
def focus(family):
    return fitted(write("focus.a2m", map(focused, family)), "--plot=c.svg")


def test_columns_keep_their_residues_numbers(focus):
    assert focus["columns"] == [str(24 + j) for j in range(14) if j not in LEFT_OUT]
    assert contact() == ["28", "35"]
    assert not warns(focus, "range")


@pytest.mark.parametrize(
    ("header", "first", "names", "doubted"),
    [
        ("a/24-28 a note/1-2", "AcDEF", "24 26 27 28", False),
        ("a/24-27", "A..CDE", "24 25 26 27", False),
        ("a", "AcDEF", "1 3 4 5", False),
        ("a/24-25", "-A-C", "23.1 24 24.1 25", False),
        ("a", "-cA-C", "1 2 3 4", False),
        ("a/24-30", "AcDEF", "1 3 4 5", True),
        ("a/24-27", "A-CD", "1 2 3 4", True),
        ("a/27-24", "ACDE", "1 2 3 4", True),
    ],
)
def test_the_first_sequence_numbers_the_columns(header, first, names, doubted):
    result = fitted(write("a.a3m", [first, "KLwwMN", "PQRSw"], header), "--plot=c.svg")
    assert result["columns"] == names.split()
    assert warns(result, "do not count up as its range") == doubted


def test_the_names_of_a_long_gap_stay_in_order():
    names = fitted(write("a.fa", ["A" + "-" * 10 + "C", "DE" * 6], "a/7-8"))["columns"]
    assert names == ["7"] + [f"7.{g:02}" for g in range(1, 11)] + ["8"]


def test_whole_sequences_score_as_their_aligned_letters(focus, family):
    assert scores(family[:9]) == pytest.approx(scores(map(focused, family[:9])))
    message = refusal("predict", "m.json", write("short.fa", [TARGET[1:]]))
    assert "short.fa has 13 aligned columns" in message
    assert "the 14 residues" in message


def test_whole_sequences_that_are_as_long_as_the_alignment(family):
    first = "s" + TARGET[1:9] + "-" + TARGET[10:]
    fitted(write("a.a3m", [first] + [row[1:] for row in family[1:]], "t/1-13"))
    assert scores([first.upper().replace("-", "")]) == pytest.approx(scores([first]))


@pytest.mark.parametrize("columns", [[], ["--columns=12,5,3"]])
def test_a_model_with_no_first_sequence_takes_columns_by_their_places(family, columns):
    fitted(write("a.fa", family, "plain"), *columns)
    before, model = scores(family[:5]), json.loads(Path("m.json").read_text())
    for key in ("first_sequence", "first_residue", "aligned_columns"):
        del model[key]
    Path("m.json").write_text(json.dumps(model))
    assert predicted(write("b.fa", family[:5]))[0].log_density.tolist() == before.tolist()
    assert "fit it again" in refusal("predict", "m.json", "--mutants=all")


def energy(result, sequence):
    """The sum of the reported fields and couplings."""
    own = [f"{name}={sequence[int(name) - 24]}" for name in result["columns"]]
    terms = {f"h[{a}]" for a in own} | {f"J[{a},{b}]" for a in own for b in own}
    return sum(p["estimate"] for p in result["parameters"] if p["name"] in terms)


def test_a_mutant_changes_its_fields_and_couplings():
    result = fitted(write("a.a2m", ["aCGT", "cCGA", "gATT", "tAGC", ".CTT"], "t/24-27"))
    Path("list").write_text("C25A\nC25A:T27G\nG26-\nt27u\nwt\n")
    expected = [energy(result, s) for s in ("AAGT", "AAGG", "AC-T", "ACGT", "ACGT")]
    changes = predicted("--mutants=list")[0].log_density_change
    assert changes.tolist() == pytest.approx(np.array(expected) - expected[-1], abs=1e-5)


def test_all_single_mutants(focus):
    found = predicted("--mutants=all")[0]
    assert len(found) == found.mutant.nunique() == 11 * 19
    whole = [
        TARGET[: int(m[1:-1]) - 24] + m[-1] + TARGET[int(m[1:-1]) - 23 :] for m in found.mutant
    ]
    logs = scores([TARGET, *whole])
    assert found.log_density_change.to_numpy() == pytest.approx(logs[1:] - logs[0], abs=1e-5)
    Path("many").write_text("\n".join(found.mutant.tolist() * 21))
    many = predicted("--mutants=many")[0].log_density_change
    assert many.tolist() == pytest.approx(found.log_density_change.tolist() * 21, abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        'fitness,mutant\n1,E28W\n2,"E28W,K36R"\n3,S24A\n4,E28W:A99C\n5,E28*\n',
        "# a scan\r\nMutant;x\r\nE28W;1\r\n\r\nE28W:K36R;1\r\nS24A;1\r\nA9C;1\r\nE28*;\r\n;\r\n",
        "E28W \nE28W,K36R\n\nS24A\nA31C\nE28*\n\n",
    ],
)
def test_mutants_that_are_not_modelled_are_empty(focus, text):
    Path("list").write_text(text)
    found, messages = predicted("--mutants=list")
    logs = scores([TARGET, "SLKEWAAADSLEKL", "SLKEWAAADSLERL"])
    assert found.log_density_change.tolist() == pytest.approx(
        [*(logs[1:] - logs[0]), np.nan, np.nan, np.nan], abs=1e-5, nan_ok=True
    )
    assert len(messages.splitlines()) == 1
    assert found.mutant[0] == "E28W"
    assert "no score for 3 of 5 mutants" in messages


@pytest.mark.heavy
def test_bad_mutants(focus):
    for mutant, cause in {
        "H28A": "the first sequence has E at residue 28, and not H",
        "H24A": "the first sequence has S at residue 24, and not H",
        "E28A:E28C": "that changes residue 28 twice",
        "E28B": "B is not among the model's letters",
        "E28": "a mutant is written as H24A",
        "E": "a mutant is written as H24A",
    }.items():
        Path("m.csv").write_text(f"mutant\nE28W\n{mutant}\n")
        message = refusal("predict", "m.json", "--mutants=m.csv")
        assert f"m.csv: row 2 is '{mutant}', but {cause}" in message
    Path("m.csv").write_text("mutant\n")
    assert "m.csv has no mutant" in refusal("predict", "m.json", "--mutants=m.csv")
    assert "the place of DATA" in refusal("predict", "m.json", "x", "--mutants=all", status=2)
    assert "MODEL DATA" in refusal("predict", "m.json", status=2)


@pytest.mark.parametrize(
    ("key", "value"),
    [("first_sequence", "AC"), ("aligned_columns", [12] * 11), ("first_residue", -1)],
)
def test_a_damaged_first_sequence(focus, key, value):
    Path("m.json").write_text(json.dumps(json.loads(Path("m.json").read_text()) | {key: value}))
    assert key in refusal("predict", "m.json", "--mutants=all")


def stockholm(rows, width, marks=""):
    lines = ["# STOCKHOLM 1.0", "#=GF ID family", "#=GS s1 DE a protein", ""]
    for j in range(0, len(rows[0]), width):
        for i, row in enumerate(rows):
            lines += [f"s{i}   {row[j : j + width]}", f"#=GR s{i} PP {'9' * width}"]
        lines += [f"#=GC RF {marks[j : j + width]}"] * bool(marks) + [""]
    return "\n".join([*lines, "//", ""])


def inserted(rows, letters):
    return [row[:3] + (letters if i % 2 else "..") + row[3:] for i, row in enumerate(rows)]


FORMS = {
    "Stockholm": lambda rows: stockholm(rows, 99),
    "interleaved": lambda rows: stockholm(rows, 4).replace("\n", "\r\n"),
    "with no blank lines": lambda rows: stockholm(rows, 4).replace("\n\n", "\n"),
    "gaps as dots": lambda rows: stockholm(inserted(rows, "k."), 5).replace("-", "."),
    "marked inserts": lambda rows: stockholm(inserted(rows, "KK"), 5, "xxx..xxxxxx"),
    "bare": lambda rows: "\n".join(rows),
    "bare, with CRLF": lambda rows: "\r\n".join(rows).replace("-", ".") + "\r\n\r\n",
    "HH-suite": lambda rows: (
        ">ss_pred\nCCH\n>aa_pred\nAC\n>Consensus\nxxAx\n>s0_consensus\nAAAAAAAAA\n"
        + graphs.fasta(rows)
    ),
    "some stars after": lambda rows: graphs.fasta([r + "*" * (i % 2) for i, r in enumerate(rows)]),
    "some stars in a column": lambda rows: graphs.fasta(rows).replace("-\n", "*\n"),
    "padded gzip": lambda rows: gzip.compress(graphs.fasta(rows).encode()) + bytes(700),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.heavy
def test_other_forms_of_an_alignment(rng, form):
    rows = ["ACDEFGHIK", "ACD-FGHI-", *graphs.draw_sequences(rng, 40, 9)]
    saved = FORMS[form](rows)
    Path("saved").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert fitted("saved", "--plot=c.svg") == fitted(write("clean.fa", rows, "s0"))
    assert predicted("saved")[0].equals(predicted("clean.fa")[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a ACDE\nb ACDE\n", "is cut short"),
        ("a ACDE\nb ACD\n//\n", "line 3 has 3 columns of 'b'"),
        ("a AC\nb AC\n\na DE\nc DE\n//\n", "line 6 has 'c'"),
        ("a AC\nb AC\n\na DE\n//\n", "line 6 ends a block of 1 sequences"),
        ("a AC4E\n//\n", "line 2 has '4'"),
        ("ACDE\n//\n", "line 2 is not a name and a sequence"),
        ("a ACDE\n//\n# STOCKHOLM 1.0\n", "line 4 follows the //"),
        ("//\n", "has no sequence"),
    ],
)
def test_bad_stockholm(text, cause):
    Path("a.sto").write_text("# STOCKHOLM 1.0\n" + text)
    assert cause in refusal("fit", "a.sto", *FIT)


def test_other_bytes_after_gzip_are_refused():
    Path("a.gz").write_bytes(gzip.compress(b">a\nACDE\n") + b"\0\0\0x")
    assert "truncated or damaged" in refusal("fit", "a.gz", *FIT)


def test_words_of_one_length_stay_words(rng):
    Path("t.csv").write_text("PET\n" + "\n".join(rng.choice(["CAT", "DOG"], 80)))
    for model in ("--model=potts", "--logp=a*PET"):
        more = ["--params=a=0"] * ("logp" in model)
        assert report("fit", "t.csv", model, *more, "-o", "m.json")["columns"] == ["PET"]
        assert len(predicted("t.csv")[0]) == 80


def test_a_header_makes_long_words_categories(rng):
    Path("t.csv").write_text("\n".join(["H" * 20, *rng.choice(["A" * 20, "C" * 20], 80)]))
    assert report("fit", "t.csv", "--model=potts", "--header=yes")["columns"] == ["H" * 20]


@pytest.mark.heavy
def test_a_few_bare_sequences_are_scored(focus, family):
    for count in (2, 3):
        Path("bare").write_text("\n".join(family[:count]) + "\n")
        assert predicted("bare")[0].log_density.tolist() == scores(family[:count]).tolist()


@pytest.mark.parametrize(("cols", "identity"), [(7, 0.8), (16, 1), (37, 0.5), (90, 0.8)])
def test_the_weights_are_those_of_all_pairs(rng, cols, identity):
    codes = rng.integers(0, 5, (6, cols))[rng.integers(0, 6, 1100)]
    changed = rng.random(codes.shape) < rng.random((1100, 1)) * 0.4
    codes[changed] = rng.integers(0, 5, changed.sum())
    write("a.fa", ["".join(row) for row in np.array(list("-ACGT"))[codes]], "s0")
    x = np.eye(5)[codes].reshape(1100, -1)
    total = (1 / (x @ x.T >= identity * cols - 1e-9).sum(1)).sum()
    for kernels in report("info")["available_kernels"]:
        words = ["fit", "a.fa", *FIT, f"--reweight={identity}", "--ridge=1000"]
        result = report(*words, env=os.environ | {"NCE_KERNELS": kernels})
        assert result["rows"] == pytest.approx(total, rel=1e-9)


@pytest.mark.slow
def test_mutants_rank_as_their_measured_fitness():
    run("fit", shared("protein/BLAT_60-109.a2m.gz"), "--model=potts", "-o", "m.json")
    path = shared("protein/BLAT_mutants.csv")
    both = predicted("--mutants", path)[0].merge(pd.read_csv(path)).dropna()
    assert len(both) == 50 * 19
    assert stats.spearmanr(both.log_density_change, both.fitness).statistic >= 0.74
