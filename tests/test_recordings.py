"""The reader of recordings, through dump_recording."""

import csv
import datetime
import gzip
import json
import struct
import subprocess
from pathlib import Path

import edfio
import numpy as np
import pytest
from support import BUILD, save, save_csv, shared

USAGE, INPUT = 1, 2
REAL_FILES = [
    "formats/edf/SC4001EC-Hypnogram.edf",
    "formats/edf/test_reduced.edf",
    "formats/edf/test_subsecond.edf",
    "formats/edf/test_utf8.edf",
    "formats/edf/test_utf8_annotations.edf",
    "brain/S001R01.edf",
]


def dump(path, rate=0, encoding=None, **options):
    words = [BUILD / "tests/dump_recording", path, str(rate), *([encoding] if encoding else [])]
    done = subprocess.run(words, capture_output=True, **options)
    assert b"Sanitizer" not in done.stderr
    assert b"runtime error" not in done.stderr
    return done


def read(path, **options):
    done = dump(path, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(path, status=INPUT, **options):
    done = dump(path, **options)
    assert done.returncode == status, done.stderr
    assert done.stderr.decode().startswith(path.split(":")[0])
    return done.stderr.decode()


def each(key, recording):
    return [channel[key] for channel in recording["channels"]]


def expected(listing, path):
    lines = shared(f"formats/edf/expected_{listing}.tsv").read_text("utf-8").splitlines()
    return [row for row in csv.DictReader(lines, delimiter="\t") if row["file"] == path.name]


# Where the standard puts a field, and its width. A signal's offset counts once for each signal.
FILE_FIELDS = {
    "date": (168, 16),
    "header size": (184, 8),
    "kind": (192, 44),
    "number of records": (236, 8),
    "record duration": (244, 8),
    "number of signals": (252, 4),
}
SIGNAL_FIELDS = {
    "label": (0, 16),
    "unit": (96, 8),
    "physical minimum": (104, 8),
    "physical maximum": (112, 8),
    "digital minimum": (120, 8),
    "digital maximum": (128, 8),
    "number of samples in a record": (216, 8),
}


class Sample:
    """Four records of 1 s from edfio: Fz at 100 Hz, Resp at 10 Hz, and annotations.

    edfio writes only sound, continuous files, so the others are made by changing its bytes."""

    def __init__(self, rng, bdf=False):
        kind, signal = (edfio.Bdf, edfio.BdfSignal) if bdf else (edfio.Edf, edfio.EdfSignal)
        self.data = [np.r_[-200, 300, rng.uniform(-200, 300, n - 2)] for n in (400, 40)]
        self.signals = [
            signal(values, len(values) / 4, label=label, physical_dimension="uV")
            for values, label in zip(self.data, ("Fz", "Resp"), strict=True)
        ]
        self.notes = [[0.5, 0, "eyes closed, and a text that leaves room"], [2.25, 1.5, "bad 仰卧"]]
        kind(
            self.signals,
            starttime=datetime.time(9, 30, 0, 250_000),
            annotations=[edfio.EdfAnnotation(t, span or None, s) for t, span, s in self.notes],
        ).write("sound")
        self.bytes = bytearray(Path("sound").read_bytes())
        self.record_size = (len(self.bytes) - 1024) // 4
        self.notes_begin = 110 * (3 if bdf else 2)

    def set(self, field, text, signal=1):
        offset, width = FILE_FIELDS.get(field) or SIGNAL_FIELDS[field]
        at = offset if field in FILE_FIELDS else 256 + 3 * offset + signal * width
        self.bytes[at : at + width] = text.ljust(width)
        return self

    def note_span(self, record):
        begin = 1024 + record * self.record_size
        return begin + self.notes_begin, begin + self.record_size

    def annotate(self, record, lists):
        begin, end = self.note_span(record)
        assert len(lists) <= end - begin
        self.bytes[begin:end] = lists.ljust(end - begin, b"\0")
        return self

    def stamp(self, *times):
        for record, time in enumerate(times):
            self.annotate(record, f"+{time}\24\24".encode())
        return self.set("kind", self.bytes[192:196] + b"D")

    def save(self, size=None):
        Path("x.edf").write_bytes(self.bytes[:size])
        return "x.edf"


@pytest.fixture
def sample(rng):
    return Sample(rng)


@pytest.mark.parametrize("name", REAL_FILES)
def test_the_files_of_other_projects(name):
    path = shared(name)
    recording = read(path)
    for channel, row in zip(recording["channels"], expected("signals", path), strict=True):
        x = np.array(channel["values"])
        assert (channel["name"], channel["unit"]) == (row["label"], row["unit"])
        assert [channel["rate"], len(x), *x[[0, 1, -1]], x.mean(), x.min(), x.max()] == (
            pytest.approx([float(value) for value in list(row.values())[4:]], rel=1e-9, abs=1e-9)
        )
    rows = expected("annotations", path)
    assert rows
    for note, row in zip(recording["annotations"], rows, strict=True):
        times = [float(row["onset_s"]), max(0, float(row["duration_s"]))]
        assert note == pytest.approx([*times, row["text"]], abs=2e-7)
    assert recording["pauses"] == []


@pytest.mark.parametrize("bdf", [False, True])
def test_edf_and_bdf(rng, bdf):
    sample = Sample(rng, bdf)
    recording = read(sample.save(), rate=7)
    assert each("name", recording) == ["Fz", "Resp"]
    assert each("unit", recording) == ["uV", "uV"]
    assert each("rate", recording) == [100, 10]
    step = 500 / 2 ** (24 if bdf else 16)
    for values, data in zip(each("values", recording), sample.data, strict=True):
        np.testing.assert_allclose(values, data, rtol=0, atol=0.51 * step)
    assert recording["annotations"] == sample.notes
    assert read("-", input=sample.bytes) == recording


def test_plain_edf_with_short_records():
    values = np.arange(-500.0, 500)
    signal = edfio.EdfSignal(values, 250, physical_range=(-32768, 32767))
    edfio.Edf([signal], data_record_duration=0.1).write("x.edf")
    recording = read("x.edf")
    assert each("values", recording) == [values.tolist()]
    assert (each("rate", recording), recording["annotations"]) == ([250], [])


def test_annotations_alone():
    edfio.Edf([], annotations=[edfio.EdfAnnotation(30, 60, "N2")]).write("x.edf")
    assert read("x.edf") == {"channels": [], "annotations": [[30, 60, "N2"]], "pauses": []}


@pytest.mark.parametrize("bdf", [False, True])
@pytest.mark.parametrize(
    ("stamps", "pauses"),
    [
        ((0, 1, 2, 3), []),
        ((0.5, 1.5, 10, 11), [[200, 9.5]]),
        ((0, 2, 3, 60.25), [[100, 2], [300, 60.25]]),
        ((0, 1.004, 1.996, 3), []),
        ((0, 1.004, 2.008, 3.008), [[200, 2.008]]),
    ],
)
def test_pauses(rng, bdf, stamps, pauses):
    recording = read(Sample(rng, bdf).stamp(*stamps).save())
    np.testing.assert_allclose(recording["pauses"], pauses)
    assert recording["channels"] == read("sound")["channels"]


def test_several_texts_and_lists_after_a_pause(sample):
    sample.stamp(0.5, 1.5, 10, 11).annotate(2, b"+10\24\24a\24\0-1\0252\24b\24c\24")
    assert read(sample.save())["annotations"] == [[9.5, 0, "a"], [-1.5, 2, "b"], [-1.5, 2, "c"]]


def test_records_that_cannot_be_timed(sample):
    assert "time goes back: record 3 begins at 1.99 s" in refusal(
        sample.stamp(0, 1, 1.99, 3).save()
    )
    for lists in (b"", b"+2\24text\24"):
        assert "time stamp" in refusal(sample.annotate(2, lists).save())
    assert "no annotation signal" in refusal(sample.set("label", b"other", signal=2).save())


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        (b"1\24a\24", "onset"),
        (b"+1s\24a\24", "onset"),
        (b"+1\25-2\24a\24", "duration"),
        (b"+1\24a", "cut short"),
    ],
)
def test_damaged_annotations(sample, lists, cause):
    message = refusal(sample.annotate(1, b"+1.25\24\24\0" + lists).save())
    assert f"in record 2, the annotation at byte {sample.note_span(1)[0] + 8} " in message
    assert cause in message


