// Object files on disk, shared by every VM of one user. Any trouble is a miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pelemay {

// An entry is `<root>/kernels/<group>/<name>.kernel`: a checksum of the group, the name and the
// object, and then the object. So an entry that was cut short, altered or renamed does not open.
class DiskCache {
 public:
  // An empty root turns the cache off.
  explicit DiskCache(const std::filesystem::path& root, uintmax_t max_bytes = uintmax_t{128} << 20);

  [[nodiscard]] std::optional<std::string> read(const std::string& group,
                                                const std::string& name) const;
  void write(const std::string& group, const std::string& name, std::string_view object);
  [[nodiscard]] std::vector<std::string> names(const std::string& group) const;
  // Brings the cache within its size, if enough has been written since the last time. That reads
  // the whole folder, so nobody should be waiting.
  void trim();

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& group,
                                              const std::string& name) const;

  std::filesystem::path folder_;
  uintmax_t max_bytes_;
  // How much this VM may write before it measures the folder again.
  uintmax_t allowance_ = 1;
};

}  // namespace pelemay
