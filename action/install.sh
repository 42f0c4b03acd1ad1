#!/usr/bin/env bash
# Puts the release that matches this action on the job's PATH, unless a federant is there already.
set -euo pipefail
command -v federant >/dev/null && exit

fail() {
  echo "::error title=Cannot install federant::$1. An earlier step may put federant on the PATH instead."
  exit 1
}

case $RUNNER_OS/$RUNNER_ARCH in
  Linux/X64) target=x86_64-unknown-linux-musl ;;
  Linux/ARM64) target=aarch64-unknown-linux-musl ;;
  macOS/X64) target=x86_64-apple-darwin ;;
  macOS/ARM64) target=aarch64-apple-darwin ;;
  Windows/X64) target=x86_64-pc-windows-msvc ;;
  *) fail "There is no release for $RUNNER_OS on $RUNNER_ARCH" ;;
esac

version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
release=$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/v$version
archive=federant-$target.tar.gz
folder=$RUNNER_TEMP/federant-$version
mkdir -p "$folder"
cd "$folder"

for file in "$archive" SHA256SUMS; do
  curl --fail --silent --show-error --location --proto-redir =https --retry 3 --max-time 120 \
    --output "$file" "$release/$file" || fail "Cannot download $release/$file"
done

# macOS has only the second.
sha256=(sha256sum)
command -v sha256sum >/dev/null || sha256=(shasum --algorithm 256)
actual=$("${sha256[@]}" <"$archive")
grep -qxF "${actual%% *}  $archive" SHA256SUMS || fail "$archive does not match its checksum"

tar -xzf "$archive"
echo "$folder" >>"$GITHUB_PATH"
