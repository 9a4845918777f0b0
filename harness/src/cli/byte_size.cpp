#include "cli/byte_size.h"

#include <cctype>
#include <charconv>
#include <string>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {

uint64_t parse_byte_size(std::string_view text) {
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit(text.substr(end - text.data()));
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (matches && number >= 1 && number < 0x1p63) return static_cast<uint64_t>(number);
    number *= 1024;
  }
  throw InputError(format_text("--max-memory {}: expected a size such as 512MiB or 16GiB", text));
}

}  // namespace kernelgate
