#!/bin/sh
# Usage: loop.sh OUT [STEPS]
# A sweep by hand: three learning rates, five seeds each. Running it again continues it.
set -eu

root=$(dirname "$0")/../..
rltrain=${RLTRAIN:-$root/build/rltrain}

for lr in 1e-4 7e-4 5e-3; do
  for seed in 1 2 3 4 5; do
    "$rltrain" run "$root/configs/a2c.toml" --out "$1/lr-$lr/seed-$seed" --resume \
      --set optimizer.lr=$lr --set run.seed=$seed --set run.steps="${2:-100000}" >&2
  done
done
"$rltrain" compare "$1"
