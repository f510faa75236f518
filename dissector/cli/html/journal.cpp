#include "dissector/cli/html/journal.hpp"

#include <bitset>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace rdmascope::cli {

void Journal::write_block() {
    block_.front() = std::exchange(used_, 1);
    if (is_lost_) return;
    try {
        if (!file_) {
#ifdef SIGXFSZ
            // A limit on the size of files must fail the write, and not end the program.
            std::signal(SIGXFSZ, SIG_IGN);
#endif
            const std::filesystem::path folder = std::filesystem::temp_directory_path();
            // Other programs need the folder too.
            room_ = std::filesystem::space(folder).available / 2 / (block_words * sizeof(Word));
            std::setvbuf(file_.emplace(folder / "rdmascope", 0600).stream(), nullptr, _IONBF, 0);
        }
        is_lost_ = ++blocks_written_ > room_ ||
                   std::fwrite(block_.data(), sizeof(Word), block_words, file_->stream()) != block_words;
    } catch (const std::runtime_error&) {
        is_lost_ = true;
    }
    if (is_lost_) file_.reset();
}

bool Journal::replay(std::span<const analysis::FlowId> flows,
                     const std::function<void(const Trace&)>& visit) {
    if (is_lost_) return false;
    // Most packets are another flow's, and this tells so without a search.
    std::bitset<1 << 16> may_be_wanted;
    for (const analysis::FlowId flow : flows) may_be_wanted[flow % may_be_wanted.size()] = true;

    const auto wants = [&](analysis::FlowId flow) -> bool {
        return may_be_wanted[flow % may_be_wanted.size()];
    };
    TracePacker unpacker;
    const auto replay_block = [&](std::span<const Word> block) {
        for (const Word *at = &block[1], *end = block.data() + block.front(); at != end;)
            at = unpacker.unpack(at, wants, visit);
    };
    if (file_) {
        file_->close();
        std::ifstream in(file_->path(), std::ios::binary);
        std::vector<Word> block(block_words);
        for (std::uint64_t i = 0; i < blocks_written_; ++i) {
            if (!in.read(reinterpret_cast<char*>(block.data()), block_words * sizeof(Word)))
                throw std::runtime_error("cannot read " + file_->path().string() + " again");
            replay_block(block);
        }
    }
    block_.front() = used_;
    replay_block(block_);
    file_.reset();
    return true;
}

}  // namespace rdmascope::cli
