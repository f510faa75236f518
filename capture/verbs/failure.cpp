#include "capture/verbs/failure.hpp"

#include <cerrno>

namespace rdmascope::capture::verbs {
namespace {

std::string_view action(Step step) {
    switch (step) {
        case Step::open_device: return "open the device";
        case Step::allocate_pd: return "allocate a protection domain";
        case Step::register_memory: return "register the receive buffers";
        case Step::create_channel: return "create the completion channel";
        case Step::create_cq: return "create the completion queue";
        case Step::create_qp: return "create the queue pair";
        case Step::modify_qp: return "make the queue pair ready to receive";
        case Step::post_buffers: return "post the receive buffers";
        case Step::create_flow: return "create the sniffer flow";
    }
    return {};
}

}  // namespace

std::string_view remedy(Step step, int error) {
    if (step == Step::open_device) {
        return "Check that ib_uverbs is loaded and that you may read and write /dev/infiniband/uverbs*.";
    }
    const bool makes_ring =
        step == Step::register_memory || step == Step::create_cq || step == Step::create_qp;
    switch (error) {
        case EPERM:
        case EACCES:
            return "Sniffing needs CAP_NET_RAW, outside any rootless container: run as root, or "
                   "`sudo setcap cap_net_raw,cap_ipc_lock=ep $(command -v rdmadump)`. "
                   "dumpcap's capabilities do not apply.";
        case ENOMEM:
            if (!makes_ring) break;
            return "The ring must be locked in memory: raise `ulimit -l`, grant CAP_IPC_LOCK with setcap, or "
                   "shrink the ring with a smaller -s.";
        case EOPNOTSUPP:
        case EPROTONOSUPPORT:
        case ENOSYS:
            return "This driver or firmware has no sniffer, and RDMA bypasses the network interface: try the "
                   "physical function, newer firmware, or a switch's mirror port.";
        case EBUSY: return "This adapter allows one sniffer at a time: stop the other capture.";
        case EINVAL:
            if (step == Step::create_flow) {
                return "Check the port number with `rdmadump -D`. ConnectX-3 also needs mlx4_core's option "
                       "log_num_mgm_entry_size=-1.";
            }
            if (!makes_ring) break;
            return "The driver refused even a small ring: `dmesg` may say why.";
        default: break;
    }
    return "`dmesg` may say why.";
}

StepError::StepError(std::string_view port, Step step, int error)
    : SourceError(port, action(step), error, remedy(step, error)), step_(step) {}

}  // namespace rdmascope::capture::verbs
