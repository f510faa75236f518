# Builds and smoke-tests the plugin and the command on Windows and macOS. A release check, apart from .ci/run.
name: Windows and macOS

on:
  workflow_dispatch:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  # A plugin serves one Wireshark series, so it is built inside the tree of each.
  native:
    name: ${{ matrix.system.name }}, Wireshark ${{ matrix.series }}
    runs-on: ${{ matrix.system.runner }}
    strategy:
      fail-fast: false
      matrix:
        series: ['4.4', '4.6']
        system:
          - {name: Windows, runner: windows-2025, shell: 'msys2 {0}'}
          - {name: macOS, runner: macos-15, shell: bash}
    defaults:
      run:
        shell: ${{ matrix.system.shell }}
    env:
      SERIES: ${{ matrix.series }}
      CMAKE_GENERATOR: Ninja
    steps:
      - name: Keep the scripts' line endings
        shell: bash
        run: git config --global core.autocrlf false
      - name: Fetch Wireshark
        shell: bash
        run: git clone --depth 1 --branch "release-$SERIES" https://gitlab.com/wireshark/wireshark.git wireshark
      - uses: actions/checkout@v4
        with:
          path: wireshark/plugins/epan/rdmascope
      - if: runner.os == 'Windows'
        uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          path-type: inherit
          install: flex perl
          pacboy: >-
            gcc:p cmake:p ninja:p pkgconf:p python:p glib2:p libgcrypt:p c-ares:p pcre2:p libxml2:p
            boost:p fmt:p libdeflate:p nlohmann-json:p cli11:p libarchive:p
      - if: runner.os == 'macOS'
        run: |
          brew install ninja glib libgcrypt c-ares pcre2 boost fmt libdeflate nlohmann-json cli11 libarchive
          echo "PKG_CONFIG_PATH=$(brew --prefix libarchive)/lib/pkgconfig" >>"$GITHUB_ENV"
      - name: Build the command
        run: |
          cmake -S wireshark/plugins/epan/rdmascope -B command -DRDMASCOPE_PLUGIN=OFF
          cmake --build command
      - name: Build tshark and the plugin
        run: |
          cmake -S wireshark -B tree -DCUSTOM_PLUGIN_SRC_DIR=plugins/epan/rdmascope -DCMAKE_BUILD_TYPE=Release \
            -DBUILD_{wireshark,stratoshark,sharkd,dumpcap}=OFF -DENABLE_{APPLICATION_BUNDLE,PCAP,LUA,LTO,WERROR}=OFF
          cmake --build tree --target tshark plugin
      - name: Smoke test
        run: |
          wireshark/plugins/epan/rdmascope/tests/portable/smoke command "$PWD/command/bin/rdmascope"
          wireshark/plugins/epan/rdmascope/tests/portable/smoke plugin "$PWD/tree/run/tshark"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system.name }}-wireshark-${{ matrix.series }}
          if-no-files-found: error
          path: |
            command/bin/rdmascope*
            tree/run/plugins/*/epan/rdmascope.*

  # The files for users of Wireshark's own installer. They need no MSYS2.
  cross:
    runs-on: ubuntu-24.04
    container: debian:trixie
    steps:
      - uses: actions/checkout@v4
      - run: scripts/cross-mingw && scripts/cross-mingw-plugin
      - uses: actions/upload-artifact@v4
        with:
          name: Windows-for-the-installer
          if-no-files-found: error
          path: |
            build-mingw/bin/rdmascope.exe
            build-mingw/Wireshark

  installer:
    needs: cross
    runs-on: windows-2025
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: Windows-for-the-installer
          path: built
      - run: choco install wireshark --version 4.4.9 --no-progress
      - name: Smoke test
        run: |
          cp -R built/Wireshark "$APPDATA"
          tests/portable/smoke command "$PWD/built/bin/rdmascope.exe"
          tests/portable/smoke plugin '/c/Program Files/Wireshark/tshark.exe'
      - name: The command expands wildcards, which Wine cannot show
        shell: cmd
        run: built\bin\rdmascope.exe job samples\job\*.pcap | findstr Straggler
