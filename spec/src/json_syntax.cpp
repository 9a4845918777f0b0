#include "json_syntax.h"

#include <algorithm>

#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string cause(std::string_view text, size_t at, std::string_view token,
                  std::string_view parser_message) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      (text.size() > 1 && (text[0] == 0) != (text[1] == 0))) {
    return "the text is UTF-16; save it as UTF-8";
  }
  if (text.find_first_not_of(kSpace) == text.npos) return "the file is empty";
  if (contains(parser_message, "overflow")) {
    return "the number " + Json(token).brief() + " is outside the range of float64";
  }
  if (at >= text.size())
    return "unexpected end of the text: it is cut off, or a bracket is missing";
  if (text[at] == 0) return "a NUL byte is not JSON";
  if (contains(parser_message, "UTF-8")) return "the text is not UTF-8; save it as UTF-8";
  if (contains(parser_message, "control character")) {
    return "a string holds a line break or a tab, or lacks its closing quote";
  }
  if (contains(parser_message, "backslash")) return R"(a backslash in a string must be written \\)";

  const size_t previous = at == 0 ? text.npos : text.find_last_not_of(kSpace, at - 1);
  const std::string_view rest = text.substr(at);
  if (previous != text.npos && text[previous] == ',' && (rest[0] == ']' || rest[0] == '}')) {
    return "JSON allows no trailing comma";
  }
  if (rest[0] == '/' || rest[0] == '#') return "JSON allows no comments";
  if (rest[0] == '\'') return "strings take double quotes, not single quotes";
  if (rest.starts_with("“") || rest.starts_with("”")) {
    return "strings take straight double quotes, not curly quotes";
  }
  if (rest.starts_with("\u00a0")) return "a no-break space is not JSON; use a plain space";

  const size_t word_start = at == 0 ? 0 : text.find_last_of(" \t\r\n,:[", at - 1) + 1;
  const std::string_view word = text.substr(word_start);
  for (const std::string_view bare : {"NaN", "nan", "Infinity", "-Infinity", "inf", "-inf"}) {
    if (word.starts_with(bare)) {
      return format_text(
          R"(a bare {} is not JSON; write "NaN", "Infinity" or "-Infinity" in quotes)", bare);
    }
  }
  if (word.starts_with("True") || word.starts_with("False") || word.starts_with("None")) {
    return "True, False and None are Python; write true, false and null";
  }
  const size_t detail = parser_message.find(" - ");
  if (detail == parser_message.npos || contains(parser_message, "last read")) {
    return "not JSON from " +
           Json(word.substr(0, std::min<size_t>(word.find_first_of("\r\n"), 24))).brief();
  }
  return std::string(parser_message.substr(detail + 3));
}

}  // namespace

std::string explain_syntax_error(std::string_view text, size_t position, std::string_view token,
                                 std::string_view parser_message) {
  const size_t at = std::min(std::max<size_t>(position, 1) - 1, text.size());
  const std::string_view before = text.substr(0, at);
  return format_text("line {}, column {}: {}", 1 + std::count(before.begin(), before.end(), '\n'),
                     at - (before.rfind('\n') + 1) + 1, cause(text, at, token, parser_message));
}

}  // namespace kernelgate
