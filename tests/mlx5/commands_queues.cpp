// Commands on completion queues, queue pairs, work queues and indirection tables.
#include <bit>
#include <utility>

#include "tests/mlx5/commands.hpp"
#include "tests/simnic/common/qp_states.hpp"

namespace rdmascope::mlx5model {
namespace {

using QueueState = ReceiveQueue::State;

/// The attributes of an ioctl.
class Attributes {
public:
    explicit Attributes(ib_uverbs_ioctl_hdr& call) : all_(call.attrs, call.num_attrs) {}

    [[nodiscard]] bool has(std::uint16_t id) const {
        return std::ranges::count(all_, id, &ib_uverbs_attr::attr_id) != 0;
    }

    ib_uverbs_attr& operator[](std::uint16_t id) const {
        require(has(id));
        return *std::ranges::find(all_, id, &ib_uverbs_attr::attr_id);
    }

    /// A short input is in the attribute itself.
    template <typename Value>
    [[nodiscard]] Value input(std::uint16_t id) const {
        const ib_uverbs_attr& attribute = (*this)[id];
        const bool in_place = attribute.len <= sizeof attribute.data;
        return read_structure<Value>({in_place ? reinterpret_cast<const std::uint8_t*>(&attribute.data)
                                               : at_address<std::uint8_t>(attribute.data),
                                      attribute.len});
    }

