# shellcheck shell=bash
# What the cross builds for Windows share: the compiler, and libraries built from Debian's source packages.
work=$PWD/build-mingw
sources=$work/sources
toolchain=$PWD/cmake/MinGW.cmake
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
export MINGW_SYSROOT=$work/sysroot CMAKE_GENERATOR=Ninja
# Debian 12 has no compiler for the UCRT.
if [[ $suite == bookworm ]]; then
    export MINGW_TRIPLET=x86_64-w64-mingw32 MINGW_THREADS=-posix
else
    export MINGW_TRIPLET=x86_64-w64-mingw32ucrt MINGW_THREADS=
fi
# shellcheck disable=SC2034
project_options=(--toolchain "$toolchain" -DCMAKE_PROJECT_rdmascope_INCLUDE="$PWD/cmake/MinGWHeaders.cmake"
    -DCMAKE_CXX_FLAGS="-isystem $MINGW_SYSROOT/include -DLIBARCHIVE_STATIC")

# With package lists of its own, since the system's have no sources as a rule.
fetch_sources() { # source-package...
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$sources/sources.list" -o Dir::Etc::SourceParts=/nonexistent
        -o "Dir::State::Lists=$sources/lists" -o "Dir::Cache=$sources" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$sources/lists/partial"
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${MIRROR:-http://deb.debian.org/debian} $suite main" >"$sources/sources.list"
    (cd "$sources" && "${apt[@]}" update && "${apt[@]}" source --only-source "$@" >/dev/null)
}

build_with_cmake() { # source-folder CMake-option...
    local folder
    folder=$(mktemp -d -p "$sources")
    cmake -S "$1" -B "$folder" --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 \
        -DCMAKE_INSTALL_PREFIX="$MINGW_SYSROOT" -DBUILD_SHARED_LIBS=OFF "${@:2}" -Wno-dev --no-warn-unused-cli >/dev/null
    cmake --build "$folder" --target install >/dev/null
}

# For libraries whose sources need no configuring.
build_plainly() { # name header source...
    local folder
    folder=$(mktemp -d -p "$sources")
    (cd "$folder" && "$MINGW_TRIPLET-gcc$MINGW_THREADS" -O2 -I "$(dirname "$2")" -c "${@:3}")
    "$MINGW_TRIPLET-ar" rcs "$MINGW_SYSROOT/lib/lib$1.a" "$folder"/*.o
    cp "$2" "$MINGW_SYSROOT/include"
}

build_project_libraries() {
    [[ ! -f $MINGW_SYSROOT/has-project-libraries ]] || return 0
    rm -rf "$sources" "$MINGW_SYSROOT"
    mkdir -p "$MINGW_SYSROOT"/{include,lib}
    ln -s /usr/include/{boost,CLI,nlohmann} "$MINGW_SYSROOT/include"
    fetch_sources fmtlib zlib libdeflate libzstd lz4 libarchive

    build_plainly z "$sources"/zlib-*/zlib.h "$sources"/zlib-*/*.c
    cp "$sources"/zlib-*/zconf.h "$MINGW_SYSROOT/include"
    build_plainly deflate "$sources"/libdeflate-*/libdeflate.h \
        "$sources"/libdeflate-*/lib/{crc32,utils,x86/cpu_features,{deflate,gzip}_{compress,decompress}}.c
    build_with_cmake "$sources"/fmtlib-*/ -DFMT_{DOC,TEST}=OFF
    build_plainly lz4 "$sources"/lz4-*/lib/lz4.h "$sources"/lz4-*/lib/{lz4,lz4hc}.c
    cp "$sources"/lz4-*/lib/lz4hc.h "$MINGW_SYSROOT/include"
    build_with_cmake "$sources"/libzstd-*/build/cmake -DZSTD_BUILD_{PROGRAMS,SHARED,TESTS}=OFF \
        -DZSTD_{LEGACY,MULTITHREAD}_SUPPORT=OFF
    build_with_cmake "$sources"/libarchive-*/ -DENABLE_{TAR,CPIO,CAT,UNZIP,TEST,WERROR,OPENSSL,CNG,LIBXML2,EXPAT}=OFF \
        -DENABLE_{ICONV,LZMA,BZip2,LIBB2,ACL,XATTR,PCREPOSIX,PCRE2POSIX}=OFF -DPOSIX_REGEX_LIB=NONE \
        -DZLIB_LIBRARY="$MINGW_SYSROOT/lib/libz.a" -DZLIB_WINAPI_EXITCODE=1 -DZLIB_WINAPI_EXITCODE__TRYRUN_OUTPUT=
    # Some versions of libarchive build a DLL whatever they are told, and name the static library apart.
    rm -f "$MINGW_SYSROOT"/lib/*.dll.a
    [[ -f $MINGW_SYSROOT/lib/libarchive.a ]] || mv "$MINGW_SYSROOT"/lib/libarchive{_static,}.a
    touch "$MINGW_SYSROOT/has-project-libraries"
}

build_glib() {
    local folder=$sources/glib-build
    # GLib insists on gettext, and on libffi, which only GObject uses. Neither is needed here.
    cp scripts/windows/no_translations.h "$MINGW_SYSROOT/include/libintl.h"
    printf 'Name: libffi\nDescription: unused\nVersion: 3.4\n' >"$MINGW_SYSROOT/lib/pkgconfig/libffi.pc"
    printf 'Name: zlib\nDescription: in the sysroot\nVersion: 1.3\nLibs: -lz\n' >"$MINGW_SYSROOT/lib/pkgconfig/zlib.pc"
    # The plugin must ask for glib-2.0-0.dll, as Wireshark's installer names it, and not for libglib-2.0-0.dll.
    sed -i "s/^  sources : .glib_deprecated_sources, glib_sources.,$/& name_prefix : '',/" "$sources"/glib2.0-*/glib/meson.build
    cat >"$sources/meson-cross.ini" <<END
[binaries]
c = '$MINGW_TRIPLET-gcc'
cpp = '$MINGW_TRIPLET-g++'
ar = '$MINGW_TRIPLET-ar'
windres = '$MINGW_TRIPLET-windres'
pkg-config = 'pkgconf'
[properties]
pkg_config_libdir = '$MINGW_SYSROOT/lib/pkgconfig'
needs_exe_wrapper = true
[built-in options]
c_args = ['-I$MINGW_SYSROOT/include', '-DPCRE2_STATIC', '-w']
cpp_args = ['-I$MINGW_SYSROOT/include']
c_link_args = ['-L$MINGW_SYSROOT/lib']
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
END
    meson setup "$folder" "$sources"/glib2.0-*/ --cross-file "$sources/meson-cross.ini" --buildtype plain \
        --wrap-mode nodownload -Dtests=false -D{nls,introspection,sysprof}=disabled >/dev/null
    ninja -C "$folder" --quiet glib/glib-2.0-0.dll g{module/libgmodule,thread/libgthread}-2.0-0.dll
    cp "$folder"/g{lib,module,thread}/*.dll "$MINGW_SYSROOT/bin"
    cp "$folder"/g{lib,module,thread}/*.dll.a "$MINGW_SYSROOT/lib"
    (cd "$sources"/glib2.0-*/ && cp --parents glib/*.h glib/deprecated/*.h "$MINGW_SYSROOT/include" &&
        cp glib/glib.h gmodule/gmodule.h "$MINGW_SYSROOT/include")
    (cd "$folder" && cp --parents g{lib,module}/*.h "$MINGW_SYSROOT/include" && cp glib/glibconfig.h "$MINGW_SYSROOT/include")
}

build_wireshark_libraries() {
    [[ ! -f $MINGW_SYSROOT/has-wireshark-libraries ]] || return 0
    rm -rf "$sources"/{pcre2,c-ares,glib2.0,glib,wireshark}-*/
    fetch_sources pcre2 c-ares glib2.0 wireshark
    mkdir -p "$MINGW_SYSROOT/bin"
    local gcrypt=/usr/x86_64-w64-mingw32
    cp $gcrypt/include/{gcrypt,gpg-error}.h "$MINGW_SYSROOT/include"
    cp $gcrypt/lib/lib{gcrypt,gpg-error}.dll.a "$MINGW_SYSROOT/lib"
    cp $gcrypt/bin/lib{gcrypt,gpg-error}*.dll "$MINGW_SYSROOT/bin"
    build_with_cmake "$sources"/pcre2-*/ -DPCRE2_BUILD_{TESTS,PCRE2GREP}=OFF -DCMAKE_C_FLAGS_RELEASE=-O0
    build_with_cmake "$sources"/c-ares-*/ -DCARES_BUILD_TOOLS=OFF -DCMAKE_C_FLAGS_RELEASE=-O0
    build_glib
    touch "$MINGW_SYSROOT/has-wireshark-libraries"
}
