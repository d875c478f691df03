import pytest

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base.refusals import Refused
from reviewapp.watching import locations

PAGE = "/projects/cars/watches/"


def test_a_site_admin_adds_a_watch_and_a_project_admin_runs_it(
    project, site_admin, owner, signed_in, tmp_path
):
    root, admin = signed_in(site_admin), signed_in(owner)
    form = {"source": f"{tmp_path}/in/", "minutes": 10}
    assert admin.post(PAGE, form).status_code == 403
    assert "A pattern uses" in root.post(PAGE, form | {"pattern": "{nothing}"}).text
    assert [root.post(PAGE, form).status_code for _ in range(2)] == [302, 302]
    assert "already" in root.post(PAGE, form | {"source": f"{tmp_path}/in/side"}).text

    watch = project.watches.get()
    assert f"{tmp_path}/in<" in admin.get(PAGE).text
    project.jobs.all().delete()
    admin.post(f"{PAGE}{watch.pk}/look/")
    assert project.jobs.get().requested_by == owner
    admin.post(f"{PAGE}{watch.pk}/remove/")
    assert (project.watches.count(), project.jobs.get().state) == (0, "cancelled")
    for from_an_older_page in ("look", "remove"):
        assert "no longer watched" in root.post(f"{PAGE}{watch.pk}/{from_an_older_page}/", follow=True).text
    assert [
        (entry.by, entry.detail)
        for entry in AuditEntry.objects.filter(action=AuditAction.WATCH).order_by("pk")
    ] == [
        (site_admin, f"Watches {tmp_path}/in every 10 minutes"),
        (owner, f"Stopped watching {tmp_path}/in"),
    ]


def test_a_folders_name_may_hold_a_no_break_space_but_no_control_character():
    assert locations.checked("/srv/new\xa0cars") == "/srv/new\xa0cars"
    with pytest.raises(Refused, match="control characters"):
        locations.checked("/srv/new\ncars")


def test_our_own_folder_is_refused_by_every_way_into_it(settings, tmp_path):
    settings.HOME = home = tmp_path / "around/home"
    home.mkdir(parents=True)
    (home / "files").symlink_to(tmp_path / "disk")
    (tmp_path / "link").symlink_to(home)
    for source in ("around", "around/home", "around/home/cache", "link", "link/files", "disk/projects/2"):
        with pytest.raises(Refused, match="own data folder"):
            locations.checked(f"{tmp_path}/{source}")
    assert locations.checked(f"/{tmp_path}/around/homework/") == f"{tmp_path}/around/homework"


def test_our_own_files_in_a_bucket_are_refused(settings):
    settings.STORAGES = settings.STORAGES | {"default": {"OPTIONS": {"bucket_name": "ours"}}}
    for source in ("s3://ours", "s3://ours/", "s3://ours//projects/2", "s3://ours/in/../projects", "photos"):
        with pytest.raises(Refused):
            locations.checked(source)
    assert locations.checked("s3://ours/inbox/") == "s3://ours/inbox"
    assert locations.checked("s3://theirs/projects") == "s3://theirs/projects"
