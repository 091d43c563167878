"""nce-mpi gives the bytes of nce, and its ranks fail together."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import ica
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import BUILD, refusal, run, save, save_csv

MPI = BUILD / "nce-mpi"
pytestmark = pytest.mark.skipif(not MPI.exists(), reason="MPICH is not installed")
ENDLESS = ["fit", "x.npy", *ica.PAPERS, "--noise=gaussian", "--restarts=1000", "-o", "out.json"]


def launch(*words, status=0, **options):
    command = ["mpiexec.mpich", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == status, done.stderr + done.stdout
    return done


def assert_same_bytes(launcher, words, outputs):
    def flags(prefix):
        return [f"--{flag}={prefix}{name}" for flag, name in outputs.items()]

    alone, together = run(*words, *flags("one")), launch(*launcher, *words, *flags("all"))
    assert (together.stdout, together.stderr) == (alone.stdout, alone.stderr)
    for name in outputs.values():
        assert Path(f"all{name}").read_bytes() == Path(f"one{name}").read_bytes()


ALL = {"output": ".json", "assignments": ".csv", "plot": ".png"}


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (1, ""),
        (2, ""),
        (3, "--reference-labels=labels.npy -k2..4"),
        (5, "--rank=full --restarts=2"),
        (3, "--method=gmm-diag"),
        (5, "--method=kmeans"),
    ],
)
def test_clusters(network, ranks, options):
    """The data have 1,500 rows in three chunks, which is fewer than five ranks."""
    words = [*network.command, "-k3", "--truth=truth.npy", *options.split()]
    assert_same_bytes(["-n", ranks, MPI], words, ALL)


def test_novel_classes_a_learned_head_and_blends(rng):
    means, labels = rng.normal(size=(40, 32)), np.arange(2000) % 40
    data, reference = (means[labels] + rng.normal(size=(2000, 32)) for _ in range(2))
    data[:700] = rng.normal(size=(700, 32)) + 6 * np.eye(32)[0]
    words = ["cluster", save("x.npy", data), "-k2", "--reference", save("known.npy", reference)]
    words += ["--reference-labels", save("labels.npy", labels)]
    assert_same_bytes(["-n", 3, MPI], words, ALL)
    assert json.loads(Path("all.json").read_text())["novel_classes"] == 1
    assert_same_bytes(["-n", 3, MPI], [*words, "--no-novel-classes"], ALL)
    assert "blends" in Path("all.json").read_text()


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (2, "--model=ica --nu=7"),
        (3, "--model=gaussian -k2 --nu=5"),
        (5, "--logp=-a*x0^2-b*x1^2 --params=a=1,b=1 --inside=x0<30 --nu=3"),
        (5, "--logp=-a*x0^2-b*x1^2 --params=a=1,b=1 --nu=31"),
        (
            3,
            "--logp=-a*x0^2-x1^2 --params=a=1 --inside=abs(x0)<12 --noise=gmm,uniform --nu=17",
        ),
        (3, "--model=gaussian --method=is --nu=19"),
        (3, "--model=gaussian --method=sm"),
        (2, "--model=gaussian --method=cd"),
    ],
)
def test_fits(rng, ranks, options):
    words = ["fit", save("x.npy", rng.laplace(size=(2051, 2))), *options.split()]
    assert_same_bytes(["-n", ranks, MPI], words, {"output": ".json", "plot": ".png"})


@pytest.mark.parametrize(
    "words",
    [
        "points points.csv --window=0..1,0..1 --interaction=geyer:0.04,2 --linear=eta~x",
        "fit cells.csv --neighbours=row,col --logp=h*y --pair=J*y*other(y) --params=h=0,J=0",
        "fit cells.csv --logp=-((z-eta)/s)^2 --params=s=1 --linear=eta~row+col",
    ],
)
def test_fields_and_interpolated_regressions(rng, words):
    row, col = np.indices((30, 40)).reshape(2, -1)
    y = rng.binomial(1, 0.4, len(row)).astype(float)
    save_csv("cells.csv", row=row, col=col, y=y, z=rng.normal(row / 9))
    save_csv("points.csv", x=rng.random(150), y=rng.random(150))
    assert_same_bytes(["-n", 3, MPI], words.split(), {"output": ".json", "plot": ".png"})


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (2, "--model=ica --noise=ica --nu=3"),
        (3, "--model=gaussian -k2 --nu=6 --restarts=3"),
        (3, "--logp=-a*(x0-m)^2-x1^2 --params=a=1,m=0 -k2 --nu=4 --restarts=2"),
        (5, "--logp=-a*x0^2-x1^2 --params=a=1 --inside=x0>x1-9 --noise=uniform --nu=20"),
        (2, "--logp=-a*x0^2-b*x1^2 --params=a=1,b=1 --method=sm"),
    ],
)
def test_fits_of_weighted_rows_with_gaps(rng, ranks, options):
    """Too many rows to start from them all, and gaps that shift them against the ranks' shares."""
    rows = 9001
    values = rng.uniform(-1, 1, (rows, 2)) + rng.normal(size=(rows, 2)) / 2
    values[:, 0] += 4 * (np.arange(rows) % 2)
    values[:3000:3, 1] = np.nan
    table = save("x.npy", np.column_stack([values, rng.integers(0, 4, rows)]))
    words = ["fit", table, "--weights=x2", *options.split()]
    assert_same_bytes(["-n", ranks, MPI], words, {"output": ".json"})


