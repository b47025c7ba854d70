#pragma once

#include <cstdlib>
#include <filesystem>

namespace pelemay::test {

// An empty folder for the length of a test.
struct Folder {
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "pelemay-test-XXXXXX";
    path = mkdtemp(name.data());
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path;
};

}  // namespace pelemay::test
