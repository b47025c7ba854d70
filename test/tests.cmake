# The native programs and libraries of the tests. CMakeLists.txt includes this.
find_package(Catch2 2 REQUIRED)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS test/*_test.cpp test/support/*.cpp)
add_executable(pelemay_tests ${tests})
target_include_directories(pelemay_tests PRIVATE test)
target_link_libraries(pelemay_tests PRIVATE pelemay_runtime Catch2::Catch2)
target_compile_options(pelemay_tests PRIVATE -O0)
target_compile_definitions(pelemay_tests PRIVATE PELEMAY_TEST_FOLDER="${CMAKE_SOURCE_DIR}/test"
                           PELEMAY_CPU_LIBRARY="$<TARGET_FILE:pelemay_cpu>")
add_dependencies(pelemay_tests pelemay_cpu)

# The parallel runtime alone, under ThreadSanitizer.
list_sources(parallel c_src/runtime/parallel/pool)
add_executable(pelemay_thread_tests ${parallel} c_src/jit/tuning/feedback.cpp c_src/jit/tuning/feedback_trial.cpp
               c_src/support/rank_sort.cpp test/support/main.cpp test/runtime/parallel/task_group_test.cpp test/jit/tuning/feedback_test.cpp)
target_link_libraries(pelemay_thread_tests PRIVATE Catch2::Catch2 Threads::Threads)
target_compile_options(pelemay_thread_tests PRIVATE -O0 -fsanitize=thread)
target_link_options(pelemay_thread_tests PRIVATE -fsanitize=thread)
set_target_properties(pelemay_thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Stand-ins for NVIDIA's two libraries, under their names.
find_library(REAL_NVRTC nvrtc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64)
foreach(name cuda nvrtc)
  add_library(${name} MODULE test/backend/gpu/stand_in/${name}.cpp)
  set_target_properties(${name} PROPERTIES PREFIX lib LIBRARY_OUTPUT_DIRECTORY stand_in)
endforeach()
set_target_properties(cuda PROPERTIES SUFFIX .so.1)
target_compile_definitions(nvrtc PRIVATE REAL_NVRTC="$<$<BOOL:${REAL_NVRTC}>:${REAL_NVRTC}>"
                           DEVICE_HEADER="${CMAKE_SOURCE_DIR}/test/backend/gpu/stand_in/device.h")

foreach(decoder expression cache profile)
  add_executable(fuzz_${decoder} EXCLUDE_FROM_ALL test/fuzz/decoders/${decoder}.cpp)
  target_include_directories(fuzz_${decoder} PRIVATE test)
  target_link_libraries(fuzz_${decoder} PRIVATE pelemay_core -fsanitize=fuzzer)
endforeach()

# Elixir builds these itself. Here they give clang-tidy their flags.
add_library(linted OBJECT EXCLUDE_FROM_ALL bench/workloads/by_hand.cpp test/survival/faults.cpp)
target_include_directories(linted SYSTEM PRIVATE "${ERTS_INCLUDE_DIR}")