@pytest.mark.parametrize(
    ("raw", "encoding", "text"),
    [("é".encode(), "UTF-8", "é"), ("мкВ".encode("cp1251"), "cp1251", "мкВ"), (b"\xf4", None, "ô")],
)
def test_encodings(sample, raw, encoding, text):
    sample.set("label", b" " + raw).set("unit", raw + b"\0")
    recording = read(sample.annotate(3, b"+3.25\24\24" + raw + b"\24").save(), encoding=encoding)
    assert each("name", recording)[1] == each("unit", recording)[1] == text
    assert recording["annotations"] == [
        *sample.notes,
        [3, 0, raw.decode(errors="backslashreplace")],
    ]


@pytest.mark.parametrize("raw", [b"\xb5V", "µV".encode(), "μV".encode()])
def test_microvolts_in_any_spelling(sample, raw):
    assert each("unit", read(sample.set("unit", raw).save()))[1] == "µV"


def test_a_wrong_encoding(sample):
    path = sample.set("unit", b"\xb0C").save()
    assert "signal 2 (Resp), the unit is not UTF-8" in refusal(path, encoding="UTF-8")
    assert dump(path, encoding="none such").returncode == USAGE


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("header size", "768"),
        ("number of records", "-2"),
        ("number of records", "many"),
        ("record duration", "0"),
        ("record duration", "nan"),
        ("number of signals", "0"),
        ("physical minimum", ""),
        ("physical maximum", "inf"),
        ("digital minimum", "0.5"),
        ("digital maximum", "true"),
        ("number of samples in a record", "0"),
        ("number of samples in a record", "1e30"),
    ],
)
def test_a_bad_field_is_named(sample, field, text):
    message = refusal(sample.set(field, text.encode()).save())
    assert f"the {field} is {text}" in message.replace("'", "")
    assert ("signal 2 (Resp)" in message) == (field in SIGNAL_FIELDS)


