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

command -v gh >/dev/null || fail "GitHub's CLI, gh, is needed to check where the release came from"

version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
repository=${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}
# Not $GITHUB_SERVER_URL: an Enterprise Server has a copy of the action, but none of its releases.
release=${FEDERANT_RELEASE_SERVER:-https://github.com}/$repository/releases/download/v$version
archive=federant-$target.tar.gz
folder=$RUNNER_TEMP/federant-$version
mkdir -p "$folder"
cd "$folder"

for file in "$archive" provenance.sigstore.json; do
  curl --fail --silent --show-error --location --proto-redir =https --retry 3 --max-time 120 \
    --output "$file" "$release/$file" || fail "Cannot download $release/$file"
done

# Whoever can replace a release's files can replace its checksums, but cannot sign as its workflow.
gh attestation verify "$archive" --bundle provenance.sigstore.json --hostname github.com \
  --repo "$repository" --signer-workflow "$repository/.github/workflows/release.yml" \
  --source-ref "refs/tags/v$version" || fail "$archive is not proved to come from the release workflow of $repository"

tar -xzf "$archive"
echo "$folder" >>"$GITHUB_PATH"
