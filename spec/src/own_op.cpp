#include "kernelgate/spec/own_op.h"

#include <algorithm>

#include "kernelgate/spec/format.h"
#include "own_op_entry.h"
#include "steps.h"

namespace kernelgate {
namespace {

/// Reads each op after those that it calls, in whatever order the file has them.
class OwnOpReader {
 public:
  OwnOpReader(const JsonField& field, const std::filesystem::path& folder) : folder_(folder) {
    for (const auto& [name, definition] : field.members()) {
      check_name(definition, name);
      definitions_.emplace(name, definition);
    }
    for (const auto& definition : definitions_) lookup_.names.push_back(definition.first);
    lookup_.get = [this](const JsonField& name) { return called(name); };
  }

  OwnOps read_all() {
    for (const std::string_view name : lookup_.names) get(std::string(name));
    return std::move(ops_);
  }

 private:
  static void check_name(const JsonField& field, const std::string& name) {
    const auto is_allowed = [](unsigned char c) {
      return std::isalnum(c) != 0 || std::string_view("_-.:").find(c) != std::string_view::npos;
    };
    if (name.empty() || !std::ranges::all_of(name, is_allowed)) {
      field.fail("an op's name has ASCII letters, digits and _ - . : alone");
    }
    if (is_reserved_op(name)) {
      field.fail(format_text(
          R"({0} is a built-in op, and adapters know it as such; call yours "my_{0}")", name));
    }
  }

  std::shared_ptr<const OwnOp> called(const JsonField& field) {
    const std::string& name = field.string();
    if (const auto first = std::ranges::find(open_, name); first != open_.end()) {
      field.fail(format_text("{0} calls itself ({1} -> {0}), and recursion would never end", name,
                             join_text(std::ranges::subrange(first, open_.end()), " -> ")));
    }
    const auto known = ops_.find(name);
    if (std::ssize(open_) + (known == ops_.end() ? 1 : known->second->depth) > kMaxNesting) {
      field.fail(format_text("ops nest more than {} deep", kMaxNesting));
    }
    return get(name);
  }

  std::shared_ptr<const OwnOp> get(const std::string& name) {
    if (!ops_.contains(name)) {
      open_.push_back(name);
      ops_.emplace(name, read(name, definitions_.at(name)));
      open_.pop_back();
    }
    return ops_.at(name);
  }

  std::shared_ptr<const OwnOp> read(const std::string& name, const JsonField& field) {
    field.allow_keys({"inputs", "constants", "steps", "outputs"});
    auto op = std::make_shared<OwnOp>();
    op->name = name;
    ValueNames scope;
    op->inputs = field.at("inputs").strings();
    if (op->inputs.empty()) field.at("inputs").fail("there must be at least one input");
    for (const std::string& input : op->inputs) scope.define(field.at("inputs"), input);
    if (const auto constants = field.find("constants")) read_constants(*constants, scope, *op);
    op->steps = read_steps(field.at("steps"), lookup_, scope);
    for (size_t index = 0; index < op->steps.size(); ++index) {
      const Step& step = op->steps[index];
      if (step.own_op) op->depth = std::max(op->depth, step.own_op->depth + 1);
      if (op_of(step).dynamic_length) {
        field.at("steps").items()[index].fail(
            step.op + " gives a shape that depends on the data, which a body cannot have");
      }
    }
    read_outputs(field.at("outputs"), scope, *op);
    op->length = written_out_length(op->steps);
    op->entry = derive_entry(*op);
    return op;
  }

  void read_constants(const JsonField& field, ValueNames& scope, OwnOp& op) const {
    for (const auto& [name, constant] : field.members()) {
      scope.define(constant, name);
      if (constant.json().is_object()) {
        constant.allow_keys({"dtype", "shape", "data", "npy", "generate"});
        op.constants.emplace(name, read_tensor_source(constant, folder_));
      } else {
        constant.number();
        op.numbers.emplace(name, constant.json());
      }
    }
  }

  static void read_outputs(const JsonField& field, const ValueNames& scope, OwnOp& op) {
    std::set<std::string_view> left;
    for (const Step& step : op.steps) left.insert(step.outputs.begin(), step.outputs.end());
    for (const JsonField& output : field.items()) {
      op.outputs.push_back(scope.use(output, output.string()));
      if (left.erase(output.string()) == 0) {
        output.fail("it must be a step's output, and be given once; clone makes a copy");
      }
    }
    if (op.outputs.empty()) field.fail("there must be at least one output");
  }

  const std::filesystem::path& folder_;
  std::map<std::string, JsonField> definitions_;
  OwnOpLookup lookup_;
  std::vector<std::string> open_;  ///< Those being read, callers first.
  OwnOps ops_;
};

Json definition_json(const OwnOp& op, const std::filesystem::path& folder) {
  Json::Object constants(op.numbers.begin(), op.numbers.end());
  for (const auto& [name, source] : op.constants) {
    constants.emplace_back(name, tensor_source_json(source, folder));
  }
  Json json;
  json.set("inputs", Json::array_of(op.inputs));
  if (!constants.empty()) json.set("constants", std::move(constants));
  json.set("steps", steps_json(op.steps));
  json.set("outputs", Json::array_of(op.outputs));
  return json;
}

}  // namespace

OwnOps read_own_ops(const JsonField& field, const std::filesystem::path& folder) {
  return OwnOpReader(field, folder).read_all();
}

void collect_own_ops(std::span<const Step> steps, OwnOps& ops) {
  for (const Step& step : steps) {
    if (!step.own_op) continue;
    const auto [known, is_new] = ops.emplace(step.op, step.own_op);
    if (known->second == step.own_op && !is_new) continue;
    if (definition_json(*known->second, {}).dump() != definition_json(*step.own_op, {}).dump()) {
      throw InputError(format_text("two definitions of {} cannot go in one file", step.op));
    }
    collect_own_ops(step.own_op->steps, ops);
  }
}

Json own_ops_json(const OwnOps& ops, const std::filesystem::path& folder) {
  Json::Object members;
  for (const auto& [name, op] : ops) members.emplace_back(name, definition_json(*op, folder));
  return members;
}

}  // namespace kernelgate
