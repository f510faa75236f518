// One event, for programs and for people.
#pragma once

#include "dissector/analysis/findings/finding.hpp"
#include "extcap/host/qp_owners.hpp"

namespace rdmascope::extcap {

struct EventLine {
    struct End {
        analysis::Party party;
        QpOwners::SharedOwner owner;
    };

    analysis::Interval time;
    std::string_view kind;
    analysis::Severity severity{};
    std::string summary;
    std::string interface;
    /// `a` is the end whose requests it is about.
    std::optional<End> a;
    std::optional<End> b;
    /// Empty if no file has its packet.
    std::string file;
    std::uint64_t count = 1;

    /// With its line's end.
    std::string json() const;
    std::string readable() const;
};

}  // namespace rdmascope::extcap
