"""The Classes page, and the page that says what merging or moving a class will change."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.refusals import cleaned
from reviewapp.claims.models import Category, Layer, OnnxFile
from reviewapp.claims.services import class_changes, classes, merging, segmenters
from reviewapp.claims.web.forms import ClassForm, MergeForm, NewClassForm
from reviewapp.claims.web.views import claims_project
from reviewapp.projects.models import Permission, Project


def _by_layer(project: Project) -> list[tuple[Layer, list[Category]]]:
    listed = [category for category in classes.in_order(project) if category.value]
    return [(layer, [c for c in listed if c.layer == layer]) for layer in Layer]


def _category(request: HttpRequest, slug: str, category_id: int) -> Category:
    return get_object_or_404(claims_project(request, slug, Permission.MANAGE).categories, pk=category_id)


def all_classes(request: HttpRequest, slug: str) -> HttpResponse:
    project = claims_project(request, slug, Permission.MANAGE)
    if request.method == "POST":
        classes.add(project=project, by=people.signed_in(request), **cleaned(NewClassForm(request.POST)))
        return redirect("claims:classes", slug)
    context = {
        "project": project,
        "layers": _by_layer(project),
        "onnx": OnnxFile.objects.filter(project=project).first(),
        "onnx_etag": segmenters.onnx_etag(project),
    }
    return render(request, "claims/classes.html", context)


@require_POST
def edit_class(request: HttpRequest, slug: str, category_id: int) -> HttpResponse:
    category = _category(request, slug, category_id)
    classes.edit(category=category, by=people.signed_in(request), **cleaned(ClassForm(request.POST)))
    messages.success(request, "Saved.")
    return redirect("claims:classes", slug)


def merge_class(request: HttpRequest, slug: str, category_id: int) -> HttpResponse:
    """Without `into`, the class moves to the other layer."""
    category = _category(request, slug, category_id)
    project, asked = category.project, cleaned(MergeForm(request.POST or request.GET))
    into = get_object_or_404(project.categories, pk=asked["into"]) if asked["into"] else None
    layer = into.layer if into else class_changes.other(category.layer)
    if request.method == "POST":
        merging.merge(category=category, into=into, by=people.signed_in(request), seen=asked["etag"])
        done = f"merged into “{into.name}”" if into else f"moved to {layer}"
        messages.success(request, f"“{category.name}” has been {done}.")
        return redirect("claims:classes", slug)
    context: dict[str, Any] = {"project": project, "category": category}
    if not category.became:
        merging.check(category, into)
        context |= {
            "into": into,
            "joins": into
            or merging.namesake(category, [c for c in classes.of(project) if not c.placeholder]),
            "layer": layer,
            "other_layer": class_changes.other(category.layer),
            "layers": _by_layer(project),
            "count": merging.count_photos(category),
            "trained": project.scopes.filter(active_version__isnull=False).exists(),
            "etag": merging.etag(category, into),
        }
    return render(request, "claims/merge_class.html", context)
