// Verbs on queue pairs and flows.
#include <bit>

#include "tests/simnic/common/qp_states.hpp"
#include "tests/simnic/host.hpp"
#include "tests/simnic/verbs.hpp"

using namespace rdmascope::simnic;

namespace {

constexpr std::size_t descriptor_size = 16;

int check(const Device& device, const ibv_qp_init_attr_ex& attributes) {
    const Settings& settings = device.settings;
    const bool raw = attributes.qp_type == IBV_QPT_RAW_PACKET;
    if ((attributes.comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || attributes.pd == nullptr) return EINVAL;
    if ((attributes.comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS)) != 0)
        return EOPNOTSUPP;
    if ((attributes.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && attributes.create_flags != 0)
        return EOPNOTSUPP;
    if (attributes.send_cq == nullptr || attributes.recv_cq == nullptr) return EINVAL;
    if (raw && !Host::get().may_sniff()) return EPERM;
    if (raw &&
        (settings.profile.sniffer == Sniffer::none || settings.profile.sniffer == Sniffer::undefined)) {
        return EOPNOTSUPP;
    }
    if (attributes.cap.max_recv_wr > settings.max_wr || attributes.cap.max_recv_sge > max_sge) return EINVAL;
    if (settings.real_time_only && Cq::of(attributes.recv_cq).read_completion_ts != nullptr)
        return EOPNOTSUPP;
    return 0;
}

/// Removes a queue pair's completions, as the provider does when it resets or destroys one.
void clean_cq(Qp& qp) {
    Cq& cq = qp.cq();
    std::uint64_t kept = cq.consumed;
    for (std::uint64_t index = cq.consumed; index != cq.produced; ++index) {
        if (cq.entry(index).qp != &qp) cq.entry(kept++) = cq.entry(index);
    }
    cq.produced = kept;
    qp.posted = qp.filled = qp.retired = 0;
}

/// Finds where an entry points; false if its key does not allow a write there.
inline bool resolve(const Pd& pd, const ibv_sge& entry, Segment& segment) {
    for (const Mr* region : pd.regions) {
        if (region->lkey != entry.lkey) continue;
        const std::uint64_t offset = entry.addr - region->iova;
        const bool inside = offset <= region->length && entry.length <= region->length - offset;
        segment = {region->is_null || !inside ? nullptr : static_cast<std::uint8_t*>(region->addr) + offset,
                   entry.length};
        return inside && region->writable;
    }
    segment = {};
    return false;
}

inline int post(Qp& qp, const ibv_recv_wr& request, std::int64_t time) {
    if (qp.true_state == IBV_QPS_RESET) return EINVAL;
    if (qp.posted - qp.retired.load(std::memory_order_acquire) >= qp.capacity.max_recv_wr) return ENOMEM;
    if (static_cast<std::uint32_t>(request.num_sge) > qp.capacity.max_recv_sge) return EINVAL;
    Receive receive{request.wr_id, time, 0, static_cast<std::uint16_t>(request.num_sge), true};
    Segment* segments = qp.segments_of(qp.posted);
    for (int i = 0; i < request.num_sge; ++i) {
        receive.permitted &= resolve(*static_cast<Pd*>(qp.pd), request.sg_list[i], segments[i]);
        receive.capacity += request.sg_list[i].length;
    }
    qp.receive(qp.posted++) = receive;
    return 0;
}

}  // namespace

ibv_qp* rdmascope::simnic::create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes) {
    Device& device = Device::of(context);
    if (const int error = Host::get().fault("create_qp")) return refuse(error);
    if (const int error = check(device, *attributes)) return refuse(error);
    ibv_qp_cap& capacity = attributes->cap;
    const std::size_t depth = std::bit_ceil(capacity.max_recv_wr);
    const std::uint32_t entries = std::bit_ceil(capacity.max_recv_sge);
    if (const int error = Host::get().pin(depth * entries * descriptor_size)) return refuse(error);
    capacity.max_recv_wr =
        capacity.max_recv_wr == 0 ? 0 : std::min<std::uint32_t>(depth, device.settings.max_wr);
    capacity.max_recv_sge = entries;

    const std::lock_guard lock(device.mutex);
    auto* qp = new Qp{};
    qp->context = context;
    qp->qp_context = attributes->qp_context;
    qp->pd = attributes->pd;
    qp->send_cq = attributes->send_cq;
    qp->recv_cq = attributes->recv_cq;
    qp->qp_num = device.next_handle++;
    qp->qp_type = attributes->qp_type;
    qp->owner = &device;
    qp->capacity = capacity;
    qp->receives.resize(depth);
    qp->segments.resize(depth * entries);
    ++Cq::of(qp->send_cq).users;
    ++qp->cq().users;
    static_cast<Pd*>(qp->pd)->qps.push_back(qp);
    return qp;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
    ibv_qp_init_attr_ex extended{attributes->qp_context, attributes->send_cq, attributes->recv_cq,
                                 attributes->srq,        attributes->cap,     attributes->qp_type,
                                 attributes->sq_sig_all, IBV_QP_INIT_ATTR_PD, pd};
    ibv_qp* qp = create_qp_ex(pd->context, &extended);
    attributes->cap = extended.cap;
    return qp;
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask) {
    if (const int error = Host::get().fault("modify_qp")) return error;
    auto& qp = *static_cast<Qp*>(handle);
    const std::lock_guard lock(qp.owner->mutex);
    qp.owner->advance();
    const ibv_qp_state to = attributes->qp_state;
    if (mask == 0 || mask != attributes_for(qp.qp_type, qp.true_state, to)) return EINVAL;
    const bool raw_on_infiniband = qp.qp_type == IBV_QPT_RAW_PACKET && qp.owner->settings.profile.infiniband;
    if (to == IBV_QPS_INIT && (attributes->port_num != 1 || raw_on_infiniband)) return EINVAL;
    qp.state = qp.true_state = to;
    if (to == IBV_QPS_ERR) qp.flush();
    if (to == IBV_QPS_RESET) clean_cq(qp);
    qp.owner->schedule_all();
    return 0;
}

