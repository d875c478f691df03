from reviewapp.projects.workflow import all_workflows


def add() -> None:
    """Give every workflow a small synthetic project to try it on."""
    for workflow in all_workflows().values():
        workflow.add_demo()
