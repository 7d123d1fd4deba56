# shellcheck shell=bash
# Debian's and Ubuntu's packages: installed where root is to be had, and unpacked under $TOOLS otherwise.

UNPACKED="$TOOLS/packages"
APT_STATE="$TOOLS/apt"
APT_OPTIONS=(-qq)

can_be_root() {
    if [ -z "${CAN_BE_ROOT:-}" ]; then
        CAN_BE_ROOT=no
        if [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; then
            CAN_BE_ROOT=yes
        elif [ -t 0 ] && have sudo && [[ " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]]; then
            say "Asking sudo, to install system packages"
            sudo -v && CAN_BE_ROOT=yes
        fi
    fi
    [ "$CAN_BE_ROOT" = yes ]
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Without root, apt keeps its lists and downloads in a directory of ours.
apt_refresh() {
    [ -z "${APT_REFRESHED:-}" ] || return 0
    APT_REFRESHED=yes
    local runner=as_root
    if ! can_be_root; then
        runner="command"
        mkdir -p "$APT_STATE/lists/partial" "$APT_STATE/archives/partial"
        APT_OPTIONS+=(-o "Dir::State::lists=$APT_STATE/lists" -o "Dir::Cache=$APT_STATE" -o Debug::NoLocking=1)
    fi
    "$runner" apt-get "${APT_OPTIONS[@]}" update || say "Some package lists did not update; going on with the rest"
}

# apt_offers PACKAGE LOWEST_VERSION
apt_offers() {
    apt_refresh
    local version
    version=$(LC_ALL=C apt-cache "${APT_OPTIONS[@]}" policy "$1" | awk '$1 == "Candidate:" { print $2 }')
    [[ $version =~ ^[0-9] ]] && dpkg --compare-versions "$version" ge "$2"
}

from_apt() {
    if can_be_root; then apt_install "$@"; else apt_unpack "$@"; fi
}

# Debian starts a server as soon as it is installed, and at every boot. Outcry runs its own, so both are prevented.
apt_install() {
    apt_refresh
    say "Installing with apt-get, with no service started or enabled: $*"
    local package services=()
    for package; do
        case $package in postgresql | redis-server | nginx | haproxy | prometheus)
            systemctl is-enabled "$package" &>/dev/null || services+=("$package") ;;
        esac
    done
    # shellcheck disable=SC2016
    as_root bash -ec '
        policy=/usr/sbin/policy-rc.d
        if [ ! -e $policy ]; then
            trap "rm -f $policy" EXIT
            printf "#!/bin/sh\nexit 101\n" >$policy && chmod +x $policy
        fi
        export DEBIAN_FRONTEND=noninteractive
        apt-get install -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "$@" >/dev/null
    ' bash "$@"
    for package in "${services[@]}"; do
        as_root update-rc.d "$package" disable || true
        if [ -d /run/systemd/system ]; then as_root systemctl disable --now --quiet "$package"; fi
    done
}

apt_unpack() {
    apt_refresh
    say "No root here, so unpacking into $UNPACKED: $*"
    apt-get "${APT_OPTIONS[@]}" install --download-only --no-install-recommends "$@"
    local file
    for file in "$APT_STATE"/archives/*.deb; do
        [ -f "$file" ] || continue
        dpkg-deb --extract "$file" "$UNPACKED"
        rm "$file"
    done
    for file in "$UNPACKED"/usr/{lib/postgresql/*/bin/*,bin/{redis-{server,cli},prom{etheus,tool},curl,ps},sbin/nginx} \
        "$UNPACKED"/{usr/lib/chromium/chromium,bin/ps,usr/bin/{systemd-analyze,openssl},usr/sbin/haproxy}; do
        if [ -x "$file" ]; then wrap_unpacked "$file"; fi
    done
}

# wrap_unpacked PROGRAM [NAME] puts a program in $TOOLS/bin, told where the unpacked libraries and fonts are.
wrap_unpacked() {
    local architecture wrapper="$TOOLS/bin/${2:-${1##*/}}"
    architecture=$(cc -print-multiarch)
    local libraries="$UNPACKED/usr/lib/$architecture"
    mkdir -p "$TOOLS/bin"
    echo '<fontconfig><dir>/usr/share/fonts</dir><dir prefix="relative">packages/usr/share/fonts</dir>' \
        '<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>' >"$TOOLS/fonts.conf"
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q FONTCONFIG_FILE=%q exec %q "$@"\n' \
        "$libraries:$libraries/pulseaudio:$libraries/systemd:$UNPACKED/lib/$architecture" \
        "$TOOLS/fonts.conf" "$1" >"$wrapper"
    chmod +x "$wrapper"
}
