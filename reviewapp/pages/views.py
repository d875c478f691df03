from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.refusals import Refused, cleaned
from reviewapp.pages import configuration, members
from reviewapp.pages.forms import MemberForm, NewProjectForm, ProjectForm
from reviewapp.projects import label_counts, lifecycle
from reviewapp.projects.access import project_for, projects_of
from reviewapp.projects.models import Permission


def home(request: HttpRequest) -> HttpResponse:
    rows = []
    for project in projects_of(people.signed_in(request)):
        counts = label_counts.total(project)
        rows.append({"project": project, "images": counts.total(), "labelled": counts.total() - counts[""]})
    return render(request, "pages/home.html", {"rows": rows})


def new_project(request: HttpRequest) -> HttpResponse:
    admin = people.site_admin(request)
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("import", lifecycle.create(by=admin, **form.cleaned_data).slug)
        except Refused as refusal:
            form.add_error("slug", str(refusal))
    return render(request, "pages/new.html", {"form": form})


def front_page(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.SEE)
    tab = project.workflow.home_tab
    return redirect(tab.url_name if tab else "models", slug)


def project_settings(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    shown = {**configuration.values_of(project), "etag": configuration.etag_of(project)}
    form = ProjectForm(request.POST or None, initial=shown)
    options = project.workflow.settings_form(request.POST or None, initial=shown)
    if form.is_valid() and options.is_valid():
        configuration.save(
            project=project, options=options.cleaned_data, by=people.signed_in(request), **form.cleaned_data
        )
        messages.success(request, "Saved.")
        return redirect("settings", slug)
    listed = project.members.select_related("user").order_by("user__username")
    context = {
        "project": project,
        "form": form,
        "options": options,
        "member_form": MemberForm(initial={"role": project.workflow.reviewer_role}),
        "members": [(member, members.etag_field(member.user), members.etag_of(member)) for member in listed],
        "no_member_etag": members.etag_of(None),
    }
    return render(request, "pages/settings.html", context)


@require_POST
def set_member(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    sent = cleaned(MemberForm(request.POST))
    # The page has an etag for each member, and one for everyone else.
    etag = request.POST.get(members.etag_field(sent["user"]), request.POST.get("etag"))
    members.give_role(project=project, etag=etag, by=people.signed_in(request), **sent)
    return redirect("settings", slug)


@require_POST
def remove_member(request: HttpRequest, slug: str, member_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    admin = people.signed_in(request)
    member = members.remove(project=project, member_id=member_id, etag=request.POST.get("etag"), by=admin)
    return redirect("home") if member and member.user == admin else redirect("settings", slug)


@require_POST
def delete_project(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    if request.POST.get("slug") != project.slug:
        raise Refused(f"Nothing was deleted. Type “{project.slug}” to confirm.")
    lifecycle.delete(project=project, by=people.signed_in(request))
    messages.success(request, f"“{project.name}” is deleted.")
    return redirect("home")
