"""Train a tiny model on a tiny world with TRL's `GRPOTrainer`, on one CPU core, in about a minute.

    pip install . torch trl==1.20.0 transformers==5.27.1
    python examples/train_grpo.py

The model must light the lamp of the room that the prompt names. Nothing tells it which lamp that
is, except the world's reward. The model and its tokenizer are made here, so nothing is downloaded.
With a pretrained model, you need only `train`.
"""

import argparse
import os
import random
import statistics
import tempfile
from typing import Literal, get_args

# These are read on import. Without the first, TRL reports its use to Hugging Face.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

import torch
from datasets import Dataset
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    PreTrainedTokenizerFast,
    PrinterCallback,
    Qwen3Config,
    Qwen3ForCausalLM,
    TrainerCallback,
    set_seed,
)
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from worldhost import Ctx, Scenario, World, expect
from worldhost_evals.trl import dataset_rows, environment_factory

Lamp = Literal["red", "green", "blue", "white"]
LAMPS = get_args(Lamp)
ROOMS = ("kitchen", "hall", "study", "garden")
RIGHT_LAMP = dict(zip(ROOMS, LAMPS, strict=True))
WRONG_LAMP = dict(zip(ROOMS, LAMPS[1:] + LAMPS[:1], strict=True))
BATCH_SIZE = 32
# The reward is reported as a mean over this many steps.
WINDOW = 10

world = World(
    "lamps",
    "1.0.0",
    """
    CREATE TABLE lamps (name TEXT PRIMARY KEY, lit INTEGER NOT NULL DEFAULT 0) STRICT;
    INSERT INTO lamps (name) VALUES ('red'), ('green'), ('blue'), ('white');
    """,
)


@world.tool
def light(ctx: Ctx, lamp: Lamp) -> None:
    """Light a lamp."""
    ctx.db.execute("UPDATE lamps SET lit = 1 WHERE name = ?", lamp)


for room, lamp in RIGHT_LAMP.items():
    world.add_scenario(
        Scenario(
            room,
            f"Light the {room}.",
            expectations=[expect.updated("lamps", {"name": lamp}, to={"lit": 1})],
            solution=[expect.step("light", {"lamp": lamp})],
        )
    )


def train(model, tokenizer, *, steps, seed):
    """Run GRPO on the world, and return the mean reward of each step."""
    with tempfile.TemporaryDirectory() as output_dir:
        config = GRPOConfig(
            output_dir=output_dir,
            max_steps=steps,
            per_device_train_batch_size=BATCH_SIZE,
            num_generations=8,
            learning_rate=5e-4,
            lr_scheduler_type="constant",
            # One call is enough here. On a real world, leave room for every call and its result.
            max_completion_length=20,
            max_tool_calling_iterations=1,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            seed=seed,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        rewards = RewardLog()
        trainer = GRPOTrainer(
            model=model,
            processing_class=tokenizer,
            args=config,
            train_dataset=Dataset.from_list(dataset_rows(world)),
            environment_factory=environment_factory(world),
            callbacks=[rewards],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return rewards.by_step


class RewardLog(TrainerCallback):
    """Keeps each step's mean reward, and prints progress."""

    def __init__(self):
        self.by_step = []

    def on_log(self, args, state, control, logs, **kwargs):
        if "reward" in logs:
            self.by_step.append(logs["reward"])
            if state.global_step % WINDOW == 0:
                recent = statistics.mean(self.by_step[-WINDOW:])
                print(f"step {state.global_step:3}: mean reward {recent:.2f}", flush=True)


def render_chats():
    """For each room and lamp, the prompt as TRL renders it, and a reply that lights the lamp."""
    renderer = PreTrainedTokenizerFast(tokenizer_object=ByteLevelBPETokenizer()._tokenizer)
    environment = environment_factory(world)()
    options = {
        "tools": [environment.light, environment.submit],
        "chat_template": qwen2_5_chat_template,
        "tokenize": False,
    }
    chats = {}
    for row in dataset_rows(world):
        prompt = renderer.apply_chat_template(row["prompt"], add_generation_prompt=True, **options)
        for lamp in LAMPS:
            call = {"type": "function", "function": {"name": "light", "arguments": {"lamp": lamp}}}
            reply = {"role": "assistant", "content": "", "tool_calls": [call]}
            whole = renderer.apply_chat_template([*row["prompt"], reply], **options)
            chats[row["scenario"], lamp] = prompt, whole.removeprefix(prompt).rstrip()
    return chats


def make_tokenizer(chats):
    """A small BPE tokenizer. The system text never changes, so it is one token, to save time."""
    texts = [prompt + reply for prompt, reply in chats.values()]
    system_text = texts[0].removeprefix("<|im_start|>").partition("<|im_end|>")[0]
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(
        [text.replace(system_text, "") for text in texts],
        vocab_size=400,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        show_progress=False,
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=qwen2_5_chat_template,
    )
    # TRL parses a reply by these tags, so they have to survive decoding.
    tokenizer.add_tokens([system_text, "<tool_call>", "</tool_call>"])
    return tokenizer


def make_model(tokenizer):
    """A two-layer Qwen3 with random weights."""
    config = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        max_position_embeddings=256,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    return Qwen3ForCausalLM(config)


def warm_up(model, tokenizer, chats):
    """Stand in for pretraining: teach the model to call the tool, and to read the room.

    It first learns a wrong lamp for each room, and then a mix that is right one time in five. So it
    starts below chance, but tries the right lamp often enough for GRPO to find it. A model that has
    learned only the format ignores the room, and stays at chance.
    """
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for share_right in [0.0] * 200 + [0.2] * 100:
        texts = []
        for room in random.choices(ROOMS, k=BATCH_SIZE):
            lamps = RIGHT_LAMP if random.random() < share_right else WRONG_LAMP
            texts.append("".join(chats[room, lamps[room]]))
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        model(batch.input_ids, batch.attention_mask, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=100, help="steps of GRPO")
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be at least 1")
    # A model this small gains nothing from more threads.
    torch.set_num_threads(1)
    set_seed(arguments.seed)

    chats = render_chats()
    tokenizer = make_tokenizer(chats)
    model = make_model(tokenizer)
    print(f"warming up a model of {model.num_parameters():,} parameters", flush=True)
    warm_up(model, tokenizer, chats)
    rewards = train(model, tokenizer, steps=arguments.steps, seed=arguments.seed)
    # The reward rises within a few steps, so only the first three show where it started.
    start, end = statistics.mean(rewards[:3]), statistics.mean(rewards[-WINDOW:])
    print(f"mean reward went from {start:.2f} to {end:.2f}")


if __name__ == "__main__":
    main()
