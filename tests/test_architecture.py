"""The tour in the architecture page follows the code as it is."""

import re

from environments import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
STOPS = re.findall(r"^\| `((?:host|plugins)/\S+\.py)` \| (.*?) \|", PAGE, re.MULTILINE)


def test_the_tour_names_files_and_functions_that_exist():
    assert len(STOPS) > 5
    for path, names in STOPS:
        source = (ROOT / path).read_text()
        for name in re.findall(r"`(\w+)`", names):
            assert re.search(rf"\b(def|class) {name}\b", source), (path, name)


def test_the_tour_is_about_two_thousand_lines():
    assert 1500 < sum((ROOT / path).read_text().count("\n") for path, _ in STOPS) < 2500


def test_the_table_of_layers_has_each_folder_of_the_host():
    folders = {init.parent.name for init in ROOT.glob("host/worldhost/*/__init__.py")}
    assert set(re.findall(r"^\| `(\w+)/` \|", PAGE, re.MULTILINE)) == folders
