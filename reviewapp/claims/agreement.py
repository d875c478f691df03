from reviewapp.review.models import Decision


def agree(first: Decision, second: Decision) -> bool:
    return first.label == second.label
