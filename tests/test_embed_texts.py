"""nce-embed on texts: the table's reader, and features against sentence-transformers' own."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_embed import cells, embed, printed_words, run_printed_command

pytestmark = pytest.mark.slow

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
AWKWARD = ["NA", "007", "", 'a "b", c; d|e\tf', "two\r\nlines", "=1+1", "é 猫"]


def read(data, column="text", name="t.csv", encoding="UTF-8"):
    from nce.embed._table import read_texts

    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_texts(Path(name), column, encoding)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Survey, 2024; all\r\n\r\n", "Text\r\n", '"Big" one\r\n'])
@pytest.mark.parametrize("columns", [["Text"], ["Text", "n"], ["n", "Text", "a, b"]])
def test_what_pandas_writes_is_read_back(delimiter, title, columns):
    if title == "Text\r\n" and len(columns) == 1:
        title = "Texts\r\n"
    frame = pd.DataFrame({"n": range(7), "Text": AWKWARD, "a, b": "x"})[columns]
    data = (title + frame.to_csv(sep=delimiter, index=False, lineterminator="\r\n")).encode()
    assert read(data) == read(gzip.compress(b"\xef\xbb\xbf" + data)) == AWKWARD


@pytest.mark.parametrize(
    ("data", "texts"),
    [
        ("text\na, b\n\nc; d\n\n\n", ["a, b", "", "c; d"]),
        ('text\n\na\n""\n', ["", "a", ""]),
        ("text\r\r\na\r\r\nb\r\r\n", ["a", "b"]),
        ("text\ncall, text, or write\nb\n", ["call, text, or write", "b"]),
        ("n,text\r1,a\r\r,\r3, \r,\r", ["a", "", ""]),
        (",text\n0,text\n1,b\n", ["text", "b"]),
        ("Text,,\nn,text,m\n1,a,2\n", ["a"]),
        ("n;text\n1;a;\n2;b;\n", ["a", "b"]),
        ('n, text\n1, "a, b"\n', ["a, b"]),
        ('n\ttext\n1\t"Hi" she said\n2\t"open\n', ['"Hi" she said', '"open']),
        ("Text,text\na,b\n", ["b"]),
        pytest.param("text\n" + "a" * 200_000, ["a" * 200_000], id="long"),
    ],
)
def test_each_row_gives_one_text(data, texts):
    assert read(data) == texts


def test_a_list_needs_no_column_and_an_encoding_can_be_named():
    assert read('text\n\n"a, b\nc\u2028d\n', None, "t.TXT") == ["text", "", '"a, b', "c\u2028d"]
    for encoding in ("cp1252", "utf-16"):
        assert read("n;text\n1;café\n".encode(encoding), encoding=encoding) == ["café"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('n,text\n1,"a\nb"\n2,c,d\n', "t.csv, line 4: .* has 2 cells, but this row has 3"),
        ("n,text,m\n1,a,x\n2,b\n", "t.csv, line 3: .* this row has 2"),
        ("n,text,m\n1,a,x\n2,b, c,\n", "t.csv, line 3: .* this row has 4"),
        ('n,text\n1,"a\n2,b\n', "t.csv, line 2: a quote"),
        ("Title\n\nid;body\n1;a, b\n2;c\n", "no column 'text'. It has: 'id', 'body'$"),
        ("id,kind\n1,text\n2,picture\n", "no column 'text'. It has: 'id', 'kind'$"),
        ("text,text\na,b\n", "2 columns are named 'text'"),
        ("n,text\n1,\n", "holds no text"),
        ("\n", "t.csv is empty"),
        (b"text\na\n\xe9t\xe9\n", "t.csv, line 3: this is not UTF-8 text. Give its --encoding"),
        (gzip.compress(b"text\na\n", mtime=0)[:-9], "cannot read t.csv"),
    ],
)
def test_a_bad_table_is_refused(data, message):
    from nce.embed._messages import Failure

    with pytest.raises(Failure, match=message):
        read(data)


@pytest.fixture(scope="module")
def model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MODEL, device="cpu")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    home = tmp_path_factory.mktemp("survey")
    topics = ["my card was declined {} times", "bake the bread for {} minutes"]
    # With the two special tokens, 254 words fill the model's 256 exactly.
    texts = AWKWARD + [topic.format(n) for n in range(130) for topic in topics]
    texts += [" ".join(["word"] * count) for count in (254, 255, 900)] + [""]
    pd.DataFrame({"Answer": texts}).to_csv(home / "in.csv", sep=";")
    return home, texts, embed("in.csv", "--column", "answer", "-o", "my out", cwd=home)


def test_each_row_has_the_features_of_its_text(survey, model):
    home, texts, done = survey
    expected = model.encode(texts)
    expected[[2, -1]] = np.nan
    features = np.load(home / "my out/features.npy")
    np.testing.assert_allclose(features, expected, atol=1e-5, strict=True)
    written = [row[0] for row in cells(home / "my out/texts.csv")]
    assert written == ["NA", "007", "", 'a "b", c; d|e f', "two lines", "'=1+1", *texts[6:]]
    assert (home / "my out/texts.csv").read_bytes().startswith(b'text\n"NA"\n"007"\n""\n')
    record = json.loads((home / "my out/nce-embed.json").read_text())
    assert (record["model"], record["empty_rows"], record["cut"]) == (MODEL, [3, 271], 2)
    assert "warning: the text is empty in rows 3, 271" in done.stderr
    assert "warning: 2 of 271 texts were cut at the model's limit of 256 tokens" in done.stderr
    assert "Loading" not in done.stderr
    assert printed_words(done) == [
        *("nce", "cluster", "my out/features.npy", "-k", "auto", "--texts", "my out/texts.csv"),
        *("--assignments", "my out/clusters.csv", "--plot", "my out/clusters.png"),
    ]


def test_the_printed_command_runs_and_keeps_every_row(survey):
    home, texts, done = survey
    run_printed_command(done, home)
    clusters = pd.read_csv(home / "my out/clusters.csv", skip_blank_lines=False)["cluster"]
    assert list(clusters.isna()) == [not text for text in texts]
    assert not set(clusters[7:267:2]) & set(clusters[8:267:2])
    assert (home / "my out/clusters.png").exists()


def test_a_local_model_replaces_a_run_on_pictures_and_spares_the_input(model):
    model.save("model")
    Path("out").mkdir()
    Path("out/clusters.csv").write_text("text\nhello\n")
    Path("out/nce-embed.json").write_text('{"model": "resnet18", "left_out": {}}')
    Path("out/head.npz").touch()
    done = embed("out/clusters.csv", "--column", "text", "--model", "model", "-o", "out")
    files = ["clusters.csv", "features.npy", "nce-embed.json", "texts.csv"]
    assert sorted(os.listdir("out")) == files
    np.testing.assert_allclose(np.load("out/features.npy"), model.encode(["hello"]), atol=1e-5)
    assert "out/clusters.csv" not in printed_words(done)


@pytest.mark.parametrize(
    ("name", "prompts", "default", "prefix"),
    [
        (MODEL, {"query": "", "document": ""}, None, ""),
        ("intfloat/multilingual-e5-large", {}, None, "query: "),
        ("cache/models--intfloat--e5-base-v2/snapshots/1c64", {}, None, "query: "),
        ("intfloat/multilingual-e5-large-instruct", {}, None, ""),
        ("sample5-small", {}, None, ""),
        ("nomic-ai/nomic-embed-text-v1.5", {}, None, "clustering: "),
        ("mine", {"query": "find: ", "Clustering": "group: "}, "query", "group: "),
        ("e5-small", {"mine": "own: "}, "mine", "own: "),
        ("mine", {"query": "find: ", "document": ""}, None, ""),
        ("mine", {"query": "query: ", "passage": "passage: "}, None, "query: "),
    ],
)
def test_the_prefix_is_that_for_clustering(name, prompts, default, prefix):
    from nce.embed._encoder import choose_prefix

    assert choose_prefix(name, prompts, default) == prefix


def test_e5_gets_the_prefix_on_its_card_unless_another_is_given():
    from sentence_transformers import SentenceTransformer

    e5 = SentenceTransformer(name := "intfloat/e5-small-v2", device="cpu")
    texts = ["my card was declined", " ".join(["word"] * 510)]  # the second fills its 512 tokens
    Path("t.txt").write_text("\n".join(texts))
    for words, prefix in (([], "query: "), (["--prefix="], "")):
        done = embed("t.txt", "--model", name, "-o", "out", *words)
        expected = e5.encode([prefix + text for text in texts])
        np.testing.assert_allclose(np.load("out/features.npy"), expected, atol=1e-5)
        record = json.loads(Path("out/nce-embed.json").read_text())
        assert (record["prefix"], record["cut"]) == (prefix, int(bool(prefix)))
        assert ("Prefix: 'query: '" in done.stdout) == bool(prefix)
        assert cells("out/texts.csv")[0] == texts[:1]
    assert "--prefix is for" in embed(".", "--prefix=a", "-o", "out", status=2).stderr


def test_refusals_leave_everything_as_it_was():
    def refusal(*words, status=1):
        return embed(*words, "-o", "out", status=status).stderr

    Path("out").mkdir()
    for name in ("t.csv", "out/texts.csv"):
        Path(name).write_text("id,text\n1,mine\n")
    Path("link.csv").symlink_to("out/texts.csv")
    assert "give --column NAME" in refusal("t.csv")
    assert "cannot read absent.csv" in refusal("absent.csv", "--column", "text")
    assert "--encoding" in refusal("t.csv", "--column", "text", "--encoding", "rot13", status=2)
    assert "texts.csv is not from nce-embed" in refusal("t.csv", "--column", "text")
    Path("out/nce-embed.json").write_text('{"column": "text"}')
    for name in ("out/texts.csv", "link.csv"):
        assert f"the input {name} would be replaced" in refusal(name, "--column", "text")
    Path("bare").mkdir()
    assert "cannot load the model bare" in refusal("t.csv", "--column", "text", "--model", "bare")
    assert sorted(os.listdir("out")) == ["nce-embed.json", "texts.csv"]
    assert Path("out/texts.csv").read_text() == "id,text\n1,mine\n"
