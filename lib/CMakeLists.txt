file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/module/[^/]+$")

file(GLOB embedded RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     report/page/* env/*/report.js bridge/rltrain_bridge/*.py sweep/*.py train/tracking/*.py)
foreach(path IN LISTS embedded)
  file(READ ${path} content)
  string(APPEND embedded_entries "{\"${path}\", R\"embedded(${content})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(base/embedded.cpp.in embedded.cpp @ONLY)

add_library(rltrain_core STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
unite_by_folder(rltrain_core ${sources})
# The first includes itself once for each instruction set; a program may replace the second.
set_source_files_properties(simd/kernels.cpp algo/algorithms.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Fully instrumented, the unrolled kernels take minutes to compile. ASan checks their pointers, so
# UBSan need not. A data race is the same on every target, so TSan gets fewer. GCC misaligns
# AVX-512 vectors on the fake stack that ASan uses to detect use after return, and a precompiled
# header would override the parameter that turns it off.
if(RLTRAIN_SANITIZE STREQUAL thread)
  set(kernel_options -O1 "-DHWY_BROKEN_TARGETS=(HWY_AVX3|HWY_SSE4)")
elseif(RLTRAIN_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(kernel_options -O1 -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr
      -fno-sanitize-address-use-after-scope --param=asan-use-after-return=0
      --param=asan-instrumentation-with-call-threshold=0)
endif()
set_source_files_properties(simd/kernels.cpp PROPERTIES COMPILE_OPTIONS "${kernel_options}"
                            SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(rltrain_core PUBLIC . ../include)
target_include_directories(rltrain_core SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
target_link_libraries(rltrain_core
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json spdlog::spdlog tomlplusplus::tomlplusplus
          Iconv::Iconv ${ISAL_LIBRARY} ${CMAKE_DL_LIBS})

# A module wraps one heavy library, and uses nothing of the core but its headers.
function(add_module name source)
  add_library(rltrain_${name} MODULE ${source})
  set_target_properties(rltrain_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} UNITY_BUILD OFF)
  set_library_path(rltrain_${name} $ORIGIN/runtime/lib)
  install(TARGETS rltrain_${name} DESTINATION lib/rltrain)
  target_include_directories(rltrain_${name} PRIVATE .)
  target_link_libraries(rltrain_${name} PRIVATE ${ARGN})
endfunction()

find_package(Torch QUIET)
if(Torch_FOUND)
  add_module(torch net/module/torch_engine.cpp torch)
else()
  message(WARNING "libtorch was not found: there will be no torch back end")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_module(mpi sync/module/mpi_communicator.cpp MPI::MPI_CXX)
else()
  message(WARNING "MPI was not found: a run will be limited to one process")
endif()

find_package(mujoco 3 QUIET)
if(mujoco_FOUND)
  add_module(mujoco env/mujoco/module/mujoco_physics.cpp mujoco::mujoco ${CMAKE_DL_LIBS})
  if(RLTRAIN_SANITIZE)
    # Under ASan, MuJoCo's headers expect the library to be built with it too.
    target_compile_options(rltrain_mujoco PRIVATE -fno-sanitize=address)
  endif()
  get_filename_component(mujoco_prefix ${mujoco_DIR}/../../.. ABSOLUTE)
else()
  message(WARNING "MuJoCo 3 was not found: its tasks will run only through Gymnasium")
endif()
set_source_files_properties(env/mujoco/models.cpp PROPERTIES COMPILE_DEFINITIONS
  "RLTRAIN_MUJOCO_PREFIX=\"${mujoco_prefix}\"")

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf QUIET)
endif()
find_package(ONNX QUIET)
if(ONNX_FOUND AND Protobuf_FOUND)
  # Older releases name the target without its namespace.
  add_module(onnx net/export/module/onnx_writer.cpp
             $<IF:$<TARGET_EXISTS:ONNX::onnx>,ONNX::onnx,onnx> protobuf::libprotobuf)
else()
  message(WARNING "ONNX was not found: there will be no `rltrain export`")
endif()
