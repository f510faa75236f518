// A client of the real libibverbs and provider, for the model's own tests.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/mlx5/machine.hpp"
#include "tests/support/catch.hpp"

namespace rdmascope::mlx5model::test {

using Variables = std::map<std::string, std::string>;
using Bytes = std::vector<std::uint8_t>;

inline void eventually(const std::function<bool()>& condition) {
    constexpr std::int64_t patience = 60 * simnic::second;
    for (const std::int64_t start = simnic::now(); !condition(); usleep(20)) {
        if (simnic::now() - start > patience) FAIL("timed out");
    }
}

inline bool is_readable(int descriptor) {
    pollfd request{descriptor, POLLIN};
    return poll(&request, 1, 0) == 1;
}

/// An open device on a new machine. Closing it destroys all that was made on it.
struct Port {
    Port(std::initializer_list<Variables::value_type> environment) : Port(Variables(environment)) {}
    explicit Port(Variables environment) : variables(std::move(environment)) {
        variables["SIMNIC_REPORT"] = report_file;
        variables["SIMNIC_COUNTER_START"] = "0";
        for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
        Machine::reset();
        const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(nullptr),
                                                                        ibv_free_device_list);
        context = ibv_open_device(*list);
        REQUIRE(context != nullptr);
        pd = ibv_alloc_pd(context);
    }
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() {
        ibv_close_device(context);
        Machine::power_off();
        for (const auto& [name, value] : variables) unsetenv(name.c_str());
        std::remove(report_file.c_str());
    }

    static Adapter& adapter() { return *Machine::get().adapter_at("/dev/infiniband/uverbs0"); }

    /// Returns 0 or an errno value. `specs` follow each other in memory.
    template <typename... Specs>
    int add_rule(ibv_qp* qp, ibv_flow_attr attributes, const Specs&... specs) {
        attributes.num_of_specs = sizeof...(specs);
        attributes.size = (sizeof attributes + ... + sizeof specs);
        attributes.port = 1;
        Bytes bytes;
        const auto append = [&](const auto& part) {
            std::copy_n(reinterpret_cast<const std::uint8_t*>(&part), sizeof part, std::back_inserter(bytes));
        };
        (append(attributes), ..., append(specs));
        ibv_flow* flow = ibv_create_flow(qp, reinterpret_cast<ibv_flow_attr*>(bytes.data()));
        if (flow == nullptr) return errno;
        flows.push_back(flow);
        return 0;
    }
    void sniff(ibv_qp* qp) { REQUIRE(add_rule(qp, {.type = IBV_FLOW_ATTR_SNIFFER}) == 0); }

    void remove_rules() {
        for (ibv_flow* flow : std::exchange(flows, {})) REQUIRE(ibv_destroy_flow(flow) == 0);
    }

    /// Waits for the end of the traffic.
    [[nodiscard]] nlohmann::json report() const {
        eventually([&] { return std::filesystem::exists(report_file); });
        return nlohmann::json::parse(std::ifstream(report_file));
    }

    [[nodiscard]] std::uint64_t out_of_buffer() const {
        std::uint64_t value = 0;
        std::ifstream(context->device->ibdev_path + std::string("/ports/1/hw_counters/out_of_buffer")) >>
            value;
        return value;
    }

    [[nodiscard]] ibv_event_type next_event() const {
        eventually([&] { return is_readable(context->async_fd); });
        ibv_async_event event{};
        REQUIRE(ibv_get_async_event(context, &event) == 0);
        ibv_ack_async_event(&event);
        return event.event_type;
    }

    Variables variables;
    std::string report_file =
        std::filesystem::temp_directory_path() / ("mlx5-report-" + std::to_string(getpid()));
    ibv_context* context;
    ibv_pd* pd;
    std::vector<ibv_flow*> flows;
};

struct Shape {
    std::uint32_t depth = 64;
    /// By default as deep as the ring.
    std::uint32_t cq_depth = depth;
    std::uint32_t slot_size = 2048;
    bool is_work_queue = false;
    bool timestamps = true;
};

/// A receive queue with its CQ and buffers, used either through verbs or by hand. A queue pair starts in
/// INIT.
struct Ring {
    struct Frame {
        ibv_wc_status status;
        std::uint64_t ticks;
        Bytes bytes;
    };

