"""What the API's and the command's help say can be erased, across all workflows."""

from django.utils.text import get_text_list

from reviewapp.projects.workflow import all_workflows

_erasures = [workflow.erasure for workflow in all_workflows().values()]

NOUNS = [erasable.wording.noun for erasure in _erasures for erasable in erasure.erasables]
SUMMARY = f"Erase {get_text_list([f'a {noun}' for noun in NOUNS], 'or')}"
NAME = ", or ".join(", ".join(name for erasure in _erasures for name in erasure.name_help).rsplit(", ", 1))
