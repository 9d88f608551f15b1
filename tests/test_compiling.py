import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.lengthy
HEADER = "from funclearn.compiling import jit\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inner.py").write_text(HEADER + "@jit()\ndef inner():\n    return 1\n")
    (tmp_path / "outer.py").write_text(
        HEADER + "from inner import inner\n@jit()\ndef outer():\n    return inner()\n"
    )
    return tmp_path


def answer_and_cache_hits(folder, **environment):
    program = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_an_edit_to_a_function_in_another_file_is_compiled(folder):
    assert answer_and_cache_hits(folder) == ["1", "0"]
    assert answer_and_cache_hits(folder) == ["1", "1"]
    inner = folder / "inner.py"
    inner.write_text(inner.read_text().replace("return 1", "return 2"))
    assert answer_and_cache_hits(folder) == ["2", "0"]


def test_two_processes_that_start_together_compile_once(folder):
    with ThreadPoolExecutor(2) as threads:
        answers = list(threads.map(answer_and_cache_hits, [folder, folder]))
    assert sorted(answers) == [["1", "0"], ["1", "1"]]


def test_code_runs_where_no_cache_can_be_written(folder):
    # A file in the folder's place stops even root, whom permissions do not.
    blocked = folder / "__pycache__"
    blocked.touch()
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert answer_and_cache_hits(folder, **home) == ["1", "0"]
    assert not list(folder.rglob("*.nbi"))
