"""One network gives the same results on NumPy, in torch and as an ONNX graph."""

import json

import gymnasium as gym
import ndonnx  # noqa: F401 (it chooses a backend when it is first imported)
import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO
from spox._future import ValuePropBackend, value_prop_backend
from stable_baselines3 import PPO

from cases import CASES
from rush_agents import CardPolicy, MoveScorerPolicy, SlotPolicy, export_onnx, load
from rush_agents.network.agent import without_undo
from rush_agents.network.inference import affine
from rush_agents.network.policy import legal_actions, set_weights
from rush_agents.network.weights import shipped_weights
from rush_env import END, MODES, UNDO, RushEnv, RushError, RushVecEnv, env_id
from training import slow

SHIPPED = ("pretrained", "explorer", "unassisted")


def positions(mode="draw3", steps=40, **options):
    """Observations and masks from random games that End only when they must."""
    envs = gym.make_vec(env_id(mode), 4, **options)
    rng, (obs, info), seen = np.random.default_rng(0), envs.reset(seed=0), []
    for _ in range(steps):
        seen.append((obs, info["action_mask"]))
        keys = rng.random(info["action_mask"].shape) + 1
        keys[:, END:] = 0.5
        obs, *_, info = envs.step((keys * info["action_mask"]).argmax(1))
    return tuple(np.concatenate(part) for part in zip(*seen, strict=True))


@pytest.fixture(autouse=True)
def _quick_export(request):
    """Fold constants as ndonnx does where onnxruntime is not installed, which is quicker."""
    is_slow = request.node.get_closest_marker("slow")
    with value_prop_backend(
        ValuePropBackend.ONNXRUNTIME if is_slow else ValuePropBackend.REFERENCE
    ):
        yield


def model_of(policy, algorithm=MaskablePPO, keywords=None, **options):
    """An untrained model, whose weights are large enough to tell its actions apart."""
    model = algorithm(policy, RushVecEnv(2, **options), n_steps=32, policy_kwargs=keywords, seed=0)
    for parameter in model.policy.parameters():
        parameter.data.normal_(std=0.1)
    return model


def session_of(source, folder, mode=None):
    export_onnx(source, folder / "network.onnx", mode)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "network.onnx", settings)
    return session, session.get_modelmeta().custom_metadata_map


def check_graph(session, agent, obs, masks):
    chances, values = session.run(["probabilities", "value"], {"obs": obs, "action_mask": masks})
    expected = agent.explain_batch(obs, masks)
    np.testing.assert_allclose(chances, expected[0], atol=1e-4)
    np.testing.assert_allclose(values, expected[1], atol=0.01, rtol=1e-4)


@pytest.mark.parametrize("inputs", [1, 3, 4, 9])
def test_a_layer_sums_its_products_in_order(inputs):
    rng = np.random.default_rng(inputs)
    weights, bias = rng.standard_normal((inputs, 19), "float32"), rng.random(19, "float32")
    rows = rng.integers(-1, 3, (50, inputs), np.int8)
    expected = np.tile(bias, (50, 1))
    for cell in range(inputs):
        expected += rows[:, [cell]] * weights[cell]
    assert np.array_equal(affine(rows, weights, bias), expected)


@pytest.mark.parametrize("name", [*SHIPPED, "mlp", "other"])
def test_a_batch_is_explained_as_its_rows_are(name):
    keywords = {"activation_fn": torch.nn.GELU} if name == "other" else None
    agent = load(name if name in SHIPPED else model_of("MlpPolicy", keywords=keywords))
    obs, masks = positions(steps=12, **agent.env_options)
    chances, values = agent.explain_batch(obs, masks)
    alone = list(map(agent.explain, obs, masks))
    assert np.array_equal(chances, [pair[0] for pair in alone])
    assert values.tolist() == [pair[1] for pair in alone]
    assert np.array_equal(chances[range(len(obs)), agent.act_batch(obs, masks)], chances.max(1))
    assert [part.shape for part in agent.explain_batch(obs[:0], masks[:0])] == [
        (0, masks.shape[1]),
        (0,),
    ]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "options",
    [{}, {"stock_moves": True}, {"thoughtful": True}, {"obs_dtype": "uint8", "undo_limit": 1}],
)
def test_the_mask_follows_from_the_observation(mode, options):
    obs, masks = positions(mode, 120, **options)
    assert np.array_equal(legal_actions(obs, "stock_moves" in options), masks)