def test_a_fit_names_the_first_infinite_value_of_any_share(rng):
    values = rng.normal(size=(3000, 2))
    values[1700] = np.nan, np.inf
    values[2900, 0] = np.inf
    message = launch("-n", 3, MPI, "fit", save("x.npy", values), "--model=ica", status=1).stderr
    assert message.count("\n") == 1
    assert "row 1701 of 3000, column 'x1'" in message


def test_a_few_noise_rows_outside_the_support(rng):
    """About one noise row in 50,000 is below zero, where the data never are."""
    words = ["fit", save("x.npy", rng.normal(4.1, 1, 500).clip(0.5)), "--logp=a*log(x0)-x0"]
    words += ["--params=a=2", "--noise=gaussian", "--nu=4000"]
    assert_same_bytes(["-n", 3, MPI], words, {"output": ".json"})


def test_more_ranks_than_blocks(rng):
    words = ["fit", save("x.npy", rng.normal(size=97)), "--model=gaussian", "--nu=2"]
    assert_same_bytes(["-n", 5, MPI], words, {"output": ".json"})


@pytest.mark.parametrize(("ranks", "model"), [(2, "mrf"), (3, "two-layer"), (5, "two-layer")])
def test_images(rng, ranks, model):
    Path("pictures").mkdir()
    for number in range(3):
        blobs = ndimage.gaussian_filter(rng.normal(size=(80, 80)), 2) > 0
        pixels = 150 * blobs + rng.uniform(0, 20, blobs.shape)
        Image.fromarray(pixels.astype("u1")).save(f"pictures/{number}.png")
    sizes = (
        ["--patch-size=12", "--patches=200000"]
        if model == "two-layer"
        else ["--patch-size=20", "--patches=6000"]
    )
    words = ["images", "pictures", "--model", model, *sizes]
    assert_same_bytes(["-n", ranks, MPI], words, {"output": ".json", "filters": ".npz"})


def write_shards(values):
    Path("parts").mkdir()
    for name, part in zip("abcd", np.split(values, [70, 70, 1001]), strict=True):
        save(f"parts/{name} é.npy", part)
    Path("parts/list.txt").write_text("".join(f"{name} é.npy\r\n" for name in "abcd"), "utf-8-sig")


def test_shards_are_one_table(network):
    write_shards(network.data)
    options = [*network.command[2:], "-k3", "-o"]
    run("cluster", "data.npy", *options, "whole.json")
    launch("-n", 3, MPI, "cluster", "@parts/list.txt", *options, "shards.json")
    assert Path("shards.json").read_bytes() == Path("whole.json").read_bytes()
    assert "is an input" in refusal(
        "cluster", "@parts/list.txt", *options, "parts/a é.npy", status=2
    )
    save("parts/d é.npy", network.data[:, :5])
    assert "parts/d é.npy has 5" in refusal("cluster", "@parts/list.txt", *options, "m.json")


def test_a_bad_row_in_the_last_share_gives_one_message(network):
    network.data[1400, 3] = np.nan
    write_shards(network.data)
    done = launch("-n", 3, MPI, "cluster", "@parts/list.txt", "-k2", "--head=head.npz", status=1)
    assert done.stderr == "nce: parts/d é.npy: row 400 of 499, column 'x3', is NaN or missing\n"


