#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "kernelgate/spec/json.h"

namespace kernelgate {

/// Writes beside `path` and renames, so that a failure leaves an earlier file whole.
/// Creates missing folders. Throws InputError with the path and the cause.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);
inline void write_file(const std::filesystem::path& path, std::string_view text) {
  write_file(path, {text});
}

/// Throws the InputError that write_file() would, where that can be known beforehand.
void require_writable(const std::filesystem::path& path);

/// Through any links. Neither need exist.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Whether writing to `path` would replace something: it is a regular file that is not empty.
bool holds_data(const std::filesystem::path& path);

/// The first `bytes` of a file, or all of a shorter one. Throws InputError with the path.
std::string read_start(const std::filesystem::path& path, size_t bytes = SIZE_MAX);

/// read_json_file() without its limit on size, for the kinds of file that kernelgate writes.
Json read_own_json_file(const std::filesystem::path& path);

/// While it lives, no other FileLock holds the file, even though write_file() replaces it. A
/// missing file is made empty for that time. Throws InputError.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  bool made_ = false;
};

}  // namespace kernelgate
