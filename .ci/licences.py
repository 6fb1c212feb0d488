"""Fail if a runtime dependency, direct or not, lacks a licence that suits an MIT project."""

import re
import sys
from importlib.metadata import PackageMetadata, distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# MPL-2.0 binds only changes to the library's own files. any-OSI is apsw's choice of any of these.
ALLOWED = re.compile(r"MIT|BSD|Apache|ISC|PSF|Python Software Foundation|MPL-2\.0|Zlib|any-OSI")


def licences(metadata: PackageMetadata) -> list[str]:
    """Each of these must be allowed."""
    if expression := metadata.get("License-Expression"):
        return expression.split(" AND ")
    classifiers = [each for each in metadata.get_all("Classifier", []) if "License ::" in each]
    return [" or ".join([*classifiers, metadata.get("License", "").split("\n")[0]])]


def main() -> int:
    waiting, seen, refused = [("worldhost", "")], set(), set()
    while waiting:
        name, extra = wanted = waiting.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        installed = distribution(name)
        refused |= {
            (name, each) for each in licences(installed.metadata) if not ALLOWED.search(each)
        }
        for requirement in map(Requirement, installed.requires or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                needed = canonicalize_name(requirement.name)
                waiting += [(needed, each) for each in ("", *requirement.extras)]
    for name, licence in sorted(refused):
        print(
            f"{name} has the licence {licence!r}; replace it, or allow that here", file=sys.stderr
        )
    print(f"Checked the licences of {len({name for name, _ in seen})} distributions.")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