@pytest.mark.parametrize("stock_moves", [True, False])
@pytest.mark.parametrize(
    ("name", "kind"), [("pretrained", MoveScorerPolicy), ("unassisted", CardPolicy)]
)
def test_a_value_needs_no_mask(name, kind, stock_moves):
    weights, env = shipped_weights("draw3", name), RushEnv()
    policy = kind(env.observation_space, env.action_space, float, weights.width)
    set_weights(policy, weights.tensors)
    obs, masks = positions(steps=100, stock_moves=stock_moves)
    with torch.no_grad():
        at_first = policy.predict_values(torch.tensor(obs))
        expected = policy(torch.tensor(obs), True, masks)[1]
        assert torch.equal(policy.predict_values(torch.tensor(obs)), expected)
    assert torch.equal(at_first, expected) == stock_moves  # which it assumes until it sees masks
    np.testing.assert_allclose(
        expected[:, 0], policy.network().explain_batch(obs, masks)[1], atol=0.1
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_network_is_trained_further_and_saved(name, tmp_path):
    agent = load(name, "draw1")
    obs, masks = positions("draw1", 10, **agent.env_options)
    policy, before = agent.to_policy(), agent.explain_batch(obs, masks)

    def explained():
        chances = policy.get_distribution(torch.tensor(obs), masks).distribution.probs
        return chances, policy.predict_values(torch.tensor(obs))[:, 0] / policy.reward_scale

    def check(results):
        for ours, theirs, error in zip(results, explained(), (1e-4, 0.1), strict=True):
            np.testing.assert_allclose(ours, theirs.detach(), atol=error)

    check(before)
    explained()[1].mean().backward()
    policy.optimizer.step()
    saved = load(agent.save(tmp_path / "run", policy), "draw1")
    check(saved.explain_batch(obs, masks))
    assert saved.explain_batch(obs, masks)[1].mean() < before[1].mean()
    np.testing.assert_equal(agent.explain_batch(obs, masks), before)
    assert saved.env_options.items() >= agent.env_options.items()
    assert saved.value_note == agent.value_note


@pytest.mark.parametrize("name", ["explorer", "unassisted"])
def test_a_graph_fails_on_another_modes_observation(name, tmp_path):
    session, metadata = session_of(name, tmp_path)
    for mode in ("draw1", "any-card", "queens-only"):
        obs, info = RushEnv(mode, **json.loads(metadata["options"])).reset(seed=0)
        with pytest.raises(Exception, match="out of data bounds"):
            session.run(None, {"obs": obs[None], "action_mask": info["action_mask"][None]})


def test_saving_refuses_a_wrong_policy_and_a_training_run(tmp_path):
    agent = load("explorer")
    diverged = agent.to_policy()
    diverged.head.bias.data.fill_(np.nan)
    for policy in (diverged, load("unassisted").to_policy()):
        with pytest.raises(RushError, match="not one from to_policy"):
            agent.save(tmp_path, policy)
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(RushError, match="holds a run"):
        agent.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_a_value_says_what_it_holds_beside_points(tmp_path):
    notes = [load(name).value_note for name in SHIPPED]
    assert not notes[0]
    assert notes[1] == "The value includes a training bonus of 600 for clearing."
    assert "bonus of 400 for clearing and discounts later points by 0.98 a step" in notes[2]
    for file in (CASES / "samples" / "run-v1").iterdir():  # its weights.json does not say
        data = file.read_bytes().replace(b'"clear_bonus": 0.0', b'"clear_bonus": 50.0')
        (tmp_path / file.name).write_bytes(data)
    assert "bonus of 50 " in load(tmp_path).value_note


@pytest.mark.parametrize("obs_dtype", ["float32", "uint8"])
def test_hiding_undo_gives_the_game_without_it(obs_dtype):
    allowed, forbidden = (RushEnv(undo_limit=limit, obs_dtype=obs_dtype) for limit in (None, 0))
    allowed.reset(seed=0), forbidden.reset(seed=0)
    for step in range(40):
        moves = np.flatnonzero(forbidden.action_masks()[:END])
        (obs, *_, info), expected = (
            env.step(moves[step % -len(moves)]) for env in (allowed, forbidden)
        )
        hidden = without_undo(obs[None], info["action_mask"][None])
        np.testing.assert_equal(
            [part[0] for part in hidden], [expected[0], expected[4]["action_mask"]]
        )


@pytest.mark.parametrize("source", ["shipped", "mlp", *(slow(one) for one in ("run", "cards"))])
def test_a_network_that_trained_without_undo_never_sees_it(source, tmp_path):
    source = {
        "shipped": lambda: "unassisted",
        "run": lambda: load("unassisted").save(tmp_path / "run"),
        "cards": lambda: model_of(CardPolicy, undo_limit=0),
        "mlp": lambda: model_of("MlpPolicy", undo_limit=0, obs_dtype="uint8"),
    }[source]()
    agent, (session, metadata) = load(source, undo_limit=None), session_of(source, tmp_path)
    obs, masks = (part[::5] for part in positions(**agent.env_options))
    assert masks[:, UNDO].mean() > 0.5
    assert not agent.explain_batch(obs, masks)[0][:, UNDO].any()
    check_graph(session, agent, obs, masks)
    assert json.loads(metadata["options"]) == load(source).options.changed()


@pytest.mark.parametrize(
    "make",
    [
        lambda: "explorer",
        slow(lambda: model_of(SlotPolicy, PPO, assisted=True, mode="draw1")),
        slow(lambda: model_of(SlotPolicy, assisted=True, go_back=True, mode="draw1")),
        slow(
            lambda: model_of(
                "MlpPolicy", PPO, {"activation_fn": torch.nn.ReLU}, assisted=True, mode="draw1"
            )
        ),
    ],
)
def test_the_graph_equals_the_network_in_the_game_of_its_metadata(make, tmp_path):
    source = make()
    session, metadata = session_of(source, tmp_path, "draw1")
    mode, options = metadata["mode"], json.loads(metadata["options"])
    assert (metadata["version"], metadata["opset"]) == ("2", "21")
    check_graph(session, load(source, mode), *positions(mode, **options))


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "step"), list(zip(MODES, (31, 41, 37, 43, 1000), strict=True)))
def test_a_card_graph_equals_its_network_in_every_mode(mode, step, tmp_path):
    model = model_of(CardPolicy, keywords={"width": 16}, mode=mode, stock_moves=True)
    session, _ = session_of(model, tmp_path)
    obs, masks = (part[::step] for part in positions(mode, 200, stock_moves=True))
    check_graph(session, model.policy.network(), obs, masks)


