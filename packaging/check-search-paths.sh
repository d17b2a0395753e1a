#!/bin/sh
# Usage: check-search-paths.sh PATH...
#
# Lists the ELF files in these files, directories and wheels that have an empty or relative entry in
# their library search path, and fails if there are any. The loader would look for libraries in
# whatever directory the user happens to be in.
set -eu

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
for path; do
  case $path in *.whl) python3 -m zipfile --extract "$path" "$unpacked/$(basename "$path")" ;; esac
done

readelf --version >/dev/null
find "$@" "$unpacked" -type f \( -perm -u+x -o -name '*.so*' -o -path "$unpacked/*" \) \
  -exec readelf --dynamic --wide /dev/null {} + 2>/dev/null | awk '
  /^File: / { file = substr($0, 7) }
  /\((RPATH|RUNPATH)\)/ {
    ++seen
    path = $0; sub(/^[^[]*\[/, "", path); sub(/\]$/, "", path)
    if (path !~ /^(\/|\$ORIGIN)[^:]*(:(\/|\$ORIGIN)[^:]*)*$/) { print file ": " path; ++unsafe }
  }
  END {
    if (!seen) print "no file with a search path was found"
    exit unsafe || !seen
  }'
