cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(lsqcore VERSION ${version} LANGUAGES CXX)

option(LSQCORE_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(LSQCORE_SANITIZE "" CACHE STRING "Sanitizers to test with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC)
  message(FATAL_ERROR "lsqcore builds with GCC or Clang, not with ${CMAKE_CXX_COMPILER_ID}")
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "lsqcore needs GCC 12 or later for its vector shuffles; or set CXX=clang++")
endif()

set(kernel_optimisation -O3)
if(LSQCORE_SANITIZE)
  set(kernel_optimisation -O1)  # Instrumenting the unrolled kernels would take very long.
  add_compile_options(-O1 -g1 -UNDEBUG -fsanitize=${LSQCORE_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
else()
  add_compile_definitions(EIGEN_NO_DEBUG)  # Its assertions abort.
endif()

find_package(Threads REQUIRED)
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
include(cmake/eigen.cmake)
if(SKBUILD_STATE STREQUAL "sdist")
  return()
endif()

# Settings for every object of the core. `isa` names the namespace that the kernel headers open, and
# renames Eigen's, so that no inline function is shared between instruction sets or with a host program.
function(lsqcore_configure target isa)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE cpp PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
  target_include_directories(${target} SYSTEM PRIVATE ${eigen_include})
  target_compile_definitions(${target} PRIVATE
    LSQCORE_ISA=${isa} Eigen=lsqcore_eigen_${isa} EIGEN_MPL2_ONLY EIGEN_FAST_MATH=0 EIGEN_DONT_PARALLELIZE)
  # Double-double arithmetic needs every operation rounded as written.
  target_compile_options(${target} PRIVATE
    -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-ignored-attributes
    $<$<BOOL:${LSQCORE_WARNINGS_AS_ERRORS}>:-Werror>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS cpp/src/*.cpp cpp/runtime/*.cpp)
add_library(lsqcore STATIC ${sources})
add_library(lsqcore::lsqcore ALIAS lsqcore)
lsqcore_configure(lsqcore host)
target_link_libraries(lsqcore PRIVATE Threads::Threads)
if(LSQCORE_SANITIZE)
  target_link_options(lsqcore INTERFACE -fsanitize=${LSQCORE_SANITIZE})
endif()
target_precompile_headers(lsqcore PRIVATE <Eigen/Core>)
set_source_files_properties(cpp/runtime/dispatch.cpp cpp/bindings/runtime.cpp PROPERTIES COMPILE_DEFINITIONS
  "LSQCORE_VERSION=\"${PROJECT_VERSION}\";LSQCORE_EIGEN_VERSION=\"${eigen_version}\";LSQCORE_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

# Kernels are optimised and free of LTO in every configuration. Otherwise a helper from the standard
# library could be emitted with wide instructions and be picked by the linker for all callers.
function(lsqcore_add_kernels isa)
  add_library(lsqcore_${isa} OBJECT cpp/kernels/table.cpp cpp/kernels/warp.cpp cpp/kernels/curve.cpp)
  lsqcore_configure(lsqcore_${isa} ${isa})
  target_compile_definitions(lsqcore_${isa} PRIVATE EIGEN_NO_DEBUG)
  target_compile_options(lsqcore_${isa} PRIVATE ${kernel_optimisation} -fno-lto ${ARGN})
  set_target_properties(lsqcore_${isa} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(lsqcore PRIVATE $<TARGET_OBJECTS:lsqcore_${isa}>)
endfunction()

lsqcore_add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" LSQCORE_TARGETS_X86_64)
if(LSQCORE_TARGETS_X86_64 AND NOT LSQCORE_SANITIZE STREQUAL "thread")  # Kernels start no threads.
  lsqcore_add_kernels(avx2 -mavx2 -mfma)
  lsqcore_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
  # GCC 12 reports the deliberately undefined operands in its own AVX-512 header.
  target_compile_options(lsqcore_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  target_compile_definitions(lsqcore PRIVATE LSQCORE_X86_KERNELS)
endif()

if(SKBUILD)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_lsqcore MODULE NO_EXTRAS ${bindings})
  target_include_directories(_lsqcore PRIVATE cpp)
  target_link_libraries(_lsqcore PRIVATE lsqcore::lsqcore)
  install(TARGETS _lsqcore DESTINATION lsqcore)
elseif(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lsqcore)
  install(TARGETS lsqcore EXPORT lsqcoreTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY cpp/include/ TYPE INCLUDE)
  install(EXPORT lsqcoreTargets NAMESPACE lsqcore:: DESTINATION ${package_folder})
  write_basic_package_version_file(lsqcoreConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cmake/lsqcoreConfig.cmake ${PROJECT_BINARY_DIR}/lsqcoreConfigVersion.cmake
          DESTINATION ${package_folder})
  install(FILES LICENSE TYPE DOC)
  install(DIRECTORY licenses TYPE DOC)
endif()
