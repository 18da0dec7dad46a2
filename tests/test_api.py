"""The public names, as a prompt or a notebook meets them."""

import inspect
import pydoc
from pathlib import Path

import pytest

import abductor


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
