#!/bin/sh
# Usage: install.sh BUILD_DIRECTORY BUILD_ENVIRONMENT PREFIX
#
# Installs a build that `make` made, and beneath it a conda environment with the very libraries that
# it was linked to, so that nothing in the checkout is needed afterwards.
set -eu

build=$1
environment=$2
prefix=$3

cmake --install "$build" --prefix "$prefix"
for package in fmt gymnasium isa-l libhwy libiconv libmujoco libonnx libprotobuf libstdcxx \
  libtorch mpich python spdlog; do
  basename "$environment/conda-meta/$package"-[0-9]*.json .json | sed 's/-\([^-]*\)-\([^-]*\)$/=\1=\2/'
done >"$build/runtime.txt"
INSTALLER_HOME=$(dirname "$environment") \
  "$(dirname "$0")/create-environment.sh" "$build/runtime.txt" "$prefix/lib/rltrain/runtime"
for packages in "$prefix"/lib/rltrain/runtime/lib/python3.??/site-packages; do
  echo ../../../../../"$(basename "$(dirname "$packages")")"/site-packages >"$packages/rltrain.pth"
done
echo "Installed $prefix/bin/rltrain"
