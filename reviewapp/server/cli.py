"""The `walkaround` command, which is also `manage.py`."""

import os
import signal
import sys
from difflib import get_close_matches
from importlib import import_module
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, get_commands, load_command_class
from django.db import OperationalError

from reviewapp.base import home
from reviewapp.base.errors import SetupError

COMMANDS = {
    "serve": "run the app: database, web server and workers",
    "addproject": "create a project",
    "adduser": "create an account, or an API token",
    "import": "add a folder or zip of images to a project",
    "train": "train a project's models and score its images",
    "export": "write a project's labels and predictions to a file",
    "erase": "erase one of a project's records for good, with its photos",
    "backup": "write everything to one file, also while it runs",
    "restore": "fill an empty installation from a backup",
    "web": "run only the web server, for several machines",
    "worker": "run only workers, for several machines",
    "fetchweights": "download the pretrained weights, for use offline",
    "doctor": "check this installation, and say what to put right",
    "changepassword": "set someone's password",
}
# `serve` starts the database itself, once it knows that its port is free.
WITHOUT_DATABASE = {
    "serve",
    "web",
    "worker",
    "fetchweights",
    "check",
    "diffsettings",
    "findstatic",
    "spectacular",
}
WITHOUT_MIGRATING = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "dbshell"}


def main() -> None:
    match sys.argv[1:]:
        case [] | ["help"] | ["-h" | "--help", *_]:
            print(_overview())
        case ["--version" | "version", *_]:
            print(f"walkaround {version('walkaround')}")
        case ["help", name, *_]:
            _run_plainly(name, ["--help"])
        case [name, *arguments]:
            _run_plainly(name, arguments)


def _overview() -> str:
    commands = "\n".join(f"  {name:<16}{summary}" for name, summary in COMMANDS.items())
    return (
        f"usage: walkaround COMMAND [options]\n\n{commands}\n\n"
        "`walkaround COMMAND --help` lists a command's options.\n"
        f"Data is kept in {home.location()} (set WALKAROUND_HOME to change that)."
    )


def _run_plainly(name: str, arguments: list[str]) -> None:
    """Run a command, and turn the failures that are no fault of the code into one line."""
    try:
        _run(name, arguments)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    except (SetupError, CommandError, ImproperlyConfigured, OperationalError, OSError) as error:
        if "--traceback" in arguments:
            raise
        reason = str(error)
        if isinstance(error, OperationalError):
            reason = "Cannot use the database: " + reason.partition("\n")[0]
        sys.exit(f"walkaround: {reason}")


def _run(name: str, arguments: list[str]) -> None:
    if name == "doctor":
        import_module("reviewapp.server.doctor.report").main(arguments)
        return
    # psycopg takes a tenth of a second to import, which --help and --version can do without.
    from reviewapp.base.postgres import database

    os.environ["DJANGO_SETTINGS_MODULE"] = "reviewapp.settings"
    # Torch's idle threads otherwise spin for so long that two busy workers slow each other many times over.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # So do NumPy's, after each product, which in training comes every few milliseconds.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    try:
        django.setup()
    except ValueError as error:
        raise SetupError(f"A setting in the environment is wrong: {error}") from error
    if name not in get_commands():
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, COMMANDS, n=1))
        raise CommandError(f"There is no command {name!r}.{guess} `walkaround --help` lists them.")
    command = load_command_class(get_commands()[name], name)

    # Parsed first, so that --help and a mistyped option never start a database.
    parser = command.create_parser("walkaround", name)
    parser.called_from_command_line = True
    options = vars(parser.parse_args(arguments))
    positional = options.pop("args", ())

    if name in WITHOUT_DATABASE:
        command.execute(*positional, **options)
        return
    with database.available():
        if name not in WITHOUT_MIGRATING:
            database.migrate()
        command.execute(*positional, **options)
