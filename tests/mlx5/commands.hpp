// The commands that libibverbs sends to the kernel. Each handler runs under the adapter's lock, and throws
// a Refusal to fail.
#pragma once

#include <algorithm>
#include <span>

#include "tests/mlx5/adapter.hpp"

namespace rdmascope::mlx5model {

/// Who gives a command.
struct Caller {
    simnic::Accounts& accounts;
    Adapter& adapter;
    Context& context;

    /// Fails as SIMNIC_FAIL asks.
    void check_fault(std::string_view verb) const {
        const int error = accounts.fault(verb);
        require(error == 0, error);
    }
};

/// The two sides may know different versions of a structure. What one lacks is 0.
template <typename Structure>
Structure read_structure(std::span<const std::uint8_t> bytes) {
    Structure structure{};
    std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof structure),
                reinterpret_cast<std::uint8_t*>(&structure));
    return structure;
}

/// A command that came by `write`. Its request and its reply each have a core part and the driver's part.
class Command : public Caller {
public:
    Command(const Caller& caller, std::span<const std::uint8_t> bytes);
    void execute();

    [[nodiscard]] bool is_extended() const {
        return (header_.command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
    }

    /// Comes before `driver_request`: in a plain command, only the type tells where the core part ends.
    template <typename Core>
    Core request() {
        if (!is_extended()) driver_in_ = in_.subspan(std::min(sizeof(Core), in_.size()));
        return read_structure<Core>(in_);
    }
    template <typename Data>
    [[nodiscard]] Data driver_request() const {
        return read_structure<Data>(driver_in_);
    }
    /// The list that follows the core part.
    [[nodiscard]] std::span<const std::uint8_t> list(std::size_t offset, std::size_t size) const {
        require(offset + size <= in_.size());
        return in_.subspan(offset, size);
    }

    /// Comes before `driver_reply`. Both fill in `response_length`, where there is one.
    template <typename Core>
    void reply(const Core& core) {
        if (!is_extended()) driver_out_ = out_.subspan(std::min(sizeof core, out_.size()));
        write_structure(out_, core);
    }
    template <typename Data>
    void driver_reply(const Data& data) const {
        write_structure(driver_out_, data);
    }

private:
    template <typename Structure>
    static void write_structure(std::span<std::uint8_t> to, Structure structure) {
        const std::size_t size = std::min(to.size(), sizeof structure);
        if constexpr (requires { structure.response_length; }) structure.response_length = size;
        std::copy_n(reinterpret_cast<const std::uint8_t*>(&structure), size, to.begin());
    }

    ib_uverbs_cmd_hdr header_;
    std::span<const std::uint8_t> in_;
    std::span<const std::uint8_t> driver_in_;
    std::span<std::uint8_t> out_;
    std::span<std::uint8_t> driver_out_;
};

// commands_device.cpp
void get_context(Command& command);
void query_device(Command& command);
void query_port(Command& command);
void alloc_pd(Command& command);
void dealloc_pd(Command& command);
void reg_mr(Command& command);
void dereg_mr(Command& command);
void create_comp_channel(Command& command);

// commands_queues.cpp
/// The one method that is served as an ioctl, since `write` leaves out the CQ's timestamp flag.
void create_cq(const Caller& caller, ib_uverbs_ioctl_hdr& call);
void destroy_cq(Command& command);
void create_qp(Command& command);
void modify_qp(Command& command);
void query_qp(Command& command);
void destroy_qp(Command& command);
void create_wq(Command& command);
void modify_wq(Command& command);
void destroy_wq(Command& command);
void create_table(Command& command);
void destroy_table(Command& command);

// commands_flows.cpp
void create_flow(Command& command);
void destroy_flow(Command& command);

}  // namespace rdmascope::mlx5model
