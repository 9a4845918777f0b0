#include "kernelgate/spec/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>

#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "kernelgate/spec/json.h"

namespace kernelgate {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

[[noreturn]] void refuse_write(const fs::path& path, int error) {
  throw WriteError(format_text("cannot write {}: {}", path.string(), std::strerror(error)));
}

/// A device or a pipe, such as /dev/stdout, must be written to and not replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// A new file beside `path`, which commit() moves there.
class Replacement {
 public:
  explicit Replacement(const fs::path& path) : shown_(path) {
    std::error_code error;
    target_ = fs::weakly_canonical(fs::absolute(path, error), error);  // A link stays a link.
    if (error) refuse_write(path, error.value());
    if (!target_.has_filename() || fs::is_directory(target_, error)) refuse_write(path, EISDIR);
    fs::create_directories(target_.parent_path(), error);
    if (error) refuse_write(path, error.value());
    if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) refuse_write(path, errno);
    temporary_ = target_.parent_path() / format_text(".kernelgate-{}.tmp", gettid());
    file_.reset(std::fopen(temporary_.c_str(), "wbe"));
    if (!file_) refuse_write(path, errno);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(temporary_.c_str()); }

  FILE* file() const { return file_.get(); }

  void commit() const {
    std::error_code absent;
    const fs::file_status earlier = fs::status(target_, absent);
    if (!absent) fs::permissions(temporary_, earlier.permissions(), absent);
    if (fsync(fileno(file())) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
      refuse_write(shown_, errno);
    }
  }

 private:
  fs::path shown_;
  fs::path target_;
  fs::path temporary_;
  File file_;
};

void write_pieces(FILE* file, const fs::path& path,
                  std::initializer_list<std::string_view> pieces) {
  if (file == nullptr) refuse_write(path, errno);
  for (const std::string_view piece : pieces) {
    if (!piece.empty() && std::fwrite(piece.data(), piece.size(), 1, file) != 1) {
      refuse_write(path, errno);
    }
  }
  if (std::fflush(file) != 0) refuse_write(path, errno);
}

std::string read_text(const fs::path& path, uintmax_t limit) {
  const auto require_within_limit = [&](uintmax_t bytes) {
    if (bytes > limit) {
      throw InputError(format_text("the file is larger than the limit of {} MiB", limit >> 20));
    }
  };
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError(std::strerror(errno));
  std::string text;
  if (fs::is_regular_file(path)) {
    require_within_limit(fs::file_size(path));
    text.reserve(fs::file_size(path));
  }
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    require_within_limit(text.size() + count);
    text.append(block.data(), count);
    // No JSON has a NUL, and a device may give them without end.
    if (std::memchr(block.data(), 0, count) != nullptr) break;
  }
  if (std::ferror(file.get()) != 0) throw InputError(std::strerror(errno));
  return text;
}

Json read_json(const fs::path& path, uintmax_t limit) {
  try {
    return parse_json(read_text(path, limit));
  } catch (const InputError& error) {
    throw InputError(path.string() + ": " + error.what());
  } catch (const std::bad_alloc&) {
    throw InputError(path.string() + ": there is not enough memory to read it");
  }
}

bool is_still_at(int descriptor, const fs::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

void write_file(const fs::path& path, std::initializer_list<std::string_view> pieces) {
  if (is_stream(path))
    return write_pieces(File(std::fopen(path.c_str(), "wbe")).get(), path, pieces);
  const Replacement replacement(path);
  write_pieces(replacement.file(), path, pieces);
  replacement.commit();
}

void require_writable(const fs::path& path) {
  if (!is_stream(path)) {
    const Replacement trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    refuse_write(path, errno);
  }
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;  // Whoever opens the file says what is wrong with it.
  if (fs::equivalent(a, b, error)) return true;
  const fs::path place = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && place == fs::weakly_canonical(fs::absolute(b, error), error);
}

bool holds_data(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) && !fs::is_empty(path, absent);
}

std::string read_start(const fs::path& path, size_t bytes) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw InputError(format_text("{}: {}", path.string(), std::strerror(errno)));
  std::string start(std::min<uintmax_t>(bytes, fs::file_size(path)), '\0');
  start.resize(std::fread(start.data(), 1, start.size(), file.get()));
  return start;
}

Json read_json_file(const fs::path& path) { return read_json(path, kMaxJsonFileBytes); }

Json read_own_json_file(const fs::path& path) { return read_json(path, UINTMAX_MAX); }

FileLock::FileLock(const fs::path& path) {
  if (is_stream(path)) return;
  path_ = fs::weakly_canonical(fs::absolute(path));
  // Whoever held the lock before may have put another file in its place.
  do {
    if (descriptor_ >= 0) close(descriptor_);
    made_ = !fs::exists(path_);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) refuse_write(path, errno);
    if (flock(descriptor_, LOCK_EX) != 0) {
      const int error = errno;
      close(descriptor_);
      throw InputError(format_text("cannot lock {}: {}", path.string(), std::strerror(error)));
    }
  } while (!is_still_at(descriptor_, path_));
}

FileLock::~FileLock() {
  if (descriptor_ < 0) return;
  if (made_ && !holds_data(path_)) unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace kernelgate
