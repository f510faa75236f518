# Whether this host can capture: privileges, --doctor and --self-test.
pkg_check_modules(libcap REQUIRED IMPORTED_TARGET libcap)

add_library(extcap_health STATIC privileges.cpp)
target_link_libraries(extcap_health PRIVATE PkgConfig::libcap)
