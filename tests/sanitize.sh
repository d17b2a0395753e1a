#!/bin/sh
# Usage: sanitize.sh BUILD_DIRECTORY UNIT_TESTS
# Runs that program of unit tests, then the binary through a pause, a resume and an evaluation, under
# whichever sanitizers the build has.
set -eu

export build=$1
unit_tests=$build/$2
scratch=$(mktemp -d)
export scratch
trap 'rm -rf "$scratch"' EXIT

# libtorch's OpenMP runtime never frees one small block.
echo leak:libomp.so >"$scratch/leaks"
export LSAN_OPTIONS="suppressions=$scratch/leaks:print_suppressions=0"

# Runs the shell command $1 for each line of input, on every core. The line's words are its arguments.
for_each_line() {
  xargs -P "$(nproc)" -L 1 sh -euc "$1" sh
}

cases=$("$unit_tests" --count | sed -n 's/.*passing the current filters: //p')
test "$cases" -gt 0
seq "$cases" | for_each_line "$unit_tests"' --minimal --first=$1 --last=$1'

for config in a3c ppo-pendulum ppo-memory dqn sac td3 pqn dqn-bitflip td3-memory self-play; do
  printf "$config %s\n" hogwild locked barrier actor_learner
done | for_each_line '
  run=$scratch/$1-$2
  "$build/rltrain" run "configs/$1.toml" --out "$run" --set sync.kind=$2 \
    --set sync.workers=3 --set env.normalize_observations=true --set algorithm.rollout=16 \
    --set run.steps=3000 --set run.stop_at=1500 --set eval.every=1000 --set eval.episodes=2 \
    --set checkpoint.seconds=0.05
  "$build/rltrain" resume "$run"
  "$build/rltrain" eval --checkpoint "$run"
  "$build/rltrain" inspect "$run" >/dev/null'
printf '%s\n' ppo-pixels sac navigation self-play | for_each_line '
  "$build/rltrain" run "configs/$1.toml" --out "$scratch/$1-threads" \
    --set sync.workers=1 --set run.threads=3 --set network.chunk=20 --set network.precision=bf16 \
    --set run.steps=300 --set eval.episodes=0'
"$build/rltrain" eval --checkpoint "$scratch/td3-barrier" --record "$scratch/data.safetensors"
for use in only prefill; do
  "$build/rltrain" run configs/td7-halfcheetah.toml --out "$scratch/td7-$use" --set env.id=Pendulum-v1 \
    --set "data={path='$scratch/data.safetensors', use='$use'}" --set 'network={hidden=[8], chunk=5}' \
    --set "algorithm={warmup=0, batch=16, embedding=8, target_every=9, auxiliary.a.target='reward'}" \
    --set sync.workers=2 --set run.threads=2 --set run.steps=100 --set eval.episodes=0
done
"$build/rltrain" list >/dev/null
echo "clean under the sanitizers of $build"
