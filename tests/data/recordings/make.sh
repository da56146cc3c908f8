#!/bin/sh
# Makes the files in this directory, on x86-64. It needs gcc, perf, xz, pscat and
# binutils-aarch64-linux-gnu. NAME.rec is what perf makes of NAME.data.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/spin
trap 'rm -r /tmp/spin' EXIT
cd /tmp/spin
cp "$here/spin.c" "$here/calls.s" .
export PERF_BUILDID_DIR=/tmp/spin/cache
small='-nostdlib -Wl,--build-id,--eh-frame-hdr,-z,noseparate-code'

# shellcheck disable=SC2086
{
    gcc -O1 -g -fno-omit-frame-pointer -static $small spin.c -o spin
    echo 'void far(void); void near(void) { far(); }' | gcc -O1 -shared -fPIC $small -xc - -o x86.so
}
aarch64-linux-gnu-as calls.s -o calls.o
aarch64-linux-gnu-ld -shared --eh-frame-hdr -z max-page-size=4096 -z norelro calls.o -o aarch64.so

objcopy --only-keep-debug --compress-debug-sections spin spin.debug
objcopy --strip-all spin spin.stripped
objcopy --add-gnu-debuglink=spin.debug spin.stripped spin.linked
objcopy --only-keep-debug spin mini && objcopy --strip-debug mini && xz mini
objcopy --add-section .gnu_debugdata=mini.xz spin.stripped spin.packed

# The environment is emptied because a copy of the stack may reach it.
record() {
    name=$1.data
    shift
    if [ "$name" = pipe.data ]; then
        env -i PERF_BUILDID_DIR=cache perf record -q -F 999 "$@" -o - ./spin > "$name"
    else
        env -i PERF_BUILDID_DIR=cache perf record -q -F 999 "$@" -o "$name" ./spin
    fi
    perf script -i "$name" --ns -F+pid | pscat > "${name%.data}.rec"
}
record pointers -e cpu-clock:u -g --sample-cpu
record dwarf -e cpu-clock:u --call-graph dwarf,4096
record pipe -e cpu-clock:u -g
record zstd -e cpu-clock:u -g -z
record threads -e cpu-clock:u -g --threads
record group -e '{cpu-clock:u,task-clock:u}:S' -g
record two -e cpu-clock/period=1000000/u -e task-clock/period=3000000/u -g
gzip -9n dwarf.data

chmod -R a+rX .
cp -R spin spin.debug spin.stripped spin.linked spin.packed ./*.so ./*.data* ./*.rec "$here"
