from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.projects import lifecycle, tallies
from reviewapp.projects.access import May, project_for, projects_of
from reviewapp.projects.forms import MemberForm, NewProjectForm, ProjectForm
from reviewapp.refusals import Refused, cleaned
from reviewapp.training import schedule


def home(request: HttpRequest) -> HttpResponse:
    rows = []
    for project in projects_of(people.signed_in(request)):
        counts = tallies.total(project)
        rows.append({"project": project, "images": counts.total(), "labelled": counts.total() - counts[""]})
    return render(request, "projects/home.html", {"rows": rows})


def new_project(request: HttpRequest) -> HttpResponse:
    people.site_admin(request)
    form = NewProjectForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("import", lifecycle.create(**form.cleaned_data).slug)
        except Refused as refusal:
            form.add_error("slug", str(refusal))
    return render(request, "projects/new.html", {"form": form})


def front_page(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.SEE)
    return redirect(project.workflow.tabs[0].url_name, slug)


def project_settings(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    form = ProjectForm(request.POST or None, instance=project)
    options = project.workflow.settings_form(request.POST or None, initial=project.options)
    if form.is_valid() and options.is_valid():
        project.options = options.cleaned_data
        project.save(update_fields=[*ProjectForm.Meta.fields, "options"])
        # Options can change what is derived from predictions, such as a claim's route.
        schedule.refresh(project.scopes.filter(active_version__isnull=False))
        messages.success(request, "Saved.")
        return redirect("settings", slug)
    context = {
        "project": project,
        "form": form,
        "options": options,
        "member_form": MemberForm(initial={"role": project.workflow.reviewer_role}),
        "members": project.members.select_related("user").order_by("user__username"),
    }
    return render(request, "projects/settings.html", context)


@require_POST
def set_member(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    lifecycle.set_role(project=project, by=people.signed_in(request), **cleaned(MemberForm(request.POST)))
    return redirect("settings", slug)


@require_POST
def remove_member(request: HttpRequest, slug: str, member_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    member = get_object_or_404(project.members, pk=member_id)
    lifecycle.remove(member=member, by=people.signed_in(request))
    return redirect("home") if member.user == request.user else redirect("settings", slug)


@require_POST
def delete_project(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    if request.POST.get("slug") != project.slug:
        raise Refused(f"Nothing was deleted. Type “{project.slug}” to confirm.")
    lifecycle.delete(project=project, by=people.signed_in(request))
    messages.success(request, f"“{project.name}” is deleted.")
    return redirect("home")
