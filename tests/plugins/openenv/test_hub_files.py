import json
import sys
import zipfile

import pytest
import yaml

WORLD = """
import worldhost
world = worldhost.World("{name}", "1.0", "", description='Says: "hi"\\n---')
"""


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    """A world's project, as the working folder."""
    name = f"hub_{abs(hash(request.node.name))}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text(WORLD.format(name=name))
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "{name}"\n')
    monkeypatch.chdir(tmp_path / name)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def instruction(folder, word):
    lines = (folder / "Dockerfile").read_text().splitlines()
    return [line for line in lines if line.startswith(word)][-1].removeprefix(word).strip()


def front_matter(folder):
    return next(yaml.safe_load_all((folder / "README.md").read_text().split("\n\n")[0]))


def test_the_image_serves_on_every_address_and_never_fetches_worldhost(cli, tmp_path):
    ran = cli("hub", "projecttracker", "--dir", tmp_path / "space", "--json")
    assert set(json.loads(ran.out)["files"].values()) == {"written"}
    space = tmp_path / "space"
    command = "worldhost serve projecttracker --host 0.0.0.0 --port 8000"
    assert json.loads(instruction(space, "CMD")) == command.split()
    (wheel,) = instruction(space, "RUN").split("--no-cache-dir")[1].split()
    packed = zipfile.ZipFile(space / wheel).namelist()
    assert {"worldhost/__init__.py", "projecttracker/fixtures/agency/state.sqlite"} <= set(packed)
    assert not [name for name in packed if name.endswith((".pth", ".pyc", "direct_url.json"))]
    assert front_matter(space).items() >= {"sdk": "docker", "app_port": 8000}.items()
    assert yaml.safe_load((space / "openenv.yaml").read_text())["name"] == "projecttracker"


def test_a_project_is_installed_and_its_readme_keeps_every_byte(cli, project):
    (project / "README.md").write_bytes("# Café\r\n".encode())
    assert "extended" in cli("hub").out
    assert instruction(project, "RUN").endswith(".whl .")
    assert (project / "README.md").read_bytes().endswith("---\r\n\r\n# Café\r\n".encode())
    assert front_matter(project)["short_description"] == 'Says: "hi" ---'


def test_it_never_overwrites(cli, project):
    mine = {"Dockerfile": "mine", "openenv.yaml": "mine", "README.md": "---\ntitle: mine\n---\n"}
    for name, text in mine.items():
        (project / name).write_text(text)
    ran = cli("hub")
    assert (ran.code, ran.out.count("kept ")) == (0, 4)
    assert "sdk: docker" in ran.err
    assert {name: (project / name).read_text() for name in mine} == mine


def test_what_the_image_would_lack_is_refused_before_anything_is_written(cli, project):
    ran = cli("hub", "--dir", project / "elsewhere")
    assert (ran.code, "--dir" in ran.err) == (1, True)
    (project / "other.toml").write_text("")
    ran = cli("hub", "projecttracker", "--dir", "../elsewhere", "--config", "../other.toml")
    assert (ran.code, "copy it into" in ran.err) == (1, True)
    assert not (project / "elsewhere").exists()
    ran = cli("hub", "projecttracker", "--dir", project / "other.toml")
    assert (ran.code, "cannot write" in ran.err) == (1, True)


@pytest.mark.parametrize(("mine", "outcome"), [(None, "written"), ("*.png binary", "extended")])
def test_wheels_and_fixtures_are_marked_for_lfs(cli, project, mine, outcome):
    attributes = project / ".gitattributes"
    if mine:
        attributes.write_text(mine)
    files = json.loads(cli("hub", "--json").out)["files"]
    assert files.items() >= {".gitattributes": outcome, "client.py": "written"}.items()
    assert set(json.loads(cli("hub", "--json").out)["files"].values()) == {"kept"}
    marks = [f"*.{kind} filter=lfs diff=lfs merge=lfs -text" for kind in ("whl", "sqlite")]
    assert attributes.read_text().splitlines() == [mine] * bool(mine) + marks
