# Whether this host can capture: privileges, --doctor and --self-test.
pkg_check_modules(libcap REQUIRED IMPORTED_TARGET libcap)

add_library(extcap_health STATIC
    checklist.cpp
    doctor.cpp
    host_checks.cpp
    interface_checks.cpp
    observation.cpp
    output_checks.cpp
    privileges.cpp
    self_test.cpp
    spreading.cpp
    trials.cpp
)
target_link_libraries(extcap_health PRIVATE
    analysis capture_netdev capture_system capture_verbs extcap_select extcap_target fmt::fmt PkgConfig::libcap)
