#pragma once

#include "dissector/analysis/frame.hpp"
#include "dissector/plugin/fields.hpp"

namespace rdmascope::plugin {

/// A copy that outlasts the call, for Wireshark's functions that may jump.
inline const char* pooled(const packet_info* pinfo, std::string_view text) {
    return wmem_strndup(pinfo->pool, text.data(), text.size());
}

/// Adds generated fields to one tree. A value that does not apply adds nothing.
struct Branch {
    tvbuff_t* tvb;
    proto_tree* tree;

    proto_item* count(Field field, std::int64_t value) const {
        if (value < 0) return nullptr;
        return generated(proto_tree_add_uint(tree, id(field), tvb, 0, 0, static_cast<std::uint32_t>(value)));
    }
    void long_count(Field field, std::int64_t value) const {
        if (value >= 0) generated(proto_tree_add_uint64(tree, id(field), tvb, 0, 0, value));
    }
    void link(Field field, analysis::FrameNumber frame) const {
        if (frame != 0) count(field, static_cast<std::int64_t>(frame));
    }
    void duration(Field field, analysis::Nanoseconds value) const {
        if (value < 0) return;
        const nstime_t time = to_nstime(value);
        generated(proto_tree_add_time(tree, id(field), tvb, 0, 0, &time));
    }
    proto_item* text(Field field, const char* value) const {
        return generated(proto_tree_add_string(tree, id(field), tvb, 0, 0, value));
    }
    Branch branch(Field field, Subtree subtree) const {
        proto_item* item = generated(proto_tree_add_item(tree, id(field), tvb, 0, 0, ENC_NA));
        return {tvb, proto_item_add_subtree(item, id(subtree))};
    }
    Branch branch(Field field, Subtree subtree, const char* value) const {
        return {tvb, proto_item_add_subtree(text(field, value), id(subtree))};
    }

    static proto_item* generated(proto_item* item) {
        proto_item_set_generated(item);
        return item;
    }
};

}  // namespace rdmascope::plugin
