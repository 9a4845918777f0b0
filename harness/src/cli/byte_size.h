#pragma once

#include <cstdint>
#include <string_view>

namespace kernelgate {

/// `1048576`, `512M`, `1.5 GiB`, `2gb`: units are powers of 1024. Throws InputError.
uint64_t parse_byte_size(std::string_view text);

}  // namespace kernelgate
