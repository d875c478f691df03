"""Names as people write them, and cells that cannot be used."""

import json

from django.core.management import call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from ml import filenames
from reviewapp.review import schedule
from tests import pictures

NO_BREAK, PERSIAN = "C\u00a01", "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"


def test_paths_keep_their_spaces_and_joiners_so_a_second_import_finds_them(project, bring):
    files = {f"side/{name}.png": pictures.tiny(n) for n, name in enumerate([NO_BREAK, PERSIAN])}
    report = bring(files | {f"side/{NO_BREAK}\n.png": b""})
    assert report.problems[0][0] == f"side/{NO_BREAK}\ufffd.png"
    again = bring(files, labels="file,label\n" + "".join(f"{path},ok\n" for path in files))
    assert again.unchanged == 2
    assert dict(project.items.values_list("path", "label")) == dict.fromkeys(files, "ok")


def test_a_bad_cell_costs_its_row(project, bring):
    files = {f"side/{name}.png": pictures.tiny(n) for n, name in enumerate("abc")}
    rows = f"side/a.png,ok,{'v' * 201},\nside/b.png,ok,,{'n' * 2001}\nside/c.png,ok,,\n"
    report = bring(files, labels=f"file,label,view,note\n{rows}")
    assert dict(project.items.values_list("path", "label")) == {"side/b.png": "", "side/c.png": "ok"}
    ((path, reason),), (note,) = report.problems, report.notes
    assert (path, "line 2" in reason, "line 3, side/b.png" in note) == ("side/a.png", True, True)


def test_heat_maps_are_written_for_names_of_any_length(project, stock, bring, learner, run_jobs, tmp_path):
    stock(20, labelled=16)
    fitting, *long = [f"side/{'a' * 247}.png", f"side/{'é' * 125}.png", f"{'d' * 300}/side/x.png"]
    bring(
        {path: pictures.tiny(100 + n) for n, path in enumerate([fitting, *long])},
        pattern="{view}/{configuration}",
    )
    schedule.retrain(project=project)
    run_jobs()
    call_command("export", "cars", "--format=heatmaps", "--out", tmp_path)
    cut = json.loads((tmp_path / "long-names.json").read_text(encoding="utf-8"))
    assert sorted(cut.values()) == sorted(f"{path}.png" for path in long)
    assert all((tmp_path / name).is_file() for name in [*cut, f"{fitting}.png"])
    assert len(list(tmp_path.rglob("*.png"))) == 23


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(start=st.text("aé車🚗", min_size=60, max_size=300))
def test_names_that_differ_only_at_their_ends_get_files_of_their_own(tmp_path_factory, start):
    with filenames.Folder(tmp_path_factory.mktemp("out")) as folder:
        for ending in "12":
            folder.path(f"{start}/{start}{ending}", ".damage.png").touch(exist_ok=False)
