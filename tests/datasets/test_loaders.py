"""The loaders, on made-up files in the authors' layouts."""

import numpy as np
import pytest

from funclearn import InputError, Unsupported
from funclearn.datasets import dynamic_function, function_estimation
from funclearn.datasets.function_estimation import GRID

SAMPLES = "email,name,seaName,sample_num,x,t\n" + "".join(
    f"a@example.org,{name},smooth_1,{k},{k / 7},0.5\n" for name in ["Zoe", "NA"] for k in range(8)
)


def save(folder, file, text):
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(text)
    return folder


def test_samples_keep_nothing_personal(tmp_path, monkeypatch):
    monkeypatch.setenv("OPEN_DATA", str(save(tmp_path, dynamic_function.FILE, SAMPLES)))
    samples = dynamic_function.load_samples()
    assert list(samples) == ["participant", "round", "kind", "trial", "x", "outcome"]
    assert samples.participant.tolist() == [1] * 8 + [2] * 8


def test_absent_data_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("OPEN_DATA", raising=False)
    with pytest.raises(Unsupported, match="make open-data"):
        dynamic_function.load_samples()
    for folder in [tmp_path / "typo", tmp_path]:
        with pytest.raises(InputError, match="no public data in") as raised:
            dynamic_function.load_samples(folder)
        assert not isinstance(raised.value, Unsupported)
    (tmp_path / "kwg").mkdir()
    with pytest.raises(Unsupported, match="lacks dynamic-function"):
        dynamic_function.load_samples(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLES[: SAMPLES.rindex("a@")], "should have 8 rows"),
        (SAMPLES[:-5], "not the expected table"),
        (SAMPLES.replace("seaName", "other"), "not the expected table"),
    ],
    ids=["a row short", "cut inside a row", "a column short"],
)
def test_a_damaged_copy_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        dynamic_function.load_samples(save(tmp_path, dynamic_function.FILE, text))


def test_made_up_drawings(tmp_path):
    # Twelve people draw level lines at 0, 0.01, … from −0.61 to 0.61, on one set at two zooms.
    points = [(-0.51, 0.1), (0, 0.4), (0.51, 0.2)]
    stimuli = "".join(f"1,{z},{x / z},{y / z},3,{z},1\n" for z in (1, 2) for x, y in points)
    along = np.linspace(-1, 1, 40).clip(-0.61, 0.61)
    lines = "".join(f"{p},{z},{x},{p / 100}\n" for p in range(12) for z in (1, 2) for x in along)
    save(tmp_path, function_estimation.STIMULI, stimuli)
    drawings = function_estimation.load_drawings(
        save(tmp_path, function_estimation.RESPONSES, lines)
    )
    assert (drawings.curves, drawings.plots.point_set.tolist()) == (24, [1, 1])
    assert np.isnan(drawings.heights[:, :, np.abs(GRID) > 0.61]).all()
    assert drawings.heights[:, 1, 40] == pytest.approx(np.arange(12) / 100)
    assert drawings.inside.sum(axis=1).tolist() == [41, 21]
