#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace oarlock {

using Path = std::filesystem::path;

// Where the file for a variable lies. Throws if its name would lead outside the folder.
Path PathInFolder(const Path& folder, const std::string& name);

// Opens a regular file as the last finished save left it, and calls `read`. Its errors gain the path, and the cause if
// the file is of a well-known other kind.
void ReadFile(const Path& path, const std::function<void(std::istream&)>& read);

// Replaces files of one folder all together: after a crash or a full disk, ReadFile sees all the old ones or all the
// new ones. They are written to a hidden folder, whose renaming commits them, and then moved into place.
class FolderUpdate {
 public:
  explicit FolderUpdate(Path folder);
  ~FolderUpdate();
  FolderUpdate(const FolderUpdate&) = delete;
  FolderUpdate& operator=(const FolderUpdate&) = delete;

  void Write(const std::string& name, const std::function<void(std::ostream&)>& write);
  void Commit();

 private:
  void MoveCommittedFiles() const;

  Path folder_;
  int lock_ = -1;
};

}  // namespace oarlock
