cmake_minimum_required(VERSION 3.21)
project(pelemay LANGUAGES CXX)

set(ERTS_INCLUDE_DIR "" CACHE PATH "Folder of erl_nif.h; the NIF is built only if this is set")
set(PELEMAY_OUTPUT_DIR "${CMAKE_BINARY_DIR}" CACHE PATH "Where the two libraries go")
option(PELEMAY_COMPILER "Build the CPU back end, if LLVM is found" ON)
option(PELEMAY_TESTS "Build the Catch2 tests" OFF)
set(PELEMAY_SANITIZE "" CACHE STRING "What to give -fsanitize=")
option(PELEMAY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PELEMAY_OUTPUT_DIR}")
set(CMAKE_SHARED_MODULE_PREFIX "")

# Folded constants and the runtime's sums must round once for each operation, as the BEAM does.
add_compile_options(-O2 -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow
                    -Wno-missing-field-initializers
                    $<$<BOOL:${PELEMAY_WERROR}>:-Werror>)
if(PELEMAY_SANITIZE)
  add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=${PELEMAY_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PELEMAY_SANITIZE})
endif()
include_directories(c_src include)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <algorithm>
  #include <bit>
  #include <charconv>
  #if !defined(__x86_64__) && !defined(__aarch64__)
  #error
  #endif
  int main() {
    char text[32] = {};
    std::to_chars(text, text + 32, std::bit_cast<double>(1LL));
    return std::ranges::count(text, 'x');
  }]] PELEMAY_CAN_BE_BUILT)
if(NOT PELEMAY_CAN_BE_BUILT)
  unset(PELEMAY_CAN_BE_BUILT CACHE)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is no C++20 compiler for x86-64 or aarch64.")
endif()

find_package(Threads REQUIRED)
# The host's copy of this one header serves any target.
find_file(XXHASH_HEADER xxhash.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
configure_file("${XXHASH_HEADER}" generated/xxhash.h COPYONLY)
include_directories(SYSTEM "${CMAKE_BINARY_DIR}/generated")
if(PELEMAY_COMPILER)
  find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config-21 llvm-config-20 llvm-config)
endif()

function(list_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A library that the VM loads. It stays mapped, because its thread and its kernels outlive a module.
function(add_loadable name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE pelemay_core)
  if(APPLE)
    target_link_options(${name} PRIVATE LINKER:-undefined,dynamic_lookup)
  else()
    target_link_options(${name} PRIVATE LINKER:-z,nodelete
                        "LINKER:--version-script=${CMAKE_SOURCE_DIR}/c_src/exports.map")
  endif()
endfunction()

foreach(name dialects arithmetic)
  set(header c_src/backend/gpu/emit/prelude/${name}.h)
  file(READ ${header} text)
  string(APPEND KERNEL_HEADERS "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
endforeach()
configure_file(c_src/backend/gpu/emit/kernel_headers.hpp.in generated/kernel_headers.hpp @ONLY)

# The core needs neither Erlang nor LLVM.
list_sources(core c_src/compiler c_src/backend/gpu/lower c_src/backend/gpu/specialise
             c_src/backend/gpu/emit c_src/jit c_src/support)
add_library(pelemay_core STATIC ${core})
target_link_libraries(pelemay_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(LLVM_CONFIG)
  foreach(query includedir libdir version)
    execute_process(COMMAND "${LLVM_CONFIG}" --${query} OUTPUT_VARIABLE llvm_${query}
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  find_library(llvm_library LLVM PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
endif()

if(llvm_library AND llvm_version VERSION_GREATER_EQUAL 19 AND EXISTS "${llvm_includedir}/llvm-c/Core.h")
  list_sources(cpu c_src/backend/llvm)
  add_loadable(pelemay_cpu ${cpu})
  target_include_directories(pelemay_cpu SYSTEM PRIVATE "${llvm_includedir}")
  # Kernels find libm and the 128-bit helpers through this library, whatever it uses itself.
  target_link_libraries(pelemay_cpu PRIVATE "${llvm_library}")
  if(NOT APPLE)
    target_link_libraries(pelemay_cpu PRIVATE -Wl,--no-as-needed m gcc_s)
  endif()
else()
  # Looked for again by the next build, and any library of an earlier one goes.
  unset(LLVM_CONFIG CACHE)
  file(REMOVE "${PELEMAY_OUTPUT_DIR}/pelemay_cpu.so")
endif()

if(ERTS_INCLUDE_DIR)
  find_file(ERL_NIF_HEADER erl_nif.h PATHS "${ERTS_INCLUDE_DIR}" NO_DEFAULT_PATH
            NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  list_sources(runtime c_src/runtime c_src/erts c_src/backend/gpu/driver c_src/backend/gpu/launch
               c_src/backend/gpu/call)
  add_library(pelemay_runtime STATIC ${runtime})
  target_link_libraries(pelemay_runtime PUBLIC pelemay_core)
  target_include_directories(pelemay_runtime SYSTEM PUBLIC "${ERTS_INCLUDE_DIR}")
  # The loops over terms gain from vectorising, and call enif_* for each float.
  target_compile_options(pelemay_runtime PRIVATE -O3 -fno-plt)
  # A short call notices the start-up of `rep stos`. clang-tidy reads the tests' build, and does
  # not know this flag.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64"
     AND NOT PELEMAY_TESTS)
    target_compile_options(pelemay_runtime PRIVATE -mstringop-strategy=libcall)
  endif()

  list_sources(nif c_src/nif)
  add_loadable(pelemay_nif ${nif})
  target_link_libraries(pelemay_nif PRIVATE pelemay_runtime)
endif()

if(PELEMAY_TESTS)
  include(test/tests.cmake)
endif()
