#!/usr/bin/env bash
# Installation into a scratch folder. scripts/check-release tries the real thing in clean Debian roots.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

test_install_and_uninstall() {
    export DESTDIR=$SCRATCH/root
    cmake --install "$BUILD" --prefix /opt/rdma >/dev/null
    local link
    link=$(find root -path '*/extcap/rdmadump')
    expect_equal "$(readlink "$link")" /opt/rdma/bin/rdmadump
    expect_equal "$(find root -path '*/epan/rdmascope.so' -o -path '*/profiles/RDMA/colorfilters' | wc -l)" 2
    expect_contains "$(root/opt/rdma/bin/rdmascope --json root/opt/rdma/share/doc/rdmascope/samples/write_loss.pcap)" \
        network_loss

    touch root/opt/rdma/bin/another-program
    "$ROOT/scripts/uninstall" /opt/rdma >/dev/null
    expect_equal "$(find root ! -type d -o -name '*rdma?*' -o -name RDMA)" root/opt/rdma/bin/another-program
    expect_status 1 "$ROOT/scripts/uninstall" /opt/rdma
}

long_options() { grep -oE -- '--[a-z][a-z0-9-]*' | sort -u; }

test_manual_pages_and_completion_have_every_option() {
    local program
    for program in rdmadump rdmascope; do
        $program --help | grep -E '^ +-' | long_options >help.txt
        (($(wc -l <help.txt) > 5)) || fail "$program --help lists too little"
        zcat "$BUILD/man/$program.1.gz" | sed 's/\\-/-/g' | long_options >manual.txt
        expect_equal "$(comm -23 help.txt manual.txt)" '' "options missing from $program.1"

        # shellcheck source=/dev/null
        . "$ROOT/packaging/$program.bash"
        COMP_WORDS=("$program" --) COMP_CWORD=1
        "_$program" $program -- $program
        expect_equal "$(comm -23 help.txt <(printf '%s\n' "${COMPREPLY[@]}"))" '' "options that do not complete"
    done
}

run_tests "$@"
