#include "bounds/scattered_elements.h"

#include <bit>
#include <map>
#include <numeric>

#include "pass.h"

namespace kernelgate::reference {
namespace {

Tensor positions_from(const Shape& shape, std::span<const int64_t> values) {
  Tensor tensor(DType::Int64, shape);
  std::ranges::copy(values, tensor.data<int64_t>());
  return tensor;
}

/// For each update, the flat position in x that it goes to.
Tensor targets_of(const Context& context, std::span<const Estimate> inputs, const Json& attrs) {
  return context.run("gather_elements",
                     {iota(context, inputs[0].type.shape), rounded(context, inputs[1])},
                     {{"axis", attrs.at("axis")}});
}

/// bool: the elements of x that several updates go to.
Tensor contested(const Shape& shape, const Tensor& targets) {
  Tensor mask(DType::Bool, shape);
  std::fill_n(mask.data<Bool>(), mask.size(), Bool::False);
  std::vector<bool> reached(mask.size());
  for (const int64_t target : std::span(targets.data<int64_t>(), targets.size())) {
    if (reached[target]) mask.data<Bool>()[target] = Bool::True;
    reached[target] = true;
  }
  return mask;
}

/// The steps of one call. Their terms are x, then the updates, then a filler, laid end to end.
class Scatter {
 public:
  Scatter(const Context& context, std::span<const Estimate> inputs, const Json& attrs)
      : context_(context),
        inputs_(inputs),
        reduction_(attrs.at("reduction").string()),
        size_(inputs[0].type.size()),
        targets_(targets_of(context, inputs, attrs)),
        arrivals_(size_) {
    for (int64_t j = 0; j < targets_.size(); ++j) arrivals_[target(j)].push_back(size_ + j);
    const Json flat = Json::Object{{"shape", Json::Array{-1}}};
    const std::string terms =
        add("concat",
            {add("reshape", {"x"}, flat), add("reshape", {"updates"}, flat), constant(filler())},
            Json::Object{{"axis", 0}});
    const std::string y = reduction_ == "none"  ? overwritten(terms)
                          : reduction_ == "add" ? sums(terms)
                                                : folded(terms);
    add("reshape", {y}, Json::Object{{"shape", Json::array_of(inputs[0].type.shape)}});
  }

  Estimate result() const {
    Pass pass = started();
    pass.forward(steps_.back().outputs);
    Estimate y = pass.value(steps_.back().outputs[0]);
    if (context_.computing) return y;
    if (reduction_ == "min" || reduction_ == "max")
      y = unjudged_where(context_, y, nan_mask(context_, y));
    return needing_known_places(y);
  }

  Estimate gradient(const Estimate& dy, size_t wanted) const {
    Pass pass = started();
    pass.forward_keeping_all();
    const std::string wrt = wanted == 0 ? "x" : "updates";
    const Estimate dx = pass.backward({{steps_.back().outputs[0], {dy}}}, {&wrt, 1})[0];
    if (wanted == 0 || reduction_ != "none") return needing_known_places(dx);
    const Tensor rivals = context_.run("gather", {contested({size_}, targets_), targets_});
    return needing_known_places(unjudged_where(context_, dx, rivals));
  }

 private:
  int64_t target(int64_t update) const { return targets_.data<int64_t>()[update]; }

  std::string add(std::string op, std::vector<std::string> inputs, Json attrs = Json::Object{}) {
    steps_.push_back(
        {std::move(op), std::move(inputs), std::move(attrs), {std::to_string(steps_.size())}});
    return steps_.back().outputs[0];
  }
  std::string constant(const Tensor& tensor) {
    return constants_.emplace("c" + std::to_string(constants_.size()), tensor).first->first;
  }
  std::string picked(const std::string& from, const std::vector<int64_t>& places) {
    return add("gather", {from, constant(positions_from({std::ssize(places)}, places))});
  }

