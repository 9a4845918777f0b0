#pragma once

#include <string>
#include <string_view>

namespace kernelgate {

/// The line, the column and the cause of a syntax error, in terms of what the writer did.
/// The parser had read `position` bytes, and `token` last.
std::string explain_syntax_error(std::string_view text, size_t position, std::string_view token,
                                 std::string_view parser_message);

}  // namespace kernelgate
