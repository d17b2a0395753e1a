#!/bin/sh
# Usage: smoke-test.sh RLTRAIN MPIEXEC PYTHON
# The main job, and each optional part, with an installed rltrain in an empty directory.
set -eu

rltrain=$1
mpiexec=$2
python=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$rltrain" run a3c --set eval.target=475 --json | grep '"stop_reason": "target"'
"$rltrain" eval --checkpoint "$("$rltrain" best runs)"
"$rltrain" export --checkpoint runs --out policy.onnx
"$rltrain" export --checkpoint runs --out policy.c
"$python" - <<'END'
import gymnasium, rltrain

policy = rltrain.load(rltrain.train("ppo", overrides={"eval.target": 475}))
env, steps, is_over = gymnasium.make("CartPole-v1"), 0, False
observation, _ = env.reset(seed=0)
while not is_over:
    observation, _, terminated, truncated, _ = env.step(policy.predict(observation)[0])
    steps, is_over = steps + 1, terminated or truncated
assert steps > 200, steps
rltrain.train("ppo", "FrozenLake-v1", overrides={"run.steps": 1})
END
"$rltrain" run a3c --set run.steps=100 --set network.backend=torch
"$rltrain" run ppo-hopper --set run.steps=1
"$mpiexec" -n 2 "$rltrain" run ddppo --set run.steps=1000
