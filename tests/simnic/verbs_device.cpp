// Verbs on devices, ports and asynchronous events.
#include <endian.h>
#include <net/if.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <dlfcn.h>
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "tests/simnic/host.hpp"
#include "tests/simnic/verbs.hpp"

#undef ibv_query_port

using namespace rdmascope::simnic;

namespace {

std::uint8_t port_count(const Device& device) {
    return device.settings.host == HostKind::switchdev ? switchdev_ports : 1;
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes, std::size_t size) {
    if (const int error = Host::get().fault("query_port")) return error;
    Device& device = Device::of(context);
    const bool is_switch = device.settings.host == HostKind::switchdev;
    if (port < 1 || port > port_count(device)) return EINVAL;
    // Of a switch, only the uplink has a cable.
    const bool has_link = port == port_count(device);
    const std::lock_guard lock(device.mutex);
    const bool infiniband = device.settings.profile.infiniband;
    ibv_port_attr result{};
    result.state = has_link && device.link_is_up() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
    result.phys_state = result.state == IBV_PORT_ACTIVE ? 5 : 3;
    result.max_mtu = IBV_MTU_4096;
    result.active_mtu = infiniband || device.settings.mtu >= 4200 ? IBV_MTU_4096 : IBV_MTU_1024;
    result.gid_tbl_len = is_switch ? 0 : 1;
    result.pkey_tbl_len = 1;
    result.max_msg_sz = 1U << 30;
    result.lid = infiniband ? 2 * device.index + 1 : 0;
    result.active_width = 2;   // 4X
    result.active_speed = 32;  // 25 Gb/s a lane
    result.link_layer = infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
    if (device.settings.profile.own_transport) result.link_layer = IBV_LINK_LAYER_UNSPECIFIED;
    std::memcpy(attributes, &result, std::min(size, sizeof result));
    return 0;
}

int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                    ibv_device_attr_ex* attributes, std::size_t size) {
    const Profile& profile = Device::of(context).settings.profile;
    ibv_device_attr_ex result{};
    if (const int error = ibv_query_device(context, &result.orig_attr)) return error;
    result.completion_timestamp_mask = profile.timestamp_mask;
    result.hca_core_clock = profile.clock_khz;
    result.phys_port_cnt_ex = result.orig_attr.phys_port_cnt;
    std::memcpy(attributes, &result, std::min(size, sizeof result));
    return 0;
}

int query_rt_values(ibv_context* context, ibv_values_ex* values) {
    if (const int error = Host::get().fault("query_rt_values")) return error;
    if (Device::of(context).settings.host == HostKind::large_pages) return EOPNOTSUPP;
    if ((values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK) != 0) return EINVAL;
    // As the provider does: ticks in the field that is named for nanoseconds.
    const Device& device = Device::of(context);
    const std::uint64_t ticks = device.clock.ticks(now() + device.settings.clock_skew);
    if (values->comp_mask != 0) values->raw_clock = {0, static_cast<long>(ticks)};
    return 0;
}

/// Destroying a queue waits until its events are acknowledged, so they are counted.
void count_event(const ibv_async_event& event, int change) {
    if (event.event_type == IBV_EVENT_CQ_ERR) Cq::of(event.element.cq).unacknowledged += change;
    if (event.event_type == IBV_EVENT_QP_FATAL) static_cast<Qp*>(event.element.qp)->unacknowledged += change;
}

}  // namespace

ibv_device** ibv_get_device_list(int* count) {
    Host& host = Host::get();
    if (const int error = host.fault("get_device_list")) return refuse(error);
    auto** list = new ibv_device* [host.devices().size() + 1] {};
    std::ranges::transform(host.devices(), list, [](const auto& device) { return device.get(); });
    if (count != nullptr) *count = static_cast<int>(host.devices().size());
    return list;
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }
/// Without libnetlink.so, a question about this device would go to the real kernel.
int ibv_get_device_index(ibv_device* device) {
    const bool has_netlink = dlsym(RTLD_DEFAULT, "simnic_netlink_is_loaded") != nullptr;
    return has_netlink ? static_cast<int>(static_cast<Device*>(device)->index) : -1;
}

int ibv_fork_init() { return 0; }

