#pragma once

#include <cstdint>
#include <functional>

namespace kernelgate {

/// Calls `body` for each index below `count`, on all threads if there are enough, and rethrows
/// the exception of the lowest index that threw.
void for_each_piece(int64_t count, const std::function<void(int64_t)>& body);

}  // namespace kernelgate