    template <typename Value>
    void output(std::uint16_t id, const Value& value) const {
        ib_uverbs_attr& attribute = (*this)[id];
        std::memcpy(at_address<void>(attribute.data), &value,
                    std::min<std::size_t>(sizeof value, attribute.len));
        attribute.flags |= UVERBS_ATTR_F_VALID_OUTPUT;
    }

private:
    std::span<ib_uverbs_attr> all_;
};

std::shared_ptr<ReceiveQueue> make_receive_queue(const Command& command, ReceiveQueue::Setup setup,
                                                 std::uint64_t user_handle) {
    const Settings& settings = command.adapter.settings;
    require(setup.depth <= settings.max_wr);
    if (setup.depth != 0) {
        const std::uint32_t least_size = sizeof(mlx5_wqe_data_seg) * (setup.has_signature ? 2 : 1);
        require(std::has_single_bit(setup.depth) &&
                std::cmp_less(setup.wqe_shift, std::bit_width(max_wqe_size)) &&
                1U << setup.wqe_shift >= least_size);
    }
    require(!(settings.real_time_only && setup.cq->wants_raw_ticks()), EOPNOTSUPP);
    setup.number = command.adapter.new_number();
    setup.has_null_key = settings.profile.null_mr;
    auto queue = std::make_shared<ReceiveQueue>(command.accounts, std::move(setup));
    queue->async_events = {command.context.async_events, user_handle};
    return queue;
}

QueuePair plain_qp(const Command& command, const ib_uverbs_ex_create_qp& request) {
    const Context& context = command.context;
    const auto layout = command.driver_request<mlx5_ib_create_qp>();
    QueuePair qp{context.pds.get(request.pd_handle), context.cqs.get(request.send_cq_handle),
                 std::make_shared<IndirectionTable>()};
    qp.table->entries.push_back(
        make_receive_queue(command,
                           {.user_index = layout.uidx,
                            .ring = layout.buf_addr,
                            .record = layout.db_addr,
                            .depth = layout.rq_wqe_count,
                            .wqe_shift = layout.rq_wqe_shift,
                            .has_signature = (layout.flags & MLX5_QP_FLAG_SIGNATURE) != 0,
                            .fatal_event = IBV_EVENT_QP_FATAL,
                            .pd = qp.pd,
                            .cq = context.cqs.get(request.recv_cq_handle)},
                           request.user_handle));
    return qp;
}

QueuePair rss_qp(const Command& command, const ib_uverbs_ex_create_qp& request) {
    require(request.max_recv_wr == 0 && request.max_recv_sge == 0 && request.max_send_wr == 0);
    const auto& table = command.context.tables.get(request.rwq_ind_tbl_handle);
    return {command.context.pds.get(request.pd_handle), nullptr, table, true,
            RssHash(command.driver_request<mlx5_ib_create_qp_rss>(), table->entries.size())};
}

/// A plain request has the extended one's first fields, after the reply's address.
ib_uverbs_ex_create_qp qp_request(Command& command) {
    if (command.is_extended()) return command.request<ib_uverbs_ex_create_qp>();
    const auto plain = command.request<ib_uverbs_create_qp>();
    return read_structure<ib_uverbs_ex_create_qp>(
        command.list(sizeof plain.response, sizeof plain - sizeof plain.response));
}

/// An error changes the state behind the program's back.
ibv_qp_state true_state(const QueuePair& qp) {
    return qp.first_queue().state() == QueueState::error ? IBV_QPS_ERR : qp.state;
}

}  // namespace

void create_cq(const Caller& caller, ib_uverbs_ioctl_hdr& call) {
    const Attributes attributes(call);
    Context& context = caller.context;
    caller.check_fault("create_cq");
    CompletionQueue::Setup setup{.layout = attributes.input<mlx5_ib_create_cq>(UVERBS_ATTR_UHW_IN),
                                 .doorbell = context.cq_doorbell};
    if (attributes.has(UVERBS_ATTR_CREATE_CQ_FLAGS)) {
        caller.check_fault("create_cq_ex");
        setup.flags = attributes.input<std::uint32_t>(UVERBS_ATTR_CREATE_CQ_FLAGS);
    }
    const auto wanted = attributes.input<std::uint32_t>(UVERBS_ATTR_CREATE_CQ_CQE);
    require(wanted < max_cq_entries &&
            attributes.input<std::uint32_t>(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) == 0);
    require(setup.layout.cqe_size == sizeof(mlx5_cqe64) || setup.layout.cqe_size == 2 * sizeof(mlx5_cqe64));
    require(setup.layout.cqe_comp_en == 0, EOPNOTSUPP);
    setup.entries = std::bit_ceil(wanted + 1);
    setup.number = caller.adapter.new_number();

    auto cq = std::make_shared<CompletionQueue>(caller.accounts, setup);
    const auto user_handle = attributes.input<std::uint64_t>(UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
    cq->async_events = {context.async_events, user_handle};
    if (attributes.has(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL)) {
        const auto channel = context.channels.find(attributes[UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL].data_s64);
        require(channel != context.channels.end(), EBADF);
        cq->completion_events = {channel->second, user_handle};
    }
    attributes.output(UVERBS_ATTR_CREATE_CQ_RESP_CQE, setup.entries - 1);
    attributes.output(UVERBS_ATTR_UHW_OUT, mlx5_ib_create_cq_resp{setup.number});
    attributes[UVERBS_ATTR_CREATE_CQ_HANDLE].data = context.cqs.add(std::move(cq));
    caller.adapter.start();
}

void destroy_cq(Command& command) {
    const auto cq = command.context.cqs.remove(command.request<ib_uverbs_destroy_cq>().cq_handle);
    command.reply(ib_uverbs_destroy_cq_resp{cq->completion_events.close(), cq->async_events.close()});
}

void create_qp(Command& command) {
    const ib_uverbs_ex_create_qp request = qp_request(command);
    require(request.qp_type == IBV_QPT_RAW_PACKET, EOPNOTSUPP);
    require(command.accounts.may_sniff(), EPERM);
    require(request.create_flags == 0 && request.is_srq == 0, EOPNOTSUPP);
    const bool is_rss = (request.comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE) != 0;
    auto qp = std::make_shared<QueuePair>(is_rss ? rss_qp(command, request) : plain_qp(command, request));
    const std::uint32_t number = is_rss ? command.adapter.new_number() : qp->first_queue().number();
    const ib_uverbs_ex_create_qp_resp reply{{command.context.qps.add(std::move(qp)), number,
                                             request.max_send_wr, request.max_recv_wr, request.max_send_sge,
                                             request.max_recv_sge, request.max_inline_data}};
    command.is_extended() ? command.reply(reply) : command.reply(reply.base);
}

void modify_qp(Command& command) {
    const auto request = command.request<ib_uverbs_modify_qp>();
    QueuePair& qp = *command.context.qps.get(request.qp_handle);
    require(!qp.is_rss, EOPNOTSUPP);
    const auto to = static_cast<ibv_qp_state>(request.qp_state);
    const std::uint32_t attributes = simnic::attributes_for(IBV_QPT_RAW_PACKET, true_state(qp), to);
    require(attributes != 0 && request.attr_mask == attributes &&
            (to != IBV_QPS_INIT || request.port_num == 1));
    qp.state = to;
    const bool receives = to == IBV_QPS_RTR || to == IBV_QPS_RTS;
    qp.first_queue().set_state(receives            ? QueueState::ready
                               : to == IBV_QPS_ERR ? QueueState::error
                                                   : QueueState::reset);
}

void query_qp(Command& command) {
    const QueuePair& qp = *command.context.qps.get(command.request<ib_uverbs_query_qp>().qp_handle);
    require(!qp.is_rss, EOPNOTSUPP);
    ib_uverbs_query_qp_resp reply{};
    reply.qp_state = reply.cur_qp_state = true_state(qp);
    reply.max_recv_wr = qp.first_queue().depth();
    reply.port_num = 1;
    command.reply(reply);
}

void destroy_qp(Command& command) {
    const auto qp = command.context.qps.remove(command.request<ib_uverbs_destroy_qp>().qp_handle);
    command.reply(ib_uverbs_destroy_qp_resp{qp->is_rss ? 0 : qp->first_queue().async_events.close()});
}

void create_wq(Command& command) {
    Context& context = command.context;
    const auto request = command.request<ib_uverbs_ex_create_wq>();
    const auto layout = command.driver_request<mlx5_ib_create_wq>();
    require(request.wq_type == IBV_WQT_RQ && layout.rq_wqe_count != 0);
    require(request.create_flags == 0 && layout.comp_mask == 0, EOPNOTSUPP);
    auto wq = make_receive_queue(command,
                                 {.user_index = layout.user_index,
                                  .ring = layout.buf_addr,
                                  .record = layout.db_addr,
                                  .depth = layout.rq_wqe_count,
                                  .wqe_shift = layout.rq_wqe_shift,
                                  .has_signature = (layout.flags & MLX5_WQ_FLAG_SIGNATURE) != 0,
                                  .fatal_event = IBV_EVENT_WQ_FATAL,
                                  .pd = context.pds.get(request.pd_handle),
                                  .cq = context.cqs.get(request.cq_handle)},
                                 request.user_handle);
    command.reply(ib_uverbs_ex_create_wq_resp{.wq_handle = context.wqs.add(wq),
                                              .max_wr = request.max_wr,
                                              .max_sge = request.max_sge,
                                              .wqn = wq->number()});
    command.driver_reply(mlx5_ib_create_wq_resp{});
}

void modify_wq(Command& command) {
    const auto request = command.request<ib_uverbs_ex_modify_wq>();
    ReceiveQueue& wq = *command.context.wqs.get(request.wq_handle);
    require((request.attr_mask & IBV_WQ_ATTR_FLAGS) == 0, EOPNOTSUPP);
    require((request.attr_mask & IBV_WQ_ATTR_STATE) != 0 && request.wq_state <= IBV_WQS_ERR);
    const QueueState to = request.wq_state == IBV_WQS_RDY   ? QueueState::ready
                          : request.wq_state == IBV_WQS_ERR ? QueueState::error
                                                            : QueueState::reset;
    // The way out of an error leads through the reset state.
    require(to != QueueState::ready || wq.state() != QueueState::error);
    wq.set_state(to);
}

void destroy_wq(Command& command) {
    const auto wq = command.context.wqs.remove(command.request<ib_uverbs_ex_destroy_wq>().wq_handle);
    command.reply(ib_uverbs_ex_destroy_wq_resp{.events_reported = wq->async_events.close()});
}

void create_table(Command& command) {
    const auto request = command.request<ib_uverbs_ex_create_rwq_ind_table>();
    require(request.log_ind_tbl_size < std::bit_width(max_table_size));
    auto table = std::make_shared<IndirectionTable>();
    for (std::size_t i = 0; i < std::size_t{1} << request.log_ind_tbl_size; ++i) {
        const auto handle = command.list(sizeof request + i * sizeof(std::uint32_t), sizeof(std::uint32_t));
        table->entries.push_back(command.context.wqs.get(read_structure<std::uint32_t>(handle)));
    }
    command.reply(
        ib_uverbs_ex_create_rwq_ind_table_resp{.ind_tbl_handle = command.context.tables.add(std::move(table)),
                                               .ind_tbl_num = command.adapter.new_number()});
    command.driver_reply(mlx5_ib_create_rwq_ind_tbl_resp{});
}

void destroy_table(Command& command) {
    command.context.tables.remove(command.request<ib_uverbs_ex_destroy_rwq_ind_table>().ind_tbl_handle);
}

}  // namespace rdmascope::mlx5model
