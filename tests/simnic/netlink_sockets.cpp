// For LD_PRELOAD: takes libmnl's RDMA sockets to the software adapter. All others reach the real kernel.
#include <dlfcn.h>
#include <libmnl/libmnl.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>

#include "tests/simnic/netlink.hpp"

namespace {

/// The unread replies of each modelled socket. They are never destroyed, as a thread may outlive main().
std::mutex& sockets_mutex = *new std::mutex;
auto& sockets = *new std::map<const mnl_socket*, NetlinkParts>;

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

NetlinkParts* replies_of(const mnl_socket* socket) {
    const std::lock_guard lock(sockets_mutex);
    const auto found = sockets.find(socket);
    return found != sockets.end() ? &found->second : nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void simnic_netlink_is_loaded() {}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libmnl's are abbreviations.
mnl_socket* mnl_socket_open2(int bus, int flags) {
    // The real socket is only a handle.
    mnl_socket* socket =
        real(mnl_socket_open2, "mnl_socket_open2")(bus == NETLINK_RDMA ? NETLINK_ROUTE : bus, flags);
    const std::lock_guard lock(sockets_mutex);
    if (bus == NETLINK_RDMA) sockets[socket] = {};
    return socket;
}

ssize_t mnl_socket_sendto(const mnl_socket* socket, const void* request, std::size_t length) {
    NetlinkParts* replies = replies_of(socket);
    if (replies == nullptr) return real(mnl_socket_sendto, "mnl_socket_sendto")(socket, request, length);
    simnic_answer_netlink(static_cast<const nlmsghdr*>(request), replies);
    return static_cast<ssize_t>(length);
}

ssize_t mnl_socket_recvfrom(const mnl_socket* socket, void* buffer, std::size_t room) {
    NetlinkParts* replies = replies_of(socket);
    if (replies == nullptr) return real(mnl_socket_recvfrom, "mnl_socket_recvfrom")(socket, buffer, room);
    if (replies->empty() || replies->front().size() > room) {
        errno = replies->empty() ? EAGAIN : ENOSPC;
        return -1;
    }
    const ssize_t length = std::ssize(replies->front());
    std::ranges::copy(replies->front(), static_cast<std::uint8_t*>(buffer));
    replies->pop_front();
    return length;
}

int mnl_socket_close(mnl_socket* socket) {
    const std::lock_guard lock(sockets_mutex);
    sockets.erase(socket);
    return real(mnl_socket_close, "mnl_socket_close")(socket);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
#pragma GCC visibility pop
