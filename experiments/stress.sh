#!/bin/sh
# The long forms of two tests: 10,000 random runs over all sync strategies, and 1,000 kills at random
# moments over all algorithms. Needs `make test` to have built them.
set -eu
cd "$(dirname "$0")/.."

RLTRAIN_STRESS_RUNS=10000 build/rltrain_tests --test-case='training: random runs never hang'
RLTRAIN_KILLS=1000 .deps/python/bin/python -m pytest tests/app/test_kills.py
