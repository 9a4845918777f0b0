#include <omp.h>

#include <algorithm>
#include <atomic>

#include "cli/commands.h"
#include "cli/coverage_listing.h"
#include "cli/output.h"
#include "kernelgate/reports/console.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/op.h"
#include "process/signals.h"
#include "run/workers.h"

namespace kernelgate {
namespace {

/// One thing that is listed, in both forms.
struct Row {
  Json json;
  std::vector<std::string> columns;
};

Row op_row(const Op& op) {
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> attributes;
  std::vector<std::string_view> dtypes;
  for (const InputSpec& input : op.inputs) inputs.push_back(input.name);
  for (const AttributeSpec& attribute : op.attributes) attributes.push_back(attribute.name);
  for (const DType dtype : op.dtypes.list()) dtypes.push_back(dtype_name(dtype));
  Json json = Json::Object{{"name", op.name},
                           {"family", op.family},
                           {"meaning", op.meaning},
                           {"inputs", Json::array_of(inputs)},
                           {"attributes", Json::array_of(attributes)},
                           {"dtypes", Json::array_of(dtypes)},
                           {"rule", rule_name(op.accuracy.rule)},
                           {"differentiable", op.differentiable}};
  std::string rule(rule_name(op.accuracy.rule));
  if (op.accuracy.rule == Rule::Ulp) {
    json.set("ulp", op.accuracy.ulps);
    rule = format_text("{:g} ULP", op.accuracy.ulps);
  }
  return {std::move(json),
          {std::string(op.name), std::string(op.family), rule,
           format_text("({}{}{}{})", join_text(inputs), op.variadic ? "…" : "",
                       attributes.empty() ? "" : "; ", join_text(attributes))}};
}

std::vector<Row> op_rows() {
  std::vector<Row> rows;
  for (const Op& op : catalogue()) rows.push_back(op_row(op));
  return rows;
}

std::vector<Row> case_rows(const ListOptions& options) {
  const Suite suite = load_suite(options.paths);
  Selection selection = options.selection;
  selection.admitted_tags.assign(kTagsOnRequest.begin(), kTagsOnRequest.end());
  std::vector<Row> rows;
  for (const AnalyzedCase* test_case : select_cases(suite, selection)) {
    const std::optional<DType> dtype = test_case->analysis.dtype();
    rows.push_back({Json::Object{{"id", test_case->id},
                                 {"source", test_case->source},
                                 {"tags", Json::array_of(test_case->tags)},
                                 {"ops", Json::array_of(test_case->ops())},
                                 {"dtype", dtype ? Json(dtype_name(*dtype)) : Json()},
                                 {"since", test_case->since},
                                 {"file", test_case->file.string()}},
                    {test_case->id, std::string(dtype ? dtype_name(*dtype) : "-"),
                     join_text(test_case->tags, " ")}});
  }
  return rows;
}

Row adapter_row(const std::string& name) {
  const AdapterLaunch launch = resolve_adapter(name);
  try {
    const Hello hello = Session(launch, {}).hello();
    Json::Array ops;
    for (const auto& [op, dtypes] : hello.ops) ops.emplace_back(op);
    return {Json::Object{{"name", name},
                         {"available", true},
                         {"version", hello.version},
                         {"ops", std::move(ops)},
                         {"features", Json::array_of(hello.features)}},
            {name, "ready", format_text("{}, {} ops", hello.version, hello.ops.size())}};
  } catch (const AdapterDidNotStart& error) {
    return {Json::Object{{"name", name},
                         {"available", false},
                         {"message", error.cause},
                         {"install", launch.install}},
            {name, "unavailable",
             error.cause + (launch.install.empty() ? "" : "; install: " + launch.install)}};
  }
}

/// Starts every one, since nothing less shows that it can start.
std::vector<Row> adapter_rows() {
  catch_signals();
  const std::vector<std::string> names = built_in_adapter_names();
  std::vector<Row> rows(names.size());
  std::atomic<size_t> next{0};
  run_workers(std::min(omp_get_num_procs(), 4), [&](int) {
    for (size_t i = next++; i < names.size(); i = next++) rows[i] = adapter_row(names[i]);
  });
  return rows;
}

std::string table_text(std::vector<Row> rows) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(row.columns.size());
    for (size_t i = 0; i < widths.size(); ++i) {
      row.columns[i] = printable(row.columns[i]);
      widths[i] = std::max(widths[i], row.columns[i].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) {
      text += format_text("{:<{}}  ", row.columns[i], widths[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string json_text(std::vector<Row> rows) {
  Json::Array items;
  items.reserve(rows.size());
  for (Row& row : rows) items.push_back(std::move(row.json));
  std::string text = Json(std::move(items)).pretty(1);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace

int list_command(const ListOptions& options) {
  if (options.what == "coverage") {
    print(coverage_listing(options));
    return kExitHolds;
  }
  std::vector<Row> rows = options.what == "ops"     ? op_rows()
                          : options.what == "cases" ? case_rows(options)
                                                    : adapter_rows();
  print(options.json ? json_text(std::move(rows)) : table_text(std::move(rows)));
  return kExitHolds;
}

}  // namespace kernelgate
