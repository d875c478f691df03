import pytest

from reviewapp.base.refusals import Refused
from reviewapp.exports.interface import source_for
from reviewapp.projects.models import Project


@pytest.mark.parametrize(("asked", "source"), [(None, "reviewed"), ("raw", "raw")])
def test_a_workflow_has_a_default_source(asked, source):
    assert source_for(Project(kind="claims"), asked) == source


def test_a_source_that_the_workflow_lacks_is_refused():
    with pytest.raises(Refused, match="no source “other”"):
        source_for(Project(kind="claims"), "other")
