// Who has each QP of one port, from lists that are taken now and then.
#pragma once

#include <deque>
#include <memory>

#include "dissector/analysis/host/host_note.hpp"

namespace rdmascope::extcap {

class QpOwners {
public:
    using SharedOwner = std::shared_ptr<const analysis::Owner>;
    using List = std::map<std::uint32_t, SharedOwner>;

    /// The QPs of the first list count as having been their owners' since `start`.
    explicit QpOwners(analysis::Nanoseconds start) : last_list_began_(start) {}

    /// All QPs whose owner is known, as the kernel listed them during that time.
    void update(const List& list, analysis::Interval taken);
    /// One QP, between two lists.
    void learn(std::uint32_t qpn, const SharedOwner& owner, analysis::Nanoseconds now);

    /// Null if it is unknown, or if the QP changed hands about then. QPs that are gone are soon forgotten.
    SharedOwner find(std::uint32_t qpn, analysis::Nanoseconds time) const;

    /// What a file needs to hear.
    enum class News : std::uint8_t {
        /// It has had no packets lately, so only that tenures which it knows have ended.
        endings,
        all,
        /// It is a new file.
        everything_again,
    };
    std::vector<analysis::Holding> take(News news);

private:
    struct Tenure {
        enum class Told : std::uint8_t { nothing, start, all };

        std::uint32_t qpn = 0;
        SharedOwner owner;
        analysis::Interval time;
        Told told = Told::nothing;
    };

    analysis::Nanoseconds last_list_began_;
    std::map<std::uint32_t, Tenure> open_;
    /// In the order of their ends.
    std::deque<Tenure> ended_;
};

}  // namespace rdmascope::extcap