def test_a_rank_that_fails_alone_ends_them_all(network):
    Path("elsewhere").mkdir()
    words = [MPI, *network.command, "-k3", "-o", "model.json"]
    ranks = [
        "-n",
        2,
        "-wdir",
        Path.cwd(),
        *words,
        ":",
        "-n",
        1,
        "-wdir",
        Path.cwd() / "elsewhere",
        *words,
    ]
    assert (
        launch(*ranks, status=1).stderr
        == "nce: on rank 2: cannot read data.npy: No such file or directory\n"
    )
    for name in ("data.npy", "reference.npy"):
        save(f"elsewhere/{name}", np.load(name) * 1.01)
    shutil.copy("head.npz", "elsewhere")
    assert launch(*ranks, status=1).stderr.count("out of step") == 1
    assert not list(Path().glob("model*"))
    assert launch("-n", 3, MPI, "cluster", "--rnak", status=2).stderr.count("unknown option") == 1


def test_ranks_need_one_seed_and_a_file(network):
    words = ["-n", 1, MPI, *network.command, "-k3"]
    assert "out of step" in launch(*words, ":", *words, "--seed=2", status=1).stderr
    assert (
        "give a file" in launch("-n", 2, MPI, "fit", "-", "--model=ica", status=2, input="").stderr
    )


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"])
def test_a_foreign_launcher_is_noticed(variable):
    done = launch("-n", 1, "env", f"{variable}=4", MPI, "info", status=2)
    assert "this rank is alone" in done.stderr


def assert_a_kill_ends_all(rng, launcher):
    """Each rank notes its process number, and the last is killed at work."""
    save("x.npy", rng.laplace(size=(50_000, 20)))
    noting = ["sh", "-c", 'echo $$ > "$PMI_RANK.pid"; exec "$@"', "sh", MPI]
    job = subprocess.Popen(["mpiexec.mpich", *launcher(noting, ENDLESS)], stdout=subprocess.DEVNULL)
    time.sleep(3)
    ranks = [int(Path(f"{rank}.pid").read_text()) for rank in (0, 1)]
    os.kill(ranks[1], signal.SIGKILL)
    assert job.wait(30) != 0
    status = Path(f"/proc/{ranks[0]}/status")
    assert not status.exists() or "zombie" in status.read_text()
    assert not list(Path().glob("out*"))


def test_a_killed_rank_ends_the_others(rng):
    assert_a_kill_ends_all(rng, lambda program, words: ["-n", "2", *program, *words])


@pytest.fixture
def hosts():
    """Two network namespaces, joined by a virtual cable."""
    names = [f"nce{os.getpid()}{side}" for side in "ab"]
    steps = [f"netns add {name}" for name in names]
    steps.append(f"link add cable netns {names[0]} type veth peer name cable netns {names[1]}")
    for number, name in enumerate(names, 1):
        steps += [f"-n {name} addr add 192.0.2.{number}/24 dev cable"]
        steps += [f"-n {name} link set {device} up" for device in ("cable", "lo")]
    try:
        if not shutil.which("ip") or any(
            subprocess.run(["ip", *step.split()]).returncode for step in steps
        ):
            pytest.skip("network namespaces need iproute2 and root")
        for name in names:
            while b"state UP" not in subprocess.check_output(["ip", "-n", name, "link"]):
                time.sleep(0.1)
        yield names
    finally:
        for name in names:
            subprocess.run(f"ip netns delete {name}", shell=True, stderr=subprocess.DEVNULL)


def test_ranks_on_two_hosts(network, rng, hosts, monkeypatch):
    for name, value in {
        "MPIR_CVAR_NOLOCAL": "1",
        "UCX_TLS": "tcp,self",
        "UCX_NET_DEVICES": "cable",
    }.items():
        monkeypatch.setenv(name, value)

    def launcher(program, words):
        first, second = (
            ["-n", "1", "ip", "netns", "exec", host, *program, *words] for host in hosts
        )
        return [*first, ":", *second]

    words = [*network.command, "-k3", "-o"]
    run(*words, "one.json")
    launch(*launcher([MPI], [*words, "two.json"]))
    assert Path("two.json").read_bytes() == Path("one.json").read_bytes()
    sent = subprocess.check_output(
        ["ip", "netns", "exec", hosts[0], "cat", "/sys/class/net/cable/statistics/tx_bytes"]
    )
    assert int(sent) > 1e6
    assert_a_kill_ends_all(rng, launcher)
