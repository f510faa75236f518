#include "dissector/arguments/log_line.hpp"

#include <regex>
#include <set>

namespace rdmascope::arguments {
namespace {

template <class Visit>
void for_each_match(const std::string& text, const char* pattern, Visit visit) {
    const std::regex form(pattern, std::regex::icase);
    for (std::sregex_iterator at(text.begin(), text.end(), form), end; at != end; ++at) visit(at->str(1));
}

/// It may be followed by a port, or end a sentence.
std::optional<wire::Address> read_address(std::string word) {
    while (word.ends_with('.') || (word.ends_with(':') && !word.ends_with("::"))) word.pop_back();
    if (word.starts_with(':') && !word.starts_with("::")) word.erase(0, 1);
    std::optional<wire::Address> address = wire::parse_address(word);
    if (!address && word.find('.') < word.rfind(':'))
        address = wire::parse_address(word.substr(0, word.rfind(':')));
    return address == wire::Address{} || address == wire::Address::ipv4(0) ? std::nullopt : address;
}

}  // namespace

bool select_by_log(std::string_view line, analysis::Selection& selection) {
    const std::string text(line);
    std::set<std::uint32_t> qpns;
    std::set<wire::Address> rdma_addresses, others;
    // "QP 0x14e4", "rqpn 0x2248a", "qp_num=580", "QPN: 0x244", "qp#17".
    for_each_match(text, R"(\b(?:[a-z]{1,6}_|[lrsd])?qp(?:n|_?num)?[ =:#(]{1,3}(0x[0-9a-f]{1,6}|\d{1,8})\b)",
                   [&](const std::string& word) {
                       if (const auto qpn = wire::parse_qpn(word)) qpns.insert(*qpn);
                   });
    // NCCL writes no space after "remoteGids".
    for_each_match(text, R"(gids?[ =]?([0-9a-f:.]{2,64}))", [&](const std::string& word) {
        if (const auto address = read_address(word)) rdma_addresses.insert(*address);
    });
    for_each_match(text, R"(\b[rsd]lid[ =:]{1,2}(0x[0-9a-f]{1,4}|\d{1,5})\b)", [&](const std::string& word) {
        const auto lid = wire::parse_address("lid:" + word);
        if (lid && lid->low != 0) rdma_addresses.insert(*lid);
    });
    for_each_match(text, R"((?:^|[^0-9a-z:._])([0-9a-f:.]{7,64})(?![0-9a-z_]))",
                   [&](const std::string& word) {
                       if (const auto address = read_address(word)) others.insert(*address);
                   });

    selection.qpns.insert(selection.qpns.end(), qpns.begin(), qpns.end());
    // Other addresses, such as NCCL's "from peer", are often those of another network.
    const std::set<wire::Address>& addresses = rdma_addresses.empty() ? others : rdma_addresses;
    const bool names_both_ends = rdma_addresses.size() == 2 && !rdma_addresses.rbegin()->is_lid();
    for (const wire::Address& address : addresses) {
        names_both_ends ? selection.ends.push_back(address) : selection.hosts.push_back({address});
    }
    // A log names its own QP, and a capture shows that number only in the answers.
    selection.admits_unknown_qpn = qpns.size() == 1 && !addresses.empty();
    return !qpns.empty() || !addresses.empty();
}

}  // namespace rdmascope::arguments
