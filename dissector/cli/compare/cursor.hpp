// One capture in the second pass: a sighting at a time, with the capture's own analysis.
#pragma once

#include "dissector/cli/compare/flows.hpp"
#include "dissector/cli/compare/sighting.hpp"
#include "dissector/cli/io/engine_pass.hpp"

namespace rdmascope::cli {

class Cursor {
public:
    /// What the two cursors share.
    struct Setting {
        const Options& options;
        const Clocks& clocks;
        Flows& flows;
        /// Whether both snap lengths keep every AETH and RETH.
        bool has_extensions;
    };

    /// The file, and all that `setting` names, must outlast it.
    [[gnu::noinline]] Cursor(Point point, const InputFile& file, const Setting& setting, std::string label);

    bool ended() const { return next_ == end_; }
    /// Its path and `is_outside` are left to the caller.
    const Sighting& sighting() const { return *next_; }
    /// That of a sighting that is soon to come, as a rule.
    std::uint64_t later_identity() const { return next_[lookahead].identity; }
    void advance() {
        if (++next_ == end_) read_batch();
    }

private:
    /// The engine's state and the matcher's push each other out of the cache, so each gets a long turn.
    static constexpr std::size_t batch_size = 16 * capture::max_batch_records;
    static constexpr std::ptrdiff_t lookahead = 12;

    [[gnu::noinline]] void read_batch();
    void add_plain(const wire::Packet& packet, const capture::Record& record, analysis::FrameNumber number,
                   const analysis::Result& result);
    [[gnu::noinline]] std::uint32_t number_flow_of(const capture::Record& record) const;
    void add_other(const analysis::Frame& frame, const analysis::Result& result);
    Sighting& add(const wire::Packet& packet, analysis::FrameNumber number, analysis::Nanoseconds time,
                  std::uint32_t flow);

    Point point_;
    Setting setting_;
    EnginePass pass_;
    /// By the engine's flow: 1 + the numbers of the flows of its requests and of its ACKs, or 0.
    std::vector<std::array<std::uint32_t, 2>> plain_flows_;
    std::vector<Sighting> batch_{batch_size + lookahead};
    Sighting* next_ = nullptr;
    Sighting* end_ = nullptr;
    bool has_read_all_ = false;
};

}  // namespace rdmascope::cli
