"""The runner on three tiny notebooks, with real kernels wherever the kernel matters."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import funclearn as fl
from funclearn import cli
from funclearn.resources import DOCS
from funclearn.runner import plan, run
from funclearn.runner.execute import execute
from funclearn.runner.output import OutputFolder
from funclearn.runner.plan import make_plan

pytestmark = pytest.mark.lengthy

STUDY = DOCS / "example-study"
WRITES = """
import pathlib, sys, time
print("progress from", pathlib.Path.cwd(), file=sys.stderr)
pathlib.Path(out, "tables").mkdir(parents=True, exist_ok=True)
pathlib.Path(out, "tables", "{name}.csv").write_text(str(seed))
"""
ENDS = """
import funclearn
time.sleep(120 if ending == "hang" else 0)
if ending == "error": 1 / 0
if ending == "skip": raise funclearn.Unsupported("There are no <b>pairs</b>.")
if ending == "fail": raise type("Own", (funclearn.NotConverged,), {})("There are no <b>pairs</b>.")
if ending == "namesake": raise type("Unsupported", (Exception,), {})("of another library")
if ending == "crash": import ctypes; ctypes.pythonapi.Py_FatalError(b"last words")
"""
PUBLIC = "from funclearn.datasets import wu2020; wu2020.load_participants(open_data).shape"
NOTEBOOKS = {
    "01_first": (
        "data: str | None = None\nending = 'well'",
        [WRITES.format(name="first"), ENDS, "'last'"],
    ),
    "02_second": ("", [WRITES.format(name="second")]),
    "07_public": ("open_data = None", [WRITES.format(name="public"), PUBLIC, "'last'"]),
}


@pytest.fixture
def out(tmp_path, monkeypatch):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python"}}
    for name, (parameters, code) in NOTEBOOKS.items():
        first = new_code_cell(
            f"seed = 1  # as in rng(seed=1)\nworkers = -1\nout = None\n{parameters}"
        )
        first.metadata.tags = ["parameters"]
        cells = [first, *map(new_code_cell, code)]
        nbformat.write(new_notebook(cells=cells, metadata=kernel), folder / f"{name}.ipynb")
    monkeypatch.setattr(plan, "NOTEBOOKS", folder)
    monkeypatch.delenv("OPEN_DATA", raising=False)
    monkeypatch.setattr(run, "build_site", lambda *_: None)
    return tmp_path / "mes résultats {1}"


def execute_here(source, parameters, folder, stop, cores):
    """A stand-in for a kernel, which takes a second to start."""
    (folder / "notebooks").mkdir(exist_ok=True)
    shutil.copy(source.path, folder / "notebooks" / f"{source.name}.ipynb")
    names = {}
    with suppress(fl.Unsupported):
        for cell in source.read().cells:
            exec(cell.source, names)
            names |= parameters | {"out": folder}
    return []


@pytest.fixture
def funclearn_run(out, capsys, monkeypatch):
    def funclearn_run(*args, kernel=False):
        monkeypatch.setattr(run, "execute", execute if kernel else execute_here)
        status = cli.main(["run", "--out", str(out), *map(str, args)])
        return status, "".join(capsys.readouterr())

    return funclearn_run


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_run_records_itself_and_leaves_its_input_alone(out, funclearn_run, tmp_path):
    study = tmp_path / "mon étude"
    shutil.copytree(STUDY, study)
    before = contents(study)
    status, said = funclearn_run("--data", study, "-p", "seed", "5", kernel=True)
    assert status == 0
    assert "Skipped the analyses of public data in 07_public" in said
    assert contents(study) == before

    written = contents(out)
    record = json.loads(written.pop("run.json"))
    assert record["files"].keys() == written.keys()
    assert record["seed"] == 5
    assert record["inputs"]["data"].keys() == before.keys()
    assert written["tables/second.csv"] == b"5"
    assert not any(str(tmp_path).encode() in content for content in contents(out).values())


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-p", "sed", "2"], "Did you mean 'seed'"),
        (["-p", "seed", "two"], "takes a value like 1"),
        (["-p", "seed", "[1]"], "a whole number"),
        (["02", "-p", "ending", "skip"], "No notebook of this run has"),
        (["01_frist"], "Did you mean '01_first'"),
        (["--data", "nowhere"], "no file or folder 'nowhere'"),
        (["-p", "workers", "0"], "workers is a number of processes"),
        (["elsewhere/01_first.ipynb"], "no notebook at elsewhere/01_first.ipynb"),
    ],
)
def test_mistakes_stop_the_run_before_it_writes(out, funclearn_run, args, message):
    status, said = funclearn_run(*args)
    assert status == 1
    assert message in said
    assert not out.exists()


def test_a_notebook_runs_as_far_as_its_public_data_allows(
    out, funclearn_run, tmp_path, monkeypatch
):
    (tmp_path / "open" / "kwg").mkdir(parents=True)  # as after an earlier download
    monkeypatch.setenv("OPEN_DATA", str(tmp_path / "open"))
    status, said = funclearn_run("07", kernel=True)
    assert status == 0 and "make open-data" in said
    assert (out / "tables" / "public.csv").exists()
    assert "lacks wu2020" in (out / "notebooks" / "07_public.ipynb").read_text()

    (tmp_path / "open" / "wu2020").mkdir()
    (tmp_path / "open/wu2020/participants.csv").write_text(
        "participant,environment,first_task\n1,a,b"
    )
    assert "Skipped" not in funclearn_run("07", kernel=True)[1]
    assert "(1, 3)" in (out / "notebooks" / "07_public.ipynb").read_text()
    recorded = json.loads((out / "run.json").read_text())["inputs"]["open_data"]
    assert list(recorded) == ["wu2020/participants.csv"]


def test_a_copy_on_a_users_own_table_needs_no_public_data(funclearn_run, copy):
    status, said = funclearn_run(copy("07_public", "mine.ipynb", PUBLIC, "'my table'"), kernel=True)
    assert status == 0 and "Skipped" not in said


@pytest.mark.parametrize(
    "typed", ["1e5", "007", "1.10", "1_0", "0x1F", "1,2", "True", "null", "12"]
)
def test_a_label_stays_as_it_was_typed(out, typed):
    made = make_plan(["01"], {"ending": typed, "seed": "12"})
    assert made.given == {"ending": typed, "seed": 12}


@pytest.mark.parametrize(("typed", "value"), [("1e5", "1e5"), ("'1e5'", "1e5"), ("None", None)])
def test_so_does_a_participants_id(typed, value):
    made = make_plan(["04"], {"example_participant": typed, "search_noise_sd": "1e-2"})
    assert made.given == {"example_participant": value, "search_noise_sd": 0.01}


@pytest.mark.parametrize(
    ("tagged", "other", "name"),
    [
        (None, "data = None", "data"),
        (None, "study = fl.load_study(None)", "data"),
        ("seed = 1", "%matplotlib inline\ndata: str = 'pilot'", "data"),
        ("data, seed = None, 1", "", "seed"),
        ("data = None", "seed = 1", "seed"),
    ],
)
def test_a_setting_that_would_not_reach_a_copy_is_refused(
    out, funclearn_run, tmp_path, tagged, other, name
):
    cells = [new_code_cell(tagged, metadata={"tags": ["parameters"]})] if tagged else []
    nbformat.write(new_notebook(cells=[*cells, new_code_cell(other)]), tmp_path / "mine.ipynb")
    status, said = funclearn_run("01", tmp_path / "mine.ipynb", "--data", STUDY, "-p", "seed", "2")
    assert status == 1 and "cannot reach mine.ipynb" in said and f"{name} = ..." in said
    assert not out.exists()


def test_a_study_is_recorded_only_if_some_result_rests_on_it(out, funclearn_run):
    assert "Leave out --data" in funclearn_run("02", "--data", STUDY)[1]
    assert not contents(out)
    funclearn_run("01", "--data", STUDY)
    assert funclearn_run("02", "--data", STUDY)[0] == 0


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_site_that_fails_costs_no_result(out, funclearn_run, monkeypatch, error):
    def build(results, record, _):
        (results / "site").mkdir()
        (results / "site" / "index.html").write_text("")
        if record["seed"] == 2:
            assert (out / "tables" / "second.csv").read_text() == "2"  # so a kill is safe too
            raise error

    monkeypatch.setattr(run, "build_site", build)
    assert funclearn_run("02")[0] == 0 and (out / "site").exists()
    status, said = funclearn_run("02", "-p", "seed", "2")
    assert status and f"The results are in {out}" in said
    assert ("could not be built: MemoryError" in said) == (error is MemoryError)
    written = contents(out)
    assert json.loads(written.pop("run.json"))["files"].keys() == written.keys()
    assert written["tables/second.csv"] == b"2" and not (out / "site").exists()


def test_the_output_may_not_lie_in_the_study(out, funclearn_run):
    shutil.copytree(STUDY, out)
    assert "never written to" in funclearn_run("--data", out)[1]


def test_a_failed_run_keeps_the_results_and_its_notebook(out, funclearn_run):
    funclearn_run("01")
    before = contents(out)
    status, said = funclearn_run("01", "-p", "seed", "2", "-p", "ending", "error", kernel=True)
    (failed,) = (out / "failed").iterdir()
    assert status == 1
    assert "ZeroDivisionError" in said
    assert str(failed) in said
    assert "ZeroDivisionError" in failed.read_text()
    assert contents(out) == before | {f"failed/{failed.name}": failed.read_bytes()}
    funclearn_run("01")
    assert not (out / "failed").exists()


def add_notebook(name, code):
    notebook = nbformat.read(plan.NOTEBOOKS / "02_second.ipynb", as_version=4)
    notebook.cells[1].source = code
    nbformat.write(notebook, plan.NOTEBOOKS / f"{name}.ipynb")


def test_each_notebook_owns_its_files_and_the_summary_sees_them_all(out, funclearn_run):
    add_notebook(plan.SUMMARY, "import os; print(sorted(os.listdir(f'{out}/tables')))")
    add_notebook("11_later", WRITES.format(name="later"))
    status, said = funclearn_run()
    assert status == 0
    about = json.loads((out / "run.json").read_text())["notebooks"]
    assert about["01_first"]["files"] == ["notebooks/01_first.ipynb", "tables/first.csv"]
    assert about[plan.SUMMARY]["files"] == [f"notebooks/{plan.SUMMARY}.ipynb"]
    assert "['first.csv', 'later.csv', 'public.csv', 'second.csv']" in said


def test_a_file_that_a_notebook_left_open_is_saved(out, funclearn_run):
    add_notebook("03_careless", "class Log: file = open('tables.txt', 'w')\nLog.file.write('kept')")
    assert funclearn_run("03", kernel=True)[0] == 0
    assert (out / "tables.txt").read_text() == "kept"


def test_a_runs_pdfs_spend_no_time_on_layout_tables(out, funclearn_run):
    # The setting is private to fontTools, so a new version may ignore it.
    check = "from fontTools.subset import Options\nassert 'GPOS' in Options().drop_tables"
    add_notebook("03_fonts", check)
    assert funclearn_run("03", kernel=True)[0] == 0


def test_a_failure_ends_the_notebook_beside_it(out, funclearn_run, tmp_path):
    mark = tmp_path / "pid"
    wait = f"import os, pathlib, time; mark = pathlib.Path({str(mark)!r})\n"
    add_notebook("01_first", wait + "mark.write_text(str(os.getpid())); time.sleep(3600)")
    add_notebook("02_second", wait + "while not mark.exists(): time.sleep(0.1)\n1 / 0")
    status, said = funclearn_run("-p", "workers", "2", kernel=True)
    assert status == 1 and "02_second stopped with ZeroDivisionError" in said
    assert [path.name[:2] for path in (out / "failed").iterdir()] == ["02"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)


@pytest.mark.parametrize(("ending", "word"), [("skip", "Skipped"), ("fail", "Failed")])
def test_an_analysis_without_a_result_ends_its_page(out, funclearn_run, ending, word):
    status, said = funclearn_run("01", "-p", "ending", ending, kernel=True)
    assert status == 0
    assert f"01_first: {word}: the rest of this page. There are no <b>pairs</b>." in said
    last = nbformat.read(out / "notebooks" / "01_first.ipynb", 4).cells[-1]
    assert "no &lt;b&gt;pairs" in last.outputs[0].data["text/html"]


def test_another_librarys_exception_of_the_same_name_stops_the_run(funclearn_run):
    status, said = funclearn_run("01", "-p", "ending", "namesake", kernel=True)
    assert status == 1
    assert "stopped with Unsupported: of another library" in said


def test_a_users_python3_kernel_does_not_replace_ours(funclearn_run, tmp_path, monkeypatch):
    (theirs := tmp_path / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Theirs", "language": "python"}
    (theirs / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assert funclearn_run("02", kernel=True)[0] == 0


def test_a_kernel_that_cannot_start_says_why(funclearn_run, tmp_path, monkeypatch):
    (tmp_path / "ipykernel_launcher.py").write_text("raise ImportError('a broken install')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    status, said = funclearn_run("02", kernel=True)
    assert status == 1
    assert "ImportError: a broken install" in said


def test_a_kernel_that_dies_leaves_its_last_words(funclearn_run):
    status, said = funclearn_run("01", "-p", "ending", "crash", kernel=True)
    assert status == 1
    assert "last words" in said


def test_a_tilde_is_the_home_folder(out, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(run, "execute", execute_here)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STUDY, cli.parser().parse_args(["simulate", "~/study"]).folder)
    assert cli.main(["run", "01", "--data", "~/study", "--out", "~/x"]) == 0
    assert (tmp_path / "home" / "x" / "run.json").exists()
    assert not (tmp_path / "~").exists()


@pytest.fixture
def copy(out, tmp_path):
    def copy(original, name, old, new):
        notebook = nbformat.read(plan.NOTEBOOKS / f"{original}.ipynb", 4)
        for cell in notebook.cells:
            cell.source = cell.source.replace(old, new)
        (path := tmp_path / "work {0}" / name).parent.mkdir(exist_ok=True)
        nbformat.write(notebook, path)
        return path

    return copy


def test_a_copy_under_a_new_name_joins_its_original_without_overwriting_it(
    out, funclearn_run, copy
):
    mine = copy("02_second", "my copy.ipynb", "str(seed)", "open('beside.txt').read()")
    mine.with_name("beside.txt").write_text("mine")
    funclearn_run("02")
    assert funclearn_run(mine, kernel=True)[0] == 0
    assert (out / "tables" / "second.csv").read_text() == "1"
    assert (out / "copies" / "my-copy" / "tables" / "second.csv").read_text() == "mine"
    ran = json.loads((out / "run.json").read_text())["notebooks"]
    assert ran["02_second"]["copy"] is None
    digest = hashlib.sha256(mine.read_bytes()).hexdigest()
    assert ran["my-copy"]["copy"] == {"file": "my copy.ipynb", "sha256": digest}
    assert not any(str(mine.parent.parent).encode() in text for text in contents(out).values())


def test_a_copy_under_our_name_takes_its_place(out, funclearn_run, copy, monkeypatch):
    monkeypatch.setattr(run, "SUMMARY", "02_second")
    mine = copy("01_first", "01_first.ipynb", "str(seed)", "'mine'")
    assert "Two notebooks are named 01_first" in funclearn_run("01", mine)[1]
    funclearn_run()
    assert "may quote another version of 01_first" in funclearn_run(mine)[1]
    assert funclearn_run(mine, "02", kernel=True)[0] == 0
    assert contents(out / "tables") == {
        "first.csv": b"mine",
        "second.csv": b"1",
        "public.csv": b"1",
    }


def test_data_that_a_copy_names_is_checked_and_recorded(out, funclearn_run, copy):
    mine = copy("01_first", "mine.ipynb", "data: str | None = None", "data = 'pilot'")
    assert "no file or folder" in funclearn_run(mine)[1]
    shutil.copytree(STUDY, mine.with_name("pilot"))
    assert funclearn_run(mine, kernel=True)[0] == 0
    record = json.loads((out / "run.json").read_text())
    assert record["parameters"] == {"data": "pilot"}
    assert "learning.csv" in record["inputs"]["data"]


@pytest.mark.parametrize("content", ["", "print(1)", "[]", "{}", '{"nbformat": 4}'])
def test_a_file_that_is_no_notebook_is_refused(funclearn_run, tmp_path, content):
    (tmp_path / "mine.ipynb").write_text(content)
    assert "not a readable notebook" in funclearn_run(tmp_path / "mine.ipynb")[1]


def test_runs_join_only_when_their_settings_agree(out, funclearn_run):
    funclearn_run("01")
    status, said = funclearn_run("02", "-p", "seed", "2")
    assert status == 1
    assert "holds 01_first from a run with other seed" in said
    funclearn_run("02")
    assert list(json.loads((out / "run.json").read_text())["notebooks"]) == list(NOTEBOOKS)[:2]
    funclearn_run("-p", "seed", "2")
    assert set(contents(out / "tables").values()) == {b"2"}


@pytest.mark.parametrize(
    "name", ["run.json", "tables/first.csv", "notebooks/01_first.ipynb", "tables"]
)
def test_a_users_file_is_never_overwritten(out, funclearn_run, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    status, said = funclearn_run("01")
    assert status == 1
    assert "did not write" in said
    assert contents(out) == {name: b"mine"}


def test_a_rerun_keeps_users_files_and_refuses_edited_ones(out, funclearn_run):
    funclearn_run("01")
    (out / "tables" / "notes.txt").write_text("mine")
    assert funclearn_run("01", "-p", "seed", "2")[0] == 0
    (out / "tables" / "first.csv").write_text("edited")
    assert "tables/first.csv" in funclearn_run("01")[1]
    assert contents(out / "tables") == {"notes.txt": b"mine", "first.csv": b"edited"}


def test_a_run_killed_while_moving_in_is_completed_by_the_next(out, funclearn_run, monkeypatch):
    funclearn_run("01")
    move = shutil.move

    def move_one(source, target):
        move(source, target)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(shutil, "move", move_one)
        funclearn_run("01", "-p", "seed", "2")
    assert not (out / "run.json").exists()
    with OutputFolder(out).opened():
        assert json.loads((out / "run.json").read_text())["seed"] == 2
        assert (out / "tables" / "first.csv").read_text() == "2"


def test_an_interrupt_while_moving_in_leaves_the_new_run_whole(out, funclearn_run, monkeypatch):
    funclearn_run()
    (plan.NOTEBOOKS / "02_second.ipynb").unlink()
    move = shutil.move

    def interrupted(source, target):
        monkeypatch.setattr(shutil, "move", move)
        raise KeyboardInterrupt

    monkeypatch.setattr(shutil, "move", interrupted)
    assert funclearn_run("-p", "seed", "2")[0] == 130
    written = contents(out)
    assert json.loads(written.pop("run.json"))["files"].keys() == written.keys()
    assert contents(out / "tables") == {"first.csv": b"2", "public.csv": b"2"}


SECOND_PROCESS = """
import pathlib, signal, sys, funclearn.resources
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it
funclearn.resources.NOTEBOOKS = pathlib.Path(sys.argv[1])
from funclearn.cli import main
sys.exit(main(["run", "01", "--out", sys.argv[2], "-p", "seed", "2", "-p", "ending", "hang"]))
"""


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_a_second_run_is_refused_and_an_interrupt_loses_nothing(out, funclearn_run, interrupt):
    funclearn_run("01")
    before = contents(out)
    command = [sys.executable, "-c", SECOND_PROCESS, plan.NOTEBOOKS, out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as other:
        try:
            while other.poll() is None and not list(out.glob(".*/*/tables/first.csv")):
                time.sleep(0.1)
            assert "Another run is writing" in funclearn_run("01")[1]
        finally:
            other.send_signal(interrupt)
        said = other.communicate(timeout=60)[1]
    assert other.returncode == 130
    assert "interrupted" in said
    assert "Traceback" not in said, said
    assert contents(out) == before
