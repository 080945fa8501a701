"""The examples for TRL and OpenEnv, against those libraries. Nothing is downloaded."""

import json
import runpy
import socket
import sys
import threading
from pathlib import Path

import gymnasium as gym
import pytest

from rush_env import TextGame

pytestmark = pytest.mark.examples
FOLDER = Path(__file__).parents[1] / "examples"


@pytest.fixture
def tiny_model(tmp_path, monkeypatch):
    """The folder of an untrained model that reads bytes, with a chat template that has tools."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    import tokenizers
    import transformers
    from trl.chat_template_utils import qwen3_chat_template

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {letter: number for number, letter in enumerate(alphabet)}
    bytewise = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, eos_token="<|im_end|>", pad_token="<|pad|>"
    )
    tokenizer.chat_template = qwen3_chat_template
    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=16384,
        eos_token_id=tokenizer.eos_token_id,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")
    return str(tmp_path / "tiny")


def test_the_puzzle_recipe_runs_through_every_stage(tiny_model, tmp_path, monkeypatch, capsys):
    flags = f"--model {tiny_model} --out {tmp_path / 'run'} --supervised 4 --grpo 2 --validation 2"
    monkeypatch.setattr(sys, "argv", ["trl_puzzles.py", *flags.split()])
    runpy.run_path(str(FOLDER / "trl_puzzles.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()[-4:]
    assert [line.split()[:2] for line in lines] == [
        [stage, "solved"] for stage in ("random", "before", "supervised", "GRPO")
    ]


def test_trl_plays_a_tool_call_and_gets_the_games_reward(tiny_model, tmp_path, monkeypatch):
    import torch
    import transformers

    example = runpy.run_path(str(FOLDER / "trl_games.py"))
    dataset = example["games"](1)
    game = example["Solitaire"]()
    game.reset(**dataset[0])
    game.play("KS-up")  # a misclick, which is all that the scripted model plays
    trainer = example["trainer_for"](tiny_model, dataset, str(tmp_path), 2000)
    call = json.dumps({"name": "play", "arguments": {"moves": "KS-up"}})
    replies = iter([f"<tool_call>\n{call}\n</tool_call><|im_end|>", "Done.<|im_end|>"])

    def generate(self, input_ids, **_):
        tokens = torch.tensor(trainer.processing_class.encode(next(replies)))
        return torch.cat([input_ids, tokens.repeat(len(input_ids), 1)], dim=1)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "generate", generate)
    trainer.train()
    log = trainer.state.log_history[-1]
    assert (log["tools/call_frequency"], log["tools/failure_frequency"]) == (1, 0)
    assert log["reward"] == pytest.approx(game.get_reward())
    assert "not a legal move" in game.play("KS-up")


def test_openenvs_client_plays_the_same_game_as_text_game(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    import uvicorn
    from openenv.core.generic_client import GenericEnvClient

    app = runpy.run_path(str(FOLDER / "openenv_server.py"))["app"]
    server, env = uvicorn.Server(uvicorn.Config(app)), TextGame(gym.make("SolitaireRush/Draw3-v0"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            address = f"http://127.0.0.1:{listening.getsockname()[1]}"
            with GenericEnvClient(base_url=address).sync() as client:
                first = client.reset(deal=0).observation
                assert first["text"] == env.reset(options={"deal": 0})[0]
                assert first["rules"] == env.rules
                for reply in ("Moves: AC-up", "no idea", "Moves: KS-up", "Moves: end"):
                    served = client.step({"text": reply})
                    text, points, is_over, _, info = env.step(reply)
                    faults = {name: info[name] for name in ("illegal", "unreadable")}
                    assert served.observation.items() >= {"text": text, **faults}.items()
                    assert (served.reward, served.done) == (points, is_over)
                assert (is_over, client.state()["step_count"]) == (True, 4)
        finally:
            server.should_exit = True
            thread.join()
