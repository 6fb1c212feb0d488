"""What instances leave on disk, in processes of their own."""

import os
import subprocess
import sys

import pytest

from environments import ROOT

PRELUDE = """
import os, pathlib, resource, signal, sys, tempfile
import worldhost
from notes_world import notes, texts
def files(pattern="*"):
    return list(pathlib.Path(tempfile.gettempdir()).glob(f"worldhost-run-*/{pattern}"))
world = notes()
"""


@pytest.fixture
def start(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT / "tests/support")}

    def begin(script):
        command = [sys.executable, "-c", PRELUDE + script]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)

    return begin


def finish(process):
    assert process.communicate("\n")[0].strip().endswith("done")
    assert process.returncode == 0


def test_files_are_bounded_and_go_with_their_instance(start, tmp_path):
    script = """
world.instance().destroy()
shared = files()
with world.instance() as inst:
    for _ in range(1500):
        inst.call("add", text="x" * 100)
    assert sum(log.stat().st_size for log in files("*-wal")) < 5_000_000
    assert len(texts(inst)) == len(inst.change_log()) == 1500
assert files() == shared

@world.instance_startup
def fail(ctx):
    ctx.db.execute("INSERT INTO notes VALUES ('a', zeroblob(3000000) || '', NULL)")
    raise LookupError
try:
    world.instance()
except LookupError:
    assert files() == shared
    print("done")
"""
    finish(start(script))
    assert list(tmp_path.iterdir()) == []


def test_a_crashs_files_are_swept_and_a_live_processs_are_not(start, tmp_path):
    script = "i = world.instance(); i.call('add'); print(flush=True); input(); i.call('add')\n"
    live, doomed = start(script + "assert len(texts(i)) == 2; print('done')"), start(script)
    live.stdout.readline(), doomed.stdout.readline()
    doomed.kill()
    doomed.communicate()
    assert len(list(tmp_path.iterdir())) == 2
    finish(start("world.instance(); print('done')"))
    assert [path.name.split("-")[2] for path in tmp_path.iterdir()] == [str(live.pid)]
    finish(live)


def test_a_forked_child_cannot_touch_its_parents_instance_but_can_make_its_own(start):
    script = """
inst = world.instance()
inst.call("add", text="parent")
if os.fork() == 0:
    try:
        inst.call("add", text="child")
    except worldhost.WorldBug:
        inst.destroy()
        with world.instance() as own:
            own.call("add", text="own")
            sys.exit(texts(own) != ["own"])
    sys.exit(1)
assert os.wait()[1] == 0
inst.call("add", text="later")
assert texts(inst) == texts(inst.fork()) == ["parent", "later"]
print("done")
"""
    finish(start(script))


def test_a_full_disk_fails_the_call_and_loses_nothing(start):
    script = """
inst = world.instance()
inst.call("add", text="kept")
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
try:
    inst.call("add", text="x" * 1_000_000)
    sys.exit("it fitted")
except worldhost.DbError:
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
inst.call("add", text="after")
assert texts(inst) == [record.after["text"] for record in inst.change_log()] == ["kept", "after"]
print("done")
"""
    finish(start(script))


def test_an_instance_that_is_dropped_frees_its_files_and_descriptors(start):
    script = """
import gc
world.instance().destroy()
shared, descriptors = files(), len(os.listdir("/dev/fd"))
world.instance().call("add")
assert files() == shared
inst = world.instance()
inst.call("add")
view = inst.inspect()
del inst
gc.collect()
assert len(view.rows("SELECT * FROM notes")) == 1
del view
gc.collect()
assert (files(), len(os.listdir("/dev/fd"))) == (shared, descriptors)
print("done")
"""
    finish(start(script))


def test_few_files_wait_for_the_next_instance_and_one_after_the_last(start):
    script = """
world.instance().destroy()
shared, descriptors = files(), len(os.listdir("/dev/fd"))
instances = [world.instance() for _ in range(150)]
for each in instances:
    each.call("add")
for each in instances[1:]:
    each.destroy()
assert len(files()) == len(shared) + 1
assert len(os.listdir("/dev/fd")) == descriptors + 1 + 128
instances[0].destroy()
assert (files(), len(os.listdir("/dev/fd"))) == (shared, descriptors + 1)
print("done")
"""
    finish(start(script))
