name: Release

# Started by hand, it builds and tries everything, and publishes nothing.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RED_LOG: fixtures/logs/python/pytest-assertion/fail.log

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  binaries:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - name: Build from the same bytes on Windows
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Hold the tag and the repository against the package's
        if: github.event_name == 'push'
        run: |
          grep "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - name: Build
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --no-self-update
          rustup default "$version"
          pipx install maturin
          pipx install uv
          .ci/package build dist "$RUNNER_OS" "$RUNNER_ARCH"
      - name: Let the binary be tried in an empty root
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/package try dist "$RUNNER_OS" "$RUNNER_ARCH"
      - name: Try the binary on Alpine
        if: runner.os == 'Linux'
        run: docker run --rm -i -v "$PWD/target/release:/opt:ro" alpine /opt/hound analyze - --exit-zero <"$RED_LOG" | grep test_failure
      - name: Try the action on this system
        id: hound
        uses: ./
        with:
          binary: target/release/hound${{ runner.os == 'Windows' && '.exe' || '' }}
          log: ${{ env.RED_LOG }}
          state: hound-output/trial.sqlite3
      - run: test "$KIND" = test_failure
        env:
          KIND: ${{ steps.hound.outputs.kind }}
      - name: Keep one copy of the npm package that all systems share
        if: matrix.runner != 'ubuntu-24.04'
        run: rm dist/hound-rca-[0-9]*.tgz
      - uses: actions/upload-artifact@v6
        with:
          name: archive-${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  images:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: |
          docker build --tag "hound:$ARCH" --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Try the image
        run: |
          docker run --rm --user 4242 -v "$PWD/$RED_LOG:/logs/red.log:ro" -v out:/out "hound:$ARCH" \
            analyze /logs --output-dir /out --exit-zero | grep test_failure
      - run: docker save --output "$ARCH.tar" "hound:$ARCH"
      - uses: actions/upload-artifact@v6
        with:
          name: image-${{ matrix.arch }}
          path: ${{ matrix.arch }}.tar
          retention-days: 7

  # Only this job and the next may write, and they compile nothing.
  publish:
    if: github.event_name == 'push'
    needs: [check, binaries, images]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Publish the image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,} version=${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for arch in amd64 arm64; do
            docker load --input "dist/$arch.tar"
            docker tag "hound:$arch" "$image:$version-$arch"
            docker push "$image:$version-$arch"
          done
          docker buildx imagetools create --tag "$image:$version" --tag "$image:latest" "$image:$version"-{amd64,arm64}
      - name: Publish the archives
        run: |
          .ci/package index dist
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            dist/*.tar.gz dist/SHA256SUMS dist/source-fingerprint.txt

  # PyPI and npm must each list this workflow as a trusted publisher.
  registries:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: archive-*
          path: dist
          merge-multiple: true
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: pipx run uv publish --trusted-publishing always dist/*.whl
      - name: Publish each platform's npm package, and then the one that depends on them
        run: for package in ./dist/hound-rca-[a-z]*.tgz ./dist/hound-rca-[0-9]*.tgz; do npm publish "$package"; done
