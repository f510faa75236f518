// Addresses and QP numbers, as people paste them from logs.
#include "dissector/wire/address.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace rdmascope::wire;

std::string reread(std::string_view text) {
    const auto address = parse_address(text);
    return address ? to_string(*address) : "refused";
}

TEST_CASE("an address reads back as it was written") {
    for (const char* text :
         {"192.0.2.1", "0.0.0.0", "2001:db8::1", "fe80::202:c9ff:fe00:1", "::1", "lid:7", "lid:65535"}) {
        CHECK(reread(text) == text);
    }
}

TEST_CASE("a GID is read as sysfs and perftest print it") {
    CHECK(reread("0000:0000:0000:0000:0000:ffff:c000:0201") == "192.0.2.1");
    CHECK(reread("::ffff:192.0.2.1") == "192.0.2.1");
    CHECK(reread("FE80:0000:0000:0000:0202:C9FF:FE00:0001") == "fe80::202:c9ff:fe00:1");
    CHECK(reread("00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:01") == "192.0.2.1");
}

TEST_CASE("what is no address is refused") {
    for (const char* text :
         {"", "host", "192.0.2", "192.0.2.256", "192.0.2.1.5", "1::2::3", "12345::", "lid:", "lid:65536"}) {
        CAPTURE(text);
        CHECK(reread(text) == "refused");
    }
}

TEST_CASE("a QP number is decimal or hex, and has 24 bits") {
    CHECK(parse_qpn("580") == 580U);
    CHECK(parse_qpn("0580") == 580U);
    CHECK(parse_qpn("0x000244") == 580U);
    CHECK(parse_qpn("0xFFFFFF") == 0xffffffU);
    for (const char* text : {"", "0x", "-1", "12a", "16777216", "0x1000000"}) CHECK_FALSE(parse_qpn(text));
}

}  // namespace
