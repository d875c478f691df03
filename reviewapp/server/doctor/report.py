"""Runs the checks, and prints what they find."""

import argparse
import logging
import os
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import django

from reviewapp.base import home
from reviewapp.server.doctor import machine
from reviewapp.server.doctor.findings import Finding, described

ABOUT = (
    "Check this installation, and say what to do about each problem. The exit status is 1 if there is any."
)


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser("walkaround doctor", description=ABOUT).parse_args(arguments)
    # They would repeat the findings, and some quote a URL with its password.
    logging.disable()
    warnings.simplefilter("ignore")
    problems = 0
    for finding in _findings(home.location()):
        print(f"{'PROBLEM' if finding.advice else 'ok':<9}{finding.subject:<13}{finding.text}", flush=True)
        if finding.advice:
            print(f"{'':<22}{finding.advice}")
            problems += 1
    print(f"\n{problems or 'No'} problem{'' if problems == 1 else 's'} found.")
    sys.exit(problems > 0)


def _findings(data: Path) -> Iterator[Finding]:
    weights = Path(os.environ.get("WALKAROUND_WEIGHTS", data / "weights"))
    with ExitStack() as stack:
        settings = _set_up_django(stack)
        yield from _checked("Versions", machine.versions(), "Install Walkaround again.")
        yield settings
        yield from _checked("Device", machine.device(), "Correct the problem above.")
        yield from machine.memory()
        yield from _checked(
            "Disk", machine.disk(data, weights), "Make room, and check the folder's permissions."
        )
        yield from _checked("Data folder", machine.data_folder(data), "Give this account access to it.")
        if settings.advice:
            yield Finding(
                "Services", "database, broker and storage are not checked", "Correct the settings first."
            )
        else:
            yield from _services(data)
        yield from _checked(
            "Weights", machine.pretrained_weights(weights), "Give this account access to them."
        )


def _set_up_django(stack: ExitStack) -> Finding:
    try:
        # The settings would create the data folder and its secrets, so they are given a folder to spare.
        os.environ["WALKAROUND_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ["DJANGO_SETTINGS_MODULE"] = "reviewapp.settings"
        django.setup()
    except Exception as error:
        # A value that does not parse is reported without its name, which the line that read it has.
        frames = traceback.extract_tb(error.__traceback__)
        lines = " ".join(frame.line or "" for frame in frames if frame.filename.endswith("settings.py"))
        name = next(iter(re.findall(r'"(WALKAROUND_\w+|\w+_URL)"', lines)), "that setting")
        return Finding("Settings", described(error), f"Correct {name}: see docs/reference/settings.md.")
    return Finding("Settings", "valid")


def _services(data: Path) -> Iterator[Finding]:
    services = import_module("reviewapp.server.doctor.services")
    if os.environ.get("DATABASE_URL"):
        advice = "Start that server, or correct DATABASE_URL. Its password must be percent-encoded."
        yield from _checked("Database", services.shared_database(), advice)
    else:
        advice = (
            f"Restart Walkaround, and read {data / 'postgres.log'}. If the data is damaged, restore a backup."
        )
        yield from _checked("Database", services.private_database(data), advice)
    advice = "Start that server, or correct CELERY_BROKER_URL, or unset it to use the database."
    yield from _checked("Broker", services.broker(), advice)
    if bucket := os.environ.get("WALKAROUND_S3_BUCKET"):
        advice = (
            "Check that the bucket exists, and WALKAROUND_S3_BUCKET, AWS_ENDPOINT_URL and the credentials."
        )
        yield from _checked("Storage", services.bucket(bucket), advice)
    else:
        yield from services.folder(data / "files")


def _checked(subject: str, check: Iterator[Finding], advice: str) -> Iterator[Finding]:
    """A check's findings. An error in it is one more, with this advice."""
    try:
        yield from check
    except Exception as error:
        yield Finding(subject, described(error), advice)
