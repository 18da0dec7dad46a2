"""Neither finished rows nor a user's own bytes are lost: edits, --overwrite, --retry, Parquet."""

import errno
import os
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest

import abductor
from abductor.batch import job, journal, records
from abductor.batch.claims import Claimant
from abductor.batch.destination import Destination
from abductor.engine.solver import Solver
from abductor.formats.cases.tables import open_cases
from abductor.model import shipped
from tests.batch.helpers import COMMAND, invoke, objects, table, timeless

each_layout = pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])


@pytest.fixture
def stop_after(monkeypatch):
    """Make the next run stop when so many tasks are done."""

    def arrange(count):
        def stopping(*arguments):
            if next(calls, None) is None:
                monkeypatch.setattr(job.Job, "__call__", call)
                raise KeyboardInterrupt
            return call(*arguments)

        calls, call = iter(range(count)), job.Job.__call__
        monkeypatch.setattr(job.Job, "__call__", stopping)

    return arrange


@pytest.fixture
def solved(monkeypatch):
    """Lists the rows that are tried. About half are cut short, unless they get a minute."""

    def limited(solver, cases, watcher):
        numbers.extend(cases)
        groups = together(solver, cases, watcher)
        return [
            replace(g, answer=cut(g.answer)) if solver.settings.seconds < 60 else g for g in groups
        ]

    def cut(answer):
        if isinstance(answer, abductor.Result) and len(answer.query.evidence) % 2:
            return replace(answer, complete=False, stopped_by="time")
        return answer

    numbers, together = [], Solver.together
    monkeypatch.setattr(Solver, "together", limited)
    return numbers


def content(path):
    if path.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()
    return table(path) if path.suffix == ".csv" else objects(path)


@each_layout
@pytest.mark.parametrize(
    "options", [{"k": 2, "shard": "0/1"}, {"minimal": True, "posteriors": True, "k": 3}], ids=str
)
def test_a_tear_at_any_byte_is_known_as_our_own(asia, tmp_path, name, options):
    cases, out, options = tmp_path / "cases.csv", tmp_path / name, dict(options)
    rows = ['é=1,"two\nlines; ""x""",yes|no,no', "b,,maybe,", "-c,\x1b7.5,no,yes"]
    cases.write_text("\n".join(["name,note,xray,lung", *rows]), encoding="utf-8")
    shard = options.pop("shard", None)
    roles = {"keep": "note", "truth": "lung"}
    abductor.run_batch(
        asia, cases, out, ["lung", "tub"], id="name", shard=shard, **roles, **options
    )
    solver, whole = abductor.compile(asia, ["lung", "tub"], **options), out.read_bytes()
    with open_cases(cases, asia, "name", **roles) as file, out.open("r+b") as torn:
        claim = Claimant(solver, file, Destination(out, shard=shard), 0).claim(None)
        sizes = []
        for size in reversed(range(len(whole))):
            torn.truncate(size)
            torn.seek(0)
            sizes.append(journal.recover(torn, journal.journal_of(out), claim).tally.total())
    assert set(sizes) == {0, 1, 2}
    assert all(later >= earlier for later, earlier in pairwise(sizes))


