import runpy
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from fastci._cli import demo, main
from tests.plot.drawn import texts_of


def test_the_demo_draws_its_own_results(pyplot, monkeypatch, tmp_path, capsys):
    seen = []

    def spy(solved, draw=demo.draw_sheet):
        seen.extend([solved, draw(solved)])
        return seen[-1]

    monkeypatch.setattr(demo, "draw_sheet", spy)
    assert main(["demo", "--plot", str(path := tmp_path / "sheet.PNG")]) == 0
    assert f"The pictures are in {path}" in capsys.readouterr().out
    assert pyplot.imread(path).std() > 0.1
    assert not pyplot.get_fignums()
    solved, figure = seen
    assert [ax.texts[-1].get_text().lower() for ax in figure.axes[:6]] == [
        name.lower() for name in demo.CASES
    ]
    assert_array_equal(figure.axes[0].lines[0].get_ydata(), solved["backpropagation"][1].loss_curve_)
    assert f"{solved['junction tree'][1]['cancer'][0, 0]:.1%}" in texts_of(figure.axes[5].texts)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("a.txt", "must end in one of .png"),
        ("a", "must end"),
        ("no/a.png", "no folder 'no'"),
        ("folder.png", "cannot be written"),
    ],
)
def test_a_bad_file_is_refused_before_the_run(monkeypatch, tmp_path, capsys, file, message):
    monkeypatch.chdir(tmp_path)
    Path("folder.png").mkdir()
    with pytest.raises(SystemExit, match="2"):
        main(["demo", "--plot", file])
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out


def test_without_matplotlib_the_demo_names_the_extra(monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):  # noqa: PT012
        patch.setitem(sys.modules, "matplotlib", None)
        main(["demo", "--plot", "a.png"])
    assert "pip install 'fastci[plot]'" in capsys.readouterr().err


def test_a_file_that_fails_late_is_reported(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(demo, "CASES", {})
    assert demo.run(tmp_path / "gone" / "a.png") == 1
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.slow
def test_the_gallery_can_be_drawn_again(pyplot, monkeypatch, tmp_path):
    images = Path(__file__).parents[2] / "docs" / "images"
    monkeypatch.setattr(sys, "argv", ["gallery.py", str(tmp_path)])
    runpy.run_path(str(images / "gallery.py"), run_name="__main__")
    for name in ("demo.png", "models.png", "searches.png"):
        assert pyplot.imread(tmp_path / name).shape == pyplot.imread(images / name).shape
