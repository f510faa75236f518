#include "extcap/print/printer.hpp"

#include <poll.h>
#include <unistd.h>

namespace rdmascope::extcap {

void Printer::write(std::span<const capture::Record> records) {
    std::size_t count = std::min<std::uint64_t>(wanted(), records.size());
    analyser_.learn_links(feed_);
    lines_.clear();
    analyser_.for_each(records.first(count), [this](const capture::Record& record,
                                                    const analysis::Frame& frame,
                                                    const analysis::Result& result) {
        const auto link_type = static_cast<wire::LinkType>(feed_.description(record.interface_id).link_type);
        append_packet_line(lines_, record, link_type, frame, result, style_);
    });
    if (const int error = print(lines_)) {
        count = 0;
        error == EPIPE
            ? end_as(State::reader_left)
            : fail("cannot write standard output: " + std::generic_category().message(error) + ".");
    }
    count_written(count);
    for (const capture::Record& record : records.subspan(count)) discard(record.interface_id, 1);
}

int Printer::print(std::string_view text) {
    while (!text.empty()) {
        if (const ssize_t count = ::write(STDOUT_FILENO, text.data(), text.size()); count >= 0) {
            text.remove_prefix(count);
        } else if (pollfd output{STDOUT_FILENO, POLLOUT, 0}; errno == EAGAIN) {
            poll(&output, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/// On a quiet link no write would show that the reader has left.
void Printer::idle(std::int64_t /*time*/) {
    if (pollfd output{STDOUT_FILENO, 0, 0}; !satisfied() && poll(&output, 1, 0) > 0)
        end_as(State::reader_left);
}

}  // namespace rdmascope::extcap
