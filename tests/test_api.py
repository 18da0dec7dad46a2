"""The public names, as a prompt or a notebook meets them."""

import inspect
import pydoc
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

import abductor
from abductor.engine.settings import Settings
from abductor.genetic.options import GeneticOptions
from abductor.model.filter import Filter


@pytest.mark.parametrize("name", abductor.__all__)
def test_signatures_and_help_work(name):
    public = getattr(abductor, name)
    assert inspect.getdoc(public).split("\n")[0] in pydoc.render_doc(public)
    members = [member for _, member in inspect.getmembers(public, inspect.isfunction)]
    for function in members if inspect.isclass(public) else [public]:
        assert isinstance(inspect.signature(function), inspect.Signature)


def test_a_warning_points_at_the_users_own_line():
    network = Path(__file__).parent / "formats" / "quirks" / "net-counts.net"
    with pytest.warns(abductor.NetworkWarning) as caught:
        abductor.kmpe(network)
    assert {warning.filename for warning in caught} == {__file__}


def test_none_is_the_default_of_every_option(tmp_path):
    def blanks(function, *others):
        keywords = inspect.signature(function).parameters.values()
        return dict.fromkeys([*(k.name for k in keywords if k.default is not k.empty), *others])

    options = [f.name for kind in (Settings, Filter, GeneticOptions) for f in fields(kind)]
    options += blanks(abductor.compile)
    expected = abductor.kmpe("asia").explanations
    for function in abductor.kmpe, abductor.why:
        assert function("asia", **blanks(function, *options)).explanations == expected
    frame = pd.DataFrame({"xray": ["yes", "no"]})
    answers = abductor.kmpe_frame("asia", frame, **blanks(abductor.kmpe_frame, *options))
    pd.testing.assert_frame_equal(answers, abductor.kmpe_frame("asia", frame))
    frame.to_csv(tmp_path / "in.csv", index=False)
    files = tmp_path / "in.csv", tmp_path / "out.csv"
    assert abductor.run_batch("asia", *files, **blanks(abductor.run_batch, *options)).written == 2
    chosen = blanks(abductor.compare, "method", "schedule", "seed") | {"runs": 1, "generations": 1}
    assert [*abductor.compare("asia", **chosen).runs] == ["ga", "arsga"]
    with pytest.raises(TypeError, match="sed"):
        abductor.kmpe("asia", sed=None)


def test_compare_spells_its_options_as_the_command_does():
    short = {"runs": 1, "generations": 1}
    assert [*abductor.compare("asia", method="ga", **short).runs] == ["ga"]
    assert [*abductor.compare("asia", schedule="arsga-default", **short).runs] == ["arsga-default"]
