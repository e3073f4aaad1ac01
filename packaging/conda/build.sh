#!/bin/bash
set -eu
debian=$SRC_DIR/debian
env -i PATH=/usr/bin:/bin scripts/debian-libraries "$debian"

# shellcheck disable=SC2086 # conda's compiler gives several options in CMAKE_ARGS
cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=None -DCMAKE_PREFIX_PATH="$debian" \
    -DCMAKE_FIND_ROOT_PATH="$debian;$PREFIX;$CONDA_BUILD_SYSROOT"
# CMake has just named what is missing.
test ! -s build/share/fathom/left-out.txt
cmake --build build -j "$CPU_COUNT"
# The older tools' names would shadow those tools in the environment.
cmake --install build --component main --strip
install -D -m 644 -t "$PREFIX/lib/fathom" "$debian"/lib/libZydis.so.?.? "$debian/lib/libpfm.so.4"
