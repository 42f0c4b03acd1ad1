name: Image

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCHITECTURE
          docker build --platform "linux/$ARCHITECTURE" --file deploy/Containerfile --tag "$image" .
          docker run --rm "$image" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          TOKEN: ${{ github.token }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      id-token: write
      packages: write
    steps:
      - name: Join both architectures under one tag
        id: join
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          image=$name:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          digest=$(docker buildx imagetools inspect "$image" --format '{{json .Manifest}}' | jq --raw-output .digest)
          printf 'name=%s\ndigest=%s\n' "$name" "$digest" >>"$GITHUB_OUTPUT"
        env:
          TOKEN: ${{ github.token }}
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.join.outputs.name }}
          subject-digest: ${{ steps.join.outputs.digest }}
          push-to-registry: true
