#include <catch2/catch.hpp>
#include <fstream>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/memory_cache.hpp"
#include "support/folder.hpp"

using namespace pelemay;
namespace fs = std::filesystem;

TEST_CASE("the disk cache") {
  const test::Folder folder;
  DiskCache cache(folder.path, 1 << 20);
  const std::string object("machine\0code", 12);
  cache.write("group", "name", object);
  const fs::path file = folder.path / "kernels/group/name.kernel";
  REQUIRE(cache.read("group", "name") == object);

  SECTION("lists its entries, and leaves no temporary file") {
    CHECK(cache.names("group") == std::vector<std::string>{"name"});
    CHECK(std::distance(fs::directory_iterator(file.parent_path()), {}) == 1);
  }
  SECTION("misses on an entry that is cut short") {
    for (uintmax_t size = fs::file_size(file); size-- > 0;) {
      fs::resize_file(file, size);
      CHECK_FALSE(cache.read("group", "name").has_value());
    }
  }
  SECTION("misses on an altered byte") {
    std::fstream(file, std::ios::in | std::ios::out).seekp(35).put('!');
    CHECK_FALSE(cache.read("group", "name").has_value());
  }
  SECTION("misses on another entry's bytes") {
    fs::copy_file(file, file.parent_path() / "other.kernel");
    CHECK_FALSE(cache.read("group", "other").has_value());
  }
  SECTION("misses on what others could have written") {
    fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
    CHECK_FALSE(cache.read("group", "name").has_value());
  }
  SECTION("does not write where others can") {
    fs::permissions(folder.path / "kernels", fs::perms::all);
    cache.write("group", "second", object);
    CHECK_FALSE(cache.read("group", "second").has_value());
  }
  SECTION("stays within its size, and keeps what is newest and what is not its own") {
    std::ofstream(folder.path / "kernels/group/notes.txt") << "mine";
    for (int i = 0; i < 400; ++i) {
      cache.write(std::to_string(i), "name", std::string(10'000, 'x'));
      cache.trim();
    }
    uintmax_t total = 0;
    for (const auto& each : fs::recursive_directory_iterator(folder.path)) {
      if (each.is_regular_file()) total += each.file_size();
    }
    CHECK(total <= 1 << 20);
    CHECK(cache.read("399", "name").has_value());
    CHECK_FALSE(cache.read("0", "name").has_value());
    CHECK(fs::exists(folder.path / "kernels/group/notes.txt"));
  }
}

TEST_CASE("the memory cache keeps what is in use, and the most recent of the rest") {
  MemoryCache<int> cache(2);
  const auto held = std::make_shared<int>(0);
  cache.insert("held", held);
  cache.insert("old", std::make_shared<int>(1));
  cache.insert("older use", std::make_shared<int>(2));
  cache.find("old");
  cache.insert("new", std::make_shared<int>(3));

  CHECK(cache.size() == 3);
  CHECK(cache.find("held") == held);
  CHECK(cache.find("old") != nullptr);
  CHECK(cache.find("older use") == nullptr);
}
