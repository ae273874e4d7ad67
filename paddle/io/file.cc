#include "paddle/io/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "paddle/core/error.h"

namespace oarlock {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStaged = ".oarlock-staged";
constexpr const char* kCommitted = ".oarlock-committed";

[[noreturn]] void FailOn(const char* action, const Path& path,
                         std::error_code error = {errno, std::generic_category()}) {
  Fail({"cannot ", action, " ", path.string(), ": ", error.message()},
       error == std::errc::no_such_file_or_directory ? ErrorCode::kFileNotFound : ErrorCode::kFileSystem);
}

template <typename Action>
void OnFiles(const Path& folder, const Action& action) {
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    FailOn("save into", folder, error.code());
  }
}

void Sync(const Path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot sync a folder.
  const bool synced = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
  const std::error_code error(errno, std::generic_category());
  if (file >= 0) close(file);
  if (!synced) FailOn("write", path, error);
}

// A save that was committed but cut short still has the file in its hidden folder.
Path Latest(const Path& path) {
  std::error_code ignored;
  for (Path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    Path committed = folder / kCommitted / path.lexically_relative(folder);
    if (fs::exists(committed, ignored)) return committed;
  }
  return path;
}

const char* OtherKind(std::istream& stream) {
  std::string start(32, '\0');
  stream.clear();
  stream.seekg(0).read(start.data(), std::ssize(start));
  if (stream.gcount() == 0) return "it is empty";
  if (start.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; run `git lfs pull` to get the file";
  if (start.starts_with("<")) return "it is an HTML or XML page, perhaps from a failed download";
  if (start.starts_with("PK\x03\x04") || start.starts_with("\x1f\x8b")) return "it is an archive; unpack it first";
  if (start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) return "it is a Python pickle";
  return nullptr;
}

}  // namespace

Path PathInFolder(const Path& folder, const std::string& name) {
  const Path relative(name);
  OARLOCK_CHECK(relative.has_filename() && relative.is_relative() && name.find('\0') == std::string::npos &&
                    std::ranges::count(relative, Path("..")) == 0,
                "the name '", name, "' would lead outside the folder ", folder.string());
  return folder / relative;
}

void ReadFile(const Path& path, const std::function<void(std::istream&)>& read) {
  const Path latest = Latest(path);
  std::error_code error;
  const bool regular = fs::is_regular_file(latest, error);
  if (error) FailOn("read", path, error);
  if (!regular) Fail({"cannot read ", path.string(), ": it is not a regular file"}, ErrorCode::kFileSystem);
  std::ifstream stream(latest, std::ios::binary);
  if (!stream) FailOn("read", path);
  try {
    read(stream);
  } catch (const EnforceNotMet& failure) {
    const char* kind = OtherKind(stream);
    Fail({"cannot load ", path.string(), ": ", kind != nullptr ? kind : failure.what()}, failure.code());
  }
}

FolderUpdate::FolderUpdate(Path folder) : folder_(folder.empty() ? "." : std::move(folder)) {
  OnFiles(folder_, [&] { fs::create_directories(folder_); });
  lock_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // Savers take turns, on the file systems that have locks.
  while (flock(lock_, LOCK_EX) != 0 && errno == EINTR) continue;
  try {
    MoveCommittedFiles();
    OnFiles(folder_, [&] {
      fs::remove_all(folder_ / kStaged);
      fs::create_directory(folder_ / kStaged);
    });
  } catch (...) {
    close(lock_);
    throw;
  }
}

FolderUpdate::~FolderUpdate() {
  std::error_code ignored;
  fs::remove_all(folder_ / kStaged, ignored);
  // Unlocked explicitly, in case a forked child has the descriptor too.
  flock(lock_, LOCK_UN);
  close(lock_);
}

void FolderUpdate::Write(const std::string& name, const std::function<void(std::ostream&)>& write) {
  const Path target = PathInFolder(folder_, name);
  const Path staged = folder_ / kStaged / name;
  OnFiles(folder_, [&] {
    if (fs::is_directory(target)) FailOn("write", target, std::make_error_code(std::errc::is_a_directory));
    fs::create_directories(target.parent_path());
    fs::create_directories(staged.parent_path());
    std::ofstream stream(staged, std::ios::binary);
    if (stream && fs::exists(target)) fs::permissions(staged, fs::status(target).permissions());
    write(stream);
    stream.close();
    if (!stream) FailOn("write", target);
  });
  Sync(staged);
}

void FolderUpdate::Commit() {
  Sync(folder_ / kStaged);
  OnFiles(folder_, [&] { fs::rename(folder_ / kStaged, folder_ / kCommitted); });
  Sync(folder_);
  MoveCommittedFiles();
}

void FolderUpdate::MoveCommittedFiles() const {
  const Path committed = folder_ / kCommitted;
  OnFiles(folder_, [&] {
    if (!fs::exists(committed)) return;
    const std::vector<Path> files(fs::recursive_directory_iterator(committed), {});
    for (const Path& file : files) {
      if (!fs::is_directory(file)) fs::rename(file, folder_ / file.lexically_relative(committed));
    }
    fs::remove_all(committed);
  });
}

}  // namespace oarlock
