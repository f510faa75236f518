#include "dissector/analysis/wording/printable.hpp"

#include <fmt/format.h>
#include <boost/nowide/utf/utf.hpp>

namespace rdmascope::analysis {
namespace {

namespace utf = boost::nowide::utf;

bool is_harmless(utf::code_point c) {
    const bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    const bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return utf::is_valid_codepoint(c) && !control && !reorders;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    for (auto at = text.begin(); at != text.end();) {
        auto next = at;
        if (is_harmless(utf::utf_traits<char>::decode(next, text.end()))) {
            result.append(at, next);
            at = next;
        } else {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
        }
    }
    return result;
}

}  // namespace rdmascope::analysis
