"""A project's folder in storage: whether anyone is writing to it, and its removal after the project."""

from contextlib import AbstractContextManager

from reviewapp.base import locks, storage
from reviewapp.projects.models import DeletedProject, Project


def in_use(project: Project) -> AbstractContextManager[bool]:
    return locks.held(f"arriving {project.pk}", shared=True)


def idle(project: Project) -> AbstractContextManager[bool]:
    """Whether nobody has the folder in use. If so, nobody starts until the block ends."""
    return locks.held(f"arriving {project.pk}", wait=False)


def remove_if_deleted(project: Project) -> None:
    """It never waits: the last one to stop using the folder calls this too, and so does every worker."""
    if Project.objects.filter(pk=project.pk).exists():
        return
    with storage.deleting() as allowed, idle(project) as quiet:
        if allowed and quiet:
            storage.delete_tree(project.folder)
            DeletedProject.objects.filter(pk=project.pk).delete()


def remove_left_over() -> None:
    """For folders whose removal had to wait for a backup, or was cut short."""
    for deleted in DeletedProject.objects.all():
        remove_if_deleted(Project(pk=deleted.pk))
