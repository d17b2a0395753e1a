#!/bin/sh
# Usage: smoke-test.sh RLTRAIN MPIEXEC
# The main job, and each optional part, with an installed rltrain in an empty directory.
set -eu

rltrain=$1
mpiexec=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$rltrain" run a3c --set eval.target=475 --json | grep '"stop_reason": "target"'
"$rltrain" eval --checkpoint "$("$rltrain" best runs)"
"$rltrain" export --checkpoint runs --out policy.onnx
"$rltrain" run a3c --set run.steps=100 --set network.backend=torch
"$rltrain" run ppo-hopper --set run.steps=1
"$mpiexec" -n 2 "$rltrain" run ddppo --set run.steps=1000
