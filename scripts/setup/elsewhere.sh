# shellcheck shell=bash
# Sources other than apt: Homebrew, and what fills in where a distribution's package is too old or absent.

NODE_VERSION=22.12.0

# Untested. `brew install` starts no service.
from_homebrew() {
    have brew || fail "found neither apt-get nor Homebrew. Install $1 yourself and run this again"
    say "Installing with Homebrew: $1"
    brew install "$1"
}

conda_client() {
    command -v micromamba || command -v mamba || command -v conda
}

# from_conda_forge PACKAGE PROGRAM…
from_conda_forge() {
    local package=$1 prefix="$TOOLS/conda-$2"
    shift
    say "Installing from conda-forge into $prefix: $package"
    rm -rf "$prefix"
    "$(conda_client)" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package"
    link_tools "$prefix/bin" "$@"
}

# Debian 12 and Ubuntu 24.04 have Node 18. The mirror variable is the one that Node's version managers read.
node_from_its_makers() {
    have curl || from_apt curl ca-certificates
    local release="${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}/v$NODE_VERSION" name
    name="node-v$NODE_VERSION-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')"
    say "Downloading $release/$name.tar.gz into $TOOLS"
    mkdir -p "$TOOLS"
    (
        cd "$TOOLS" || exit
        curl --fail --silent --show-error --location --remote-name-all "$release/$name.tar.gz" "$release/SHASUMS256.txt"
        sha256sum --check --ignore-missing --quiet SHASUMS256.txt
        tar -xzf "$name.tar.gz"
        rm "$name.tar.gz" SHASUMS256.txt
    )
    link_tools "$TOOLS/$name/bin" node npm npx
}

# Ubuntu has Chromium only as a snap, and macOS has none. This needs `npm ci` to have run.
chromium_from_playwright() {
    say "Downloading Chromium with Playwright"
    npx playwright-core install --no-shell chromium
    local browser
    browser=$(node -p 'require("playwright-core").chromium.executablePath()')
    if have apt-get; then
        # shellcheck disable=SC2046
        from_apt $(chromium_libraries)
        wrap_unpacked "$browser" chromium
    else
        export OUTCRY_CHROMIUM=$browser
    fi
}

# Ubuntu 24.04 renamed some libraries with the suffix t64.
chromium_libraries() {
    local name
    for name in fonts-dejavu-core libasound2 libatk-bridge2.0-0 libcups2 libgbm1 libnss3 libpango-1.0-0 libcairo2 \
        libxcomposite1 libxdamage1 libxfixes3 libxkbcommon0 libxrandr2; do
        if apt_offers "${name}t64" 0 >&2; then echo "${name}t64"; else echo "$name"; fi
    done
}

# link_tools DIRECTORY PROGRAM…
link_tools() {
    local directory=$1 program
    shift
    mkdir -p "$TOOLS/bin"
    for program; do ln -sf "$directory/$program" "$TOOLS/bin/$program"; done
}
