#!/bin/sh
# Usage: create-environment.sh PACKAGE_LIST PREFIX [MORE_PACKAGES...]
#
# Installs conda-forge packages into PREFIX with micromamba, mamba or conda from PATH. With none of
# them there it downloads micromamba, once, into INSTALLER_HOME or else PREFIX's parent;
# MICROMAMBA_URL names another copy, whose checksum must lie at MICROMAMBA_URL.sha256.
set -eu

packages=$1
prefix=$2
shift 2
home=${INSTALLER_HOME:-$(dirname "$prefix")}
version=2.3.3-0

fail() {
  echo "error: $*" >&2
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --output "$2" "$1" || fail "cannot download $1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1" || fail "cannot download $1"
  else
    fail "install curl or wget, or put micromamba, mamba or conda on PATH"
  fi
}

fetch_micromamba() {
  case $(uname -m) in
    x86_64) platform=linux-64 ;;
    aarch64) platform=linux-aarch64 ;;
    *) fail "no micromamba for $(uname -m): put micromamba, mamba or conda on PATH" ;;
  esac
  release=https://github.com/mamba-org/micromamba-releases/releases/download/$version
  url=${MICROMAMBA_URL:-$release/micromamba-$platform}
  echo "Downloading $url" >&2
  partial=$home/micromamba.$$
  trap 'rm -f "$partial" "$partial.sha256"' EXIT
  download "$url" "$partial"
  download "$url.sha256" "$partial.sha256"
  published=$(cut -c1-64 "$partial.sha256")
  actual=$(sha256sum <"$partial" | cut -c1-64)
  [ "$actual" = "$published" ] || fail "$url has checksum $actual, not the published $published"
  chmod +x "$partial"
  mv "$partial" "$home/micromamba"
}

mkdir -p "$home"
if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
  installer=$home/micromamba
  [ -x "$installer" ] || fetch_micromamba
  export MAMBA_ROOT_PREFIX="$home/mamba"
fi

echo "Installing $packages into $prefix" >&2
rm -rf "$prefix"
"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
  --file "$packages" "$@"
