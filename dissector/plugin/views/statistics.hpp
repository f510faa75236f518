// The plugin's own tables under Statistics, their -z options, and the response times.
#pragma once

namespace rdmascope::plugin {

void register_statistics();

}  // namespace rdmascope::plugin
