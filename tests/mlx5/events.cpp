#include "tests/mlx5/events.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <vector>

namespace rdmascope::mlx5model {

// A socket, because it can be read without waiting whichever mode the program has set.
EventFile::EventFile(Kind kind)
    : event_size_(kind == Kind::completion ? sizeof(ib_uverbs_comp_event_desc)
                                           : sizeof(ib_uverbs_async_event_desc)) {
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends_.data()) == 0, EMFILE);
}

EventFile::~EventFile() {
    for (const int end : ends_) close(end);
}

int EventFile::open() const {
    const int descriptor = fcntl(ends_[0], F_DUPFD_CLOEXEC, 0);
    require(descriptor >= 0, EMFILE);
    return descriptor;
}

void EventFile::send(std::uint64_t element, std::uint32_t type) const {
    const ib_uverbs_async_event_desc event{element, type};
    if (::send(ends_[1], &event, event_size_, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        misuse("hundreds of events are unread");
}

std::uint32_t EventFile::withdraw(std::uint64_t element) const {
    std::vector<ib_uverbs_async_event_desc> unread;
    for (ib_uverbs_async_event_desc event{}; recv(ends_[0], &event, event_size_, MSG_DONTWAIT) > 0;)
        unread.push_back(event);
    const auto count =
        std::erase_if(unread, [element](const auto& event) { return event.element == element; });
    for (const auto& event : unread) send(event.element, event.event_type);
    return count;
}

}  // namespace rdmascope::mlx5model