int ibv_query_qp(ibv_qp* handle, ibv_qp_attr* attributes, int /*mask*/, ibv_qp_init_attr* initial) {
    auto& qp = *static_cast<Qp*>(handle);
    const std::lock_guard lock(qp.owner->mutex);
    *attributes = {
        .qp_state = qp.true_state, .cur_qp_state = qp.true_state, .cap = qp.capacity, .port_num = 1};
    *initial = {qp.qp_context, qp.send_cq, qp.recv_cq, nullptr, qp.capacity, qp.qp_type};
    return 0;
}

int ibv_destroy_qp(ibv_qp* handle) {
    auto* qp = static_cast<Qp*>(handle);
    const std::lock_guard lock(qp->owner->mutex);
    if (qp->flows != 0) return EBUSY;
    if (qp->unacknowledged != 0) misuse("ibv_destroy_qp would wait for ever: an event is not acknowledged");
    clean_cq(*qp);
    --Cq::of(qp->send_cq).users;
    --qp->cq().users;
    std::erase(static_cast<Pd*>(qp->pd)->qps, qp);
    Context::of(qp->context).forget_events_of(handle);
    Host::get().unpin(qp->segments.size() * descriptor_size);
    delete qp;
    return 0;
}

int rdmascope::simnic::post_recv(ibv_qp* handle, ibv_recv_wr* request, ibv_recv_wr** refused) {
    auto& qp = *static_cast<Qp*>(handle);
    const std::lock_guard lock(qp.owner->mutex);
    const bool was_starved = qp.filled == qp.posted;
    const std::int64_t time = now();
    int error = 0;
    while (request != nullptr && (error = post(qp, *request, time)) == 0) request = request->next;
    if (error != 0) *refused = request;
    if (qp.true_state == IBV_QPS_ERR) qp.flush();
    if (was_starved) qp.owner->schedule_all();
    return error;
}

ibv_flow* rdmascope::simnic::create_flow(ibv_qp* handle, ibv_flow_attr* attributes) {
    Host& host = Host::get();
    auto& qp = *static_cast<Qp*>(handle);
    const Sniffer sniffer = qp.owner->settings.profile.sniffer;
    if (const int error = host.fault("create_flow")) return refuse(error);
    if (!host.may_sniff()) return refuse(EPERM);
    if (attributes->comp_mask != 0 || attributes->port != 1 || attributes->size < sizeof *attributes) {
        return refuse(EINVAL);
    }
    if (qp.qp_type != IBV_QPT_RAW_PACKET && qp.qp_type != IBV_QPT_UD) return refuse(EINVAL);
    if (attributes->type != IBV_FLOW_ATTR_SNIFFER)
        misuse("a flow that is no sniffer takes traffic from its owner");
    if ((attributes->flags & IBV_FLOW_ATTR_FLAGS_EGRESS) != 0)
        misuse("an egress flow never reaches the queue");
    if (attributes->flags != 0) return refuse(EINVAL);
    if (qp.qp_type == IBV_QPT_UD &&
        (sniffer == Sniffer::undefined || !qp.owner->settings.profile.infiniband)) {
        misuse("this driver reads a flow's destination from state that a UD queue pair lacks");
    }
    // Specs are ignored, as the driver ignores them.
    host.start_publishing();
    const std::lock_guard lock(qp.owner->mutex);
    if (sniffer == Sniffer::exclusive && qp.owner->is_sniffed()) return refuse(EBUSY);
    return qp.owner->attach(qp);
}

int rdmascope::simnic::destroy_flow(ibv_flow* handle) {
    Device& device = Device::of(handle->context);
    {
        const std::lock_guard lock(device.mutex);
        device.detach(static_cast<Flow*>(handle));
    }
    Host::get().publish();
    return 0;
}
