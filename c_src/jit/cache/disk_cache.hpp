// The disk cache keeps object files and profiles for every VM of one user. It treats any trouble as
// a miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pelemay {

// An entry is the file `<root>/kernels/<group>/<name>.kernel`. It holds a checksum of the group,
// the name and the object, and then the object, so an entry that was cut short, altered or renamed
// is a miss.
class DiskCache {
 public:
  // An empty root turns the cache off.
  explicit DiskCache(const std::filesystem::path& root, uintmax_t max_bytes = uintmax_t{128} << 20);

  [[nodiscard]] std::optional<std::string> read(const std::string& group,
                                                const std::string& name) const;
  void write(const std::string& group, const std::string& name, std::string_view object);
  [[nodiscard]] std::vector<std::string> names(const std::string& group) const;
  // `trim` brings the cache within its size, if enough has been written since it last did. It then
  // reads the whole folder, so call it when nobody is waiting.
  void trim();

 private:
  std::filesystem::path folder_;
  uintmax_t max_bytes_;
  uintmax_t allowance_ = 1;  // the bytes that this VM may write before it measures the folder again
};

}  // namespace pelemay
