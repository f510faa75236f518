#include "capture/verbs/failure.hpp"

#include <fmt/format.h>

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
        case Step::create_work_queue: return "create a work queue";
        case Step::spread: return "spread the packets over several queues";
        case Step::create_mirror_rule: return "create the flow rule for --mirror";
    }
    return {};
}

std::string_view without_sniffer(std::string_view driver) {
    if (driver == "mlx4") {
        return "ConnectX-3 has flows only with mlx4_core's option log_num_mgm_entry_size=-1: put it into "
               "/etc/modprobe.d, and load the driver again.";
    }
    if (driver == "bnxt_re") {
        return "Broadcom's sniffer needs rdma-core 60 or later, a driver from after August 2025, and "
               "firmware that "
               "mirrors RoCE. Without them, use a switch's mirror port.";
    }
    return "This driver or firmware has no sniffer, and RDMA bypasses the network interface: try the "
           "physical function, newer firmware, or a switch's mirror port.";
}

}  // namespace

std::string_view remedy(Step step, int error, std::string_view driver) {
    if (step == Step::open_device) {
        return "Check that ib_uverbs is loaded and that you may read and write /dev/infiniband/uverbs*.";
    }
    const bool makes_ring = step == Step::register_memory || step == Step::create_cq ||
                            step == Step::create_qp || step == Step::create_work_queue;
    // These two steps need no CAP_NET_RAW. They pin memory, which a limit of 0 forbids altogether.
    if (error == EPERM && (step == Step::create_cq || step == Step::register_memory))
        return "This process may lock no memory at all: raise `ulimit -l`, or grant CAP_IPC_LOCK with "
               "setcap.";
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
            if (step == Step::create_work_queue || step == Step::spread)
                return "This driver or firmware has no RSS for verbs: leave out --queues.";
            if (step == Step::create_mirror_rule)
                return "This driver has no flow rules: capture on its network interface, without --mirror.";
            return without_sniffer(driver);
        case EBUSY: return "This adapter allows one sniffer at a time: stop the other capture.";
        case EINVAL:
            if (step == Step::create_flow) return "Check the port number with `rdmadump -D`.";
            if (step == Step::spread) return "Try fewer queues, or leave out --queues.";
            if (!makes_ring) break;
            return "The driver refused even a small ring: `dmesg` may say why.";
        default: break;
    }
    return "`dmesg` may say why.";
}

std::string explain(CompletionError error, const SnifferFeatures& features) {
    std::string text = fmt::format("the adapter could not receive a packet: {} (vendor syndrome {:#x}).",
                                   ibv_wc_status_str(error.status), error.vendor_syndrome);
    if (error.status == IBV_WC_LOC_PROT_ERR) {
        text += " It was not allowed to write to the buffer.";
        if (features.null_memory_region) text += " Try -s 0, which needs no null memory region.";
    }
    if (features.direct) text += " If --no-direct helps, please tell the project.";
    return text;
}

StepError::StepError(const Port& port, Step step, int error)
    : SourceError(port.name(), action(step), error, remedy(step, error, port.driver)), step_(step) {}

}  // namespace rdmascope::capture::verbs
