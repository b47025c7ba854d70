#include "backend/llvm/symbols.hpp"

#include <llvm-c/Object.h>

#include <map>
#include <sstream>
#include <utility>

#include "backend/llvm/llvm.hpp"

namespace pelemay::cpu {

// A function is taken to end where the next one starts. LLVMGetSymbolSize is meant for common
// symbols, and aborts on a function if LLVM was built with assertions.
std::string list_symbols(std::string_view object, std::string_view entry, uint64_t address) {
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> bytes(
      LLVMCreateMemoryBufferWithMemoryRange(object.data(), object.size(), "", 0));
  char* error = nullptr;
  const Owned<LLVMBinaryRef, LLVMDisposeBinary> file(
      LLVMCreateBinary(bytes.get(), nullptr, &error));
  if (!file) throw InternalError(take_message(error));
  const Owned<LLVMSectionIteratorRef, LLVMDisposeSectionIterator> section(
      LLVMObjectFileCopySectionIterator(file.get()));
  const Owned<LLVMSymbolIteratorRef, LLVMDisposeSymbolIterator> symbol(
      LLVMObjectFileCopySymbolIterator(file.get()));

  std::map<uint64_t, std::string_view, std::greater<>> names;  // by offset, the last first
  uint64_t end = 0;
  for (; LLVMObjectFileIsSymbolIteratorAtEnd(file.get(), symbol.get()) == 0;
       LLVMMoveToNextSymbol(symbol.get())) {
    LLVMMoveToContainingSection(section.get(), symbol.get());
    const std::string_view name = LLVMGetSymbolName(symbol.get());
    // The section's own symbol starts with a dot, and Arm's mapping symbols with a dollar sign.
    if (LLVMObjectFileIsSectionIteratorAtEnd(file.get(), section.get()) != 0 ||
        std::string_view(LLVMGetSectionName(section.get())) != ".text" ||
        name.find_first_of(".$") == 0)
      continue;
    names[LLVMGetSymbolAddress(symbol.get())] = name == entry ? "" : name;
    if (name == entry) address -= LLVMGetSymbolAddress(symbol.get());
    end = LLVMGetSectionSize(section.get());
  }

  std::ostringstream text;
  for (const auto& [start, name] : names)
    text << std::hex << address + start << ' ' << std::exchange(end, start) - start << ' ' << name
         << '\n';
  return text.str();
}

}  // namespace pelemay::cpu
