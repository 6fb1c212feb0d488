"""The bundled worlds pass `worldhost audit`, in one process or several."""

import json
import subprocess
import sys

import worldhost

ACROSS_STORES = """
version: 1
defaults: {reset: {fixture: trading}}
scenarios:
  - id: refund
    prompt: Charge 500 cents and refund them, and charge 700 in Europe.
    expectations: [same_as_solution]
    solution:
      - {tool: pay_create_charge, arguments: {cents: 500}, name: charge}
      - {tool: eu_create_charge, arguments: {cents: 700}}
      - {tool: pay_refund_charge, arguments: {charge_id: {$result: charge.id}}}
"""


def clean_audit(tmp_path, *arguments):
    command = [sys.executable, "-m", "worldhost", "audit", "--json", "--data-dir", tmp_path]
    ran = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "scenarios audited" in ran.stderr
    return json.loads(ran.stdout)


def test_projecttracker(tmp_path):
    report = clean_audit(tmp_path, "projecttracker", "--jobs", "2")
    assert report["scenarios"] == 31
    assert all(report["attempts_by_kind"].values())
    rewards = {each["scenario"]: each["reward"] for each in report["guesses"]}
    assert rewards["file-new-bug"] == 0.25


def test_one_generated_task_of_each_kind(tmp_path):
    scenarios = worldhost.load_world("projecttracker/generated").scenarios()
    chosen = {each.tags[0]: f"--scenario={each.id}" for each in scenarios}
    assert clean_audit(tmp_path, "projecttracker/generated", *chosen.values())["scenarios"] >= 20


def test_the_report_does_not_depend_on_the_number_of_processes(tmp_path):
    one, two = (clean_audit(tmp_path, "projecttracker", "--tag=faults", "--jobs", n) for n in "12")
    assert one == two


def test_a_composed_world(tmp_path):
    file = tmp_path / "tasks.yaml"
    file.write_text(ACROSS_STORES)
    attempts = clean_audit(tmp_path, "company", "--scenario", file)["attempts_by_kind"]
    assert attempts["reordered"]
    assert attempts["stray_write"]
