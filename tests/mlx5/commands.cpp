#include "tests/mlx5/commands.hpp"

namespace rdmascope::mlx5model {
namespace {

struct Handler {
    std::uint32_t command;
    void (*handle)(Command&);
    /// Its name in SIMNIC_FAIL.
    std::string_view verb;
};

constexpr std::uint32_t extended(std::uint32_t command) { return command | IB_USER_VERBS_CMD_FLAG_EXTENDED; }

constexpr auto handlers = std::to_array<Handler>({
    {IB_USER_VERBS_CMD_GET_CONTEXT, get_context},
    {IB_USER_VERBS_CMD_QUERY_DEVICE, query_device, "query_device"},
    {extended(IB_USER_VERBS_EX_CMD_QUERY_DEVICE), query_device, "query_device"},
    {IB_USER_VERBS_CMD_QUERY_PORT, query_port, "query_port"},
    {IB_USER_VERBS_CMD_ALLOC_PD, alloc_pd, "alloc_pd"},
    {IB_USER_VERBS_CMD_DEALLOC_PD, dealloc_pd},
    {IB_USER_VERBS_CMD_REG_MR, reg_mr, "reg_mr"},
    {IB_USER_VERBS_CMD_DEREG_MR, dereg_mr},
    {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, create_comp_channel, "create_comp_channel"},
    {IB_USER_VERBS_CMD_DESTROY_CQ, destroy_cq},
    {IB_USER_VERBS_CMD_CREATE_QP, create_qp, "create_qp"},
    {extended(IB_USER_VERBS_EX_CMD_CREATE_QP), create_qp, "create_qp"},
    {IB_USER_VERBS_CMD_MODIFY_QP, modify_qp, "modify_qp"},
    {extended(IB_USER_VERBS_EX_CMD_MODIFY_QP), modify_qp, "modify_qp"},
    {IB_USER_VERBS_CMD_QUERY_QP, query_qp},
    {IB_USER_VERBS_CMD_DESTROY_QP, destroy_qp},
    {extended(IB_USER_VERBS_EX_CMD_CREATE_WQ), create_wq, "create_wq"},
    {extended(IB_USER_VERBS_EX_CMD_MODIFY_WQ), modify_wq},
    {extended(IB_USER_VERBS_EX_CMD_DESTROY_WQ), destroy_wq},
    {extended(IB_USER_VERBS_EX_CMD_CREATE_RWQ_IND_TBL), create_table},
    {extended(IB_USER_VERBS_EX_CMD_DESTROY_RWQ_IND_TBL), destroy_table},
    {extended(IB_USER_VERBS_EX_CMD_CREATE_FLOW), create_flow, "create_flow"},
    {extended(IB_USER_VERBS_EX_CMD_DESTROY_FLOW), destroy_flow},
});

}  // namespace

Command::Command(const Caller& caller, std::span<const std::uint8_t> bytes)
    : Caller(caller), header_(read_structure<ib_uverbs_cmd_hdr>(bytes)) {
    require(bytes.size() >= sizeof header_);
    const auto body = bytes.subspan(sizeof header_);
    // In both forms, the reply's address comes first.
    const auto second = read_structure<ib_uverbs_ex_cmd_hdr>(body);
    auto* const reply_at = at_address<std::uint8_t>(second.response);
    if (is_extended()) {
        constexpr std::size_t word = 8;
        require(body.size() == sizeof second + (header_.in_words + second.provider_in_words) * word);
        in_ = body.subspan(sizeof second, header_.in_words * word);
        driver_in_ = body.last(second.provider_in_words * word);
        out_ = {reply_at, header_.out_words * word};
        driver_out_ = {reply_at + out_.size(), second.provider_out_words * word};
    } else {
        constexpr std::size_t word = 4;
        require(bytes.size() == header_.in_words * word);
        in_ = body;
        out_ = {reply_at, header_.out_words * word};
    }
}

void Command::execute() {
    const auto* handler = std::ranges::find(handlers, header_.command, &Handler::command);
    require(handler != handlers.end(), EOPNOTSUPP);
    require((context.async_events == nullptr) == (handler->handle == get_context));
    check_fault(handler->verb);
    std::ranges::fill(out_, 0);
    std::ranges::fill(driver_out_, 0);
    handler->handle(*this);
}

}  // namespace rdmascope::mlx5model
