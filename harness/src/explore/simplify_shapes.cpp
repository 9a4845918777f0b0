// Shorter axes, and fewer of them.
#include <algorithm>
#include <bit>

#include "explore/draft.h"
#include "explore/shrinker.h"
#include "kernelgate/spec/op.h"

namespace kernelgate {
namespace {

/// Which axes change together. Ops tie their inputs' sizes in ways that are unknown here, so each
/// is tried.
enum class Reach { SamePosition, SameSize, OneAxis };

struct Axis {
  size_t input;
  int position;
};

Tensor narrowed(const Tensor& tensor, int axis, int64_t first, int64_t count) {
  Tensor result(tensor.dtype(), [&] {
    Shape shape = tensor.shape();
    shape[axis] = count;
    return shape;
  }());
  if (result.size() == 0) return result;
  const size_t item =
      element_count(std::span(tensor.shape()).subspan(axis + 1)) * element_size(tensor.dtype());
  for (size_t row = 0; row < result.byte_size() / (count * item); ++row) {
    std::copy_n(tensor.bytes() + (row * tensor.shape()[axis] + first) * item, count * item,
                result.bytes() + row * count * item);
  }
  return result;
}

std::vector<Axis> axes_reached(const Case& test_case, Axis origin, Reach reach) {
  const int64_t size = tensor_of(test_case.inputs[origin.input])->shape()[origin.position];
  std::vector<Axis> axes;
  for (size_t input = 0; input < test_case.inputs.size(); ++input) {
    const Tensor* tensor = tensor_of(test_case.inputs[input]);
    for (int position = 0; tensor != nullptr && position < tensor->rank(); ++position) {
      if (tensor->shape()[position] == size &&
          (reach == Reach::SameSize || position == origin.position) &&
          (reach != Reach::OneAxis || input == origin.input)) {
        axes.push_back({input, position});
      }
    }
  }
  return axes;
}

bool keep_range(Shrinker& shrinker, Axis origin, int64_t first, int64_t count) {
  std::vector<size_t> tried;  // One reach holds the next, so their sizes tell them apart.
  for (const Reach reach : {Reach::SamePosition, Reach::SameSize, Reach::OneAxis}) {
    const std::vector<Axis> axes = axes_reached(shrinker.current(), origin, reach);
    if (std::count(tried.begin(), tried.end(), axes.size()) > 0) continue;
    tried.push_back(axes.size());
    const auto narrow = [&](Case& simpler) {
      for (const Axis& axis : axes) {
        Input& input = simpler.inputs[axis.input];
        input.tensor = TensorSource::of(narrowed(*tensor_of(input), axis.position, first, count));
      }
    };
    if (shrinker.attempt(narrow)) return true;
  }
  return false;
}

void shorten(Shrinker& shrinker, Axis axis) {
  const auto size = [&] {
    return tensor_of(shrinker.current().inputs[axis.input])->shape()[axis.position];
  };
  if (size() <= 1 || keep_range(shrinker, axis, 0, 1)) return;
  // Cutting powers of two keeps the remainder that a SIMD tail depends on.
  for (auto cut = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size() - 1))); cut > 0;
       cut /= 2) {
    for (bool helped = true; helped && cut < size();) {
      const int64_t before = size();
      helped = (keep_range(shrinker, axis, 0, before - cut) ||
                keep_range(shrinker, axis, cut, before - cut)) &&
               size() < before;  // An upstream gradient grows back to fit its result.
    }
  }
}

/// What the attributes become when an axis of a tensor of `rank` is gone.
void remove_from_attributes(Json& attrs, int axis, int rank) {
  const auto renumbered = [&](const Json& named) {
    const int position = positive_axis(named.integer(), rank);
    return position > axis ? position - 1 : position;
  };
  for (auto& [name, value] : attrs.object()) {
    if (name == "axis" && value.is_integer()) value = renumbered(value);
    if (!value.is_array() || name == "value") continue;
    Json::Array& items = value.array();
    if (name == "axes" || name == "perm") {
      std::erase_if(items, [&](const Json& item) {
        return !item.is_integer() || positive_axis(item.integer(), rank) == axis;
      });
      for (Json& item : items) item = renumbered(item);
    } else if (std::ssize(items) == rank) {
      items.erase(items.begin() + axis);
    }
  }
}

bool squeeze(Shrinker& shrinker, Axis origin) {
  const int rank = tensor_of(shrinker.current().inputs[origin.input])->rank();
  for (const Reach reach : {Reach::SamePosition, Reach::OneAxis}) {
    const auto remove = [&](Case& simpler) {
      for (const Axis& axis : axes_reached(simpler, origin, reach)) {
        Input& input = simpler.inputs[axis.input];
        Shape shape = tensor_of(input)->shape();
        shape.erase(shape.begin() + axis.position);
        input.tensor = TensorSource::of(tensor_of(input)->reshaped(shape));
      }
      for (Step& step : simpler.graph.steps)
        remove_from_attributes(step.attrs, origin.position, rank);
    };
    if (shrinker.attempt(remove)) return true;
  }
  return false;
}

void flatten(Case& test_case) {
  for (Input& input : test_case.inputs) {
    const Tensor* tensor = tensor_of(input);
    if (tensor != nullptr && tensor->rank() > 1)
      input.tensor = TensorSource::of(tensor->reshaped({tensor->size()}));
  }
}

}  // namespace

void simplify_shapes(Shrinker& shrinker) {
  const Case& current = shrinker.current();
  const auto rank = [&](size_t input) {
    const bool upstream =
        current.graph.gradient && current.graph.gradient->upstream == current.inputs[input].name;
    return upstream || tensor_of(current.inputs[input]) == nullptr
               ? 0
               : tensor_of(current.inputs[input])->rank();
  };
  for (size_t input = 0; input < current.inputs.size(); ++input) {
    if (rank(input) > 1) shrinker.attempt(flatten);
    for (int position = rank(input); position-- > 0;) {
      shorten(shrinker, {input, position});
      if (rank(input) > 1 && tensor_of(current.inputs[input])->shape()[position] == 1) {
        squeeze(shrinker, {input, position});
      }
    }
  }
}

}  // namespace kernelgate
