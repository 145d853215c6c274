#!/bin/bash
# install.sh PREFIX: puts Gazebo Harmonic (3 GB, from conda-forge) and the stepper there.
# It needs micromamba and g++.
set -euo pipefail
prefix=$1 source=$(dirname "$0")/stepper.cc

[ -x "$prefix/bin/gz" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge gz-sim8=8.10.0
if [ ! "$prefix/bin/stepper" -nt "$source" ]; then
    includes=()
    for folder in "$prefix"/include{,/eigen3,/gz/*}; do includes+=(-isystem "$folder"); done
    g++ -std=c++17 -DPROTOBUF_USE_DLLS "${includes[@]}" "$source" -o "$prefix/bin/stepper" \
        -L "$prefix/lib" -Wl,-rpath,"$prefix/lib" -Wl,--copy-dt-needed-entries \
        -lgz-sim8 -lgz-transport13 -lgz-msgs10 -lstdc++
fi
