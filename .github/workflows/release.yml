# Builds a wheel and an archive for each platform, and tries both there. A tag such as v0.1.0 also gets a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: The tag names the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --out dist
          rust-toolchain: "1.95"
          # On Linux, this builds in a container with glibc 2.28, so that the binary runs on any later one.
          manylinux: "2_28"

      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Make the archive, and try both
        run: |
          # The container has left its files to root.
          sudo chown -R "$USER" dist
          packaging/archive dist/*.whl
          pip install --constraint tests/clients/requirements.txt PyYAML
          python packaging/test_packages.py dist

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  release:
    needs: build
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum flowpin-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "Before you upgrade, read CHANGELOG.md." flowpin-* SHA256SUMS
