#!/usr/bin/env bash
# Keeps the smoke test of the Windows and macOS builds in step with the product.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
. "$ROOT/tests/support/wireshark.sh"

test_the_smoke_test_passes() {
    "$ROOT/tests/portable/smoke" command rdmascope
    "$ROOT/tests/portable/smoke" plugin tshark
}

test_the_smoke_test_fails_without_the_analysis() {
    expect_status 1 "$ROOT/tests/portable/smoke" command true
    expect_status 1 "$ROOT/tests/portable/smoke" plugin tshark --disable-protocol rdma
}

run_tests "$@"
