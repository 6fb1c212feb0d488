"""Distributions that pip did not install: a module and its entry points, in a folder."""

import textwrap


def add_distribution(folder, name, entry_points, source):
    """Each entry point is written `kind:name`, and names the module made from `source`."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    groups = (entry.split(":") for entry in entry_points)
    text = "".join(f"[worldhost.{kind}]\n{entry} = {name}\n" for kind, entry in groups)
    (info / "entry_points.txt").write_text(text)
    (folder / f"{name}.py").write_text(textwrap.dedent(source).lstrip())
