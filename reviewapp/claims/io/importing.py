"""Plans an import of claim photos: which files are photos, whose they are, and what came with them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ml.segments.formats.labels import Found, Size
from reviewapp.claims.io import class_choices, label_files, mask_import, placing, samples, unpacking
from reviewapp.claims.models import Layer
from reviewapp.claims.services import claim_state, class_names, classes, missing_files, segmenters
from reviewapp.images import files as stored_images
from reviewapp.imports import tables, understanding
from reviewapp.imports.interface import Importer
from reviewapp.imports.plan import Attachment, ClassChoice, ImportOptions, Place, Plan, Report, UnknownLayers
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project

SCOPE = "Photos"
_VIA_COLUMN = "region_shape_attributes"


class ClaimsImporter(Importer):
    help_template = "claims/import_help.html"
    label_formats = "a label file, or a folder or zip of labels, if they do not lie among the photos"
    options_title = "CSV of each file's claim"
    example_pattern = "{claim}_*"
    layers = {Layer.PARTS: "A new part", Layer.DAMAGE: "A new damage class"}

    def class_names(self, project: Project) -> list[ClassChoice]:
        offered = [c for c in classes.peek(project) if not (c.retired or class_names.is_background(c.name))]
        return [ClassChoice(category.layer, category.name) for category in offered]

    def only_wraps(self, folder: str, options: ImportOptions, files: Sequence[SourceFile]) -> bool:
        """An export's folder or a folder of claims does, unlike a claim's own."""
        own_name = folder == options.origin
        if placing.is_collection(folder):
            return own_name
        # Reading a large export's labels twice would hold up its preview.
        if len(files) > 3 * claim_state.MAX_PHOTOS:
            return own_name or any(file.path.lower().endswith((".json", ".xml", ".yaml")) for file in files)
        if label_files.among(files, options.encoding).sets:
            return True
        in_claims = sum(not all(map(placing.is_collection, file.path.split("/")[:-1])) for file in files)
        return own_name and (bool(options.labels or options.pattern) or 2 * in_claims > len(files))

    def plan(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile], report: Report
    ) -> Plan:
        claim_tables, source = _claim_tables(options, report), options.labels
        if any(given is source and _VIA_COLUMN not in table.headers for given, table in claim_tables):
            source = None
        found, others = _labels_and_rest(options, source, files, report)
        outputs = [file for file in others if file.path.lower().endswith(".npz")]
        photos = [file for file in others if not file.path.lower().endswith(".npz")]
        in_labels = unpacking.unread_labels(found) | unpacking.embedded_photos(found, files)
        photos += [photo for (photo,) in in_labels.values()]
        labelled = bool(found.sets) or options.labels is not None
        claim_of = placing.by_path(
            project, options, [file.path for file in photos], report, labelled=labelled
        )
        for given, table in claim_tables:
            if "claim" in table.headers:
                placing.by_table(project, given, table, claim_of, report)

        planned = Plan(contents=unpacking.pdf_photos([file for file in photos if file.path in claim_of]))
        claim_of |= {file.path: claim_of[path] for path, inner in planned.contents.items() for file in inner}
        planned.contents |= in_labels
        planned.places = {path: Place("", SCOPE, claim) for path, claim in claim_of.items()}
        missing = defaultdict(set)
        for path, claim in claim_of.items():
            missing[claim].add(path)
        planned.batch_read = partial(missing_files.note, project, options, planned.places, missing)
        planned.finish = partial(segmenters.store_outputs, project, outputs, report)

        if found.sets and not options.may_label:
            report.notes.append("The label files are left unread, because this import may not label.")
            found = Found()
        described = label_files.describe(project, found, source, claim_of, report)
        report.classes = class_choices.rows(
            project, found.sets, mask_import.counts(described), options, report
        )
        if not options.dry_run and (
            unknown := [r for r in report.classes if r["layer"] is None and r["count"]]
        ):
            raise UnknownLayers(unknown)
        masks = mask_import.MaskImport(project, found.sets, described, report.classes)
        readers = {f.path: f.read for photo in photos for f in planned.contents.get(photo.path, [photo])}
        planned.files_read = partial(_label, project, planned, masks, readers, report)
        return planned


def _claim_tables(options: ImportOptions, report: Report) -> list[tuple[Attachment, tables.Table]]:
    found = []
    for source, columns in ((options.options, ["claim"]), (options.labels, ["claim", _VIA_COLUMN])):
        if source and (source is options.options or label_files.is_table(source)):
            required = [["file"], columns]
            table = understanding.read_table(
                source, options, report, columns=label_files.COLUMNS, required=required
            )
            found.append((source, table))
    return found


def _labels_and_rest(
    options: ImportOptions, source: Attachment | None, files: Sequence[SourceFile], report: Report
) -> tuple[Found, list[SourceFile]]:
    """The labels to import, which are those of `source` if there is one, and the files that hold none."""
    # What is sent for one claim is all meant to be looked at.
    found = Found() if options.group else label_files.among(files, options.encoding)
    used = found.used
    if source:
        found = label_files.given(source, options.encoding)
        if source.folder and source.root:
            inside = posixpath.relpath(source.folder, source.root)
            used |= {posixpath.normpath(f"{inside}/{path}") for path in found.used}
    for path, reason in found.problems:
        report.refuse(path, reason)
    return found, [file for file in files if file.path not in used]


def _label(
    project: Project,
    planned: Plan,
    masks: mask_import.MaskImport,
    readers: Mapping[str, Callable[[], bytes]],
    report: Report,
    sizes: Mapping[str, Size],
) -> None:
    """Once the photos have been read: their labels, and what a preview shows."""
    parts = masks.parts(sizes, report)
    planned.labels = {path: masks.label(own) for path, own in parts.items()}
    if claims := len({planned.places[path].group for path in sizes}):
        report.findings.append(f"Claims: {claims:,}.")
    unlabelled = len(sizes.keys() - parts.keys())
    report.counts = {"Photos": len(sizes), "Claims": claims, "Labelled": len(parts), "Unlabelled": unlabelled}
    if not report.dry_run:
        return

    def read(path: str) -> bytes:
        if path in readers:
            return readers[path]()
        return stored_images.original(project, project.items.get(path=path).image.sha256)

    report.samples = samples.draw(parts, report.classes, read)
    report.examples = understanding.examples(
        list(sizes), lambda path: {"File": path, "Claim": planned.places[path].group}
    )
