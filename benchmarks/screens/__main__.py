"""Checks every screen with axe-core and by keyboard, and saves a screenshot of each.

python -m benchmarks.screens OUT [--home FOLDER] [--only PATTERN]
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.screens import checks
from benchmarks.screens.crawler import Crawler
from benchmarks.speed.server import running


def check(url: str, site: str, out: Path, only: str) -> int:
    """Prints a row for each screen, and returns how many have a fault."""
    looked = faulty = 0
    # No name resolves, so that a page can reach nothing but the app.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        # Otherwise the Content-Security-Policy keeps axe-core out.
        page = browser.new_page(viewport=checks.DESK, bypass_csp=True)
        page.set_default_timeout(90_000)
        errors: list[str] = []
        page.on("pageerror", lambda error: errors.append(f"script error: {error}"))
        crawler = Crawler(page, url, **json.loads(site))
        for name in crawler.screens():
            if re.search(only, name):
                found = checks.faults(page, out / name.replace(" ", "-")) + errors
                print(f"{name:36}", f"\n{'':37}".join(found) or "ok", flush=True)
                looked, faulty = looked + 1, faulty + bool(found)
            errors.clear()
    print(
        f"\n{looked} screens, {faulty} with a fault.\nGET routes not opened: {', '.join(crawler.unreached())}"
    )
    return faulty


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for the screenshots")
    parser.add_argument("--home", type=Path, help="keep the demo data here, to start sooner next time")
    parser.add_argument("--only", default="", help="check only the screens whose name has this pattern")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        # PostgreSQL's own account has to be able to enter it.
        Path(scratch).chmod(0o755)
        with running((options.home or Path(scratch, "home")).resolve()) as server:
            code = f"from benchmarks.screens import unlinked; unlinked.report({server.url!r})"
            site = server.command("shell", "--no-imports", "--command", code)
            sys.exit(bool(check(server.url, site, options.out, options.only)))


if __name__ == "__main__":
    main()
