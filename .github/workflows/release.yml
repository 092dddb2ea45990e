# Builds the packages and the image, and tests them on each real system. A tag then publishes them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: The tag must name the crate's version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: ./.github/actions/languages
      - run: packages/build --all
      # An artifact loses its files' modes, which a tar keeps.
      - run: tar -cf dist.tar dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist.tar

  source:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04-arm, host: aarch64-unknown-linux-gnu }
          - { os: macos-15, host: aarch64-apple-darwin }
          - { os: macos-15-intel, host: x86_64-apple-darwin }
          - { os: windows-2022, host: x86_64-pc-windows-gnu }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN-${{ matrix.host }}" --profile minimal
      - run: cargo "+$RUSTUP_TOOLCHAIN-${{ matrix.host }}" test --locked

  packages:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: macos-15, platform: darwin-arm64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: windows-2022, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/languages
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: tar -xf dist.tar
      - run: packages/try ${{ matrix.platform }}

  image:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: tar -xf dist.tar
      - run: docker build --tag "lockyard:$RUNNER_ARCH" --file packages/image/Dockerfile .
      - name: Test the image's files
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          mkdir "$RUNNER_TEMP/root"
          docker export "$(docker create "lockyard:$RUNNER_ARCH")" | tar -xC "$RUNNER_TEMP/root"
          packages/image/test "$RUNNER_TEMP/root"
      - name: Take a lock under Docker
        run: |
          docker run --detach --name redis "lockyard:$RUNNER_ARCH"
          timeout 30 sh -c 'until docker exec redis redis-cli ping; do sleep 1; done'
          docker run --rm --link redis "lockyard:$RUNNER_ARCH" redis-cli -h redis SET job first NX PX 60000 | grep -x OK
          docker stop redis
          test "$(docker wait redis)" = 0
      - run: docker save --output "image-$RUNNER_ARCH.tar" "lockyard:$RUNNER_ARCH"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ runner.arch }}
          path: image-*.tar

  publish:
    if: github.ref_type == 'tag'
    needs: [source, packages, image]
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Push the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for processor in X64 ARM64; do
            docker load --input "image-$processor.tar"
            docker tag "lockyard:$processor" "$image-$processor"
            docker push "$image-$processor"
          done
          docker buildx imagetools create --tag "$image" "$image-X64" "$image-ARM64"
      - name: Draft a release with the packages
        run: |
          tar -xf dist.tar
          mkdir files
          cp dist/*-*/*.whl dist/*-*/lockyard-*-*-*.tgz dist/lockyard-[0-9]*.tgz files
          for binary in dist/*-*/lockyard dist/*-*/lockyard.exe; do
            folder=$(dirname "$binary")
            tar -czf "files/lockyard-$(basename "$folder").tar.gz" -C "$folder" "$(basename "$binary")"
          done
          tar -czf files/lockyard-maven.tar.gz -C dist maven
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes files/*
