#include "kernelgate/spec/npy.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/files.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct Header {
  TensorType type;
  bool big_endian = false;
  bool fortran_order = false;
};

void read_bytes(std::istream& file, void* into, size_t count) {
  if (!file.read(static_cast<char*>(into), static_cast<std::streamsize>(count))) {
    throw InputError("the file is cut off");
  }
}

std::string_view skip(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

/// The text after `'key':` in the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t start = dictionary.find(key);
  if (start == dictionary.npos) throw InputError(format_text("the header has no {}", key));
  return skip(dictionary.substr(start + key.size()), "'\": ");
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw InputError("the header's shape is not a tuple");
  Shape shape;
  for (text = skip(text, "( "); !text.starts_with(')'); text = skip(text, "L, ")) {
    if (shape.size() == kMaxRank) throw InputError(format_text("the rank is over {}", kMaxRank));
    const auto [end, status] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (status != std::errc()) throw InputError("the header's shape is not a tuple of sizes");
    text.remove_prefix(end - text.data());
  }
  return shape;
}

Header parse_dictionary(std::string_view dictionary) {
  std::string_view descr = value_of(dictionary, "descr");
  descr = descr.substr(0, descr.find_first_of("'\""));
  const auto* row = std::ranges::find(kDTypeTable, skip(descr, "<>|="), &DTypeRow::npy);
  if (row == kDTypeTable.end()) {
    throw InputError(format_text("NumPy's dtype {} is none of kernelgate's dtypes",
                                 descr.starts_with('[') ? "(a record)" : Json(descr).brief()));
  }
  return {{row->dtype, parse_shape(value_of(dictionary, "shape"))},
          descr.starts_with('>'),
          value_of(dictionary, "fortran_order").starts_with("True")};
}

Header read_header(std::istream& file, uintmax_t file_size) {
  std::array<char, 8> start{};
  file.read(start.data(), start.size());
  if (std::string_view(start.data(), kMagic.size()) != kMagic) {
    throw InputError(start[0] == 'P' && start[1] == 'K'
                         ? "this is an .npz archive; save one array with numpy.save"
                         : "this is not an .npy file");
  }
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) throw InputError(format_text("unknown .npy version {}", version));
  uint32_t length = 0;
  read_bytes(file, &length, version == 1 ? 2 : 4);
  if (length > std::min<uintmax_t>(file_size, 1 << 20)) {
    throw InputError("the header is cut off, or too long");
  }
  std::string dictionary(length, ' ');
  read_bytes(file, dictionary.data(), length);
  Header header = parse_dictionary(dictionary);
  const uintmax_t held = file_size - static_cast<uintmax_t>(file.tellg());
  if (held != header.type.byte_size()) {
    throw InputError(format_text(
        "{} takes {} bytes, but the file {} {}", format_type(header.type), header.type.byte_size(),
        held < header.type.byte_size() ? "is cut off after" : "holds", held));
  }
  return header;
}

void swap_bytes(Tensor& tensor) {
  const size_t width = element_size(tensor.dtype()) / parts_per_element(tensor.dtype());
  for (size_t at = 0; at < tensor.byte_size(); at += width) {
    std::reverse(tensor.bytes() + at, tensor.bytes() + at + width);
  }
}

Tensor from_column_major(const Tensor& stored) {
  Tensor tensor(stored.type());
  const size_t width = element_size(stored.dtype());
  for (int64_t index = 0; index < stored.size(); ++index) {
    int64_t from = 0;
    int64_t rest = index;
    for (int axis = stored.rank(); axis-- > 0; rest /= stored.shape()[axis]) {
      from = from * stored.shape()[axis] + rest % stored.shape()[axis];
    }
    std::memcpy(tensor.bytes() + index * width, stored.bytes() + from * width, width);
  }
  return tensor;
}

template <typename Read>
auto with_header(const std::filesystem::path& path, const Read& read) {
  try {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (error) throw InputError(error.message());
    std::ifstream file(path, std::ios::binary);
    if (!file) throw InputError(std::strerror(errno));
    return read(read_header(file, size), file);
  } catch (const InputError& error) {
    throw InputError(path.string() + ": " + error.what());
  }
}

}  // namespace

TensorType read_npy_type(const std::filesystem::path& path) {
  return with_header(path, [](const Header& header, std::istream&) { return header.type; });
}

Tensor read_npy(const std::filesystem::path& path) {
  return with_header(path, [](const Header& header, std::istream& file) {
    Tensor tensor(header.type);
    read_bytes(file, tensor.bytes(), tensor.byte_size());
    if (header.big_endian) swap_bytes(tensor);
    if (tensor.dtype() == DType::Bool) {
      auto* flags = tensor.data<uint8_t>();
      std::replace_if(flags, flags + tensor.size(), [](uint8_t flag) { return flag > 1; }, 1);
    }
    return header.fortran_order ? from_column_major(tensor) : tensor;
  });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  constexpr size_t kPrefixBytes = 10;
  std::string dictionary = format_text(
      "{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
      dtype_row(tensor.dtype()).npy, join_text(tensor.shape()), tensor.rank() == 1 ? "," : "");
  dictionary.append(63 - (kPrefixBytes + dictionary.size()) % 64, ' ').append("\n");
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(dictionary.size() & 0xff),
                                               static_cast<char>(dictionary.size() >> 8)};
  write_file(path, {kMagic,
                    {version_and_length.data(), version_and_length.size()},
                    dictionary,
                    {tensor.data<char>(), tensor.byte_size()}});
}

}  // namespace kernelgate
