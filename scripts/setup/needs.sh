# shellcheck shell=bash
# `need NAME…` installs each named thing that is missing. Written for bash 3.2, which macOS ships.

# The `outcry` binary looks here too.
TOOLS="$HOME/.local/share/outcry/tools"
PATH="$TOOLS/bin:$PATH:/usr/sbin:${CARGO_HOME:-$HOME/.cargo}/bin"

say() { printf '==> %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2 && exit 1; }
have() { command -v "$1" >/dev/null; }

source scripts/setup/apt.sh
source scripts/setup/elsewhere.sh

has_compiler() { have cc; }
has_rustfmt() { cargo fmt --version &>/dev/null; }
has_clippy() { cargo clippy --version &>/dev/null; }
has_redis() { [ "$(redis_major)" -ge 6 ]; }
has_redis7() { [ "$(redis_major)" -ge 7 ]; }
has_nginx() { have nginx; }
has_haproxy() { have haproxy; }
has_openssl() { have openssl; }
has_ps() { have ps; }
has_node() { have npm && [ "$(node -p 'parseInt(process.versions.node)' 2>/dev/null || echo 0)" -ge 20 ]; }
has_chromium() { chromium_path >/dev/null; }

has_postgres() {
    have postgres && have initdb && return
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
        compgen -G '/opt/homebrew/opt/postgresql@*/bin/initdb' >/dev/null ||
        compgen -G '/usr/local/opt/postgresql@*/bin/initdb' >/dev/null
}

redis_major() {
    if [[ $(redis-server --version 2>/dev/null) =~ v=([0-9]+) ]]; then echo "${BASH_REMATCH[1]}"; else echo 0; fi
}

# Ubuntu's chromium-browser can be a stub that only says to install a snap, so each candidate has to run.
chromium_path() {
    local name
    for name in "${OUTCRY_CHROMIUM:-chromium}" chromium-browser google-chrome; do
        "$name" --version &>/dev/null && command -v "$name" && return
    done
    return 1
}

install_compiler() {
    if ! have apt-get || ! can_be_root; then
        fail "Rust needs a C compiler to link, and only an administrator can install one" \
            "(apt-get install gcc libc6-dev, or xcode-select --install on macOS)"
    fi
    apt_install gcc libc6-dev
}

install_rustfmt() { rustup component add rustfmt; }
install_clippy() { rustup component add clippy; }
install_postgres() { system_package postgresql postgresql@17; }
install_redis() { system_package redis-server redis; }
install_nginx() { system_package nginx nginx; }
install_haproxy() { system_package haproxy haproxy; }
install_openssl() { system_package openssl openssl; }
install_ps() { from_apt procps; }

install_redis7() {
    if have apt-get && ! apt_offers redis-server 5:7; then
        conda_client >/dev/null || fail "the Cluster tests and chaos need Redis 7, and this system's is older." \
            "Put a newer redis-server on PATH, or install micromamba and run this again"
        from_conda_forge 'redis-server>=7' redis-server redis-cli
    else
        install_redis
    fi
}

install_node() {
    if ! have apt-get; then
        from_homebrew node
    elif conda_client >/dev/null; then
        from_conda_forge 'nodejs>=20' node npm npx
    else
        node_from_its_makers
    fi
}

install_chromium() {
    if have apt-get && apt_offers chromium 100; then from_apt chromium fonts-dejavu-core; else chromium_from_playwright; fi
}

# system_package DEBIAN_NAME HOMEBREW_NAME
system_package() {
    if have apt-get; then from_apt "$1"; else from_homebrew "$2"; fi
}

need() {
    have cargo || fail "Rust is not installed, or cargo is not on PATH"
    local name
    for name; do
        "has_$name" && continue
        say "Missing: $name"
        "install_$name"
        hash -r
        "has_$name" || fail "$name was installed but does not run"
    done
}
