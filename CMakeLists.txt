cmake_minimum_required(VERSION 3.25)
project(rltrain VERSION 0.2.0 LANGUAGES CXX)

option(RLTRAIN_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one file, which is several times faster" ON)
option(RLTRAIN_FUZZ "Build rltrain_fuzzer; needs Clang" OFF)
set(RLTRAIN_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
set(RLTRAIN_TEST_PYTHON python3 CACHE STRING "A Python with gymnasium, for the tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # The Python package links the core too.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)

add_compile_options(-Wall -Wextra -Wpedantic -fno-math-errno -fno-semantic-interposition
                    $<$<BOOL:${RLTRAIN_WERROR}>:-Werror>)
if(RLTRAIN_SANITIZE)
  add_compile_options(-Og -g1 -fsanitize=${RLTRAIN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${RLTRAIN_SANITIZE})
endif()

if(RLTRAIN_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3.0 EXACT REQUIRED)  # lib/config/toml_library.hpp patches this version.
find_path(ISAL_INCLUDE_DIR isa-l/crc.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

# Links `target` with the search path that it has once installed. Otherwise CMake pads the path with
# empty entries, to rewrite it later, and the loader takes each for the working directory.
function(set_library_path target path)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${path} BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# In a unity build, the sources of one folder share a translation unit, so their file-local names
# must differ.
function(unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

add_subdirectory(lib)
add_subdirectory(app)
if(NOT RLTRAIN_SANITIZE)  # Python is built without sanitizers, so it could not load the package.
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  add_subdirectory(tests)
endif()

foreach(target IN ITEMS rltrain_core rltrain_app rltrain_tests rltrain_sync_tests)
  if(NOT TARGET ${target})
    continue()
  endif()
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional>
                            <map> <memory> <optional> <span> <variant> <vector> <fmt/format.h>)
endforeach()

# base/os/installation.cpp knows both layouts.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/configs SYMBOLIC)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY configs docs examples experiments DESTINATION share/rltrain)
install(FILES CHANGELOG.md DESTINATION share/rltrain)
