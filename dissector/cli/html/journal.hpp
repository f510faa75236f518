// Which connections to plot is known only at the end. So the analysis writes down a little of each packet.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "dissector/cli/html/trace_packer.hpp"
#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

/// It goes to the folder for temporary files, once it outgrows a small buffer.
class Journal {
public:
    [[gnu::always_inline]] void add(const Trace& trace) {
        if (wire::rarely(used_ + TracePacker::longest_entry > block_words)) write_block();
        used_ = packer_.pack(trace, &block_[used_]) - block_.data();
    }

    /// Visits the traces of the `flows` and some others, in their order. If the folder had no room for the
    /// journal, it visits none and returns false. Call it once.
    bool replay(std::span<const analysis::FlowId> flows, const std::function<void(const Trace&)>& visit);

private:
    using Word = TracePacker::Word;
    static constexpr std::size_t block_words = 16 << 10;

    void write_block();

    /// Its first word is the count of those in use.
    std::vector<Word> block_ = std::vector<Word>(block_words);
    std::size_t used_ = 1;
    TracePacker packer_;
    std::optional<TemporaryFile> file_;
    std::uint64_t blocks_written_ = 0;
    /// Blocks that may be written.
    std::uint64_t room_ = 0;
    bool is_lost_ = false;
};

}  // namespace rdmascope::cli
