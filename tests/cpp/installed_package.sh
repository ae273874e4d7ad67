#!/usr/bin/env bash
# Installs the build, and builds and runs the C++ example against that alone.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/prefix"
cmake -S "$2/examples/cpp" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build "$scratch/build"
message=$("$scratch/build/predict" "$scratch/no_model" 2>&1) && exit 1
[[ $message == *no_model/__model__* ]]
