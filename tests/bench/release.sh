# shellcheck shell=bash
# Sourced after lib.sh, by the benchmarks that run a release in turn with the present code.

RELEASE=${RELEASE:-45f56a9}

# Builds $RELEASE from git, under the build folder, and sets RELEASE_BUILD to its own build folder: the programs
# are in $RELEASE_BUILD/bin. If RELEASE_BUILD is set already, that build is used as it is.
build_release() {
    [[ -z ${RELEASE_BUILD:-} ]] || return 0
    local source=$BUILD/release-$RELEASE
    if [[ ! -d $source ]]; then
        mkdir -p "$source.part"
        git -C "$ROOT" archive "$RELEASE" | tar -x -C "$source.part"
        mv "$source.part" "$source"
    fi
    RELEASE_BUILD=$source/build
    BUILD=$RELEASE_BUILD "$source/scripts/build" >/dev/null
}
