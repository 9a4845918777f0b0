#include "run/evidence.h"

#include <algorithm>
#include <cctype>

#include "kernelgate/reports/console.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/npy.h"
#include "run/glob.h"
#include "run/staged_files.h"
#include "run/text_hash.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxShownItems = 64;
/// A report holds a definition deeper than its case file did, and must still be readable.
constexpr int kMaxShownDepth = kMaxJsonDepth / 2;
constexpr size_t kMaxNameBytes = 100;
/// Written out, longer tensors could pass the limit on the size of a case file.
constexpr int64_t kLongestSavedLiteral = 1 << 16;
constexpr std::string_view kRequestFile = "request.bin";

void cut_long_lists(Json& value, int depth = 0) {
  if (depth == kMaxShownDepth) {
    value = "…";
  } else if (value.is_object()) {
    for (Json::Member& member : value.object()) cut_long_lists(member.second, depth + 1);
  } else if (value.is_array()) {
    Json::Array& items = value.array();
    if (const size_t count = items.size(); count > kMaxShownItems) {
      items.resize(kMaxShownItems);
      items.emplace_back(format_text("… {} more", count - kMaxShownItems));
      items.shrink_to_fit();
    }
    for (Json& item : items) cut_long_lists(item, depth + 1);
  }
}

fs::path tensor_file(const fs::path& folder, std::string_view role, std::string_view name) {
  return folder / format_text("{}-{}.npy", role, safe_file_name(name));
}

void save_tensors(const fs::path& folder, std::string_view role, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) write_npy(tensor_file(folder, role, name), tensor);
}

bool needs_file(const TensorSource& source) {
  return std::holds_alternative<fs::path>(source.content) ||
         (std::holds_alternative<Tensor>(source.content) &&
          source.type.size() > kLongestSavedLiteral);
}

bool is_read_by(const Suite& suite, const fs::path& file) {
  const auto reads = [&](const TensorSource& source) {
    const auto* path = std::get_if<fs::path>(&source.content);
    return path != nullptr && same_file(*path, file);
  };
  return std::any_of(suite.begin(), suite.end(), [&](const Case& test_case) {
    return std::any_of(test_case.inputs.begin(), test_case.inputs.end(),
                       [&](const Input& input) { return input.tensor && reads(*input.tensor); }) ||
           std::any_of(test_case.expect.begin(), test_case.expect.end(),
                       [&](const auto& output) { return reads(output.second); });
  });
}

/// With its .npy files in `folder`, where the inputs are already saved.
Case self_contained(Case test_case, const fs::path& folder) {
  for (Input& input : test_case.inputs) {
    if (input.tensor && needs_file(*input.tensor)) {
      input.tensor->content = tensor_file(folder, "input", input.name);
    }
  }
  for (auto& [name, source] : test_case.expect) {
    if (!needs_file(source)) continue;
    write_npy(tensor_file(folder, "expected", name), materialize(source));
    source.content = tensor_file(folder, "expected", name);
  }
  return test_case;
}

}  // namespace

Json brief_definition(const Case& test_case) {
  Json definition = case_json(test_case, test_case.file.parent_path());
  cut_long_lists(definition);
  return definition;
}

std::string safe_file_name(std::string_view text) {
  std::string name(text.substr(0, kMaxNameBytes));
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-') c = '_';
  }
  if (name.starts_with('-')) name.front() = '_';
  if (name == text && !name.empty()) return name;
  return format_text("{}-{:08x}", name, static_cast<uint32_t>(text_hash(text)));
}

void save_failure(const fs::path& folder, const AnalyzedCase& test_case, const NamedTensors& inputs,
                  const Reply& reply, const JudgeOptions& options, const Suite* suite) {
  const Request request = encode_request(1, test_case, inputs, {.calls = kDefaultCallCount});
  std::string frame;
  for (const std::string_view piece : request.pieces()) frame += piece;
  const NamedTensors expected =
      test_case.expects_values() ? expected_values(test_case, inputs, options) : NamedTensors{};

  const auto stage = [&](const fs::path& staged, const std::string& suffix) {
    const fs::path own = staged / (safe_file_name(test_case.id) + suffix);
    write_file(own / kRequestFile, frame);
    save_tensors(own, "input", inputs);
    save_tensors(own, "expected", expected);
    for (const std::string& name : test_case.output_names()) {
      const auto output = reply.outputs.find(name);
      if (output == reply.outputs.end()) continue;
      write_npy(tensor_file(own, "actual", name), output->second);
    }
    for (const auto& [call, outputs] : reply.later_outputs) {
      save_tensors(own, format_text("actual-call-{}", call), outputs);
    }
    Case saved = self_contained(test_case, own);
    saved.id += suffix;
    write_cases(own / "case.json", {&saved, 1});
  };
  add_files(folder, stage, [&](const fs::path& file) {
    const std::string name = file.filename();
    return (name == kRequestFile || name.starts_with("actual-")) &&
           (suite == nullptr || !is_read_by(*suite, file));
  });
}

ShellCommand::ShellCommand(std::string_view prefix, std::string_view program,
                           std::string_view command)
    : text_(format_text("{}{} {}", prefix, shell_word(program), command)) {}

ShellCommand& ShellCommand::paths(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    text_ += " " + shell_word(path.starts_with('-') ? "./" + path : path);
  }
  return *this;
}

ShellCommand& ShellCommand::flag(std::string_view name, std::string_view value) {
  text_ += format_text(" {}{}{}", name, value.starts_with('-') ? '=' : ' ', shell_word(value));
  return *this;
}

ShellCommand& ShellCommand::flags(std::string_view name, const std::vector<std::string>& values) {
  for (const std::string& value : values) flag(name, value);
  return *this;
}

ShellCommand& ShellCommand::only(const Case& test_case) {
  for (const std::string_view tag : kTagsOnRequest) {
    if (test_case.has_tag(tag)) flag("--tag", tag);
  }
  return flag("--filter", escape_glob(test_case.id));
}

ShellCommand& ShellCommand::limits(const SessionOptions& options) {
  const SessionOptions usual;
  if (options.timeout != usual.timeout)
    flag("--timeout", format_text("{:g}", options.timeout.count()));
  if (options.startup_timeout != usual.startup_timeout) {
    flag("--startup-timeout", format_text("{:g}", options.startup_timeout.count()));
  }
  if (options.threads) flag("--threads", std::to_string(*options.threads));
  if (options.max_memory != usual.max_memory)
    flag("--max-memory", std::to_string(options.max_memory));
  return *this;
}

}  // namespace kernelgate
