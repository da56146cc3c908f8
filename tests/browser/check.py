"""Checks pages of pscat-report in a browser. tests/suite/report.rs runs it.

check.py chromium|firefox
"""

import sys

import comparisons
import controls
import drawing
import figures
import windows
from browsers import Browser, chromium, firefox


def check_in_any(browser: Browser) -> None:
    controls.check_search(browser)
    controls.check_zoom_and_address(browser)
    controls.check_keys(browser)
    controls.check_markup_stays_text(browser)
    controls.check_double_click(browser)
    controls.check_narrow_frames(browser)
    controls.check_long_table(browser)
    figures.check_negative_sums(browser)
    figures.check_one_function(browser)
    figures.check_count_of_matches(browser)
    figures.check_commands(browser)
    figures.check_where_it_waited(browser)
    figures.check_heap(browser)
    figures.check_large(browser)
    figures.check_waits(browser)
    figures.check_pruned(browser)
    comparisons.check_figures(browser)
    comparisons.check_order(browser)
    comparisons.check_selection(browser)
    comparisons.check_history(browser)
    drawing.check_search(browser)
    drawing.check_names(browser)
    drawing.check_deep(browser)
    windows.check_laptop(browser)
    windows.check_phone(browser)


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
