#pragma once

#include <filesystem>

#include "kernelgate/spec/tensor.h"

namespace kernelgate {

/// Reads the header alone, and checks it against the file's length. Throws InputError.
TensorType read_npy_type(const std::filesystem::path& path);
/// Versions 1 to 3, either order, either endianness. A two-byte void dtype is bfloat16, as
/// NumPy writes it.
Tensor read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace kernelgate
