set(commit_source ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(rltrain_commit
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake
  BYPRODUCTS ${commit_source}
  COMMENT "Noting the commit")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# A library of its own, so that the tests can link it with another table of algorithms.
add_library(rltrain_app OBJECT ${sources} ${commit_source})
unite_by_folder(rltrain_app ${sources})
target_include_directories(rltrain_app PRIVATE .)
target_link_libraries(rltrain_app PUBLIC rltrain_core PRIVATE CLI11::CLI11)
add_dependencies(rltrain_app  rltrain_commit)
set_source_files_properties(provenance.cpp PROPERTIES COMPILE_DEFINITIONS
  "RLTRAIN_VERSION=\"${PROJECT_VERSION}\";RLTRAIN_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

add_executable(rltrain)
target_link_libraries(rltrain PRIVATE rltrain_app)
set_library_path(rltrain $ORIGIN/../lib/rltrain/runtime/lib)
install(TARGETS rltrain DESTINATION bin)
