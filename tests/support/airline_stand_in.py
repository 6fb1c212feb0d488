"""An endpoint that speaks both sides of τ-bench's published airline conversations.

To run it alone, give it `conversations.jsonl` or `gpt-4o-airline.json`; it prints its address.
The model `user` says the customer's lines, and any other the agent's. Rollouts must come one at a
time, because some trials of a task open with the same words.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from model_stand_in import StandIn, error


def read_conversations(path):
    """Each as `{task_id, trial, reward, instruction, messages}`, in the order of their trials."""
    path = Path(path)
    if path.suffix == ".jsonl":
        tasks = {each["id"]: each for each in json.loads(path.with_name("tasks.json").read_text())}
        found = [json.loads(line) for line in path.read_text().splitlines()]
    else:
        # The data has since renamed this key, which only tool results hold.
        found = json.loads(path.read_text().replace('\\"province\\"', '\\"state\\"'))
        tasks = {each["task_id"]: each["info"]["task"] for each in found if "task" in each["info"]}
        found = [each | {"messages": each["traj"][1:]} for each in found]
    found = [each | {"instruction": tasks[each["task_id"]]["instruction"]} for each in found]
    return sorted(found, key=lambda each: (each["trial"], each["task_id"]))


class RecordedLines:
    """Answers requests from `conversations`. `overruns` has any for a line that nobody said."""

    def __init__(self, conversations):
        self.conversations = conversations
        self.overruns = []
        self._opened = Counter()
        self._playing = None

    def __call__(self, request):
        role = "user" if request["model"] == "user" else "assistant"
        spoken = sum(each["role"] == "assistant" for each in request["messages"])
        if role == "user" and spoken == 0:
            self._open(request["messages"][0]["content"])
        lines = [each for each in self._playing["messages"] if each["role"] == role]
        if spoken >= len(lines):
            self.overruns.append((self._playing["task_id"], self._playing["trial"], role))
            return error(400, "the recorded conversation has no more lines")
        message = lines[spoken] | {"role": "assistant"}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    def _open(self, system):
        """The customer's instructions tell the task, and its trials are played in turn."""
        fitting = [each for each in self.conversations if each["instruction"] in system]
        # One task's instructions may be the start of another's.
        instruction = max((each["instruction"] for each in fitting), key=len)
        trials = [each for each in fitting if each["instruction"] == instruction]
        self._playing = trials[self._opened[instruction] % len(trials)]
        self._opened[instruction] += 1


if __name__ == "__main__":
    server = StandIn()
    server.play(RecordedLines(read_conversations(sys.argv[1])))
    print(server.url, flush=True)
    server.serve_forever()
