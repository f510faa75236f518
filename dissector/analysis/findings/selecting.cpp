#include "dissector/analysis/findings/selecting.hpp"

namespace rdmascope::analysis {
namespace {

bool has_ends(const Party& one, const Party& other, const Selection& selection) {
    const auto is_in = [&](const wire::Subnet& subnet) {
        return std::ranges::any_of(std::array{&one, &other}, [&](const Party* end) {
            return subnet.contains(end->address) ||
                   (end->inner_address && subnet.contains(*end->inner_address));
        });
    };
    const auto has_qp = [&](const Party& end) {
        return end.qpn ? std::ranges::count(selection.qpns, *end.qpn) != 0 : selection.admits_unknown_qpn;
    };
    return (selection.qpns.empty() || has_qp(one) || has_qp(other)) &&
           (selection.hosts.empty() || std::ranges::any_of(selection.hosts, is_in)) &&
           std::ranges::all_of(selection.ends, [&](const wire::Address& end) { return is_in({end}); });
}

}  // namespace

bool is_selected(const ConnectionSummary& connection, const Selection& selection) {
    if (!selection.picks_connections()) return true;
    return (selection.streams.empty() || std::ranges::count(selection.streams, connection.stream) != 0) &&
           has_ends(connection.a, connection.b, selection);
}

bool is_selected(const Party& one, const Party& other, const Selection& selection) {
    return selection.streams.empty() && has_ends(one, other, selection);
}

}  // namespace rdmascope::analysis
