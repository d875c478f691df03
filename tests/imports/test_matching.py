"""Where files belong, and which labels and options they get."""

import pytest

from reviewapp.base.refusals import Refused
from reviewapp.imports.plan import ImportOptions, Place, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Group, Item, Project
from reviewapp.renderings.io import importing
from reviewapp.review import decisions
from tests import pictures


def files(*names):
    return {name: pictures.tiny(seed) for seed, name in enumerate(names)}


def labelled():
    return dict(Item.objects.exclude(label="").values_list("path", "label"))


@pytest.mark.parametrize(
    ("pattern", "path", "place"),
    [
        ("", "2027/coupe/front/C1.png", ("2027/coupe", "front", "C1")),
        ("", "C1.5.png", ("", "origin", "C1.5")),
        ("{model}/{configuration}/{view}", "old/coupe/C1/front.png", ("coupe", "front", "C1")),
        ("{configuration}_{view}", "C1_exterior_front.png", ("", "exterior_front", "C1")),
        ("{view}_{configuration}.png", "exterior_front_C1.PNG", ("", "exterior_front", "C1")),
        ("{model}/{view}/{configuration}", "front/C1.png", ("origin", "front", "C1")),
        ("*-{configuration}", "side/render-C1.png", ("", "side", "C1")),
    ],
)
def test_a_path_gives_model_view_and_configuration(pattern, path, place):
    planned = importing.RenderingsImporter().plan(
        Project(), ImportOptions(origin="origin", pattern=pattern), [SourceFile(path, 0, "", bytes)], Report()
    )
    assert planned.places == {path: Place(*place)}


@pytest.mark.parametrize("pattern", ["plain", "{colour}", "{view}/{view}", "{view}*a*b*c*d"])
def test_a_pattern_that_makes_no_sense_is_refused(pattern):
    with pytest.raises(Refused, match="A pattern"):
        importing.RenderingsImporter().plan(Project(), ImportOptions(pattern=pattern), [], Report())


def test_a_file_that_does_not_fit_the_pattern_is_named(bring):
    report = bring(files("C1_front.png", "logo.png"), pattern="{configuration}_{view}")
    assert (report.added, [path for path, _ in report.problems]) == (1, ["logo.png"])


def test_columns_place_a_file(bring):
    bring(files("x.png"), labels="File Name;Car model;Camera;Config;Verdict\nx.png;van;rear;C9;NOK")
    found = Item.objects.values_list("scope__family", "scope__name", "group__name", "label")
    assert found.get() == ("van", "rear", "C9", "defective")


@pytest.mark.parametrize(
    "written", ["side\\a.png", "./side/a.png", "SIDE/A.PNG", "a.png", "C:\\r\\side\\a.png"]
)
def test_a_path_is_recognised_however_it_is_written(bring, written):
    bring(files("side/a.png", "side/b.png"), labels=f"file,label\n{written},OK")
    assert labelled() == {"side/a.png": "ok"}


@pytest.mark.parametrize("typed", ["Side", "side.", "\uff53\uff49\uff44\uff45"])
def test_a_view_typed_another_way_is_no_new_view(project, bring, typed):
    bring(files("side/a.png", "side/b.png"), labels=f"file,view,label\nside/a.png,{typed},O.K.")
    assert (project.scopes.get().name, labelled()) == ("side", {"side/a.png": "ok"})


def test_a_name_that_several_views_share_needs_its_view(bring):
    report = bring(files("front/a.png", "rear/a.png"), labels="file,view,label\na.png,,ok\na.png,rear,bad")
    assert labelled() == {"rear/a.png": "defective"}
    assert "match several files" in report.notes[0]


def test_rows_that_cannot_be_used_are_reported_and_label_nothing(bring):
    table = "file,label\ns/a.png,banana\ns/b.png,ok\ns/b.png,defective\ns/c.png,ok\ns/gone.png,ok\ns/d.png,1"
    notes = " ".join(bring(files("s/a.png", "s/b.png", "s/c.png", "s/d.png"), labels=table).notes)
    assert labelled() == {"s/c.png": "ok"}
    for words in ("line 2, s/a.png, “banana”", "disagree (1): s/b.png", "line 6, s/gone.png", "“1”"):
        assert words in notes


def test_a_later_file_corrects_imported_labels_but_not_a_persons(bring, reviewer):
    bring(files("s/a.png", "s/b.png"), labels="file,label\ns/a.png,ok")
    decisions.record(item=Item.objects.get(path="s/b.png"), reviewer=reviewer, label="ok")
    report = bring({}, labels="file,label\ns/a.png,defective\ns/b.png,defective")
    assert labelled() == {"s/a.png": "defective", "s/b.png": "ok"}
    assert "s/b.png" in report.notes[0]


def test_the_label_of_a_refused_file_does_not_land_on_the_older_image(bring):
    bring(files("s/a.png"))
    bring({"s/a.png": b"broken"}, labels="file,label\ns/a.png,defective")
    assert labelled() == {}


def test_options_go_to_their_configuration_and_add_up(bring):
    table = "model,configuration,paint\ncoupe,c1,red\nvan,C1,blue\nvan,C7,grey"
    report = bring(files("coupe/front/C1.png", "coupe/rear/C1.png", "van/front/C1.png"), options=table)
    assert "line 4, C7" in report.notes[0]
    bring({}, options="configuration,rims\nC1,steel")
    assert dict(Group.objects.values_list("family", "details")) == {
        "coupe": {"paint": "red", "rims": "steel"},
        "van": {"paint": "blue", "rims": "steel"},
    }


def test_options_that_disagree_are_left_out(bring):
    report = bring(files("s/C1.png"), options="configuration,paint\nC1,red\nC1,blue")
    assert Group.objects.get().details == {}
    assert "disagree" in report.notes[0]
