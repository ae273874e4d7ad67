#!/usr/bin/env bash
# Unpacks the C++ archive, and builds and runs programs against that alone.
#
#   tests/installed_archive.sh ARCHIVE [PREFIX]    with a prefix, the host takes its protobuf, glog and gflags from there
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/oarlock
mkdir "$prefix"
tar --extract --file "$1" --directory "$prefix" --strip-components 1

fail() { echo "$*" >&2 && exit 1; }

# Nothing that a host may have is exported. The last three are names of the runtime, which the private libraries repeat.
ours='6paddle|12paddle_infer|oarlock|^PD_|^_ZStpl|^_Unwind_|^backtrace$'
foreign=$(nm --dynamic --defined-only "$prefix"/paddle/lib/lib*.so* | awk -v ours="$ours" 'NF == 3 && $2 != "A" && $3 !~ ours')
[ -z "$foreign" ] || fail "exported: $foreign"
outside=$(ldd "$prefix/paddle/lib/libpaddle_fluid.so" | grep '=>' | grep -vE "$prefix|lib(c|m|pthread|stdc\+\+|gcc_s|gomp)\.so" || true)
[ -z "$outside" ] || fail "loaded from outside: $outside"

hosts=(host)
if [ $# = 1 ]; then hosts+=(static_host); fi
LDFLAGS=${2:+-L$2/lib -Wl,-rpath,$2/lib} \
  cmake -S "$root/tests/cpp/host" -B "$scratch/host" -G Ninja -DCMAKE_PREFIX_PATH="$prefix;${2:-}" --log-level=WARNING
cmake --build "$scratch/host" --target "${hosts[@]}"
for host in "${hosts[@]}"; do
  "$scratch/host/$host" --check_nan_inf=mine "$root/tests/stored/0.1.0/separate" 2>"$scratch/log" || fail "$(<"$scratch/log")"
  [ ! -s "$scratch/log" ] || fail "printed unasked: $(<"$scratch/log")"
done

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra flags < <(pkg-config --cflags --libs paddle_fluid)
c++ -std=c++11 "$root/examples/cpp/predict.cc" "${flags[@]}" -Wl,-rpath,"$prefix/paddle/lib" -o "$scratch/predict"
message=$("$scratch/predict" "$scratch/no_model" 2>&1) && fail "a missing model was loaded"
[[ $message == *no_model/__model__* ]] || fail "$message"

read -ra flags < <(pkg-config --cflags --libs paddle_inference_c)
cc -x c - "${flags[@]}" -Wl,-rpath,"$prefix/paddle/lib" -o "$scratch/configure" <<'END'
#include <pd_inference_api.h>
int main(void) { return PD_ConfigCreate() == 0; }
END
"$scratch/configure"
