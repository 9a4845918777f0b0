#include "process/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "kernelgate/codec/wait.h"
#include "kernelgate/spec/error.h"
#include "kernelgate/spec/format.h"
#include "process/signals.h"

namespace kernelgate {
namespace {

// A pipe stays open while a grandchild holds it, so waits are cut into slices, between which the
// child's state and signals are looked at.
constexpr int kSliceMilliseconds = 50;
constexpr int kPipeBytes = 1 << 20;

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw InputError(format_text("cannot open a pipe: {}", std::strerror(errno)));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor non_blocking(Descriptor end) {
  fcntl(end.number(), F_SETFL, O_NONBLOCK);
  return end;
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!command.environment.contains(name)) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : command.environment) {
    entries.push_back(format_text("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Spawns rather than forks: a forked child hangs once its parent has used OpenMP.
pid_t spawn(const Command& command, const std::array<int, 3>& streams,
            std::span<const int> inherited) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_of(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
  }
  for (const int number : inherited) posix_spawn_file_actions_adddup2(&actions, number, number);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  sigaddset(&ignored_here, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = -1;
  const int error = posix_spawnp(&pid, arguments[0].c_str(), &actions, &attributes,
                                 c_strings(arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError(format_text("cannot run {}: {}", arguments[0], std::strerror(error)));
  }
  return pid;
}

/// Those too that have left the process group.
void add_descendants(pid_t parent, std::vector<pid_t>& found) {
  std::error_code gone;
  for (std::filesystem::directory_iterator task(format_text("/proc/{}/task", parent), gone), end;
       task != end; task.increment(gone)) {
    std::ifstream children(task->path() / "children");
    for (pid_t child = 0; children >> child;) {
      found.push_back(child);
      add_descendants(child, found);
    }
  }
}

/// Finds the descendants that lost their parent too. A daemon, such as the server that adb starts,
/// has given up its stderr, and is left alone.
void add_writers_to(const Descriptor& errors, std::vector<pid_t>& found) {
  pollfd stream{errors.number(), 0, 0};
  if (!errors.is_open() || poll(&stream, 1, 0) > 0) return;  // Hung up: there are none.
  std::error_code gone;
  const std::filesystem::path pipe =
      std::filesystem::read_symlink(format_text("/proc/self/fd/{}", errors.number()), gone);
  if (gone) return;
  for (std::filesystem::directory_iterator process("/proc", gone), end; process != end;
       process.increment(gone)) {
    const auto pid =
        static_cast<pid_t>(std::strtol(process->path().filename().c_str(), nullptr, 10));
    if (pid > 0 && std::filesystem::read_symlink(process->path() / "fd/2", gone) == pipe) {
      found.push_back(pid);
    }
  }
}

/// Has the kernel kill the group once the pipe's writer closes, as it does however this process
/// ends. It holds while one of the group keeps the reader open.
void kill_on_hang_up(const Descriptor& reader, pid_t group) {
  fcntl(reader.number(), F_SETOWN, -group);
  fcntl(reader.number(), F_SETSIG, SIGKILL);
  fcntl(reader.number(), F_SETFL, O_ASYNC);
}

std::string describe_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return format_text("signal {}", signal);
  return format_text("SIG{} ({})", name, sigdescr_np(signal));
}

}  // namespace

std::string describe(const Ending& ending) {
  if (ending.signal) return "was killed by " + describe_signal(*ending.signal);
  if (!ending.status) return "closed its output";
  std::string text = format_text("exited with status {}", *ending.status);
  if (const int signal = *ending.status - 128; signal > 0 && signal < SIGSYS) {
    text += ", which from a shell means " + describe_signal(signal);
  }
  return text;
}

ChildProcess::ChildProcess(const Command& command, std::optional<int> inherited) {
  Pipe input = open_pipe();
  Pipe output = open_pipe();
  Pipe errors = open_pipe();
  Pipe lifeline = open_pipe();
  std::vector<int> kept{lifeline.reader.number()};
  if (inherited) kept.push_back(*inherited);
  // Where the system refuses larger pipes, they are only slower.
  fcntl(input.writer.number(), F_SETPIPE_SZ, kPipeBytes);
  fcntl(output.reader.number(), F_SETPIPE_SZ, kPipeBytes);
  pid_ =
      spawn(command, {input.reader.number(), output.writer.number(), errors.writer.number()}, kept);
  kill_on_hang_up(lifeline.reader, pid_);
  lifeline_ = std::move(lifeline.writer);
  input_ = non_blocking(std::move(input.writer));
  output_ = non_blocking(std::move(output.reader));
  errors_ = non_blocking(std::move(errors.reader));
}

ChildProcess::~ChildProcess() { kill_and_reap(); }

void ChildProcess::pause() {
  if (pid_ > 0 && !std::exchange(paused_, true)) kill(-pid_, SIGSTOP);
}

void ChildProcess::resume() {
  if (pid_ > 0 && std::exchange(paused_, false)) kill(-pid_, SIGCONT);
}

void ChildProcess::send(std::span<const std::string_view> pieces) {
  resume();
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) unsent_.push_back(piece);
  }
  write_some();
}

void ChildProcess::write_some() {
  std::array<iovec, 16> vectors{};
  const size_t count = std::min(vectors.size(), unsent_.size());
  for (size_t i = 0; i < count; ++i) {
    vectors[i] = {const_cast<char*>(unsent_[i].data()), unsent_[i].size()};
  }
  const ssize_t written = writev(input_.number(), vectors.data(), static_cast<int>(count));
  if (written < 0) {
    if (errno != EAGAIN && errno != EINTR) input_.close();
    return;
  }
  for (auto left = static_cast<size_t>(written); left > 0;) {
    const size_t part = std::min(left, unsent_.front().size());
    unsent_.front().remove_prefix(part);
    if (unsent_.front().empty()) unsent_.pop_front();
    left -= part;
  }
}

void ChildProcess::log_some(Descriptor& stream) {
  std::array<char, 65536> buffer;
  const ssize_t count = ::read(stream.number(), buffer.data(), buffer.size());
  if (count == 0) stream.close();
  if (count > 0) log_.append({buffer.data(), static_cast<size_t>(count)});
}

size_t ChildProcess::read(std::span<char> into, Clock::time_point deadline) {
  bool ended = false;
  while (true) {
    if (caught_signal() != 0) throw Interrupted();
    if (Clock::now() >= deadline) throw DeadlinePassed();
    // stderr is looked at after stdout, so what was printed before a reply is logged with it.
    std::array<pollfd, 3> streams{{{output_.number(), POLLIN, 0},
                                   {errors_.number(), POLLIN, 0},
                                   {has_unsent() ? input_.number() : -1, POLLOUT, 0}}};
    codec::wait_for_peer(streams, ended ? 0 : kSliceMilliseconds);
    if (streams[1].revents != 0) log_some(errors_);
    if (streams[2].revents != 0) write_some();
    if (streams[0].revents != 0) {
      const ssize_t count = ::read(output_.number(), into.data(), into.size());
      if (count >= 0) return static_cast<size_t>(count);
    } else if (ended) {
      return 0;
    } else {
      ended = ending().has_value();
    }
  }
}

Ending ChildProcess::finish(Seconds grace) {
  resume();
  unsent_.clear();
  input_.close();
  const Clock::time_point deadline = deadline_after(grace);
  std::optional<Ending> found = ending();
  for (; !found && caught_signal() == 0 && Clock::now() < deadline; found = ending()) {
    std::array<pollfd, 2> streams{{{output_.number(), POLLIN, 0}, {errors_.number(), POLLIN, 0}}};
    poll(streams.data(), streams.size(), 1);
    if (streams[0].revents != 0) log_some(output_);
    if (streams[1].revents != 0) log_some(errors_);
  }
  kill_and_reap();
  log_some(errors_);
  return found.value_or(Ending{});
}

std::optional<Ending> ChildProcess::ending() const {
  siginfo_t info{};
  // Left unreaped, the child keeps its id, and so that of its group, from being reused.
  waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return Ending{.status = info.si_status};
  return Ending{.signal = info.si_status};
}

void ChildProcess::kill_and_reap() {
  if (pid_ < 0) return;
  std::vector<pid_t> doomed{-pid_, pid_};
  add_descendants(pid_, doomed);
  for (const pid_t pid : doomed) kill(pid, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  std::vector<pid_t> orphans;
  add_writers_to(errors_, orphans);
  for (const pid_t pid : orphans) kill(pid, SIGKILL);
}

}  // namespace kernelgate
