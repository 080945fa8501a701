"""A Ray head here, and its only worker on another "machine". `test_ray.py` runs this.

That machine is a network namespace at the other end of a virtual cable, and nothing leads out of
either. It sees an empty folder in place of the caller's, and so has a kernel cache of its own.
"""

import contextlib
import os
import runpy
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through test_ray.py"
os.environ.update(
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(),
    TEST_HEAD_ADDRESS="10.99.0.1:6379",
    PYTHONPATH=str(Path(__file__).with_name("ray_site")),
)
runpy.run_path(f"{os.environ['PYTHONPATH']}/sitecustomize.py")

from stable_baselines3 import PPO  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

import rush_agents  # noqa: E402
import rush_env  # noqa: E402

HEAD, WORKER = "10.99.0.1", "10.99.0.2"
ADDRESS, CLIENT = f"{HEAD}:6379", f"ray://{HEAD}:10001"
RAY_START = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block"]
RAY_START += ["--disable-usage-stats", "--object-store-memory=100000000"]
AGENT = """
import numpy as np
from helper import choose

class Mine:
    def act(self, obs, mask):
        return choose(np.flatnonzero(mask))
"""
HELPER = "import numpy as np\nchoose = np.random.choice"


def sh(line):
    subprocess.run(line, shell=True, check=True)


def kill(process):
    for one in [*psutil.Process(process.pid).children(recursive=True), process]:
        with contextlib.suppress(psutil.NoSuchProcess):
            one.kill()
    process.wait()


class OtherMachine:
    def __init__(self):
        hide = f"mount -t tmpfs none {Path.cwd()} && echo ready && exec sleep 3000"
        command = ["unshare", "--net", "--mount", "sh", "-c", hide]
        self.holder = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount"]
        sh(f"ip link add near type veth peer name far netns {self.holder.pid}")
        sh(f"ip address add {HEAD}/24 dev near && ip link set near up")
        there = f"ip address add {WORKER}/24 dev far && ip link set far up && ip link set lo up"
        # As in `run_isolated`, the file keeps Ray from asking where it is.
        there += " && echo {} > $HOME/ray_bootstrap_config.yaml"
        subprocess.run([*self.enter, "sh", "-c", there], check=True)

    def sees(self, file):
        return subprocess.run([*self.enter, "test", "-e", file.resolve()]).returncode == 0

    def start_node(self):
        flags = [f"--address={ADDRESS}", f"--node-ip-address={WORKER}", "--num-cpus=1"]
        env = os.environ | {"NUMBA_CACHE_DIR": str(Path.cwd() / "kernels")}
        self.node = subprocess.Popen([*self.enter, *RAY_START, *flags], env=env)


def games(report):
    return [(result.agent, result.deals, result.actions, result.errors) for result in report]


def check_evaluation(machine):
    Path("bot.py").write_text(AGENT)
    Path("helper.py").write_text(HELPER)
    env = VecNormalize(rush_env.RushVecEnv(2, assisted=True))
    rush_agents.save(PPO("MlpPolicy", env, n_steps=32, seed=0).learn(64), "model")
    assert not machine.sees(Path("bot.py"))
    settings = {"agents": ["bot.py:Mine", "model"], "deals": 300}
    here = games(rush_agents.evaluate(**settings, workers=1))
    killed = []

    def lose_the_node(done, total, _):
        if total / 4 < done < total and not killed:
            kill(machine.node)
            killed.append(done)
            machine.start_node()

    assert games(rush_agents.evaluate(**settings, ray=ADDRESS, progress=lose_the_node)) == here
    assert killed
    assert games(rush_agents.evaluate(**settings, ray=CLIENT)) == here


def check_sweep():
    flags = "--network mlp -o assisted=true --seeds 0,1 --steps 512 --width 8 --set games=16"
    command = f"{sys.executable} -m rush_agents sweep {flags} --set validation_deals=4"
    sh(f"{command} --out near --workers 1")
    sh(f"{command} --out far --ray {ADDRESS}")
    near, far = (
        [one.read_bytes() for one in sorted(Path(name).glob("*/weights.*"))]
        for name in ("near", "far")
    )
    assert len(near) == 4
    assert near == far


if __name__ == "__main__":
    machine = OtherMachine()
    flags = ["--head", f"--node-ip-address={HEAD}", "--num-cpus=0", "--include-dashboard=false"]
    head = subprocess.Popen([*RAY_START, *flags, "--ray-client-server-port=10001"])
    try:
        while True:
            with contextlib.suppress(OSError), socket.create_connection((HEAD, 10001)):
                break
            assert head.poll() is None
            time.sleep(0.5)
        machine.start_node()
        check_evaluation(machine)
        check_sweep()
    finally:
        for process in (head, machine.holder, getattr(machine, "node", None)):
            if process and process.poll() is None:
                kill(process)
    print("all is well")
