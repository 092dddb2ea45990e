#!/usr/bin/env bash
# The platforms that get a binary, for the build scripts to source. The names are npm's.

# shellcheck disable=SC2034  # For those who source this.
all_platforms=(linux-x64 linux-arm64 darwin-x64 darwin-arm64 win32-x64)

# The oldest that Rust supports: that of CentOS 7, and of Python's manylinux2014.
glibc=2.17

# Prints nothing for a platform that is not one of the above.
rust_target() {
  case $1 in
    linux-x64) echo x86_64-unknown-linux-gnu ;;
    linux-arm64) echo aarch64-unknown-linux-gnu ;;
    darwin-x64) echo x86_64-apple-darwin ;;
    darwin-arm64) echo aarch64-apple-darwin ;;
    win32-x64) echo x86_64-pc-windows-gnu ;;
  esac
}

this_platform() {
  uname -sm | tr '[:upper:] ' '[:lower:]-' |
    sed -E 's/^(mingw|msys|cygwin).*-/win32-/; s/(x86_64|amd64)$/x64/; s/aarch64$/arm64/'
}

binary_name() {
  if [[ $1 == win32-* ]]; then echo lockyard.exe; else echo lockyard; fi
}
