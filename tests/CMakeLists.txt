set(is_unity_build ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)

# A target in every build, so that clang-tidy knows how to compile it.
add_library(rltrain_fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzz/entry.cpp)
target_include_directories(rltrain_fuzz_entry PUBLIC .)
target_link_libraries(rltrain_fuzz_entry PUBLIC rltrain_core)
if(RLTRAIN_FUZZ)
  add_executable(rltrain_fuzzer fuzz/readers.cpp)
  target_link_libraries(rltrain_fuzzer PRIVATE rltrain_fuzz_entry -fsanitize=fuzzer)
endif()

# rltrain with the worked example's algorithm: its one file, and a copy of the table with its row. The
# linker then has no need of the table in rltrain_core.
set(table_source ${PROJECT_SOURCE_DIR}/lib/algo/algorithms.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table_source})
file(READ ${table_source} table)
if(NOT table MATCHES reinforce_kind)
  string(REPLACE "Kind actor_critic_kind()," "Kind reinforce_kind(), actor_critic_kind()," table "${table}")
  string(REPLACE "  }};" "      reinforce_kind(),\n  }};" table "${table}")
endif()
file(CONFIGURE OUTPUT example_table.cpp CONTENT "${table}" @ONLY)
add_executable(rltrain_example EXCLUDE_FROM_ALL ../examples/algorithm/reinforce.cpp
               ${CMAKE_CURRENT_BINARY_DIR}/example_table.cpp)
target_link_libraries(rltrain_example PRIVATE rltrain_app)

find_package(doctest QUIET)
if(NOT doctest_FOUND)
  message(WARNING "doctest was not found: there will be no tests")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/fuzz/entry.cpp$")
function(add_unit_tests target)
  add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${is_unity_build})
  unite_by_folder(${target} ${ARGN})
  target_include_directories(${target} PRIVATE .)
  # Under Clang, doctest would name its cases by line, and those of a unity build would clash.
  target_compile_definitions(${target} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_COUNTER=__COUNTER__)
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
  target_link_libraries(${target} PRIVATE rltrain_core doctest::doctest)
endfunction()

add_unit_tests(rltrain_tests ${sources})
if(RLTRAIN_SANITIZE STREQUAL thread)
  # The tests of threads, the queue and the sync strategies.
  list(FILTER sources INCLUDE REGEX "/tests/(support/|sync/|train/(threads|stress)_test)")
  add_unit_tests(rltrain_sync_tests ${sources})
endif()
set_source_files_properties(support/main.cpp support/allocations.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(support/support.cpp PROPERTIES COMPILE_DEFINITIONS
  "PYTHON=\"${RLTRAIN_TEST_PYTHON}\";SOURCE=\"${PROJECT_SOURCE_DIR}\"")
