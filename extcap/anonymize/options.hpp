#pragma once

#include <string>

namespace rdmascope::extcap {

struct AnonymizeOptions {
    bool enabled = false;
    /// Without one, the key is new, and is forgotten.
    std::string key_path;
    std::string map_path;
};

}  // namespace rdmascope::extcap
