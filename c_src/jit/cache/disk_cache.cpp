#include "jit/cache/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "support/constants.hpp"
#include "support/hash.hpp"

namespace pelemay {
namespace {

namespace fs = std::filesystem;

constexpr size_t kChecksumBytes = 32;
constexpr uintmax_t kPage = 4096;
constexpr off_t kLargestEntry = off_t{16} << 20;

// A File closes its descriptor, so it must not be copied.
struct File {
  ~File() {
    if (descriptor >= 0) close(descriptor);
  }
  int descriptor;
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
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; each != end; each.increment(error))
    paths.push_back(each->path());
  return paths;
}

uintmax_t size_on_disk(uintmax_t bytes) { return (bytes / kPage + 1) * kPage; }

}  // namespace

DiskCache::DiskCache(const fs::path& root, uintmax_t max_bytes)
    : folder_(root.empty() ? root : root / kCacheFolder), max_bytes_(max_bytes) {}

std::optional<std::string> DiskCache::read(const std::string& group,
                                           const std::string& name) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = folder_ / group / (name + kCacheExtension);
  const File file{open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  struct stat status{};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      !is_private(status) || status.st_size > kLargestEntry)
    return std::nullopt;

  std::string bytes(status.st_size, '\0');
  if (::read(file.descriptor, bytes.data(), bytes.size()) != status.st_size) return std::nullopt;
  std::string object = bytes.substr(std::min(bytes.size(), kChecksumBytes));
  if (!bytes.starts_with(checksum(group, name, object))) return std::nullopt;
  futimens(file.descriptor, nullptr);  // `trim` removes the most recently used entries last.
  return object;
}

void DiskCache::write(const std::string& group, const std::string& name, std::string_view object) {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  if (!make_private_folder(folder_) || !make_private_folder(folder_ / group)) return;

  // The entry is renamed into place, so a reader sees the old one or the whole new one.
  const fs::path path = folder_ / group / (name + kCacheExtension);
  const std::string bytes = checksum(group, name, object) + std::string(object);
  std::string temporary = path.string() + ".XXXXXX";
  const File file{mkostemp(temporary.data(), O_CLOEXEC)};
  if (file.descriptor < 0) return;
  if (::write(file.descriptor, bytes.data(), bytes.size()) != std::ssize(bytes) ||
      rename(temporary.c_str(), path.c_str()) != 0)
    unlink(temporary.c_str());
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

// `trim` removes the least recently used files until the next allowance fits. That includes the
// temporary files that a killed writer left.
void DiskCache::trim() {
  if (allowance_ > 0) return;
  std::multimap<fs::file_time_type, std::pair<fs::path, uintmax_t>, std::greater<>> newest_first;
  std::error_code error;
  for (const fs::path& group : children(folder_)) {
    if (fs::is_symlink(group, error)) continue;
    for (const fs::path& path : children(group)) {
      if (path.filename().string().find(kCacheExtension) == std::string::npos) continue;
      const uintmax_t bytes = fs::file_size(path, error);
      if (!error) newest_first.insert({fs::last_write_time(path, error), {path, bytes}});
    }
  }

  allowance_ = max_bytes_ / 8;
  uintmax_t total = allowance_;
  for (const auto& [used, entry] : newest_first) {
    const auto& [path, bytes] = entry;
    total += size_on_disk(bytes);
    if (total <= max_bytes_) continue;
    unlink(path.c_str());
    rmdir(path.parent_path().c_str());  // This succeeds only once the folder is empty.
  }
}

}  // namespace pelemay
