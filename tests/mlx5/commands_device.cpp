// Commands on the device, its port and memory.
#include "tests/mlx5/commands.hpp"

namespace rdmascope::mlx5model {
namespace {

ib_uverbs_query_device_resp describe_device(const Adapter& adapter) {
    constexpr std::uint32_t objects = 1 << 17;
    const simnic::Profile& profile = adapter.settings.profile;
    ib_uverbs_query_device_resp device{};
    device.fw_ver = std::uint64_t{16} << 32 | 35 << 16 | 2000;
    device.node_guid = device.sys_image_guid = adapter.guid();
    device.max_mr_size = never;
    device.page_size_cap = ~std::uint64_t{0xfff};
    device.vendor_id = profile.vendor_id;
    device.vendor_part_id = profile.part_id;
    device.device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_MANAGED_FLOW_STEERING;
    device.max_qp = device.max_cq = device.max_mr = device.max_pd = objects;
    device.max_qp_wr = profile.max_qp_wr;
    device.max_sge = 30;
    device.max_cqe = max_cq_entries - 1;
    device.max_pkeys = 1;
    device.phys_port_cnt = 1;
    return device;
}

}  // namespace

void get_context(Command& command) {
    const simnic::Profile& profile = command.adapter.settings.profile;
    command.request<ib_uverbs_get_context>();
    const auto wishes = command.driver_request<mlx5_ib_alloc_ucontext_req_v2>();
    auto events = std::make_shared<EventFile>(EventFile::Kind::asynchronous);
    command.reply(ib_uverbs_get_context_resp{static_cast<std::uint32_t>(events->open()), 1});
    command.context.async_events = std::move(events);

    mlx5_ib_alloc_ucontext_resp reply{};
    reply.qp_tab_size = describe_device(command.adapter).max_qp;
    // With none, the provider would ask for its UAR pages by ioctl.
    reply.tot_bfregs = wishes.total_num_bfregs;
    reply.bf_reg_size = 512;
    reply.log_uar_size = 12;
    reply.num_uars_per_page = 1;
    reply.cache_line_size = 64;
    reply.max_sq_desc_sz = 1024;
    reply.max_rq_desc_sz = max_wqe_size;
    reply.max_send_wqebb = reply.max_recv_wr = profile.max_qp_wr;
    reply.num_ports = 1;
    reply.cqe_version = 1;
    reply.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH;
    reply.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;
    if (profile.null_mr) {
        reply.comp_mask |= MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY;
        reply.dump_fill_mkey = null_key;
    }
    command.driver_reply(reply);
}

void query_device(Command& command) {
    if (!command.is_extended()) return command.reply(describe_device(command.adapter));
    const simnic::Profile& profile = command.adapter.settings.profile;
    ib_uverbs_ex_query_device_resp reply{describe_device(command.adapter)};
    reply.timestamp_mask = profile.timestamp_mask;
    reply.hca_core_clock = profile.clock_khz;
    reply.device_cap_flags_ex = reply.base.device_cap_flags;
    reply.rss_caps = {.supported_qpts = 1 << IBV_QPT_RAW_PACKET,
                      .max_rwq_indirection_tables = 1 << 16,
                      .max_rwq_indirection_table_size = max_table_size};
    reply.max_wq_type_rq = reply.base.max_qp;
    command.reply(reply);
    command.driver_reply(
        mlx5_ib_query_device_resp{.rss_caps = {RssHash::all_fields, MLX5_RX_HASH_FUNC_TOEPLITZ}});
}

void query_port(Command& command) {
    require(command.request<ib_uverbs_query_port>().port_num == 1);
    const bool up = command.adapter.link_is_up();
    ib_uverbs_query_port_resp port{};
    port.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
    port.phys_state = up ? 5 : 3;
    port.link_layer = IBV_LINK_LAYER_ETHERNET;
    port.max_mtu = IBV_MTU_4096;
    port.active_mtu = command.adapter.settings.mtu >= 4200 ? IBV_MTU_4096 : IBV_MTU_1024;
    port.max_msg_sz = 1U << 30;
    port.gid_tbl_len = port.pkey_tbl_len = 1;
    port.active_width = 2;   // 4X
    port.active_speed = 32;  // 25 Gb/s a lane
    command.reply(port);
}

void alloc_pd(Command& command) {
    command.reply(ib_uverbs_alloc_pd_resp{command.context.pds.add(std::make_shared<ProtectionDomain>())});
    command.driver_reply(mlx5_ib_alloc_pd_resp{command.adapter.new_number()});
}

void dealloc_pd(Command& command) {
    command.context.pds.remove(command.request<ib_uverbs_dealloc_pd>().pd_handle);
}

void reg_mr(Command& command) {
    const auto request = command.request<ib_uverbs_reg_mr>();
    const auto& pd = command.context.pds.get(request.pd_handle);
    const bool writable = (request.access_flags & IBV_ACCESS_LOCAL_WRITE) != 0;
    require(request.length != 0 && (writable || (request.access_flags & IBV_ACCESS_REMOTE_WRITE) == 0));
    require((request.access_flags & IBV_ACCESS_ON_DEMAND) == 0, EOPNOTSUPP);
    auto pages = std::make_unique<PinnedPages>(command.accounts, request.start, request.length, writable);
    // A key's low byte is a tag, and its number is above those of the null key and the invalid one.
    const std::uint32_t key = command.adapter.new_number() << 8;
    if (writable) pd->windows.push_back({key, request.hca_va, request.length, pages->data()});
    const auto handle =
        command.context.mrs.add(std::make_shared<MemoryRegion>(MemoryRegion{pd, key, std::move(pages)}));
    command.reply(ib_uverbs_reg_mr_resp{handle, key, key});
}

void dereg_mr(Command& command) {
    const auto region = command.context.mrs.remove(command.request<ib_uverbs_dereg_mr>().mr_handle);
    std::erase_if(region->pd->windows, [&](const Window& window) { return window.key == region->key; });
    command.context.for_each_receive_queue([](ReceiveQueue& queue) { queue.forget_checks(); });
}

void create_comp_channel(Command& command) {
    auto channel = std::make_shared<EventFile>(EventFile::Kind::completion);
    const int descriptor = channel->open();
    command.context.channels[descriptor] = std::move(channel);
    command.reply(ib_uverbs_create_comp_channel_resp{static_cast<std::uint32_t>(descriptor)});
}

}  // namespace rdmascope::mlx5model
