#!/bin/sh
# Builds the zellij plugin, and prints the path of the wasm file.
#
#   build.sh            cargo build
#   build.sh clippy     cargo clippy, with warnings as errors
#
# It uses the wasm32-wasip1 target if that is installed (rustup target add wasm32-wasip1).
# If not, it compiles std from source against wasi-libc, and leaves the toolchain as it is:
#
#   RUST_SRC        rust-src's "library" folder, of rustc's version [default: from micromamba]
#   WASI_LIBC_DIR   the folder of libc.a and crt1-command.o [default: from apt-get]
#
# What it fetches and compiles is kept in $SKILL_AUDIT_TOOLS [default: ~/.cache/skill-audit-tools].
set -eu
cd "$(dirname "$0")"

target=wasm32-wasip1
tools=${SKILL_AUDIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/skill-audit-tools}
export CARGO_TARGET_DIR="$tools/zellij-plugin"

die() {
    echo "error: $1" >&2
    echo "hint: run rustup target add $target" >&2
    exit 1
}

has_std() {
    set -- "$(rustc --print target-libdir --target $target)"/libstd-*.rlib
    [ -e "$1" ]
}

installed_libc() {
    for dir in "$1/usr/lib/$target" "$1/usr/lib/wasm32-wasi"; do
        [ -f "$dir/libc.a" ] && echo "$dir" && return
    done
}

find_libc() {
    fetched=$tools/wasm/wasi-libc
    if installed_libc "" || installed_libc "$fetched"; then return; fi
    command -v apt-get >/dev/null || die "no wasi-libc: set WASI_LIBC_DIR"
    mkdir -p "$fetched"
    (cd "$fetched" && apt-get -qq download wasi-libc && dpkg-deb -x wasi-libc_*.deb .) >&2
    installed_libc "$fetched" || die "cannot fetch wasi-libc: set WASI_LIBC_DIR"
}

std=
if ! has_std; then
    source=$(../../scripts/rust-src)
    libc=${WASI_LIBC_DIR:-$(find_libc)}
    # With --target these reach only the wasm crates. This form survives spaces in paths.
    CARGO_ENCODED_RUSTFLAGS=$(printf '%s\037%s\037%s' \
        -Clink-self-contained=no "-Lnative=$libc" "-Clink-arg=$libc/crt1-command.o")
    # The last variable is cargo's own, and the only way to say where std's sources are.
    export CARGO_ENCODED_RUSTFLAGS RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT="$source"
    std=-Zbuild-std=std,panic_abort
fi

case ${1:-build} in
build)
    cargo build --examples --release --locked --target $target $std
    echo "$CARGO_TARGET_DIR/$target/release/examples/skill-audit-zellij.wasm"
    ;;
clippy) cargo clippy --examples --release --locked --target $target $std -- -D warnings ;;
*) echo "usage: build.sh [clippy]" >&2 && exit 2 ;;
esac
