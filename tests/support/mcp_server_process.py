"""`worldhost serve` in a process of its own."""

import contextlib
import re
import subprocess


@contextlib.contextmanager
def served(*command, **options):
    """Run a `serve` command on a free port, and yield its URL."""
    arguments = [*map(str, command), "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            found = re.search(r"serving at (\S+)", process.stdout.readline())
            assert found, f"{arguments} did not start"
            yield found[1]
        finally:
            process.terminate()
