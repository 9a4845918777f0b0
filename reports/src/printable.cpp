// Users' text made harmless to a terminal and to a shell.

#include <algorithm>

#include "kernelgate/reports/console.h"
#include "kernelgate/spec/format.h"

namespace kernelgate {
namespace {

struct Character {
  char32_t code;
  size_t bytes;
  bool valid;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Character stray{lead, 1, false};
  const size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return stray;
  char32_t code = lead & (0x7F >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return stray;
    code = code << 6 | (next & 0x3F);
  }
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast[bytes] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return stray;
  return {code, bytes, true};
}

/// Controls, what breaks or reorders a line, and the two code points that XML forbids.
bool is_hidden(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

bool needs_no_quotes(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("_-+./:,@").find(c) != std::string_view::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    const std::string_view bytes = text.substr(0, character.bytes);
    if (character.valid && !is_hidden(character.code)) {
      out += bytes;
    } else if (character.code == '\n' || character.code == '\t') {
      out += character.code == '\n' ? "\\n" : "\\t";
    } else {
      for (const char byte : bytes) out += format_text("\\x{:02x}", static_cast<uint8_t>(byte));
    }
    text.remove_prefix(character.bytes);
  }
  return out;
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && std::all_of(text.begin(), text.end(), needs_no_quotes)) {
    return std::string(text);
  }
  // Within $'…' a shell reads the very escapes that printable() writes.
  const bool escapes = printable(text) != text;
  std::string quoted;
  for (const char c : text) {
    if (c == '\'') {
      quoted += escapes ? "\\'" : "'\\''";
    } else {
      quoted.append(escapes && c == '\\' ? 2 : 1, c);
    }
  }
  return format_text("{}'{}'", escapes ? "$" : "", printable(quoted));
}

}  // namespace kernelgate
