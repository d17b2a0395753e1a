# The Python package. After a build it imports from python/ in the build directory.
set(CMAKE_UNITY_BUILD OFF)
set(need QUIET)
if(SKBUILD)
  set(need REQUIRED)
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.5 CONFIG ${need})
endif()
if(NOT nanobind_FOUND)
  message(WARNING "nanobind was not found: there will be no Python package")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/rltrain)
nanobind_add_module(rltrain_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE core/module.cpp)
target_link_libraries(rltrain_python PRIVATE rltrain_core)
target_link_options(rltrain_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(rltrain_python PRIVATE RLTRAIN_VERSION="${PROJECT_VERSION}")
set_target_properties(rltrain_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_library_path(rltrain_python $ORIGIN/../../../rltrain/runtime/lib)

# The package takes the nearest bin/rltrain above it, here as under any prefix.
file(MAKE_DIRECTORY ${package} ${CMAKE_CURRENT_BINARY_DIR}/bin)
file(CREATE_LINK ../../rltrain ${CMAKE_CURRENT_BINARY_DIR}/bin/rltrain SYMBOLIC)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rltrain CONFIGURE_DEPENDS rltrain/*)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rltrain/${name} ${package}/${name} SYMBOLIC)
endforeach()

# `policy.wrap` builds wrappers with the same code as training.
set(bridge ${PROJECT_SOURCE_DIR}/lib/bridge/rltrain_bridge)
file(CREATE_LINK ${bridge} ${CMAKE_CURRENT_BINARY_DIR}/rltrain_bridge SYMBOLIC)

if(SKBUILD)
  set(site_packages ${SKBUILD_PLATLIB_DIR})
else()
  set(site_packages lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
endif()
install(TARGETS rltrain_python DESTINATION ${site_packages}/rltrain)
install(DIRECTORY rltrain ${bridge} DESTINATION ${site_packages} PATTERN __pycache__ EXCLUDE)
