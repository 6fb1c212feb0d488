"""Load an export as a user would, and print what `SFTTrainer` makes of it under each template."""

import json
import sys
import tempfile
from importlib.resources import files

from datasets import load_dataset
from tokenizers import ByteLevelBPETokenizer
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM
from trl import SFTConfig, SFTTrainer

export, *templates = sys.argv[1:]
folder = tempfile.TemporaryDirectory()
dataset = load_dataset("json", data_files=export, split="train", cache_dir=folder.name)
bpe = ByteLevelBPETokenizer()
bpe.train([export], vocab_size=2000, special_tokens=["<s>", "</s>"], show_progress=False)
sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "head_dim": 8}
heads = {"num_attention_heads": 1, "num_key_value_heads": 1}

rendered = {}
for name in templates:
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe._tokenizer,
        bos_token="<s>",
        eos_token="</s>",
        chat_template=(files("trl") / f"chat_templates/{name}.jinja").read_text(),
    )
    trainer = SFTTrainer(
        model=Qwen3ForCausalLM(Qwen3Config(vocab_size=len(tokenizer), **sizes, **heads)),
        processing_class=tokenizer,
        train_dataset=dataset,
        args=SFTConfig(
            folder.name,
            max_length=None,
            max_steps=1,
            per_device_train_batch_size=1,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        ),
    )
    rendered[name] = [tokenizer.decode(row["input_ids"]) for row in trainer.train_dataset]
loss = trainer.train().training_loss
print(json.dumps({"rendered": rendered, "loss": loss}))