    explicit Ring(Port& owner, Shape ring_shape = {})
        : port(owner), shape(ring_shape), memory(std::size_t{shape.depth} * shape.slot_size, 0xee) {
        mr = ibv_reg_mr(port.pd, memory.data(), memory.size(), unsigned{IBV_ACCESS_LOCAL_WRITE});
        channel = ibv_create_comp_channel(port.context);
        ibv_cq_init_attr_ex of_cq{
            .cqe = shape.cq_depth, .channel = channel, .wc_flags = IBV_WC_EX_WITH_BYTE_LEN};
        if (shape.timestamps) of_cq.wc_flags |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
        extended_cq = ibv_create_cq_ex(port.context, &of_cq);
        REQUIRE(extended_cq != nullptr);
        cq = ibv_cq_ex_to_cq(extended_cq);
        if (shape.is_work_queue) {
            ibv_wq_init_attr attributes{
                .wq_type = IBV_WQT_RQ, .max_wr = shape.depth, .max_sge = 2, .pd = port.pd, .cq = cq};
            wq = ibv_create_wq(port.context, &attributes);
            REQUIRE(wq != nullptr);
        } else {
            ibv_qp_init_attr attributes{.send_cq = cq,
                                        .recv_cq = cq,
                                        .cap = {.max_recv_wr = shape.depth, .max_recv_sge = 2},
                                        .qp_type = IBV_QPT_RAW_PACKET};
            qp = ibv_create_qp(port.pd, &attributes);
            error = qp == nullptr ? errno : move_to(IBV_QPS_INIT, IBV_QP_PORT);
        }
    }
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    /// The adapter must be done with the buffers before they go.
    ~Ring() {
        if (mr != nullptr) ibv_dereg_mr(mr);
    }

    int move_to(ibv_qp_state state, int further = 0) const {
        ibv_qp_attr attributes{.qp_state = state, .port_num = 1};
        return ibv_modify_qp(qp, &attributes, IBV_QP_STATE | further);
    }
    void make_ready() const {
        ibv_wq_attr attributes{.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY};
        REQUIRE((wq != nullptr ? ibv_modify_wq(wq, &attributes) : move_to(IBV_QPS_RTR)) == 0);
    }

    std::uint8_t* slot(std::uint64_t index) { return &memory[index % shape.depth * shape.slot_size]; }
    ibv_sge entry(std::uint64_t index) {
        return {reinterpret_cast<std::uintptr_t>(slot(index)), shape.slot_size, mr->lkey};
    }

    void post(ibv_sge buffer) {
        ibv_recv_wr request{posted++, nullptr, &buffer, 1};
        ibv_recv_wr* refused = nullptr;
        if ((wq != nullptr ? ibv_post_wq_recv(wq, &request, &refused)
                           : ibv_post_recv(qp, &request, &refused)) != 0)
            FAIL("cannot post");
    }
    void post_next(std::uint32_t count = 1) {
        for (; count != 0; --count) post(entry(posted));
    }
    /// Makes the queue ready, and posts every buffer.
    Ring& fill() {
        make_ready();
        post_next(shape.depth);
        return *this;
    }

    std::optional<Frame> try_receive() {
        ibv_poll_cq_attr attributes{};
        if (ibv_start_poll(extended_cq, &attributes) != 0) return std::nullopt;
        Frame frame{extended_cq->status};
        if (frame.status == IBV_WC_SUCCESS) {
            frame.bytes.assign(slot(extended_cq->wr_id),
                               slot(extended_cq->wr_id) + ibv_wc_read_byte_len(extended_cq));
            if (shape.timestamps) frame.ticks = ibv_wc_read_completion_ts(extended_cq);
        }
        ibv_end_poll(extended_cq);
        return frame;
    }
    Frame receive() {
        std::optional<Frame> frame;
        eventually([&] { return (frame = try_receive()).has_value(); });
        return frame.value_or(Frame{});
    }

    Port& port;
    Shape shape;
    Bytes memory;
    ibv_mr* mr;
    ibv_comp_channel* channel;
    ibv_cq_ex* extended_cq;
    ibv_cq* cq;
    ibv_qp* qp = nullptr;
    ibv_wq* wq = nullptr;
    /// Of making the queue pair.
    int error = 0;
    std::uint64_t posted = 0;
};

}  // namespace rdmascope::mlx5model::test
