"""The tutorial, followed in one shell, with no network but a loopback of its own.

A code block's first line says what to do with it:

- `LANGUAGE file=NAME` is saved as that file.
- `sh` is run. `sh fails` must exit with 1, `sh server` is left running, and `sh no-run` is skipped.
- `text` is what the commands before it print, where `...` stands for anything.
"""

import os
import re
import shlex

from environments import ROOT, run

FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
AWAIT_SERVER = """\
server=$!
trap 'kill $server; wait $server' EXIT
until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do kill -0 $server; sleep 0.2; done"""


def read_tutorial(outputs):
    """The page as a script, and the text that each file of its output should hold."""
    script = ["set -ex", "ip link set lo up"]
    expected = {}
    for number, (kind, body) in enumerate(FENCE.findall((ROOT / "docs/tutorial.md").read_text())):
        if " file=" in kind:
            script.append(f"printf %s {shlex.quote(body)} >{kind.partition('=')[2]}")
        elif kind in ("sh", "sh fails"):
            output = outputs / f"{number}.txt"
            commands = f"{{\n{body}}} >{shlex.quote(str(output))}"
            script.append(commands if kind == "sh" else f"{commands} && exit 1; test $? = 1")
        elif kind == "sh server":
            script += [f"{body.strip()} &", AWAIT_SERVER]
        elif kind == "text":
            expected[output] = body
        else:
            assert kind == "sh no-run", f"a block of an unknown kind: {kind}"
    return "\n".join(script), expected


def test_each_step_does_what_the_page_says(training_env, tmp_path):
    script, expected = read_tutorial(tmp_path)
    (tmp_path / "work").mkdir()
    variables = os.environ | {
        "PATH": f"{training_env.path / 'bin'}:{os.environ['PATH']}",
        "WORLDHOST_SERVER__DATA_DIR": str(tmp_path / "data"),
        "HF_HOME": str(tmp_path / "huggingface"),
        "OMP_NUM_THREADS": "1",
    }
    offline = ("unshare", "--map-root-user", "--net")
    run(*offline, "bash", "-c", script, env=variables, cwd=tmp_path / "work")

    assert expected
    for output, shown in expected.items():
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
        printed = output.read_text().strip()
        assert re.fullmatch(pattern, printed, re.DOTALL), f"The page:\n{shown}\nPrinted:\n{printed}"