@each_layout
def test_edits_are_never_cut_off(batch, tmp_path, name):
    out = tmp_path / name
    invoke(*batch, "-o", out)
    whole = out.read_bytes()
    before, last = whole[:-1].rsplit(b"\n", 1)
    stopped = whole[: whole.index(b"T50") + 40]
    edits = [
        whole + b"checked",
        whole + b"\n",
        whole + last + b"\n",
        stopped + b"checked",
        stopped + b"\n",
        stopped + b" (see above)",
        stopped[: stopped.rindex(b"\n") + 1] + b"so far so good\n",
        before + b"\n" + last[: len(last) // 2] + b"\n",
        before + b"\n" + last.replace(b"FALSE", b"TRUE", 1) + b"\n",
        before + b"\n" + last.replace(b"FALSE", b"TRUE", 1),
        *(whole.decode().encode(encoding) for encoding in ("utf-16", "utf-16-be", "utf-8-sig")),
        whole.replace(b"\n", b"\r\n"),
    ]
    for edited in edits:
        out.write_bytes(edited)
        assert "was changed" in invoke(*batch, "-o", out, code=2)
        assert out.read_bytes() == edited


def test_inputs_are_never_written_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shipped, "NETWORKS", tmp_path)
    files = {"net.uai": "MARKOV 2 2 2 1 2 0 1 4 1 1 1 2", "cases.csv": "0\n1\n", "seen.json": "{}"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    os.link("net.uai", "link.csv")
    arguments = "--evidence-file", "seen.json", "--format", "csv", "--overwrite", "-o"
    for network, output in ("net.uai", "link.csv"), ("net", "net.uai"), ("net.uai", "seen.json"):
        assert "holds" in invoke("batch", network, "cases.csv", *arguments, output, code=2)
    for words in "- -o cases.csv --overwrite <cases.csv", "cases.csv -o - >>cases.csv":
        command = ["sh", "-c", f'"$@" batch net.uai {words}', "sh", *COMMAND]
        assert "holds the cases" in subprocess.run(command, capture_output=True, text=True).stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_closed_standard_output_is_named():
    command = ["sh", "-c", '"$@" batch asia - -o - >&-', "sh", *COMMAND]
    done = subprocess.run(command, input="xray\nyes\n", capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "standard output is closed" in done.stderr


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_gets_a_note(batch, tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    assert "no locks" in invoke(*batch, "-o", tmp_path / "out.jsonl")
    assert len(objects(tmp_path / "out.jsonl")) == 100


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_a_stopped_overwrite_carries_on_and_a_finished_one_starts_afresh(
    batch, tmp_path, stop_after, name
):
    out = tmp_path / name
    out.write_text("to be replaced")
    stop_after(3)
    invoke(*batch, "-j", 1, "--overwrite", "-o", out, code=130)
    assert out.exists() == (name != "out.parquet")
    assert "30 from an earlier run" in invoke(*batch, "--overwrite", "-o", out)
    assert "earlier run" not in invoke(*batch, "--overwrite", "-o", out)
    assert len({row["id"] for row in content(out)}) == 100


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_a_retry_solves_only_what_is_not_complete(batch, tmp_path, solved, stop_after, name):
    out, again = tmp_path / name, [*batch, "-j", 1, "--retry", "--time-limit", 60]
    told = invoke(*batch, "-j", 1, "-o", out)
    before, first = content(out), out.read_bytes()
    short = {row["id"] for row in before if row["complete"] in (False, "false")}
    assert f"{100 - len(short)} proved, {len(short)} unproved" in told
    assert 20 < len(short) < 80
    solved.clear()
    stop_after(4)
    invoke(*again, "-o", out, code=130)
    assert out.read_bytes() == first
    assert "100 proved" in invoke(*again, "-o", out)
    assert sorted(f"T{number}" for number in solved) == sorted(short)
    after = content(out)
    assert [row["id"] for row in after] == [row["id"] for row in before]
    assert [r for r in after if r["id"] not in short] == [r for r in before if r["id"] not in short]
    assert {path.name for path in tmp_path.iterdir()} == {"cases.csv", name, f".{name}.journal"}
    assert "(100 from an earlier run): 100 proved" in invoke(*batch, "-o", out)


@each_layout
def test_a_retried_shard_merges_with_the_others(batch, tmp_path, solved, name):
    parts = [tmp_path / f"{i}-{name}" for i in range(2)]
    invoke(*batch, "--shard", "0/2", "-o", parts[0])
    invoke(*batch, "--shard", "1/2", "--time-limit", 60, "-o", parts[1])
    assert " 0 unproved" not in invoke("merge", *parts, "-o", tmp_path / f"first-{name}")
    invoke(*batch, "--shard", "0/2", "--retry", "--time-limit", 60, "-o", parts[0])
    stale = "merge", *parts, "-o", tmp_path / f"first-{name}"
    assert "not those of these shards" in invoke(*stale, code=2)
    assert "100 proved" in invoke(*stale, "--overwrite")
    merged = stale[-1].read_bytes()
    stale[-1].write_bytes(merged[:5000])
    assert "from an earlier run" in invoke(*stale)
    assert stale[-1].read_bytes() == merged


def test_a_retry_that_fails_keeps_the_earlier_answer(batch, tmp_path, solved, monkeypatch):
    out = tmp_path / "out.jsonl"
    invoke(*batch, "-o", out)
    before = out.read_bytes()
    monkeypatch.setattr(Solver, "query", lambda *_: abductor.InputError("no answer now"))
    assert "no answer now" not in invoke(*batch, "--retry", "-j", 1, "-o", out)
    assert out.read_bytes() == before


@each_layout
def test_packed_records_are_written_as_plain_ones(batch, tmp_path, monkeypatch, name):
    invoke(*batch, "--shard", "0/2", "-o", tmp_path / f"plain-{name}")
    monkeypatch.setattr(job, "_LONG_ANSWER", 0)
    monkeypatch.setattr(records, "CHUNK_BYTES", 64)
    assert records.Record.pack(1, "proved", "", [b"x" * 200]).packed
    invoke(*batch, "--shard", "0/2", "-j", 1, "-o", tmp_path / name)
    assert timeless(tmp_path / name) == timeless(tmp_path / f"plain-{name}")


def test_a_stop_while_parquet_is_packed_loses_no_row(batch, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    arguments = *batch, "--overwrite", "-o", tmp_path / "out.parquet"
    with monkeypatch.context() as patch:
        patch.setattr("abductor.batch.parquet.pack", stop)
        invoke(*arguments, code=130)
    assert not arguments[-1].exists()
    assert "100 from an earlier run" in invoke(*arguments)
    assert len(content(arguments[-1])) == 300


def test_a_parquet_file_that_was_changed_is_left_alone(batch, tmp_path, stop_after):
    parquet, out = pytest.importorskip("pyarrow.parquet"), tmp_path / "out.parquet"
    stop_after(3)
    invoke(*batch, "-j", 1, "-o", out, code=130)
    out.write_text("precious")
    assert "did not write it" in invoke(*batch, "-o", out, code=2)
    out.unlink()
    assert "30 from an earlier run" in invoke(*batch, "-o", out)
    whole = parquet.read_table(out)
    assert "another query" in invoke(*batch, "-k", 2, "-o", out, code=2)
    for edited in whole.slice(0, 30), whole.drop_columns("error"), whole.sort_by("probability"):
        parquet.write_table(edited, out)
        assert "was changed" in invoke(*batch, "--retry", "-o", out, code=2)
        assert parquet.read_table(out) == edited
    assert "cannot be Parquet" in invoke(*batch, "--shard", "0/2", "-o", out, code=2)
    assert "cannot be streamed" in invoke(*batch, "--format", "parquet", "-o", "-", code=2)


@pytest.mark.parametrize("lines", [None, 5])
def test_cases_that_come_by_a_pipe_are_never_written_over(batch, lines):
    cases, before = batch[2], batch[2].read_bytes()
    piped = b"".join(before.splitlines(keepends=True)[:lines])
    batch[2] = "-"
    assert "holds the cases" in invoke(*batch, "-o", cases, "--overwrite", stdin=piped, code=2)
    assert cases.read_bytes() == before
    cases.write_text("ticket,something else\n")
    invoke(*batch, "-o", cases, "--overwrite", stdin=piped)


def test_a_name_too_long_for_its_journal_is_refused_and_leaves_nothing(batch, tmp_path):
    before = set(tmp_path.iterdir())
    assert "shorter name" in invoke(*batch, "-o", tmp_path / f"{'n' * 247}.csv", code=2)
    assert set(tmp_path.iterdir()) == before


def test_the_advice_for_a_mass_that_k_cut_short_works(batch, tmp_path):
    batch += ["--mass", 0.99, "-o", tmp_path / "out.csv"]
    assert "raise -k and add --overwrite" in invoke(*batch)
    assert " 0 unproved" in invoke(*batch, "-k", 24, "--overwrite")
