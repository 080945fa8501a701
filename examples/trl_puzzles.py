"""Fine-tune a small language model on the easiest puzzles: supervised, and then with GRPO.

    pip install trl
    python examples/trl_puzzles.py --out runs/puzzles

It prints the share of validation puzzles solved at each stage. If it is stopped, the same command
goes on from the last checkpoint. The defaults suit one CPU core.
"""

import argparse
import json
import random
from pathlib import Path

import torch
from datasets import Dataset
from scipy.stats import binomtest
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.trainer_utils import get_last_checkpoint
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import rush_agents
import rush_env

MAX_LENGTH = 7  # moves in a puzzle's solution
REPLY_TOKENS = 48
RANDOM_MOVES = 11  # about as many as fit in so many tokens
SUPERVISED_BATCH = 4
GRPO_BATCH, GRPO_TRIES = 8, 4  # two puzzles a step, with four replies to each
# The rules would be three quarters of every prompt, and this model learns them from the examples.
SYSTEM = {"role": "system", "content": "Solve this solitaire endgame."}


def easy_puzzles(count, split):
    rows = rush_agents.puzzles(count, split, max_length=MAX_LENGTH)
    return [row | {"prompt": [SYSTEM, row["prompt"][-1]]} for row in rows]


def load(name):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model.get_input_embeddings().requires_grad_(False)  # a fifth of the weights, for few words
    return model, AutoTokenizer.from_pretrained(name, padding_side="left")


def common_settings(folder):
    return {
        "output_dir": str(folder),
        "use_cpu": not torch.cuda.is_available(),
        "bf16": False,
        "gradient_checkpointing": False,
        "num_train_epochs": 1,
        "save_steps": 20,
        "save_total_limit": 1,
        "report_to": "none",
    }


def supervised(start, rows, folder):
    """A trainer that teaches the solver's solutions."""
    model, tokenizer = load(start)
    examples = [
        {"prompt": row["prompt"], "completion": [{"role": "assistant", "content": row["solution"]}]}
        for row in rows
    ]
    config = SFTConfig(
        **common_settings(folder),
        per_device_train_batch_size=SUPERVISED_BATCH,
        learning_rate=3e-4,
        warmup_steps=10,
    )
    dataset = Dataset.from_list(examples)
    return SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)


def grpo(start, rows, folder):
    """A trainer that learns from the rewards of the model's own replies."""
    model, tokenizer = load(start)
    config = GRPOConfig(
        **common_settings(folder),
        per_device_train_batch_size=GRPO_BATCH,
        num_generations=GRPO_TRIES,
        max_completion_length=REPLY_TOKENS,
        learning_rate=1e-5,
    )
    dataset = Dataset.from_list(rows)
    return GRPOTrainer(
        model, rush_agents.puzzle_reward, config, train_dataset=dataset, processing_class=tokenizer
    )


def train(make_trainer, start, rows, folder):
    """Train, or go on training. Returns the folder of the finished model."""
    finished = folder / "model"
    if not finished.exists():
        trainer = make_trainer(start, rows, folder)
        trainer.train(resume_from_checkpoint=get_last_checkpoint(folder))
        trainer.save_model(folder / "draft")
        (folder / "draft").rename(finished)
    return finished


def model_replies(name, rows):
    """The model's likeliest reply to each puzzle."""
    model, tokenizer = load(name)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    replies = []
    for first in range(0, len(rows), 50):
        prompts = [row["prompt"] for row in rows[first : first + 50]]
        inputs = tokenizer.apply_chat_template(
            prompts, add_generation_prompt=True, padding=True, return_tensors="pt"
        ).to(model.device)
        tokens = model.generate(
            **inputs, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True
        )
        new_tokens = tokens[:, inputs["input_ids"].shape[1] :]
        replies += tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
    return replies


def random_reply(row, rng):
    """The moves of a player who picks any legal move but End."""
    game = rush_env.Game.from_text(row["position"])
    while not game.over and len(game.moves) < RANDOM_MOVES:
        game.play(rng.choice(game.legal_moves()[:-1] or [rush_env.END]))
    return "Moves: " + ", ".join(str(move) for move in game.moves)


def score_line(name, replies, rows):
    rewards = rush_agents.puzzle_reward(replies, position=[row["position"] for row in rows])
    solved = binomtest(rewards.count(1), len(rows))
    low, high = solved.proportion_ci(method="wilson")
    return (
        f"{name:<12} solved {solved.statistic:.1%} ({low:.1%} to {high:.1%}), "
        f"mean reward {sum(rewards) / len(rewards):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--out", type=Path, default=Path("runs/puzzles"))
    parser.add_argument("--supervised", type=int, default=640, help="puzzles to imitate")
    parser.add_argument("--grpo", type=int, default=72, help="further puzzles, for GRPO")
    parser.add_argument("--validation", type=int, default=200, help="puzzles to be scored on")
    args = parser.parse_args()

    settings, settings_file = json.dumps(vars(args) | {"out": None}), args.out / "settings.json"
    if settings_file.exists() and settings_file.read_text() != settings:
        parser.error(f"{args.out} holds a run with other settings: choose another --out")
    args.out.mkdir(parents=True, exist_ok=True)
    settings_file.write_text(settings)

    rows = easy_puzzles(args.supervised + args.grpo, "train")
    warm = train(supervised, args.model, rows[: args.supervised], args.out / "supervised")
    tuned = train(grpo, warm, rows[args.supervised :], args.out / "grpo")

    validation, rng = easy_puzzles(args.validation, "validation"), random.Random(0)
    print(score_line("random", [random_reply(row, rng) for row in validation], validation))
    for stage, model in {"before": args.model, "supervised": warm, "GRPO": tuned}.items():
        file = args.out / f"replies-{stage}.json"
        if not file.exists():
            file.write_text(json.dumps(model_replies(model, validation), indent=1))
        print(score_line(stage, json.loads(file.read_text()), validation))


if __name__ == "__main__":
    main()
