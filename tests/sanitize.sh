#!/bin/sh
# Usage: sanitize.sh BUILD_DIRECTORY
# Runs the unit tests, then the binary through a pause, a resume and an evaluation, under whichever
# sanitizers that build has.
set -eu

build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# libtorch's OpenMP runtime never frees one small block.
echo leak:libomp.so >"$scratch/leaks"
export LSAN_OPTIONS="suppressions=$scratch/leaks:print_suppressions=0"

# Five test cases to a process, on every core.
cases=$("$build/rltrain_tests" --count | sed -n 's/.*passing the current filters: //p')
test "$cases" -gt 0
seq 1 5 "$cases" | xargs -P "$(nproc)" -I {} \
  sh -c '"$1" --minimal --first="$2" --last=$(($2 + 4))' sh "$build/rltrain_tests" {}

for config in a3c ppo-pendulum ppo-memory dqn sac td3 pqn dqn-bitflip td3-memory self-play; do
  for kind in hogwild locked barrier actor_learner; do
    run=$scratch/$config-$kind
    "$build/rltrain" run "configs/$config.toml" --out "$run" --set sync.kind=$kind \
      --set sync.workers=3 --set env.normalize_observations=true --set algorithm.rollout=16 \
      --set run.steps=3000 --set run.stop_at=1500 --set eval.every=1000 --set eval.episodes=2 \
      --set checkpoint.seconds=0.05
    "$build/rltrain" resume "$run"
    "$build/rltrain" eval --checkpoint "$run"
    "$build/rltrain" inspect "$run" >/dev/null
  done
done
for config in ppo-pixels sac navigation; do
  "$build/rltrain" run "configs/$config.toml" --out "$scratch/$config-threads" \
    --set sync.workers=1 --set run.threads=3 --set network.chunk=20 --set network.precision=bf16 \
    --set run.steps=300 --set eval.episodes=0
done
"$build/rltrain" eval --checkpoint "$scratch/td3-barrier" --record "$scratch/data.safetensors"
for use in only prefill; do
  "$build/rltrain" run configs/td7-halfcheetah.toml --out "$scratch/td7-$use" --set env.id=Pendulum-v1 \
    --set "data={path='$scratch/data.safetensors', use='$use'}" --set 'network={hidden=[8], chunk=5}' \
    --set "algorithm={warmup=0, batch=16, embedding=8, target_every=9, auxiliary.a.target='reward'}" \
    --set sync.workers=2 --set run.threads=2 --set run.steps=100 --set eval.episodes=0
done
"$build/rltrain" list >/dev/null
echo "clean under the sanitizers of $build"
