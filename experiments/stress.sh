#!/bin/sh
# The long forms of two tests: 1,000 random lock-step runs, and 100 kills at random moments.
# Needs `make test` to have built them.
set -eu
cd "$(dirname "$0")/.."

RLTRAIN_STRESS_RUNS=1000 build/rltrain_tests --test-case='training: random lock-step runs never hang'
RLTRAIN_KILLS=100 .deps/python/bin/python -m pytest -k test_kills_at_random_moments
