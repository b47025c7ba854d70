#include "jit/cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/constants.hpp"
#include "support/hash.hpp"

namespace pelemay {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChecksumBytes = 32;
constexpr off_t kLargestEntry = off_t{16} << 20;

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

std::string checksum(const std::string& group, const std::string& name, std::string_view object) {
  return hash_hex(group + "/" + name + "/" + std::string(object));
}

// The cache holds machine code, so it trusts only what nobody else could have written.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool make_private_folder(const fs::path& path) {
  mkdir(path.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_private(status);
}

// Another VM may remove files meanwhile, which only shortens the list.
std::vector<fs::path> children(const fs::path& folder) {
  std::vector<fs::path> profile;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; each != end; each.increment(error)) {
    profile.push_back(each->path());
  }
  return profile;
}

uintmax_t size_on_disk(uintmax_t bytes) {
  constexpr uintmax_t kPage = 4096;
  return (bytes / kPage + 1) * kPage;
}

}  // namespace

DiskCache::DiskCache(const fs::path& root, uintmax_t max_bytes)
    : folder_(root.empty() ? root : root / kCacheFolder), max_bytes_(max_bytes) {}

fs::path DiskCache::path_of(const std::string& group, const std::string& name) const {
  return folder_ / group / (name + kCacheExtension);
}

std::optional<std::string> DiskCache::read(const std::string& group,
                                           const std::string& name) const {
  if (folder_.empty()) return std::nullopt;
  const File file(
      open(path_of(group, name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      !is_private(status) || status.st_size > kLargestEntry) {
    return std::nullopt;
  }

  std::string bytes(status.st_size, '\0');
  if (::read(file.descriptor(), bytes.data(), bytes.size()) != status.st_size) return std::nullopt;
  std::string object = bytes.substr(std::min(bytes.size(), kChecksumBytes));
  if (!bytes.starts_with(checksum(group, name, object))) return std::nullopt;
  futimens(file.descriptor(), nullptr);  // Recently used, so trimmed last.
  return object;
}

void DiskCache::write(const std::string& group, const std::string& name, std::string_view object) {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  if (!make_private_folder(folder_) || !make_private_folder(folder_ / group)) return;

  // Readers see the old entry or the whole new one.
  const fs::path path = path_of(group, name);
  const std::string bytes = checksum(group, name, object) + std::string(object);
  std::string temporary = path.string() + ".XXXXXX";
  const File file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return;
  if (::write(file.descriptor(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
    return;
  }

  allowance_ -= std::min(allowance_, size_on_disk(bytes.size()));
}

std::vector<std::string> DiskCache::names(const std::string& group) const {
  std::vector<std::string> names;
  if (folder_.empty()) return names;
  for (const fs::path& path : children(folder_ / group)) {
    if (path.extension() == kCacheExtension) names.push_back(path.stem());
  }
  return names;
}

// Removes the least recently used files, those left by a killed writer included, until there is
// room for the next allowance.
void DiskCache::trim() {
  if (allowance_ > 0) return;
  struct Entry {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (const fs::path& group : children(folder_)) {
    if (fs::is_symlink(group, error)) continue;
    for (const fs::path& path : children(group)) {
      if (path.filename().string().find(kCacheExtension) == std::string::npos) continue;
      const uintmax_t bytes = fs::file_size(path, error);
      if (!error) entries.push_back({fs::last_write_time(path, error), size_on_disk(bytes), path});
    }
  }

  allowance_ = max_bytes_ / 8;
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  uintmax_t total = allowance_;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total <= max_bytes_) continue;
    unlink(entry.path.c_str());
    rmdir(entry.path.parent_path().c_str());  // Succeeds only once it is empty.
  }
}

}  // namespace pelemay
