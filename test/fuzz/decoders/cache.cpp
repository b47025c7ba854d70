// This libFuzzer target takes any bytes as an entry of the disk cache, and as the name of one.
#include <fstream>

#include "compiler/specialise/signature.hpp"
#include "jit/cache/disk_cache.hpp"
#include "support/folder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace pelemay;
  static const test::Folder folder;
  const std::string_view text(bytes, size);
  if (const auto signature = decode_signature(text); signature && encode(*signature) != text)
    std::abort();

  DiskCache cache(folder.path);
  cache.write("group", "name", text);
  if (cache.read("group", "name") != text) std::abort();
  std::ofstream(folder.path / "kernels/group/name.kernel") << text;
  const auto object = cache.read("group", "name");
  if (object && !text.ends_with(*object)) std::abort();
  return 0;
}
