"""Where each class of an import's labels goes: to an existing class, to a new one, or nowhere."""

from collections import Counter
from collections.abc import Sequence

from ml.segments.formats import labels
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import Category, Layer
from reviewapp.claims.services import class_names, classes
from reviewapp.imports.plan import ClassChoice, ClassRow, ImportOptions, Report
from reviewapp.projects.models import Project

# Both layers of a project hold no more.
MAX_CLASSES = 508
NOWHERE = ClassChoice()


def of(sets: Sequence[labels.LabelSet]) -> dict[str, labels.Category]:
    """The classes by name, each as the first set that lists it has it."""
    categories: dict[str, labels.Category] = {}
    for each in sets:
        for category in each.categories:
            categories.setdefault(category.name, category)
    if len(categories) > MAX_CLASSES:
        raise Refused(f"The labels have {len(categories):,} classes, and the limit is {MAX_CLASSES}.")
    return categories


def rows(
    project: Project,
    sets: Sequence[labels.LabelSet],
    counts: Counter[str],
    options: ImportOptions,
    report: Report,
) -> list[ClassRow]:
    """`counts` has each class's annotations on the photos of this import."""
    known, categories = classes.peek(project), of(sets)
    said = {class_names.plain(name): choice for name, choice in options.classes.items()}
    listed = set(map(class_names.plain, categories))
    strangers = [name[:200] for name in options.classes if class_names.plain(name) not in listed]
    report.note("Classes that were given a place, but are not in the labels", strangers)

    choices = {}
    for name, category in categories.items():
        choice = options.classes.get(name) or said.get(class_names.plain(name))
        choices[name] = choice or _by_default(category, known, options.layer)
    # A class without annotations changes no pixel, and is kept only so that exports list it again.
    layers = {choice.layer for name, choice in choices.items() if choice and counts[name]} - {""}
    unused = ClassChoice(Layer.DAMAGE if layers == {Layer.DAMAGE} else Layer.PARTS)
    settled = all(choice for name, choice in choices.items() if counts[name])

    found, unusable = list[ClassRow](), []
    for name, choice in choices.items():
        choice = choice or (unused if settled and not counts[name] else None)
        goes_to = (choice and choice.name) or name
        if choice != NOWHERE and (fault := classes.name_error(goes_to)):
            choice = NOWHERE
            unusable.append(fault.rstrip("."))
        layer = choice.layer if choice else None
        same = classes.called(goes_to, known) if layer else None
        if same and (same.layer != layer or (same.placeholder and same.retired)):
            if not same.placeholder and not class_names.is_background(goes_to):
                raise Refused(
                    f"“{goes_to}” is the class “{same.name}” of {same.layer} in this project. Import it as "
                    f"that, give it another name, or move it to {layer} on the Classes page first."
                )
            same = None
        # The default colours of damage are all reds, and a preview is for telling classes apart.
        colour = (same and same.colour) or classes.colour(Category(layer=Layer.PARTS, value=len(found) + 1))
        goes_to = same.name if same and not same.placeholder else goes_to
        found.append(
            ClassRow(name=name, count=counts[name], layer=layer, goes_to=goes_to, new=not same, colour=colour)
        )
    report.note("Classes left out", unusable)
    return found


def _by_default(category: labels.Category, known: Sequence[Category], layer: str) -> ClassChoice | None:
    if class_names.is_background(category.name):
        return ClassChoice(Layer.PARTS)
    same = classes.called(category.name, known)
    # The project's own class comes first: someone may have moved it on purpose.
    stands = same.layer if same and not same.placeholder else None
    layer = layer or stands or class_names.guess_layer(category.name, category.supercategory) or ""
    return ClassChoice(layer) if layer else None
