#include "extcap/watch/event_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <climits>
#include <system_error>

namespace rdmascope::extcap {

EventFile::EventFile(std::string path) : path_(std::move(path)), file_(open_file()) {
    if (!file_) throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

capture::Descriptor EventFile::open_file() const {
    return capture::Descriptor(path_ == "-"
                                   ? dup(STDOUT_FILENO)
                                   : open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
}

bool EventFile::was_moved() const {
    struct stat ours {
    }, named{};
    return path_ != "-" && fstat(file_.get(), &ours) == 0 && S_ISREG(ours.st_mode) &&
           (stat(path_.c_str(), &named) != 0 || named.st_ino != ours.st_ino);
}

void EventFile::add(const std::string& line, int wait_ms) {
    constexpr std::size_t most_waiting_bytes = 1 << 20;
    if (waiting_.size() > most_waiting_bytes) flush(lost_lines_ == 0 ? wait_ms : 0);
    if (waiting_.size() > most_waiting_bytes) {
        ++lost_lines_;
    } else {
        waiting_ += line;
    }
}

int EventFile::flush(int wait_ms) {
    if (!waiting_.empty() && was_moved()) {
        if (capture::Descriptor fresh = open_file()) file_ = std::move(fresh);
    }
    for (pollfd output{file_.get(), POLLOUT, 0}; poll(&output, 1, wait_ms) > 0;) {
        if ((output.revents & (POLLERR | POLLHUP)) != 0) return EPIPE;
        if (waiting_.empty()) break;
        // A pipe that has any room takes this much without blocking. Whole lines keep apart from another
        // writer's.
        const std::size_t length = std::min<std::size_t>(waiting_.find('\n') + 1, PIPE_BUF);
        const ssize_t count = write(file_.get(), waiting_.data(), length);
        if (count < 0) return errno == EAGAIN || errno == EINTR ? 0 : errno;
        waiting_.erase(0, count);
    }
    return 0;
}

}  // namespace rdmascope::extcap
