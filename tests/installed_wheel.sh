#!/usr/bin/env bash
# Installs Oarlock in a new environment, and there trains, saves and predicts, runs the command and builds a custom op.
#
#   tests/installed_wheel.sh PYTHON WHEEL [REQUIREMENTS]    in place of a wheel, a git URL will do
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv --without-pip "$scratch/venv"
"$root/.venv/bin/pip" --python "$scratch/venv/bin/python" install --quiet --no-compile "${@:2}"
cp -r "$root/examples" "$root/tests/stored/0.1.0/separate" "$scratch"
cd "$scratch"
export PATH=$scratch/venv/bin:$PATH PYTHONWARNINGS=error

python -c 'import platform, numpy; print("Python", platform.python_version(), "NumPy", numpy.__version__)'
python -c 'from paddle import fluid; fluid.install_check.run_check()'
python examples/tagger.py --steps 40 | grep 'ash/B-person lee/I-person left/O ash/B-place lee/I-place'
python examples/custom_op/train.py | grep 'the side is 4.000'
oarlock inspect separate | grep while
test -f venv/lib/*/site-packages/paddle/py.typed -a -f venv/lib/*/site-packages/paddle-stubs/fluid/_core.pyi
