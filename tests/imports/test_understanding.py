import pytest

from reviewapp.imports import importer, understanding
from reviewapp.imports.plan import Attachment, ImportOptions
from reviewapp.imports.sources import SourceFile
from reviewapp.projects import lifecycle
from tests import pictures

pytestmark = pytest.mark.django_db


def run(kind, paths, **options):
    entries = [SourceFile(path, 0, "", lambda n=n: pictures.tiny(n)) for n, path in enumerate(paths)]
    project, asked = lifecycle.draft(kind=kind, slug="new"), ImportOptions(**options)
    return importer.run(project=project, entries=entries, options=asked, progress=lambda *_: None)


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_report_of_renderings_tells_how_columns_and_paths_were_understood(dry_run):
    labels = Attachment("l.csv", "Image,Verdict,備考\ncoupe/side/表.png,fail,x\n".encode("cp932"))
    options = Attachment("o.csv", "Config,色\n表,赤\n".encode("cp932"))
    paths = ["coupe/side/表.png"]
    report = run("renderings", paths, labels=labels, options=options, encoding="cp932", dry_run=dry_run)
    assert report.columns == {
        "l.csv": {"Image": "file", "Verdict": "label", "備考": ""},
        "o.csv": {"Config": "configuration", "色": "option"},
    }
    example = {"Car model": "coupe", "View": "side", "Configuration": "表", "Label": "defective"}
    assert report.examples == [{"File": paths[0], **example}] * dry_run


def test_a_report_of_vehicles_shows_plates_in_the_encoding_that_was_named():
    table = "Photo;Driver;Registration;Decision\nv1/a.png;Ю1;Ж001ДЛ77;ok\nv2/b.png;;;declined\n"
    labels = Attachment("v.csv", table.encode("cp1251"))
    report = run("vehicles", ["v1/a.png", "v2/b.png"], labels=labels, encoding="cp1251", dry_run=True)
    assert report.columns["v.csv"]["Registration"] == "plate"
    assert [list(example.values()) for example in report.examples] == [
        ["v1/a.png", "Ж001ДЛ77", "Ю1", "Ж001ДЛ77", "approved"],
        ["v2/b.png", "v2", "", "", "rejected"],
    ]


def test_examples_show_the_rare_beside_the_common():
    files = [("side", n) for n in range(500)] + [("front", 0), ("rear", 0)]
    chosen = understanding.examples(files, lambda file: {"File": str(file), "View": file[0]})
    assert len(chosen) == understanding.EXAMPLES
    assert {example["View"] for example in chosen} == {"side", "front", "rear"}


def test_options_that_are_typed_in_several_ways_are_one_option(project, bring):
    rows = "configuration,paint,rims\nC1.,red,19\nC2,Red.,19.0\n\uff233,red,19\n"
    bring({f"side/C{n}.png": pictures.tiny(n) for n in (1, 2, 3)}, options=rows)
    assert [group.details for group in project.groups.all()] == [{"paint": "red", "rims": "19"}] * 3


def test_rows_of_units_and_sums_are_no_vehicles():
    table = Attachment("v.csv", b"vehicle,plate,weight\n-,-,kg\nv1,AB 123,900\nTotal,,900\n")
    report = run("vehicles", [], labels=table, dry_run=True)
    assert [example["Vehicle"] for example in report.examples] == ["v1"]
    assert report.notes == ["Rows of v.csv that are no vehicle (2): line 2, -; line 4, Total"]