@pytest.mark.slow
def test_the_move_scorers_graph_plays_its_games_in_the_assisted_environment(tmp_path):
    session, metadata = session_of("pretrained", tmp_path)
    env, agent = RushEnv(metadata["mode"], **json.loads(metadata["options"])), load("pretrained")
    obs, info = env.reset(seed=0)
    while not env.game.over:
        inputs = {"obs": obs[None], "action_mask": info["action_mask"][None]}
        chances, [value] = session.run(None, inputs)
        expected = agent.explain(env.game.observation(), env.game.action_mask())
        assert expected[0][env.slots()[chances.argmax()].move] == pytest.approx(chances.max(), 1e-3)
        assert value == pytest.approx(expected[1], abs=0.01)
        obs, *_, info = env.step(chances.argmax())


def test_what_cannot_be_exported_is_refused_and_a_run_is_kept(tmp_path):
    other = model_of("MlpPolicy", keywords={"activation_fn": torch.nn.GELU})
    for source in (other, 3):
        with pytest.raises(RushError, match="only a run, or a model with one of our policies"):
            export_onnx(source, tmp_path / "other.onnx")
    assert not list(tmp_path.iterdir())
    run = load("unassisted").save(tmp_path / "run")
    for source in (run, run / "weights.json"):
        with pytest.raises(RushError, match="would be written over"):
            export_onnx(source, run / "weights.safetensors")
    load(run)