def test_the_header_must_fit_the_size(sample):
    assert "takes 256 bytes, but it has 100" in refusal(sample.save(100))
    assert "takes 1024 bytes, but it has 700" in refusal(sample.save(700))
    assert "truncated" in refusal(sample.set("number of samples in a record", b"99999999").save())


@pytest.mark.parametrize("stated", [b"-1", b"0", b"3", b"9"])
def test_the_size_gives_the_number_of_records(sample, stated):
    sample.set("number of records", stated)
    assert read(sample.save()) == read("sound")
    assert [len(values) for values in each("values", read(sample.save(-1)))] == [300, 30]
    assert "no whole record" in refusal(sample.save(1030))


@pytest.mark.parametrize(
    ("field", "text"), [("digital maximum", b"-32768"), ("physical maximum", b"-200")]
)
def test_an_empty_range_is_flat(sample, field, text):
    first, second = each("values", read(sample.set(field, text).save()))
    np.testing.assert_allclose(first, sample.signals[0].data)
    assert second == [-200] * 40


def test_harmless_departures_from_the_standard(sample):
    sample.set("date", b"").set("physical maximum", b"300,0").set("digital minimum", b"", signal=2)
    sample.bytes += b"\0\0"
    assert read(sample.save()) == read("sound")


@pytest.mark.parametrize("bdf", [False, True])
def test_random_damage(rng, bdf):
    sample = Sample(rng, bdf).stamp(0.25, 1.25, 7, 8).annotate(3, b"+8\24\24\0+8\0251\24text\24")
    notes = [sample.note_span(record)[0] + np.arange(20) for record in range(4)]
    places = [np.arange(1024), np.concatenate(notes)]
    for trial in range(150):
        damaged = sample.bytes.copy()
        for at in rng.choice(places[trial % 2], rng.integers(1, 5)):
            damaged[at] = rng.choice([rng.integers(256), *b"\0\24\25 +-.e019"])
        done = dump("-", input=damaged)
        if done.returncode == 0:
            recording = json.loads(done.stdout)
            assert None not in recording["channels"] + recording["annotations"]
            assert np.isfinite(np.array(sum(each("values", recording), []), float)).all()
        else:
            assert done.returncode == INPUT
            assert done.stderr.decode().startswith("standard input")


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2"])
def test_arrays_lie_either_way(rng, dtype):
    values = rng.normal(0, 100, (3, 500)).astype(dtype)
    np.savez("both", wide=values, long=values.T)
    for path in (save("wide.npy", values), save("long.npy", values.T.copy()), "both.npz:long"):
        recording = read(path, rate=62.5)
        assert each("values", recording) == values.tolist()
        assert each("rate", recording) == [62.5] * 3


def test_tables():
    text = "Fz,stage,Cz\n1,wake,2\n,sleep,4\n"
    for encoding in (None, "utf-16le"):
        recording = read("-", rate=2, encoding=encoding, input=text.encode(encoding or "utf-8"))
        assert each("name", recording) == ["Fz", "Cz"]
        assert each("values", recording) == [[1, None], [2, 4]]


@pytest.mark.parametrize("shape", [(3, 2), (100, 2), (2, 100)])
def test_a_table_may_begin_as_edf_does(shape):
    np.savetxt("x.txt", 2 * np.arange(np.prod(shape)).reshape(shape), "%-7d")
    assert len(read("x.txt", rate=1)["channels"]) == 2


def test_a_table_needs_a_rate():
    path = save_csv("x.csv", a=[1, 2, 3])
    assert "give --rate" in refusal(path, USAGE)
    assert "above 0" in refusal(path, USAGE, rate=-1)


def test_other_files_are_refused(sample):
    Path("raw.fif").write_bytes(struct.pack(">4i", 100, 31, 20, 0) + bytes(20))
    Path("x.gz").write_bytes(gzip.compress(sample.bytes[9:]))
    assert "is a FIF file" in refusal("raw.fif")
    assert "binary file of an unknown kind" in refusal("x.gz")
    assert "leave out ':Fz'" in refusal("sound:Fz")


def test_a_recording_is_not_a_table(sample):
    done = subprocess.run([BUILD / "tests/dump_table", sample.save()], capture_output=True)
    assert done.returncode == 1
    assert b"recording, not a table: it is for `nce states`" in done.stderr
