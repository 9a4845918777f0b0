#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace kernelgate {

/// Something that the user must mend: a file, a flag, a limit. Commands exit with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file cannot be written, for which no adapter and no case is to blame.
class WriteError : public InputError {
 public:
  using InputError::InputError;
};

/// Why an op refuses its arguments. `Unspecified` marks those on which libraries differ.
enum class ErrorKind { NotATensor, InvalidDType, InvalidShape, InvalidAttribute, Unspecified };

std::string_view error_kind_name(ErrorKind kind);

class OpError : public std::runtime_error {
 public:
  OpError(ErrorKind kind, std::string argument, const std::string& message)
      : std::runtime_error(message), kind(kind), argument(std::move(argument)) {}

  ErrorKind kind;
  std::string argument;  ///< The catalogue's name for the input or attribute at fault.
};

/// `unknown WHAT "name"; did you mean "x"?`, or the choices where none is close and they are few.
std::string unknown_name(std::string_view what, std::string_view name,
                         std::span<const std::string_view> known);

}  // namespace kernelgate
