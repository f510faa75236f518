#pragma once

#include "dissector/wire/parser.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope::testing {

/// Keeps the bytes that the packet points into.
struct Parsed : wire::Packet {
    Parsed(Bytes frame, wire::LinkType link_type = wire::LinkType::ethernet, const wire::Parser& parser = {})
        : bytes(std::move(frame)) {
        parser.parse(link_type, bytes, *this);
    }
    Parsed(const Draft& draft) : Parsed(encode(draft), link_of(draft.fabric)) {}
    static wire::LinkType link_of(Fabric fabric) { return static_cast<wire::LinkType>(link_type(fabric)); }

    Bytes bytes;
};

inline Bytes first(Bytes frame, std::size_t length) {
    frame.resize(length);
    return frame;
}

}  // namespace rdmascope::testing
