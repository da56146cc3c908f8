"""Checks pages of pscat-report in a browser. tests/suite/report.rs runs it.

check.py chromium|firefox
"""

import sys

import controls
import figures
from browsers import Browser, chromium, firefox


def check_in_any(browser: Browser) -> None:
    controls.check_search(browser)
    controls.check_zoom_and_address(browser)
    controls.check_keys(browser)
    controls.check_markup_stays_text(browser)
    figures.check_comparison(browser)
    figures.check_negative_sums(browser)
    figures.check_large(browser)
    figures.check_waits(browser)
    figures.check_pruned(browser)


def main() -> None:
    if sys.argv[1] == "firefox":
        with firefox() as browser:
            check_in_any(browser)
    else:
        with chromium() as driven:
            check_in_any(driven)
            controls.check_roles(driven)
            controls.check_look(driven)
        controls.check_without_scripts()
    print("ok")


main()
