#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/graph.h"
#include "kernelgate/spec/tensor_source.h"

namespace kernelgate {

inline constexpr int kCaseFormat = 1;
/// Raised by each release that adds cases, which carry it as their `since`.
inline constexpr int kSuiteVersion = 2;
inline constexpr uint64_t kDefaultMaxMemory = uint64_t{8} << 30;

enum class Passing { Tensor, Plain, Constant, Strided };

std::string_view passing_name(Passing passing);
std::string_view spelling_name(Spelling spelling);

struct Input {
  std::string name;
  std::optional<TensorSource> tensor;  ///< Left out, the input is `value`, and no tensor at all.
  Json value;
  Passing as = Passing::Tensor;
};

struct ExpectedError {
  ErrorKind kind;
  std::string argument;  ///< Empty: any.
};

/// Replaces the ops' rules: `ulp` ULPs, or `abs + rel * |expected|`.
struct Tolerance {
  std::optional<double> ulp;
  double abs = 0;
  double rel = 0;
};

struct Case {
  std::string id;
  std::string source;
  std::vector<std::string> tags;
  int since = 1;
  std::filesystem::path file;

  std::vector<Input> inputs;
  Graph graph;
  std::vector<std::string> outputs;   ///< Empty: those of the last step.
  std::vector<std::string> left_out;  ///< What of its source it does not judge, in words.

  std::vector<std::pair<std::string, TensorSource>> expect;
  std::optional<ExpectedError> expect_error;
  std::optional<std::string> unspecified;
  std::optional<Tolerance> tolerance;
  bool no_leak = false;

  bool has_tag(std::string_view tag) const;
  const Input* find_input(std::string_view name) const;
  /// Whether values are judged: neither `expect_error` nor `unspecified`.
  bool expects_values() const { return !expect_error && !unspecified; }
  /// Whether it is judged a step at a time first: its steps have names, and the rules decide.
  bool is_model() const;
  /// What is judged: the names in `expect`; without it, `outputs` and the gradients.
  std::vector<std::string> output_names() const;
  /// Each op once, in order of first use.
  std::vector<std::string> ops() const;
};

/// The inputs that are tensors.
NamedTensors materialize_inputs(const Case& test_case);

/// What the catalogue can tell of a case without its data.
struct CaseAnalysis {
  struct StepTypes {
    std::optional<DType> first_input;  ///< What adapters declare their support by.
    std::optional<DType> data;         ///< What `--dtype` and a baseline's scope go by.
    Json attrs;                        ///< Resolved.
    std::vector<TensorType> inputs;    ///< Up to the first that is no tensor.
    std::vector<TensorType> outputs;   ///< None, if the step is invalid.

    /// Those of kNewerDTypes among its inputs, outputs and attributes.
    DTypeSet newer_dtypes() const;
  };
  /// One for each step. A dtype is missing for a non-tensor, and after an invalid step.
  std::vector<StepTypes> steps;
  /// The op of each valid step, with those of its body in place of a composite.
  std::vector<const Op*> primitives;
  /// The first step that the catalogue refuses.
  std::optional<std::pair<size_t, OpError>> refusal;
  /// The first discontinuous step whose inputs are rounded results.
  std::optional<size_t> unjudgeable_step;
  /// Tensors and the judge's buffers together. A length that depends on the data counts as 0.
  uint64_t memory = 0;

  /// The dtype that stands for the case: that of its first step's data.
  std::optional<DType> dtype() const { return steps.front().data; }
};

CaseAnalysis analyze(const Case& test_case);

/// Throws InputError, naming the file and the case, if it needs more than `max_memory` bytes.
void require_memory(const Case& test_case, const CaseAnalysis& analysis, uint64_t max_memory);

/// Checks everything but the memory limit. Throws InputError with the file, the case, the place
/// and the cause. `file` names the document, and is where `.npy` paths start.
std::vector<Case> read_cases(const Json& document, const std::filesystem::path& file);
/// The files among `paths`, and the `.json` files below its folders in order of their paths. Links
/// are followed, and each file comes once. Throws InputError, also for a link that leads nowhere.
std::vector<std::filesystem::path> case_files(std::span<const std::filesystem::path> paths);
/// The cases of those files. Ids must be distinct.
std::vector<Case> load_cases(std::span<const std::filesystem::path> paths);

/// With the own "ops" that it uses, if any. `.npy` paths are written relative to `folder`.
Json case_json(const Case& test_case, const std::filesystem::path& folder);
/// A case file with one tensor a line.
void write_cases(const std::filesystem::path& file, std::span<const Case> cases);

}  // namespace kernelgate