  /// What leaves a product, a least or a greatest as it is.
  Tensor filler() const {
    const DType dtype = inputs_[0].type.dtype;
    const long double idle = reduction_ == "min" ? HUGE_VAL : reduction_ == "max" ? -HUGE_VAL : 1;
    return Tensor::of(
        dtype, {1},
        {is_float(dtype) ? idle : std::clamp(idle, lowest_value(dtype), highest_value(dtype))});
  }

  std::string overwritten(const std::string& terms) {
    std::vector<int64_t> origins(size_);
    for (int64_t i = 0; i < size_; ++i) origins[i] = arrivals_[i].empty() ? i : arrivals_[i].back();
    return picked(terms, origins);
  }

  std::string sums(const std::string& terms) {
    std::vector<int64_t> ids(size_ + targets_.size() + 1, -1);
    std::iota(ids.begin(), ids.begin() + size_, 0);
    std::copy_n(targets_.data<int64_t>(), targets_.size(), ids.begin() + size_);
    return add("unsorted_segment_sum", {terms, constant(positions_from({std::ssize(ids)}, ids))},
               Json::Object{{"num_segments", size_}});
  }

  /// Elements with about as many terms share a table, so that no table is mostly filler.
  std::string folded(const std::string& terms) {
    std::map<int64_t, std::vector<int64_t>, std::greater<>> by_width;
    for (int64_t i = 0; i < size_; ++i)
      by_width[static_cast<int64_t>(std::bit_ceil(arrivals_[i].size() + 1))].push_back(i);
    std::vector<std::string> results;
    std::vector<int64_t> order(size_);
    int64_t next = 0;
    for (const auto& [width, elements] : by_width) {
      std::vector<int64_t> table;
      for (const int64_t i : elements) {
        order[i] = next++;
        table.push_back(i);
        table.insert(table.end(), arrivals_[i].begin(), arrivals_[i].end());
        table.insert(table.end(), width - 1 - arrivals_[i].size(), size_ + targets_.size());
      }
      const Tensor places = positions_from({std::ssize(elements), width}, table);
      results.push_back(add(reduction_ == "mul" ? "reduce_prod" : "reduce_" + reduction_,
                            {add("gather", {terms, constant(places)})},
                            Json::Object{{"axes", Json::Array{1}}}));
    }
    return results.empty() ? "x" : picked(add("concat", results, Json::Object{{"axis", 0}}), order);
  }

  Pass started() const {
    Pass pass(steps_, context_, {}, nullptr);
    pass.set("x", inputs_[0]);
    pass.set("updates", inputs_[2]);
    for (const auto& [name, tensor] : constants_) pass.set(name, exactly(tensor));
    return pass;
  }

  Estimate needing_known_places(Estimate y) const {
    return any_set(doubtful(context_, inputs_[1])) ? unjudged(context_, std::move(y)) : y;
  }

  const Context& context_;
  std::span<const Estimate> inputs_;
  std::string reduction_;
  int64_t size_;
  Tensor targets_;
  std::vector<std::vector<int64_t>> arrivals_;  ///< For each element of x, its other terms.
  std::vector<Step> steps_;
  NamedTensors constants_;
};

}  // namespace

Estimate scattered_elements(const Context& context, std::span<const Estimate> inputs,
                            const Json& attrs) {
  return Scatter(context, inputs, attrs).result();
}

void needing_lone_updates(const Site& site, std::vector<Estimate>& results) {
  if (site.attrs.at("reduction").string() != "none") return;
  const Tensor rivals =
      contested(site.output().shape, targets_of(site.context, site.inputs, site.attrs));
  results[0] = unjudged_where(site.context, std::move(results[0]), rivals);
}

Estimate scattered_elements_gradient(const Backward& step) {
  return Scatter(step.context, step.inputs, step.attrs).gradient(step.dy, step.wanted);
}

}  // namespace kernelgate::reference