__be64 ibv_get_device_guid(ibv_device* device) {
    return htobe64(0x0200'00ff'fe00'0001 + 2 * static_cast<Device*>(device)->index);
}

ibv_context* ibv_open_device(ibv_device* handle) {
    if (const int error = Host::get().fault("open_device")) return refuse(error);
    auto& device = *static_cast<Device*>(handle);
    const Profile& profile = device.settings.profile;
    auto* context = new Context{};
    context->owner = &device;
    context->sz = sizeof(verbs_context);
    context->query_port = query_port;
    context->query_device_ex = query_device_ex;
    context->create_qp_ex = create_qp_ex;
    if (profile.null_mr) context->alloc_null_mr = alloc_null_mr;
    if (profile.clock_khz != 0) {
        context->create_cq_ex = create_cq_ex;
        context->query_rt_values = query_rt_values;
    }
    if (profile.sniffer != Sniffer::none) {
        context->ibv_create_flow = create_flow;
        context->ibv_destroy_flow = destroy_flow;
    }
    ibv_context& base = context->context;
    base.device = handle;
    base.ops.poll_cq = poll_cq;
    base.ops.req_notify_cq = req_notify_cq;
    base.ops.post_recv = post_recv;
    base.cmd_fd = -1;
    base.async_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    base.num_comp_vectors = 1;
    base.abi_compat = __VERBS_ABI_IS_EXTENDED;  // NOLINT(performance-no-int-to-ptr): the header's marker
    const std::lock_guard lock(device.mutex);
    device.contexts.push_back(context);
    return &base;
}

int ibv_close_device(ibv_context* handle) {
    Context* context = &Context::of(handle);
    const std::lock_guard lock(context->owner->mutex);
    context->owner->detach_all(handle);
    std::erase(context->owner->contexts, context);
    close(handle->async_fd);
    delete context;
    return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* attributes) {
    if (const int error = Host::get().fault("query_device")) return error;
    const Profile& profile = Device::of(context).settings.profile;
    *attributes = {};
    std::snprintf(attributes->fw_ver, sizeof attributes->fw_ver, "16.35.2000");
    attributes->node_guid = ibv_get_device_guid(context->device);
    constexpr std::uint32_t soft_iwarp_vendor = 0x626d74;
    const bool soft_iwarp = std::string_view(context->device->name).ends_with("siw");
    attributes->vendor_id = soft_iwarp ? soft_iwarp_vendor : profile.vendor_id;
    attributes->vendor_part_id = profile.part_id;
    attributes->max_mr_size = never;
    attributes->max_qp = attributes->max_cq = attributes->max_mr = attributes->max_pd = 1 << 16;
    attributes->max_qp_wr = static_cast<int>(profile.max_qp_wr);
    attributes->max_sge = max_sge;
    attributes->max_cqe = max_cqe;
    attributes->phys_port_cnt = port_count(Device::of(context));
    return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* attributes) {
    return query_port(context, port, reinterpret_cast<ibv_port_attr*>(attributes),
                      offsetof(ibv_port_attr, flags));
}

int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port, std::uint32_t index, ibv_gid_entry* entry,
                      std::uint32_t flags, std::size_t size) {
    if (port != 1 || index != 0 || flags != 0 || size < sizeof *entry) return EINVAL;
    const Device& device = Device::of(context);
    const bool infiniband = device.settings.profile.infiniband;
    *entry = {.port_num = 1,
              .gid_type = infiniband ? IBV_GID_TYPE_IB : IBV_GID_TYPE_ROCE_V2,
              .ndev_ifindex = infiniband ? 0 : if_nametoindex(device.sysfs.netdev().c_str())};
    entry->gid.global = {htobe64(0xfe80ULL << 48), ibv_get_device_guid(context->device)};
    return 0;
}

int ibv_query_gid(ibv_context* context, std::uint8_t port, int index, ibv_gid* gid) {
    ibv_gid_entry entry{};
    if (ibv_query_gid_ex(context, port, index, &entry, 0) != 0) return -1;
    *gid = entry.gid;
    return 0;
}

int ibv_get_async_event(ibv_context* handle, ibv_async_event* event) {
    eventfd_t one = 0;
    if (eventfd_read(handle->async_fd, &one) != 0) return -1;
    Context& context = Context::of(handle);
    const std::lock_guard lock(context.owner->mutex);
    *event = context.events.front();
    context.events.pop_front();
    count_event(*event, 1);
    return 0;
}

void ibv_ack_async_event(ibv_async_event* event) { count_event(*event, -1); }

const char* ibv_event_type_str(ibv_event_type event) {
    switch (event) {
        case IBV_EVENT_CQ_ERR: return "CQ error";
        case IBV_EVENT_QP_FATAL: return "local work queue catastrophic error";
        case IBV_EVENT_DEVICE_FATAL: return "local catastrophic error";
        case IBV_EVENT_PORT_ACTIVE: return "port active";
        case IBV_EVENT_PORT_ERR: return "port error";
        default: return "unknown";
    }
}

const char* ibv_port_state_str(ibv_port_state state) {
    return state == IBV_PORT_ACTIVE ? "active" : state == IBV_PORT_DOWN ? "down" : "unknown";
}
