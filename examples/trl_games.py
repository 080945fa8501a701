"""Train a language model on whole games with GRPO, through TRL's `environment_factory`.

    pip install trl
    python examples/trl_games.py --model Qwen/Qwen3-0.6B

The model plays by calling the tool `play`, so its chat template must support tools.
"""

import argparse

import gymnasium as gym
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import rush_env

MODE = "draw3"
INSTRUCTION = "Play this game to its end, by calling the tool `play` with your moves.\n\n"


class Solitaire:
    """One game. TRL offers the model each public method other than `reset` and `get_reward`."""

    def __init__(self):
        self._env = rush_env.TextGame(gym.make(rush_env.env_id(MODE)))
        self._points, self._is_over = 0.0, False

    def reset(self, deal, **row):
        """Start the row's deal, and return the table, which TRL adds to the prompt."""
        table, _ = self._env.reset(options={"deal": deal})
        self._points, self._is_over = 0.0, False
        return table

    def play(self, moves: str) -> str:
        """Play one move or several, in order.

        Args:
            moves: The moves, with commas between them.

        Returns:
            What came of them, and the table.
        """
        if self._is_over:
            return "The game is over."
        table, points, terminated, truncated, _ = self._env.step(f"Moves: {moves}")
        self._points += points
        self._is_over = terminated or truncated
        return table

    def get_reward(self):
        return self._points / 1000


def games(count):
    """A row for each of the first training deals."""
    rules = rush_env.TextGame(gym.make(rush_env.env_id(MODE))).rules
    prompt = [{"role": "system", "content": rules}, {"role": "user", "content": INSTRUCTION}]
    deals = rush_env.deal_numbers(MODE, "train")[:count]
    return Dataset.from_list([{"prompt": prompt, "deal": int(deal)} for deal in deals])


def trainer_for(model, dataset, out, max_tokens, tokenizer=None):
    config = GRPOConfig(
        output_dir=out,
        use_cpu=not torch.cuda.is_available(),
        bf16=False,
        per_device_train_batch_size=4,
        num_generations=4,
        num_train_epochs=1,
        max_completion_length=max_tokens,
        report_to="none",
    )
    return GRPOTrainer(
        model,
        args=config,
        train_dataset=dataset,
        processing_class=tokenizer,
        environment_factory=Solitaire,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--deals", type=int, default=1000)
    parser.add_argument("--max-tokens", type=int, default=8192, help="of a game, with its tables")
    parser.add_argument("--out", default="runs/games")
    args = parser.parse_args()
    trainer = trainer_for(args.model, games(args.deals), args.out, args.max_tokens)
    trainer.train()
    trainer.save_model(args.out)


if __name__ == "__main__":
    main()
