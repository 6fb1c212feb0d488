from mypy import api

from environments import ROOT

PROGRAM = """
import worldhost
from worldhost import Ctx, WorldHandle, Worlds

world = worldhost.World("w", "1", "")

class Children(Worlds):
    payments: WorldHandle

@world.tool
def charge(ctx: Ctx, cents: int) -> list[int]:
    ctx.worlds.anything.call("x")
    return [cents]

@world.tool(read_only=True)
def order(ctx: Ctx[Children]) -> int:
    ctx.worlds.payment.call("x")  # wrong
    ctx.worlds.payments.call(charge, cents="1")  # wrong
    return ctx.worlds.payments.call(charge, cents=1)[0]

total: int = world.instance().call(order)
text: str = world.instance().call(order)  # wrong
world.instance().call(charge, cent=1)  # wrong
worldhost.Wrld  # wrong
"""


def test_mypy_checks_calls_by_function_and_typed_children(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text("[mypy]\nstrict = True")
    cache = ROOT / ".mypy_cache" / "tests"
    report, _, _ = api.run(
        [f"--config-file={tmp_path}/mypy.ini", f"--cache-dir={cache}", f"{tmp_path}/program.py"]
    )
    found = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert found == {n for n, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}, (
        report
    )
