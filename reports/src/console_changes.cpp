// What `explore` found, and what changed since an older report.

#include "console_parts.h"
#include "kernelgate/reports/names.h"
#include "kernelgate/spec/format.h"
#include "text.h"

namespace kernelgate {

std::string console_finding(const Finding& finding) {
  std::string out =
      format_text("  {}  [{}]  seen {}\n", printable(finding.group), printable(finding.adapter),
                  counted(finding.repeats, "time", "times"));
  if (!finding.file.empty()) out += format_text("    case file: {}\n", printable(finding.file));
  return out;
}

std::string console_change(const Change& change) {
  std::vector<std::string> states;
  if (!change.before.empty()) states.push_back("was: " + change.before);
  if (!change.after.empty()) states.push_back("is: " + change.after);
  const std::string& name =
      change.subject == ChangeSubject::Finding ? change.group : change.case_id;
  return format_text("  {:<7}  {}  [{}]{}{}\n", name_of(change.kind), printable(clipped(name, 400)),
                     printable(clipped(change.adapter, 400)), states.empty() ? "" : "  ",
                     printable(join_text(states, "; ")));
}

std::vector<std::string> console_change_lines(const Comparison& comparison) {
  constexpr size_t kChangesListed = 10;
  std::vector<std::string> lines;
  for (const ChangeKind kind : {ChangeKind::Broke, ChangeKind::Fixed, ChangeKind::Changed,
                                ChangeKind::Added, ChangeKind::Removed}) {
    const bool of_selection = kind == ChangeKind::Added || kind == ChangeKind::Removed;
    size_t count = 0;
    for (const Change& change : comparison.changes) {
      // Cases come and go by the thousand when the selection differs.
      if (of_selection && change.subject == ChangeSubject::Result) continue;
      if (change.kind == kind && ++count <= kChangesListed) lines.push_back(console_change(change));
    }
    if (count <= kChangesListed) continue;
    lines.push_back(
        format_text("  {:<7}  … and {} more\n", name_of(kind), grouped(count - kChangesListed)));
  }
  return lines;
}

}  // namespace kernelgate
