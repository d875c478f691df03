"""Which layer a class goes to."""

import pytest

from ml.segments.formats.labels import Category
from reviewapp.base.refusals import Refused
from reviewapp.claims.services import classes
from reviewapp.claims.services.class_names import guess_layer
from reviewapp.projects.models import Project

NAMES = {
    "parts": "_background_,back_left_light,front_glass,tailgate,Bonnet,Boot,Windscreen,headlamp,Dickey,"
    "FrontBumper,Quarter-panel,rear view mirror,A-pillar,Tyres,sideskirt,number plate",
    "damage": "door_dent,DamagedBumper,damage,lost parts,Crushed,Breakage,tire flat,glass shatter,dent/ding",
    None: "no damage,undamaged,NoDamage,non-damaged door,damage free,car,cizik,punctured,punctured tyre,"
    "class 1,front,Delle,царапина,far_hasar,door çizik,accident,",
}


def test_only_plain_english_words_tell_a_layer():
    expected = {name: layer for layer, names in NAMES.items() for name in names.split(",")}
    expected |= {name: layer for layer, names in classes.DEFAULTS.items() for name in names.split()}
    assert {name: guess_layer(name) for name in expected} == expected


def test_a_supercategory_decides_if_it_is_a_layer():
    assert [guess_layer("door", above) for above in ("Damage", "car")] == ["damage", "parts"]


def test_an_export_says_the_layer_wherever_the_name_does_not(project):
    incoming = [
        ("damage", "cizik", "car"),
        ("parts", "kaput", ""),
        ("damage", "hood", ""),
        ("damage", "dent", "x"),
    ]
    classes.adopt(project, [(layer, Category(None, name, above)) for layer, name, above in incoming])
    said = {c.name: c.supercategory for c in classes.numbered(project).values()}
    assert said == {"cizik": "damage", "kaput": "parts", "hood": "damage", "dent": "x"}


def test_peeking_writes_nothing(project):
    for each in (project, Project(slug="new")):
        assert classes.called("Front Door", classes.peek(each)).name == "front_door"
    assert not project.categories.exists()


def test_two_incoming_classes_may_be_one(project):
    first, second = classes.adopt(project, [("damage", Category(n, "cizik")) for n in (1, 2)])
    assert (first.pk, second.number) == (second.pk, 1)


def test_a_name_that_the_other_layer_uses_is_refused_but_an_unused_default_gives_way(project):
    classes.adopt(project, [("damage", Category(1, "Hood"))])
    assert [c.layer for c in classes.listed(project) if c.name.lower() == "hood"] == ["damage"]
    with pytest.raises(Refused, match="move it to parts on the Classes page"):
        classes.adopt(project, [("parts", Category(1, "hood"))])
