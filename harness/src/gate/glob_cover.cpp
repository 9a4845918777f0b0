#include "gate/glob_cover.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <string_view>
#include <tuple>

#include "kernelgate/spec/format.h"
#include "run/glob.h"

namespace kernelgate {
namespace {

constexpr size_t kFewestGathered = 3;
constexpr size_t kMaxWords = 10;

/// Escaped. Past kMaxWords, the last holds the rest.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  size_t dash = name.find('-');
  for (; dash != std::string_view::npos && words.size() + 1 < kMaxWords; dash = name.find('-')) {
    words.push_back(escape_glob(name.substr(0, dash)));
    name.remove_prefix(dash + 1);
  }
  words.push_back(escape_glob(name));
  return words;
}

/// Globs for `a-b-c`: `a-*`, `*-c`, `a-*-c`, `*b*`, `*a-b*`, `*a*c*` and their like.
std::vector<std::string> name_globs(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  const size_t count = words.size();
  const auto phrase = [&](size_t first, size_t end) {
    std::string text = words[first];
    for (size_t i = first + 1; i < end; ++i) text += "-" + words[i];
    return text;
  };
  std::vector<std::string> globs{"*", escape_glob(name)};
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) {
      globs.push_back(phrase(0, i) + "-*");
      globs.push_back("*-" + phrase(i, count));
    }
    for (size_t j = i + 1; j <= count; ++j) {
      globs.push_back(format_text("*{}*", phrase(i, j)));
      if (j == count) continue;
      globs.push_back(format_text("*{}*{}*", words[i], words[j]));
      if (i > 0) globs.push_back(format_text("{}-*-{}", phrase(0, i), phrase(j, count)));
    }
  }
  return globs;
}

/// Within the id's folder, and across folders.
std::set<std::string> id_globs(std::string_view id) {
  const size_t name_start = id.rfind('/') + 1;
  const std::string folder = escape_glob(id.substr(0, name_start));
  std::set<std::string> globs;
  for (const std::string& glob : name_globs(id.substr(name_start))) {
    globs.insert(folder + glob);
    if (name_start > 0 && glob != "*") globs.insert("*/" + glob);
  }
  return globs;
}

struct Candidate {
  size_t gain;
  const std::string* glob;
  const std::vector<size_t>* matched;

  /// Of equally useful globs, the plainest and then the narrowest is best.
  bool operator<(const Candidate& other) const {
    const auto rank = [](const Candidate& candidate) {
      const std::string& text = *candidate.glob;
      return std::tuple(candidate.gain, -std::count(text.begin(), text.end(), '*'), text.size(),
                        std::string_view(text));
    };
    return rank(*this) < rank(other);
  }
};

}  // namespace

std::vector<std::string> cover_with_globs(const std::vector<std::string>& ids,
                                          const std::vector<const std::string*>& others) {
  std::map<std::string, std::vector<size_t>> matches;
  for (size_t i = 0; i < ids.size(); ++i) {
    for (const std::string& glob : id_globs(ids[i])) matches[glob].push_back(i);
  }
  std::priority_queue<Candidate> queue;
  for (const auto& [glob, matched] : matches) {
    if (matched.size() >= kFewestGathered) queue.push({matched.size(), &glob, &matched});
  }

  // Greedy: always the glob that gathers most of what is left. Gains only fall, so each is
  // brought up to date when it comes to the top.
  std::vector<std::string> globs;
  std::vector<bool> covered(ids.size());
  while (!queue.empty()) {
    Candidate best = queue.top();
    queue.pop();
    const size_t gain = std::count_if(best.matched->begin(), best.matched->end(),
                                      [&](size_t i) { return !covered[i]; });
    if (gain < best.gain) {
      best.gain = gain;
      if (gain >= kFewestGathered) queue.push(best);
    } else if (std::none_of(others.begin(), others.end(),
                            [&](const std::string* id) { return glob_matches(*best.glob, *id); })) {
      globs.push_back(*best.glob);
      for (size_t i = 0; i < ids.size(); ++i) {
        if (glob_matches(*best.glob, ids[i])) covered[i] = true;
      }
    }
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!covered[i]) globs.push_back(escape_glob(ids[i]));
  }
  std::sort(globs.begin(), globs.end());
  return globs;
}

}  // namespace kernelgate
